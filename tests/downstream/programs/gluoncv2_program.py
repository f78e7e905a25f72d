"""Runs one network of gluoncv2 forward and backward. It runs on both sides."""

import copy
from functools import partial

from gluoncv2.model_provider import get_model
from gluoncv2.models import alphapose_coco, common, simpleposemobile_coco
from gluoncv2_families import FAMILIES
from vision_networks import gradients, leaves, noise, prepare, repeatable, sample

import mxnet as mx

# These two modules leave out arguments that gluoncv2's own block requires, so they build nowhere.
for module in (alphapose_coco, simpleposemobile_coco):
    module.DucBlock = partial(common.DucBlock, in_size=None, fixed_size=False)


def _repeatedly_callable(net):
    """iSQRT-COV keeps instances of autograd.Function, and each of those serves only one call."""
    members = []
    net.apply(lambda block: members.extend((block, *item) for item in vars(block).items()))

    def forward(*inputs):
        for block, name, value in members:
            if isinstance(value, mx.autograd.Function):
                setattr(block, name, copy.copy(value))
        return net(*inputs)

    return forward


def _input(seed, shape, slope):
    """Noise on a ramp, steeper for each sample, since global pooling makes all noise alike."""
    samples = mx.nd.array(noise(seed, shape))
    return mx.nd.stack(*(x + (slope + 0.5 * i) * x.sort(axis=-1) for i, x in enumerate(samples)))


def run(name):
    family = FAMILIES[name]
    first, second = _input("first", family.shape, 0), _input("second", family.shape, 0.3)
    others = [mx.nd.array(other) for other in family.others]
    with repeatable():
        net = prepare(get_model(name, **family.options))
        forward = _repeatedly_callable(net)
        net.hybridize(family.hybridizes)
        first.attach_grad()
        with mx.autograd.record():
            outputs = leaves(forward(first, *others))
            loss = sum((y * mx.nd.array(noise("head", y.shape))).sum() for y in outputs)
        loss.backward()
        result = {
            "training": dict(enumerate(map(sample, outputs))),
            "gradients": {"input": sample(first.grad), **gradients(net)},
            "inference": dict(enumerate(map(sample, leaves(forward(first, *others))))),
        }
        net.hybridize(False)
        result["imperative"] = dict(enumerate(map(sample, leaves(forward(second, *others)))))
    return result

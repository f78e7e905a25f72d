"""Feeds, trains, runs and exports GluonCV's networks. It runs on both sides."""

import warnings
from unittest import mock

import gluoncv as gcv
import numpy as np
from gluoncv.data.batchify import Stack, Tuple
from gluoncv.data.transforms import presets
from gluoncv.model_zoo import get_model
from gluoncv.model_zoo.rcnn.faster_rcnn.data_parallel import ForwardBackwardTask
from vision_networks import gradients, leaves, noise, prepare, repeatable, sample

import mxnet as mx
from mxnet import autograd, gluon
from mxnet.gluon.data.vision import transforms

BOXES = np.array([[10, 12, 70, 80, 3], [50, 30, 110, 90, 7]], "float32")
MEAN_AND_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def photo(index):
    pixels = 100 + 60 * noise(f"photo{index}", (100, 120, 3))
    for left, top, right, bottom, kind in BOXES.astype(int):
        pixels[top:bottom, left:right, (kind + index) % 3] += 45
    return mx.nd.array(pixels, dtype="uint8")


class ResNet:
    size = 64

    def build(self):
        return get_model("resnet18_v1b", classes=10)

    def samples(self, net):
        steps = [transforms.RandomResizedCrop(self.size), transforms.ToTensor()]
        transform = transforms.Compose([*steps, transforms.Normalize(*MEAN_AND_DEVIATION)])
        return [(transform(photo(i)), np.float32(i)) for i in range(4)]

    def backward(self, net, images, labels):
        with autograd.record():
            loss = gluon.loss.SoftmaxCrossEntropyLoss()(net(images), labels)
        loss.backward()
        return [loss]


class SSD:
    size = 300

    def build(self):
        return get_model("ssd_300_mobilenet0.25_voc", pretrained_base=False)

    def samples(self, net):
        with autograd.train_mode():
            anchors = net(mx.nd.zeros((1, 3, self.size, self.size)))[2]
        transform = presets.ssd.SSDDefaultTrainTransform(self.size, self.size, anchors)
        return [transform(photo(i), BOXES.copy()) for i in range(4)]

    def backward(self, net, images, classes, boxes):
        with autograd.record():
            losses = leaves(gcv.loss.SSDMultiBoxLoss()(*net(images)[:2], classes, boxes))
        losses[0].backward()
        return losses


class YOLO:
    size = 96

    def build(self):
        return get_model("yolo3_mobilenet0.25_voc", pretrained_base=False)

    def samples(self, net):
        transform = presets.yolo.YOLO3DefaultTrainTransform(self.size, self.size, net)
        return [transform(photo(i), BOXES[i : i + 1].copy()) for i in range(2)]

    def backward(self, net, images, *targets):
        with autograd.record():
            losses = net(images, targets[-1], *targets[:-1])
            total = sum(losses)
        total.backward()
        return losses


class FasterRCNN:
    """The zoo's design, on ResNet-18 and with few proposals, which would take minutes otherwise."""

    size = 96

    def build(self):
        base = get_model("resnet18_v1b", use_global_stats=True)
        features, top = gluon.nn.HybridSequential(), gluon.nn.HybridSequential()
        features.add(base.conv1, base.bn1, base.relu, base.maxpool)
        features.add(base.layer1, base.layer2, base.layer3)
        top.add(base.layer4)
        few = {"rpn_train_post_nms": 40, "rpn_test_post_nms": 12, "num_sample": 16}
        anchors = {"scales": (2, 4), "rpn_channel": 64, "clip": 4.14, "rpn_min_size": 4}
        return gcv.model_zoo.FasterRCNN(features, top, list("abcdefgh"), **few, **anchors)

    def samples(self, net):
        transform = presets.rcnn.FasterRCNNDefaultTrainTransform(self.size, 160, net)
        return [transform(photo(0), BOXES.copy())]

    def batchify(self, net):
        return gcv.data.batchify.FasterRCNNTrainBatchify(net)

    def backward(self, net, *batch):
        def scattered(low, high, shape):
            return mx.sym.arange(shape[0]) * 37 % 347

        def argsort(data, is_ascend=True, real=mx.sym.argsort, **axis):
            places = mx.sym.contrib.arange_like(data) / (1024 if is_ascend else -1024)
            return real(data + places, is_ascend=is_ascend, **axis)

        losses = (
            gluon.loss.SigmoidBinaryCrossEntropyLoss(),
            gluon.loss.HuberLoss(rho=1 / 9),
            gluon.loss.SoftmaxCrossEntropyLoss(),
            gluon.loss.HuberLoss(),
        )
        task = ForwardBackwardTask(net, None, *losses, mix_ratio=1.0, amp_enabled=False)
        # The graph samples regions by sorting random keys, and then ties. The sides have different
        # generators, and MXNet leaves ties in no particular order.
        draws = mock.patch.object(mx.sym.random, "uniform", scattered)
        with draws, mock.patch.object(mx.sym, "argsort", argsort):
            return task.forward_backward(batch)[:4]


class DeepLab:
    size = 48

    def build(self):
        return gcv.model_zoo.DeepLabV3(5, pretrained_base=False, crop_size=self.size)

    def samples(self, net):
        from PIL import Image

        cutter = gcv.data.segbase.SegmentationDataset(".", "train", "train", None, 64, self.size)
        steps = [transforms.ToTensor(), transforms.Normalize(*MEAN_AND_DEVIATION)]
        samples = []
        for pixels in (photo(i).asnumpy() for i in range(4)):
            pair = Image.fromarray(pixels), Image.fromarray(pixels[..., 0] // 40)
            image, mask = cutter._sync_transform(*pair)
            samples.append((transforms.Compose(steps)(image), mask - 1))  # -1 is to be ignored.
        return samples

    def backward(self, net, images, masks):
        with autograd.record():
            loss = gcv.loss.MixSoftmaxCrossEntropyLoss(aux=True)(*net(images), masks)
        loss.backward()
        return [loss]


class SimplePose:
    size = 64

    def build(self):
        return get_model("simple_pose_resnet18_v1b", pretrained_base=False, num_joints=4)

    def samples(self, net):
        sizes = (self.size,) * 2, (self.size // 4,) * 2
        transform = presets.simple_pose.SimplePoseDefaultTrainTransform(4, [[0, 1]], *sizes)
        joints = np.stack([50 + 25 * noise("joints", (4, 3)), np.ones((4, 3), "float32")], -1)
        labels = [{"bbox": (10, 12, 90, 88), "joints_3d": joints.copy()} for _ in range(4)]
        return [transform(photo(i), label, "")[:3] for i, label in enumerate(labels)]

    def backward(self, net, images, heatmaps, weights):
        with autograd.record():
            loss = gluon.loss.L2Loss()(net(images), heatmaps, weights)
        loss.backward()
        return [loss]


TASKS = {task.__name__: task() for task in (ResNet, SSD, YOLO, FasterRCNN, DeepLab, SimplePose)}


def _network(task):
    with warnings.catch_warnings(action="ignore"):  # Of parts that initialize themselves.
        return prepare(task.build())


def batch(name):
    """What the library's transforms and target generators make of a few photos."""
    task = TASKS[name]
    with repeatable():
        net = _network(task)
        samples = task.samples(net)
        stack = Tuple([Stack() for _ in samples[0]])
        batchify = task.batchify(net) if hasattr(task, "batchify") else stack
        (arrays,) = gluon.data.DataLoader(samples, len(samples), batchify_fn=batchify)
    return [array.asnumpy() for array in leaves(arrays)]


def _changes_of_a_step(net, names, batch_size):
    """The step is large, to stand out from rounding, and so is taken back afterwards."""
    parameters = net.collect_params()
    before = {name: parameters[name].data().copy() for name in names}
    net.collect_params(".*gamma").setattr("wd_mult", 0)  # MXNet overwrites those that are fixed.
    trainer = gluon.Trainer(parameters, "sgd", {"learning_rate": 1, "momentum": 0.9, "wd": 1e-4})
    trainer.step(batch_size, ignore_stale_grad=True)
    changes = {name: sample(parameters[name].data() - before[name]) for name in names}
    for name in names:
        parameters[name].set_data(before[name])
    return changes


def train_and_export(name, arrays, path):
    """One step on `arrays`, inference with the statistics that it leaves, and export to `path`."""
    task = TASKS[name]
    # MXNet's BatchNorm loses digits on the flat borders that the transforms add.
    arrays = [arrays[0] + 0.5 * noise("grain", arrays[0].shape), *arrays[1:]]
    with repeatable():
        net = _network(task)
        net.hybridize(static_alloc=True)
        losses = task.backward(net, *(mx.nd.array(array, dtype=array.dtype) for array in arrays))
        result = {"losses": dict(enumerate(map(sample, losses))), "gradients": gradients(net)}
        result["changes"] = _changes_of_a_step(net, list(result["gradients"]), len(arrays[0]))
        net.hybridize(static_alloc=True)  # A detector's graph for inference is another one.
        image = transforms.Normalize(*MEAN_AND_DEVIATION)(transforms.ToTensor()(_scene(task)))
        result["inference"] = [y.asnumpy() for y in leaves(net(image))]
        net.hybridize()  # MXNet cannot copy a compiled graph, and exporting YOLO copies the block.
        with mock.patch.dict(vars(mx.sym.contrib)):  # From which it removes box_encode for good.
            gcv.utils.export_block(path, net, data_shape=(task.size, task.size, 3))
    return result


def _scene(task):
    return mx.image.center_crop(photo(9).tile((3, 3, 1)), (task.size,) * 2)[0].expand_dims(0)


def run_exported(name, path):
    net = gluon.SymbolBlock.imports(f"{path}-symbol.json", "data", f"{path}-0000.params")
    return [y.asnumpy() for y in leaves(net(_scene(TASKS[name]).astype("float32")))]

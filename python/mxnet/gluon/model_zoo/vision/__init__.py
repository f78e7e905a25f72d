"""Image classifiers. Each has the children `features` and `output`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from . import densenet, inception, mobilenet, resnet, squeezenet, vgg
from ._common import Classifier as _Classifier
from .alexnet import AlexNet, alexnet
from .densenet import *  # noqa: F403
from .inception import *  # noqa: F403
from .mobilenet import *  # noqa: F403
from .resnet import *  # noqa: F403
from .squeezenet import *  # noqa: F403
from .vgg import *  # noqa: F403

_MULTIPLIERS = (0.25, 0.5, 0.75, 1.0)
_MODELS: dict[str, Callable[..., _Classifier]] = {
    "alexnet": alexnet,
    **{f"densenet{n}": partial(densenet.get_densenet, n) for n in densenet.densenet_spec},
    "inceptionv3": inception.inception_v3,
    **{f"mobilenet{m}": partial(mobilenet.get_mobilenet, m) for m in _MULTIPLIERS},
    **{f"mobilenetv2_{m}": partial(mobilenet.get_mobilenet_v2, m) for m in _MULTIPLIERS},
    **{
        f"resnet{n}_v{version}": partial(resnet.get_resnet, version, n)
        for n in resnet.resnet_spec
        for version in (1, 2)
    },
    **{f"squeezenet{v}": partial(squeezenet.get_squeezenet, v) for v in ("1.0", "1.1")},
    **{f"vgg{n}": partial(vgg.get_vgg, n) for n in vgg.vgg_spec},
    **{f"vgg{n}_bn": partial(vgg.get_vgg, n, batch_norm=True) for n in vgg.vgg_spec},
}


def get_model(name: str, **kwargs: Any) -> _Classifier:
    """Returns the network of that name, such as 'resnet50_v2' or 'mobilenet0.25'.

    With `pretrained`, it has the weights that were trained on ImageNet, on the contexts `ctx`; the
    folder `root` keeps their file. Other arguments, such as `classes`, go to the network's class.
    A ResNet may also take weights from the Hugging Face hub; see `get_resnet`.
    """
    if name.lower() not in _MODELS:
        raise ValueError(f"there is no model {name!r}; expected one of {', '.join(_MODELS)}")
    return _MODELS[name.lower()](**kwargs)

"""A small single-shot detector (Liu et al., ECCV 2016), and its loss."""

from __future__ import annotations

from typing import Any

from mxnet import gluon
from mxnet.gluon import nn

# For each feature map, the sides of its anchors as shares of the image's.
ANCHOR_SIZES = ((0.22, 0.3), (0.38, 0.48))
NEGATIVES_PER_POSITIVE = 3


def _stage(*channels: int) -> nn.HybridSequential:
    """Convolutions, each of which is followed by halving the image."""
    stage = nn.HybridSequential()
    for count in channels:
        stage.add(
            nn.Conv2D(count, kernel_size=3, padding=1, use_bias=False),
            nn.BatchNorm(),
            nn.Activation("relu"),
            nn.MaxPool2D(2),
        )
    return stage


class SSD(gluon.HybridBlock):
    """From images to anchors, scores of shape (images, classes + 1, anchors), and offsets."""

    def __init__(self, classes: int) -> None:
        super().__init__(prefix="ssd_")
        self._outputs = classes + 1 + 4  # For an anchor: the background's score, too, and offsets.
        with self.name_scope():
            self.stages = nn.HybridSequential()
            self.stages.add(_stage(16, 32, 64), _stage(64))
            self.heads = nn.HybridSequential()
            for sizes in ANCHOR_SIZES:
                self.heads.add(nn.Conv2D(len(sizes) * self._outputs, kernel_size=3, padding=1))

    def hybrid_forward(self, F: Any, features: Any) -> tuple[Any, Any, Any]:
        anchors, predictions = [], []
        for stage, head, sizes in zip(self.stages, self.heads, ANCHOR_SIZES, strict=True):
            features = stage(features)
            anchors.append(F.contrib.MultiBoxPrior(features, sizes=sizes))
            # Anchors come cell by cell, so the channels go last.
            by_cell = head(features).transpose((0, 2, 3, 1))
            predictions.append(by_cell.reshape((0, -1, self._outputs)))
        by_anchor = F.concat(*predictions, dim=1)
        scores = by_anchor.slice_axis(axis=2, begin=4, end=None).transpose((0, 2, 1))
        offsets = by_anchor.slice_axis(axis=2, begin=0, end=4).flatten()
        return F.concat(*anchors, dim=1), scores, offsets


class MultiBoxLoss(gluon.HybridBlock):
    """The losses of the classes and of the boxes, each for one positive anchor on average."""

    def hybrid_forward(
        self, F: Any, anchors: Any, scores: Any, offsets: Any, labels: Any
    ) -> tuple[Any, Any]:
        wanted_offsets, mask, wanted_classes = F.contrib.MultiBoxTarget(
            anchors, labels, scores, negative_mining_ratio=NEGATIVES_PER_POSITIVE
        )
        positives = F.maximum(F.sum(wanted_classes > 0), 1)
        likelihoods = F.pick(F.log_softmax(scores, axis=1), wanted_classes, axis=1)
        class_loss = -F.sum(likelihoods * (wanted_classes >= 0))
        box_loss = F.sum(F.smooth_l1((offsets - wanted_offsets) * mask, scalar=1))
        return class_loss / positives, box_loss / positives


class Detector(gluon.HybridBlock):
    """From images to rows of (class, score, left, top, right, bottom); class -1 is no object."""

    def __init__(self, network: SSD) -> None:
        super().__init__()
        self.network = network

    def hybrid_forward(self, F: Any, images: Any) -> Any:
        anchors, scores, offsets = self.network(images)
        return F.contrib.MultiBoxDetection(
            F.softmax(scores, axis=1), offsets, anchors, nms_threshold=0.45
        )

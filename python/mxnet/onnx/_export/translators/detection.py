"""Boxes, anchors, suppression, and pooling over regions of interest."""

import math
from collections.abc import Sequence

import numpy as np

from ..node import Node, translates
from ..values import FLOAT32, INT64, Size, Unsupported, Value


def _corners(boxes: Value, form: str) -> tuple[Value, Value]:
    """(left, top) and (right, bottom)."""
    first, second = boxes.slice(-1, 0, 2), boxes.slice(-1, 2, 4)
    return (first, second) if form == "corner" else (first - second / 2, first + second / 2)


def _centres_and_sizes(boxes: Value, form: str) -> tuple[Value, Value]:
    first, second = boxes.slice(-1, 0, 2), boxes.slice(-1, 2, 4)
    return (first, second) if form == "center" else ((first + second) / 2, second - first)


def _decoded(offsets: Value, anchors: Value, form: str, most: float = 0) -> Value:
    centres, sizes = _centres_and_sizes(anchors, form)
    shifts, logs = offsets.slice(-1, 0, 2), offsets.slice(-1, 2, 4)
    centres = shifts * sizes + centres
    halves = (logs.op("Min", most) if most > 0 else logs).op("Exp") * sizes / 2
    return offsets.builder.concat([centres - halves, centres + halves], -1)


@translates("_contrib_box_decode")
def box_decode(node: Node, data: Value, anchors: Value) -> Value:
    params = node.params
    offsets = data.precise() * np.array([params.std0, params.std1, params.std2, params.std3])
    return _decoded(offsets, anchors.precise(), params.format, params.clip)


@translates("_contrib_box_iou")
def box_iou(node: Node, a: Value, b: Value) -> Value:
    def area(low: Value, high: Value) -> Value:
        return (high - low).op("Relu").reduce("Prod", [-1], keepdims=False)

    spread = a.precise().unsqueeze(*range(a.rank - 1, a.rank + b.rank - 2))
    first, second = _corners(spread, node.params.format), _corners(b.precise(), node.params.format)
    shared = area(first[0].op("Max", second[0]), first[1].op("Min", second[1]))
    return node.builder.where(shared > 0, shared / (area(*first) + area(*second) - shared), 0)


@translates("_contrib_MultiBoxPrior")
def multibox_prior(node: Node, data: Value) -> Value | list[Value]:
    params, builder = node.params, node.builder
    if None not in data.dims[2:4]:
        return node.compute(np.zeros([1, 1, *(size or 0 for size in data.dims[2:4])], data.dtype))
    dtype = np.promote_types(data.dtype, FLOAT32)
    height, width = (builder.scalar(data.size(axis), dtype) for axis in (2, 3))
    steps = params.steps if min(params.steps) > 0 else (1 / height, 1 / width)
    y, x = (
        ((builder.count(data.size(2 + i), dtype) + params.offsets[i]) * steps[i]).along(i, 4)
        for i in (0, 1)
    )
    kinds = [(size, params.ratios[0]) for size in params.sizes]
    kinds += [(params.sizes[0], ratio) for ratio in params.ratios[1:]]
    wide = np.array([[size * math.sqrt(ratio) / 2] for size, ratio in kinds]) * [-1, 0, 1, 0]
    high = np.array([[size / math.sqrt(ratio) / 2] for size, ratio in kinds]) * [0, -1, 0, 1]
    centres = x * np.array([1, 0, 1, 0]) + y * np.array([0, 1, 0, 1])
    anchors = (centres + (height / width * wide + high)).reshape(1, -1, 4)
    return anchors.op("Clip", 0, 1) if params.clip else anchors


# From here on, rows have shape (images, count, columns), and what is said of each (images, count).


def _rows_at(rows: Value, positions: Value) -> Value:
    return rows.op("GatherND", positions.unsqueeze(2), batch_dims=1)


def _falling(count: Size, marks: Value) -> Value:
    """Scores that put the marked rows first and keep their order. The others score 0."""
    builder = marks.builder
    return (builder.scalar(count) - builder.count(count)).cast(FLOAT32) * marks.cast(FLOAT32)


def _compacted(rows: Value, marks: Value, count: Size) -> Value:
    """The marked rows, and after them rows of -1."""
    scores, positions = _falling(count, marks).top(count)
    return rows.builder.where((scores > 0).unsqueeze(2), _rows_at(rows, positions), -1)


def _ranked(
    rows: Value, scores: Value, valid: Value, count: Size, limit: int
) -> tuple[Value, Value, Size]:
    """The best valid rows in order, which of them are valid, and their count."""
    if limit > 0:
        count = min(count, limit) if isinstance(count, int) else count.op("Min", limit)
    best, positions = rows.builder.where(valid, scores, -math.inf).top(count)
    return _rows_at(rows, positions), best > -math.inf, count


def _survivors(
    corners: Sequence[Value], valid: Value, classes: Value | None, count: Size, overlap: float
) -> Value:
    """Which of the ranked boxes no better one of their class overlaps by more than `overlap`."""
    builder = valid.builder
    low, high = corners
    # ONNX would turn an inverted box around, where MXNet gives it no area.
    boxes = builder.concat([low, high.op("Max", low)], 2).cast(FLOAT32)
    scores = _falling(count, valid).unsqueeze(1)
    if classes is not None:
        present = builder.where(valid, classes, 0)
        first, last = (present.reduce(kind, [0, 1], keepdims=False) for kind in ("Min", "Max"))
        each = builder.call("Range", first, last + 1, 1).unsqueeze(1)
        scores = builder.where(classes.unsqueeze(1).equal(each), scores, 0)
    limits = [builder.constant([number], FLOAT32) for number in (min(overlap, 1), 0.5)]
    chosen = boxes.op("NonMaxSuppression", scores, [count], *limits, gives=INT64)
    zeros = builder.filled(valid.shape_vector(), 0, FLOAT32)
    ones = builder.filled([chosen.size(0)], 1, FLOAT32)
    return zeros.op("ScatterND", chosen.take([0, 2], 1), ones).truth()


@translates("_contrib_box_nms")
def box_nms(node: Node, data: Value) -> Value:
    params, builder = node.params, node.builder
    if params.topk == 0:
        return data
    if params.overlap_thresh < 0:
        raise Unsupported("overlap_thresh is negative")
    total, columns = data.sizes()[-2:]
    rows = data.precise() if data.rank == 3 else data.precise().reshape(-1, total, columns)
    scores = rows.take(params.score_index, 2)
    valid = scores > params.valid_thresh
    if params.id_index >= 0:
        valid = valid & ~rows.take(params.id_index, 2).cast(INT64).equal(params.background_id)
    rows, valid, count = _ranked(rows, scores, valid, total, params.topk)
    begin, end = params.coord_start, params.coord_start + 4
    boxes = rows.slice(2, begin, end)
    classes = None
    if params.id_index >= 0 and not params.force_suppress:
        classes = rows.take(params.id_index, 2).cast(INT64)
    kept = _survivors(
        _corners(boxes, params.in_format), valid, classes, count, params.overlap_thresh
    )
    if params.out_format != params.in_format:
        convert = _corners if params.out_format == "corner" else _centres_and_sizes
        parts = [rows.slice(2, 0, begin), *convert(boxes, params.in_format), rows.slice(2, end)]
        rows = builder.concat(parts, 2)
    result = _compacted(rows, kept, count).pad([0, 0, 0], [0, total - count, 0], -1)
    return result if data.rank == 3 else result.reshape_like(data)


@translates("_contrib_MultiBoxDetection")
def multibox_detection(node: Node, scores: Value, offsets: Value, anchors: Value) -> Value:
    params, builder = node.params, node.builder
    total, background = anchors.size(1), params.background_id
    scores = scores.precise()
    if background >= 0:
        before = [scores.slice(1, 0, background)] if background else []
        scores = builder.concat([*before, scores.slice(1, background + 1)], 1)
    best = scores.reduce("Max", [1], keepdims=False)
    classes = scores.op("ArgMax", axis=1, keepdims=False, gives=INT64).cast(best.dtype)
    offsets = offsets.precise().reshape(offsets.size(0), -1, 4) * np.array(params.variances)
    boxes = _decoded(offsets, anchors.precise(), "corner")
    boxes = boxes.op("Clip", 0, 1) if params.clip else boxes
    rows = builder.concat([classes.unsqueeze(2), best.unsqueeze(2), boxes], 2)
    valid = best >= params.threshold
    unsorted = _compacted(rows, valid, total)
    if not 0 < params.nms_threshold <= 1:
        return unsorted

    rows, valid, count = _ranked(rows, best, valid, total, params.nms_topk)
    classes = rows.take(0, 2)
    # An overlap of exactly the threshold suppresses.
    overlap = float(np.nextafter(np.float32(params.nms_threshold), np.float32(0)))
    groups = None if params.force_suppress else classes.cast(INT64)
    kept = _survivors(_corners(rows.slice(2, 2), "corner"), valid, groups, count, overlap)
    rest = builder.where(valid.unsqueeze(2), rows.slice(2, 1), -1)
    if params.nms_topk > 0:
        # The rows past the limit keep what they held before sorting, but for their class.
        rest = builder.concat([rest, unsorted.slice(1, count).slice(2, 1)], 1)
    classes = builder.where(kept, classes, -1).pad([0, 0], [0, total - count], -1)
    return builder.concat([classes.unsqueeze(2), rest], 2)


@translates("ROIPooling")
def roi_pooling(node: Node, data: Value, rois: Value) -> Value:
    params, builder = node.params, node.builder
    images = rois.slice(1, 0, 1)
    exists = (images > -1) & (images < builder.scalar(data.size(0), rois.dtype))
    pooled = data.op(
        "MaxRoiPool",
        builder.where(exists, rois, 0),
        pooled_shape=params.pooled_size,
        spatial_scale=params.spatial_scale,
    )
    return builder.where(exists.unsqueeze(2, 3), pooled, 0)


@translates("_contrib_ROIAlign")
def roi_align(node: Node, data: Value, rois: Value) -> Value:
    params = node.params
    if params.aligned:
        node.require_opset(16, "aligned=True")
    convention = "half_pixel" if params.aligned else "output_half_pixel"
    rows, columns = params.pooled_size
    images = rois.take(0, 1).cast(INT64)
    pooled = data.op(
        "RoiAlign",
        rois.slice(1, 1),
        images.op("Max", 0),
        output_height=rows,
        output_width=columns,
        sampling_ratio=max(params.sample_ratio, 0),
        spatial_scale=params.spatial_scale,
        coordinate_transformation_mode=convention if node.opset >= 16 else None,
    )
    if params.position_sensitive:
        bins, count = rows * columns, rois.size(0)
        own = pooled.reshape(count, -1, bins * bins).take(range(0, bins * bins, bins + 1), 2)
        pooled = own.reshape(count, -1, rows, columns)
    return node.builder.where((images >= 0).along(0, 4), pooled, 0)  # The others are padding.

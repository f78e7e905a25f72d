"""Boxes, anchors, suppression, and pooling over regions of interest."""

import numpy as np

import mxnet as mx
from operators.harness import REALS, REFERENCE, Bad, Case, uniform

RNG = np.random.default_rng(0)


def boxes(*shape, size=1.0):
    corners = RNG.uniform(0, 0.6, (*shape, 2))
    return size * np.concatenate([corners, corners + RNG.uniform(0.1, 0.4, (*shape, 2))], axis=-1)


def detections(*shape):
    """Rows of (class, score, box, extra), with classes from -1 to 2 and some negative scores."""
    classes, scores = RNG.integers(-1, 3, (*shape, 1)), RNG.uniform(-0.2, 1, (*shape, 1))
    return np.concatenate([classes, scores, boxes(*shape), scores + 1], axis=-1)


def constant(*results):
    return lambda *_: [np.array(result, float) for result in results]


def no_gradient(_, *inputs):
    return [np.zeros_like(x) for x in inputs]


# More survivors than are compared at a time.
CROWD = detections(2, 300)
UNUSED = [-1] * 6

NMS = [
    Case("_contrib_box_nms", [detections(2, 2, 20)], {"overlap_thresh": 0.2}, REFERENCE),
    Case("_contrib_box_non_maximum_suppression", [detections(30)],
         {"overlap_thresh": 0.1, "topk": 20, "valid_thresh": -0.1}, REFERENCE, grad=REFERENCE),
    *[
        Case("_contrib_box_nms", [CROWD], params, REFERENCE, grad=REFERENCE, dtypes=REALS)
        for params in (
            {"overlap_thresh": 0.6},
            {"id_index": 0},
            {"id_index": 0, "background_id": 1, "topk": 100},
            {"id_index": 0, "force_suppress": True},
            {"score_index": 6, "in_format": "center", "out_format": "center"},
        )
    ],
    Case("_contrib_box_nms", [detections(12)[:, 1:6]],
         {"score_index": 0, "coord_start": 1, "out_format": "center"}, REFERENCE),
    Case("_contrib_box_nms", [detections(12)], {"in_format": "center"}, REFERENCE),
    Case("_contrib_box_nms", [detections(5)], {"topk": 0}, REFERENCE),
    Case("_contrib_box_nms", [detections(2, 3)], {"valid_thresh": 2}, lambda x: x * 0 - 1,
         label="no detections"),
    Case("_contrib_box_nms", [(2, 0, 6)], oracle=lambda x: x, label="no boxes"),
    Case("_contrib_box_nms", [[[0, 1, 0, 0, 2, 2], [1, 1, 0, 0, 2, 1], [2, 1, 0, 0, 2, 2]]],
         oracle=constant([[0, 1, 0, 0, 2, 2], [1, 1, 0, 0, 2, 1], UNUSED]), grad=0, label="ties"),
    Case("_contrib_box_nms", [[[0, 1, -1, 0, 3, 2]]], {"out_format": "center"},
         constant([[0, 1, 1, 1, 4, 2]]), label="a negative edge is converted too"),
    Bad("_contrib_box_nms", [(6,)], error=r"\(6,\); expected at least 2 axes"),
    Bad("_contrib_box_nms", [(2, 5)], error="5 columns, too few for coord_start 2"),
    Bad("_contrib_box_nms", [(2, 6)], {"id_index": 6}, "6 columns, too few"),
    Bad("_contrib_box_nms", [(2, 6)], {"score_index": 3}, "columns of their own"),
    Bad("_contrib_box_nms", [(2, 6)], {"coord_start": -1}, "coord_start is -1"),
    Bad("_contrib_box_nms", [(2, 6)], error="int32", dtype="int32"),
]  # fmt: skip

ENCODE_INPUTS = [[[1, 0, -1], [0.75, 1, 0.5]], [[1, -1, 7], [0, 1, 0]], boxes(2, 3), boxes(2, 2),
                 (4,), uniform((4,), 0.1, 0.3)]  # fmt: skip


def index_dtype(dtype):
    return dtype if dtype in REALS else "float32"


BOXES = [
    *[
        Case("_contrib_box_iou", [boxes(2, 3), boxes(21)], {"format": name}, REFERENCE,
             grad=no_gradient)
        for name in ("corner", "center")
    ],
    Case("_contrib_box_iou", [[[0, 0, 2, 2], [2, 2, 0, 0], [1, 1, 1, 1]]] * 2,
         oracle=constant(np.diag([1, 0, 0])), grad=0, label="inverted and empty"),
    Bad("_contrib_box_iou", [(2, 4), (2, 5)], error=r"rhs.*\(2, 5\); expected \(2, 4\)"),
    Bad("_contrib_box_iou", [(4,), (2, 4)], error="at least 2 axes"),
    Case("_contrib_box_decode", [(2, 5, 4), boxes(1, 5)], oracle=REFERENCE, grad=no_gradient,
         infer=[(2, 5, 4), None]),
    Case("_contrib_box_decode", [(2, 5, 4), boxes(1, 5)],
         {"std0": 0.1, "std1": 0.2, "std2": 0.5, "std3": 2, "clip": 0.6, "format": "corner"},
         REFERENCE, grad=0),
    Bad("_contrib_box_decode", [(2, 5, 4), (2, 5, 4)], error=r"expected \(1, 5, 4\)"),
    Case("_contrib_box_encode", ENCODE_INPUTS, oracle=REFERENCE, grad=no_gradient,
         infer=[(2, 3), None, None, (0, 2, 0), None, None]),
    Bad("_contrib_box_encode", [np.ones((2, 3)), *ENCODE_INPUTS[1:]],
        error="anchor 1 of image 0 is matched to box -1, but refs has 2", deferred=True),
    *[
        Case("_contrib_bipartite_matching", [shape], params, REFERENCE, grad=no_gradient,
             out_dtype=index_dtype)
        for shape, params in (
            ((2, 3, 5, 4), {"threshold": 0}),
            ((3, 7), {"threshold": -1, "is_ascend": True}),
            ((9, 9), {"threshold": 0, "topk": 3}),
            ((2, 3), {"threshold": 5}),
        )
    ],
    # Each match blocks a long run of the best pairs.
    Case("_contrib_bipartite_matching", [np.arange(1500.0).reshape(3, 500)], {"threshold": -1},
         REFERENCE, grad=0, dtypes=REALS),
    Case("_contrib_bipartite_matching", [(2, 0)], {"threshold": 0}, constant([-1, -1], []), grad=0,
         dtypes=REALS),
    Bad("_contrib_bipartite_matching", [(3,)], {"threshold": 0}, "at least 2 axes"),
]  # fmt: skip

ANCHORS = boxes(1, 80)
LABELS = np.concatenate([RNG.integers(0, 3, (3, 4, 1)), boxes(3, 4)], axis=-1)
LABELS[1, 2:] = LABELS[2] = -1
APART = [[[0, 0, 0.25, 0.25], [0.25, 0.25, 0.5, 0.5], [0.5, 0.5, 1, 1]]]
PREDICTIONS = [uniform((2, 4, 80), 0, 1), (2, 320), ANCHORS]

MULTIBOX = [
    Case("_contrib_MultiBoxPrior", [(2, 1, 3, 5)], {"sizes": (0.5, 0.2), "ratios": (2, 1, 0.3)},
         REFERENCE),
    Case("_contrib_MultiBoxPrior", [(1, 1, 4, 2)],
         {"steps": (0.3, 0.1), "offsets": (0.2, 0.7), "clip": True}, REFERENCE),
    Bad("_contrib_MultiBoxPrior", [(1, 2, 2)], error=r"\(1, 2, 2\); expected \(images"),
    Bad("_contrib_MultiBoxPrior", [(1, 1, 2, 2)], {"sizes": ()}, "at least one size"),
    Bad("_contrib_MultiBoxPrior", [(1, 1, 2, 2)], {"steps": (1,)}, "steps has 1 values"),
    Bad("_contrib_MultiBoxPrior", [(1, 1, 2, 2)], {"steps": (1, -1)}, "both to be given"),
    Bad("_contrib_MultiBoxPrior", [(1, 1, 2, 2)], {"offsets": (2, 0)}, "offsets has 2"),
    *[
        Case("_contrib_MultiBoxTarget", [ANCHORS, LABELS, (3, 4, 80)], params, REFERENCE,
             grad=no_gradient, infer=[None, (3, 4, 5), (0, 4, 80)])
        for params in (
            {},
            {"overlap_threshold": 0, "variances": (0.1, 0.2, 0.3, 0.4)},
            {"overlap_threshold": 0.4, "negative_mining_ratio": 1.5, "ignore_label": -3,
             "negative_mining_thresh": 0.3},
        )
    ],
    Case("_contrib_MultiBoxTarget", [APART, (1, 0, 5), (1, 2, 3)],
         oracle=constant([[0] * 12], [[0] * 12], [[-1] * 3]), grad=0, label="no ground truth"),
    Case("_contrib_MultiBoxTarget", [APART, [[[-1, 0, 0, 0, 0]]], [[[0, 0, 0], [2, 1, 3]]]],
         {"negative_mining_ratio": 3, "minimum_negative_samples": 2},
         constant([[0] * 12], [[0] * 12], [[0, -1, 0]]), grad=0, label="the fewest negatives"),
    Bad("_contrib_MultiBoxTarget", [(1, 3, 4), (1, 2, 4), (1, 2, 3)], error="label has shape"),
    Bad("_contrib_MultiBoxTarget", [(1, 3, 4), (1, 2, 5), (1, 2, 4)], error=r"cls_pred.*\(1, 2, 4"),
    Bad("_contrib_MultiBoxTarget", [(1, 3, 4), (1, 2, 5), (1, 0, 3)], error="no classes"),
    *[
        Case("_contrib_MultiBoxDetection", PREDICTIONS, params, REFERENCE, grad=no_gradient,
             infer=[(2, 4, 80), None, None])
        for params in (
            {"nms_threshold": 0.3},
            {"threshold": 0.7, "force_suppress": True, "clip": False},
            {"nms_topk": 10, "variances": (0.1, 0.2, 0.3, 0.4)},
            {"nms_threshold": 0},
            {"threshold": 2},
        )
    ],
    Case("_contrib_MultiBoxDetection",
         [[[[0, 0], [0.5, 0.25]]], np.zeros((1, 8)), [[[0, 0, 1, 1], [0, 0, 1, 0.5]]]],
         oracle=REFERENCE, grad=0, label="an overlap of exactly the threshold"),
    Case("_contrib_MultiBoxDetection",
         [[[[0.5, 0, 0], [0.25, 1, 0.75], [0.25, 0, 0.25]]], np.zeros((1, 12)), APART],
         {"background_id": 1},
         constant([[[0, 0.5, *APART[0][0]], [1, 0.25, *APART[0][2]], UNUSED]]), grad=0,
         label="another background"),
    Bad("_contrib_MultiBoxDetection", PREDICTIONS, {"background_id": 4}, "background_id is 4"),
    Bad("_contrib_MultiBoxDetection", PREDICTIONS, {"variances": (1, 1)}, "variances has 2"),
    Bad("_contrib_MultiBoxDetection", [(1, 2, 3), (1, 8), (1, 3, 4)], error=r"expected \(1, 12\)"),
]  # fmt: skip

RPN = {"scales": (1.5, 3), "ratios": (0.3, 1, 2), "rpn_post_nms_top_n": 20, "rpn_min_size": 8}


def rpn_outputs(*image_info):
    images = len(image_info)
    return [uniform((images, 12, 4, 5), 0, 1), uniform((images, 24, 4, 5), -0.5, 0.5),
            list(image_info)]  # fmt: skip


# MXNet's order among equal scores is arbitrary, and 16-bit scores are often equal.
PROPOSALS = [
    *[
        Case(op, inputs, RPN | params, REFERENCE, grad=no_gradient, dtypes=REALS)
        for op, inputs in (
            ("_contrib_Proposal", rpn_outputs([60, 80, 1])),
            ("_contrib_MultiProposal", rpn_outputs([64, 80, 1.5], [50, 70, 1])),
        )
        for params in (
            {"threshold": 0.5},
            {"output_score": True, "rpn_pre_nms_top_n": 8},
            {"output_score": True, "rpn_pre_nms_top_n": -1, "iou_loss": True},
        )
    ],
    Case("_contrib_Proposal", [np.ones((1, 2, 1, 1)), np.zeros((1, 4, 1, 1)), [[8, 8, 1]]],
         {"scales": (1,), "ratios": (1,), "feature_stride": 8, "rpn_post_nms_top_n": 2,
          "output_score": True}, REFERENCE, grad=0, infer=[(1, 2, 1, 1), None, None],
         label="only small boxes"),
    Bad("_contrib_Proposal", rpn_outputs([60, 80, 1]), error="12 channels; expected 2 for each"),
    Bad("_contrib_Proposal", rpn_outputs([60, 80]), RPN, r"im_info.*expected \(1, 3\)"),
    Bad("_contrib_Proposal", rpn_outputs([60, 80, 1]), RPN | {"feature_stride": 0}, "stride is 0"),
]  # fmt: skip

# For images of 6x7 at half the scale: inside, over an edge, tiny, and outside.
ROIS = [[0, 1.3, 2.2, 9.4, 8.1], [1, -4.2, 3.3, 17.9, 14.6], [1, 5.2, 5.1, 5.6, 5.9],
        [0, 30, 30, 41, 42]]  # fmt: skip
PADDED_ROIS = [*ROIS, [-1, 0, 0, 4, 4]]
ROTATED_ROIS = [[0, 6.2, 5.1, 8.3, 4.4, 30], [1, 1.5, 9.2, 12.1, 9.3, -110], [1, 4, 4, 0.5, 0, 5]]
ALIGN = {"pooled_size": (2, 3), "spatial_scale": 0.5}
SENSITIVE = {"pooled_size": 3, "group_size": 2, "output_dim": 2, "spatial_scale": 0.5}
DEFORMABLE = SENSITIVE | {"sample_per_part": 2, "trans_std": 0.25}
SHIFTED = SENSITIVE | {"sample_per_part": 2, "classes": 2}


def pooling(op, channels, rois, params, *more):
    """Rows that check the values and gradient against MXNet, and the derivatives by differences."""
    inputs = [(2, channels, 6, 7), rois, *more]
    wrt = [0, 2] if more else [0]  # The RoIs count as constants.
    yield Case(op, inputs, params, REFERENCE, wrt=wrt)
    if op != "_contrib_RROIAlign":  # It has no gradient there.
        yield Case(op, inputs, params, REFERENCE, wrt=wrt, grad=REFERENCE, dtypes=["float32"])


def spread(op, pooling_op, channels, pooled_shape, rois, params, *more):
    """A row that checks `op` against the transposed matrix of `pooling_op`."""
    shape = (2, channels, 3, 4)

    def oracle(values, *others):
        pool = getattr(mx.nd._internal, pooling_op)
        others = [mx.nd.array(x, dtype="float64") for x in others]
        units = mx.nd.array(np.eye(np.prod(shape)).reshape(-1, *shape), dtype="float64")
        sums = [np.vdot(values, pool(unit, *others, **params).asnumpy()) for unit in units]
        return np.reshape(sums, shape)

    return Case(op, [(len(rois), *pooled_shape), rois, *more],
                params | {"data_shape": shape}, oracle, wrt=[0, 2] if more else [0])  # fmt: skip


RAMP = np.add.outer(10.0 * np.arange(6), np.arange(7.0)).reshape(1, 1, 6, 7)
ONE_BIN = {"pooled_size": 1, "output_dim": 1, "spatial_scale": 1}

POOLING = [
    *pooling("ROIPooling", 2, [*PADDED_ROIS, [2, 0, 0, 4, 4], [0, 8, 8, 2, 2]], ALIGN),
    *pooling("_contrib_ROIAlign", 9, ROIS, ALIGN),
    Case("_contrib_ROIAlign", [np.ones((1, 2, 6, 7)), [ROIS[0], [-1, 0, 0, 4, 4]]], ALIGN,
         constant([np.ones((2, 2, 3)), np.zeros((2, 2, 3))]), wrt=[0], label="padding"),
    *pooling("_contrib_ROIAlign", 2, ROIS, ALIGN | {"sample_ratio": 2, "aligned": True}),
    *pooling("_contrib_ROIAlign", 12, ROIS, ALIGN | {"position_sensitive": True}),
    Case("_contrib_ROIAlign", [(1, 1, 6, 7), [[0, -3001, 1, 7000, 9]]], ALIGN, REFERENCE, wrt=[0],
         dtypes=["float32"], grad=REFERENCE, label="far larger than the image"),
    Case("_contrib_ROIAlign", [RAMP, [[0, 9, 3, 3, 7]]], ALIGN | {"aligned": True},
         constant([[[[18.5, 17.5, 16.5], [28.5, 27.5, 26.5]]]]), wrt=[0], label="mirrored"),
    *[
        Case(op, [(2, 3, 6, 7), (0, 5)], ALIGN, lambda *_: np.zeros((0, 3, 2, 3)), wrt=[0],
             label="no RoIs")
        for op in ("ROIPooling", "_contrib_ROIAlign")
    ],
    *pooling("_contrib_RROIAlign", 2, ROTATED_ROIS, ALIGN),
    *pooling("_contrib_RROIAlign", 2, ROTATED_ROIS, ALIGN | {"sampling_ratio": 2}),
    *pooling("_contrib_PSROIPooling", 8, ROIS, SENSITIVE),
    *pooling("_contrib_PSROIPooling", 19, ROIS, SENSITIVE | {"group_size": 0}),
    *pooling("_contrib_DeformablePSROIPooling", 8, ROIS, DEFORMABLE, (4, 4, 3, 3)),
    *pooling("_contrib_DeformablePSROIPooling", 8, ROIS, DEFORMABLE | {"part_size": 2},
             (4, 2, 2, 2)),
    *pooling("_contrib_DeformablePSROIPooling", 8, ROIS, DEFORMABLE | {"no_trans": True}),
    # One sample, at (0.5 + 4 / 4, 0.5 + 2 / 8) in a region 4 wide and 2 high.
    *[
        Case("_shifted_psroi_pooling",
             [RAMP, [[0, 1, 1, 4, 2]], np.reshape([0.25, 0.125], (1, 1, 2, 1, 1))],
             ONE_BIN | params, constant([[[[value]]]]), wrt=[0, 2], grad=order)
        for params, value, order in (({}, 9, 2), ({"slope_x": True}, 4, 1),
                                     ({"slope_y": True}, 20, 1))
    ],
    spread("_roi_align_spread", "_contrib_ROIAlign", 2, (2, 2, 3), PADDED_ROIS, ALIGN),
    spread("_rotated_roi_align_spread", "_contrib_RROIAlign", 2, (2, 2, 3), ROTATED_ROIS, ALIGN),
    spread("_psroi_pooling_spread", "_contrib_PSROIPooling", 8, (2, 3, 3), ROIS, SENSITIVE),
    spread("_shifted_psroi_pooling_spread", "_shifted_psroi_pooling", 8, (2, 3, 3), ROIS, SHIFTED,
           uniform((4, 2, 2, 3, 3), -0.2, 0.2)),
    Bad("ROIPooling", [(1, 1, 4, 4), (1, 4)], ALIGN, r"rois.*\(1, 4\); expected \(\?, 5\)"),
    Bad("ROIPooling", [(1, 4, 4), (1, 5)], ALIGN, r"data.*\(1, 4, 4\)"),
    Bad("ROIPooling", [(1, 1, 4, 4), (1, 5)], ALIGN | {"pooled_size": (2, 0)}, "pooled_size is"),
    Bad("_contrib_ROIAlign", [(1, 1, 4, 4), ROIS], ALIGN, "RoI 1 is in image 1, but data has 1",
        deferred=True),
    Bad("_contrib_ROIAlign", [(1, 1, 4, 4), ROIS], ALIGN | {"spatial_scale": -1}, "scale is -1"),
    Bad("_contrib_ROIAlign", [(1, 1, 4, 4), ROIS], ALIGN | {"sample_ratio": 10**9}, "at most"),
    Bad("_contrib_ROIAlign", [(1, 7, 4, 4), ROIS], ALIGN | {"position_sensitive": True},
        "7 channels.*multiple of the 6 bins"),
    Bad("_contrib_RROIAlign", [(1, 1, 4, 4), ROIS], ALIGN, r"expected \(\?, 6\)"),
    Bad("_contrib_PSROIPooling", [(2, 7, 4, 4), ROIS], SENSITIVE, "7 channels.*needs 8"),
    Bad("_contrib_DeformablePSROIPooling", [(2, 8, 4, 4), ROIS, (4, 6, 3, 3)], DEFORMABLE,
        "trans has 6 channels"),
    Bad("_contrib_DeformablePSROIPooling", [(2, 8, 4, 4), ROIS, (4, 2, 2, 2)], DEFORMABLE,
        r"trans.*expected \(4, \?, 3, 3\)"),
]  # fmt: skip

CASES = [*NMS, *BOXES, *MULTIBOX, *PROPOSALS, *POOLING]

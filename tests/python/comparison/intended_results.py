"""The results that differ from MXNet 1.9.1's on purpose."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from comparison.observing import CRASH


@dataclass
class Intended:
    reason: str  # Words from the line of docs/differences.md that explains it.
    ops: str  # Regular expressions for operators' names, apart by spaces.
    what: str  # A regular expression for the stage and the kind, as in 'forward we raise'.
    when: Callable | None = None  # A further condition on the `Difference`.

    def covers(self, difference):
        return bool(
            re.fullmatch(self.what, f"{difference.stage} {difference.kind}")
            and re.fullmatch("|".join(self.ops.split()), difference.call.op)
            and (self.when is None or self.when(difference))
        )


def explanation(difference):
    return next((entry for entry in INTENDED if entry.covers(difference)), None)


ANY = ".*"
VALUES = "forward output values"
GRADIENTS = "backward gradient values"
STATES = "forward input values"
RESULTS = f"{VALUES}|{GRADIENTS}"


def it_raises(reason, ops, message, when=lambda d: True, stage=r"\w+"):
    return Intended(
        reason, ops, f"{stage} it raises", lambda d: re.search(message, d.theirs) and when(d)
    )


def we_raise(reason, ops, message):
    return Intended(reason, ops, r"\w+ we raise", lambda d: re.search(message, d.ours))


def given(name, *values):
    return lambda d: d.call.param(name) in values


def is_set(*names):
    return lambda d: any(d.call.param(name) is not None for name in names)


def any_entry(condition, *names):
    """Whether one of these parameters, or an element of one, meets the condition."""

    def holds(d):
        params = [d.call.params.get(name) for name in names]
        entries = [x for p in params for x in np.ravel(np.array(p, object)) if x is not None]
        return any(condition(float(x)) for x in entries)

    return holds


def negative(*names):
    return any_entry(lambda x: x < 0, *names)


def only_where(side, condition):
    """Whether every value that differs meets the condition on that side."""
    return lambda d: condition(getattr(d, side)[d.places]).all()


def both(first, second):
    return lambda d: first(d) and second(d)


def not_finite(values):
    return ~np.isfinite(values)


def has_input(condition, index=0):
    return lambda d: np.any(condition(d.call.values[index]))


def is_integer(d):
    return not d.call.dtype.startswith("float")


def is_beyond_float32(d):
    return np.abs(d.ours[d.places].astype(float)).min() > 2**24


def has_ties_or_nan(d):
    data, axis = d.call.values[0], d.call.param("axis")
    ordered = np.sort(data.astype(float), axis)
    return np.isnan(ordered).any() or (np.diff(ordered, axis=axis or 0) == 0).any()


def is_channels_last(d):
    return str(d.call.param("layout")).endswith("C")


def within(tolerance):
    return lambda d: np.allclose(d.ours[d.places], d.theirs[d.places], tolerance, 0)


def dtype_is_none(d):
    return d.call.params.get("dtype", "") is None


def is_zero_there(d):
    return not d.theirs.any()


def in_inference(d):
    return not d.call.train


def rank_is(*ranks):
    return lambda d: len(d.call.shapes[0]) in ranks


def has_bad_length(d):
    if len(d.call.values) == 1:
        return False
    lengths = d.call.values[1]
    return ((lengths <= 0) | (lengths > d.call.shapes[0][d.call.param("axis")])).any()


def stored_as(*patterns):
    """Whether the call has a sparse input, and its first inputs have such storage types."""
    return lambda d: bool(d.call.stypes) and all(map(re.fullmatch, patterns, d.call.stypes))


def broadcasts_first_input(d):
    return d.call.shapes[0] != np.broadcast_shapes(*d.call.shapes)


def converts_boxes(d):
    return d.call.param("in_format") != d.call.param("out_format")


def is_at_a_kink(d):
    line = d.call.values[0][d.places] * d.call.param("alpha") + d.call.param("beta")
    return np.isclose(line, [[0], [1]], atol=1e-6).any(0).all()


BATCH_NORMS = "BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm _contrib_BatchNormWithReLU"
NORMS = f"{BATCH_NORMS} LayerNorm InstanceNorm GroupNorm"
POOLINGS = "Pooling Pooling_v1"
CONVOLUTIONS = r"Convolution Convolution_v1 Deconvolution _contrib_\w*DeformableConvolution"
SAMPLERS = "GridGenerator BilinearSampler SpatialTransformer"
SOFTMAXES = "softmax softmin log_softmax"
SLICES = "slice slice_axis _slice_assign _slice_assign_scalar"
PROPOSALS = "_contrib_(Multi)?Proposal"
REGIONS = r"ROIPooling _contrib_R?ROIAlign _contrib_\w*PSROIPooling"
UPDATES = r"\w+_update(_phase\d)?"

EMPTY = "Empty arrays"
DTYPES = "More dtypes"
AXES = "Negative axes throughout"
MORE_CALLS = "Other forms of call"
NONSENSE = "Parameters that make no sense"
MISFITS = "Inputs that do not fit"
EXACT = "Integers and scalars pass through float32"
IGNORED = "Some parameters are ignored"
UNSET = "Some results are left unset"
NOT_A_NUMBER = "A degenerate case gives NaN"
WRONG = "Some results are wrong on the CPU"
WRONG_GRADIENT = "Gradients are wrong for"
WRONG_SPARSE = "Some sparse results are wrong"

# fmt: off
ONLY_HERE = [
    it_raises("A bad call can end the process", ANY, CRASH),
    it_raises(EMPTY, ANY, "only mx.np has such arrays"),
    it_raises(EMPTY, "_arange diag", "Invalid range|Diagonal does not exist"),
    it_raises(EMPTY, "_linalg_extracttrian", "Illegal offset"),
    it_raises(EMPTY, SLICES, "Invalid begin, end|delay_alloc"),
    it_raises(EMPTY, "tile", "inferring shapes failed", any_entry(lambda x: x == 0, "reps")),
    Intended(DTYPES, ANY, r"\w+ it raises", lambda d: d.runs_in_float32),
    it_raises(DTYPES, ANY, "Invalid Input: '(bool|u?int8)'|Unknown type enum 7|FP16 gemm on cpu"),
    it_raises(DTYPES, "norm", "data type do not match", lambda d: d.call.param("out_dtype")),
    it_raises(DTYPES, "_?(contrib_)?CTCLoss", "data type do not match"),
    it_raises(DTYPES, "amp_(multi)?cast reset_arrays", "unknown type for|only support floating"),
    it_raises(DTYPES, rf"{UPDATES} _contrib_MultiBoxTarget", "Type inconsistent|default_type_flag"),
    it_raises(DTYPES, "_sample_multinomial", "Invalid Input: 'int64'"),
    it_raises(AXES, ANY, r"index = -\d+ must be in range", negative("axis", "axes")),
    it_raises(AXES, "transpose Pad", "at most 6 dimensions|Current implementation"),
    it_raises(AXES, "SequenceReverse", "expects axis to be 0"),
    it_raises(AXES, "_contrib_BatchNormWithReLU", "only supports MKL-DNN"),
    it_raises(AXES, "im2col col2im", "", lambda d: len(d.call.param("kernel")) != 2),
    it_raises("Channels-last", CONVOLUTIONS, "", is_channels_last),
    it_raises("has only for GPUs", r"_contrib_(i?fft|count_sketch|group_adagrad_update)", ""),
    it_raises("has only for GPUs", "_square_sum _sparse_adagrad_update", "not implemented"),
    it_raises("has only for GPUs", "_contrib_ModulatedDeformableConvolution", "only implemented"),
    it_raises("has only for GPUs", "RNN", "LSTM with projection on CPU|clipping is only supported"),
    it_raises("Gradients for more", ANY, "is non-differentiable", stage="backward"),
    it_raises("Gradients for more", "sort _image_to_tensor", "node_0_backward", stage="backward"),
    it_raises("Gradients for more", "SoftmaxActivation", "", rank_is(1), "backward"),
    it_raises("as symbols", ANY, "Not enough argument", stage="(inference|naming)"),
    it_raises("without `out`", "_copyto _set_value _scatter_set_nd _zeros_without_dtype", ""),
    it_raises("without `out`", r"\w*multi_\w+_update", "valid ndim|Unknown type_flag"),
    it_raises("their states as inputs", "BatchNorm_v1 IdentityAttachKLSparseReg",
              "multiple values|trailing"),
    it_raises(MORE_CALLS, "LeakyReLU dot", "Cannot broadcast gamma|Cannot transpose vectors"),
    it_raises(MORE_CALLS, f"{SOFTMAXES} _contrib_BilinearResize2D", "bad optional access"),
    it_raises(MORE_CALLS, SLICES, "Parameter format", any_entry(lambda x: abs(x) > 2**31, "step")),
    it_raises(MORE_CALLS, "moments multi_all_finite", "Empty axes is not|expects 1 inputs"),
    it_raises(MORE_CALLS, "_image_normalize SoftmaxOutput", "nchannels|Expecting .* or"),
    it_raises(MORE_CALLS, POOLINGS, "", given("global_pool", True)),
    it_raises(MORE_CALLS, "Pooling", "", given("pooling_convention", "same")),
    it_raises(MORE_CALLS, "Pooling", r"pad_l\[\d\] < kernel|could not create a descriptor"),
    it_raises(MORE_CALLS, "Deconvolution", "could not create a descriptor",
              lambda d: d.call.param("target_shape") or d.call.param("adj")),
    it_raises(MORE_CALLS, "_random_(normal|gamma)(_like)?", r"\(0 vs. 0\).*has to be positive"),
    it_raises(MORE_CALLS, "_random_negative_binomial(_like)?", "format for k expect int"),
    it_raises(MORE_CALLS, "_contrib_ModulatedDeformableConvolution", "", negative("im2col_step")),
    it_raises(MORE_CALLS, "ftml_update _contrib_DeformablePSROIPooling", "exceed bound"),
    it_raises(MORE_CALLS, f"_contrib_MultiBoxTarget {PROPOSALS}", r"p_label|>= real_"),
]

ONLY_THERE = [
    we_raise(NONSENSE, f"{POOLINGS} {CONVOLUTIONS}",
             "expected (entries from|an entry for each|one for)|leaves nothing|im2col_step is"),
    we_raise(NONSENSE, "RNN", "only mode 'lstm' has|is above lstm_state_clip_max"),
    we_raise(NONSENSE, "_random_negative_binomial(_like)?", "p is 0"),
    we_raise(NONSENSE, NORMS, "eps is -|ndev is"),
    we_raise(NONSENSE, f"{SOFTMAXES} LeakyReLU", "temperature is 0|above upper_bound"),
    we_raise(NONSENSE, "_eye LRN Correlation _histogram _split_v2 _contrib_arange_like",
             r"is (-\d|0;)|into -\d parts"),
    we_raise(NONSENSE, rf"_contrib_MultiBox\w+ {PROPOSALS} {REGIONS}", r"(is|has) (-\d|0\b)"),
    we_raise(NONSENSE, f"Crop {SAMPLERS} _contrib_AdaptiveAvgPooling2D _contrib_BilinearResize2D",
             "(h_w|offset|target_shape|output_size) is|cannot scale"),
    we_raise(NONSENSE, "_unravel_index _ravel_multi_index", "the shape is"),
    we_raise(NONSENSE, "transpose reverse Reshape", "comes twice|has a negative size"),
    we_raise(NONSENSE, "broadcast_like Pad", "same number of axes in both|only constant mode"),
    we_raise(NONSENSE, "topk argsort _random_randint", "cannot hold indices|does not fit"),
    we_raise(NONSENSE, "(multi_)?all_finite", "must be given as out"),
    we_raise(MISFITS, "_(mp_)?adamw_update", "expected a floating-point dtype"),
    we_raise(MISFITS, rf"{NORMS} {REGIONS} im2col LeakyReLU _contrib_MultiBoxTarget", "has shape"),
    we_raise(MISFITS, r"_contrib_interleaved_\w+", "a multiple of|has shape"),
    we_raise(MISFITS, REGIONS, r"is in image|data has \d+ channels"),
    we_raise(MISFITS, "SoftmaxOutput softmax_cross_entropy", r"label (has shape|\d+ is)"),
    we_raise(MISFITS, r"Sequence\w+ _?(contrib_)?CTCLoss _contrib_hawkesll fill_element_0index",
             "expected lengths of at most|labels run from|out of range"),
    we_raise("`Reshape` may drop elements", "Reshape", "cannot reshape an array"),
    it_raises("refuses many mixes of storage types", ANY, "", lambda d: d.call.stypes),
    we_raise("`Convolution` takes int8", "Convolution", "got int8"),
]

OTHER_RESULTS = [
    Intended(EMPTY, "repeat", "forward output shape", given("repeats", 0)),
    Intended("float16 sums", ANY, rf"{RESULTS}|{STATES}",
             lambda d: d.call.dtype == "float16" and d.agrees_in_float32),
    Intended("float16 sums", "_arange _np_cumsum", VALUES, given("dtype", "float16")),
    Intended("indices of 8-bit and 16-bit data", r"argm\w+ _contrib_bipartite_matching",
             "forward output dtype", lambda d: d.theirs.itemsize < 4),
    Intended(EXACT, ANY, VALUES, both(is_integer, is_beyond_float32)),
    Intended(EXACT, "_full", VALUES, any_entry(lambda x: abs(x) > 2**53, "value")),
    Intended(EXACT, "_unravel_index", VALUES, has_input(lambda x: x > 2**24)),
    Intended(EXACT, r"_\w+_scalar", VALUES,
             lambda d: d.call.dtype.endswith("int8") and not 0 <= d.call.param("scalar") < 128),
    Intended(EXACT, "_m(in|ax)imum_scalar", VALUES,
             both(is_integer, any_entry(np.isinf, "scalar"))),
    Intended(EXACT, "norm moments _histogram", VALUES, is_integer),
    Intended("Integer division by zero", r"_rdiv_scalar \w*_r?power(_scalar)?", VALUES,
             both(is_integer, only_where("ours", lambda x: x == 0))),
    Intended("rounded to float32", r"ftml_update lamb_update_phase1", f"{VALUES}|{STATES}",
             both(lambda d: d.call.dtype == "float64", within(1e-4))),
    Intended("rounded to float32", "hard_sigmoid", GRADIENTS, is_at_a_kink),
    Intended("`dtype=None`", ANY, "forward output dtype", dtype_is_none),
    it_raises("`dtype=None`", ANY, "Invalid Input: 'float64'", dtype_is_none),
    Intended("turn NaN into 0", "Activation LeakyReLU", VALUES, only_where("ours", np.isnan)),
    Intended("turn NaN into 0", SOFTMAXES, VALUES, has_input(not_finite)),
    Intended("Sorts place NaN", "sort argsort topk", RESULTS, has_ties_or_nan),
    Intended("Huge indices", "take pick", VALUES, has_input(lambda x: np.abs(x) > 2**31, 1)),
    Intended("Huge indices", "Embedding", VALUES, has_input(lambda x: np.abs(x) > 2**31)),
    Intended("Huge indices", f"{SOFTMAXES} SequenceLast", VALUES, has_bad_length),
    Intended("Indices go unchecked", "scatter_nd", VALUES, has_input(lambda x: x < 0, 1)),
    Intended("Indices go unchecked", "gather_nd", GRADIENTS, has_input(lambda x: x < 0, 1)),
    Intended(NOT_A_NUMBER, "Dropout", VALUES, given("p", 1)),
    Intended(NOT_A_NUMBER, SOFTMAXES, VALUES,
             both(negative("temperature"), only_where("theirs", not_finite))),
    Intended(NOT_A_NUMBER, f"{POOLINGS} {SAMPLERS}", RESULTS, only_where("theirs", not_finite)),
    Intended(NOT_A_NUMBER, "SoftmaxOutput", GRADIENTS,
             both(lambda d: d.call.shapes[0][1:] == (1,), only_where("theirs", not_finite))),
    Intended(NOT_A_NUMBER, "_?linalg_trsm", GRADIENTS, given("alpha", 0)),
    Intended(NOT_A_NUMBER, "_random_pdf_(poisson|gamma)", VALUES,
             both(has_input(lambda x: x == 0), only_where("theirs", np.isnan))),
    Intended(WRONG, "_random_pdf_poisson", VALUES, has_input(lambda x: x >= 1e5)),
    Intended(EXACT, "_sample_poisson", VALUES, has_input(not_finite)),
    Intended(NOT_A_NUMBER, PROPOSALS, VALUES, any_entry(lambda x: x <= 0, "scales")),
    Intended(NOT_A_NUMBER, r"ftml_update \w*lamb_update_phase1", f"{VALUES}|{STATES}",
             lambda d: d.call.param("t") <= 0),
    Intended(NOT_A_NUMBER, "rmspropalex_update", f"{VALUES}|{STATES}", given("gamma1", 0)),
    Intended(IGNORED, "SoftmaxOutput", GRADIENTS,
             lambda d: d.call.param("multi_output") and d.call.param("smooth_alpha")),
    Intended(IGNORED, "_contrib_MultiBoxDetection", VALUES,
             lambda d: d.call.param("background_id")),
    Intended(IGNORED, "_contrib_MultiBoxTarget", VALUES,
             lambda d: d.call.param("minimum_negative_samples")),
    Intended(IGNORED, "_contrib_BilinearResize2D", "forward output shape",
             both(given("scale_height", None), is_set("scale_width"))),
    Intended(IGNORED, "RNN", RESULTS, is_set("lstm_state_clip_min", "lstm_state_clip_max")),
    Intended(IGNORED, "RNN", RESULTS, given("use_sequence_length", True)),
    Intended(UNSET, "LeakyReLU", RESULTS,
             lambda d: d.call.param("act_type") == "rrelu" and in_inference(d)
             and (d.index > 0 or d.stage == "backward")),
    Intended(UNSET, "_contrib_SyncBatchNorm", VALUES, lambda d: d.index > 0),
    Intended(UNSET, "_contrib_ROIAlign", VALUES, has_input(lambda rois: rois[:, 0] < 0, 1)),
    Intended(UNSET, "_(mp_)?adamw_update", VALUES,
             has_input(lambda scale: not_finite(scale) | (scale == 0), -1)),
    Intended(WRONG, "SoftmaxOutput", VALUES, rank_is(1)),
    Intended(WRONG, "Deconvolution", RESULTS, lambda d: d.agrees_in_float32),
    Intended(WRONG, "_unravel_index", "forward output shape", rank_is(2, 3, 4)),
    Intended(WRONG, "_contrib_allclose", VALUES, has_input(np.isinf, 1)),
    Intended(WRONG, "_contrib_box_nms", VALUES,
             both(converts_boxes,
                  lambda d: (d.call.values[0][..., d.call.param("coord_start")] < 0).any())),
    Intended(WRONG, "amp_cast", VALUES, given("dtype", "int8", "uint8", "int32")),
    Intended("AdamW overwrites", "_adamw_update", STATES, lambda d: d.index == 1),
    Intended("AdamW overwrites", "mp_lamb_update_phase2", STATES, lambda d: d.index == 4),
    Intended("AdamW overwrites", "nag_mom_update", STATES, lambda d: d.call.param("wd")),
]

OTHER_GRADIENTS = [
    Intended("BatchNorm moves its statistics", BATCH_NORMS, STATES, lambda d: d.index in (1, 3, 4)),
    Intended("SELU's gradient", "LeakyReLU", GRADIENTS, given("act_type", "selu")),
    Intended("give NaN at zero", "prod nanprod _power_scalar", GRADIENTS,
             both(has_input(lambda x: x == 0), only_where("theirs", np.isnan))),
    Intended("`SoftmaxOutput(out_grad=True)`", "SoftmaxOutput", GRADIENTS, given("out_grad", True)),
    Intended("`output_mean_var`", NORMS, GRADIENTS, given("output_mean_var", True)),
    Intended(WRONG_GRADIENT, "Pooling", GRADIENTS, both(given("pool_type", "max"), in_inference)),
    Intended(WRONG_GRADIENT, "Pooling", GRADIENTS,
             both(given("pool_type", "avg"), given("pooling_convention", "full"))),
    Intended(WRONG_GRADIENT, "SoftmaxActivation", GRADIENTS, rank_is(3, 4, 5)),
    Intended(WRONG_GRADIENT, "LeakyReLU", GRADIENTS, negative("slope")),
    Intended(WRONG_GRADIENT, "RNN", GRADIENTS, lambda d: d.call.param("p") and in_inference(d)),
    Intended(WRONG_GRADIENT, "Pad", GRADIENTS, negative("pad_width")),
    Intended(WRONG_GRADIENT, "SequenceLast", GRADIENTS, lambda d: len(d.call.values) == 1),
    Intended(WRONG_GRADIENT, "_contrib_BatchNormWithReLU", GRADIENTS),
    Intended(WRONG_GRADIENT, "_contrib_box_nms", GRADIENTS, converts_boxes),
]

# Most of these calls have the zeros of a sparse array where the dense table has none.
ON_SPARSE_ARRAYS = [
    Intended(WRONG_SPARSE, "broadcast_(mul|div)", RESULTS,
             both(stored_as("csr", "default"), broadcasts_first_input)),
    Intended(WRONG_SPARSE, "L(inear|ogistic)RegressionOutput", GRADIENTS,
             both(stored_as(ANY, "csr"), rank_is(3, 4))),
    Intended(WRONG_SPARSE, "_square_sum", RESULTS,
             both(stored_as("row_sparse"), given("exclude", True))),
    Intended(WRONG_SPARSE, "norm", VALUES, both(stored_as(ANY), only_where("theirs", np.isinf))),
    Intended(WRONG_SPARSE, "RNN", RESULTS, stored_as("row_sparse")),
    Intended(NOT_A_NUMBER, "norm", GRADIENTS,
             both(stored_as(ANY), both(only_where("theirs", np.isnan),
                                       only_where("ours", lambda x: x == 0)))),
    Intended(WRONG, "Deconvolution", RESULTS,
             both(stored_as(ANY), lambda d: d.call.param("num_group") > 1 and
                  max(d.call.param("dilate") or [1]) > 1)),
    Intended("Huge indices", "take", GRADIENTS,
             both(stored_as(ANY), has_input(lambda x: np.abs(x) > 2**31, 1))),
    Intended(UNSET, "_?(contrib_)?CTCLoss", RESULTS, lambda d: not d.call.values[1][:, 0].any()),
    it_raises("a gradient buffer that does not match `sparse_grad`", "_contrib_SparseEmbedding",
              "Cannot find argument 'sparse_grad'|not implemented: operator = _backward"),
    it_raises("takes a bias of shape `(num_hidden, 1)`", "FullyConnected", "",
              lambda d: [shape[1:] for shape in d.call.shapes[2:]] == [(1,)]),
    Intended("rows that it leaves out", "_scatter_elemwise_div", GRADIENTS,
             both(stored_as("row_sparse"), lambda d: not d.call.values[0][d.places].any())),
    Intended("The csr operand of `dot`", "dot", GRADIENTS,
             lambda d: d.call.stypes[d.index:][:1] == ("csr",) and not d.theirs.any()),
    Intended("At the pole", "gamma gammaln", GRADIENTS,
             lambda d: not d.call.values[0][d.places].any()),
    Intended("Outside its parameters' domain", "_random_pdf_(uniform|normal)", RESULTS,
             both(stored_as(ANY), only_where("ours", np.isnan))),
    we_raise("A singular `trsm`", "_?linalg_(trsm|gelqf)", "is singular"),
    Intended("equal eigenvalues", "_?linalg_syevd", GRADIENTS,
             lambda d: (np.diff(np.linalg.eigvalsh(d.call.values[0])) == 0).any()),
    we_raise("all-zero rows are refused", "_sample_multinomial", "add up to 0"),
    we_raise(NONSENSE, "_sample_(exponential|uniform)", "lam is 0|low <= high"),
]
# fmt: on

FLIPS = r"_image_(random_)?flip_\w+"
RESIZES = "_cvimresize _image_resize"
COLOURS = r"_image_(adjust_lighting|random_(?!flip)\w+)"
IMAGES = [
    we_raise(NONSENSE, f"_image_crop {COLOURS}", "negative position|is -|alpha has"),
    we_raise("Resizing or padding int64", f"{RESIZES} _cvcopyMakeBorder", "got (int64|bool)"),
    it_raises("More dtypes", "_cvcopyMakeBorder", "support fp16"),
    it_raises("takes its input by position", r"_cv\w+", "name src not found", stage="inference"),
    it_raises(MORE_CALLS, f"{FLIPS} _image_crop _cvcopyMakeBorder", r"shape|channel|value\[0\] =="),
    Intended(
        "may differ by one level",
        f"{RESIZES} _image_random_hue",
        VALUES,
        lambda d: is_integer(d) and np.abs(d.ours - d.theirs.astype(int)).max() <= 1,
    ),
    Intended("int8 pixels", f"{RESIZES} {COLOURS}", VALUES, lambda d: d.call.dtype == "int8"),
    Intended("takes its grey from blue", "_image_random_saturation", VALUES),
    Intended("leave pixels unset", COLOURS, VALUES, lambda d: d.call.shapes[0][2] == 1),
    Intended(
        "leave pixels unset",
        "_image_random_color_jitter",
        VALUES,
        lambda d: not any(d.call.params.values()),
    ),
    Intended(
        "leave pixels unset", "_image_flip_top_bottom", VALUES, lambda d: d.call.shapes[0][0] % 2
    ),
    Intended(
        "leave pixels unset", "_image_flip_left_right", VALUES, lambda d: d.call.shapes[0][1] % 2
    ),
    Intended(
        "leave pixels unset",
        "_cvcopyMakeBorder",
        VALUES,
        lambda d: np.size(d.call.params.get("values", ())) == 1,
    ),
    Intended("not MXNet's numbers", r"_image_random_flip_\w+", RESULTS),
    Intended("A flip passes", FLIPS, GRADIENTS),
]

CONVERSIONS = r"_contrib_(re)?quantize(_v2|_asym)?"
QUANTIZED = r"_contrib_quantized_\w+"
POOL_8, ADD_8, NORM_8, CONV_8, DENSE_8 = (
    f"_contrib_quantized_{name}"
    for name in ("pooling", "elemwise_add", "batch_norm", "conv", "fully_connected")
)
MORE_QUANTIZED = "Quantized operators refuse more"


def is_a_step_away(d):
    """For int32, which both sides round from float32, that is a step of the latter."""
    step = max(1, np.abs(d.theirs.astype(float)).max() * 2.0**-22)
    return d.ours.dtype.kind != "f" and np.abs(d.ours.astype(float) - d.theirs).max() <= step


def has_no_range(d):
    if d.call.op == DENSE_8:
        return np.abs(d.call.values[3:5]).max() < 1e-9
    ends = [d.call.params.get(f"{end}_calib_range") for end in ("min", "max")]
    data, given_ends = d.call.values[0], d.call.values[1 + (d.call.op == ADD_8) :]
    return ends == [0, 0] or not data.any() or (given_ends and not np.any(given_ends))


# fmt: off
QUANTIZATION = [
    it_raises(MORE_QUANTIZED, "_contrib_dequantize", "either uint8 or int8"),
    it_raises(MORE_QUANTIZED, CONV_8, "only supports (uint8|num_group=1|NCHW|NCDHW)"),
    it_raises(MORE_QUANTIZED, POOL_8, "incorrect workspace|only supports (NCHW|4D)"),
    it_raises(MORE_QUANTIZED, NORM_8, "calib_mode=None|channel_count"),
    it_raises(MORE_QUANTIZED, "_contrib_quantized_elemwise_mul", r"out_shapes\.size"),
    it_raises(MORE_CALLS, POOL_8, "", given("global_pool", True)),
    it_raises("`quantized_rnn` fails", "_contrib_quantized_rnn", "could not create a primitive"),
    we_raise(NONSENSE, f"{CONVERSIONS} {QUANTIZED}",
             "given together|the lower first|eps is -|output_mean_var is|'same' is for"
             "|expected (an entry for each|one for)"),
    Intended("may differ by one step", f"{ADD_8} {NORM_8} {DENSE_8}", VALUES, is_a_step_away),
    Intended("which is a tie", "_contrib_quantize_v2", VALUES,
             both(is_a_step_away, only_where("ours", lambda x: x <= -127))),
    Intended("The range (0, 0)", f"{CONVERSIONS} {ADD_8} {DENSE_8}", VALUES, has_no_range),
    Intended("NaN becomes the highest", CONVERSIONS, VALUES, has_input(not_finite)),
    Intended("keeps the bits", "_contrib_quantize_v2 _contrib_quantized_act",
             "forward output (dtype|values)", lambda d: d.call.values[0].itemsize == 1),
    Intended("clips or loses the uint8 operand", ADD_8, VALUES,
             lambda d: d.call.values[0].dtype != d.call.values[1].dtype),
    Intended("twice too large", CONV_8, VALUES),
    Intended("adds `eps` twice", NORM_8, VALUES,
             lambda d: d.call.param("eps") > 0.001 or d.call.param("fix_gamma")
             or d.call.param("axis") != 1),
    Intended("past the padding", POOL_8, VALUES,
             both(given("pool_type", "avg"), given("pooling_convention", "full"))),
    Intended("an even number of bins", "_contrib_calibrate_entropy", VALUES,
             lambda d: d.call.values[0].size % 2 == 0),
]

OF_NUMPY = r"_np[ix]?_\w+"
DRAWS = r"_npi_(uniform|normal|gamma|gumbel|logistic|exponential|rayleigh|pareto|weibull|powerd)\w*"
DRAWS += " _npi_bernoulli"
EDITS = r"_npi_(delete|insert_\w+)"
WITHOUT_GRADIENTS = r"_np_atleast_\dd _npi_(eig\w*|pinv\w*|std|var|bincount|percentile|unique)"

NUMPY = [
    Intended("integer arrays truncate a float", OF_NUMPY, "forward output dtype",
             lambda d: is_integer(d) and d.ours == "float32"),
    Intended("a bool array beside an integer", r"_npi_(bitwise_\w+|where_[lr])_?scalar",
             "forward output dtype", lambda d: d.call.dtype == "bool"),
    Intended("those counts int64", "_npi_bincount", "forward output dtype", is_integer),
    Intended("`np.linalg.norm` truncates integers", "_npi_norm", "forward output dtype",
             is_integer),
    Intended("`np.rint` rounds ties down", "_npi_rint", VALUES, has_input(lambda x: x % 1 == 0.5)),
    Intended("`np.where` has wrong gradients", "_npi_where_[lr]scalar", GRADIENTS),
    Intended("`np.arctan2` of a number", "_npi_rarctan2_scalar", GRADIENTS),
    Intended("converts to an integer `dtype` after", "_np_(sum|prod) _npi_mean", VALUES,
             lambda d: d.ours.dtype.kind != "f" and not is_integer(d)),
    Intended("one sum of weights", "_npi_average", "forward output shape", lambda d: d.index == 1),
    Intended("one sum of weights", "_npi_average", f"inference shapes|{GRADIENTS}",
             given("returned", True)),
    Intended("give gradients of zero", WITHOUT_GRADIENTS, GRADIENTS, is_zero_there),
    Intended("where operands broadcast", "_npi_matmul", GRADIENTS,
             lambda d: d.call.shapes[0][:-2] != d.call.shapes[1][:-2]),
    Intended("`np.rot90` has a wrong gradient", "_npi_rot90", GRADIENTS,
             lambda d: d.call.param("k") % 2),
    Intended("converts to an integer `dtype` after", "_npi_mean _np_prod", GRADIENTS,
             given("dtype", "bool", "uint8", "int8", "int32", "int64")),
    it_raises("Gradients for more", "_npi_pad _npi_solve", "Other modes|Non compatible matrix",
              stage="backward"),
    Intended("nothing to differentiate", "_npx_nonzero", "backward we raise"),
    Intended(IGNORED, "_npi_pad", VALUES, given("reflect_type", "odd")),
    Intended(IGNORED, "_npi_dsplit", "forward output shape", lambda d: d.call.param("axis") != 2),
    Intended(MISFITS, DRAWS, "forward output shape", given("size", ())),
    Intended("infers more shapes", OF_NUMPY, "inference shapes", lambda d: d.theirs is None),
    it_raises("Gradients for more", "_npi_r?copysign_scalar", "num_inputs", stage="backward"),
    it_raises(DTYPES, r"_npi_(bitwise_\w+|lcm)", "does not support boolean"),
    it_raises(DTYPES, "_npi_insert_slice", "data type do not match"),
    it_raises("without `out`", r"_npi_boolean_mask_assign_\w+", "Only WriteInplace"),
    it_raises(EMPTY, "_npi_[dh]?split _split_v2", "is not less than end"),
    it_raises("`svd` takes tall matrices", "_npi_svd", "second to last dimension"),
    it_raises(MORE_CALLS, f"{DRAWS} _npi_choice", "Required parameter"),
    it_raises(MORE_CALLS, "_np_(sum|prod|max|min)", "initial is not supported"),
    it_raises(MORE_CALLS, "_np_transpose", "number of axes", given("axes", ())),
    it_raises(MORE_CALLS, "_npi_(std|var) _np_repeat", "format for (ddof|repeats) expect int"),
    it_raises(MORE_CALLS, "_npi_arange _npi_pad",
              "only supports repeat|valid values are: .'constant"),
    it_raises(MORE_CALLS, "_npi_[dh]?split _split_v2", "Shape inconsistent",
              lambda d: (*d.call.param("indices"), 0)[0] != 0),
    it_raises(MORE_CALLS, "_npi_boolean_mask_assign_tensor", "shape mismatch"),
    it_raises(MORE_CALLS, "_npi_norm", "size mismatch", given("flag", -2)),
    it_raises(MORE_CALLS, "_np_roll", "axes have duplicates"),
    it_raises(MORE_CALLS, "_npi_rot90", "length of axes", given("axes", None)),
    it_raises(MORE_CALLS, "_npi_gamma", "ValueError", any_entry(lambda x: x == 0, "shape",
              "scale")),
    it_raises(DTYPES, "_npi_bernoulli", "Invalid Input: 'int64'"),
    it_raises(MORE_CALLS, "_np_roll _npx_reshape", "tuple of the same size|one unknown dimension"),
    it_raises("`multinomial` and `randn`", "_npi_multinomial", "Keyword argument name a"),
    we_raise(NONSENSE, EDITS, "a slice and int_ind|need a step|so no parameter may|is missing"),
    we_raise(NONSENSE, "_npi_tensordot_int_axes", "axes is -"),
    we_raise(NONSENSE, "_npi_[dh]?split _split_v2 _npi_flip", r"into -\d parts|comes twice"),
    we_raise(NONSENSE, "_npi_bincount _npi_identity", "minlength is -|expected a square"),
    we_raise(NONSENSE, r"_npi_(lcm|bitwise_\w+)_scalar", "got the float"),
    we_raise(NONSENSE, "_npi_pad", "a pair for each of"),
    we_raise(NONSENSE, "_npi_choice", "cannot draw"),
    we_raise(NONSENSE, "_npi_norm", "have no norm of order"),
    we_raise(MISFITS, rf"{EDITS} {DRAWS} _npi_choice", "broadcast|p has shape|out of range"),
    we_raise(MISFITS, r"_npi_pinv\w*", "expected square"),
]
# fmt: on

INTENDED = ONLY_HERE + ONLY_THERE + OTHER_RESULTS + OTHER_GRADIENTS + ON_SPARSE_ARRAYS + IMAGES
INTENDED += QUANTIZATION + NUMPY

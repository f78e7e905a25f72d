"""The names and signatures that differ from MXNet 1.9.1's on purpose."""

import re
from dataclasses import dataclass


@dataclass
class Intended:
    reason: str  # Words from the line of docs/differences.md that explains it.
    names: str  # Regular expressions, apart by spaces. Each matches the end of a dotted name.
    fault: str = "is missing"

    def covers(self, line):
        names = "|".join(self.names.split())
        return re.fullmatch(rf"(.*\.)?({names}): ({self.fault})", line) is not None


INTENDED = [
    Intended("Names that only MXNet's own code uses", r"SKLEARN_INSTALLED Features\.instance"),
    Intended("Names that only MXNet's own code uses", "pretrained_archive_name_sha1"),
    Intended("Names that only MXNet's own code uses", r"recordio\.cv2"),
    Intended("which always fail there", r"symbol\.contrib\.(mp_)?adamw_update"),
    Intended("C handles", r"(CudaKernel|Executor)\.__init__", ".*"),
    Intended(
        "their states as inputs", "BatchNorm_v1 IdentityAttachKLSparseReg", "does not take .*"
    ),
    Intended("Gradient operators", "_backward_relu", "lacks the parameter .*"),
    # Its signature lists the parameters of `_arange`, which it does not take.
    Intended("code and documentation generators", r"_internal\._?linspace", ".*"),
    Intended(
        "Their signatures list their keywords",
        r"io\.(CSV|LibSVM|MNIST|Image\w+)Iter\w*",
        r"lacks \*args",
    ),
    Intended("Names that only MXNet's own code uses", r"contrib\.onnx\.\w+_"),
    Intended("They have the signatures of `mx.onnx`", r"contrib\.onnx\.\w+", r"lacks \*.*"),
    Intended("private operators", r"_internal\._(NDArray|Native) op\.CachedOp"),
    Intended("the helpers of its own CI", r"test_utils\.(is_cd_run|ss)"),
    Intended("which fail in MXNet too", r"(ndarray|op)\.imdecode _imdecode"),
    Intended("Names that only MXNet's own code uses", r"image\.cv2"),
    Intended("spell out a default", r"symbol\.numpy\.zeros from_numpy", r"\w+ is None .*"),
    Intended("their signatures name their arguments", "mirr npv ppmt pv rate", r"lacks \*.*"),
    Intended("Gradient operators", r"numpy\._internal\.\w*backward\w*"),
    Intended("has a scale of 0 by default", r"symbol\.numpy\.random\.rayleigh", "scale is 1.0 .*"),
    Intended("MXNet's own data server", "get_cifar10 get_mnist_pkl"),
    Intended("Separate parameter servers", r"set_kvstore_handle"),
    Intended("`mx.library`", r"library(\..*)?"),
    Intended(
        "Names that only MXNet's own code uses",
        r"base\.(c2pyerror|get_last_ffi_error|MXCallbackList)",
    ),
    Intended(
        "Gradient operators",
        r"_(\w+_)?backward\w* contrib\.(\w+\.)?backward_\w+ _NoGradient _zeros_without_dtype",
    ),
    Intended(
        "The parts that built and bound MXNet itself",
        r"""mxnet\.(api|notebook|th|torch|tvmop|ndarray_doc|symbol_doc|numpy_op_\w+) gen_\w+
        (ndarray|symbol)\.register _internal\.(CachedOp|NDArrayBase|SymbolBase)
        numpy_dispatch_protocol
        _CachedOp(ThreadSafe)? _CrossDeviceCopy _CustomFunction _imperative_invoke _symbol_creator
        _set_(np_)?(ndarray|symbol)_class _new_empty_handle get_indexing_dispatch_code
        get_oshape_of_gather_nd_op indexing_key_expand_implicit_axes find_conf_path
        base\.(add_fileline_to_docstring|build_param_doc) get_im2rec_path""",
    ),
]

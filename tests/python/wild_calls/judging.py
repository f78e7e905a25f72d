"""Tells a proper refusal from a fault."""

import math
import re
import signal

import mxnet as mx

# What the standard library, oneDNN and OpenCV say, and the checks of the library's own rules.
LEAKED = re.compile(
    r"std::|vector::|basic_string|_M_|::at\b|bad_alloc|bad optional|bad_array"
    r"|could not (create|exec)|OpenCV\(|the composition does not give|the rule (gave|reads)"
    r"|there is no kernel|does not request|never computes"
)
# Whatever allocates the array says this, which may be an executor.
TOO_LARGE = re.compile(r"out of memory|too large to address|more than 2\^63 elements")
# A sanitizer's `new` cannot throw, so it ends the process where another build raises an error.
NO_MEMORY = re.compile(r"AddressSanitizer: (out.of.memory|allocation-size-too-big|requested alloc)")


def fault_in(call, way, error):
    """What is wrong with this answer to a call, if anything."""
    message = str(error)
    if not isinstance(error, mx.MXNetError | TypeError):
        return f"raised {type(error).__name__}: {message}"
    if LEAKED.search(message):
        return f"leaked: {message}"
    if "is not on the tape" in message:  # The result depends on no variable.
        return None
    if TOO_LARGE.search(message):
        is_needless = way == "directly" and "out of memory" in message and _is_small(call)
        return f"wants vast memory for a small result: {message}" if is_needless else None
    op = mx._core.get_operator(call.op)
    if not any(name in message for name in (op.name, *op.aliases)):
        return f"not named: {message}"
    return None


def _is_small(call):
    """Whether the operands are, even if their empty axes had one element."""
    try:
        shapes = call.shapes()
    except mx.MXNetError:
        return False
    return all(
        shape is not None and math.prod(filter(None, shape)) in range(1 << 20) for shape in shapes
    )


def fault_in_report(status, errors):
    """The fault that ended a process, from its exit status and what it wrote to stderr."""
    if status in (-signal.SIGPROF, -signal.SIGALRM):
        return "hangs"
    if NO_MEMORY.search(errors):
        return None
    lines = [line for line in errors.splitlines() if not line.startswith(("mxnet warning", "==="))]
    ending = signal.Signals(-status).name if status < 0 else f"exit status {status}"
    return f"{ending}: " + "\n".join(lines[:30])

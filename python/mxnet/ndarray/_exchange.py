"""Sharing memory with other libraries: DLPack, and NumPy's `__array__`."""

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..context import Context, cpu, gpu
from . import _dtypes

__all__ = ["from_dlpack", "to_dlpack_for_read", "to_dlpack_for_write"]

if TYPE_CHECKING:
    from .ndarray import NDArray as Array
else:
    Array = Any  # The class NDArray is built on this module.

Device = tuple[int, int]

_CPU, _CUDA = 1, 2  # DLPack's device types.
_VERSION = (1, 0)


def _require_dense(data: Array) -> None:
    if not isinstance(data, _core.Array):
        raise TypeError(f"got {type(data).__name__}; expected an NDArray")
    if data.stype != "default":
        raise BufferError(f"DLPack has no {data.stype} arrays; use tostype('default') first")


def to_dlpack_for_read(data: Array) -> Any:
    """Waits for the array, and returns a DLPack capsule of its memory, which is only to be read."""
    _require_dense(data)
    return _core.to_dlpack(data)


def to_dlpack_for_write(data: Array) -> Any:
    """Waits for all work on the array, and returns a DLPack capsule of its memory."""
    _require_dense(data)
    if not data.writable:
        raise BufferError("the array is read-only, which a capsule without a version cannot say")
    return _core.to_dlpack(data)


def _context_at(device: Device) -> Context:
    kind, number = device
    if kind == _CUDA:
        return gpu(number)
    if (kind, number) != (_CPU, 0):
        raise BufferError(f"cannot export to the DLPack device {device}; expected the CPU or CUDA")
    return cpu()


def _check_stream(stream: Any, context: Context) -> None:
    """An export leaves the GPU with no work on the array, which is right for any stream."""
    if stream is None or operator.index(stream) == -1:
        return
    if context.device_type != "gpu":
        raise ValueError(f"stream is {stream}; expected None for an array on {context}")
    if stream <= 0:
        raise ValueError(f"stream is {stream}; expected None, -1, 1, 2 or a CUDA stream's address")


def export(
    self: Array,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: Device | None = None,
    copy: bool | None = None,
) -> Any:
    """Waits for all work on the array, and returns a capsule for another library's `from_dlpack`.

    It has the array's own memory, unless `copy` is true or `dl_device` is another device.
    """
    _require_dense(self)
    context = self.context
    if dl_device is not None and tuple(dl_device) != device_of(self):
        context = _context_at(dl_device)
    _check_stream(stream, context)
    if copy is False and context != self.context:
        raise BufferError(f"an array on {self.context} cannot reach {context} with copy=False")
    is_copy = bool(copy) or context != self.context
    array = self.detach().copyto(context) if is_copy else self
    if max_version is None or max_version[0] < _VERSION[0]:
        return to_dlpack_for_write(array)
    return _core.to_versioned_dlpack(array, not array.writable, is_copy)


def device_of(self: Array) -> Device:
    """DLPack's type and number for the device. Every context on the host is its CPU 0."""
    return _core.dlpack_device(self.context)


def _capsule_of(producer: Any) -> Any:
    kind, number = getattr(producer, "__dlpack_device__", lambda: (_CPU, 0))()
    options = {"stream": _core.dlpack_stream(number)} if kind == _CUDA else {}
    try:
        return producer.__dlpack__(max_version=_VERSION, **options)
    except TypeError:  # It is from before DLPack had versions.
        return producer.__dlpack__(**options)


def from_dlpack(dlpack: Any, *, copy: bool | None = None) -> Array:
    """An array on the memory of a DLPack capsule, or of any object that has `__dlpack__`.

    Memory that is read-only, misaligned or not row-major is copied, or with `copy=False` raises
    BufferError. `copy=True` always copies.
    """
    if isinstance(dlpack, _core.Array) and dlpack.writable:
        _require_dense(dlpack)
        same = _core.Array.detach(dlpack)  # An NDArray, also for an array of mx.np.
        return same.copy() if copy else same
    if isinstance(dlpack, np.ndarray) and not dlpack.flags.writeable:
        # Before 2.1, NumPy refuses to export these.
        if copy is not None and not copy:
            raise BufferError("the memory is read-only, so it cannot be shared without a copy")
        dlpack, copy = dlpack.copy(), None
    capsule = _capsule_of(dlpack) if hasattr(dlpack, "__dlpack__") else dlpack
    if (array := _core.from_dlpack(capsule, None if copy is None else bool(copy))) is not None:
        return array
    if type(capsule).__name__ != "PyCapsule":
        raise TypeError(f"got {type(capsule).__name__}; expected a capsule or a DLPack producer")
    raise AssertionError("the capsule holds no DLPack tensor; each can be used only once")


def to_numpy(self: Array, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
    """Waits for the values, and returns a read-only NumPy view of them.

    With `copy`, for another dtype, and for a sparse array or one on a GPU, it is a copy instead.
    """
    converts = dtype is not None and np.dtype(dtype) != self.dtype
    if converts or self.stype != "default" or self.context.device_type == "gpu":
        if copy is False:
            reason = (
                "in another dtype" if converts else f"of a {self.stype} array on {self.context}"
            )
            raise ValueError(f"NumPy needs a copy for the values {reason}, and copy is False")
    elif not copy:
        return _core.view_bytes(self).view(self.dtype).reshape(self.shape)
    if converts and np.dtype(dtype) == _dtypes.BFLOAT16:
        return self.detach().astype("bfloat16").asnumpy()
    values = self.asnumpy()
    return _dtypes.as_numbers(values).astype(dtype, copy=False) if converts else values

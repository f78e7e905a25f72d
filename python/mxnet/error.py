"""The library's exceptions."""

from .base import MXNetError, register_error

__all__ = ["InternalError", "MXNetError", "register"]

register = register_error


@register_error
class InternalError(MXNetError):
    """A fault in the library itself, and not in how it was called."""

    def __init__(self, msg: str) -> None:
        super().__init__(msg)

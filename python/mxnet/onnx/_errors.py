"""The error for a valid model that cannot be translated."""

from ..base import MXNetError


class UnsupportedModelError(MXNetError, NotImplementedError):
    """The message lists every operator, or form of one, that has no translation."""

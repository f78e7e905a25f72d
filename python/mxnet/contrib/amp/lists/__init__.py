"""The operators by their precision, as their traits have it.

An edit to a list of 16-bit, float32 or conditional operators holds for later calls of `init`,
`autocast` and the converters.
"""

from . import symbol_bf16, symbol_fp16

__all__ = ["symbol_bf16", "symbol_fp16"]

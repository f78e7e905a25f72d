"""What mixed precision in bfloat16 does to each operator."""

from . import _traits

BF16_FUNCS = _traits.names_in(_traits.HALF)
BF16_FP32_FUNCS = _traits.names_in(_traits.AS_GIVEN)
FP32_FUNCS = _traits.names_in(_traits.SINGLE)
CONDITIONAL_FP32_FUNCS = _traits.conditions()
WIDEST_TYPE_CASTS = _traits.names_in(_traits.WIDEST)
LOSS_OUTPUT_FUNCTIONS = _traits.loss_outputs()
BF16_USE_FP32_PARAMS = _traits.float32_parameters()

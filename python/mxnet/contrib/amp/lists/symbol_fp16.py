"""What mixed precision in float16 does to each operator."""

from . import _traits

FP16_FUNCS = _traits.names_in(_traits.HALF)
FP16_FP32_FUNCS = _traits.names_in(_traits.AS_GIVEN)
FP32_FUNCS = _traits.names_in(_traits.SINGLE)
CONDITIONAL_FP32_FUNCS = _traits.conditions()
WIDEST_TYPE_CASTS = _traits.names_in(_traits.WIDEST)
LOSS_OUTPUT_FUNCTIONS = _traits.loss_outputs()

"""A module for each family of operators. Importing it registers its translators."""

from . import (
    activations,
    control_flow,
    convolution,
    creation,
    detection,
    elementwise,
    fused,
    images,
    indexing,
    normalization,
    pooling,
    products,
    quantized,
    random,
    recurrent,
    reductions,
    sampling,
    sequences,
    shapes,
    sized,
)

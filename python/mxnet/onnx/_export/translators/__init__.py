"""A module for each family of operators. Importing it registers its translators."""

from . import (
    activations,
    control_flow,
    convolution,
    creation,
    detection,
    elementwise,
    images,
    indexing,
    normalization,
    pooling,
    products,
    random,
    recurrent,
    reductions,
    sampling,
    sequences,
    shapes,
)

"""The operators `_npi_*` that lie under `mx.np`, for its arrays."""

from ...numpy._generated import functions_of as _functions_of

globals().update(_functions_of("_npi_", __name__))

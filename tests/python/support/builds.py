"""For tests of what a build may leave out."""

import pytest

import mxnet as mx

HAS_OPENCV = mx.runtime.Features().is_enabled("OPENCV")
needs_opencv = pytest.mark.skipif(not HAS_OPENCV, reason="this build has no OpenCV")
HAS_MPI = mx.runtime.Features().is_enabled("DIST_KVSTORE")

// IDX files, the format of MNIST: a type code, big-endian axis lengths, then the values.
#pragma once

#include <string>

#include "ndarray/ndarray.h"

namespace mxnet::io {

// The array of bytes with `rank` axes in `path`, which may be gzipped. Errors name the file. Does
// not call the engine.
NDArray ReadIdxFile(const std::string& path, int rank);

}  // namespace mxnet::io

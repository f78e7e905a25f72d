// Reading NumPy's npy and npz files, in which MXNet 2.0 saves parameters.
#pragma once

#include <string_view>

#include "ndarray/files/array_file.h"

namespace mxnet {

bool IsNpy(std::string_view start);
ArrayFile LoadNpy(InputStream& file);
ArrayFile LoadNpz(InputStream& file, IndexOrder order);

}  // namespace mxnet

// MXNet's own file of arrays (.params). Errors give the cause; callers add the file's name.
#pragma once

#include <string>

#include "ndarray/files/array_file.h"

namespace mxnet {

ArrayFile LoadMxnetFile(InputStream& file, IndexOrder order);
void SaveMxnetFile(const std::string& path, const ArrayFile& contents);

}  // namespace mxnet

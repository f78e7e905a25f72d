// `.idx` files: a key and a byte offset on each line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace mxnet::io {

// Calls `visit` for each entry, in the file's order. Errors, those of `visit` too, name the file
// and the line.
void ReadRecordIndex(const std::string& path,
                     FunctionRef<void(std::string_view key, int64_t offset)> visit);

}  // namespace mxnet::io

#pragma once

#include <cstdint>

namespace mxnet::storage {

// The most bytes that the host's pool has had in use at once since the last call.
int64_t TakePeak();

}  // namespace mxnet::storage

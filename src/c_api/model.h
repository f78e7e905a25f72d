#pragma once

#include <cstdint>
#include <memory>

#include "executor/stored_model.h"

namespace mxnet::c_api {

// From the contents of the two files, as MxweaveModelCreate takes them.
std::shared_ptr<const StoredModel> ModelFromMemory(const char* symbol_json, const void* param_bytes,
                                                   int64_t param_size, Context context,
                                                   std::span<const std::string> outputs);

}  // namespace mxnet::c_api

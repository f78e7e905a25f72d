// The store for the devices of one process.
#pragma once

#include <memory>
#include <string>

#include "kvstore/store.h"

namespace mxnet::kvstore {

// It keeps and updates its values on the CPU. If `type` holds "device" or starts with "nccl", it
// does so on the first GPU that a key's arrays come from.
std::unique_ptr<Store> MakeLocalStore(std::string type);

}  // namespace mxnet::kvstore

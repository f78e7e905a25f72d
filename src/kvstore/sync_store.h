// The store whose workers, the ranks of a job, take every step together.
#pragma once

#include <memory>
#include <string>

#include "kvstore/store.h"

namespace mxnet::kvstore {

// Every rank keeps all the values, gets the same sums and runs the same updater, so there are no
// servers and a pull is local. Inits, pushes and barriers are collectives: see collectives.h.
// A push's keys travel in one call, and those that were initialized last go first, which is the
// order in which a backward pass makes their gradients.
std::unique_ptr<Store> MakeSyncStore(std::string type);

}  // namespace mxnet::kvstore

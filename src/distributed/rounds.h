// The rounds of each collective. Arguments have been checked.
#pragma once

#include "distributed/call.h"
#include "distributed/collectives.h"

namespace mxnet::distributed::rounds {

// These four take dense arrays, which are all in the host's memory or all on one GPU.
void AllReduce(const CollectiveCall& call, Arrays sources, Arrays targets, Reduction reduction);
void Broadcast(const CollectiveCall& call, Arrays arrays, int root);
void ReduceScatter(const CollectiveCall& call, Arrays sources, const NDArray& shard);
void AllGather(const CollectiveCall& call, const NDArray& shard, Arrays targets);

// On the host. There is a copy for each rank. Those of ranks that do not send are null.
void ShareSparse(const CollectiveCall& call, const NDArray& array, Arrays copies);

}  // namespace mxnet::distributed::rounds

// What the ranks of a job do together. Each must make the same calls, in the same order.
//
// These are engine operations: a call returns at once, unless it says otherwise, and runs when its
// arrays are ready. If the ranks' calls differ, or one rank's array has failed, then the results
// fail on every rank. Nothing is recorded on the tape. Arrays may be in any context.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "distributed/transport.h"
#include "ndarray/ndarray.h"

namespace mxnet::distributed {

using Arrays = std::span<const NDArray>;
// Empty, or a name for each array. The ranks must agree on them, and errors show them.
using Names = std::span<const std::string>;

// Each target, which may be its source, becomes the reduction of the ranks' sources: the same bits
// on every rank. 16-bit floats are summed in float32. Sparse arrays can only be summed. The arrays
// go in buckets, in the order given, so those that will be ready first should come first.
void AllReduce(Arrays sources, Arrays targets, Reduction reduction = Reduction::kSum,
               Names names = {});

// Overwrites the arrays with the root's.
void Broadcast(Arrays arrays, int root, Names names = {});

// Each rank's `array`, in order, as new arrays in its context. Sparse ones may differ in pattern.
NDArrays AllGatherEach(const NDArray& array, Names names = {});

// In these two, dense arrays are laid end to end, padded with zeros and cut into a part for each
// rank, of `shard`'s size. Dtypes are converted on the way.

// Sums the ranks' sources, and writes this rank's part of that to `shard`.
void ReduceScatter(Arrays sources, const NDArray& shard, Names names = {});
// Fills the targets from the ranks' shards.
void AllGather(const NDArray& shard, Arrays targets, Names names = {});

// These two wait, and so for the earlier collectives too. `action` must agree, and errors show it.
std::vector<std::string> AllGatherTexts(std::string text, std::string action);
void Barrier(std::string action = "a barrier");

}  // namespace mxnet::distributed

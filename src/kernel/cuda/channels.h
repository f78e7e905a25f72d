// Sums and linear maps for each channel, which is the middle axis of a view.
#pragma once

#include "kernel/axis_view.h"
#include "kernel/cuda/device/channels.cuh"
#include "kernel/cuda/jit/launch.h"
#include "ndarray/tensor.h"
#include "storage/buffer.h"

namespace mxnet::cuda {

struct OwnedTallies {
  storage::Buffer memory;
  Tallies tallies;

  // For a kernel that calls MergeTallies.
  Grid grid() const { return BlockForEach(tallies.teams.Blocks(tallies.channels)); }
};

// For channels that have no values.
OwnedTallies NoTallies(int64_t channels);
OwnedTallies TallyMoments(AxisView view, const Tensor& values);
// Of the values and, unless `other` is null, of values * (other - center).
OwnedTallies TallySums(AxisView view, const Tensor& values, const void* other, const void* center);

// It fills in the walk.
void MapChannels(AxisView view, DType dtype, DType shift_dtype, ChannelMapArgs args);

void AddToChannels(AxisView view, const Tensor& bias, const Tensor& values);
void SumChannels(AxisView view, const Tensor& values, const Tensor& sums);

}  // namespace mxnet::cuda

// Kernels in which a thread's work on one item is all there is to say. A step is a struct of
// arguments with a function `Run(step, item)`, which may be a template. See
// kernel/cuda/jit/for_each.h.
#pragma once

#include "kernel/cuda/device/common.cuh"

namespace mxnet::cuda {

template <class Step>
struct ForEachArgs {
  int64_t count;
  Step step;
};

#ifdef __CUDACC__

// Only so that the name is known as a template's.
template <class...>
__device__ void Run();

template <class Step, class... Types>
__global__ void ForEachItem(const ForEachArgs<Step> args) {
  for (const int64_t item : GridRange(args.count)) {
    if constexpr (sizeof...(Types) == 0) {
      Run(args.step, item);
    } else {
      Run<Types...>(args.step, item);
    }
  }
}

// How many of `count` rising values are less than `value`.
__device__ inline int64_t CountBelow(const int64_t* values, int64_t count, int64_t value) {
  int64_t low = 0;
  for (int64_t high = count; low < high;) {
    const int64_t middle = low + ((high - low) / 2);
    if (values[middle] < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Which of `count` adjacent segments holds `position`, or -1 if it lies before them all.
__device__ inline int64_t SegmentOf(const int64_t* starts, int64_t count, int64_t position) {
  return CountBelow(starts, count, position + 1) - 1;
}

#endif

}  // namespace mxnet::cuda

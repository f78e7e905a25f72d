// What generated element-wise kernels are made of. A thread takes a few adjacent elements at a
// time, so that it can move them with one instruction.
#pragma once

#include "kernel/cuda/device/common.cuh"

namespace mxnet::cuda {

constexpr int kLanes = 4;

// A run of the output's axes that an input either has too, or repeats along with a stride of 0.
struct BroadcastAxis {
  int64_t size;
  int64_t stride;
};

}  // namespace mxnet::cuda

#ifdef __CUDACC__

#include "kernel/math/numpy.h"
#include "kernel/math/scalar.h"

namespace mxnet::cuda {

template <class T>
struct alignas(kLanes * sizeof(T)) Pack {
  T lane[kLanes];
};

// An array that has every element. Lanes past its end hold copies of its last.
template <class T>
struct Dense {
  T* data;

  __device__ bool IsWhole(int64_t first, int64_t size) const {
    return first + kLanes <= size && reinterpret_cast<uint64_t>(data) % sizeof(Pack<T>) == 0;
  }

  __device__ Pack<T> Load(int64_t first, int64_t size) const {
    if (IsWhole(first, size)) return *reinterpret_cast<const Pack<T>*>(data + first);
    Pack<T> pack;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) pack.lane[i] = data[first + i < size ? first + i : size - 1];
    return pack;
  }

  __device__ void Store(int64_t first, int64_t size, const Pack<T>& pack) const {
    if (IsWhole(first, size)) {
      *reinterpret_cast<Pack<T>*>(data + first) = pack;
      return;
    }
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      if (first + i < size) data[first + i] = pack.lane[i];
    }
  }
};

// An array with too few. Its innermost axis comes first, and unused ones have a size of 0.
template <class T, int kAxes>
struct Repeated {
  const T* data;
  BroadcastAxis axes[kAxes];

  __device__ int64_t OffsetOfLine(int64_t line) const {
    int64_t offset = 0;
#pragma unroll
    for (int i = 1; i < kAxes; ++i) {
      if (axes[i].size == 0) break;
      offset += line % axes[i].size * axes[i].stride;
      line /= axes[i].size;
    }
    return offset;
  }

  // Past the end of the output, the indices wrap around.
  __device__ Pack<T> Load(int64_t first, int64_t /*size*/) const {
    int64_t line = first / axes[0].size;
    int64_t place = first - (line * axes[0].size);
    int64_t offset = OffsetOfLine(line);
    Pack<T> pack;
#pragma unroll
    for (int i = 0; i < kLanes; ++i, ++place) {
      if (place == axes[0].size) {
        place = 0;
        offset = OffsetOfLine(++line);
      }
      pack.lane[i] = data[offset + (place * axes[0].stride)];
    }
    return pack;
  }
};

// A number among the arguments, each of which takes a multiple of 8 bytes.
template <class T>
struct alignas(8) Number {
  T value;
};

}  // namespace mxnet::cuda

#endif

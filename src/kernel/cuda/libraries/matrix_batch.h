// A tensor as the batch of matrices that cuBLAS and cuSOLVER take. They are column-major, so they
// see the transpose of each: our lower triangle is their upper one, and our LQ is their QR.
#pragma once

#include <algorithm>
#include <vector>

#include "kernel/cuda/device/linalg.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/libraries/cublas.h"
#include "kernel/cuda/memory.h"
#include "ndarray/tensor.h"

namespace mxnet::cuda {

inline cublasFillMode_t FillMode(bool lower) {
  return lower ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

template <class T>
struct MatrixBatch : Matrices {
  explicit MatrixBatch(const Tensor& tensor)
      : Matrices{tensor.data<T>(), tensor.shape.Size(0, tensor.shape.rank() - 2),
                 tensor.shape[tensor.shape.rank() - 2], tensor.shape[tensor.shape.rank() - 1]} {}

  static auto Pick(auto for_float, auto for_double) {
    if constexpr (std::is_same_v<T, float>) {
      return for_float;
    } else {
      return for_double;
    }
  }

  // The operators take only matrices whose sizes fit.
  int height() const { return static_cast<int>(rows); }
  int width() const { return static_cast<int>(columns); }
  int64_t size() const { return count * rows * columns; }
  T* operator[](int64_t index) const { return static_cast<T*>(data) + (index * rows * columns); }

  // Batched routines give little of the GPU to each matrix, so they are for many small ones.
  bool SuitsBatching(int64_t largest_order) const { return count > 1 && rows <= largest_order; }

  // The address of each matrix, on the device.
  storage::Buffer Pointers() const {
    std::vector<uintptr_t> pointers(count);
    for (int64_t i = 0; i < count; ++i) pointers[i] = reinterpret_cast<uintptr_t>((*this)[i]);
    return Uploaded(pointers);
  }

  // Calls `body(first, count)`. A routine may put the batch on a short axis of its grid.
  void ForEachGroup(const auto& body) const {
    constexpr int64_t kLargest = 32768;
    for (int64_t first = 0; first < count; first += kLargest) {
      body(first, static_cast<int>(std::min(kLargest, count - first)));
    }
  }

  // A kernel of linalg.cuh, by default with a thread for each element.
  void Run(std::string_view kernel, const auto& args) const { Run(kernel, GridFor(size()), args); }
  void Run(std::string_view kernel, const Grid& grid, const auto& args) const {
    Launch("linalg.cuh", Instance(kernel, kDTypeOf<T>), grid, args);
  }
};

// Calls `body(MatrixBatch<T>)`.
void WithMatrices(const Tensor& tensor, const auto& body) {
  DispatchReal(tensor.dtype, [&]<class T>(T) { body(MatrixBatch<T>(tensor)); });
}

// Values that last as long as `room` does.
inline Tensor CopyInto(storage::Buffer& room, const Tensor& tensor) {
  room = Workspace(tensor.bytes());
  gpu::Copy(tensor.address, room.data(), tensor.bytes());
  return {room.data(), tensor.shape, tensor.dtype};
}

}  // namespace mxnet::cuda

// The one element-wise iterator. It broadcasts, converts dtypes and shares the work among threads,
// so an inner loop only ever sees adjacent elements of one type. map.h makes such loops.
#pragma once

#include <cstdint>
#include <span>

#include "ndarray/tensor.h"

namespace mxnet::cpu {

constexpr int kMaxLoopInputs = 4;

// Sets `count` elements of `output`, each from the same element of every input. The output may be
// the very same memory as an input.
using InnerLoop = void (*)(const void* const* inputs, void* output, int64_t count);

struct ElementLoop {
  InnerLoop run;
  DType dtype;   // Of all that `run` reads and writes.
  int64_t work;  // For each element, as ParallelFor counts it.
};

// The inputs may have any dtypes, and must broadcast to the output's shape by NumPy's rules.
void Iterate(const ElementLoop& loop, std::span<const Tensor* const> inputs, const Tensor& output);

// Folds any number of inputs, all of the size of the output, from the left with a loop of two. An
// element is written only after all its inputs are read.
void IterateFold(const ElementLoop& loop, std::span<const Tensor> inputs, const Tensor& output);

// Repeats the elements of `input` to fill `output`, which has the same dtype.
void Broadcast(const Tensor& input, const Tensor& output);
// Fills `part` with the elements of the broadcast of `input` to `shape`, from `begin` on.
void BroadcastPart(const Tensor& input, const Shape& shape, int64_t begin, const Tensor& part);

}  // namespace mxnet::cpu

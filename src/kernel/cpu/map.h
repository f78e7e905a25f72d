// Applies a scalar function of kernel/math/ to whole tensors:
//
//   cpu::Map<math::Add>(output, left, right);
//   cpu::Map<math::Multiply>(output, data, cpu::Constant(0.5, data.dtype).tensor());
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "base/scalar.h"
#include "kernel/cpu/iterator.h"
#include "kernel/cpu/vectorize.h"
#include "kernel/math/scalar.h"

namespace mxnet::cpu {

// A number to pass to Map beside data of `dtype`, held in the type that such data is computed in.
// For integer data it is truncated, and saturates at 64 bits.
class Constant {
 public:
  Constant(Scalar value, DType dtype);
  Constant(double value, DType dtype) : Constant(Scalar::Real(value), dtype) {}

  // Valid for as long as this object is.
  Tensor tensor() { return {bytes_.data(), Shape::Scalar(), dtype_}; }

 private:
  alignas(double) std::array<std::byte, sizeof(double)> bytes_{};
  DType dtype_;
};

template <class Function, class T, size_t... Index>
void MapLoop(const void* const* inputs, void* output, int64_t count) {
  const std::array<const T*, sizeof...(Index)> in = {static_cast<const T*>(inputs[Index])...};
  auto* out = static_cast<T*>(output);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) out[i] = Function::Apply(in[Index][i]...);
}

// The loop for data of `dtype`. There are three at most: 16-bit floats are computed as float32, and
// every integer type as int64 or, if the function is not defined on integers, as float64.
template <class Function, size_t... Index>
ElementLoop LoopFor(DType dtype, std::index_sequence<Index...> /*inputs*/) {
  static_assert(sizeof...(Index) <= kMaxLoopInputs);
  const auto loop = []<class T>(T, auto vectorizes) -> ElementLoop {
    if constexpr (vectorizes) {
      return {Vectorized<MapLoop<Function, T, Index...>>(), kDTypeOf<T>, Function::kWork};
    } else {
      return {MapLoop<Function, T, Index...>, kDTypeOf<T>, Function::kWork};
    }
  };
  if (ComputeDType(dtype) == DType::kFloat32) {
    return loop(float{}, std::bool_constant<Function::kVectorizesFloat>());
  }
  if constexpr (Function::kTakesIntegers) {
    if (!IsFloat(dtype)) return loop(int64_t{}, std::false_type());
  }
  return loop(double{}, std::bool_constant<Function::kVectorizesDouble>());
}

// The output's dtype picks the loop. The inputs are broadcast and converted to match.
template <class Function, std::same_as<Tensor>... Inputs>
void Map(const Tensor& output, const Inputs&... inputs) {
  const std::array<const Tensor*, sizeof...(Inputs)> list = {&inputs...};
  Iterate(LoopFor<Function>(output.dtype, std::index_sequence_for<Inputs...>()), list, output);
}

}  // namespace mxnet::cpu

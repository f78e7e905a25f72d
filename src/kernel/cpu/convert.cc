#include "kernel/cpu/convert.h"

#include <algorithm>
#include <cstring>

#include "base/parallel.h"
#include "kernel/cpu/f16c.h"
#include "kernel/cpu/vectorize.h"

namespace mxnet::cpu {
namespace {

template <class From, class To>
void ConvertRange(const void* source, void* target, int64_t count) {
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) to[i] = ConvertValue<To>(from[i]);
}

void RequireSameSize(const Tensor& source, const Tensor& target) {
  Require(source.size() == target.size(), "cannot copy an array of shape ", source.shape,
          " into one of shape ", target.shape);
}

}  // namespace

ConvertLoop ConverterFor(DType from, DType to) {
  if (const ConvertLoop loop = F16cConverterFor(from, to)) return loop;
  return DispatchAll(from, [to]<class From>(From) {
    return DispatchAll(to, []<class To>(To) -> ConvertLoop {
      constexpr bool kWidens = std::is_same_v<To, float> && sizeof(From) < sizeof(float);
      constexpr bool kNarrows = std::is_same_v<From, float> && IsHalf(kDTypeOf<To>);
      if constexpr (kWidens || kNarrows) {
        return Vectorized<ConvertRange<From, To>>();
      } else {
        return ConvertRange<From, To>;
      }
    });
  });
}

void Fill(const Tensor& target, Scalar value) {
  DispatchAll(target.dtype, [&]<class T>(T) {
    T* data = target.data<T>();
    const T element = value.As<T>();
    ParallelFor(target.size(), 1,
                [&](int64_t begin, int64_t end) { std::fill(data + begin, data + end, element); });
  });
}

void Copy(const Tensor& source, const Tensor& target) {
  RequireSameSize(source, target);
  if (source.dtype == target.dtype) {
    if (source.address == target.address) return;
    const int64_t width = ElementSize(source.dtype);
    ParallelFor(source.size(), 1, [&](int64_t begin, int64_t end) {
      std::memcpy(static_cast<std::byte*>(target.address) + (begin * width),
                  static_cast<const std::byte*>(source.address) + (begin * width),
                  (end - begin) * width);
    });
    return;
  }
  const ConvertLoop loop = ConverterFor(source.dtype, target.dtype);
  const int64_t source_width = ElementSize(source.dtype);
  const int64_t target_width = ElementSize(target.dtype);
  ParallelFor(source.size(), 1, [&](int64_t begin, int64_t end) {
    loop(static_cast<const std::byte*>(source.address) + (begin * source_width),
         static_cast<std::byte*>(target.address) + (begin * target_width), end - begin);
  });
}

}  // namespace mxnet::cpu

#include "kernel/cpu/convert.h"

#include <algorithm>
#include <cstring>

#include "base/parallel.h"

namespace mxnet::cpu {
namespace {

using ConvertLoop = void (*)(const void* source, void* target, int64_t begin, int64_t end);

template <class From, class To>
void ConvertRange(const void* source, void* target, int64_t begin, int64_t end) {
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  for (int64_t i = begin; i < end; ++i) to[i] = ConvertValue<To>(from[i]);
}

template <class T>
T Sum(T left, T right) {
  if constexpr (std::is_integral_v<T>) {  // Unsigned, so that overflow wraps.
    return static_cast<T>(static_cast<uint64_t>(left) + static_cast<uint64_t>(right));
  } else {
    return T(static_cast<ComputeType<T>>(left) + static_cast<ComputeType<T>>(right));
  }
}

void RequireSameSize(const Tensor& source, const Tensor& target) {
  Require(source.size() == target.size(), "cannot copy an array of shape ", source.shape,
          " into one of shape ", target.shape);
}

}  // namespace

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
  const ConvertLoop loop = DispatchAll(source.dtype, [&]<class From>(From) {
    return DispatchAll(target.dtype, []<class To>(To) -> ConvertLoop { return ConvertRange<From, To>; });
  });
  ParallelFor(source.size(), 1,
              [&](int64_t begin, int64_t end) { loop(source.address, target.address, begin, end); });
}

void Accumulate(const Tensor& source, const Tensor& target) {
  RequireSameSize(source, target);
  DispatchAll(target.dtype, [&]<class T>(T) {
    const T* from = source.data<T>();
    T* to = target.data<T>();
    ParallelFor(target.size(), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) to[i] = Sum(to[i], from[i]);
    });
  });
}

}  // namespace mxnet::cpu

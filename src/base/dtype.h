// Element types, and dispatch from a run-time DType to a C++ type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "base/error.h"
#include "base/float16.h"

namespace mxnet {

// The values are the codes in MXNet's files.
enum class DType : int8_t {
  kUnknown = -1,
  kFloat32 = 0,
  kFloat64 = 1,
  kFloat16 = 2,
  kUint8 = 3,
  kInt32 = 4,
  kInt8 = 5,
  kInt64 = 6,
  kBool = 7,
  kBFloat16 = 12,
};

std::string_view ToString(DType dtype);
std::optional<DType> DTypeFromName(std::string_view name);
std::optional<DType> DTypeFromCode(int64_t code);

constexpr bool IsHalf(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }
constexpr bool IsFloat(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 || IsHalf(dtype);
}

// The type in which values stored as `dtype` are computed and accumulated.
constexpr DType ComputeDType(DType dtype) { return IsHalf(dtype) ? DType::kFloat32 : dtype; }

// Calls `body(T{})` with the C++ type that stores `dtype`.
template <class Body>
decltype(auto) DispatchAll(DType dtype, const Body& body) {
  switch (dtype) {
    case DType::kFloat32:
      return body(float{});
    case DType::kFloat64:
      return body(double{});
    case DType::kFloat16:
      return body(Float16{});
    case DType::kBFloat16:
      return body(BFloat16{});
    case DType::kUint8:
      return body(uint8_t{});
    case DType::kInt8:
      return body(int8_t{});
    case DType::kInt32:
      return body(int32_t{});
    case DType::kInt64:
      return body(int64_t{});
    case DType::kBool:
      return body(bool{});
    case DType::kUnknown:
      break;
  }
  Fail("the dtype is unknown");
}

// Calls `body(float{})` or `body(double{})`.
template <class Body>
decltype(auto) DispatchReal(DType dtype, const Body& body) {
  if (dtype == DType::kFloat64) return body(double{});
  Require(dtype == DType::kFloat32, "got ", dtype, "; expected a floating-point dtype");
  return body(float{});
}

inline int64_t ElementSize(DType dtype) {
  return DispatchAll(dtype, []<class T>(T) { return static_cast<int64_t>(sizeof(T)); });
}

template <class T>
constexpr DType kDTypeOf = std::is_same_v<T, float>      ? DType::kFloat32
                           : std::is_same_v<T, double>   ? DType::kFloat64
                           : std::is_same_v<T, Float16>  ? DType::kFloat16
                           : std::is_same_v<T, BFloat16> ? DType::kBFloat16
                           : std::is_same_v<T, uint8_t>  ? DType::kUint8
                           : std::is_same_v<T, int8_t>   ? DType::kInt8
                           : std::is_same_v<T, int32_t>  ? DType::kInt32
                           : std::is_same_v<T, int64_t>  ? DType::kInt64
                           : std::is_same_v<T, bool>     ? DType::kBool
                                                         : DType::kUnknown;

template <class T>
using ComputeType = std::conditional_t<IsHalf(kDTypeOf<T>), float, T>;

}  // namespace mxnet

// The inputs and outputs of predictor.h. Needs C++20.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "mxnet/client.h"

namespace mxnet::predict {

using client::Error;
using Shape = std::vector<int64_t>;

// With the C API's codes.
enum class DType : uint8_t {
  kFloat32,
  kFloat64,
  kFloat16,
  kUint8,
  kInt32,
  kInt8,
  kInt64,
  kBool,
  kBFloat16 = 12,
};

constexpr std::string_view NameOf(DType dtype) {
  constexpr std::array kNames = {"float32", "float64", "float16", "uint8",
                                 "int32",   "int8",    "int64",   "bool"};
  return dtype == DType::kBFloat16 ? "bfloat16" : kNames.at(static_cast<size_t>(dtype));
}

// Only the bits of the two types that C++20 lacks.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

template <class T>
constexpr std::optional<DType> DTypeOf() {
  if (std::is_same_v<T, float>) return DType::kFloat32;
  if (std::is_same_v<T, double>) return DType::kFloat64;
  if (std::is_same_v<T, Float16>) return DType::kFloat16;
  if (std::is_same_v<T, uint8_t>) return DType::kUint8;
  if (std::is_same_v<T, int32_t>) return DType::kInt32;
  if (std::is_same_v<T, int8_t>) return DType::kInt8;
  if (std::is_same_v<T, int64_t>) return DType::kInt64;
  if (std::is_same_v<T, bool>) return DType::kBool;
  if (std::is_same_v<T, BFloat16>) return DType::kBFloat16;
  return std::nullopt;
}

template <class T>
concept Element = DTypeOf<T>().has_value();

// A span, a vector, an array, or anything else that holds elements in a row.
template <class Range>
concept Elements = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                   Element<std::ranges::range_value_t<Range>>;

// A dense, row-major array in the host's memory. Copies of a tensor share its values.
class Tensor {
 public:
  // Uninitialised. Filling its mutable_values() gives a model an input without any copy.
  Tensor(DType dtype, const Shape& shape)
      : Tensor(client::Get<NDArrayHandle>(MXNDArrayCreateEx64, shape.data(),
                                          static_cast<int>(shape.size()), kHost, 0, 0,
                                          static_cast<int>(dtype))) {}

  // A copy of `values`, with the dtype of their elements.
  template <Elements Values>
  Tensor(const Values& values, const Shape& shape)
      : Tensor(*DTypeOf<std::ranges::range_value_t<Values>>(), shape) {
    RequireSize(std::ranges::size(values));
    client::Check(MXNDArraySyncCopyFromCPU(handle(), std::ranges::data(values), size_));
  }

  // Takes over an array of the C API. One that is sparse, or on a GPU, gives way to a copy.
  explicit Tensor(NDArrayHandle array) : handle_(array, MXNDArrayFree) {
    int rank = 0;
    const int64_t* sizes = nullptr;
    client::Check(MXNDArrayGetShapeEx64(array, &rank, &sizes));
    if (rank > 0) shape_.assign(sizes, sizes + rank);
    for (const int64_t size : shape_) size_ *= size;
    const int dtype = client::Get<int>(MXNDArrayGetDType, array);
    client::Require(dtype >= 0, "a tensor cannot stand for an array without values");
    dtype_ = static_cast<DType>(dtype);
    MakeDenseOnHost();
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  size_t size() const { return size_; }
  // Borrowed, for the C API.
  NDArrayHandle handle() const { return handle_.get(); }

  // The memory itself, which lasts as long as any copy of the tensor. `T` must match the dtype.
  template <Element T>
  std::span<const T> values() const& {
    return {Data<T>(), size_};
  }
  template <Element T>
  std::span<const T> values() const&& = delete;  // It would dangle.

  template <Element T>
  std::span<T> mutable_values() & {
    client::Check(MXNDArrayWaitToWrite(handle()));
    return {Data<T>(), size_};
  }

  // `target` must match in type and size.
  template <Elements Target>
  void CopyTo(Target&& target) const {
    RequireType<std::ranges::range_value_t<Target>>();
    RequireSize(std::ranges::size(target));
    client::Check(MXNDArraySyncCopyToCPU(handle(), std::ranges::data(target), size_));
  }

 private:
  static constexpr int kHost = 1;
  static constexpr int kGpu = 2;

  template <class T>
  void RequireType() const {
    client::Require(*DTypeOf<T>() == dtype_, "the tensor holds ", NameOf(dtype_), ", not ",
                    NameOf(*DTypeOf<T>()));
  }

  void RequireSize(size_t count) const {
    if (count == size_) return;
    throw Error(client::Text("a tensor of shape ", client::TupleText(shape_), " holds ", size_,
                             " elements, not ", count));
  }

  template <class T>
  T* Data() const {
    RequireType<T>();
    return static_cast<T*>(client::Get<void*>(MXNDArrayGetData, handle()));
  }

  void MakeDenseOnHost() {
    int device_type = 0;
    int device_id = 0;
    client::Check(MXNDArrayGetContext(handle(), &device_type, &device_id));
    if (device_type != kGpu && client::Get<int>(MXNDArrayGetStorageType, handle()) == 0) return;
    client::Handle copy(client::Get<NDArrayHandle>(MXNDArrayCreateEx64, shape_.data(),
                                                   static_cast<int>(shape_.size()), kHost, 0, 0,
                                                   static_cast<int>(dtype_)),
                        MXNDArrayFree);
    NDArrayHandle source = handle();
    NDArrayHandle target = copy.get();
    NDArrayHandle* targets = &target;
    int count = 1;
    client::Check(MXImperativeInvoke(client::Get<OpHandle>(NNGetOpHandle, "_copyto"), 1, &source,
                                     &count, &targets, 0, nullptr, nullptr));
    handle_ = std::move(copy);
  }

  client::Handle handle_;
  Shape shape_;
  size_t size_ = 1;
  DType dtype_ = DType::kFloat32;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// The arrays of a .params file, in its order. Names are empty if it has none.
inline std::vector<NamedTensor> LoadTensors(const std::string& file) {
  uint32_t count = 0;
  uint32_t name_count = 0;
  NDArrayHandle* arrays = nullptr;
  const char** names = nullptr;
  client::Check(MXNDArrayLoad(file.c_str(), &count, &arrays, &name_count, &names));
  std::vector<NamedTensor> tensors;
  for (Tensor& tensor : client::Adopt<Tensor>(arrays, count)) {
    tensors.push_back({name_count == 0 ? "" : names[tensors.size()], std::move(tensor)});
  }
  return tensors;
}

// Replaces the file atomically. It gets no names if all are empty.
inline void SaveTensors(const std::string& file, std::span<const NamedTensor> tensors) {
  std::vector<const char*> names;
  std::vector<NDArrayHandle> arrays;
  bool has_names = false;
  for (const auto& [name, tensor] : tensors) {
    names.push_back(name.c_str());
    arrays.push_back(tensor.handle());
    has_names = has_names || !name.empty();
  }
  client::Check(MXNDArraySave(file.c_str(), arrays.size(), arrays.data(),
                              has_names ? names.data() : nullptr));
}

}  // namespace mxnet::predict

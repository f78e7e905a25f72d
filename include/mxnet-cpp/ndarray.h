#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "mxnet-cpp/base.h"
#include "mxnet-cpp/op_map.h"
#include "mxnet-cpp/shape.h"

namespace mxnet::cpp {

// A reference to an array: copies share its values, and assigning another array rebinds it. Work on
// it is queued, and whatever reads values waits. They cross as floats, whatever the dtype.
class NDArray {
 public:
  // Without values, until an operator writes its result here.
  NDArray() : NDArray(detail::Get<NDArrayHandle>(MXNDArrayCreateNone)) {}
  // Takes the handle over.
  explicit NDArray(const NDArrayHandle& handle) : handle_(handle, MXNDArrayFree) {}

  // Uninitialised. `dtype` is a code of the C API.
  NDArray(const Shape& shape, const Context& context, bool delay_alloc = true, int dtype = 0)
      : NDArray(detail::Get<NDArrayHandle>(MXNDArrayCreateEx, shape.data(), shape.ndim(),
                                           context.GetDeviceType(), context.GetDeviceId(),
                                           delay_alloc, dtype)) {}
  NDArray(const std::vector<mx_uint>& shape, const Context& context, bool delay_alloc = true,
          int dtype = 0)
      : NDArray(Shape(shape), context, delay_alloc, dtype) {}

  // Copies of `data`. Without a shape, they are vectors on the CPU.
  NDArray(const mx_float* data, const Shape& shape, const Context& context)
      : NDArray(shape, context) {
    SyncCopyFromCPU(data, shape.Size());
  }
  NDArray(const std::vector<mx_float>& data, const Shape& shape, const Context& context)
      : NDArray(shape, context) {
    SyncCopyFromCPU(data);
  }
  NDArray(const mx_float* data, size_t size) : NDArray(Shape(size), Context::cpu()) {
    SyncCopyFromCPU(data, size);
  }
  explicit NDArray(const std::vector<mx_float>& data) : NDArray(data.data(), data.size()) {}

  NDArrayHandle GetHandle() const { return handle_.get(); }
  int GetDType() const { return detail::Get<int>(MXNDArrayGetDType, GetHandle()); }

  std::vector<mx_uint> GetShape() const {
    uint32_t rank = 0;
    const uint32_t* sizes = nullptr;
    detail::Check(MXNDArrayGetShape(GetHandle(), &rank, &sizes));
    return {sizes, sizes + rank};
  }

  size_t Size() const { return GetDType() < 0 ? 0 : Shape(GetShape()).Size(); }

  Context GetContext() const {
    int type = 0;
    int id = 0;
    detail::Check(MXNDArrayGetContext(GetHandle(), &type, &id));
    return {static_cast<DeviceType>(type), id};
  }

  // Arithmetic. Two arrays broadcast.
  NDArray operator+(const NDArray& rhs) const { return With("broadcast_add", rhs); }
  NDArray operator-(const NDArray& rhs) const { return With("broadcast_sub", rhs); }
  NDArray operator*(const NDArray& rhs) const { return With("broadcast_mul", rhs); }
  NDArray operator/(const NDArray& rhs) const { return With("broadcast_div", rhs); }
  NDArray operator%(const NDArray& rhs) const { return With("broadcast_mod", rhs); }
  NDArray operator+(mx_float scalar) const { return With("_plus_scalar", scalar); }
  NDArray operator-(mx_float scalar) const { return With("_minus_scalar", scalar); }
  NDArray operator*(mx_float scalar) const { return With("_mul_scalar", scalar); }
  NDArray operator/(mx_float scalar) const { return With("_div_scalar", scalar); }
  NDArray operator%(mx_float scalar) const { return With("_mod_scalar", scalar); }
  NDArray& operator+=(const NDArray& rhs) { return Update("broadcast_add", rhs); }
  NDArray& operator-=(const NDArray& rhs) { return Update("broadcast_sub", rhs); }
  NDArray& operator*=(const NDArray& rhs) { return Update("broadcast_mul", rhs); }
  NDArray& operator/=(const NDArray& rhs) { return Update("broadcast_div", rhs); }
  NDArray& operator%=(const NDArray& rhs) { return Update("broadcast_mod", rhs); }
  NDArray& operator+=(mx_float scalar) { return Update("_plus_scalar", scalar); }
  NDArray& operator-=(mx_float scalar) { return Update("_minus_scalar", scalar); }
  NDArray& operator*=(mx_float scalar) { return Update("_mul_scalar", scalar); }
  NDArray& operator/=(mx_float scalar) { return Update("_div_scalar", scalar); }
  NDArray& operator%=(mx_float scalar) { return Update("_mod_scalar", scalar); }

  // Sets every element.
  NDArray& operator=(mx_float scalar) {
    Fill("_full", {{"value", detail::ValueText(scalar)}});
    return *this;
  }

  static void SampleGaussian(mx_float mu, mx_float sigma, NDArray* out) {
    out->Fill("_random_normal",
              {{"loc", detail::ValueText(mu)}, {"scale", detail::ValueText(sigma)}});
  }
  static void SampleUniform(mx_float begin, mx_float end, NDArray* out) {
    out->Fill("_random_uniform",
              {{"low", detail::ValueText(begin)}, {"high", detail::ValueText(end)}});
  }

  // The index of the largest element in each row.
  NDArray ArgmaxChannel() const { return Compute("argmax_channel", {GetHandle()}, {}); }

  // `size` must be the array's.
  void SyncCopyFromCPU(const mx_float* data, size_t size) {
    if (GetDType() <= 0) {
      detail::Check(MXNDArraySyncCopyFromCPU(GetHandle(), data, size));
      return;
    }
    NDArray floats(GetShape(), Context::cpu());
    floats.SyncCopyFromCPU(data, size);
    floats.CopyTo(this);
  }
  void SyncCopyFromCPU(const std::vector<mx_float>& data) {
    SyncCopyFromCPU(data.data(), data.size());
  }

  // A `size` of 0 stands for the array's. The vector is resized.
  void SyncCopyToCPU(mx_float* data, size_t size = 0) const {
    const NDArray floats =
        GetDType() <= 0 ? *this : Compute("Cast", {GetHandle()}, {{"dtype", "float32"}});
    detail::Check(MXNDArraySyncCopyToCPU(floats.GetHandle(), data, size == 0 ? Size() : size));
  }
  void SyncCopyToCPU(std::vector<mx_float>* data, size_t size = 0) const {
    data->resize(size == 0 ? Size() : size);
    SyncCopyToCPU(data->data(), data->size());
  }

  // Into an array of the same shape, on any device. Returns that array.
  NDArray CopyTo(NDArray* other) const {
    detail::Invoke(OpMap::GetOpHandle("_copyto"), {GetHandle()}, {}, {other->GetHandle()});
    return *other;
  }
  NDArray Copy(const Context& context) const {
    NDArray copy(GetShape(), context, true, GetDType());
    return CopyTo(&copy);
  }

  // The memory itself, in the array's own dtype. The library caches nothing of this array from then
  // on, which slows a weight down: prefer SyncCopyToCPU and At.
  const mx_float* GetData() const {
    return static_cast<const mx_float*>(detail::Get<void*>(MXNDArrayGetData, GetHandle()));
  }

  // Where an element lies in a matrix, and in an image stored as (batch, channel, height, width) or
  // without the first axis.
  size_t Offset(size_t h = 0, size_t w = 0) const {
    const Shape shape(GetShape());
    const size_t width = shape.ndim() < 2 ? 1 : shape[1];
    detail::Require(h < shape[0] && w < width, "(", h, ",", w, ") is outside the shape ", shape);
    return h * width + w;
  }
  size_t Offset(size_t c, size_t h, size_t w) const {
    const Shape shape(GetShape());
    detail::Require(shape.ndim() >= 3, "three indices do not suit the shape ", shape);
    const index_t* const sizes = shape.data() + shape.ndim() - 3;
    detail::Require(c < sizes[0] && h < sizes[1] && w < sizes[2], "(", c, ",", h, ",", w,
                    ") is outside the shape ", shape);
    return (c * sizes[1] + h) * sizes[2] + w;
  }

  // Each call waits and copies, so SyncCopyToCPU is the way to read many.
  mx_float At(size_t index) const {
    detail::Require(index < Size(), "index ", index, " is outside an array of size ", Size());
    const NDArray flat = Reshape(Shape(-1));
    mx_float value = 0;
    NDArray(detail::Get<NDArrayHandle>(MXNDArraySlice64, flat.GetHandle(), index, index + 1))
        .SyncCopyToCPU(&value, 1);
    return value;
  }
  mx_float At(size_t h, size_t w) const { return At(Offset(h, w)); }
  mx_float At(size_t c, size_t h, size_t w) const { return At(Offset(c, h, w)); }

  // Views, which share the values. A slice takes from the first axis.
  NDArray Slice(mx_uint begin, mx_uint end) const {
    return NDArray(detail::Get<NDArrayHandle>(MXNDArraySlice, GetHandle(), begin, end));
  }
  NDArray Reshape(const Shape& new_shape) const {
    std::vector<int> sizes(new_shape.data(), new_shape.data() + new_shape.ndim());
    return NDArray(
        detail::Get<NDArrayHandle>(MXNDArrayReshape, GetHandle(), sizes.size(), sizes.data()));
  }

  // They throw if the work that they wait for failed.
  void WaitToRead() const { detail::Check(MXNDArrayWaitToRead(GetHandle())); }
  void WaitToWrite() const { detail::Check(MXNDArrayWaitToWrite(GetHandle())); }
  static void WaitAll() { detail::Check(MXNDArrayWaitAll()); }

  // Files of arrays. Either result may be null, and a map needs a file with names.
  static void Load(const std::string& file_name, std::vector<NDArray>* array_list = nullptr,
                   std::map<std::string, NDArray>* array_map = nullptr) {
    Read(array_list, array_map, MXNDArrayLoad, file_name.c_str());
  }
  static void LoadFromBuffer(const void* buffer, size_t size,
                             std::vector<NDArray>* array_list = nullptr,
                             std::map<std::string, NDArray>* array_map = nullptr) {
    Read(array_list, array_map, MXNDArrayLoadFromBuffer, buffer, size);
  }
  static std::map<std::string, NDArray> LoadToMap(const std::string& file_name) {
    std::map<std::string, NDArray> arrays;
    Load(file_name, nullptr, &arrays);
    return arrays;
  }
  static std::vector<NDArray> LoadToList(const std::string& file_name) {
    std::vector<NDArray> arrays;
    Load(file_name, &arrays);
    return arrays;
  }
  static std::map<std::string, NDArray> LoadFromBufferToMap(const void* buffer, size_t size) {
    std::map<std::string, NDArray> arrays;
    LoadFromBuffer(buffer, size, nullptr, &arrays);
    return arrays;
  }
  static std::vector<NDArray> LoadFromBufferToList(const void* buffer, size_t size) {
    std::vector<NDArray> arrays;
    LoadFromBuffer(buffer, size, &arrays);
    return arrays;
  }

  static void Save(const std::string& file_name, const std::map<std::string, NDArray>& array_map) {
    std::vector<const char*> names;
    std::vector<NDArrayHandle> handles;
    for (const auto& [name, array] : array_map) {
      names.push_back(name.c_str());
      handles.push_back(array.GetHandle());
    }
    detail::Check(MXNDArraySave(file_name.c_str(), handles.size(), handles.data(), names.data()));
  }
  static void Save(const std::string& file_name, const std::vector<NDArray>& array_list) {
    detail::Check(MXNDArraySave(file_name.c_str(), array_list.size(),
                                detail::Handles(array_list).data(), nullptr));
  }

  // All the elements in a row, such as "[1, 2, 3]".
  friend std::ostream& operator<<(std::ostream& stream, const NDArray& array) {
    std::vector<mx_float> values;
    if (array.Size() != 0) array.SyncCopyToCPU(&values);
    stream << '[';
    for (size_t i = 0; i < values.size(); ++i) stream << (i == 0 ? "" : ", ") << values[i];
    return stream << ']';
  }

 private:
  static NDArray Compute(const char* op, std::vector<NDArrayHandle> inputs,
                         const detail::Params& params) {
    return NDArray(detail::Invoke(OpMap::GetOpHandle(op), std::move(inputs), params).at(0));
  }

  NDArray With(const char* op, const NDArray& rhs) const {
    return Compute(op, {GetHandle(), rhs.GetHandle()}, {});
  }
  NDArray With(const char* op, mx_float scalar) const {
    return Compute(op, {GetHandle()}, {{"scalar", detail::ValueText(scalar)}});
  }

  NDArray& Update(const char* op, const NDArray& rhs) {
    detail::Invoke(OpMap::GetOpHandle(op), {GetHandle(), rhs.GetHandle()}, {}, {GetHandle()});
    return *this;
  }
  NDArray& Update(const char* op, mx_float scalar) {
    detail::Invoke(OpMap::GetOpHandle(op), {GetHandle()}, {{"scalar", detail::ValueText(scalar)}},
                   {GetHandle()});
    return *this;
  }

  // With an operator that has no inputs, and so must be told what to make.
  void Fill(const char* op, detail::Params params) {
    static const std::map<int, const char*> kNames = {
        {0, "float32"}, {1, "float64"}, {2, "float16"}, {3, "uint8"},    {4, "int32"},
        {5, "int8"},    {6, "int64"},   {7, "bool"},    {12, "bfloat16"}};
    const int dtype = GetDType();
    detail::Require(dtype >= 0, "an array without a shape cannot be filled");
    params["dtype"] = kNames.at(dtype);
    params["shape"] = detail::TupleText(GetShape());
    detail::Invoke(OpMap::GetOpHandle(op), {}, params, {GetHandle()});
  }

  template <class Function, class... Source>
  static void Read(std::vector<NDArray>* array_list, std::map<std::string, NDArray>* array_map,
                   Function load, Source... source) {
    uint32_t count = 0;
    uint32_t name_count = 0;
    NDArrayHandle* handles = nullptr;
    const char** names = nullptr;
    detail::Check(load(source..., &count, &handles, &name_count, &names));
    std::vector<NDArray> arrays = detail::Adopt<NDArray>(handles, count);
    if (array_map != nullptr) {
      detail::Require(name_count == count || array_list != nullptr,
                      "the saved arrays have no names; load them as a list");
      array_map->clear();
      for (uint32_t i = 0; i < name_count; ++i) array_map->insert_or_assign(names[i], arrays[i]);
    }
    if (array_list != nullptr) *array_list = std::move(arrays);
  }

  detail::Handle handle_;
};

namespace detail {

inline NDArray Filled(const Shape& shape, const Context& context, int dtype, mx_float value) {
  NDArray array(shape, context, true, dtype);
  array = value;
  return array;
}

inline NDArray ZerosLike(const NDArray& array) {
  return Filled(Shape(array.GetShape()), array.GetContext(), array.GetDType(), 0);
}

inline std::vector<mx_float> Values(const NDArray& array) {
  std::vector<mx_float> values;
  array.SyncCopyToCPU(&values);
  return values;
}

}  // namespace detail
}  // namespace mxnet::cpp

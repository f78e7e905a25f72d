// From the library's own types to what a C caller gets. Keep (guard.h) gives these their lifetime:
//
//   Keep(StringList(symbol.ListOutputs())).Give(out_size, out_str_array);
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "c_api/guard.h"
#include "mxnet/c_api/base.h"
#include "ndarray/ndarray.h"

namespace mxnet::c_api {

// The caller owns it.
template <class Object>
void* NewHandle(Object object) {
  return new Object(std::move(object));
}

template <class Object>
int FreeHandle(void* handle, const char* function = __builtin_FUNCTION()) {
  return Guard([&] { delete static_cast<Object*>(handle); }, function);
}

template <class Narrow>
Narrow Narrowed(int64_t value) {
  RequireArgument(std::in_range<Narrow>(value), value, " does not fit in ", sizeof(Narrow) * 8,
                  " bits; use the function's 64-bit form");
  return static_cast<Narrow>(value);
}

// The sizes of a shape, with an unknown one as the current mode has it. None for an unknown rank.
Dims DimsToGive(const Shape& shape);
int RankToGive(const Shape& shape);

template <class Size>
std::vector<Size> SizesToGive(const Shape& shape) {
  std::vector<Size> sizes;
  for (const int64_t size : DimsToGive(shape)) sizes.push_back(Narrowed<Size>(size));
  return sizes;
}

class StringList {
 public:
  StringList() = default;
  explicit StringList(std::vector<std::string> strings);
  StringList(StringList&&) = default;  // The strings stay where they are.
  StringList& operator=(StringList&&) = default;

  uint32_t size() const { return pointers_.size(); }
  const char** data() { return pointers_.data(); }
  void Give(uint32_t* count, const char*** list) {
    *count = size();
    *list = data();
  }

 private:
  std::vector<std::string> strings_;
  std::vector<const char*> pointers_;
};

// New handles, which become the caller's in Give. Nothing that can fail may follow that.
class HandleList {
 public:
  // What a null array becomes: a null handle, or that of an array without values.
  enum class Missing : uint8_t { kNull, kNone };

  explicit HandleList(std::span<const NDArray> arrays, Missing missing = Missing::kNull);

  uint32_t size() const { return handles_.size(); }
  int* storage_types() { return storage_types_.data(); }
  NDArrayHandle* Give();

 private:
  std::vector<std::unique_ptr<NDArray>> owned_;
  std::vector<NDArrayHandle> handles_;
  std::vector<int> storage_types_;
};

// The protocol of MXImperativeInvoke's outputs, for a call that has `count` of them. `run` gets no
// arrays, or one for each output to write into, and returns at least `count`. `stypes` may be null.
void RunIntoOutputs(int count, FunctionRef<NDArrays(std::span<const NDArray> out)> run,
                    int* num_outputs, NDArrayHandle** outputs, const int** stypes);

}  // namespace mxnet::c_api

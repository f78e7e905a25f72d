// From a C caller's arguments to the library's own types. `name` is the argument's, for errors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/shape_mode.h"
#include "c_api/guard.h"
#include "executor/graph/symbol.h"
#include "imperative/tape.h"
#include "mxnet/c_api/base.h"
#include "ndarray/ndarray.h"

namespace mxnet::c_api {

template <class Item>
std::span<Item> ListOf(Item* items, int64_t count, std::string_view name) {
  RequireArgument(count >= 0, "the length of ", name, " is ", count, "; expected 0 or more");
  RequireArgument(items != nullptr || count == 0, name, " is null");
  return {items, static_cast<size_t>(count)};
}

std::vector<std::string> StringsOf(const char* const* strings, int64_t count,
                                   std::string_view name);
// Refuses a key that comes twice.
Attrs AttrsOf(const char* const* keys, const char* const* values, int64_t count);

// An NDArrayHandle is an NDArray from `new`. That of MXNDArrayCreateNone is null.
NDArray& ArrayOrNoneOf(NDArrayHandle handle, std::string_view name = "handle");
NDArray& ArrayOf(NDArrayHandle handle, std::string_view name = "handle");
NDArrays ArraysOf(const NDArrayHandle* handles, int64_t count, std::string_view name);
// A null list, a null handle and an array without values all give null arrays.
NDArrays OptionalArraysOf(const NDArrayHandle* handles, int64_t count);

// A SymbolHandle is a Symbol from `new`. This refuses an operator that has not been composed.
Symbol& SymbolOf(SymbolHandle handle, std::string_view name = "the symbol");
// Until then it is a variable with the operator's parameters, and its name under this key.
constexpr const char* kUncomposedKey = "__uncomposed__";

// An AtomicSymbolCreator is an entry of the registry.
const Op& OpOf(AtomicSymbolCreator creator);

// Throws unless arrays can be made there.
Context ContextOf(int dev_type, int dev_id);
DType DTypeOf(int code);
StorageType StorageTypeOf(int code);
GradReq GradReqOf(uint32_t code);

template <class Size>
Dims DimsOf(const Size* sizes, int64_t rank, std::string_view name) {
  const std::span<const Size> list = ListOf(sizes, rank, name);
  return Dims(list.begin(), list.end());
}

// The shape of an array, in which nothing is unknown.
Shape KnownShapeOf(const Dims& dims);
// A shape for inference, read in the current mode.
Shape PartialShapeOf(const Dims& dims);

// `count` lists of sizes, where list i is sizes[starts[i]] up to sizes[starts[i + 1]].
template <class Start, class Size>
std::vector<Dims> PackedDimsOf(const Start* starts, const Size* sizes, int64_t count) {
  std::vector<Dims> lists;
  if (count == 0) return lists;
  const std::span<const Start> bounds = ListOf(starts, count + 1, "the shapes' index");
  RequireArgument(static_cast<int64_t>(bounds.front()) >= 0 && std::ranges::is_sorted(bounds),
                  "the shapes' index is ", Join(bounds), "; it must rise from 0 or more");
  const std::span<const Size> all = ListOf(sizes, bounds.back(), "the shapes' data");
  for (int64_t i = 0; i < count; ++i) {
    lists.emplace_back(all.begin() + bounds[i], all.begin() + bounds[i + 1]);
  }
  return lists;
}

// Each name with `convert` of its value. Refuses a name that comes twice.
template <class Values, class Convert>
auto ByName(const char* const* names, const Values& values, const Convert& convert,
            std::string_view name) {
  std::map<std::string, decltype(convert(values[0]))> named;
  const std::vector<std::string> keys = StringsOf(names, std::ssize(values), name);
  for (size_t i = 0; i < keys.size(); ++i) {
    const bool is_new = named.emplace(keys[i], convert(values[i])).second;
    RequireArgument(is_new, name, " has '", keys[i], "' twice");
  }
  return named;
}

}  // namespace mxnet::c_api

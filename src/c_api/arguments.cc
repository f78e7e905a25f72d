#include "c_api/arguments.h"

namespace mxnet::c_api {

std::vector<std::string> StringsOf(const char* const* strings, int64_t count,
                                   std::string_view name) {
  std::vector<std::string> copies;
  for (const char* text : ListOf(strings, count, name)) {
    RequireArgument(text != nullptr, name, "[", copies.size(), "] is null");
    copies.emplace_back(text);
  }
  return copies;
}

Attrs AttrsOf(const char* const* keys, const char* const* values, int64_t count) {
  const std::vector<std::string> names = StringsOf(keys, count, "keys");
  const std::vector<std::string> texts = StringsOf(values, count, "vals");
  Attrs attrs;
  for (int64_t i = 0; i < count; ++i) {
    RequireArgument(std::ranges::find(attrs, names[i], &Attr::key) == attrs.end(), "keys has '",
                    names[i], "' twice");
    attrs.emplace_back(names[i], texts[i]);
  }
  return attrs;
}

NDArray& ArrayOrNoneOf(NDArrayHandle handle, std::string_view name) {
  RequireArgument(handle != nullptr, name, " is null");
  return *static_cast<NDArray*>(handle);
}

NDArray& ArrayOf(NDArrayHandle handle, std::string_view name) {
  NDArray& array = ArrayOrNoneOf(handle, name);
  RequireArgument(static_cast<bool>(array), name, " is an array without values");
  return array;
}

NDArrays ArraysOf(const NDArrayHandle* handles, int64_t count, std::string_view name) {
  NDArrays arrays;
  for (const NDArrayHandle handle : ListOf(handles, count, name)) {
    const auto* array = static_cast<const NDArray*>(handle);
    RequireArgument(array != nullptr, name, "[", arrays.size(), "] is null");
    RequireArgument(static_cast<bool>(*array), name, "[", arrays.size(),
                    "] is an array without values");
    arrays.push_back(*array);
  }
  return arrays;
}

NDArrays OptionalArraysOf(const NDArrayHandle* handles, int64_t count) {
  NDArrays arrays;
  for (int64_t i = 0; i < count; ++i) {
    const bool is_given = handles != nullptr && handles[i] != nullptr;
    arrays.push_back(is_given ? *static_cast<const NDArray*>(handles[i]) : NDArray());
  }
  return arrays;
}

Symbol& SymbolOf(SymbolHandle handle, std::string_view name) {
  RequireArgument(handle != nullptr, name, " is null");
  Symbol& symbol = *static_cast<Symbol*>(handle);
  if (const std::optional<std::string> op = symbol.GetAttr(kUncomposedKey)) {
    throw BadArgument(Text(name, " is the operator ", *op, " without inputs; compose it first"));
  }
  return symbol;
}

const Op& OpOf(AtomicSymbolCreator creator) {
  MXNET_NOT_NULL(creator);
  return *static_cast<const Op*>(creator);
}

Context ContextOf(int dev_type, int dev_id) {
  const Context context = Context::FromCodes(dev_type, dev_id);
  RequireAvailable(context);
  return context;
}

DType DTypeOf(int code) {
  const std::optional<DType> dtype = DTypeFromCode(code);
  RequireArgument(dtype.has_value(), "there is no dtype with the code ", code);
  return *dtype;
}

StorageType StorageTypeOf(int code) {
  RequireArgument(code >= 0 && code <= static_cast<int>(StorageType::kCsr),
                  "there is no storage type with the code ", code);
  return static_cast<StorageType>(code);
}

GradReq GradReqOf(uint32_t code) {
  RequireArgument(code <= 3, "there is no gradient request with the code ", code);
  return code == 0 ? GradReq::kNull : code == 3 ? GradReq::kAdd : GradReq::kWrite;
}

Shape KnownShapeOf(const Dims& dims) {
  for (const int64_t size : dims) {
    RequireArgument(size >= 0, "the shape ", dims, " has a negative size");
  }
  return dims;
}

Shape PartialShapeOf(const Dims& dims) {
  for (const int64_t size : dims) {
    RequireArgument(size >= kUnknownDim, "the shape ", dims, " has a size below -1");
  }
  return CurrentShapeMode() == ShapeMode::kLegacy ? Shape::FromLegacy(dims) : Shape(dims);
}

}  // namespace mxnet::c_api

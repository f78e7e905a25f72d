#include "c_api/custom_properties.h"

#include <algorithm>
#include <numeric>

#include "c_api/arguments.h"

namespace mxnet::c_api {
namespace {

template <class Code>
std::vector<int> CodesOf(const std::vector<Code>& values) {
  std::vector<int> codes(values.size());
  std::ranges::transform(values, codes.begin(), [](Code code) { return static_cast<int>(code); });
  return codes;
}

// Shapes as callbacks take them. One may replace any rank and any pointer.
template <class Size>
struct ShapeList {
  void Add(const Shape& shape) {
    std::vector<Size>& sizes = owned.emplace_back();
    for (const int64_t size : shape) {
      Require(std::in_range<Size>(size), "the shape ", shape, " is too large for a callback");
      sizes.push_back(static_cast<Size>(size));
    }
    ranks.push_back(shape.rank());
    pointers.push_back(sizes.data());
  }

  std::vector<int> ranks;
  std::vector<Size*> pointers;
  std::vector<std::vector<Size>> owned;
};

// Whether it lacks all that the legacy mode would take for unknown.
bool HasLegacyForm(const Shape& shape) {
  return shape.rank() != 0 && std::ranges::find(shape, 0) == shape.end();
}

int Create(CustomOpPropCreator creator, const std::string& op_type, const Attrs& params,
           MXCallbackList* list) {
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const Attr& param : params) {
    keys.push_back(param.key.c_str());
    values.push_back(param.value.c_str());
  }
  return creator(op_type.c_str(), std::ssize(params), keys.data(), values.data(), list);
}

}  // namespace

CustomProperties::CustomProperties(CustomOpPropCreator creator, const std::string& op_type,
                                   const Attrs& params)
    : callbacks_(op_type, "CustomOpPropCreator",
                 [&](MXCallbackList* list) { return Create(creator, op_type, params, list); }) {
  names_.inputs = List(kCustomOpPropListArguments, "ListArguments");
  num_arguments_ = names_.inputs.size();
  names_.outputs = List(kCustomOpPropListOutputs, "ListOutputs");
  Require(!names_.outputs.empty(), op_type, " lists no outputs");  // Before any id of one is read.
  for (std::string& name : List(kCustomOpPropListAuxiliaryStates, "ListAuxiliaryStates")) {
    names_.inputs.push_back(std::move(name));
  }
  DeclareDependencies();
}

std::vector<std::string> CustomProperties::List(CustomOpPropCallbacks index,
                                                std::string_view name) const {
  char** list = nullptr;
  callbacks_.Call<CustomOpListFunc>(index, name, &list);
  std::vector<std::string> names;
  for (; list != nullptr && *list != nullptr; ++list) names.emplace_back(*list);
  return names;
}

int CustomProperties::IdOf(CustomOpTag role, size_t index) const {
  if (role != kCustomOpOutGrad) index += names_.outputs.size();
  if (role == kCustomOpOutData) index += num_arguments_;
  return static_cast<int>(index);
}

void CustomProperties::DeclareDependencies() {
  constexpr std::string_view kName = "DeclareBackwardDependency";
  std::vector<int> ids(IdOf(kCustomOpOutData, names_.outputs.size()));
  std::iota(ids.begin(), ids.end(), 0);
  const auto ids_of = [&](CustomOpTag role) { return ids.data() + IdOf(role, 0); };
  int count = 0;
  int* chosen = nullptr;
  callbacks_.Call<CustomOpBwdDepFunc>(kCustomOpPropDeclareBackwardDependency, kName,
                                      ids_of(kCustomOpOutGrad), ids_of(kCustomOpInData),
                                      ids_of(kCustomOpOutData), &count, &chosen);
  callbacks_.Expect(count == 0 || (count > 0 && chosen != nullptr), kName, "gave no list");
  dependencies_.assign(chosen, chosen + count);
  for (const int id : dependencies_) {
    callbacks_.Expect(id >= 0 && id < std::ssize(ids), kName, "gave ", id,
                      ", which is none of the ids that it got");
  }
}

bool CustomProperties::IsNeeded(CustomOpTag role, size_t index) const {
  if (role == kCustomOpInGrad || role == kCustomOpAux) return true;
  return std::ranges::find(dependencies_, IdOf(role, index)) != dependencies_.end();
}

template <class Value>
std::vector<Value> CustomProperties::WithOutputs(std::vector<Value> inputs,
                                                 const Value& unknown) const {
  inputs.insert(inputs.begin() + num_arguments_, names_.outputs.size(), unknown);
  return inputs;
}

template <class Value>
PerArray<Value> CustomProperties::Split(std::vector<Value> values) const {
  const auto first = values.begin() + num_arguments_;
  const auto last = first + names_.outputs.size();
  std::vector<Value> outputs(first, last);
  values.erase(first, last);
  return {std::move(values), std::move(outputs)};
}

PerArray<Shape> CustomProperties::Infer(std::vector<Shape> inputs) const {
  constexpr std::string_view kName = "InferShape";
  const std::span<const Shape> arguments(inputs.data(), num_arguments_);
  ShapeList<int> list;
  for (const Shape& shape : arguments) list.Add(shape);
  const size_t count = inputs.size() + names_.outputs.size();
  list.ranks.resize(count);
  list.pointers.resize(count);
  if (!callbacks_.Try<CustomOpInferShapeFunc>(kCustomOpPropInferShape, kName, count,
                                              list.ranks.data(), list.pointers.data())) {
    // Few callbacks are written for unknown inputs. They are asked again when more is known.
    callbacks_.RequireSuccess(!std::ranges::all_of(arguments, &Shape::known), kName);
    return Split(WithOutputs(std::move(inputs), Shape()));
  }

  const bool zero_is_unknown =
      CurrentShapeMode() == ShapeMode::kLegacy && std::ranges::all_of(arguments, HasLegacyForm);
  std::vector<Shape> shapes(count);
  for (size_t i = 0; i < count; ++i) {
    const int rank = list.ranks[i];
    const int* const sizes = list.pointers[i];
    if (rank < 0 || (rank == 0 && zero_is_unknown)) continue;
    callbacks_.Expect(rank == 0 || sizes != nullptr, kName, "gave no sizes for shape ", i);
    Dims dims(sizes, sizes + rank);
    for (int64_t& size : dims) {
      callbacks_.Expect(size >= kUnknownDim, kName, "gave the size ", size);
      if (size == 0 && zero_is_unknown) size = kUnknownDim;
    }
    shapes[i] = dims;
  }
  return Split(std::move(shapes));
}

PerArray<DType> CustomProperties::Infer(std::vector<DType> inputs) const {
  constexpr std::string_view kName = "InferType";
  const auto is_unknown = [](DType dtype) { return dtype == DType::kUnknown; };
  const bool is_known = std::ranges::none_of(inputs, is_unknown);
  std::vector<DType> dtypes = WithOutputs(std::move(inputs), DType::kUnknown);
  if (!callbacks_.Has(kCustomOpPropInferType)) {
    const auto first = std::ranges::find_if_not(dtypes, is_unknown);
    if (first != dtypes.end()) dtypes = std::vector(dtypes.size(), *first);
    return Split(std::move(dtypes));
  }
  std::vector<int> codes = CodesOf(dtypes);
  if (!callbacks_.Try<CustomOpInferTypeFunc>(kCustomOpPropInferType, kName, std::ssize(codes),
                                             codes.data())) {
    callbacks_.RequireSuccess(!is_known, kName);
    return Split(std::move(dtypes));
  }
  for (size_t i = 0; i < codes.size(); ++i) {
    dtypes[i] = DTypeFromCode(codes[i]).value_or(DType::kUnknown);
    callbacks_.Expect(static_cast<int>(dtypes[i]) == codes[i], kName, "gave ", codes[i],
                      ", which is the code of no dtype");
  }
  return Split(std::move(dtypes));
}

StorageTypes CustomProperties::StorageTypesOf(std::span<const int> codes,
                                              std::string_view name) const {
  StorageTypes stypes;
  for (const int code : codes) {
    callbacks_.Expect(code >= -1 && code <= static_cast<int>(StorageType::kCsr), name, "gave ",
                      code, ", which is the code of no storage type");
    stypes.push_back(static_cast<StorageType>(std::max(code, 0)));
  }
  return stypes;
}

PerArray<StorageType> CustomProperties::InferStorage(StorageTypes inputs) const {
  constexpr std::string_view kName = "InferStorageType";
  std::vector<int> codes = CodesOf(WithOutputs(std::move(inputs), StorageType::kUnknown));
  if (callbacks_.Has(kCustomOpPropInferStorageType)) {
    callbacks_.Call<CustomOpInferStorageTypeFunc>(kCustomOpPropInferStorageType, kName,
                                                  std::ssize(codes), codes.data());
  } else {
    std::ranges::fill(codes, 0);
  }
  return Split(StorageTypesOf(codes, kName));
}

GradientStorage CustomProperties::InferGradientStorage(const StorageTypes& output_grads,
                                                       const PerArray<StorageType>& forward) const {
  constexpr std::string_view kName = "BackwardInferStorageType";
  GradientStorage storage = {.output_grads = StorageTypes(output_grads.size(), StorageType::kDense),
                             .input_grads = StorageTypes(num_arguments_, StorageType::kDense)};
  if (!callbacks_.Has(kCustomOpPropBackwardInferStorageType)) return storage;

  std::vector<int> codes;
  std::vector<int> tags;
  const auto add = [&](CustomOpTag role, std::span<const StorageType> stypes) {
    for (size_t i = 0; i < stypes.size(); ++i) {
      if (!IsNeeded(role, i)) continue;
      codes.push_back(static_cast<int>(stypes[i]));
      tags.push_back(role);
    }
  };
  add(kCustomOpOutGrad, output_grads);
  add(kCustomOpInData, std::span(forward.inputs).first(num_arguments_));
  add(kCustomOpOutData, forward.outputs);
  const size_t first_input_grad = codes.size();
  add(kCustomOpInGrad, StorageTypes(num_arguments_, StorageType::kUnknown));
  add(kCustomOpAux, std::span(forward.inputs).subspan(num_arguments_));
  callbacks_.Call<CustomOpBackwardInferStorageTypeFunc>(
      kCustomOpPropBackwardInferStorageType, kName, std::ssize(codes), codes.data(), tags.data());

  const StorageTypes stypes = StorageTypesOf(codes, kName);
  for (size_t i = 0, next = 0; i < output_grads.size(); ++i) {
    if (IsNeeded(kCustomOpOutGrad, i)) storage.output_grads[i] = stypes[next++];
  }
  std::copy_n(stypes.begin() + first_input_grad, num_arguments_, storage.input_grads.begin());
  return storage;
}

std::unique_ptr<CallbackList> CustomProperties::CreateInstance(
    Context context, std::span<const ArraySpec> inputs) const {
  constexpr std::string_view kName = "CreateOperator";
  ShapeList<unsigned> shapes;
  std::vector<int> dtypes;
  for (const ArraySpec& input : inputs) {
    shapes.Add(input.shape);
    dtypes.push_back(static_cast<int>(input.dtype));
  }
  const std::string device = ToString(context);
  return std::make_unique<CallbackList>(op_type(), kName, [&](MXCallbackList* list) {
    return callbacks_.Try<CustomOpCreateFunc>(kCustomOpPropCreateOperator, kName, device.c_str(),
                                              std::ssize(inputs), shapes.pointers.data(),
                                              shapes.ranks.data(), dtypes.data(), list);
  });
}

}  // namespace mxnet::c_api

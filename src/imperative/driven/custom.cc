#include "imperative/driven/custom.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "operator/registry.h"
#include "operator/route.h"

namespace mxnet {
namespace {

struct Factories {
  std::mutex mutex;
  std::map<std::string, CustomFactory> by_name;
  CustomFactory fallback;
};

Factories& TheFactories() {
  static auto* const kFactories = new Factories;  // A client's static destructors may still call.
  return *kFactories;
}

CustomFactory FactoryOf(const std::string& op_type) {
  Factories& factories = TheFactories();
  const std::scoped_lock lock(factories.mutex);
  const auto found = factories.by_name.find(op_type);
  return found != factories.by_name.end() ? found->second : factories.fallback;
}

struct CustomParams {
  std::string op_type;
  std::shared_ptr<const CustomOperator> custom;

  static void Declare(Fields<CustomParams>& fields) {
    fields.Required("op_type", &CustomParams::op_type, "The name that it was registered under.");
  }

  void TakeOtherKeys(const Attrs& others) {
    const CustomFactory factory = FactoryOf(op_type);
    Require(factory != nullptr, "no operator is registered as '", op_type, "'");
    custom = factory(op_type, others);
    Require(!custom->output_names.empty(), op_type, " lists no outputs");
  }
};

const CustomOperator& CustomOf(const OpAttrs& attrs) {
  return *attrs.params<CustomParams>().custom;
}

int CountInputs(const OpAttrs& attrs) { return std::ssize(CustomOf(attrs).input_names); }
int CountOutputs(const OpAttrs& attrs) { return std::ssize(CustomOf(attrs).output_names); }

Indices AuxiliaryStates(const OpAttrs& attrs) {
  Indices states;
  const int first = attrs.num_inputs() - static_cast<int>(CustomOf(attrs).num_auxiliary_states);
  for (int i = first; i < attrs.num_inputs(); ++i) states.push_back(i);
  return states;
}

// An operator that does not take an input as it is stored gets a copy.
NDArrays DriveCustom(const OpAttrs& attrs, std::span<const NDArray> inputs) {
  const CustomOperator& custom = CustomOf(attrs);
  const Specs specs = SpecsOf(inputs);
  if (std::ranges::none_of(specs, &ArraySpec::is_sparse)) return custom.Run(inputs);
  const StorageTypes given = StorageOf(specs);
  const StorageTypes wanted = custom.InferStorage(given).first;
  if (wanted != given) WarnOfFallback(attrs, specs);
  NDArrays operands;
  for (size_t i = 0; i < inputs.size(); ++i) operands.push_back(InStorage(inputs[i], wanted[i]));
  NDArrays outputs = custom.Run(operands);
  const ModeScope unrecorded({});
  for (const int i : attrs.mutated_inputs()) {
    if (wanted[i] != given[i]) CopyInto(operands[i], inputs[i]);
  }
  return outputs;
}

const OperatorFamily kFamily([] {
  Register<CustomParams>("Custom",
                         "An operator registered with mxnet.operator.register or "
                         "MXCustomOpRegister. It gets any other keywords as strings.")
      .Aliases({"_npi_Custom"})
      .Inputs({}, CountInputs)
      .VariadicInputs({"data", "Its arguments, then its auxiliary states."}, "")
      .Outputs({"output"}, nullptr, CountOutputs)
      .Names([](const OpAttrs& attrs, int index) { return CustomOf(attrs).input_names[index]; },
             [](const OpAttrs& attrs, int index) { return CustomOf(attrs).output_names[index]; })
      .MutateInputs(AuxiliaryStates)
      .InferShape([](ShapeInference& shapes) { CustomOf(shapes.attrs).InferShape(shapes); })
      .InferType([](TypeInference& types) { CustomOf(types.attrs).InferType(types); })
      .Drive(DriveCustom)
      .DrivesSparse()
      .MixedPrecision(Precision::kSingle);
});

}  // namespace

StorageTypes StorageOf(std::span<const ArraySpec> specs) {
  StorageTypes stypes;
  for (const ArraySpec& spec : specs) stypes.push_back(spec.stype);
  return stypes;
}

const CustomOperator* FindCustomOperator(const OpAttrs& attrs) {
  return attrs.op().drive == DriveCustom ? &CustomOf(attrs) : nullptr;
}

void RegisterCustomOperator(const std::string& op_type, CustomFactory factory) {
  const std::scoped_lock lock(TheFactories().mutex);
  TheFactories().by_name[op_type] = std::move(factory);
}

void UnregisterCustomOperator(const std::string& op_type) {
  const std::scoped_lock lock(TheFactories().mutex);
  TheFactories().by_name.erase(op_type);
}

void SetFallbackCustomFactory(CustomFactory factory) {
  const std::scoped_lock lock(TheFactories().mutex);
  TheFactories().fallback = std::move(factory);
}

}  // namespace mxnet

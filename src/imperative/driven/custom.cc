#include "imperative/driven/custom.h"

#include <atomic>

#include "operator/registry.h"

namespace mxnet {
namespace {

std::atomic<CustomFactory> installed_factory = nullptr;

struct CustomParams {
  std::string op_type;
  std::shared_ptr<const CustomOperator> custom;

  static void Declare(Fields<CustomParams>& fields) {
    fields.Required("op_type", &CustomParams::op_type, "The name that it was registered under.");
  }

  void TakeOtherKeys(const Attrs& others) {
    const CustomFactory factory = installed_factory;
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

const OperatorFamily kFamily([] {
  Register<CustomParams>("Custom",
                         "An operator registered with mxnet.operator.register. It gets any other "
                         "keywords as strings.")
      .Inputs({}, CountInputs)
      .VariadicInputs({"data", "Its arguments, then its auxiliary states."}, "")
      .Outputs({"output"}, nullptr, CountOutputs)
      .Names([](const OpAttrs& attrs, int index) { return CustomOf(attrs).input_names[index]; },
             [](const OpAttrs& attrs, int index) { return CustomOf(attrs).output_names[index]; })
      .MutateInputs(AuxiliaryStates)
      .InferShape([](ShapeInference& shapes) { CustomOf(shapes.attrs).InferShape(shapes); })
      .InferType([](TypeInference& types) { CustomOf(types.attrs).InferType(types); })
      .Drive([](const OpAttrs& attrs, std::span<const NDArray> inputs) {
        return CustomOf(attrs).Run(inputs);
      });
});

}  // namespace

void SetCustomFactory(CustomFactory factory) { installed_factory = factory; }

}  // namespace mxnet

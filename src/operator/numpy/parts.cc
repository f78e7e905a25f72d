#include "operator/numpy/parts.h"

#include <deque>

namespace mxnet::numpy {
namespace {

// Works out specs, and nothing else.
class SpecBuilder final : public Builder {
 public:
  Value Add(ArraySpec spec) {
    specs_.push_back(std::move(spec));
    return {this, static_cast<int>(specs_.size()) - 1};
  }

  Values Apply(const OpAttrsPtr& attrs, std::span<const Value> inputs) override {
    Specs outputs(attrs->num_outputs());
    InferOutputs(*attrs, SpecsOf(inputs), outputs);
    Values values;
    for (ArraySpec& spec : outputs) values.push_back(Add(std::move(spec)));
    return values;
  }
  const ArraySpec& SpecOf(int id) const override { return specs_[id]; }
  DeviceType processor() const override { return DeviceType::kCpu; }

 private:
  std::deque<ArraySpec> specs_;
};

}  // namespace

void InferShapeByParts(ShapeInference& shapes, FParts parts) {
  SpecBuilder builder;
  Values inputs;
  for (int i = 0; i < shapes.num_inputs(); ++i) {
    if (!shapes.input(i).known()) return;
    inputs.push_back(builder.Add({shapes.input(i), DType::kFloat32}));
  }
  const Values outputs = parts({{shapes.attrs}, builder, inputs});
  for (int i = 0; i < shapes.num_outputs(); ++i) shapes.SetOutput(i, outputs[i].shape());
}

void ComposeByParts(CompositionCall& call, FParts parts) {
  Values inputs;
  for (int i = 0; i < call.attrs.num_inputs(); ++i) inputs.push_back(call.input(i));
  const Values outputs = parts({{call.attrs}, call.builder(), inputs});
  for (int i = 0; i < call.attrs.num_outputs(); ++i) {
    call.Set(i, Cast(outputs[i], call.output_spec(i).dtype));
  }
}

}  // namespace mxnet::numpy

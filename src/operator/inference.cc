#include "operator/inference.h"

#include "operator/common_rules.h"
#include "operator/route.h"
#include "operator/variant.h"

namespace mxnet {
namespace {

bool Merge(Shape& known, const Shape& other) { return known.Merge(other); }

bool Merge(DType& known, DType other) {
  if (known == DType::kUnknown) known = other;
  return other == DType::kUnknown || known == other;
}

template <class Value>
constexpr std::string_view kNoun = std::is_same_v<Value, Shape> ? "shape" : "dtype";

template <class Value>
void MakeAllSame(Inference<Value>& values, Value common) {
  // A disagreement is reported by the second pass, against the first input.
  for (int i = 0; i < values.num_inputs(); ++i) Merge(common, values.input(i));
  for (int i = 0; i < values.num_outputs(); ++i) Merge(common, values.output(i));
  for (int i = 0; i < values.num_inputs(); ++i) values.SetInput(i, common);
  for (int i = 0; i < values.num_outputs(); ++i) values.SetOutput(i, common);
}

template <class Value>
void InferMember(const OpAttrs& attrs, void (*rule)(Inference<Value>&), Value ArraySpec::* member,
                 std::span<const ArraySpec> inputs, std::span<ArraySpec> outputs) {
  SmallVector<Value, 8> values;
  for (const ArraySpec& spec : inputs) values.push_back(spec.*member);
  for (const ArraySpec& spec : outputs) values.push_back(spec.*member);
  Inference<Value> inference(attrs, {values.data(), inputs.size()},
                             {values.data() + inputs.size(), outputs.size()});
  rule(inference);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].*member = std::move(values[inputs.size() + i]);
  }
}

}  // namespace

template <class Value>
void Inference<Value>::SetInput(int index, const Value& value) {
  if (Merge(inputs_[index], value)) return;
  Fail("input ", index, " (", attrs.input_name(index), ") has ", kNoun<Value>, " ", inputs_[index],
       "; expected ", value);
}

template <class Value>
void Inference<Value>::SetOutput(int index, const Value& value) {
  if (Merge(outputs_[index], value)) return;
  Fail("output ", index, " has ", kNoun<Value>, " ", outputs_[index], "; the result has ", value);
}

template class Inference<Shape>;
template class Inference<DType>;

void SameShapes(ShapeInference& shapes) { MakeAllSame(shapes, Shape()); }

void SameTypes(TypeInference& types) { MakeAllSame(types, DType::kUnknown); }

void SameFloatTypes(TypeInference& types) {
  SameTypes(types);
  RequireFloat(types.output());
}

void InferAsOriginal(ShapeInference& shapes, std::string_view original) {
  const Op& op = GetOp(original);
  const auto count = [&](FCount function, size_t fixed) {
    return function != nullptr ? static_cast<size_t>(function(shapes.attrs)) : fixed;
  };
  SmallVector<Shape, 4> inputs(count(op.num_inputs, op.inputs.size()));
  SmallVector<Shape, 4> outputs(count(op.num_outputs, op.output_names.size()));
  for (int i = 0; i < std::ssize(inputs); ++i) inputs[i] = shapes.input(i);
  for (int i = 0; i < std::ssize(outputs); ++i) outputs[i] = shapes.output(i);
  ShapeInference part(shapes.attrs, inputs, outputs);
  op.infer_shape(part);
  for (int i = 0; i < std::ssize(inputs); ++i) shapes.SetInput(i, inputs[i]);
  for (int i = 0; i < std::ssize(outputs); ++i) shapes.SetOutput(i, outputs[i]);
}

void InferOutputs(const OpAttrs& attrs, std::span<const ArraySpec> inputs,
                  std::span<ArraySpec> outputs) {
  const Op& op = attrs.op();
  Blame(op.name, [&] {
    Require(std::ssize(inputs) == attrs.num_inputs(), "got ", inputs.size(), " inputs; expected ",
            attrs.num_inputs());
    InferMember(attrs, op.infer_shape, &ArraySpec::shape, inputs, outputs);
    InferMember(attrs, op.infer_type, &ArraySpec::dtype, inputs, outputs);
    for (ArraySpec& output : outputs) {
      Require(output.shape.known(), "the output's shape is only known as ", output.shape);
      if (output.dtype == DType::kUnknown) output.dtype = DType::kFloat32;
      output.stype = StorageType::kDense;
    }
    const Signature call = {{attrs}, inputs, outputs};
    if (op.makes_sparse || call.is_sparse()) {
      const StorageForm form = StorageFormOf(call);
      for (size_t i = 0; i < form.outputs.size(); ++i) outputs[i].stype = form.outputs[i];
    }
    for (const ArraySpec& output : outputs) output.bytes();  // Throws if it cannot exist.
  });
}

}  // namespace mxnet

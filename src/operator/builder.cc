#include "operator/builder.h"

#include <algorithm>

#include "operator/registry.h"
#include "operator/route.h"
#include "operator/within.h"

namespace mxnet {
namespace {

Value WithScalar(std::string_view name, Value value, double scalar) {
  return Call(name, {value}, {{"scalar", scalar}});
}

// `shape` with leading axes of size 1, up to `rank` axes.
Shape Padded(const Shape& shape, int rank) {
  Require(shape.rank() <= rank, "the shape ", shape, " has more than ", rank, " axes");
  Dims dims(rank - shape.rank(), 1);
  for (const int64_t size : shape) dims.push_back(size);
  return dims;
}

}  // namespace

const ArraySpec& Value::spec() const { return builder->SpecOf(id); }

Values CallAll(std::string_view name, const Values& inputs, Attrs attrs) {
  Require(!inputs.empty() && std::ranges::all_of(inputs, &Value::operator bool), name,
          ": an input is missing");
  const Op& op = GetOp(name);
  if (!op.count_field.empty()) attrs = With(std::move(attrs), {{op.count_field, inputs.size()}});
  // These check no values, and are too many and too quick to spend time on.
  if (!op.is_view && op.channels_last != ElementwiseChannelsLast) MarkAsPart(attrs);
  return inputs[0].builder->Apply(ParseOp(op, std::move(attrs)), inputs);
}

Value Call(std::string_view name, const Values& inputs, Attrs attrs) {
  return CallAll(name, inputs, std::move(attrs))[0];
}

Value operator+(Value left, Value right) { return Call("broadcast_add", {left, right}); }
Value operator-(Value left, Value right) { return Call("broadcast_sub", {left, right}); }
Value operator*(Value left, Value right) { return Call("broadcast_mul", {left, right}); }
Value operator/(Value left, Value right) { return Call("broadcast_div", {left, right}); }
Value operator+(Value left, double right) { return WithScalar("_plus_scalar", left, right); }
Value operator-(Value left, double right) { return WithScalar("_minus_scalar", left, right); }
Value operator*(Value left, double right) { return WithScalar("_mul_scalar", left, right); }
Value operator/(Value left, double right) { return WithScalar("_div_scalar", left, right); }
Value operator+(double left, Value right) { return right + left; }
Value operator-(double left, Value right) { return WithScalar("_rminus_scalar", right, left); }
Value operator*(double left, Value right) { return right * left; }
Value operator/(double left, Value right) { return WithScalar("_rdiv_scalar", right, left); }
Value operator-(Value value) { return Call("negative", {value}); }

Specs SpecsOf(std::span<const Value> values) {
  Specs specs;
  for (const Value value : values) specs.push_back(value.spec());
  return specs;
}

Value Full(Builder& builder, const ArraySpec& spec, double value) {
  if (spec.is_sparse() && value == 0) {
    const Attrs attrs = {{"shape", spec.shape}, {"dtype", spec.dtype}, {"stype", spec.stype}};
    return builder.Apply(ParseOp(GetOp("_zeros_sparse"), attrs), {})[0];
  }
  const Attrs attrs = {{"shape", spec.shape}, {"dtype", spec.dtype}, {"value", value}};
  return builder.Apply(ParseOp(GetOp("_constant"), attrs), {})[0];
}

Value Reshape(Value value, const Shape& shape) {
  return value.shape() == shape ? value : Call("_view", {value}, {{"shape", shape}});
}

Value Cast(Value value, DType dtype) {
  return value.dtype() == dtype ? value : Call("Cast", {value}, {{"dtype", dtype}});
}

Value CastStorage(Value value, StorageType stype) {
  return value.stype() == stype ? value : Call("cast_storage", {value}, {{"stype", stype}});
}

Value Transpose(Value value, const Dims& axes) {
  Dims moved;  // Axes of size 1 can go anywhere without moving an element.
  Dims shape;
  for (const int64_t axis : axes) {
    shape.push_back(value.shape()[NormalizeAxis(axis, value.shape().rank())]);
    if (shape.back() != 1) moved.push_back(NormalizeAxis(axis, value.shape().rank()));
  }
  if (std::ranges::is_sorted(moved)) return Reshape(value, shape);
  return Call("transpose", {value}, {{"axes", axes}});
}

Value BroadcastTo(Value value, const Shape& shape) {
  const Value padded = Reshape(value, Padded(value.shape(), shape.rank()));
  if (padded.shape() == shape) return padded;
  // To broadcast_to, 0 means "keep this size".
  if (shape.size() == 0) {
    return Call("broadcast_like", {padded, Full(*value.builder, {shape, value.dtype()}, 0)});
  }
  return Call("broadcast_to", {padded}, {{"shape", shape}});
}

Value SumTo(Value value, const Shape& shape) {
  if (value.shape() == shape) return value;
  const Shape padded = Padded(shape, value.shape().rank());
  Dims axes;
  for (int axis = 0; axis < padded.rank(); ++axis) {
    if (padded[axis] != value.shape()[axis]) axes.push_back(axis);
  }
  if (!axes.empty()) value = Call("sum", {value}, {{"axis", axes}, {"keepdims", true}});
  return Reshape(value, shape);
}

Saves SavesOf(const OpAttrs& attrs) {
  const Op& op = attrs.op();
  return op.saves_by_params != nullptr ? op.saves_by_params(attrs) : op.saves;
}

GradientCall::GradientCall(Builder& builder, const Signature& signature, const Forward& forward)
    : WithAttrs{signature.attrs},
      builder_(builder),
      signature_(signature),
      forward_(forward),
      saves_(SavesOf(attrs)),
      results_(signature.inputs.size()) {}

Values GradientCall::Differentiate(Builder& builder, const Signature& signature,
                                   const Forward& forward) {
  const Op& op = signature.attrs.op();
  Require(op.gradient != nullptr, op.name, ": the operator has no gradient");
  GradientCall call(builder, signature, forward);
  const auto is_sparse = [](Value grad) { return grad && grad.spec().is_sparse(); };
  const bool tries_sparse =
      op.sparse_gradient != nullptr &&
      (signature.is_sparse() || std::ranges::any_of(forward.grads, is_sparse));
  const WithinScope within(signature.attrs);
  try {
    if (!tries_sparse || !op.sparse_gradient(call)) op.gradient(call);
  } catch (const Error& error) {
    Fail("the gradient of ", NameInErrors(signature.attrs), ": ", error.what());
  }
  return std::move(call.results_);
}

Value GradientCall::input(int index) const {
  Require(saves_.inputs.contains(index), "the rule reads input ", index, " without saving it");
  return forward_.inputs[index];
}

Value GradientCall::output(int index) const {
  Require(saves_.outputs.contains(index), "the rule reads output ", index, " without saving it");
  return forward_.outputs[index];
}

Value GradientCall::grad(int output) const {
  return has_grad(output) ? forward_.grads[output] : Full(builder_, output_spec(output), 0);
}

void GradientCall::Set(int input, Value gradient) {
  const ArraySpec& spec = input_spec(input);
  Require(gradient.shape() == spec.shape && gradient.dtype() == spec.dtype, "the rule gave ",
          gradient.spec(), " for input ", input, ", which is ", spec);
  if (needs(input)) results_[input] = gradient;
}

CompositionCall::CompositionCall(Builder& builder, const OpAttrs& op_attrs,
                                 std::span<const Value> inputs, std::span<const ArraySpec> outputs,
                                 bool is_train)
    : WithAttrs{op_attrs},
      builder_(builder),
      inputs_(inputs),
      outputs_(outputs),
      is_train_(is_train),
      results_(outputs.size()) {}

Values CompositionCall::Expand(Builder& builder, const OpAttrs& attrs,
                               std::span<const Value> inputs, std::span<const ArraySpec> outputs,
                               bool is_train) {
  CompositionCall call(builder, attrs, inputs, outputs, is_train);
  const WithinScope within(attrs);
  Blame(attrs.op().name, [&] {
    CompositionOf({{attrs}, SpecsOf(inputs), outputs})(call);
    for (size_t i = 0; i < outputs.size(); ++i) {
      Require(call.results_[i] && call.results_[i].spec() == outputs[i],
              "the composition does not give ", outputs[i], " for output ", i);
    }
  });
  return std::move(call.results_);
}

bool ElementwiseChannelsLast(ChannelsLastCall& call) {
  bool follows = false;
  for (int i = 0; i < call.attrs.num_inputs(); ++i) {
    if (call.input_spec(i).shape.rank() != call.output_spec(0).shape.rank()) return false;
    follows = follows || call.is_channels_last(i);
  }
  if (!follows) return false;
  Values inputs;
  for (int i = 0; i < call.attrs.num_inputs(); ++i) inputs.push_back(call.channels_last_input(i));
  const Values outputs = CallAll(call.attrs.op().name, inputs, call.attrs.text());
  for (int i = 0; i < call.attrs.num_visible_outputs(); ++i) call.SetChannelsLast(i, outputs[i]);
  return true;
}

}  // namespace mxnet

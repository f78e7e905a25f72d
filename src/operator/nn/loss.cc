// Losses. The "Output" operators return a prediction, but their gradient is that of a loss.
#include <algorithm>
#include <cmath>

#include "kernel/cpu/convert.h"
#include "kernel/cpu/losses.h"
#include "kernel/cpu/softmax.h"
#include "kernel/on_device.h"
#include "operator/common_rules.h"
#include "operator/nn/composing.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct SoftmaxOutputParams {
  enum class Normalization : uint8_t { kNone, kBatch, kValid };

  double grad_scale;
  double ignore_label;
  bool multi_output;
  bool use_ignore;
  bool preserve_shape;
  Normalization normalization;
  bool out_grad;
  double smooth_alpha;

  static void Declare(Fields<SoftmaxOutputParams>& fields) {
    using Self = SoftmaxOutputParams;
    fields.Optional("grad_scale", &Self::grad_scale, "1", "Multiplies the gradient.");
    fields.Optional("ignore_label", &Self::ignore_label, "-1", "The label that is not valid.");
    fields.Optional("multi_output", &Self::multi_output, "False",
                    "Whether the classes lie along axis 1, with a label for each place after it.");
    fields.Optional("use_ignore", &Self::use_ignore, "False",
                    "Whether samples with ignore_label get no gradient.");
    fields.Optional("preserve_shape", &Self::preserve_shape, "False",
                    "Whether the classes lie along the last axis, and not all but the first.");
    fields.Choice("normalization", &Self::normalization, {"null", "batch", "valid"}, "null",
                  "Whether to divide the gradient by the number of samples, or of valid labels.");
    fields.Optional("out_grad", &Self::out_grad, "False",
                    "Whether to multiply by the incoming gradient, and not ignore it.");
    fields.Optional("smooth_alpha", &Self::smooth_alpha, "0",
                    "The probability that is moved from the label to the other classes.");
  }

  void Check() const {
    Require(smooth_alpha >= 0 && smooth_alpha <= 1, "smooth_alpha is ", smooth_alpha,
            "; expected 0 to 1");
  }

  // The middle axis is the classes.
  AxisView View(const Shape& data) const {
    if (multi_output) return AxisView::Of(data, 1);
    if (preserve_shape) return AxisView::Of(data, -1);
    return {data[0], data.Size(1, data.rank()), 1};
  }
};

struct RegressionParams {
  double grad_scale;

  static void Declare(Fields<RegressionParams>& fields) {
    fields.Optional("grad_scale", &RegressionParams::grad_scale, "1", "Multiplies the gradient.");
  }
};

// Any shape will do for the label, if it has the samples and the elements of `usual`.
void InferLooseLabelShape(ShapeInference& shapes, const Shape& usual) {
  const Shape& label = shapes.input(1);
  if (label.known() && !usual.known()) return;
  if (label.known() && label.rank() > 0 && label[0] == usual[0] && label.size() == usual.size()) {
    return;
  }
  shapes.SetInput(1, usual);
}

void InferSoftmaxOutputShape(ShapeInference& shapes) {
  const auto& params = shapes.params<SoftmaxOutputParams>();
  const Shape& data = InferDataShape(shapes, params.multi_output ? 2 : 1);
  // A label of the data's shape holds probabilities, so until that is known, nothing follows.
  if (!data.known() || shapes.input(1) == data) return;
  if (params.multi_output) {
    InferLooseLabelShape(shapes, {data[0], data.Size(2, data.rank())});
  } else {
    shapes.SetInput(1, Dims(data.begin(), data.begin() + std::max(data.rank() - 1, 1)));
  }
}

// Of shape (outer, classes, inner), from labels of shape (outer, 1, inner).
Value OneHot(Value labels, AxisView view, double smoothing) {
  const double others = view.length > 1 ? smoothing / static_cast<double>(view.length - 1) : 0;
  const Value hot = Call("one_hot", {Reshape(labels, {view.outer, view.inner})},
                         {{"depth", view.length},
                          {"on_value", 1 - smoothing},
                          {"off_value", others},
                          {"dtype", labels.dtype()}});
  return Transpose(hot, {0, 2, 1});
}

Value HardLabelGradient(const SoftmaxOutputParams& params, AxisView view, Value prediction,
                        Value label) {
  using enum SoftmaxOutputParams::Normalization;
  Require(label.shape().size() == view.outer * view.inner, "label has shape ", label.shape(),
          " for ", view.outer, " samples; set preserve_shape or multi_output to have several each");
  const Value labels = Reshape(label, {view.outer, 1, view.inner});
  const auto valid = [&] {
    return Call("_not_equal_scalar", {labels}, {{"scalar", std::trunc(params.ignore_label)}});
  };
  Value grad = Reshape(prediction, view.shape()) - OneHot(labels, view, params.smooth_alpha);
  if (params.use_ignore) grad = grad * valid();
  int64_t divisor = view.inner;
  if (params.normalization == kBatch) divisor *= view.outer;
  if (params.normalization == kValid) {
    divisor = 1;
    grad = grad / Call("_maximum_scalar", {SumTo(valid(), {1})}, {{"scalar", 1}});
  }
  return Reshape(divisor != 1 ? grad / static_cast<double>(divisor) : grad, prediction.shape());
}

void SoftmaxOutputGradient(GradientCall& call) {
  const auto& params = call.params<SoftmaxOutputParams>();
  const Value prediction = Widen(call.output());
  const Value label = Widen(call.input(1));
  Value grad = label.shape() == prediction.shape()
                   ? prediction - label
                   : HardLabelGradient(params, params.View(prediction.shape()), prediction, label);
  if (params.grad_scale != 1) grad = grad * params.grad_scale;
  if (params.out_grad) grad = grad * Widen(call.grad());
  call.Set(0, Cast(grad, call.input_spec(0).dtype));
}

void InferCrossEntropyShape(ShapeInference& shapes) {
  shapes.SetInput(1, Shape::OfRank(1));
  shapes.SetInput(0, {shapes.input(1)[0], kUnknownDim});
  shapes.SetInput(1, {shapes.input(0)[0]});
  shapes.SetOutput(0, {1});
}

void CrossEntropyKernel(const KernelCall& call) {
  const Tensor& data = call.inputs[0];
  const storage::Buffer room = call.scratch.Take(data.bytes());
  const Tensor logs = {room.data(), data.shape, data.dtype};
  OnDevice<cpu::Softmax>(AxisView::Of(data.shape, 1), {.logarithm = true}, data, logs);
  OnDevice<cpu::NegativeLogLikelihood>(logs, call.inputs[1], call.outputs[0]);
}

void CrossEntropyGradient(GradientCall& call) {
  const Value data = call.input(0);
  const Value hot = OneHot(call.input(1), AxisView::Of(data.shape(), 1), 0);
  call.Set(0, (Call("softmax", {data}) - Reshape(hot, data.shape())) * call.grad());
}

void InferRegressionShape(ShapeInference& shapes) {
  const Shape& data = InferDataShape(shapes, 1);
  if (!data.known()) return;
  const bool is_column = data.rank() == 2 && data[1] == 1 && shapes.input(1).rank() != 2;
  InferLooseLabelShape(shapes, is_column ? Shape{data[0]} : data);
}

void IdentityKernel(const KernelCall& call) {
  OnDevice<cpu::Copy>(call.inputs[0], call.outputs[0]);
}

void LogisticKernel(const KernelCall& call) {
  OnDevice<cpu::Logistic>(call.inputs[0], call.outputs[0]);
}

template <bool kAbsolute>
void RegressionGradient(GradientCall& call) {
  const Shape& shape = call.output_spec().shape;
  Value error = call.output() - Reshape(call.input(1), shape);
  // As in MXNet, no error at all counts as too low.
  if (kAbsolute) error = (Call("_greater_scalar", {error}, {{"scalar", 0}}) * 2) - 1;
  const auto per_sample = static_cast<double>(shape.Size(1, shape.rank()));
  call.Set(0, error * (call.params<RegressionParams>().grad_scale / per_sample));
}

OpDefinition RegisterRegression(std::string_view name, std::string_view doc, FCompute kernel,
                                FGradient gradient) {
  return Register<RegressionParams>(name, doc)
      .Inputs({{"data", "The scores."}, {"label", "The targets."}})
      .InferShape(InferRegressionShape)
      .InferType(SameFloatTypes)
      .Compute(kernel)
      .Portable({.takes_halves = true})
      .WidenHalves()
      .InplaceOption({0})
      .Gradient({.inputs = {1}, .outputs = {0}}, gradient)
      .DefeatsLossScaling()
      .MixedPrecision(Precision::kSingle);
}

const OperatorFamily kFamily([] {
  Register<SoftmaxOutputParams>("SoftmaxOutput",
                                "Softmax, with the gradient of the cross-entropy loss.")
      .Aliases({"Softmax"})
      .Inputs({{"data", "The scores."},
               {"label", "The right classes, or probabilities in the shape of the data."}})
      .InferShape(InferSoftmaxOutputShape)
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) {
        const Tensor& data = call.inputs[0];
        OnDevice<cpu::Softmax>(call.params<SoftmaxOutputParams>().View(data.shape), {}, data,
                               call.outputs[0]);
      })
      .Portable({.takes_halves = true})
      .WidenHalves()
      .InplaceOption({0})
      .Gradient({.inputs = {1}, .outputs = {0}}, SoftmaxOutputGradient)
      .DefeatsLossScaling()
      .MixedPrecision(Precision::kSingle);

  Register("softmax_cross_entropy",
           "The sum of -log(softmax(data)) at the labels. A probability counts as at least 1e-8.")
      .Inputs({{"data", "The scores, a row for each sample."}, {"label", "The right classes."}})
      .InferShape(InferCrossEntropyShape)
      .InferType(SameFloatTypes)
      .Compute(CrossEntropyKernel)
      .Portable({.waits = Always})
      .WidenHalves()
      .ResourceRequest(NeedsScratch)
      .Gradient({.inputs = {0, 1}}, CrossEntropyGradient)
      .MixedPrecision(Precision::kSingle);

  RegisterRegression("LinearRegressionOutput",
                     "The data, with the gradient of half of each sample's mean squared error.",
                     IdentityKernel, RegressionGradient<false>)
      .Aliases({"_sparse_LinearRegressionOutput"});
  RegisterRegression("MAERegressionOutput",
                     "The data, with the gradient of each sample's mean absolute error.",
                     IdentityKernel, RegressionGradient<true>)
      .Aliases({"_sparse_MAERegressionOutput"});
  RegisterRegression("LogisticRegressionOutput",
                     "The sigmoid, with the gradient of each sample's mean cross-entropy.",
                     LogisticKernel, RegressionGradient<false>)
      .Aliases({"_sparse_LogisticRegressionOutput"});
});

}  // namespace
}  // namespace mxnet

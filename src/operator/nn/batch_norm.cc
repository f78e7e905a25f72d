// BatchNorm, and its fused gradient.
#include "operator/nn/batch_norm.h"

#include <cmath>

#include "kernel/cpu/batch_norm.h"
#include "kernel/cpu/convert.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/common_rules.h"
#include "operator/fused.h"
#include "operator/nn/batch_norm_params.h"
#include "operator/shorthands.h"

namespace mxnet {
namespace {

using namespace batch_norm_places;

struct GradientParams {
  int64_t axis;
  bool batch_statistics;
  std::optional<double> eps;

  static void Declare(Fields<GradientParams>& fields) {
    fields.Required("axis", &GradientParams::axis, "The axis of the channels.");
    fields.Required("batch_statistics", &GradientParams::batch_statistics,
                    "Whether the statistics came from the data.");
    fields.Optional("eps", &GradientParams::eps, "None",
                    "That of BatchNorm. It changes no result, but a GPU needs it to use cuDNN.");
  }
  void Check() const {
    Require(eps.value_or(0) >= 0, "eps is ", eps.value_or(0), "; expected at least 0");
  }
};

// In both operators, output 0 and the first `kImages` inputs are like the data. The rest have a
// value for each channel.
template <class Params, int kImages>
void InferShapes(ShapeInference& shapes) {
  for (int i = 0; i < kImages; ++i) shapes.SetOutput(0, shapes.input(i));
  for (int i = 0; i < kImages; ++i) shapes.SetInput(i, shapes.output());
  const Shape& data = shapes.output();
  const Shape channels = {data.has_rank()
                              ? data[NormalizeAxis(shapes.params<Params>().axis, data.rank())]
                              : kUnknownDim};
  for (int i = kImages; i < shapes.num_inputs(); ++i) shapes.SetInput(i, channels);
  for (int i = 1; i < shapes.num_outputs(); ++i) shapes.SetOutput(i, channels);
}

template <int kImages>
void InferTypes(TypeInference& types) {
  for (int i = 0; i < kImages; ++i) types.SetOutput(0, types.input(i));
  for (int i = 0; i < kImages; ++i) types.SetInput(i, types.output());
  const DType dtype = types.output();
  RequireFloat(dtype);
  for (int i = kImages; i < types.num_inputs(); ++i) types.SetInput(i, ComputeDType(dtype));
  for (int i = 1; i < types.num_outputs(); ++i) types.SetOutput(i, ComputeDType(dtype));
}

// For gradient rules: values as (outer, channels, inner) or (1, channels, 1), in the compute type.
class ChannelAlgebra {
 public:
  ChannelAlgebra(GradientCall& call, int64_t axis)
      : call_(call), view_(AxisView::Of(call.input_spec(0).shape, axis)) {}

  double count() const { return static_cast<double>(view_.outer * view_.inner); }
  Value Image(Value value) const { return Reshape(Widen(value), view_.shape()); }
  Value Channels(Value value) const { return Reshape(value, {1, view_.length, 1}); }
  Value Sum(Value value) const { return SumTo(value, {1, view_.length, 1}); }
  void Set(int input, Value gradient) const {
    call_.Set(input, As(gradient, call_.input_spec(input)));
  }

 private:
  GradientCall& call_;
  AxisView view_;
};

// Adds what flows back through the statistics, as outputs. Higher orders depend on this.
void SetDataGradient(GradientCall& call, Value through_output) {
  const ChannelAlgebra algebra(call, call.params<BatchNormParams>().axis);
  const Value inverse_std = algebra.Channels(call.output(kInverseStd));
  const Value centered = algebra.Image(call.input(kData)) - algebra.Channels(call.output(kMean));
  const Value slope =
      algebra.Channels(call.grad(kInverseStd)) * inverse_std * inverse_std * inverse_std;
  const Value through_statistics =
      (algebra.Channels(call.grad(kMean)) - (centered * slope)) / algebra.count();
  algebra.Set(kData, algebra.Image(through_output) + through_statistics);
}

void BatchNormGradient(GradientCall& call) {
  const auto& params = call.params<BatchNormParams>();
  const bool uses_batch = params.UsesBatch(call.is_train());
  const Value gamma =
      params.fix_gamma ? Full(call.builder(), call.input_spec(kGamma), 1) : call.input(kGamma);
  Attrs attrs = {{"axis", params.axis}, {"batch_statistics", uses_batch}};
  if (call.builder().processor() == DeviceType::kGpu && !params.cudnn_off) {
    attrs.emplace_back("eps", params.eps);
  }
  const Values grads =
      CallAll("_batch_norm_gradient",
              {call.grad(), call.input(kData), gamma, call.output(kMean), call.output(kInverseStd)},
              std::move(attrs));
  if (uses_batch && (call.has_grad(kMean) || call.has_grad(kInverseStd))) {
    SetDataGradient(call, grads[0]);
  } else {
    call.Set(kData, grads[0]);
  }
  if (!params.fix_gamma) call.Set(kGamma, grads[1]);
  call.Set(kBeta, grads[2]);
}

// With normal = (data - mean) * inverse_std, the fused gradient computes
//   beta_grad = sum(grad),  gamma_grad = sum(grad * normal),
//   data_grad = gamma * inverse_std * residual,
// where residual = grad - (beta_grad + normal * gamma_grad) / count for the batch's statistics, and
// is just grad for fixed ones. Below, d_x is the gradient that reaches x.
void SecondGradient(GradientCall& call) {
  const auto& params = call.params<GradientParams>();
  const ChannelAlgebra algebra(call, params.axis);
  const Value grad = algebra.Image(call.input(0));
  const Value centered = algebra.Image(call.input(1)) - algebra.Channels(call.input(3));
  const Value gamma = algebra.Channels(call.input(2));
  const Value inverse_std = algebra.Channels(call.input(4));
  const Value normal = centered * inverse_std;
  const Value d_data_grad = algebra.Image(call.grad(0));
  const Value d_residual = d_data_grad * (gamma * inverse_std);

  Value residual = grad;
  Value d_gamma_grad = algebra.Channels(call.grad(1));
  Value d_beta_grad = algebra.Channels(call.grad(2));
  Value d_normal;
  if (params.batch_statistics) {
    const auto mean = [&](Value value) { return algebra.Sum(value) / algebra.count(); };
    const Value slope = mean(grad * normal);
    residual = grad - mean(grad) - (normal * slope);
    d_gamma_grad = d_gamma_grad - mean(d_residual * normal);
    d_beta_grad = d_beta_grad - mean(d_residual);
    d_normal = (grad * d_gamma_grad) - (d_residual * slope);
  } else {
    d_normal = grad * d_gamma_grad;
  }
  const Value d_scale = algebra.Sum(d_data_grad * residual);
  const Value d_centered = d_normal * inverse_std;
  algebra.Set(0, d_residual + d_beta_grad + (normal * d_gamma_grad));
  algebra.Set(1, d_centered);
  algebra.Set(2, d_scale * inverse_std);
  algebra.Set(3, -algebra.Sum(d_centered));
  algebra.Set(4, (d_scale * gamma) + algebra.Sum(d_normal * centered));
}

bool BatchNormChannelsLast(ChannelsLastCall& call) {
  const int rank = call.input_spec(kData).shape.rank();
  if (!call.is_channels_last(kData) ||
      NormalizeAxis(call.params<BatchNormParams>().axis, rank) != 1) {
    return false;
  }
  Values inputs = {call.channels_last_input(kData)};
  for (int i = kGamma; i <= kMovingVariance; ++i) inputs.push_back(call.input(i));
  const Values outputs = CallAll("BatchNorm", inputs, With(call.attrs.text(), {{"axis", -1}}));
  call.SetChannelsLast(0, outputs[0]);
  for (int i = 1; i < call.attrs.num_visible_outputs(); ++i) call.Set(i, outputs[i]);
  return true;
}

template <class T>
void MoveTowards(const Tensor& target, const BatchNormParams& params, const Tensor& moving) {
  T* values = moving.data<T>();
  const T* targets = target.data<T>();
  for (int64_t c = 0; c < moving.shape[0]; ++c) {
    values[c] = static_cast<T>(params.Moved(values[c], targets[c]));
  }
}

// The inputs are gamma, beta, the moving statistics, and perhaps a bias that is added first.
void AffineKernel(const KernelCallEx& call) {
  const auto& params = call.params<BatchNormParams>();
  const auto input = [&](size_t index) {
    return index < call.inputs.size() ? call.inputs[index].tensor().data<float>() : nullptr;
  };
  const float* const gamma = input(0);
  const float* const beta = input(1);
  const float* const mean = input(2);
  const float* const variance = input(3);
  const float* const bias = input(4);
  auto* const scale = call.outputs[0].tensor().data<float>();
  auto* const shift = call.outputs[1].tensor().data<float>();
  const auto eps = static_cast<float>(params.eps);
  const int64_t channels = call.outputs[0].size();
  for (int64_t c = 0; c < channels; ++c) {
    scale[c] = (params.fix_gamma ? 1 : gamma[c]) / std::sqrt(variance[c] + eps);
    shift[c] = beta[c] + (((bias != nullptr ? bias[c] : 0) - mean[c]) * scale[c]);
  }
}

const OperatorFamily kFamily([] {
  RegisterFused<BatchNormParams>("fused:batch_norm_affine",
                                 "The scale and shift that a fixed BatchNorm amounts to.",
                                 AffineKernel);

  Register<BatchNormParams>(
      "BatchNorm",
      "Normalises each channel, then scales by gamma and adds beta. Training uses the batch's mean "
      "and variance, and moves the moving statistics towards them; inference uses those.")
      .Aliases({"_npx_batch_norm"})
      .Inputs({{"data", "The batch."},
               {"gamma", "The scale of each channel."},
               {"beta", "The offset of each channel."},
               {"moving_mean", "The running mean.", R"(["zero", {}])"},
               {"moving_var", "The running variance.", R"(["one", {}])"}})
      .Outputs({"output", "mean", "var"},
               [](const OpAttrs& attrs) {
                 return attrs.params<BatchNormParams>().output_mean_var ? 3 : 1;
               })
      .InferShape(InferShapes<BatchNormParams, 1>)
      .InferType(InferTypes<1>)
      .Compute([](const KernelCall& call) {
        RunBatchNorm(call, [](const BatchNormForward& forward) { cpu::BatchNorm(forward); });
      })
      .WidenHalves()
      .ResourceRequest(NeedsScratch)
      .MutateInputsInTraining([](const OpAttrs&) { return Indices{kMovingMean, kMovingVariance}; })
      .Gradient({.inputs = {kData, kGamma}, .outputs = {kMean, kInverseStd}}, BatchNormGradient)
      .ChannelsLast(BatchNormChannelsLast)
      .MixedPrecision(Precision::kSingle, {kGamma, kBeta});

  Register<GradientParams>("_batch_norm_gradient",
                           "The gradients of BatchNorm for its data, gamma and beta.")
      .Inputs({{"grad", "The gradient of the output."},
               {"data", "The batch."},
               {"gamma", "The scale of each channel."},
               {"mean", "The mean that was used."},
               {"inverse_std", "1 / sqrt(variance + eps), for the variance that was used."}})
      .Outputs({"data", "gamma", "beta"})
      .InferShape(InferShapes<GradientParams, 2>)
      .InferType(InferTypes<2>)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::BatchNormGradient>(BatchNormBackwardOf(call));
      })
      .Portable({.takes_halves = true})
      .WidenHalves()
      .Gradient({.inputs = Slots::All()}, SecondGradient);
});

}  // namespace

bool IsFixedOnLastAxis(const OpAttrs& attrs, const Shape& data, bool is_train) {
  const auto& params = attrs.params<BatchNormParams>();
  return !params.UsesBatch(is_train) && NormalizeAxis(params.axis, data.rank()) == data.rank() - 1;
}

void RunBatchNorm(const KernelCall& call, FunctionRef<void(const BatchNormForward&)> kernel) {
  const auto& params = call.params<BatchNormParams>();
  const bool uses_batch = params.UsesBatch(call.is_train);
  const Tensor& data = call.inputs[kData];
  const Tensor& mean = call.outputs[kMean];
  const Tensor& variance = call.outputs[kInverseStd];  // Until the end.
  Tensor gamma = call.inputs[kGamma];
  storage::Buffer ones;
  if (params.fix_gamma) {
    ones = call.scratch.Take(gamma.bytes());
    gamma.address = ones.data();
    cpu::Fill(gamma, Scalar::Integer(1));
  }
  if (!uses_batch) {
    cpu::Copy(call.inputs[kMovingMean], mean);
    cpu::Copy(call.inputs[kMovingVariance], variance);
  }
  kernel({AxisView::Of(data.shape, params.axis), params.eps, uses_batch, data, gamma,
          call.inputs[kBeta], mean, variance, call.outputs[0]});
  DispatchReal(data.dtype, [&]<class T>(T) {
    if (uses_batch && data.size() > 0) {  // An empty batch says nothing of the statistics.
      MoveTowards<T>(mean, params, call.inputs[kMovingMean]);
      MoveTowards<T>(variance, params, call.inputs[kMovingVariance]);
    }
    for (T& value : std::span(variance.data<T>(), variance.size())) {
      value = static_cast<T>(1 / std::sqrt(value + params.eps));
    }
  });
}

BatchNormBackward BatchNormBackwardOf(const KernelCall& call) {
  const auto& params = call.params<GradientParams>();
  const auto inputs = call.inputs;
  return {AxisView::Of(inputs[0].shape, params.axis),
          params.batch_statistics,
          inputs[0],
          inputs[1],
          inputs[2],
          inputs[3],
          inputs[4],
          call.outputs[0],
          call.outputs[1],
          call.outputs[2],
          params.eps};
}

}  // namespace mxnet

// BatchNorm in training, fused with what follows it. The forward operators leave "coefficients" for
// the backward ones: a row each of means, scales, shifts and inverse deviations.
#include <cmath>

#include "kernel/cpu/tiled/batch_norm.h"
#include "operator/fused.h"
#include "operator/inference.h"
#include "operator/nn/batch_norm_params.h"

namespace mxnet {
namespace {

struct FusedParams : BatchNormParams {
  bool has_relu;
  Dims kernel;
  Dims stride;
  Dims pad;

  static void Declare(Fields<FusedParams>& fields) {
    BatchNormParams::Declare(fields);
    fields.Optional("has_relu", &FusedParams::has_relu, "False", "Whether a ReLU follows.");
    fields.Optional("kernel", &FusedParams::kernel, "()", "That of a max pooling that follows.");
    fields.Optional("stride", &FusedParams::stride, "()", "The pooling's, for each axis.");
    fields.Optional("pad", &FusedParams::pad, "()", "The pooling's, for each axis.");
  }

  Pooling Between(const Shape& data, const Shape& pooled) const {
    Pooling pooling;
    pooling.batch = data[0];
    pooling.channels = data[data.rank() - 1];
    pooling.channels_last = true;
    pooling.rank = data.rank() - 2;
    for (int i = 0; i < pooling.rank; ++i) {
      pooling.axis(i) = {data[i + 1], pooled[i + 1], kernel[i], stride[i], 1, pad[i]};
    }
    return pooling;
  }
};

float* FloatsOf(const NDArray& array) { return array.tensor().data<float>(); }

class Coefficients {
 public:
  explicit Coefficients(const NDArray& array)
      : channels_(array.shape()[1]), rows_(FloatsOf(array)) {}

  int64_t channels() const { return channels_; }
  float* mean() const { return rows_; }
  float* scale() const { return rows_ + channels_; }
  float* shift() const { return rows_ + (2 * channels_); }
  float* inverse_std() const { return rows_ + (3 * channels_); }

  cpu::Normalized On(const NDArray& data) const {
    return {data.size() / channels_, channels_, FloatsOf(data), mean(), scale(), shift()};
  }

 private:
  int64_t channels_;
  float* rows_;
};

// The call starts with BatchNorm's inputs. Its outputs start with BatchNorm's and the coefficients.
cpu::Normalized Measure(const KernelCallEx& call) {
  const auto& params = call.params<FusedParams>();
  const Coefficients coefficients(call.outputs[3]);
  const cpu::Normalized batch = coefficients.On(call.inputs[0]);
  const float* const gamma = FloatsOf(call.inputs[1]);
  const float* const beta = FloatsOf(call.inputs[2]);
  float* const moving_mean = FloatsOf(call.inputs[3]);
  float* const moving_variance = FloatsOf(call.inputs[4]);
  float* const mean = FloatsOf(call.outputs[1]);
  float* const spread = FloatsOf(call.outputs[2]);  // The variance, and then its inverse root.
  cpu::MeasureChannels(batch.data, batch.pixels, batch.channels, mean, spread);
  for (int64_t c = 0; c < batch.channels; ++c) {
    const double inverse_std = 1 / std::sqrt(spread[c] + params.eps);
    coefficients.mean()[c] = mean[c];
    coefficients.scale()[c] = static_cast<float>((params.fix_gamma ? 1 : gamma[c]) * inverse_std);
    coefficients.shift()[c] = beta[c];
    moving_mean[c] = static_cast<float>(params.Moved(moving_mean[c], mean[c]));
    moving_variance[c] = static_cast<float>(params.Moved(moving_variance[c], spread[c]));
    spread[c] = coefficients.inverse_std()[c] = static_cast<float>(inverse_std);
  }
  return batch;
}

// A sixth input is a residual.
void ForwardKernel(const KernelCallEx& call) {
  cpu::Normalize(Measure(call), call.inputs.size() > 5 ? FloatsOf(call.inputs[5]) : nullptr,
                 call.params<FusedParams>().has_relu, FloatsOf(call.outputs[0]));
}

cpu::PoolingRecord RecordIn(std::span<const NDArray> arrays) {
  return {arrays[0].tensor().data<uint8_t>(), FloatsOf(arrays[1])};
}

// The last two outputs are the pooling's record.
void PoolKernel(const KernelCallEx& call) {
  cpu::NormalizeAndPool(
      Measure(call),
      call.params<FusedParams>().Between(call.inputs[0].shape(), call.outputs[0].shape()),
      FloatsOf(call.outputs[0]), RecordIn(call.outputs.last(2)));
}

// The gradients take the output's gradient, the data and the coefficients, and their last outputs
// are those of _batch_norm_gradient.
cpu::BatchNormGrads GradsOf(const KernelCallEx& call) {
  const auto grads = call.outputs.last(3);
  return {FloatsOf(grads[0]), FloatsOf(grads[1]), FloatsOf(grads[2])};
}

// A fourth input is the ReLU's output. The first output is then the gradient of its input.
void GradientKernel(const KernelCallEx& call) {
  const Coefficients coefficients(call.inputs[2]);
  const cpu::Normalized batch = coefficients.On(call.inputs[1]);
  const float* const grad = FloatsOf(call.inputs[0]);
  if (call.inputs.size() > 3) {
    cpu::NormalizeAndAddGradient(batch, coefficients.inverse_std(), grad, FloatsOf(call.inputs[3]),
                                 FloatsOf(call.outputs[0]), GradsOf(call));
  } else {
    cpu::NormalizeGradient(batch, coefficients.inverse_std(), grad,
                           call.params<FusedParams>().has_relu, GradsOf(call));
  }
}

// The last two inputs are the pooling's record.
void PoolGradientKernel(const KernelCallEx& call) {
  const Coefficients coefficients(call.inputs[2]);
  cpu::NormalizeAndPoolGradient(
      coefficients.On(call.inputs[1]), coefficients.inverse_std(), FloatsOf(call.inputs[0]),
      call.params<FusedParams>().Between(call.inputs[1].shape(), call.inputs[0].shape()),
      RecordIn(call.inputs.last(2)), GradsOf(call));
}

void RestoreKernel(const KernelCallEx& call) {
  cpu::Normalize(Coefficients(call.inputs[1]).On(call.inputs[0]), nullptr, true,
                 FloatsOf(call.outputs[0]));
}

Indices MovingStatistics(const OpAttrs& /*attrs*/) { return {3, 4}; }

OpDefinition Define(std::string_view name, std::string_view doc, FComputeEx kernel) {
  return RegisterFused<FusedParams>(name, doc, kernel).WidenHalves();
}

const OperatorFamily kFamily([] {
  Define("fused:batch_norm", "BatchNorm, and perhaps a sum and a ReLU.", ForwardKernel)
      .MutateInputsInTraining(MovingStatistics)
      .InplaceOption({0, 5});
  Define("fused:batch_norm_gradient", "The gradients of fused:batch_norm.", GradientKernel)
      .InplaceOption({0});

  Define("fused:batch_norm_pool", "BatchNorm, ReLU and max pooling.", PoolKernel)
      .MutateInputsInTraining(MovingStatistics);
  Define("fused:batch_norm_pool_gradient", "The gradients of fused:batch_norm_pool.",
         PoolGradientKernel);
  // Called outside its plan, so it infers its output.
  Define("fused:batch_norm_relu", "What fused:batch_norm_pool pooled.", RestoreKernel)
      .Inputs({{"data", "The batch."}, {"coefficients", "Those that were left for the gradient."}})
      .InferShape([](ShapeInference& shapes) { shapes.SetOutput(0, shapes.input(0)); })
      .InferType([](TypeInference& types) { types.SetOutput(0, types.input(0)); });
});

}  // namespace
}  // namespace mxnet

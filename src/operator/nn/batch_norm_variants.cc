// The other operators that MXNet has for batch normalisation, written with BatchNorm.
#include "operator/common_rules.h"
#include "operator/nn/composing.h"
#include "operator/nn/sync_batch_norm_params.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

constexpr int kInputs = 5;
constexpr int kOutputs = 3;

void InferShapes(ShapeInference& shapes, int64_t axis) {
  const Shape& data = InferDataShape(shapes, 1);
  const Shape channels = {data.has_rank() ? data[NormalizeAxis(axis, data.rank())] : kUnknownDim};
  for (int i = 1; i < kInputs; ++i) shapes.SetInput(i, channels);
  for (int i = 1; i < kOutputs; ++i) shapes.SetOutput(i, channels);
  InferUnusedOutputs(shapes, kOutputs);
}

Values Normalize(const CompositionCall& call, const BasicBatchNormParams& params) {
  Values inputs;
  for (int i = 0; i < kInputs; ++i) inputs.push_back(call.input(i));
  return CallAll("BatchNorm", inputs,
                 {{"eps", params.eps},
                  {"momentum", params.momentum},
                  {"fix_gamma", params.fix_gamma},
                  {"use_global_stats", params.use_global_stats},
                  {"output_mean_var", params.output_mean_var},
                  {"axis", params.axis},
                  {"cudnn_off", params.cudnn_off}});
}

// The last output is the variance itself, where BatchNorm's is 1 / sqrt(variance + eps).
void ComposeWithVariance(CompositionCall& call, const BasicBatchNormParams& params) {
  const Values outputs = Normalize(call, params);
  call.Set(0, outputs[0]);
  if (!params.output_mean_var) {
    SetUnusedOutputs(call, 1);
    return;
  }
  call.Set(1, outputs[1]);
  call.Set(2, Call("relu", {(1 / Call("square", {outputs[2]})) - params.eps}));
}

// In a job with peers, distributed/sync_batch_norm.cc trains it instead.
void ComposeSync(CompositionCall& call) {
  const auto& params = call.params<SyncBatchNormParams>();
  Require(params.ndev == 1 || !call.is_train() || params.use_global_stats, "ndev is ", params.ndev,
          ", but sharing a batch's statistics between one process's contexts is not supported; "
          "give each device a rank of its own, or train on one context with ndev=1");
  ComposeWithVariance(call, params);
}

void ComposeRelu(CompositionCall& call) {
  const auto& params = call.params<BatchNormParams>();
  const Values outputs = Normalize(call, params);
  call.Set(0, Call("relu", {outputs[0]}));
  const int visible = call.attrs.num_visible_outputs();
  for (int i = 1; i < visible; ++i) call.Set(i, outputs[i]);
  SetUnusedOutputs(call, visible);
}

template <class Params>
int CountVisible(const OpAttrs& attrs) {
  return attrs.params<Params>().output_mean_var ? kOutputs : 1;
}

template <class Params>
OpDefinition RegisterVariant(std::string_view name, std::string_view doc) {
  return Register<Params>(name, doc)
      .Inputs({{"data", "The batch."},
               {"gamma", "The scale of each channel."},
               {"beta", "The offset of each channel."},
               {"moving_mean", "The running mean.", R"(["zero", {}])"},
               {"moving_var", "The running variance.", R"(["one", {}])"}})
      .Outputs({"output", "mean", "var"}, CountVisible<Params>)
      .InferShape([](ShapeInference& shapes) { InferShapes(shapes, shapes.params<Params>().axis); })
      .InferType([](TypeInference& types) { GetOp("BatchNorm").infer_type(types); })
      .MutateInputsInTraining([](const OpAttrs&) { return Indices{3, 4}; })
      .MixedPrecision(Precision::kSingle, {1, 2});
}

const OperatorFamily kFamily([] {
  RegisterVariant<BasicBatchNormParams>("BatchNorm_v1",
                                        "BatchNorm along axis 1, as old graphs name it.")
      .Compose([](CompositionCall& call) {
        ComposeWithVariance(call, call.params<BasicBatchNormParams>());
      });

  RegisterVariant<SyncBatchNormParams>(
      "_contrib_SyncBatchNorm",
      "BatchNorm along axis 1. In a job, training joins the ranks' batches.")
      .Compose(ComposeSync);

  RegisterVariant<BatchNormParams>("_contrib_BatchNormWithReLU", "BatchNorm, and then ReLU.")
      .Outputs({"output", "mean", "var", "workspace"}, CountVisible<BatchNormParams>)
      .Compose(ComposeRelu);
});

}  // namespace
}  // namespace mxnet

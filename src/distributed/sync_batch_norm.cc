// SyncBatchNorm in a job with peers: BatchNorm on the ranks' batches joined, with one collective in
// each direction. The loss is the sum of the ranks' losses, and each rank gets its own share of the
// gradients of gamma and beta, to be summed like those of any parameter.
#include "distributed/collectives.h"
#include "distributed/job.h"
#include "imperative/eager_builder.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "imperative/tape.h"
#include "operator/nn/batch_norm.h"
#include "operator/nn/composing.h"
#include "operator/nn/sync_batch_norm_params.h"
#include "operator/registry.h"

namespace mxnet::distributed {
namespace {

using namespace batch_norm_places;
using Params = SyncBatchNormParams;

constexpr int kVariance = kInverseStd;  // This operator gives that in its place.

std::string NameOf(std::string_view what, const Params& params) {
  return Text("the ", what, " of SyncBatchNorm '", params.key, "'");
}

Value Stack(const Values& rows) { return Call("stack", rows, {{"num_args", rows.size()}}); }

Value Row(Value rows, int index) {
  return Reshape(Between(rows, 0, index, index + 1), {rows.shape()[1]});
}

// (data - mean) / sqrt(variance + eps) * gamma + beta in one pass, with no gradient for the mean.
Value Normalized(const Values& inputs, double eps) {
  return Call("BatchNorm", inputs,
              {{"eps", eps}, {"fix_gamma", false}, {"use_global_stats", true}});
}

// Every rank's loss depends on the sum, so its gradient is a sum over the ranks too.
class SumOverRanks final : public TapeFunction {
 public:
  explicit SumOverRanks(std::string name) : name_(std::move(name)) {}

  static NDArray Of(const NDArray& term, const std::string& name) {
    NDArray sum(term.spec(), term.context());
    AllReduce({&term, 1}, {&sum, 1}, Reduction::kSum, {&name, 1});
    if (ShouldRecord({&term, 1})) {
      Record(std::make_unique<SumOverRanks>(name), {&term, 1}, {&sum, 1});
    }
    return sum;
  }

  NDArrays Backward(const BackwardRequest& request) override {
    return {Of(request.output_grads[0], name_)};
  }

 private:
  std::string name_;
};

// For each channel, in float64.
struct Statistics {
  Value count;
  Value mean;
  Value variance;
};

// This rank's, as rows. With no momentum, BatchNorm leaves the variance in the moving one.
Value MeasureOwn(Value data, const ArraySpec& channels) {
  const auto filled = [&](double value) { return Full(*data.builder, channels, value); };
  const Value variance = filled(0);
  const Value ones = filled(1);
  const Value mean = CallAll("BatchNorm", {data, ones, ones, filled(0), variance},
                             {{"momentum", 0}, {"cudnn_off", true}})[kMean];
  const int64_t count = data.shape().size() / std::max<int64_t>(channels.shape[0], 1);
  return Stack({Full(*data.builder, {channels.shape, DType::kFloat64}, static_cast<double>(count)),
                Cast(mean, DType::kFloat64), Cast(variance, DType::kFloat64)});
}

// Ranks exchange variances about their own means. Sums of squares would cancel if a mean is large.
Statistics MeasureAll(EagerBuilder& builder, Value own, const std::string& name) {
  const NDArray& shard = builder.ArrayOf(own);
  const int64_t channels = own.shape()[1];
  const NDArray gathered({{ThisWorld().size, 3, channels}, own.dtype()}, shard.context());
  AllGather(shard, {&gathered, 1}, {&name, 1});
  const Value all = builder.Add(gathered);
  const Value counts = Between(all, 1, 0, 1);
  const Value means = Between(all, 1, 1, 2);
  const auto total = [&](Value terms) { return Reshape(Sum(terms, 0), {channels}); };
  const Value count = total(counts);
  const Value shares = counts / Call("_maximum_scalar", {count}, {{"scalar", 1}});
  const Value mean = total(shares * means);
  return {count, mean, total(shares * (Between(all, 1, 2, 3) + Call("square", {means - mean})))};
}

class Gradient final : public TapeFunction {
 public:
  struct Saved {
    NDArray data;
    NDArray gamma;  // Ones, if it is fixed.
    NDArray count;
    NDArray mean;
    NDArray variance;
  };

  Gradient(Params params, Saved saved) : params_(std::move(params)), saved_(std::move(saved)) {}

  // It is written with operators that have gradients, and so has any order.
  NDArrays Backward(const BackwardRequest& request) override {
    const TapeNode& node = *request.node;
    EagerBuilder builder(node.contexts[0]);
    const auto arriving = [&](int output) {
      const NDArray& grad = request.output_grads[output];
      return grad ? CastStorage(builder.Add(grad), StorageType::kDense)
                  : Full(builder, node.outputs[output], 0);
    };
    // Wide, since the data's gradient is a difference of two terms that may be much larger.
    const Value data = Widen(builder.Add(Reattached(saved_.data, node.inputs[kData])));
    const Value gamma = builder.Add(
        params_.fix_gamma ? saved_.gamma : Reattached(saved_.gamma, node.inputs[kGamma]));
    const Value mean = builder.Add(Reattached(saved_.mean, {request.node, kMean}));
    const Value variance = builder.Add(Reattached(saved_.variance, {request.node, kVariance}));
    const Value inverse_std = Call("rsqrt", {variance + params_.eps});

    // First as if the statistics were constants.
    const Values grads =
        CallAll("_batch_norm_gradient", {Widen(arriving(0)), data, gamma, mean, inverse_std},
                {{"axis", 1}, {"batch_statistics", false}});
    NDArrays results(node.inputs.size());
    if (!params_.fix_gamma) results[kGamma] = builder.ArrayOf(grads[kGamma]);
    results[kBeta] = builder.ArrayOf(grads[kBeta]);
    if (!request.needs[kData]) return results;

    // An element moves the mean by 1 / count, and the variance by 2 * (element - mean) / count.
    const Value scale = gamma * inverse_std;
    const Value own = Stack({arriving(kMean) - (scale * grads[kBeta]),
                             (2 * arriving(kVariance)) - (scale * inverse_std * grads[kGamma])});
    const Value all =
        builder.Add(SumOverRanks::Of(builder.ArrayOf(own), NameOf("gradients", params_))) /
        Cast(builder.Add(saved_.count), own.dtype());
    const Value through_statistics = Line(data, mean, Row(all, 1), Row(all, 0));
    results[kData] = builder.ArrayOf(Cast(grads[kData] + through_statistics, saved_.data.dtype()));
    return results;
  }

 private:
  // (data - center) * slope + offset, along each channel.
  static Value Line(Value data, Value center, Value slope, Value offset) {
    if (!ThreadMode().is_recording) {
      return Normalized({data, slope, offset, center, Full(*data.builder, center.spec(), 1)}, 0);
    }
    Dims sizes(data.shape().rank(), 1);
    sizes[1] = data.shape()[1];
    const Shape channels(sizes);
    return ((data - Reshape(center, channels)) * Reshape(slope, channels)) +
           Reshape(offset, channels);
  }

  Params params_;
  Saved saved_;
};

NDArrays Train(const OpAttrs& attrs, Arrays inputs) {
  const auto& params = attrs.params<Params>();
  const int ranks = ThisWorld().size;
  Require(params.ndev == 1 || params.ndev == ranks, "ndev is ", params.ndev,
          "; expected 1 or the number of ranks, which is ", ranks,
          ". Each rank trains it on one context");
  const bool is_recorded = ShouldRecord(inputs);
  const ModeScope unrecorded({.is_recording = false, .is_training = true});
  EagerBuilder builder(inputs[kData].context());
  const ArraySpec& channels = inputs[kGamma].spec();
  const Value data = builder.Add(inputs[kData]);
  const Value gamma = params.fix_gamma ? Full(builder, channels, 1) : builder.Add(inputs[kGamma]);
  const Statistics batch =
      MeasureAll(builder, MeasureOwn(data, channels), NameOf("statistics", params));
  const Value mean = Cast(batch.mean, channels.dtype);
  const Value variance = Cast(batch.variance, channels.dtype);
  const Value output =
      Normalized({data, gamma, builder.Add(inputs[kBeta]), mean, variance}, params.eps);

  // In place, so that they outlive a failure. An empty batch says nothing of them.
  const Value rate = Call("sign", {batch.count}) * (1 - params.momentum);
  const auto move = [&](const NDArray& moving, Value target) {
    const Value step = (target - Cast(builder.Add(moving), target.dtype())) * rate;
    AddInto(builder.ArrayOf(Cast(step, moving.dtype())), moving.Detached());
  };
  move(inputs[kMovingMean], batch.mean);
  move(inputs[kMovingVariance], batch.variance);

  NDArrays outputs = {builder.ArrayOf(output), builder.ArrayOf(mean), builder.ArrayOf(variance)};
  if (!is_recorded) return outputs;
  const Gradient::Saved saved = {inputs[kData].Detached(), builder.ArrayOf(gamma).Detached(),
                                 builder.ArrayOf(batch.count), outputs[kMean], outputs[kVariance]};
  Record(std::make_unique<Gradient>(params, saved), inputs, outputs);
  outputs[0].tape().node->op = ParseOp(attrs.op(), attrs.text());
  return outputs;
}

NDArrays Drive(const OpAttrs& attrs, Arrays inputs) {
  Specs specs(attrs.num_outputs());
  InferOutputs(attrs, SpecsOf(inputs), specs);
  if (ThreadMode().is_training) return Train(attrs, inputs);

  EagerBuilder builder(inputs[kData].context());
  Values values;
  for (const NDArray& input : inputs) values.push_back(builder.Add(input));
  NDArrays outputs;
  for (const Value value : CompositionCall::Expand(builder, attrs, values, specs, false)) {
    outputs.push_back(builder.ArrayOf(value));
  }
  return outputs;
}

const KernelFamily kFamily([] {
  Extend("_contrib_SyncBatchNorm").Drive(Drive).DrivesIf([](const OpAttrs& attrs) {
    return HasPeers() && !attrs.params<Params>().use_global_stats;
  });
});

}  // namespace
}  // namespace mxnet::distributed

#include "executor/passes/batch_norms.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "executor/passes/dead_steps.h"
#include "executor/passes/fusion.h"
#include "kernel/cpu/tiled/convolution.h"
#include "kernel/cpu/tiled/maxima.h"
#include "operator/fused.h"
#include "operator/nn/batch_norm_params.h"
#include "operator/nn/pooling.h"

namespace mxnet {
namespace {

constexpr int kNoStep = StepIndex::kNoStep;
// With fewer, most of each vector would be empty.
constexpr int64_t kFewestChannels = 4;

// What all the chains work on.
struct Phases {
  Program& program;
  StepIndex forward;
  StepIndex backward;
  std::unordered_set<int> outputs;
  ValueIds& saved;
  std::vector<Step> restorations = {};
};

bool IsFusable(const Step& step, const Program& program) {
  const auto& params = step.attrs->params<BatchNormParams>();
  const ArraySpec& data = program.SpecOf(step.inputs[0]);
  const int last = data.shape.rank() - 1;
  return params.UsesBatch(program.is_train()) && ComputeDType(data.dtype) == DType::kFloat32 &&
         NormalizeAxis(params.axis, last + 1) == last && data.shape.size() > 0 &&
         data.shape[last] >= kFewestChannels;
}

// One BatchNorm and the steps that join it. The fused step takes the BatchNorm's place.
class Chain {
 public:
  Chain(Phases& phases, int position)
      : phases_(phases),
        forward_(phases.forward),
        backward_(phases.backward),
        position_(position),
        fused_(*forward_.at(position)),
        attrs_(fused_.attrs->text()),
        data_(fused_.inputs[0]) {}

  void Run() {
    coefficients_ = AddValue({{4, SpecOf(fused_.inputs[1]).shape[0]}, DType::kFloat32});
    fused_.outputs.push_back(coefficients_);
    TakeSum();
    TakeRelu();
    FindGradient();
    const bool pools = TakePooling();
    fused_.attrs = Parse(pools ? "fused:batch_norm_pool" : "fused:batch_norm");
    forward_.Replace(position_, {fused_});
    if (gradient_ == kNoStep) return;
    phases_.saved.push_back(coefficients_);
    if (pools) {
      FusePoolGradient();
    } else {
      FuseGradient();
    }
  }

 private:
  const ArraySpec& SpecOf(int id) const { return phases_.program.SpecOf(id); }
  int AddValue(const ArraySpec& spec) { return phases_.program.AddValue(spec).id; }
  OpAttrsPtr Parse(std::string_view name, const Attrs& more = {}) const {
    return ParseOp(GetFusedOp(name), With(attrs_, more));
  }
  int result() const { return fused_.outputs[0]; }

  // The step there, if its inputs could as well be read earlier.
  const Step* Movable(int position) const {
    const Step* const step = forward_.at(position);
    return step != nullptr && forward_.AreSteady(step->inputs) ? step : nullptr;
  }

  void Absorb(int position) {
    fused_.outputs[0] = forward_.at(position)->outputs[0];
    forward_.Remove(position);
  }

  void TakeSum() {
    const int next = forward_.SoleReaderOf(result());
    const Step* const step = Movable(next);
    if (step == nullptr || !IsPlainSum(*step, phases_.program)) return;
    const int residual = step->inputs[step->inputs[0] == result() ? 1 : 0];
    if (forward_.WriterOf(residual) >= position_) return;
    fused_.inputs.push_back(residual);
    has_residual_ = true;
    Absorb(next);
  }

  void TakeRelu() {
    const int next = forward_.SoleReaderOf(result());
    const Step* const step = Movable(next);
    const auto bounds = step != nullptr ? BoundsOf(*step) : std::nullopt;
    has_relu_ = bounds && bounds->first == 0 && std::isinf(bounds->second);
    if (!has_relu_) return;
    attrs_.emplace_back("has_relu", true);
    Absorb(next);
  }

  // The backward step of that name which sets `grad`, given the result as its second input.
  int GradientStep(int grad, std::string_view name) const {
    const int position = backward_.WriterOf(grad);
    return backward_.Is(position, name) && backward_.at(position)->inputs[1] == result() ? position
                                                                                         : kNoStep;
  }
  int GradAt(int position) const { return backward_.at(position)->inputs[0]; }
  bool HasPrivateGrad(int position) const {
    return backward_.SoleReaderOf(GradAt(position)) == position;
  }

  void FindGradient() {
    for (const int reader : backward_.ReadersOf(fused_.outputs[1])) {
      if (backward_.Is(reader, "_batch_norm_gradient") &&
          backward_.at(reader)->inputs[1] == data_) {
        gradient_ = reader;
      }
    }
    if (gradient_ != kNoStep && has_relu_) {
      relu_gradient_ = GradientStep(GradAt(gradient_), "_backward_relu");
    }
  }

  // Whether the backward phase can do without the ReLU's output.
  bool FindScatter() {
    const size_t readers = backward_.ReadersOf(result()).size();
    if (gradient_ == kNoStep) return readers == 0;
    if (readers != 2 || relu_gradient_ == kNoStep) return false;
    scatter_ = GradientStep(GradAt(relu_gradient_), "_pooling_scatter");
    return scatter_ != kNoStep && HasPrivateGrad(gradient_) && HasPrivateGrad(relu_gradient_);
  }

  bool TakePooling() {
    const int pooled = result();
    const std::vector<int>& readers = forward_.ReadersOf(pooled);
    if (!has_relu_ || has_residual_ || readers.size() != 1 || !forward_.Is(readers[0], "Pooling") ||
        Movable(readers[0]) == nullptr || phases_.outputs.contains(pooled)) {
      return false;
    }
    const Pooling pooling = PoolingOf(*forward_.at(readers[0])->attrs, SpecOf(pooled).shape);
    if (!pooling.channels_last || !cpu::HasWinners(pooling) || pooling.output_pixels() == 0 ||
        !FindScatter()) {
      return false;
    }
    for (const auto& [key, member] :
         {std::pair("kernel", &WindowAxis::kernel), std::pair("stride", &WindowAxis::stride),
          std::pair("pad", &WindowAxis::pad)}) {
      Dims values;
      for (int i = 0; i < pooling.rank; ++i) values.push_back(pooling.axis(i).*member);
      attrs_.emplace_back(key, values);
    }
    Absorb(readers[0]);
    const int64_t windows = pooling.batch * pooling.output_pixels();
    record_ = {AddValue({{windows, cpu::WinnersPerWindow(pooling.channels)}, DType::kUint8}),
               AddValue(SpecOf(result()))};
    for (const int id : record_) fused_.outputs.push_back(id);
    if (forward_.IsKept(pooled)) {  // It is no output, so it was to be saved.
      phases_.saved.insert(phases_.saved.end(), {data_, coefficients_});
      phases_.restorations.push_back(
          {Parse("fused:batch_norm_relu"), {data_, coefficients_}, {pooled}});
    }
    return true;
  }

  void FusePoolGradient() {
    phases_.saved.insert(phases_.saved.end(), record_.begin(), record_.end());
    const Step step = {Parse("fused:batch_norm_pool_gradient"),
                       {GradAt(scatter_), data_, coefficients_, record_[0], record_[1]},
                       backward_.at(gradient_)->outputs};
    backward_.Remove(scatter_);
    backward_.Remove(relu_gradient_);
    backward_.Replace(gradient_, {step});
  }

  void FuseGradient() {
    const bool takes_relu = relu_gradient_ != kNoStep;
    const int first = takes_relu ? relu_gradient_ : gradient_;
    Step step = {Parse("fused:batch_norm_gradient", {{"has_relu", takes_relu}}),
                 {GradAt(first), data_, coefficients_},
                 {}};
    if (takes_relu && (has_residual_ || !HasPrivateGrad(gradient_))) {
      step.inputs.push_back(result());
      step.outputs.push_back(GradAt(gradient_));
    }
    for (const int id : backward_.at(gradient_)->outputs) step.outputs.push_back(id);
    backward_.Remove(gradient_);
    backward_.Replace(first, {step});
  }

  Phases& phases_;
  StepIndex& forward_;
  StepIndex& backward_;
  int position_;
  Step fused_;
  Attrs attrs_;
  int data_;
  int coefficients_ = kNoValue;
  ValueIds record_;
  bool has_residual_ = false;
  bool has_relu_ = false;
  // Positions in the backward phase.
  int gradient_ = kNoStep;
  int relu_gradient_ = kNoStep;
  int scatter_ = kNoStep;
};

}  // namespace

std::vector<Step> FuseBatchNorms(Program& program, Phase& forward, Phase& backward,
                                 ValueIds& saved) {
  if (!program.is_train() || !tiled::IsEnabled()) return {};
  ValueIds kept = saved;
  kept.insert(kept.end(), forward.results.begin(), forward.results.end());
  Phases phases = {program,
                   StepIndex(program, forward.steps, kept),
                   StepIndex(program, backward.steps, backward.results),
                   {forward.results.begin(), forward.results.end()},
                   saved};
  for (int position = 0; position < phases.forward.size(); ++position) {
    if (phases.forward.Is(position, "BatchNorm") &&
        IsFusable(*phases.forward.at(position), program)) {
      Chain(phases, position).Run();
    }
  }
  std::unordered_set<int> restored;
  for (const Step& step : phases.restorations) restored.insert(step.outputs[0]);
  std::erase_if(saved, [&](int id) { return restored.contains(id); });
  phases.forward.Commit();
  phases.backward.Commit();
  RemoveDeadSteps(backward.steps, backward.results, program);
  return std::move(phases.restorations);
}

}  // namespace mxnet

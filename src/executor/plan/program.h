// A graph lowered to a list of operator calls on numbered values, with every spec known.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "operator/builder.h"

namespace mxnet {

using ValueIds = std::vector<int>;
constexpr int kNoValue = -1;

struct Step {
  OpAttrsPtr attrs;
  Indices inputs;
  Indices outputs;
};

// Each value is set once, by one step or by the caller. Steps are added through Builder.
class Program final : public Builder {
 public:
  explicit Program(bool is_train, DeviceType processor = DeviceType::kCpu)
      : is_train_(is_train), processor_(processor) {}

  bool is_train() const { return is_train_; }
  DeviceType processor() const override { return processor_; }
  bool is_for_gpu() const { return processor_ == DeviceType::kGpu; }
  int num_values() const { return static_cast<int>(specs_.size()); }
  Value value(int id) { return id == kNoValue ? Value() : Value{this, id}; }
  const ArraySpec& SpecOf(int id) const override { return specs_[id]; }
  Specs SpecsOf(const Indices& ids) const;
  // Whether any input or output is.
  bool IsSparse(const Step& step) const;
  bool IsView(const Step& step) const { return step.attrs->op().is_view && !IsSparse(step); }

  // A value that no step sets.
  Value AddValue(const ArraySpec& spec);
  Values Apply(const OpAttrsPtr& attrs, std::span<const Value> inputs) override;
  // For outputs whose specs the inputs alone may not settle.
  Values Apply(const OpAttrsPtr& attrs, std::span<const Value> inputs,
               std::span<const ArraySpec> outputs);

  // What runs, with every composition expanded.
  std::vector<Step>& steps() { return steps_; }
  // What a gradient goes back through. It differs from the steps only where a composition has a
  // rule of its own, and so stays whole.
  const std::vector<Step>& calls() const { return calls_; }

 private:
  bool is_train_;
  DeviceType processor_;
  bool is_inside_call_ = false;
  std::deque<ArraySpec> specs_;  // Growing must not move the specs that were handed out.
  std::vector<Step> steps_;
  std::vector<Step> calls_;
};

// The specs of the outputs of a call on `inputs`.
Specs InferOutputs(const OpAttrs& attrs, std::span<const Value> inputs);

}  // namespace mxnet

#include "executor/passes/fusion.h"
#include "operator/nn/depthwise_block.h"

namespace mxnet {
namespace {

// Only of a step that may move.
std::optional<ConvolutionStage> StageAt(const StepIndex& index, int position) {
  const Step* const step = index.at(position);
  if (step == nullptr || !index.AreSteady(step->inputs)) return std::nullopt;
  const Specs inputs = index.program().SpecsOf(step->inputs);
  const Specs outputs = index.program().SpecsOf(step->outputs);
  return StageOf({{*step->attrs}, inputs, outputs});
}

// Whether the one step's result is nothing but the other's images.
bool Feeds(const StepIndex& index, int from, int to) {
  const int result = index.at(from)->outputs[0];
  return index.SoleReaderOf(result) == to && index.at(to)->inputs[0] == result;
}

void FuseAround(StepIndex& index, int position, const ConvolutionStage& depthwise) {
  std::vector<int> positions;
  std::vector<ConvolutionStage> stages;
  const auto add = [&](int at, const ConvolutionStage& stage) {
    positions.push_back(at);
    stages.push_back(stage);
  };
  const int before = index.WriterOf(index.at(position)->inputs[0]);
  if (const auto stage = StageAt(index, before); stage && stage->is_pointwise() &&
                                                 !stage->epilogue.has_residual &&
                                                 Feeds(index, before, position)) {
    add(before, *stage);
  }
  add(position, depthwise);
  const int after = index.SoleReaderOf(index.at(position)->outputs[0]);
  if (const auto stage = StageAt(index, after); stage && stage->is_pointwise() &&
                                                !depthwise.epilogue.has_residual &&
                                                Feeds(index, position, after)) {
    add(after, *stage);
  }
  if (stages.size() == 1) return;

  Step block = {DepthwiseBlockOf(stages),
                {index.at(positions.front())->inputs[0]},
                index.at(positions.back())->outputs};
  for (const int at : positions) {
    for (const int id : std::span(index.at(at)->inputs).subspan(1)) block.inputs.push_back(id);
    index.Remove(at);
  }
  index.Replace(positions.back(), {std::move(block)});
}

}  // namespace

void FuseDepthwiseBlocks(StepIndex& index) {
  for (int position = 0; position < index.size(); ++position) {
    const auto stage = StageAt(index, position);
    if (stage && stage->is_depthwise()) FuseAround(index, position, *stage);
  }
}

}  // namespace mxnet

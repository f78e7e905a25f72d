// In the graphs that MXNet quantizes without fusing, a convolution gives int32, a second step
// narrows that and a third is the ReLU. The kernel can do all three, and never store the sums.
#include <algorithm>
#include <cmath>

#include "executor/passes/fusion.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

constexpr int kScale = 2;
constexpr int kShift = 3;

bool GivesPlainSums(const StepIndex& index, int position) {
  if (!index.Is(position, "_int8_convolution_last")) return false;
  const Step& step = *index.at(position);
  return ParameterOf<DType>(step, "dtype") == DType::kInt32 && IsPure(step, index) &&
         !ParameterOf<bool>(step, "has_residual") && std::isinf(ParameterOf<double>(step, "low")) &&
         std::isinf(ParameterOf<double>(step, "high"));
}

bool IsRescaleOfOne(const StepIndex& index, int position) {
  return index.Is(position, "_rescale") && IsPure(*index.at(position), index) &&
         !ParameterOf<bool>(*index.at(position), "has_other");
}

void Join(StepIndex& index, int position, int rescale_position) {
  Program& program = index.program();
  Step layer = *index.at(position);
  const Step rescale = *index.at(rescale_position);
  std::vector<Step> steps;
  for (const int place : {kScale, kShift}) {
    const int given = layer.inputs[place];
    layer.inputs[place] = program.AddValue(ArraySpec(program.SpecOf(given))).id;
    steps.push_back(
        {ParseOp(GetOp("broadcast_mul"), {}), {given, rescale.inputs[1]}, {layer.inputs[place]}});
  }
  layer.outputs = rescale.outputs;
  double low = ParameterOf<double>(rescale, "low");
  const double high = ParameterOf<double>(rescale, "high");
  const int next = index.SoleReaderOf(rescale.outputs[0]);
  if (index.Is(next, "relu") && IsPure(*index.at(next), index) && high >= 0) {
    low = std::max(low, 0.0);
    layer.outputs = index.at(next)->outputs;
    index.Remove(next);
  }
  const Attrs result = {
      {"dtype", ParameterOf<DType>(rescale, "dtype")}, {"low", low}, {"high", high}};
  layer.attrs = ParseOp(layer.attrs->op(), With(layer.attrs->text(), result));
  steps.push_back(std::move(layer));
  index.Remove(position);
  index.Replace(rescale_position, std::move(steps));  // Only there is the factor sure to be known.
}

}  // namespace

void FuseRescaledSums(StepIndex& index) {
  for (int position = 0; position < index.size(); ++position) {
    if (!GivesPlainSums(index, position)) continue;
    const int reader = index.SoleReaderOf(index.at(position)->outputs[0]);
    if (IsRescaleOfOne(index, reader)) Join(index, position, reader);
  }
}

}  // namespace mxnet

#include "executor/passes/fusion.h"
#include "kernel/cpu/tiled/convolution.h"
#include "operator/fused.h"
#include "operator/nn/batch_norm.h"

namespace mxnet {
namespace {

bool IsAffine(const StepIndex& index, const Step& step) {
  const Program& program = index.program();
  const ArraySpec& data = program.SpecOf(step.inputs[0]);
  return data.dtype == DType::kFloat32 && data.stype == StorageType::kDense &&
         data.shape.size() > 0 && IsFixedOnLastAxis(*step.attrs, data.shape, program.is_train()) &&
         index.IsUnused(step.outputs[1]) && index.IsUnused(step.outputs[2]);
}

void Replace(StepIndex& index, int position) {
  const Step& step = *index.at(position);
  Program& program = index.program();
  const int scale = program.AddValue(program.SpecOf(step.inputs[1])).id;
  const int shift = program.AddValue(program.SpecOf(step.inputs[1])).id;
  Attrs attrs = {{"has_scale", true}, {"has_shift", true}};
  int result = step.outputs[0];
  const int next = index.SoleReaderOf(result);
  if (const auto bounds = index.at(next) != nullptr ? BoundsOf(*index.at(next)) : std::nullopt) {
    attrs.emplace_back("low", bounds->first);
    attrs.emplace_back("high", bounds->second);
    result = index.at(next)->outputs[0];
    index.Remove(next);
  }
  index.Replace(
      position,
      {{ParseOp(GetFusedOp("fused:batch_norm_affine"), step.attrs->text()),
        Indices(step.inputs.begin() + 1, step.inputs.end()),
        {scale, shift}},
       {ParseOp(GetFusedOp("fused:epilogue"), attrs), {step.inputs[0], scale, shift}, {result}}});
}

}  // namespace

void FuseFixedBatchNorms(StepIndex& index) {
  if (!tiled::IsEnabled()) return;
  for (int position = 0; position < index.size(); ++position) {
    if (index.Is(position, "BatchNorm") && IsAffine(index, *index.at(position)) &&
        index.AreSteady(index.at(position)->outputs)) {
      Replace(index, position);
    }
  }
}

}  // namespace mxnet

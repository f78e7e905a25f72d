// A strided 1x1 convolution reads one pixel in four, or fewer. Where nothing else reads its input,
// as between the stages of the first ResNets, the convolution before it can take the stride
// instead.
#include <algorithm>

#include "executor/passes/fusion.h"
#include "operator/nn/window.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

constexpr std::string_view kInt8 = "_int8_convolution_last";
constexpr int kInt8Residual = 4;
constexpr int64_t kMaxStride = 1 << 16;

// Forward, of channels-last images.
bool IsConvolution(const StepIndex& index, int position) {
  if (index.Is(position, "fused:convolution")) {
    return !ParameterOf<bool>(*index.at(position), "is_reversed");
  }
  return index.Is(position, kInt8) || (index.Is(position, "_convolution") &&
                                       ParameterOf<bool>(*index.at(position), "channels_last"));
}

Dims StrideOf(const Step& step) {
  const Dims stride = ParameterOf<Dims>(step, "stride");
  return stride.empty() ? Dims(ParameterOf<Dims>(step, "kernel").size(), 1) : stride;
}

bool AllAre(const Dims& values, int64_t wanted) {
  return std::ranges::count(values, wanted) == std::ssize(values);
}

// The stride at which all its readers sample the value, if that is all they do with it.
std::optional<Dims> SamplingOf(const StepIndex& index, int value) {
  std::optional<Dims> stride;
  for (const int position : index.ReadersOf(value)) {
    if (!IsConvolution(index, position)) return std::nullopt;
    const Step& reader = *index.at(position);
    if (reader.inputs[0] != value || std::ranges::count(reader.inputs, value) > 1 ||
        !AllAre(ParameterOf<Dims>(reader, "kernel"), 1) ||
        !AllAre(ParameterOf<Dims>(reader, "pad"), 0) ||
        stride.value_or(StrideOf(reader)) != StrideOf(reader)) {
      return std::nullopt;
    }
    stride = StrideOf(reader);
  }
  const bool is_plain = !index.IsKept(value) && index.AreSteady({value});
  return is_plain && stride && !AllAre(*stride, 1) ? stride : std::nullopt;
}

// Where the residual is among the inputs, or -1.
int ResidualOf(const Step& step) {
  const std::string_view name = step.attrs->op().name;
  if (name == "_convolution" || !ParameterOf<bool>(step, "has_residual")) return -1;
  return name == kInt8 ? kInt8Residual : static_cast<int>(step.inputs.size()) - 1;
}

void Change(Step& step, const Attrs& changes) {
  step.attrs = ParseOp(step.attrs->op(), With(step.attrs->text(), changes));
}

void MoveStride(StepIndex& index, int position, const Dims& sampling) {
  Program& program = index.program();
  Step writer = *index.at(position);
  const int whole = writer.outputs[0];
  Dims stride = StrideOf(writer);
  const int rank = static_cast<int>(stride.size());
  ImageShape images = ImageShape::Of("data", program.SpecOf(whole).shape, rank, true);
  for (int i = 0; i < rank; ++i) {
    if (std::max(stride[i], sampling[i]) > kMaxStride) return;
    stride[i] *= sampling[i];
    images.sizes[i] = (images.sizes[i] + sampling[i] - 1) / sampling[i];
  }
  const auto sampled = [&](int like) {
    return program.AddValue({images.Joined(true), program.SpecOf(like).dtype}).id;
  };

  std::vector<Step> steps;
  if (const int place = ResidualOf(writer); place >= 0) {
    Dims step = sampling;
    step.insert(step.begin(), 1);
    Dims end = program.SpecOf(whole).shape.dims();
    end.pop_back();
    const int residual = writer.inputs[place];
    writer.inputs[place] = sampled(residual);
    steps.push_back(
        {ParseOp(GetOp("slice"), {{"begin", Dims(rank + 1, 0)}, {"end", end}, {"step", step}}),
         {residual},
         {writer.inputs[place]}});
  }
  writer.outputs[0] = sampled(whole);
  Change(writer, {{"stride", stride}});
  for (const int at : index.ReadersOf(whole)) {
    Step reader = *index.at(at);
    reader.inputs[0] = writer.outputs[0];
    Change(reader, {{"stride", Dims(rank, 1)}});
    if (!index.Is(at, kInt8)) Change(reader, {{"image", images.sizes}});
    index.Replace(at, {std::move(reader)});
  }
  steps.push_back(std::move(writer));
  index.Replace(position, std::move(steps));
}

}  // namespace

void SkipUnreadPixels(StepIndex& index) {
  for (int position = 0; position < index.size(); ++position) {
    if (!IsConvolution(index, position)) continue;
    if (const auto sampling = SamplingOf(index, index.at(position)->outputs[0])) {
      MoveStride(index, position, *sampling);
    }
  }
}

}  // namespace mxnet

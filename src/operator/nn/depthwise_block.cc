#include "operator/nn/depthwise_block.h"

#include <algorithm>

#include "kernel/cpu/tiled/convolution.h"
#include "kernel/cpu/tiled/depthwise.h"
#include "kernel/cpu/tiled/skipping_product.h"
#include "operator/fused.h"
#include "operator/nn/convolution.h"
#include "operator/nn/convolution_params.h"

namespace mxnet {
namespace {

constexpr std::string_view kName = "fused:depthwise_block";

// The filter is the depthwise stage's.
struct BlockParams : FilterParams {
  bool expands;
  Reals has_scale;
  Reals has_shift;
  Reals has_residual;
  Reals low;
  Reals high;

  static void Declare(Fields<BlockParams>& fields) {
    using Self = BlockParams;
    DeclareWindow(fields);
    DeclareFilters(fields);
    fields.Required("expands", &Self::expands, "Whether a pointwise stage comes first.");
    fields.Required("has_scale", &Self::has_scale, "For each stage's epilogue.");
    fields.Required("has_shift", &Self::has_shift, "For each stage's epilogue.");
    fields.Required("has_residual", &Self::has_residual, "For each stage's epilogue.");
    fields.Required("low", &Self::low, "For each stage's epilogue.");
    fields.Required("high", &Self::high, "For each stage's epilogue.");
  }

  bool projects() const { return low.size() > (expands ? 2U : 1U); }
  EpilogueParams EpilogueOf(size_t stage) const {
    return {has_scale[stage] != 0, has_shift[stage] != 0, has_residual[stage] != 0, low[stage],
            high[stage]};
  }
  cpu::DepthwiseBlock On(const Shape& data, const Shape& output) const {
    ImageShape images = ImageShape::Of("data", data, rank(), true);
    const int64_t input_channels = std::exchange(images.channels, num_filter);
    Convolution convolution = Over(images);
    convolution.channels_last = true;
    return {convolution, input_channels, output[output.rank() - 1]};
  }
};

void BlockKernel(const KernelCallEx& call) {
  const auto& params = call.params<BlockParams>();
  cpu::DepthwiseBlock block = params.On(call.inputs[0].shape(), call.outputs[0].shape());
  std::span<const NDArray> inputs = call.inputs.subspan(1);
  SmallVector<PackedCopy, 3> copies;
  const auto take_stage = [&](const cpu::FilterLayout& layout) -> cpu::DepthwiseBlock::Stage {
    const EpilogueParams epilogue = params.EpilogueOf(copies.size());
    const auto own = std::exchange(inputs, inputs.subspan(1 + epilogue.num_epilogue_inputs()));
    copies.push_back(tiled::PackedPanels(layout, {own[0], !call.is_train}, call.scratch));
    return {copies.back()->data<float>(), epilogue.EpilogueOn(own.subspan(1))};
  };
  if (params.expands) block.expand = take_stage({params.num_filter, block.input_channels, false});
  block.depthwise = take_stage(cpu::FilterLayout(block.convolution));
  if (params.projects()) {
    block.may_skip_zeros =
        block.output_channels >= cpu::PanelsPerGroup() * cpu::Panels(1).full_width &&
        cpu::IsFinite({inputs[0], !call.is_train}, call.scratch);
    block.project = take_stage({block.output_channels, params.num_filter, false});
  }
  cpu::Convolve(block, call.inputs[0].tensor().data<float>(),
                call.outputs[0].tensor().data<float>(), call.scratch);
}

int64_t BlockWork(const Signature& call) {
  const auto& params = call.params<BlockParams>();
  const Shape& data = call.inputs[0].shape;
  const Shape& output = call.outputs[0].shape;
  const int64_t pointwise =
      (params.expands ? data.size() : 0) + (params.projects() ? output.size() : 0);
  return WorkOf(params.On(data, output).convolution) + (pointwise * params.num_filter / 8);
}

const OperatorFamily kFamily([] {
  RegisterFused<BlockParams>(kName, "A depthwise convolution and the pointwise ones around it.",
                             BlockKernel)
      .Work(BlockWork);
});

}  // namespace

bool ConvolutionStage::is_depthwise() const { return cpu::IsDepthwise(convolution); }

bool ConvolutionStage::is_pointwise() const {
  return convolution.groups == 1 &&
         std::ranges::all_of(convolution.axes, [](const WindowAxis& axis) {
           return axis.kernel == 1 && axis.stride == 1 && axis.pad == 0;
         });
}

OpAttrsPtr DepthwiseBlockOf(std::span<const ConvolutionStage> stages) {
  const bool expands = !stages[0].is_depthwise();
  const Convolution& depthwise = stages[expands ? 1 : 0].convolution;
  const auto per_axis = [&](int64_t WindowAxis::* member) {
    Dims values;
    for (int i = 0; i < depthwise.rank; ++i) values.push_back(depthwise.axis(i).*member);
    return values;
  };
  const auto per_stage = [&](auto member) {
    Reals values;
    for (const ConvolutionStage& stage : stages) values.push_back(stage.epilogue.*member);
    return Text("(", Join(values), ")");
  };
  return ParseOp(GetFusedOp(kName), {{"kernel", per_axis(&WindowAxis::kernel)},
                                     {"stride", per_axis(&WindowAxis::stride)},
                                     {"dilate", per_axis(&WindowAxis::dilation)},
                                     {"pad", per_axis(&WindowAxis::pad)},
                                     {"num_filter", depthwise.filters},
                                     {"num_group", depthwise.groups},
                                     {"expands", expands},
                                     {"has_scale", per_stage(&EpilogueParams::has_scale)},
                                     {"has_shift", per_stage(&EpilogueParams::has_shift)},
                                     {"has_residual", per_stage(&EpilogueParams::has_residual)},
                                     {"low", per_stage(&EpilogueParams::low)},
                                     {"high", per_stage(&EpilogueParams::high)}});
}

}  // namespace mxnet

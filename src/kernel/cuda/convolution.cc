#include "kernel/cuda/convolution.h"

#include <algorithm>
#include <atomic>

#include "kernel/cuda/channels.h"
#include "kernel/cuda/item_teams.h"
#include "kernel/cuda/libraries/cudnn_images.h"
#include "kernel/cuda/memory.h"

namespace mxnet::cuda {
namespace {

constexpr std::string_view kHeader = "convolution.cuh";

void ConvolvePlainly(const ConvolutionCall& call) {
  const Convolution& convolution = call.convolution;
  const int64_t per_group = convolution.channels / convolution.groups;
  const auto operand = [&](const Tensor& tensor, int64_t count, int64_t channels,
                           int64_t WindowAxis::* size, bool channels_last) {
    const ImageLayout layout({0, 0, channels_last, Window::kMaxRank, convolution.axes}, count,
                             channels, size);
    ConvolutionOperand described = {tensor.address};
    std::ranges::copy(layout.dims, described.sizes);
    std::ranges::copy(layout.strides, described.strides);
    return described;
  };
  ConvolutionArgs args = {.data = operand(call.data, convolution.batch, convolution.channels,
                                          &WindowAxis::input, convolution.channels_last),
                          .weight = operand(call.weight, convolution.filters, per_group,
                                            &WindowAxis::kernel, convolution.weight_channels_last),
                          .output = operand(call.output, convolution.batch, convolution.filters,
                                            &WindowAxis::output, convolution.channels_last),
                          .filters_per_group = convolution.filters / convolution.groups,
                          .items = call.output.size(),
                          .terms = per_group * convolution.taps(),
                          .result = call.result};
  for (int i = 0; i < Window::kMaxRank; ++i) {
    args.stride[i] = convolution.axes[i].stride;
    args.dilation[i] = convolution.axes[i].dilation;
    args.pad[i] = convolution.axes[i].pad;
  }
  if (call.result == ConvolutionResult::kDataGradient) {
    args.items = call.data.size();
    args.terms = args.filters_per_group * convolution.taps();
  } else if (call.result == ConvolutionResult::kWeightGradient) {
    args.items = call.weight.size();
    args.terms = convolution.batch * convolution.output_pixels();
  }
  const bool sums_images = call.result == ConvolutionResult::kWeightGradient;
  args.teams = TeamsFor(args.items, args.terms, sums_images ? 1 : args.items);
  Launch(kHeader, Instance("ConvolvePlainly", call.data.dtype),
         BlockForEach(args.teams.Blocks(args.items)), args);
}

// Moves the channels of a weight to the other end.
void MoveChannels(const Convolution& convolution, const Tensor& source, bool is_channels_last,
                  const Tensor& target) {
  int64_t rows = convolution.channels / convolution.groups;
  int64_t columns = convolution.taps();
  if (is_channels_last) std::swap(rows, columns);
  Launch(kHeader, Instance("SwapFilterAxes", WordName(ElementSize(source.dtype))),
         GridFor(source.size()),
         SwapAxesArgs{source.address, target.address, source.size(), rows, columns});
}

bool TryCudnn(const ConvolutionCall& call) {
  const Convolution& convolution = call.convolution;
  if (convolution.weight_channels_last == convolution.channels_last || convolution.taps() == 1 ||
      convolution.channels == convolution.groups) {
    return ConvolveByCudnn(call);
  }
  const storage::Buffer weight = Workspace(call.weight.bytes());
  ConvolutionCall matched = call;
  matched.weight.address = weight.data();
  const bool writes_weight = call.result == ConvolutionResult::kWeightGradient;
  if (!writes_weight) {
    MoveChannels(convolution, call.weight, convolution.weight_channels_last, matched.weight);
  }
  if (!ConvolveByCudnn(matched)) return false;
  if (writes_weight)
    MoveChannels(convolution, matched.weight, convolution.channels_last, call.weight);
  return true;
}

void WarnOfPlainKernel(const ConvolutionCall& call) {
  static std::atomic_flag has_warned;
  if (has_warned.test_and_set()) return;
  Warn(Text("cuDNN has no engine that fits in memory for a convolution of ", call.data.dtype,
            " data of shape ", call.data.shape, " with a weight of shape ", call.weight.shape,
            ", so a far slower kernel runs it. CUDNN_LOGLEVEL_DBG=2 CUDNN_LOGDEST_DBG=stderr shows "
            "cuDNN's reasons."));
}

}  // namespace

void Convolve(const ConvolutionCall& call, const Tensor* bias) {
  const bool asks_cudnn = call.allows_cudnn && call.data.size() > 0 && call.output.size() > 0;
  if (!asks_cudnn || !TryCudnn(call)) {
    if (asks_cudnn) WarnOfPlainKernel(call);
    ConvolvePlainly(call);
  }
  if (bias == nullptr) return;
  const AxisView view = AxisView::Of(call.output.shape, call.convolution.channels_last ? -1 : 1);
  if (call.result == ConvolutionResult::kOutput) {
    AddToChannels(view, *bias, call.output);
  } else {
    SumChannels(view, call.output, *bias);
  }
}

}  // namespace mxnet::cuda

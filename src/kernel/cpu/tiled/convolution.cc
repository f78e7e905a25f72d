#include "kernel/cpu/tiled/convolution.h"

#include <algorithm>

#include "base/settings.h"
#include "kernel/cpu/convolution.h"
#include "kernel/cpu/reduce.h"
#include "kernel/cpu/region.h"
#include "kernel/cpu/tiled/depthwise.h"
#include "kernel/cpu/tiled/direct.h"
#include "kernel/cpu/tiled/skipping_product.h"
#include "kernel/cpu/tiled/winograd.h"

namespace mxnet::tiled {
namespace {

using cpu::FilterLayout;
using cpu::Winograd;

Winograd MethodFor(const Convolution& convolution, bool are_filters_kept) {
  return GetSetting(Setting::kUseWinograd) != 0 ? cpu::ChooseWinograd(convolution, are_filters_kept)
                                                : Winograd();
}

Winograd WeightGradientMethod(const Convolution& convolution) {
  const auto suits = [](const WindowAxis& axis) { return axis.kernel == 3 && axis.stride == 1; };
  return suits(convolution.axes[1]) && suits(convolution.axes[2]) ? MethodFor(convolution, false)
                                                                  : Winograd();
}

// The convolution that takes the gradient of the output to that of the data, if the stride is 1.
Convolution Reversed(Convolution convolution) {
  std::swap(convolution.channels, convolution.filters);
  for (WindowAxis& axis : convolution.axes) {
    std::swap(axis.input, axis.output);
    axis.pad = axis.extent() - 1 - axis.pad;
  }
  return convolution;
}

// The images themselves if they are channels-last, and otherwise room for a copy that is.
class ChannelsLast {
 public:
  ChannelsLast(const Convolution& convolution, const Tensor& images, int64_t channels,
               Scratch scratch)
      : images_(images.Reshaped(
            {convolution.batch, channels, images.size() / convolution.batch / channels})),
        is_copy_(!convolution.channels_last && channels > 1 && images_.shape[2] > 1) {
    if (is_copy_) buffer_ = scratch.Take<float>(images.size());
  }

  float* data() const { return is_copy_ ? buffer_.data<float>() : images_.data<float>(); }
  const float* Read() const {
    if (is_copy_) cpu::CopyRegion(images_, Moved(), Copy(), cpu::Region(Moved().shape));
    return data();
  }
  void WriteBack() const {
    if (!is_copy_) return;
    cpu::CopyRegion(Copy(), cpu::Region(Copy().shape).Permute({0, 2, 1}), images_,
                    cpu::Region(images_.shape));
  }

 private:
  cpu::Region Moved() const { return cpu::Region(images_.shape).Permute({0, 2, 1}); }
  Tensor Copy() const { return {buffer_.data(), Moved().shape, DType::kFloat32}; }

  Tensor images_;
  bool is_copy_;
  storage::Buffer buffer_;
};

CacheKey KeyOf(const FilterLayout& layout) {
  CacheKey key;
  key << cpu::Panels(1).full_width << layout.filters << layout.channels << layout.taps
      << layout.filter_stride << layout.channel_stride << layout.tap_stride;
  return key;
}

PackedCopy Packed(const Winograd& method, const Convolution& convolution,
                  const FilterLayout& layout, Weight weight, Scratch scratch) {
  CacheKey key = KeyOf(layout);
  key << method.tile << method.filters << convolution.axes[1].kernel << convolution.axes[1].stride
      << convolution.axes[2].stride;
  return PackedWeight(weight, key, [&] {
    storage::Buffer packed = scratch.Take<float>(PackedSize(method, convolution));
    PackFilters(method, convolution, layout, weight.array.tensor().data<float>(),
                packed.data<float>(), scratch);
    return std::make_shared<const storage::Buffer>(std::move(packed));
  });
}

// A depthwise convolution has a filter for each channel even when it is reversed.
FilterLayout OnePerChannel(FilterLayout layout) {
  layout.filters *= std::exchange(layout.channels, 1);
  layout.filter_stride = layout.taps;
  return layout;
}

void Run(const Convolution& convolution, const FilterLayout& layout, const Tensor& data,
         Weight weight, const cpu::Epilogue& epilogue, const Tensor& output, Scratch scratch) {
  const ChannelsLast inputs(convolution, data, convolution.channels, scratch);
  const ChannelsLast outputs(convolution, output, convolution.filters, scratch);
  const float* const images = inputs.Read();
  if (cpu::IsDepthwise(convolution)) {
    const PackedCopy packed = PackedPanels(OnePerChannel(layout), weight, scratch);
    cpu::Convolve({.convolution = convolution, .depthwise = {packed->data<float>(), epilogue}},
                  images, outputs.data(), scratch);
    outputs.WriteBack();
    return;
  }
  const Winograd method = MethodFor(convolution, weight.is_cacheable());
  // The direct way also puts each infinity and NaN exactly where it belongs.
  if (method.tile == 0 ||
      !cpu::Convolve(method, convolution, images,
                     Packed(method, convolution, layout, weight, scratch)->data<float>(), epilogue,
                     outputs.data(), scratch)) {
    cpu::ConvolveDirectly(convolution, images, PackedPanels(layout, weight, scratch)->data<float>(),
                          cpu::ShouldSkipZeros(convolution, images, weight, scratch), epilogue,
                          outputs.data(), scratch);
  }
  outputs.WriteBack();
}

}  // namespace

bool IsEnabled() {
  return GetSetting(Setting::kUseOneDnn) != 0 && GetSetting(Setting::kUseTiledKernels) != 0;
}

PackedCopy PackedPanels(const FilterLayout& layout, Weight weight, Scratch scratch) {
  return PackedWeight(weight, KeyOf(layout), [&] {
    storage::Buffer packed = scratch.Take<float>(PackedSize(layout));
    PackFilters(layout, cpu::RowOrder::kByTap, weight.array.tensor().data<float>(),
                packed.data<float>());
    return std::make_shared<const storage::Buffer>(std::move(packed));
  });
}

int64_t PackedFilterSize(const Convolution& convolution, bool are_filters_kept) {
  const FilterLayout layout(convolution);
  if (cpu::IsDepthwise(convolution)) return PackedSize(OnePerChannel(layout));
  const Winograd method = MethodFor(convolution, are_filters_kept);
  return method.tile != 0 ? PackedSize(method, convolution) : PackedSize(layout);
}

bool SuitsForward(const Convolution& convolution) {
  // Wider padding than the window would mostly copy zeros.
  const auto is_moderate = [](const WindowAxis& axis) {
    return axis.pad >= 0 && axis.pad < axis.extent() && axis.pad <= (2 * axis.input) + 8;
  };
  return IsEnabled() && (convolution.groups == 1 || cpu::IsDepthwise(convolution)) &&
         std::ranges::all_of(convolution.axes, is_moderate);
}

bool SuitsDataGradient(const Convolution& convolution) {
  return std::ranges::all_of(convolution.axes, [](const auto& axis) { return axis.stride == 1; }) &&
         SuitsForward(Reversed(convolution));
}

bool SuitsWeightGradient(const Convolution& convolution) {
  return IsEnabled() && WeightGradientMethod(convolution).tile != 0;
}

void Convolve(const Convolution& convolution, const Tensor& data, Weight weight,
              const cpu::Epilogue& epilogue, const Tensor& output, Scratch scratch) {
  Run(convolution, FilterLayout(convolution), data, weight, epilogue, output, scratch);
}

void ConvolutionDataGradient(const Convolution& convolution, const Tensor& grad, Weight weight,
                             const cpu::Epilogue& epilogue, const Tensor& data_grad,
                             Scratch scratch) {
  Run(Reversed(convolution), FilterLayout(convolution).Reversed(), grad, weight, epilogue,
      data_grad, scratch);
}

void ConvolutionWeightGradient(const Convolution& convolution, const Tensor& data,
                               const Tensor& grad, const Tensor& weight_grad,
                               const Tensor* bias_grad, Scratch scratch) {
  const ChannelsLast inputs(convolution, data, convolution.channels, scratch);
  const ChannelsLast grads(convolution, grad, convolution.filters, scratch);
  const Winograd method = WeightGradientMethod(convolution);
  if (method.tile == 0 ||
      !cpu::ConvolutionWeightGradient(method, convolution, inputs.Read(), grads.Read(),
                                      weight_grad.data<float>(), scratch)) {
    cpu::ConvolutionWeightGradient(convolution, data, grad, weight_grad, bias_grad, scratch);
  } else if (bias_grad != nullptr) {
    const Shape shape = {grad.size() / convolution.filters, convolution.filters};
    cpu::Reduce(cpu::Reduction::kSum, {grads.data(), shape, DType::kFloat32},
                bias_grad->Reshaped({1, convolution.filters}), scratch);
  }
}

}  // namespace mxnet::tiled

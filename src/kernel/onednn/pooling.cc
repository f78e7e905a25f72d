#include <algorithm>

#include "kernel/onednn/window.h"

namespace mxnet::onednn {
namespace {

bool MeansTheSameToOneDnn(const Pooling& pooling) {
  if (pooling.type != PoolType::kMax && pooling.type != PoolType::kAverage) return false;
  const bool counts_padding = pooling.type == PoolType::kAverage && pooling.counts_padding;
  return std::ranges::all_of(pooling.axes, [&](const WindowAxis& axis) {
    // oneDNN takes no window without data, and would count an overhang as padding.
    return axis.pad < axis.kernel && axis.overhang() < axis.kernel &&
           !(counts_padding && axis.overhang() > axis.pad);
  });
}

Primitive MakePooling(const Pooling& pooling) {
  if (!IsModerate(pooling, pooling.channels) || !MeansTheSameToOneDnn(pooling)) return {};
  using enum dnnl::algorithm;
  const auto average =
      pooling.counts_padding ? pooling_avg_include_padding : pooling_avg_exclude_padding;
  const WindowSizes sizes(pooling, pooling.channels);
  const Desc input = Images(sizes.input, pooling.channels_last);
  const Desc output = Images(sizes.output, pooling.channels_last);
  // Inference, because our gradient finds the maxima again and needs no workspace.
  return {dnnl::pooling_forward::primitive_desc(
              Engine(), dnnl::prop_kind::forward_inference,
              pooling.type == PoolType::kMax ? pooling_max : average, input, output, sizes.strides,
              sizes.kernel, sizes.gaps, sizes.pad_before, sizes.pad_after, Attributes(), true),
          {{DNNL_ARG_SRC, input}},
          {{DNNL_ARG_DST, output}}};
}

}  // namespace

bool Pool(const Pooling& pooling, const Tensor& data, const Tensor& output, Scratch scratch) {
  CacheKey key = KeyOf("pooling", pooling);
  key << pooling.type << pooling.counts_padding;
  return CachedPrimitive(std::move(key), [&] { return MakePooling(pooling); })
      ->Run({data, output}, scratch);
}

}  // namespace mxnet::onednn

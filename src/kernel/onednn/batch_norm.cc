#include "kernel/onednn/primitive.h"

namespace mxnet::onednn {
namespace {

using Flags = dnnl::normalization_flags;

Flags FlagsFor(bool batch_statistics) {
  return Flags::use_scale | Flags::use_shift |
         (batch_statistics ? Flags::none : Flags::use_global_stats);
}

// oneDNN has generated code only for channels that are last; otherwise the plain kernel is several
// times faster. All the data counts as one image, whose bytes must have 32-bit offsets.
bool IsFast(AxisView view) {
  return view.inner == 1 && view.outer * view.length < INT32_MAX / int64_t{sizeof(float)};
}

Desc ImagesOf(AxisView view) { return Dense({1, view.length, 1, view.outer}, 1); }

dnnl::batch_normalization_forward::primitive_desc Forward(const Desc& images, double eps,
                                                          bool batch_statistics) {
  return {Engine(),
          dnnl::prop_kind::forward_training,
          images,
          images,
          static_cast<float>(eps),
          FlagsFor(batch_statistics),
          Attributes(),
          true};
}

Primitive MakeForward(const BatchNormForward& call) {
  const Desc images = ImagesOf(call.view);
  const Desc channels = Dense({call.view.length});
  // The statistics are never reordered, so it does not matter which way they go.
  return {Forward(images, call.eps, call.batch_statistics),
          {{DNNL_ARG_SRC, images},
           {DNNL_ARG_SCALE, channels},
           {DNNL_ARG_SHIFT, channels},
           {DNNL_ARG_MEAN, channels},
           {DNNL_ARG_VARIANCE, channels}},
          {{DNNL_ARG_DST, images}}};
}

// Takes the variance with eps already added.
Primitive MakeBackward(const BatchNormBackward& call) {
  const Desc images = ImagesOf(call.view);
  const Desc channels = Dense({call.view.length});
  const auto forward = Forward(images, 0, call.batch_statistics);
  if (!forward) return {};
  return {dnnl::batch_normalization_backward::primitive_desc(
              Engine(), dnnl::prop_kind::backward, images, images, images, 0,
              FlagsFor(call.batch_statistics), forward, Attributes(), true),
          {{DNNL_ARG_DIFF_DST, images},
           {DNNL_ARG_SRC, images},
           {DNNL_ARG_SCALE, channels},
           {DNNL_ARG_MEAN, channels},
           {DNNL_ARG_VARIANCE, channels}},
          {{DNNL_ARG_DIFF_SRC, images},
           {DNNL_ARG_DIFF_SCALE, channels},
           {DNNL_ARG_DIFF_SHIFT, channels}}};
}

}  // namespace

bool BatchNorm(const BatchNormForward& call, Scratch scratch) {
  if (!IsFast(call.view)) return false;
  CacheKey key;
  key << "batch norm" << call.view.shape() << call.eps << call.batch_statistics;
  return CachedPrimitive(std::move(key), [&] { return MakeForward(call); })
      ->Run({call.data, call.gamma, call.beta, call.mean, call.variance, call.output}, scratch);
}

bool BatchNormGradient(const BatchNormBackward& call, Scratch scratch) {
  if (!IsFast(call.view)) return false;
  const storage::Buffer room = scratch.Take<float>(call.view.length);
  for (int64_t c = 0; c < call.view.length; ++c) {
    const double inverse_std = call.inverse_std.data<float>()[c];
    room.data<float>()[c] = static_cast<float>(1 / (inverse_std * inverse_std));
  }
  const Tensor variance = {room.data(), call.mean.shape, DType::kFloat32};
  CacheKey key;
  key << "batch norm gradient" << call.view.shape() << call.batch_statistics;
  return CachedPrimitive(std::move(key), [&] { return MakeBackward(call); })
      ->Run({call.grad, call.data, call.gamma, call.mean, variance, call.data_grad, call.gamma_grad,
             call.beta_grad},
            scratch);
}

}  // namespace mxnet::onednn

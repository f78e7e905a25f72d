// Without VNNI, oneDNN adds the products of two neighbouring channels in 16 bits, which saturate:
// 2 * 255 * 127 does not fit. So there, float weights are rounded to 64 steps each way, which does.
// Weights that came as int8 must be kept, and get a channel of zeros after each one instead. Signed
// data is made unsigned, since oneDNN would otherwise halve the weights and lose their last bit.
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <utility>

#include "base/parallel.h"
#include "base/settings.h"
#include "kernel/cpu/int8/rescale.h"
#include "kernel/onednn/repeated_step.h"
#include "kernel/onednn/window.h"

namespace mxnet::onednn {
namespace {

constexpr int kSafeLevels = 64;
constexpr int32_t kZeroPoint = 128;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

bool CanSaturate() {
#ifdef __x86_64__
  return !HasIsa(dnnl::cpu_isa::avx512_core_vnni) && !HasIsa(dnnl::cpu_isa::avx2_vnni);
#else
  return false;
#endif
}

// How a call is put to oneDNN.
struct Method {
  explicit Method(const Int8Convolution& call) : shape(call.shape), data_dtype(call.data.dtype) {
    // The depthwise kernels widen first.
    is_depthwise =
        shape.groups > 1 && shape.groups == shape.channels && shape.groups == shape.filters;
    if (CanSaturate()) {
      flips_sign = data_dtype == DType::kInt8;
      data_dtype = DType::kUint8;
      spreads = !is_depthwise && call.weight.dtype == DType::kInt8;
      levels = is_depthwise ? INT8_MAX : kSafeLevels;
    }
    if (spreads) shape.channels *= 2;
    // oneDNN would gather the pixels too, but can overrun its scratch memory in doing so.
    gathers = shape.taps() == 1 && std::ranges::any_of(shape.axes, [](const WindowAxis& axis) {
                return axis.stride > 1;
              });
    for (WindowAxis& axis : shape.axes) {
      if (gathers) axis = {.input = axis.output, .output = axis.output};
      // With a zero point, oneDNN gets windows wrong that hold nothing but padding.
      if (flips_sign) axis.input += 2 * std::exchange(axis.pad, 0);
    }
  }

  bool copies_data() const { return flips_sign || spreads || gathers; }

  Convolution shape;
  DType data_dtype;
  int levels = INT8_MAX;
  bool is_depthwise = false;
  bool flips_sign = false;
  bool spreads = false;
  bool gathers = false;
};

void CopyChannels(const uint8_t* source, int64_t count, uint8_t flip, bool spreads,
                  uint8_t* target) {
  if (!spreads) {
    for (int64_t i = 0; i < count; ++i) target[i] = source[i] ^ flip;
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    target[2 * i] = source[i] ^ flip;
    target[(2 * i) + 1] = 0;
  }
}

storage::Buffer CopyData(const Int8Convolution& call, const Method& method, Scratch scratch) {
  const Convolution& from = call.shape;
  const Convolution& to = method.shape;
  const uint8_t flip = method.flips_sign ? kZeroPoint : 0;
  // Where the data has what the copy has at `place` of an axis, or -1 for padding.
  const auto source_of = [&](int index, int64_t place) {
    const WindowAxis& axis = from.axes[index];
    place = (place * (method.gathers ? axis.stride : 1)) - axis.pad + to.axes[index].pad;
    return place >= 0 && place < axis.input ? place : -1;
  };
  const auto& [depth, height, width] = to.axes;
  const int64_t lines = to.batch * depth.input * height.input;
  const int64_t line_bytes = width.input * to.channels;
  storage::Buffer copy = scratch.Take(lines * line_bytes);
  ParallelFor(lines, 16 + (line_bytes / 4), [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      uint8_t* const target = copy.data<uint8_t>() + (line * line_bytes);
      std::memset(target, flip, line_bytes);
      const int64_t y = source_of(1, line % height.input);
      const int64_t z = source_of(0, line / height.input % depth.input);
      if (y < 0 || z < 0) continue;
      const int64_t plane = (line / height.input / depth.input * from.axes[0].input) + z;
      const uint8_t* const source =
          static_cast<const uint8_t*>(call.data.address) +
          (((plane * from.axes[1].input) + y) * from.axes[2].input * from.channels);
      if (!method.gathers) {
        CopyChannels(source, from.axes[2].input * from.channels, flip, method.spreads,
                     target + ((from.axes[2].pad - width.pad) * to.channels));
        continue;
      }
      for (int64_t x = 0; x < width.input; ++x) {
        if (source_of(2, x) < 0) continue;
        CopyChannels(source + (source_of(2, x) * from.channels), from.channels, flip,
                     method.spreads, target + (x * to.channels));
      }
    }
  });
  return copy;
}

Bounds RangeOf(DType dtype) {
  if (dtype == DType::kUint8) return {0, UINT8_MAX};
  return dtype == DType::kInt8 ? Bounds{INT8_MIN, INT8_MAX} : Bounds{-kInfinity, kInfinity};
}

dnnl::primitive_attr AttributesOf(const Int8Convolution& call, const Method& method) {
  dnnl::primitive_attr attributes = Attributes();
  attributes.set_scales_mask(DNNL_ARG_WEIGHTS, call.shape.groups > 1 ? 0b11 : 0b1);
  if (method.flips_sign) attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
  dnnl::post_ops after;
  if (call.residual) {
    after.append_sum(call.residual->factor, 0, TypeOf(call.residual->values.dtype));
  }
  const auto [low, high] = call.bounds;
  const Bounds anyway = RangeOf(call.output.dtype);
  if (low > anyway.low || high < anyway.high) {
    after.append_eltwise(dnnl::algorithm::eltwise_clip, low, high);
  }
  attributes.set_post_ops(after);
  return attributes;
}

class Int8Primitive {
 public:
  Int8Primitive(const Int8Convolution& call, const Method& method) {
    const Convolution& shape = method.shape;
    if (!IsModerate(call.shape, shape.filters) || !IsModerate(shape, shape.filters)) return;
    const WindowSizes sizes(shape, shape.filters);
    Sizes weight = {shape.filters / shape.groups, shape.channels / shape.groups};
    if (shape.groups > 1) weight.insert(weight.begin(), shape.groups);
    const int channel_axis = static_cast<int>(weight.size()) - 1;
    weight.insert(weight.end(), sizes.kernel.begin(), sizes.kernel.end());
    const Desc data = Images(sizes.input, true, method.data_dtype);
    const Desc output = Images(sizes.output, true, call.output.dtype);
    const Desc per_filter = Dense({shape.filters});
    const dnnl::convolution_forward::primitive_desc descriptor(
        Engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, data,
        AnyLayout(weight, DType::kInt8), per_filter, output, sizes.strides, sizes.gaps,
        sizes.pad_before, sizes.pad_after, AttributesOf(call, method), true);
    if (!descriptor || IsSlow(descriptor)) return;
    // A matrix product would pair a depthwise filter's taps.
    const std::string_view name = descriptor.impl_info_str();
    if (CanSaturate() && method.is_depthwise && name.find("gemm") != std::string_view::npos) return;
    plain_ = Dense(weight, shape.weight_channels_last ? channel_axis : -1, DType::kInt8);
    packed_ = descriptor.weights_desc();
    convolve_.emplace(descriptor,
                      std::vector<RepeatedStep::Port>{
                          {DNNL_ARG_SRC, data},
                          {DNNL_ARG_WEIGHTS, packed_},
                          {DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, per_filter},
                          {DNNL_ARG_BIAS, per_filter},
                          {DNNL_ARG_DST, output},
                          {DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC,
                           method.flips_sign ? Dense({1}, -1, DType::kInt32) : Desc()}});
    const auto blob = packed_.get_blob();
    layout_ << "int8" << shape.weight_channels_last << call.weight.shape << call.weight.dtype
            << std::string_view(reinterpret_cast<const char*>(blob.data()), blob.size());
  }

  bool Run(const Int8Convolution& call, const Method& method, Weight weight,
           Scratch scratch) const {
    if (!convolve_) return false;
    const PackedCopy packed =
        mxnet::PackedWeight(weight, layout_, [&] { return Pack(call, method, scratch); });
    const int64_t filters = call.shape.filters;
    const float* const steps = StepsIn(*packed);
    thread_local std::vector<float> scale;
    scale.resize(filters);
    std::transform(steps, steps + filters, call.scale, scale.begin(), std::multiplies());

    const storage::Buffer copy =
        method.copies_data() ? CopyData(call, method, scratch) : storage::Buffer();
    if (call.residual && call.residual->values.address != call.output.address) {
      std::memcpy(call.output.address, call.residual->values.address, call.output.bytes());
    }
    convolve_->Run({method.copies_data() ? copy.data() : call.data.address, packed->data(),
                    scale.data(), call.shift, call.output.address, &kZeroPoint},
                   scratch);
    return true;
  }

 private:
  // A packed copy ends with the step of each filter.
  int64_t steps_offset() const { return static_cast<int64_t>((packed_.get_size() + 63) / 64 * 64); }
  float* StepsIn(const storage::Buffer& packed) const {
    return reinterpret_cast<float*>(packed.data() + steps_offset());
  }

  PackedCopy Pack(const Int8Convolution& call, const Method& method, Scratch scratch) const {
    const int64_t filters = call.shape.filters;
    auto packed = std::make_shared<const storage::Buffer>(
        scratch.Take(steps_offset() + (filters * int64_t{sizeof(float)})));
    std::fill_n(StepsIn(*packed), filters, 1.0F);
    const storage::Buffer room = scratch.Take(static_cast<int64_t>(plain_.get_size()));
    auto* values = room.data<int8_t>();
    if (call.weight.dtype == DType::kFloat32) {
      cpu::QuantizeRows(call.weight, method.levels, values, StepsIn(*packed));
    } else if (method.spreads) {
      const int64_t run = call.shape.weight_channels_last ? 1 : call.shape.taps();
      const int8_t* const given = call.weight.data<int8_t>();
      std::memset(values, 0, plain_.get_size());
      for (int64_t at = 0; at < call.weight.size(); at += run) {
        std::copy_n(given + at, run, values + (2 * at));
      }
    } else {
      values = call.weight.data<int8_t>();
    }
    Step(dnnl::reorder::primitive_desc(Engine(), plain_, Engine(), packed_, Attributes()))
        .Run({{DNNL_ARG_FROM, {plain_, Engine(), values}},
              {DNNL_ARG_TO, {packed_, Engine(), packed->data()}}},
             scratch);
    return packed;
  }

  std::optional<RepeatedStep> convolve_;
  Desc plain_;
  Desc packed_;
  CacheKey layout_;
};

// oneDNN finds the residual in the output's memory, so their elements must be of one size.
bool CanAddInPlace(const Int8Convolution& call) {
  const DType residual = call.residual->values.dtype;
  return residual == call.output.dtype ||
         (ElementSize(residual) == 1 && ElementSize(call.output.dtype) == 1);
}

bool ConvolveThenAdd(const Int8Convolution& call, Weight weight, Scratch scratch) {
  const storage::Buffer room = scratch.Take<float>(call.output.size());
  Int8Convolution alone = call;
  alone.residual.reset();
  alone.bounds = RangeOf(DType::kFloat32);
  alone.output = {room.data(), call.output.shape, DType::kFloat32};
  if (!Convolve(alone, weight, scratch)) return false;
  cpu::Rescale(std::array{ScaledTensor{alone.output, 1}, *call.residual}, call.bounds, call.output);
  return true;
}

}  // namespace

bool Convolve(const Int8Convolution& call, Weight weight, Scratch scratch) {
  if (call.residual && !CanAddInPlace(call)) return ConvolveThenAdd(call, weight, scratch);
  static auto* const cache = new LruCache<const Int8Primitive>();
  CacheKey key = KeyOf("", call.shape);
  key << call.shape.filters << call.shape.groups << call.shape.weight_channels_last
      << call.data.dtype << call.weight.dtype << call.output.dtype << call.bounds.low
      << call.bounds.high << AvailableThreads();
  if (call.residual) key << call.residual->values.dtype << call.residual->factor;
  const Method method(call);
  return cache
      ->GetOrMake(key, GetSetting(Setting::kPrimitiveCacheSize),
                  [&] { return std::make_shared<const Int8Primitive>(call, method); })
      ->Run(call, method, weight, scratch);
}

}  // namespace mxnet::onednn

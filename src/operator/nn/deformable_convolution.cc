// Deformable convolutions: each tap of each window is read at an offset of its own.
#include "operator/nn/composing.h"
#include "operator/nn/convolution_params.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

constexpr int kOffset = 1;
constexpr int kMask = 2;

struct DeformableParams : FilterParams {
  int64_t num_deformable_group;
  int64_t workspace;
  int64_t im2col_step;
  Layout layout;

  void Check() const {
    FilterParams::Check();
    Require(rank() == 2, "kernel is ", kernel, "; expected a height and a width");
    Require(layout == Layout::kDefault || layout == Layout::kNchw, "layout is ", layout,
            "; expected NCHW");
    Require(num_deformable_group > 0, "num_deformable_group is ", num_deformable_group,
            "; expected at least 1");
  }
};

template <bool kHasMask>
struct Params : DeformableParams {
  static constexpr int kWeight = kHasMask ? 3 : 2;

  static void Declare(Fields<Params>& fields) {
    using Self = DeformableParams;
    DeclareWindow(fields);
    DeclareFilters(fields);
    fields.Optional("num_deformable_group", &Self::num_deformable_group, "1",
                    "The number of groups of channels that have offsets of their own.");
    fields.Optional("workspace", &Self::workspace, "1024",
                    "The megabytes of scratch memory that a GPU may use.");
    fields.Optional("no_bias", &Self::no_bias, "False", "Whether to leave out the bias.");
    if (kHasMask) {
      fields.Optional("im2col_step", &Self::im2col_step, "64",
                      "The number of images that a GPU unfolds at once.");
    }
    DeclareLayout(fields, &Self::layout);
  }
};

void InferShape(ShapeInference& shapes, const DeformableParams& params, int weight) {
  const ImageShape data = ImageShape::Of("data", shapes.input(0), 2, false);
  Require(data.channels == kUnknownDim || data.channels % params.num_deformable_group == 0,
          "data has ", data.channels,
          " channels; expected a multiple of num_deformable_group, "
          "which is ",
          params.num_deformable_group);
  shapes.SetInput(weight, params.WeightShape(data.channels, false));
  if (!params.no_bias) shapes.SetInput(weight + 1, {params.num_filter});
  shapes.SetOutput(0, params.OutputOf(data).Joined(false));
  const auto per_tap = [&](int64_t values) {
    Shape shape = shapes.output();
    shape[1] =
        Shape{params.num_deformable_group, params.kernel[0], params.kernel[1], values}.size();
    return shape;
  };
  shapes.SetInput(kOffset, per_tap(2));
  if (weight > kMask) shapes.SetInput(kMask, per_tap(1));
}

// Where each tap reads along one axis, in the shape (count * deformable groups, taps * windows).
Value Coordinates(const Convolution& convolution, int index, Value offsets) {
  const WindowAxis& axis = convolution.axis(index);
  const auto steps = [&](int64_t count, int64_t step, int place) {
    Shape shape = Dims(offsets.shape().rank(), 1);
    shape[place] = count;
    return Reshape(Arange(*offsets.builder, 0, count, offsets.dtype()), shape) *
           static_cast<double>(step);
  };
  const Value regular =
      steps(axis.kernel, axis.dilation, 1 + index) +
      (steps(axis.output, axis.stride, 4 + index) - static_cast<double>(axis.pad));
  return Reshape(Between(offsets, 3, index, index + 1) + regular,
                 {offsets.shape()[0], convolution.taps() * convolution.output_pixels()});
}

void Compose(CompositionCall& call, const DeformableParams& params, int weight) {
  const ImageShape data = ImageShape::Of("data", call.input(0).shape(), 2, false);
  const Convolution convolution = params.Over(data);
  const int64_t height = convolution.axis(0).output;
  const int64_t width = convolution.axis(1).output;
  const int64_t taps = convolution.taps();
  const int64_t count = data.count * params.num_deformable_group;
  const bool has_mask = weight > kMask;

  const Value images =
      Reshape(Widen(call.input(0)),
              {count, data.channels / params.num_deformable_group, data.sizes[0], data.sizes[1]});
  const Value offsets = Reshape(Widen(call.input(kOffset)),
                                {count, params.kernel[0], params.kernel[1], 2, height, width});
  Value samples =
      Call("_bilinear_sample",
           {images, Coordinates(convolution, 0, offsets), Coordinates(convolution, 1, offsets)},
           {{"image", data.sizes}, {"edge", has_mask ? "fade" : "cut"}});
  if (has_mask) {
    samples = samples * Reshape(Widen(call.input(kMask)), {count, 1, samples.shape()[2]});
  }

  // With the taps as channels, what is left is a convolution of size 1.
  const int64_t depth = params.PerGroup(data.channels) * taps;
  Values inputs = {Reshape(samples, {data.count, data.channels * taps, height, width}),
                   Reshape(Widen(call.input(weight)), {params.num_filter, depth, 1, 1})};
  if (!params.no_bias) inputs.push_back(Widen(call.input(weight + 1)));
  SetResult(call, Call("Convolution", inputs,
                       {{"kernel", Dims{1, 1}},
                        {"num_filter", params.num_filter},
                        {"num_group", params.num_group},
                        {"no_bias", params.no_bias}}));
}

template <class P>
void RegisterDeformable(std::string_view name, std::string_view doc,
                        std::initializer_list<InputInfo> inputs) {
  Register<P>(name, doc)
      .Inputs(inputs,
              [](const OpAttrs& attrs) { return P::kWeight + (attrs.params<P>().no_bias ? 1 : 2); })
      .InferShape(
          [](ShapeInference& shapes) { InferShape(shapes, shapes.params<P>(), P::kWeight); })
      .InferType(SameFloatTypes)
      .Compose([](CompositionCall& call) { Compose(call, call.params<P>(), P::kWeight); })
      .MixedPrecision(Precision::kSingle);
}

const OperatorFamily kFamily([] {
  const InputInfo data = {"data", "The images, of shape (count, channels, height, width)."};
  const InputInfo offset = {
      "offset", "Like the output, with channels for y and x of each tap of each deformable group."};
  const InputInfo mask = {"mask", "Like the output, with a channel for each such tap."};
  const InputInfo weight = {"weight", "Of shape (num_filter, channels / num_group, kernel...)."};
  const InputInfo bias = {"bias", "Of shape (num_filter,)."};

  RegisterDeformable<Params<false>>(
      "_contrib_DeformableConvolution",
      "A convolution whose taps are shifted, and read by bilinear interpolation. A tap outside "
      "[0, size) reads 0.",
      {data, offset, weight, bias});
  RegisterDeformable<Params<true>>(
      "_contrib_ModulatedDeformableConvolution",
      "A convolution whose taps are shifted, read by bilinear interpolation from images that zeros "
      "surround, and multiplied by a mask.",
      {data, offset, mask, weight, bias});
});

}  // namespace
}  // namespace mxnet

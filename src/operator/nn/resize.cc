// The operators that resize images, and the linear map that most of them are written with.
#include <algorithm>

#include "kernel/cpu/resample.h"
#include "kernel/on_device.h"
#include "operator/common_rules.h"
#include "operator/nn/composing.h"
#include "operator/nn/window.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

constexpr std::string_view kResample = "_resample";
constexpr int64_t kLargestSize = INT32_MAX;

struct ResampleParams {
  cpu::Resampling method;
  Dims size;
  bool channels_last;
  bool transposed;

  static void Declare(Fields<ResampleParams>& fields) {
    using Self = ResampleParams;
    fields.Choice("method", &Self::method, {"nearest", "area", "linear", "linear_corners"}, nullptr,
                  "How a pixel is computed.");
    fields.Required("size", &Self::size, "The height and width of the result.");
    fields.Optional("channels_last", &Self::channels_last, "False",
                    "Whether the images have their channels last.");
    fields.Optional("transposed", &Self::transposed, "False",
                    "Whether to apply the transpose of resizing the result to the data.");
  }
  void Check() const {
    Require(size.size() == 2 && Shape(size).known(), "size is ", size, "; expected two sizes");
  }

  ImageShape Split(const Shape& shape) const {
    return ImageShape::Of("data", shape, 2, channels_last);
  }
  Tensor AsPlanes(const Tensor& images) const {
    const Shape& shape = images.shape;
    return channels_last ? images : images.Reshaped({shape.Size(0, 2), shape[2], shape[3], 1});
  }
};

Value Resample(Value images, std::string_view method, const Shape& like) {
  return Call(kResample, {images}, {{"method", method}, {"size", Dims{like[2], like[3]}}});
}

void ResampleGradient(GradientCall& call) {
  const auto& params = call.params<ResampleParams>();
  call.Set(0, Call(kResample, {call.grad()},
                   With(call.attrs.text(), {{"size", params.Split(call.input_spec(0).shape).sizes},
                                            {"transposed", !params.transposed}})));
}

bool ResampleChannelsLast(ChannelsLastCall& call) {
  if (call.params<ResampleParams>().channels_last || !call.is_channels_last(0)) return false;
  call.SetChannelsLast(0, Call(kResample, {call.channels_last_input(0)},
                               With(call.attrs.text(), {{"channels_last", true}})));
  return true;
}

const Shape& InferImages(ShapeInference& shapes, int input) {
  shapes.SetInput(input, Shape::OfRank(4));
  const Shape& shape = shapes.input(input);
  Require(shape[2] != 0 && shape[3] != 0, shapes.attrs.input_name(input), " has shape ", shape,
          "; expected images with pixels");
  return shape;
}

void InferResized(ShapeInference& shapes, int64_t height, int64_t width) {
  shapes.SetOutput(0, {kUnknownDim, kUnknownDim, height, width});
  ShareAxis(shapes, 0, 0);
  ShareAxis(shapes, 0, 1);
}

struct AdaptiveParams {
  Dims output_size;

  static void Declare(Fields<AdaptiveParams>& fields) {
    fields.Optional("output_size", &AdaptiveParams::output_size, "()",
                    "The height and width of the result, or one size for both; 1 if empty.");
  }
  void Check() const {
    const auto is_size = [](int64_t size) { return size > 0 && size <= kLargestSize; };
    Require(output_size.size() <= 2 && std::ranges::all_of(output_size, is_size), "output_size is ",
            output_size, "; expected up to two sizes from 1 to ", kLargestSize);
  }
};

void InferAdaptiveShape(ShapeInference& shapes) {
  const Dims& size = shapes.params<AdaptiveParams>().output_size;
  InferImages(shapes, 0);
  InferResized(shapes, size.empty() ? 1 : size[0], size.empty() ? 1 : size.back());
}

struct BilinearParams {
  enum class Mode : uint8_t { kSize, kOddScale, kLike, kEvenDown, kEvenUp, kOddDown, kOddUp };

  int64_t height;
  int64_t width;
  std::optional<double> scale_height;
  std::optional<double> scale_width;
  Mode mode;
  bool align_corners;

  static void Declare(Fields<BilinearParams>& fields) {
    using Self = BilinearParams;
    fields.Optional("height", &Self::height, "1", "The height of the result.");
    fields.Optional("width", &Self::width, "1", "The width of the result.");
    fields.Optional("scale_height", &Self::scale_height, "None",
                    "If given, the result's height is the data's times this, rounded down.");
    fields.Optional("scale_width", &Self::scale_width, "None", "The same, for the width.");
    fields.Choice(
        "mode", &Self::mode,
        {"size", "odd_scale", "like", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"},
        "size",
        "What decides the size. 'size': the parameters above. 'odd_scale': the scales, with an odd "
        "size n becoming (n - 1) * scale + 1. 'like': the second input. The others move each of "
        "the data's sizes by at most 1.");
    fields.Optional("align_corners", &Self::align_corners, "True",
                    "Whether the corner pixels' centres stay in place, and not the image's edges.");
  }
  void Check() const {
    Require(height > 0 && width > 0, "height is ", height, " and width is ", width,
            "; expected at least 1");
    Require(mode != Mode::kOddScale || (scale_height && scale_width),
            "mode 'odd_scale' needs scale_height and scale_width");
  }

  int64_t Resized(int64_t old, int64_t given, std::optional<double> scale) const {
    if (mode == Mode::kSize && !scale) return given;
    if (old == kUnknownDim) return kUnknownDim;
    const int64_t odd = old % 2;
    if (mode == Mode::kEvenDown) return old - odd;
    if (mode == Mode::kEvenUp) return SizeSum(old, odd);
    if (mode == Mode::kOddDown) return old - 1 + odd;
    if (mode == Mode::kOddUp) return old - odd + 1;
    const int64_t kept = mode == Mode::kOddScale ? odd : 0;
    // In float32, as MXNet does it: the rounding decides sizes such as 10 * 0.7.
    const float scaled = static_cast<float>(old - kept) * static_cast<float>(scale.value_or(1));
    Require(scaled >= 0 && scaled < static_cast<float>(kLargestSize), "cannot scale a size of ",
            old, " by ", scale.value_or(1));
    return static_cast<int64_t>(scaled) + kept;
  }
};

void InferBilinearShape(ShapeInference& shapes) {
  const auto& params = shapes.params<BilinearParams>();
  const Shape& data = InferImages(shapes, 0);
  if (params.mode == BilinearParams::Mode::kLike) {
    const Shape& like = InferImages(shapes, 1);
    InferResized(shapes, like[2], like[3]);
  } else {
    InferResized(shapes, params.Resized(data[2], params.height, params.scale_height),
                 params.Resized(data[3], params.width, params.scale_width));
  }
}

void InferBilinearType(TypeInference& types) {
  types.SetOutput(0, types.input(0));
  types.SetInput(0, types.output());
  const DType dtype = types.output();
  RequireFloat(dtype);
  if (types.num_inputs() > 1 && types.input(1) == DType::kUnknown) types.SetInput(1, dtype);
}

struct UpSamplingParams {
  enum class Sampling : uint8_t { kNearest, kBilinear };
  enum class Joining : uint8_t { kConcat, kSum };

  int64_t scale;
  int64_t num_filter;
  Sampling sample_type;
  Joining multi_input_mode;
  int64_t num_args;
  int64_t workspace;

  static void Declare(Fields<UpSamplingParams>& fields) {
    using Self = UpSamplingParams;
    fields.Required("scale", &Self::scale, "Multiplies the height and width of the first input.");
    fields.Optional("num_filter", &Self::num_filter, "0",
                    "For 'bilinear', the number of channels. 0 takes it from the data.");
    fields.Choice("sample_type", &Self::sample_type, {"nearest", "bilinear"}, nullptr,
                  "'nearest' repeats pixels. 'bilinear' deconvolves each channel with a weight.");
    fields.Choice("multi_input_mode", &Self::multi_input_mode, {"concat", "sum"}, "concat",
                  "How 'nearest' joins several inputs, once they all have the same size.");
    fields.Required("num_args", &Self::num_args, "The number of inputs.");
    fields.Optional("workspace", &Self::workspace, "512",
                    "The megabytes of scratch memory that a GPU may use.");
  }
  void Check() const {
    Require(scale > 0 && scale <= kLargestSize, "scale is ", scale, "; expected 1 to ",
            kLargestSize);
    Require(num_args > 0 || has_weight(), "expected at least one input");
  }

  bool has_weight() const { return sample_type == Sampling::kBilinear; }
  int64_t kernel() const { return (2 * scale) - (scale % 2); }
};

void InferUpSamplingShape(ShapeInference& shapes) {
  const auto& params = shapes.params<UpSamplingParams>();
  const Shape& first = InferImages(shapes, 0);
  const int64_t height = Shape{first[2], params.scale}.size();
  const int64_t width = Shape{first[3], params.scale}.size();
  if (params.has_weight()) {
    Require(params.num_filter == 0 || first[1] == kUnknownDim || params.num_filter == first[1],
            "num_filter is ", params.num_filter, ", but data has ", first[1], " channels");
    InferResized(shapes, height, width);
    shapes.SetInput(1, {first[1], 1, params.kernel(), params.kernel()});
    return;
  }
  const bool sums = params.multi_input_mode == UpSamplingParams::Joining::kSum;
  shapes.SetOutput(0, {kUnknownDim, kUnknownDim, height, width});
  int64_t channels = 0;
  for (int i = 0; i < shapes.num_inputs(); ++i) {
    const Shape& images = InferImages(shapes, i);
    ShareAxis(shapes, i, 0);
    if (sums) ShareAxis(shapes, i, 1);
    if (!sums) channels = SizeSum(channels, images[1]);
    if (!Shape{height, width, images[2], images[3]}.known()) continue;
    Require(height % images[2] == 0 && width % images[3] == 0 &&
                height / images[2] == width / images[3],
            "input ", i, " has shape ", images, "; no whole scale makes its images ", height,
            " by ", width);
  }
  if (!sums) shapes.SetOutput(0, {kUnknownDim, channels, height, width});
}

void ComposeUpSampling(CompositionCall& call) {
  const auto& params = call.params<UpSamplingParams>();
  const Shape& shape = call.output_spec().shape;
  if (params.has_weight()) {
    call.Set(0, Call("Deconvolution", {call.input(0), call.input(1)},
                     {{"kernel", Dims(2, params.kernel())},
                      {"stride", Dims(2, params.scale)},
                      {"pad", Dims(2, params.scale / 2)},
                      {"num_filter", shape[1]},
                      {"num_group", shape[1]}}));
    return;
  }
  Values parts;
  for (int i = 0; i < call.attrs.num_inputs(); ++i) {
    parts.push_back(Resample(call.input(i), "nearest", shape));
  }
  if (parts.size() == 1) {
    call.Set(0, parts[0]);
  } else {
    const bool sums = params.multi_input_mode == UpSamplingParams::Joining::kSum;
    call.Set(0, sums ? Call("add_n", parts) : Call("Concat", parts, {{"dim", 1}}));
  }
}

const OperatorFamily kFamily([] {
  Register<ResampleParams>(kResample, "Resizes images, or applies the transpose of doing so.")
      .Inputs({{"data", "The images."}})
      .InferShape([](ShapeInference& shapes) {
        const auto& params = shapes.params<ResampleParams>();
        shapes.SetInput(0, Shape::OfRank(4));
        ImageShape images = params.Split(shapes.input(0));
        images.sizes = params.size;
        shapes.SetOutput(0, images.Joined(params.channels_last));
      })
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) {
        const auto& params = call.params<ResampleParams>();
        OnDevice<cpu::Resample>(params.method, params.transposed, params.AsPlanes(call.inputs[0]),
                                params.AsPlanes(call.outputs[0]), call.scratch);
      })
      .Portable({.takes_halves = true})
      .WidenHalves()
      .ResourceRequest(NeedsScratch)
      .Gradient(Saves{}, ResampleGradient)
      .ChannelsLast(ResampleChannelsLast);

  Register<AdaptiveParams>("_contrib_AdaptiveAvgPooling2D",
                           "Lays a grid of a given size over each image, and averages the pixels "
                           "that each cell touches.")
      .Inputs({{"data", "The images, of shape (count, channels, height, width)."}})
      .InferShape(InferAdaptiveShape)
      .InferType(SameFloatTypes)
      .Compose([](CompositionCall& call) {
        const Shape& shape = call.output_spec().shape;
        call.Set(0, shape[2] * shape[3] == 1 ? Call("Pooling", {call.input(0)},
                                                    {{"global_pool", true}, {"pool_type", "avg"}})
                                             : Resample(call.input(0), "area", shape));
      });

  Register<BilinearParams>("_contrib_BilinearResize2D", "Resizes images by bilinear interpolation.")
      .Inputs({{"data", "The images, of shape (count, channels, height, width)."},
               {"like", "For mode 'like', images of the wanted height and width."}},
              [](const OpAttrs& attrs) {
                return attrs.params<BilinearParams>().mode == BilinearParams::Mode::kLike ? 2 : 1;
              })
      .InferShape(InferBilinearShape)
      .InferType(InferBilinearType)
      .Compose([](CompositionCall& call) {
        const bool aligns = call.params<BilinearParams>().align_corners;
        call.Set(0, Resample(call.input(0), aligns ? "linear_corners" : "linear",
                             call.output_spec().shape));
      });

  // With 'bilinear' it takes the two named inputs, whatever num_args says.
  Register<UpSamplingParams>("UpSampling", "Enlarges images by a whole factor.")
      .VariadicInputs({})
      .Inputs({{"data", "The images, of shape (count, channels, height, width)."},
               {"weight", "For 'bilinear': (channels, 1, k, k), with k = 2 * scale - scale % 2.",
                R"(["bilinear", {}])"}},
              [](const OpAttrs& attrs) {
                return attrs.params<UpSamplingParams>().has_weight() ? 2 : 0;
              })
      .InferShape(InferUpSamplingShape)
      .InferType(SameFloatTypes)
      .Compose(ComposeUpSampling);
});

}  // namespace
}  // namespace mxnet

// Pooling_v1. Unlike Pooling, it pads a maximum with zeros, gives the gradient to every maximum of
// a window, and divides an average by the kernel's size even where the window hangs over the edge.
#include <algorithm>

#include "operator/nn/composing.h"
#include "operator/nn/window.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct PoolingV1Params {
  enum class Convention : uint8_t { kValid, kFull };

  Dims kernel;
  PoolType pool_type;
  bool global_pool;
  Convention pooling_convention;
  Dims stride;
  Dims pad;

  static void Declare(Fields<PoolingV1Params>& fields) {
    using Self = PoolingV1Params;
    fields.Optional("kernel", &Self::kernel, "()", "The height and width of a window.");
    fields.Choice("pool_type", &Self::pool_type, {"max", "avg", "sum"}, "max",
                  "What to compute of each window.");
    fields.Optional("global_pool", &Self::global_pool, "False",
                    "Whether the window is the whole image, in place of kernel, stride and pad.");
    fields.Choice("pooling_convention", &Self::pooling_convention, {"valid", "full"}, "valid",
                  "'valid' drops a last window that does not fit, and 'full' keeps it.");
    fields.Optional("stride", &Self::stride, "()", "The steps between windows; 1 if empty.");
    fields.Optional("pad", &Self::pad, "()", "The zeros added at both ends; 0 if empty.");
  }
  void Check() const {
    if (global_pool) return;
    Require(kernel.size() == 2, "kernel is ", kernel, "; expected a height and a width");
    CheckKernel(kernel);
    CheckPerAxis("stride", stride, kernel, 1);
    CheckPerAxis("pad", pad, kernel, 0);
  }

  bool rounds_up() const { return pooling_convention == Convention::kFull; }
  Window Over(const Shape& data) const {
    const ImageShape images = ImageShape::Of("data", data, 2, false);
    Window window;
    if (global_pool) {
      SetWindow(window, images, false, images.sizes, {}, {}, {});
    } else {
      SetWindow(window, images, false, kernel, stride, {}, pad);
    }
    for (int i = 0; i < 2; ++i) {
      WindowAxis& axis = window.axis(i);
      if (global_pool) {
        axis.output = 1;
      } else if (axis.input != kUnknownDim) {
        axis.output = ((Slack(window, i) + (rounds_up() ? axis.stride - 1 : 0)) / axis.stride) + 1;
      }
    }
    return window;
  }
};

Dims PerAxis(const Window& window, int64_t WindowAxis::* member) {
  return {window.axis(0).*member, window.axis(1).*member};
}

void InferShape(ShapeInference& shapes) {
  shapes.SetInput(0, Shape::OfRank(4));
  const Window window = shapes.params<PoolingV1Params>().Over(shapes.input(0));
  shapes.SetOutput(0,
                   {window.batch, window.channels, window.axis(0).output, window.axis(1).output});
}

void Compose(CompositionCall& call) {
  const auto& params = call.params<PoolingV1Params>();
  const Window window = params.Over(call.input(0).shape());
  const Dims pad = PerAxis(window, &WindowAxis::pad);
  const Value pooled = Call("Pooling", {PadImages(Widen(call.input(0)), pad, pad)},
                            {{"kernel", PerAxis(window, &WindowAxis::kernel)},
                             {"stride", PerAxis(window, &WindowAxis::stride)},
                             {"pool_type", params.pool_type == PoolType::kMax ? "max" : "sum"},
                             {"pooling_convention", params.rounds_up() ? "full" : "valid"}});
  const bool averages = params.pool_type == PoolType::kAverage;
  SetResult(call, averages ? pooled / static_cast<double>(window.taps()) : pooled);
}

void Gradient(GradientCall& call) {
  const auto& params = call.params<PoolingV1Params>();
  const Window window = params.Over(call.input_spec(0).shape);
  const Attrs attrs = {{"kernel", PerAxis(window, &WindowAxis::kernel)},
                       {"stride", PerAxis(window, &WindowAxis::stride)}};
  const Dims before = PerAxis(window, &WindowAxis::pad);
  Dims after;
  Dims padded;
  for (int i = 0; i < 2; ++i) {
    after.push_back(std::max<int64_t>(window.axis(i).overhang(), 0));
    padded.push_back(before[i] + window.axis(i).input + after[i]);
  }
  const Shape pooled = {window.batch, window.channels, 1, window.output_pixels()};
  const Shape taps = {window.batch, window.channels, window.taps(), window.output_pixels()};
  Value shares = Reshape(Widen(call.grad()), pooled);
  if (params.pool_type == PoolType::kMax) {
    const Value columns = Call("im2col", {PadImages(Widen(call.input(0)), before, after)}, attrs);
    shares = shares * Call("broadcast_equal",
                           {Reshape(columns, taps), Reshape(Widen(call.output()), pooled)});
  } else if (params.pool_type == PoolType::kAverage) {
    shares = shares / static_cast<double>(window.taps());
  }
  const Value columns = Reshape(BroadcastTo(shares, taps), {taps[0], taps.Size(1, 3), taps[3]});
  const Value spread = Call("col2im", {columns}, With(attrs, {{"output_size", padded}}));
  call.Set(
      0, As(PartOfImages(spread, before, PerAxis(window, &WindowAxis::input)), call.input_spec(0)));
}

const OperatorFamily kFamily([] {
  Register<PoolingV1Params>("Pooling_v1", "MXNet's first pooling, for images padded with zeros.")
      .Inputs({{"data", "The images, of shape (count, channels, height, width)."}})
      .InferShape(InferShape)
      .InferType(SameFloatTypes)
      .Compose(Compose)
      .Gradient({.inputs = {0}, .outputs = {0}}, Gradient);
});

}  // namespace
}  // namespace mxnet

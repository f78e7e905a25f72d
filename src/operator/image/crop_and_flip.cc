// Operators that only move an image's pixels.
#include <algorithm>
#include <cstring>

#include "kernel/cpu/convert.h"
#include "operator/builder.h"
#include "operator/image/layout.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

struct CropParams {
  int64_t x;
  int64_t y;
  int64_t width;
  int64_t height;

  static void Declare(Fields<CropParams>& fields) {
    fields.Required("x", &CropParams::x, "The first column.");
    fields.Required("y", &CropParams::y, "The first row.");
    fields.Required("width", &CropParams::width, "The number of columns.");
    fields.Required("height", &CropParams::height, "The number of rows.");
  }

  void Check() const {
    Require(x >= 0 && y >= 0 && width > 0 && height > 0, "cannot crop ", width, "x", height,
            " pixels at (", x, ", ", y, "); expected a positive size and no negative position");
  }
};

void InferCrop(ShapeInference& shapes) {
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  const auto& [x, y, width, height] = shapes.params<CropParams>();
  const int first = FirstImageAxis(input);
  const auto fits = [](int64_t start, int64_t length, int64_t size) {
    return size == kUnknownDim || length <= size - start;
  };
  Require(fits(y, height, input[first]) && fits(x, width, input[first + 1]), "cannot crop ", width,
          "x", height, " pixels at (", x, ", ", y, ") from shape ", input);
  shapes.SetOutput(0, Spliced(input, first, first + 2, {height, width}));
}

void ComposeCrop(CompositionCall& call) {
  const auto& [x, y, width, height] = call.params<CropParams>();
  const Shape& shape = call.input(0).shape();
  const bool is_batch = shape.rank() == 4;
  const Shape begin = is_batch ? Shape{0, y, x} : Shape{y, x};
  const Shape end =
      is_batch ? Shape{shape[0], y + height, x + width} : Shape{y + height, x + width};
  call.Set(0, Call("slice", {call.input(0)}, {{"begin", begin}, {"end", end}}));
}

// Counted from the end, so that they hold for a batch too.
constexpr int kRows = -3;
constexpr int kColumns = -2;

// `reverse` would copy each pixel, of a few bytes, with a call of its own.
template <int64_t kPixelBytes>
void MirrorRow(const std::byte* from, std::byte* to, int64_t width, int64_t pixel_bytes) {
  const int64_t size = kPixelBytes != 0 ? kPixelBytes : pixel_bytes;
  for (int64_t x = 0; x < width; ++x) {
    std::memcpy(to + (x * size), from + ((width - 1 - x) * size), size);
  }
}

template <int kAxis>
void FlipKernel(const KernelCall& call) {
  const Tensor& input = call.inputs[0];
  if (input.size() == 0) return;
  const int rank = input.shape.rank();
  const int64_t height = input.shape[rank + kRows];
  const int64_t width = input.shape[rank + kColumns];
  const int64_t pixel_bytes = input.shape[rank - 1] * ElementSize(input.dtype);
  const int64_t row_bytes = width * pixel_bytes;
  const auto mirror = pixel_bytes == 1    ? MirrorRow<1>
                      : pixel_bytes == 3  ? MirrorRow<3>
                      : pixel_bytes == 12 ? MirrorRow<12>
                                          : MirrorRow<0>;
  for (int64_t row = 0; row < input.bytes() / row_bytes; ++row) {
    const auto* from = static_cast<const std::byte*>(input.address) + (row * row_bytes);
    auto* to = static_cast<std::byte*>(call.outputs[0].address) + (row * row_bytes);
    if constexpr (kAxis == kColumns) {
      mirror(from, to, width, pixel_bytes);
    } else {
      std::memcpy(to + ((height - 1 - (2 * (row % height))) * row_bytes), from, row_bytes);
    }
  }
}

template <int kAxis>
void RandomFlipKernel(const KernelCall& call) {
  const bool flips = (call.random.Bits(0)[0] & 1) != 0;
  *call.outputs[1].data<float>() = flips ? 1 : 0;
  if (flips) {
    FlipKernel<kAxis>(call);
  } else {
    cpu::Copy(call.inputs[0], call.outputs[0]);
  }
}

template <int kAxis>
Value Flipped(Value value) {
  return Call("reverse", {value}, {{"axis", value.shape().rank() + kAxis}});
}

template <int kAxis>
OpDefinition RegisterFlip(std::string_view name, std::string_view doc) {
  return Register(name, doc)
      .Inputs({{"data", "An image of shape (H, W, C), or a batch of them."}})
      .InferShape([](ShapeInference& shapes) {
        SameShapes(shapes);
        if (shapes.output().has_rank()) FirstImageAxis(shapes.output());
      })
      .Compute(FlipKernel<kAxis>)
      .Gradient(Saves{}, [](GradientCall& call) { call.Set(0, Flipped<kAxis>(call.grad())); });
}

template <int kAxis>
OpDefinition RegisterRandomFlip(std::string_view name, std::string_view doc) {
  return Register(name, doc)
      .Inputs({{"data", "An image of shape (H, W, C)."}})
      .Outputs({"output", "flipped"}, [](const OpAttrs&) { return 1; })
      .InferShape([](ShapeInference& shapes) {
        shapes.SetOutput(0, shapes.input(0));
        shapes.SetInput(0, shapes.output());
        shapes.SetOutput(1, {1});
        RequireOneImage(shapes.output());
      })
      .InferType([](TypeInference& types) {
        types.SetOutput(0, types.input(0));
        types.SetInput(0, types.output());
        types.SetOutput(1, DType::kFloat32);
      })
      .Compute(RandomFlipKernel<kAxis>)
      .ResourceRequest(NeedsRandom)
      .Gradient({.outputs = {1}}, [](GradientCall& call) {
        const Value grad = call.grad();
        const Value flipped = BroadcastTo(call.output(1), grad.shape());
        call.Set(0, Call("where", {flipped, Flipped<kAxis>(grad), grad}));
      });
}

const OperatorFamily kFamily([] {
  Register<CropParams>("_image_crop", "A rectangle of an image.")
      .Aliases({"_npx__image_crop"})
      .Inputs({{"data", "An image of shape (H, W, C), or a batch of them."}})
      .InferShape(InferCrop)
      .Compose(ComposeCrop);

  RegisterFlip<kColumns>("_image_flip_left_right", "Mirrors an image.")
      .Aliases({"_npx__image_flip_left_right"});
  RegisterFlip<kRows>("_image_flip_top_bottom", "Reverses the order of an image's rows.")
      .Aliases({"_npx__image_flip_top_bottom"});
  RegisterRandomFlip<kColumns>("_image_random_flip_left_right", "Mirrors an image half the time.")
      .Aliases({"_npx__image_random_flip_left_right"});
  RegisterRandomFlip<kRows>("_image_random_flip_top_bottom",
                            "Reverses the order of an image's rows half the time.")
      .Aliases({"_npx__image_random_flip_top_bottom"});
});

}  // namespace
}  // namespace mxnet

// Making grids, and sampling images on them. A grid has shape (count, 2, height, width). It holds x
// and then y, each from -1 at the centre of an image's first pixel to 1 at that of its last.
#include "operator/nn/composing.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

constexpr int64_t kAffineSize = 6;

double HalfSpan(int64_t size) { return static_cast<double>(size - 1) / 2; }

// From pixels to a grid's units. The only pixel of an axis is its middle.
Value ToGridUnits(Value pixels, int64_t size) {
  return size == 1 ? pixels * 0 : (pixels / HalfSpan(size)) - 1;
}

// The x and the y of each pixel, in shapes that broadcast to (count, 1, height, width).
Values PixelCoordinates(Builder& builder, const Dims& size, DType dtype) {
  return {Reshape(Arange(builder, 0, size[1], dtype), {1, 1, 1, size[1]}),
          Reshape(Arange(builder, 0, size[0], dtype), {1, 1, size[0], 1})};
}

Value AffineGrid(Value maps, const Dims& size) {
  const Values pixels = PixelCoordinates(*maps.builder, size, maps.dtype());
  const Value rows = Reshape(maps, {maps.shape()[0], 2, 1, 3});
  return (Between(rows, 3, 0, 1) * ToGridUnits(pixels[0], size[1])) +
         ((Between(rows, 3, 1, 2) * ToGridUnits(pixels[1], size[0])) + Between(rows, 3, 2, 3));
}

Value WarpGrid(Value flow) {
  const Dims size = {flow.shape()[2], flow.shape()[3]};
  const Values pixels = PixelCoordinates(*flow.builder, size, flow.dtype());
  return Call("Concat",
              {ToGridUnits(Between(flow, 1, 0, 1) + pixels[0], size[1]),
               ToGridUnits(Between(flow, 1, 1, 2) + pixels[1], size[0])},
              {{"dim", 1}});
}

Value SampleOnGrid(Value images, Value grid) {
  const Dims size = {images.shape()[2], images.shape()[3]};
  const auto pixels = [&](int64_t row, int64_t length) {
    const Value units =
        Reshape(Between(grid, 1, row, row + 1), {grid.shape()[0], grid.shape().Size(2, 4)});
    return (units + 1) * HalfSpan(length);
  };
  return Call("_bilinear_sample", {images, pixels(1, size[0]), pixels(0, size[1])},
              {{"image", size}});
}

void CheckTargetShape(const Dims& size) {
  Require(size.size() == 2 && size[0] > 0 && size[1] > 0, "target_shape is ", size,
          "; expected a height and a width of at least 1");
}

struct SamplerParams {
  std::optional<bool> cudnn_off;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Optional("cudnn_off", &SamplerParams::cudnn_off, "None", "Whether a GPU avoids cuDNN.");
  }
};

struct GridParams {
  enum class Transform : uint8_t { kAffine, kWarp };

  Transform transform_type;
  Dims target_shape;

  static void Declare(Fields<GridParams>& fields) {
    fields.Choice("transform_type", &GridParams::transform_type, {"affine", "warp"}, nullptr,
                  "Whether the data is affine maps or optical flow.");
    fields.Optional("target_shape", &GridParams::target_shape, "(0, 0)",
                    "For 'affine', the height and width of the grid.");
  }
  void Check() const {
    if (is_affine()) CheckTargetShape(target_shape);
  }
  bool is_affine() const { return transform_type == Transform::kAffine; }
};

struct TransformerParams : SamplerParams {
  enum class OnlyChoice : uint8_t { kFirst };

  Dims target_shape;
  OnlyChoice transform_type;
  OnlyChoice sampler_type;

  static void Declare(Fields<TransformerParams>& fields) {
    using Self = TransformerParams;
    fields.Optional("target_shape", &Self::target_shape, "(0, 0)",
                    "The height and width of the result. It must be given.");
    fields.Choice("transform_type", &Self::transform_type, {"affine"}, nullptr, "The kind of map.");
    fields.Choice("sampler_type", &Self::sampler_type, {"bilinear"}, nullptr,
                  "How to read between pixels.");
    SamplerParams::Declare(fields);
  }
  void Check() const { CheckTargetShape(target_shape); }
};

void InferGridShape(ShapeInference& shapes) {
  const auto& params = shapes.params<GridParams>();
  if (params.is_affine()) {
    shapes.SetInput(0, {kUnknownDim, kAffineSize});
    shapes.SetOutput(0, {kUnknownDim, 2, params.target_shape[0], params.target_shape[1]});
    ShareAxis(shapes, 0, 0);
  } else {
    shapes.SetInput(0, {kUnknownDim, 2, kUnknownDim, kUnknownDim});
    shapes.SetOutput(0, shapes.input(0));
    shapes.SetInput(0, shapes.output());
  }
  InferUnusedOutputs(shapes);
}

// For images in input 0, and something for each image in input 1.
void InferSampledShape(ShapeInference& shapes, int64_t height, int64_t width) {
  shapes.SetInput(0, Shape::OfRank(4));
  shapes.SetOutput(0, {shapes.input(0)[0], kUnknownDim, height, width});
  ShareAxis(shapes, 1, 0);
  ShareAxis(shapes, 0, 0);
  ShareAxis(shapes, 0, 1);
  InferUnusedOutputs(shapes);
}

const OperatorFamily kFamily([] {
  Register<GridParams>("GridGenerator", "Makes a grid for BilinearSampler.")
      .Inputs({{"data",
                "For 'affine', a 2 by 3 matrix in each row of (count, 6). For 'warp', each pixel's "
                "shift in x and in y: (count, 2, height, width)."}})
      .Outputs({"output", "grid_dst"}, OneVisibleOutput)
      .InferShape(InferGridShape)
      .InferType(SameFloatTypes)
      .Compose([](CompositionCall& call) {
        const auto& params = call.params<GridParams>();
        const Value data = Widen(call.input(0));
        SetResult(call,
                  params.is_affine() ? AffineGrid(data, params.target_shape) : WarpGrid(data));
      })
      .MixedPrecision(Precision::kSingle);

  Register<SamplerParams>("BilinearSampler",
                          "Reads images at the points of a grid. Outside them lie zeros.")
      .Inputs({{"data", "The images, of shape (count, channels, height, width)."},
               {"grid", "x and y, with -1 and 1 at the edge pixels: (count, 2, rows, columns)."}})
      .Outputs({"output", "tmp"}, OneVisibleOutput)
      .InferShape([](ShapeInference& shapes) {
        shapes.SetInput(1, {kUnknownDim, 2, kUnknownDim, kUnknownDim});
        InferSampledShape(shapes, shapes.input(1)[2], shapes.input(1)[3]);
      })
      .InferType(SameFloatTypes)
      .Compose([](CompositionCall& call) {
        SetResult(call, SampleOnGrid(Widen(call.input(0)), Widen(call.input(1))));
      })
      .MixedPrecision(Precision::kSingle);

  Register<TransformerParams>("SpatialTransformer",
                              "BilinearSampler, on the grid of an affine map.")
      .Inputs({{"data", "The images, of shape (count, channels, height, width)."},
               {"loc", "A 2 by 3 matrix for each image, of shape (count, 6)."}})
      .Outputs({"output", "grid_dst", "grid_src"}, OneVisibleOutput)
      .InferShape([](ShapeInference& shapes) {
        const Dims& size = shapes.params<TransformerParams>().target_shape;
        shapes.SetInput(1, {kUnknownDim, kAffineSize});
        InferSampledShape(shapes, size[0], size[1]);
      })
      .InferType(SameFloatTypes)
      .Compose([](CompositionCall& call) {
        const Dims& size = call.params<TransformerParams>().target_shape;
        SetResult(call, SampleOnGrid(Widen(call.input(0)), AffineGrid(Widen(call.input(1)), size)));
      })
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet

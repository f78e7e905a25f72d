// Crop, which cuts images to a given size or to that of others.
#include "operator/nn/composing.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct CropParams {
  int64_t num_args;
  Dims offset;
  Dims h_w;
  bool center_crop;

  static void Declare(Fields<CropParams>& fields) {
    using Self = CropParams;
    fields.Required("num_args", &Self::num_args, "The number of inputs.");
    fields.Optional("offset", &Self::offset, "(0, 0)", "The first row and column that are kept.");
    fields.Optional("h_w", &Self::h_w, "(0, 0)", "The size, unless a second input gives it.");
    fields.Optional("center_crop", &Self::center_crop, "False",
                    "Whether to keep the middle, in place of using offset.");
  }
  void Check() const {
    Require(num_args == 1 || num_args == 2, "got ", num_args, " inputs; expected 1 or 2");
    Require(offset.size() == 2 && offset[0] >= 0 && offset[1] >= 0, "offset is ", offset,
            "; expected two numbers of at least 0");
    Require(num_args == 2 || (h_w.size() == 2 && h_w[0] > 0 && h_w[1] > 0), "h_w is ", h_w,
            "; expected a height and a width, or a second input");
  }

  Dims Corner(const Shape& data, const Shape& output) const {
    return center_crop ? Dims{(data[2] - output[2]) / 2, (data[3] - output[3]) / 2} : offset;
  }
};

void InferCropShape(ShapeInference& shapes) {
  const auto& params = shapes.params<CropParams>();
  for (int i = 0; i < shapes.num_inputs(); ++i) shapes.SetInput(i, Shape::OfRank(4));
  const Dims size =
      shapes.num_inputs() == 2 ? Dims{shapes.input(1)[2], shapes.input(1)[3]} : params.h_w;
  shapes.SetOutput(0, {kUnknownDim, kUnknownDim, size[0], size[1]});
  ShareAxis(shapes, 0, 0);
  ShareAxis(shapes, 0, 1);
  const Shape& data = shapes.input(0);
  if (!data.known() || !shapes.output().known()) return;
  const Dims corner = params.center_crop ? Dims{0, 0} : params.offset;
  Require(corner[0] <= data[2] - size[0] && corner[1] <= data[3] - size[1], "a part of size ", size,
          " at offset ", corner, " does not fit in data of shape ", data);
}

const OperatorFamily kFamily([] {
  Register<CropParams>("Crop", "Cuts the same rectangle out of each image.")
      .VariadicInputs({"data", "The images, and optionally others whose size they are cut to."})
      .InferShape(InferCropShape)
      .Compose([](CompositionCall& call) {
        const Shape& shape = call.output_spec().shape;
        const Dims corner = call.params<CropParams>().Corner(call.input(0).shape(), shape);
        call.Set(0, PartOfImages(call.input(0), corner, {shape[2], shape[3]}));
      });
});

}  // namespace
}  // namespace mxnet

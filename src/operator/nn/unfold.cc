// im2col and col2im, each the transpose of the other.
#include "kernel/cpu/convolution.h"
#include "kernel/on_device.h"
#include "operator/nn/composing.h"
#include "operator/nn/convolution_params.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct UnfoldParams : FilterParams {
  // The windows are those of a convolution with one filter.
  UnfoldParams() : FilterParams{.num_filter = 1, .num_group = 1} {}

  static void Declare(Fields<UnfoldParams>& fields) { DeclareWindow(fields); }

  Convolution WindowOver(const Shape& images) const {
    return Over(ImageShape::Of("data", images, rank(), false));
  }
  Shape ColumnsOf(const ImageShape& images) const {
    return {images.count, Shape{images.channels, Shape(kernel).size()}.size(),
            Shape(OutputOf(images).sizes).size()};
  }
};

struct FoldParams : UnfoldParams {
  Dims output_size;

  static void Declare(Fields<FoldParams>& fields) {
    fields.Required("output_size", &FoldParams::output_size, "The size of each image.");
    DeclareWindow(fields);
  }
  void Check() const {
    FilterParams::Check();
    Require(!output_size.empty(), "output_size is empty");
    CheckPerAxis("output_size", output_size, kernel, 0);
  }
};

void InferUnfoldShape(ShapeInference& shapes) {
  const auto& params = shapes.params<UnfoldParams>();
  shapes.SetInput(0, Shape::OfRank(params.rank() + 2));
  shapes.SetOutput(0,
                   params.ColumnsOf(ImageShape::Of("data", shapes.input(0), params.rank(), false)));
  ShareAxis(shapes, 0, 0);
}

void InferFoldShape(ShapeInference& shapes) {
  const auto& params = shapes.params<FoldParams>();
  shapes.SetInput(0, Shape::OfRank(3));
  const int64_t rows = shapes.input(0)[1];
  const int64_t taps = Shape(params.kernel).size();
  Require(rows == kUnknownDim || rows % taps == 0, "data has ", rows,
          " rows; expected a multiple of the kernel's size, which is ", taps);
  const ImageShape images = {shapes.input(0)[0], rows == kUnknownDim ? kUnknownDim : rows / taps,
                             params.output_size};
  shapes.SetInput(0, params.ColumnsOf(images));
  shapes.SetOutput(0, images.Joined(false));
  ShareAxis(shapes, 0, 0);
}

const OperatorFamily kFamily([] {
  Register<UnfoldParams>("im2col",
                         "Copies each window of a convolution into a column. The result has shape "
                         "(count, channels * taps, windows).")
      .Inputs({{"data", "The images, with their channels second."}})
      .InferShape(InferUnfoldShape)
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::Unfold>(call.params<UnfoldParams>().WindowOver(call.inputs[0].shape),
                              call.inputs[0], call.outputs[0]);
      })
      .Portable({.takes_halves = true})
      .WidenHalves()
      .Gradient(Saves{}, [](GradientCall& call) {
        const Shape& images = call.input_spec(0).shape;
        const Dims size(images.begin() + 2, images.end());
        call.Set(0,
                 Call("col2im", {call.grad()}, With(call.attrs.text(), {{"output_size", size}})));
      });

  Register<FoldParams>("col2im", "Adds each value to the pixel that im2col would take it from.")
      .Inputs({{"data", "The columns, of shape (count, channels * taps, windows)."}})
      .InferShape(InferFoldShape)
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::Fold>(call.params<FoldParams>().WindowOver(call.outputs[0].shape),
                            call.inputs[0], call.outputs[0]);
      })
      .Portable({.takes_halves = true})
      .WidenHalves()
      .Gradient(Saves{}, [](GradientCall& call) {
        call.Set(0, Call("im2col", {call.grad()}, Without(call.attrs.text(), "output_size")));
      });
});

}  // namespace
}  // namespace mxnet

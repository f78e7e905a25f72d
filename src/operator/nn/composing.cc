#include "operator/nn/composing.h"

#include "operator/registry.h"

namespace mxnet {

Value PartOfImages(Value images, const Dims& corner, const Dims& size) {
  const Shape& shape = images.shape();
  if (size[0] == shape[2] && size[1] == shape[3]) return images;
  return Call("slice", {images},
              {{"begin", Dims{0, 0, corner[0], corner[1]}},
               {"end", Dims{shape[0], shape[1], corner[0] + size[0], corner[1] + size[1]}}});
}

Value PadImages(Value images, const Dims& before, const Dims& after) {
  const Dims widths = {0, 0, 0, 0, before[0], after[0], before[1], after[1]};
  if (widths == Dims(8, 0)) return images;
  return Call("Pad", {images}, {{"mode", "constant"}, {"pad_width", widths}});
}

void InferUnusedOutputs(ShapeInference& shapes, int first) {
  for (int i = first; i < shapes.num_outputs(); ++i) shapes.SetOutput(i, {0});
}

void SetUnusedOutputs(CompositionCall& call, int first) {
  for (int i = first; i < call.attrs.num_outputs(); ++i) {
    call.Set(i, Full(call.builder(), call.output_spec(i), 0));
  }
}

void SetResult(CompositionCall& call, Value value) {
  call.Set(0, As(value, call.output_spec()));
  SetUnusedOutputs(call, 1);
}

void ShareAxis(ShapeInference& shapes, int input, int axis) {
  const auto only = [&](const Shape& shape, int64_t size) {
    Shape result = Shape::OfRank(shape.rank());
    result[axis] = size;
    return result;
  };
  shapes.SetInput(input, only(shapes.input(input), shapes.output()[axis]));
  shapes.SetOutput(0, only(shapes.output(), shapes.input(input)[axis]));
}

}  // namespace mxnet

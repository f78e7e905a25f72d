// Correlation, with which optical flow networks compare two images.
#include "operator/nn/composing.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

// Each displacement is a few operators of its own, and their number is the square of twice this.
constexpr int64_t kFarthestReach = 128;

struct CorrelationParams {
  int64_t kernel_size;
  int64_t max_displacement;
  int64_t stride1;
  int64_t stride2;
  int64_t pad_size;
  bool is_multiply;

  static void Declare(Fields<CorrelationParams>& fields) {
    using Self = CorrelationParams;
    fields.Optional("kernel_size", &Self::kernel_size, "1", "The side of a patch: an odd number.");
    fields.Optional("max_displacement", &Self::max_displacement, "1",
                    "How far the second patch can be from the first, along each axis.");
    fields.Optional("stride1", &Self::stride1, "1", "The step between patches of data1.");
    fields.Optional("stride2", &Self::stride2, "1", "The step between displacements.");
    fields.Optional("pad_size", &Self::pad_size, "0", "The zeros added around both images.");
    fields.Optional("is_multiply", &Self::is_multiply, "True",
                    "Whether to average products, and not absolute differences.");
  }
  void Check() const {
    const auto check = [](std::string_view name, int64_t value, int64_t lowest,
                          int64_t highest = INT16_MAX) {
      Require(value >= lowest && value <= highest, name, " is ", value, "; expected ", lowest,
              " to ", highest);
    };
    check("kernel_size", kernel_size, 1);
    check("max_displacement", max_displacement, 0);
    check("stride1", stride1, 1);
    check("stride2", stride2, 1);
    check("pad_size", pad_size, 0);
    Require(kernel_size % 2 == 1, "kernel_size is ", kernel_size, "; expected an odd number");
    check("max_displacement / stride2", reach(), 0, kFarthestReach);
  }

  // The number of displacements to each side.
  int64_t reach() const { return max_displacement / stride2; }
  // How much of an axis the patches of data1 may cover.
  int64_t Covered(int64_t size) const { return size + (2 * (pad_size - max_displacement)); }
};

void InferShape(ShapeInference& shapes) {
  const auto& params = shapes.params<CorrelationParams>();
  shapes.SetInput(0, Shape::OfRank(4));
  shapes.SetInput(1, shapes.input(0));
  shapes.SetInput(0, shapes.input(1));
  const Shape& data = shapes.input(0);
  const auto patches = [&](int64_t size) {
    if (size == kUnknownDim) return kUnknownDim;
    Require(params.Covered(size) >= params.kernel_size, "data1 has shape ", data,
            ", which with its padding has no room for a patch and its displacements");
    return ((params.Covered(size) - params.kernel_size) / params.stride1) + 1;
  };
  const int64_t side = (2 * params.reach()) + 1;
  shapes.SetOutput(0, {data[0], side * side, patches(data[2]), patches(data[3])});
  InferUnusedOutputs(shapes);
}

// As in MXNet, the slope at 0 is 1.
Value Magnitude(Value value) {
  return value * ((Call("_greater_equal_scalar", {value}, {{"scalar", 0}}) * 2) - 1);
}

void Compose(CompositionCall& call) {
  const auto& params = call.params<CorrelationParams>();
  const Shape& data = call.input(0).shape();
  const Dims pad(2, params.pad_size);
  const Dims size = {params.Covered(data[2]), params.Covered(data[3])};
  const Value first = PartOfImages(PadImages(Widen(call.input(0)), pad, pad),
                                   Dims(2, params.max_displacement), size);
  const Value padded = PadImages(Widen(call.input(1)), pad, pad);
  const auto start = [&](int64_t steps) {
    return params.max_displacement + (steps * params.stride2);
  };
  Values planes;
  for (int64_t y = -params.reach(); y <= params.reach(); ++y) {
    for (int64_t x = -params.reach(); x <= params.reach(); ++x) {
      const Value second = PartOfImages(padded, {start(y), start(x)}, size);
      planes.push_back(Sum(params.is_multiply ? first * second : Magnitude(first - second), 1));
    }
  }
  const Value means = Call("Pooling", {Call("Concat", planes, {{"dim", 1}})},
                           {{"pool_type", "avg"},
                            {"kernel", Dims(2, params.kernel_size)},
                            {"stride", Dims(2, params.stride1)}});
  SetResult(call, means / static_cast<double>(data[1]));
}

const OperatorFamily kFamily([] {
  Register<CorrelationParams>("Correlation",
                              "Compares each patch of one image with the patches around the same "
                              "place in another. The result has a channel for each displacement.")
      .Inputs({{"data1", "Images, of shape (count, channels, height, width)."},
               {"data2", "Images of the same shape."}})
      .Outputs({"output", "tmp1", "tmp2"}, OneVisibleOutput)
      .InferShape(InferShape)
      .InferType(SameFloatTypes)
      .Compose(Compose);
});

}  // namespace
}  // namespace mxnet

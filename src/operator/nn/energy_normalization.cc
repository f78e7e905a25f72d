// L2Normalization and LRN, which divide by a power of a sum of squares.
#include <algorithm>

#include "operator/common_rules.h"
#include "operator/nn/composing.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct L2Params {
  enum class Mode : uint8_t { kInstance, kChannel, kSpatial };

  double eps;
  Mode mode;

  static void Declare(Fields<L2Params>& fields) {
    fields.Optional("eps", &L2Params::eps, "1e-10", "Added to the sum of squares.");
    fields.Choice("mode", &L2Params::mode, {"instance", "channel", "spatial"}, "instance",
                  "Whether a vector is a sample, the channels of a pixel, or one channel's image.");
  }
};

void ComposeL2(CompositionCall& call) {
  const auto& params = call.params<L2Params>();
  const Shape& shape = call.input(0).shape();
  const Shape view = params.mode == L2Params::Mode::kInstance
                         ? Shape{shape[0], shape.Size(1, shape.rank())}
                         : Shape{shape[0], shape[1], shape.Size(2, shape.rank())};
  const Value data = Reshape(Widen(call.input(0)), view);
  const Value squares =
      Sum(Call("square", {data}), params.mode == L2Params::Mode::kSpatial ? 2 : 1);
  SetResult(call, data / Call("sqrt", {squares + params.eps}));
}

struct LrnParams {
  double alpha;
  double beta;
  double knorm;
  int64_t nsize;

  static void Declare(Fields<LrnParams>& fields) {
    fields.Optional("alpha", &LrnParams::alpha, "0.0001", "Multiplies the mean of the squares.");
    fields.Optional("beta", &LrnParams::beta, "0.75", "The power.");
    fields.Optional("knorm", &LrnParams::knorm, "2", "Added before taking the power.");
    fields.Required("nsize", &LrnParams::nsize,
                    "The number of channels in a window. It reaches (nsize - 1) // 2 each way.");
  }
  void Check() const { Require(nsize > 0, "nsize is ", nsize, "; expected at least 1"); }
};

void ComposeLrn(CompositionCall& call) {
  const auto& params = call.params<LrnParams>();
  const Shape& shape = call.input(0).shape();
  if (shape.size() == 0) {
    SetResult(call, call.input(0));
    return;
  }
  // To Pooling, this is a row of pixels whose channels come last.
  const Value data = Reshape(Widen(call.input(0)), {shape[0], shape[1], shape.Size(2, 4)});
  const int64_t reach = std::min((params.nsize - 1) / 2, shape[1] - 1);
  const Value squares = Call("Pooling", {Call("square", {data})},
                             {{"pool_type", "sum"},
                              {"layout", "NWC"},
                              {"kernel", Dims{(2 * reach) + 1}},
                              {"pad", Dims{reach}}});
  const Value base = (squares * (params.alpha / static_cast<double>(params.nsize))) + params.knorm;
  SetResult(call, data * Call("_power_scalar", {base}, {{"scalar", -params.beta}}));
}

const OperatorFamily kFamily([] {
  Register<L2Params>("L2Normalization", "Divides each vector by sqrt(its sum of squares + eps).")
      .Inputs({{"data", "The batch."}})
      .Outputs({"output", "norm"}, OneVisibleOutput)
      .InferShape([](ShapeInference& shapes) {
        InferDataShape(shapes, shapes.params<L2Params>().mode == L2Params::Mode::kInstance ? 1 : 3);
        InferUnusedOutputs(shapes);
      })
      .InferType(SameFloatTypes)
      .Compose(ComposeL2)
      .MixedPrecision(Precision::kSingle);

  Register<LrnParams>("LRN",
                      "Local response normalisation: x / (knorm + alpha / nsize * s) ^ beta, where "
                      "s is the sum of the squares in a window of channels around x.")
      .Inputs({{"data", "The images, of shape (count, channels, height, width)."}})
      .Outputs({"output", "tmp_norm"}, OneVisibleOutput)
      .InferShape([](ShapeInference& shapes) {
        shapes.SetInput(0, Shape::OfRank(4));
        InferDataShape(shapes, 4);
        InferUnusedOutputs(shapes);
      })
      .InferType(SameFloatTypes)
      .Compose(ComposeLrn)
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet

// The anchors of SSD (Liu et al., ECCV 2016).
#include "base/parallel.h"
#include "operator/detection/box.h"
#include "operator/detection/definition.h"

namespace mxnet::detection {
namespace {

struct PriorParams {
  Reals sizes;
  Reals ratios;
  bool clip;
  Reals steps;
  Reals offsets;

  static void Declare(Fields<PriorParams>& fields) {
    using Self = PriorParams;
    fields.Optional("sizes", &Self::sizes, "(1,)",
                    "The sides of square anchors, as shares of the image's height.");
    fields.Optional("ratios", &Self::ratios, "(1,)", "Ratios of width to height.");
    fields.Optional("clip", &Self::clip, "False",
                    "Whether to cut anchors off at the image's edge.");
    fields.Optional("steps", &Self::steps, "(-1, -1)",
                    "The distance between cells along y and x. Unless both are positive, the cells "
                    "cover the image.");
    fields.Optional("offsets", &Self::offsets, "(0.5, 0.5)",
                    "Where in its cell an anchor's centre is, along y and x, from 0 to 1.");
  }
  void Check() const {
    Require(!sizes.empty() && !ratios.empty(), "expected at least one size and one ratio");
    for (const double ratio : ratios) {
      Require(ratio > 0, "ratios has ", ratio, "; expected positive values");
    }
    Require(steps.size() == 2 && offsets.size() == 2, "steps has ", steps.size(),
            " values and offsets has ", offsets.size(), "; expected 2 each");
    Require(steps[0] * steps[1] >= 0, "steps is (", steps[0], ", ", steps[1],
            "); expected both to be given, or neither");
    for (const double offset : offsets) {
      Require(offset >= 0 && offset <= 1, "offsets has ", offset, "; expected values from 0 to 1");
    }
  }

  int64_t anchors_per_cell() const { return std::ssize(sizes) + std::ssize(ratios) - 1; }
};

void InferPriorShape(ShapeInference& shapes) {
  const Shape& data = shapes.input(0);
  if (!data.has_rank()) return;
  Require(data.rank() >= 4, "data has shape ", data,
          "; expected (images, channels, height, width)");
  const int64_t per_cell = shapes.params<PriorParams>().anchors_per_cell();
  shapes.SetOutput(0, {1, Product({data[2], data[3], per_cell}), 4});
}

template <class T>
void PriorKernel(const KernelCall& call) {
  const auto& params = call.params<PriorParams>();
  const int64_t height = call.inputs[0].shape[2];
  const int64_t width = call.inputs[0].shape[3];
  const bool has_steps = params.steps[0] > 0 && params.steps[1] > 0;
  const double step_y = has_steps ? params.steps[0] : 1.0 / height;
  const double step_x = has_steps ? params.steps[1] : 1.0 / width;

  std::vector<std::array<T, 2>> extents;
  const auto add = [&](double size, double ratio) {
    // Coordinates are shares of each side, so a square is narrower on a wide image.
    extents.push_back({static_cast<T>(size * std::sqrt(ratio) * height / width),
                       static_cast<T>(size / std::sqrt(ratio))});
  };
  for (const double size : params.sizes) add(size, params.ratios[0]);
  for (size_t i = 1; i < params.ratios.size(); ++i) add(params.sizes[0], params.ratios[i]);

  const int64_t cell_size = 4 * params.anchors_per_cell();
  ParallelFor(height * width, cell_size, [&](int64_t begin, int64_t end) {
    T* output = call.outputs[0].data<T>() + (begin * cell_size);
    for (int64_t cell = begin; cell < end; ++cell) {
      const int64_t row = cell / width;
      const T y = (row + params.offsets[0]) * step_y;
      const T x = ((cell % width) + params.offsets[1]) * step_x;
      for (const auto& extent : extents) {
        const auto anchor = Box<T>::Around(x, y, extent[0], extent[1]);
        (params.clip ? anchor.Clipped(1, 1) : anchor).Write(output);
        output += 4;
      }
    }
  });
}

const OperatorFamily kFamily([] {
  OnReals<PriorKernel<float>, PriorKernel<double>>(
      Register<PriorParams>(
          "_contrib_MultiBoxPrior",
          "Anchors around each cell of a feature map: every size with the first ratio, then the "
          "first size with every other ratio. The result has shape (1, anchors, 4), and holds "
          "(left, top, right, bottom) as shares of the image's sides."))
      .Aliases({"_npx_multibox_prior"})
      .Inputs({{"data", "Of shape (images, channels, height, width). Its values are not used."}})
      .InferShape(InferPriorShape)
      .Work([](const Signature& call) { return call.outputs[0].shape.size(); })
      .StopGradient();
});

}  // namespace
}  // namespace mxnet::detection

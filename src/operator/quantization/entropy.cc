// Entropy calibration: the threshold at which clipping and rounding change a distribution least,
// by the Kullback-Leibler divergence.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "base/parallel.h"
#include "operator/inference.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

struct EntropyParams {
  int64_t num_quantized_bins;

  static void Declare(Fields<EntropyParams>& fields) {
    fields.Optional("num_quantized_bins", &EntropyParams::num_quantized_bins, "255",
                    "How many different values are left after quantizing.");
  }
  void Check() const {
    Require(num_quantized_bins > 0, "num_quantized_bins is ", num_quantized_bins,
            "; expected at least 1");
  }
};

// Turns counts into probabilities, none of them zero: each empty bin gets a little from the others.
// The result is false if all are empty.
bool Smooth(std::vector<double>& counts) {
  constexpr double kLittle = 1e-4;
  const auto empty = static_cast<double>(std::ranges::count(counts, 0.0));
  const double filled = static_cast<double>(counts.size()) - empty;
  if (filled == 0) return false;
  const double given = kLittle * empty / filled;
  for (double& count : counts) count = std::max(count - given, kLittle);
  const double total = std::reduce(counts.begin(), counts.end());
  for (double& count : counts) count /= total;
  return true;
}

// What is lost by clipping `margin` bins at each end, and merging the rest into `levels` groups.
double Divergence(std::span<const float> histogram, int64_t margin, int64_t levels) {
  std::vector<double> merged(histogram.begin() + margin, histogram.end() - margin);
  std::vector<double> clipped = merged;
  clipped.front() += std::accumulate(histogram.begin(), histogram.begin() + margin, 0.0);
  clipped.back() += std::accumulate(histogram.end() - margin, histogram.end(), 0.0);
  merged.front() = 0;  // MXNet's results show that it counts this bin as clipped.

  // Each group's count is shared among its bins that are not empty. The last takes any extra bins.
  const int64_t width = std::ssize(merged) / levels;
  for (int64_t level = 0; level < levels; ++level) {
    const int64_t begin = level * width;
    const int64_t end = level + 1 < levels ? begin + width : std::ssize(merged);
    const std::span group(merged.begin() + begin, merged.begin() + end);
    const int64_t filled = std::ssize(group) - std::ranges::count(group, 0.0);
    const double share =
        std::reduce(group.begin(), group.end()) / static_cast<double>(std::max<int64_t>(filled, 1));
    for (int64_t i = begin; i < end; ++i) merged[i] = clipped[i] != 0 ? share : 0;
  }

  if (!Smooth(clipped) || !Smooth(merged)) return std::numeric_limits<float>::max();
  return std::transform_reduce(clipped.begin(), clipped.end(), merged.begin(), 0.0, std::plus(),
                               [](double p, double q) { return p * std::log(p / q); });
}

void EntropyKernel(const KernelCall& call) {
  const int64_t levels = call.params<EntropyParams>().num_quantized_bins;
  const int64_t bins = call.inputs[0].size();
  const std::span<const float> histogram(call.inputs[0].data<float>(), bins);
  for (const float count : histogram) {
    Require(std::isfinite(count) && count >= 0, "hist holds ", count, "; expected counts");
  }
  std::vector<double> by_margin(((bins - levels) / 2) + 1);
  ParallelFor(std::ssize(by_margin), 20 * bins, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) by_margin[i] = Divergence(histogram, i, levels);
  });
  // Of equal ones, the lowest threshold.
  const auto best = std::min_element(by_margin.rbegin(), by_margin.rend());
  const int64_t margin = by_margin.rend() - best - 1;
  *call.outputs[0].data<float>() = call.inputs[1].data<float>()[bins - margin];
  *call.outputs[1].data<float>() = static_cast<float>(*best);
}

void InferShapes(ShapeInference& shapes) {
  for (int i = 0; i < 2; ++i) {
    shapes.SetInput(i, Shape::OfRank(1));
    shapes.SetOutput(i, {1});
  }
  if (!shapes.input(0).known()) return;
  const int64_t bins = shapes.input(0)[0];
  const int64_t levels = shapes.params<EntropyParams>().num_quantized_bins;
  Require(bins >= levels, "hist has ", bins,
          " bins; expected at least num_quantized_bins, which is ", levels);
  shapes.SetInput(1, {SizeSum(bins, 1)});
}

const OperatorFamily kFamily([] {
  Register<EntropyParams>("_contrib_calibrate_entropy",
                          "The threshold at which clipping and quantizing lose the least "
                          "information, and the Kullback-Leibler divergence there.")
      .Inputs({{"hist", "The counts of a histogram whose bins lie evenly on both sides of zero."},
               {"hist_edges", "The edges of its bins."}})
      .Outputs({"threshold", "divergence"})
      .InferShape(InferShapes)
      .InferType([](TypeInference& types) {
        types.SetInput(0, DType::kFloat32);
        SameTypes(types);
      })
      .Compute(EntropyKernel)
      .Work([](const Signature& call) {
        const int64_t bins = std::min<int64_t>(call.inputs[0].shape.size(), 1 << 20);
        return 5 * bins * bins;
      })
      .StopGradient()
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet

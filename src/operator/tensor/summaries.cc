// Summaries of whole arrays, which have no gradient: histograms, and closeness.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <mutex>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

// Reads a tensor of any dtype as float64, a block at a time.
class BlockReader {
 public:
  static constexpr int64_t kBlock = 512;

  explicit BlockReader(const Tensor& tensor)
      : bytes_(static_cast<const std::byte*>(tensor.address)),
        width_(ElementSize(tensor.dtype)),
        convert_(cpu::ConverterFor(tensor.dtype, DType::kFloat64)) {}

  // The elements from `first` on: a block of them, or fewer if `end` comes sooner.
  std::span<const double> Read(int64_t first, int64_t end) {
    const int64_t count = std::min(kBlock, end - first);
    convert_(bytes_ + (first * width_), block_.data(), count);
    return std::span(block_).first(count);
  }

 private:
  const std::byte* bytes_;
  int64_t width_;
  cpu::ConvertLoop convert_;
  std::array<double, kBlock> block_{};
};

struct HistogramParams {
  std::optional<int64_t> bin_cnt;
  std::optional<Reals> range;

  static void Declare(Fields<HistogramParams>& fields) {
    fields.Optional("bin_cnt", &HistogramParams::bin_cnt, "None",
                    "A number of equal bins, in place of `bins`.");
    fields.Optional("range", &HistogramParams::range, "None",
                    "The first and last edge of the equal bins.");
  }

  void Check() const {
    Require(bin_cnt.has_value() == range.has_value(), "bin_cnt and range must be given together");
    if (!bin_cnt || !range) return;
    Require(*bin_cnt > 0, "bin_cnt is ", *bin_cnt, "; expected a positive number");
    const Reals& ends = *range;
    Require(ends.size() == 2 && ends[0] <= ends[1] && std::isfinite(ends[1] - ends[0]),
            "range is (", Join(ends), "); expected two finite numbers, the lower one first");
  }
};

void InferHistogramShape(ShapeInference& shapes) {
  int64_t edges = kUnknownDim;
  if (const auto bins = shapes.params<HistogramParams>().bin_cnt) {
    edges = SizeSum(*bins, 1);
  } else {
    shapes.SetInput(1, Shape::OfRank(1));
    edges = shapes.input(1)[0];
    Require(edges == kUnknownDim || edges >= 2, "got ", edges, " edges; expected 2 or more");
  }
  shapes.SetOutput(0, {edges == kUnknownDim ? kUnknownDim : edges - 1});
  shapes.SetOutput(1, {edges});
}

void InferHistogramType(TypeInference& types) {
  types.SetOutput(0, DType::kInt64);
  types.SetOutput(1, types.input(0));
  if (types.num_inputs() > 1) types.SetInput(1, types.input(0));
}

// Sets `output` to evenly spaced edges, and `edges` to the same as they are after rounding.
void SpreadEdges(const Reals& range, const Tensor& output, const Tensor& edges) {
  const double margin = range[0] == range[1] ? 0.5 : 0;
  const double low = range[0] - margin;
  const double high = range[1] + margin;
  const std::span values(edges.data<double>(), edges.size());
  const double step = (high - low) / static_cast<double>(values.size() - 1);
  for (size_t i = 0; i < values.size(); ++i) values[i] = low + (static_cast<double>(i) * step);
  values.back() = high;
  cpu::Copy(edges, output);
  if (IsFloat(output.dtype)) {
    cpu::Copy(output, edges);
  } else {  // Not read back, since an edge such as 256 does not fit uint8.
    for (double& edge : values.subspan(1, values.size() - 2))
      edge = std::max(std::trunc(edge), low);
  }
}

void HistogramKernel(const KernelCall& call) {
  std::vector<double> edges(call.outputs[1].size());
  const Tensor wide_edges = {edges.data(), call.outputs[1].shape, DType::kFloat64};
  if (const auto& range = call.params<HistogramParams>().range) {
    SpreadEdges(*range, call.outputs[1], wide_edges);
  } else {
    cpu::Copy(call.inputs[1], call.outputs[1]);
    cpu::Copy(call.inputs[1], wide_edges);
    for (size_t i = 1; i < edges.size(); ++i) {
      Require(edges[i - 1] <= edges[i], "edge ", i, " is ", edges[i], ", after ", edges[i - 1],
              "; expected the edges in rising order");
    }
  }
  cpu::Fill(call.outputs[0], Scalar::Integer(0));
  auto* totals = call.outputs[0].data<int64_t>();
  const std::span inner_edges = std::span(edges).subspan(1, edges.size() - 2);
  std::mutex mutex;
  ParallelFor(call.inputs[0].size(), 16, [&](int64_t begin, int64_t end) {
    std::vector<int64_t> counts(edges.size() - 1);
    BlockReader reader(call.inputs[0]);
    for (int64_t first = begin; first < end; first += BlockReader::kBlock) {
      for (const double value : reader.Read(first, end)) {
        if (value >= edges.front() && value <= edges.back()) {
          ++counts[std::ranges::upper_bound(inner_edges, value) - inner_edges.begin()];
        }
      }
    }
    const std::scoped_lock lock(mutex);
    for (size_t i = 0; i < counts.size(); ++i) totals[i] += counts[i];
  });
}

struct CloseParams {
  double rtol;
  double atol;
  bool equal_nan;

  static void Declare(Fields<CloseParams>& fields) {
    fields.Optional("rtol", &CloseParams::rtol, "1e-05", "The tolerance relative to b.");
    fields.Optional("atol", &CloseParams::atol, "1e-08", "The absolute tolerance.");
    fields.Optional("equal_nan", &CloseParams::equal_nan, "True", "Whether two NaNs are close.");
  }

  bool IsClose(double a, double b) const {
    if (a == b || (equal_nan && std::isnan(a) && std::isnan(b))) return true;
    return std::isfinite(b) && std::abs(a - b) <= atol + (rtol * std::abs(b));
  }
};

void CloseKernel(const KernelCall& call) {
  const auto& params = call.params<CloseParams>();
  const auto is_close = [&](double a, double b) { return params.IsClose(a, b); };
  std::atomic<bool> all_close = true;
  ParallelFor(call.inputs[0].size(), 4, [&](int64_t begin, int64_t end) {
    BlockReader a(call.inputs[0]);
    BlockReader b(call.inputs[1]);
    for (int64_t first = begin; first < end && all_close; first += BlockReader::kBlock) {
      if (!std::ranges::equal(a.Read(first, end), b.Read(first, end), is_close)) all_close = false;
    }
  });
  *call.outputs[0].data<uint8_t>() = all_close ? 1 : 0;
}

template <class Value>
void InferAlikeInputs(Inference<Value>& values, const Value& output) {
  values.SetInput(1, values.input(0));
  values.SetInput(0, values.input(1));
  values.SetOutput(0, output);
}

const OperatorFamily kFamily([] {
  Register<HistogramParams>("_histogram",
                            "How many values lie in each bin, and the edges of the bins. A bin "
                            "includes its lower edge, and the last one also its upper edge.")
      .Aliases({"_npi_histogram"})
      .Inputs({{"data", "The values."}, {"bins", "The edges, in rising order."}},
              [](const OpAttrs& attrs) { return attrs.params<HistogramParams>().bin_cnt ? 1 : 2; })
      .Outputs({"output0", "output1"})
      .InferShape(InferHistogramShape)
      .InferType(InferHistogramType)
      .Compute(HistogramKernel)
      .StopGradient();

  Register<CloseParams>("_contrib_allclose",
                        "1 if abs(a - b) <= atol + rtol * abs(b) throughout, else 0, as uint8.")
      .Inputs({{"a", "The values to check."}, {"b", "The values to compare with."}})
      .InferShape([](ShapeInference& shapes) { InferAlikeInputs(shapes, Shape::Scalar()); })
      .InferType([](TypeInference& types) { InferAlikeInputs(types, DType::kUint8); })
      .Compute(CloseKernel)
      .StopGradient();
});

}  // namespace
}  // namespace mxnet

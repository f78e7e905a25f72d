#include "operator/detection/matching.h"

#include "base/parallel.h"
#include "operator/common_rules.h"
#include "operator/detection/definition.h"

namespace mxnet::detection {

std::vector<int64_t> MatchGreedily(std::vector<Candidate> pairs, int64_t rows, int64_t columns,
                                   int64_t limit) {
  std::vector<int64_t> column_of(rows, kUnmatched);
  std::vector<bool> is_taken(columns);
  int64_t left = std::min({limit, rows, columns});
  // The best few pairs usually settle most matches, which rules out most of the other pairs. So
  // they are ranked in growing batches.
  for (int64_t batch = 16 * left; left > 0 && !pairs.empty(); batch *= 2) {
    const auto is_blocked = [&](const Candidate& pair) {
      return column_of[pair.index / columns] != kUnmatched || is_taken[pair.index % columns];
    };
    std::vector<Candidate> best = pairs;
    Rank(best, batch);
    for (const Candidate& pair : best) {
      if (is_blocked(pair)) continue;
      column_of[pair.index / columns] = pair.index % columns;
      is_taken[pair.index % columns] = true;
      if (--left == 0) return column_of;
    }
    std::erase_if(pairs, is_blocked);
  }
  return column_of;
}

namespace {

struct MatchingParams {
  bool is_ascend;
  double threshold;
  int64_t topk;

  static void Declare(Fields<MatchingParams>& fields) {
    using Self = MatchingParams;
    fields.Optional("is_ascend", &Self::is_ascend, "False", "Whether lower scores are better.");
    fields.Required("threshold", &Self::threshold, "Only scores better than this make a match.");
    fields.Optional("topk", &Self::topk, "-1",
                    "If positive, matching stops when there are more matches than this: at most "
                    "topk + 1 are made.");
  }
};

void InferMatchingShape(ShapeInference& shapes) {
  const Shape& data = shapes.input(0);
  if (!data.has_rank()) return;
  Require(data.rank() >= 2, "data has shape ", data, "; expected at least 2 axes");
  Dims dims(data.begin(), data.end() - 1);
  shapes.SetOutput(0, dims);
  dims.back() = data[data.rank() - 1];
  shapes.SetOutput(1, dims);
}

// Indices need more digits than a 16-bit float has.
void InferMatchingTypes(TypeInference& types) {
  if (types.input(0) == DType::kUnknown) return;
  RequireFloat(types.input(0));
  for (const int output : {0, 1}) types.SetOutput(output, ComputeDType(types.input(0)));
}

template <class T>
void MatchingKernel(const KernelCall& call) {
  const auto& params = call.params<MatchingParams>();
  const Shape& shape = call.inputs[0].shape;
  const int64_t rows = shape[shape.rank() - 2];
  const int64_t columns = shape[shape.rank() - 1];
  const int64_t limit = params.topk > 0 ? std::min(params.topk, rows) + 1 : rows;
  const T sign = params.is_ascend ? -1 : 1;
  const T threshold = sign * static_cast<T>(params.threshold);
  ParallelFor(shape.Size(0, shape.rank() - 2), rows * columns * 8, [&](int64_t begin, int64_t end) {
    for (int64_t matrix = begin; matrix < end; ++matrix) {
      const T* scores = call.inputs[0].data<T>() + (matrix * rows * columns);
      std::vector<Candidate> pairs;
      for (int64_t i = 0; i < rows * columns; ++i) {
        if (sign * scores[i] > threshold) pairs.push_back({sign * scores[i], i});
      }
      const std::vector<int64_t> column_of = MatchGreedily(std::move(pairs), rows, columns, limit);
      std::ranges::copy(column_of, call.outputs[0].data<T>() + (matrix * rows));
      T* row_of = call.outputs[1].data<T>() + (matrix * columns);
      std::fill_n(row_of, columns, kUnmatched);
      for (int64_t row = 0; row < rows; ++row) {
        if (column_of[row] != kUnmatched) row_of[column_of[row]] = row;
      }
    }
  });
}

const OperatorFamily kFamily([] {
  OnReals<MatchingKernel<float>, MatchingKernel<double>>(
      Register<MatchingParams>("_contrib_bipartite_matching",
                               "Pairs rows with columns, best score first. Returns the column of "
                               "each row and the row of each column, or -1 where there is none."))
      .Inputs({{"data", "Scores, of shape (..., rows, columns)."}})
      .Outputs({"output0", "output1"})
      .InferShape(InferMatchingShape)
      .InferType(InferMatchingTypes)
      .StopGradient();
});

}  // namespace
}  // namespace mxnet::detection

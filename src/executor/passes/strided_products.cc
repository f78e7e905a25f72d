#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "executor/passes/fusion.h"
#include "executor/passes/strided_view.h"
#include "operator/fused.h"
#include "operator/nn/matmul.h"
#include "operator/nn/tiled_convolution.h"
#include "operator/nn/tiled_matmul.h"

namespace mxnet {
namespace {

constexpr size_t kMaxMoves = 12;

// A step that only moves or scales the elements of `source`, on their way to one of its outputs.
struct Move {
  int source;
  Dims order = {};  // For a transpose.
  int axis = -1;    // For a slice.
  int64_t first = 0;
  int64_t count = 0;
  double factor = 1;
};

Dims OrderOf(const Step& step, int rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (step.attrs->op().name == "SwapAxis") {
    std::swap(order[NormalizeAxis(ParameterOf<int64_t>(step, "dim1"), rank)],
              order[NormalizeAxis(ParameterOf<int64_t>(step, "dim2"), rank)]);
    return order;
  }
  const auto axes = ParameterOf<Dims>(step, "axes");
  for (int i = 0; i < rank; ++i) {
    order[i] = axes.empty() ? rank - 1 - i : NormalizeAxis(axes[i], rank);
  }
  return order;
}

std::optional<Move> MoveOf(const StepIndex& index, const Step* step, int output) {
  if (step == nullptr || step->inputs.empty() || !index.AreSteady({step->inputs[0], output})) {
    return std::nullopt;
  }
  const std::string_view name = step->attrs->op().name;
  const Shape& shape = index.program().SpecOf(step->inputs[0]).shape;
  Move move = {.source = step->inputs[0]};
  if (name == "transpose" || name == "SwapAxis") {
    move.order = OrderOf(*step, shape.rank());
  } else if (name == "slice_axis" || name == "SliceChannel") {
    move.axis = NormalizeAxis(ParameterOf<int64_t>(*step, "axis"), shape.rank());
    move.count = index.program().SpecOf(output).shape.size() / (shape.size() / shape[move.axis]);
    move.first = name == "slice_axis" ? ParameterOf<int64_t>(*step, "begin")
                                      : (output - step->outputs[0]) *
                                            move.count;  // A step's outputs are numbered in a row.
    if (move.first < 0) move.first += shape[move.axis];
  } else if (name == "_mul_scalar" || name == "_div_scalar") {
    const auto scalar = ParameterOf<Scalar>(*step, "scalar").As<double>();
    // One that is far from 1 may be there to keep the sums in range.
    const bool is_moderate = std::abs(scalar) >= 0x1p-6 && std::abs(scalar) <= 0x1p6;
    if (!is_moderate || index.program().SpecOf(move.source).dtype != DType::kFloat32) {
      return std::nullopt;
    }
    move.factor = name == "_mul_scalar" ? scalar : 1 / scalar;
  } else if (!step->attrs->op().is_view) {
    return std::nullopt;
  }
  return move;
}

// A batch of matrices within a value.
struct Operand {
  int value;
  Dims layout;
  double factor = 1;
};

// The earliest value in which the matrices of `value` can be read in place.
Operand Trace(const StepIndex& index, int value, int64_t batch, int64_t rows, int64_t columns,
              bool is_transposed) {
  if (is_transposed) std::swap(rows, columns);
  const auto shape_of = [&](int id) -> const Shape& { return index.program().SpecOf(id).shape; };
  Operand best = {value, *StridedView(shape_of(value).size()).AsMatrices(batch, rows, columns)};
  std::vector<Move> moves;
  double factor = 1;
  while (moves.size() < kMaxMoves) {
    const auto earlier = MoveOf(index, index.at(index.WriterOf(value)), value);
    if (!earlier) break;
    moves.push_back(*earlier);
    value = earlier->source;
    factor *= earlier->factor;
    std::optional view = StridedView(shape_of(value).size());
    for (const Move& move : std::views::reverse(moves)) {
      const Shape& shape = shape_of(move.source);
      if (view && !move.order.empty()) view = view->Permuted(shape, move.order);
      if (view && move.axis >= 0) view = view->Narrowed(shape, move.axis, move.first, move.count);
    }
    const auto layout = view ? view->AsMatrices(batch, rows, columns) : std::nullopt;
    if (layout && ((*layout)[1] == 1 || (*layout)[2] == 1)) best = {value, *layout, factor};
  }
  if (is_transposed) std::swap(best.layout[1], best.layout[2]);
  return best;
}

// The latest value in which the result can be written in place.
Operand Follow(const StepIndex& index, int value, const MatrixProduct& product) {
  const int64_t size = index.program().SpecOf(value).shape.size();
  Operand best = {value,
                  *StridedView(size).AsMatrices(product.batch, product.rows, product.columns)};
  std::vector<Move> moves;
  double factor = 1;
  while (moves.size() < kMaxMoves) {
    const Step* const reader = index.at(index.SoleReaderOf(value));
    const auto later = reader != nullptr ? MoveOf(index, reader, reader->outputs[0]) : std::nullopt;
    if (!later || later->source != value || later->axis >= 0) break;
    moves.push_back(*later);
    value = reader->outputs[0];
    factor *= later->factor;
    std::optional view = StridedView(size);
    for (const Move& move : std::views::reverse(moves)) {
      if (!view || move.order.empty()) continue;
      Shape moved = index.program().SpecOf(move.source).shape;
      Dims inverse = move.order;
      for (int axis = 0; axis < moved.rank(); ++axis) {
        moved[axis] = index.program().SpecOf(move.source).shape.dims()[move.order[axis]];
        inverse[move.order[axis]] = axis;
      }
      view = view->Permuted(moved, inverse);
    }
    const auto layout =
        view ? view->AsMatrices(product.batch, product.rows, product.columns) : std::nullopt;
    if (layout && (*layout)[2] == 1) best = {value, *layout, factor};
  }
  return best;
}

void FuseProduct(StepIndex& index, int position) {
  const Step step = *index.at(position);
  const Specs inputs = index.program().SpecsOf(step.inputs);
  const Specs outputs = index.program().SpecsOf(step.outputs);
  if (!HasOnlyFloats({{*step.attrs}, inputs, outputs})) return;
  const MatrixProduct product = BatchDotProduct(*step.attrs, inputs[0].shape, inputs[1].shape);
  if (!SuitsTiledProduct(product, false)) return;
  const auto [batch, rows, depth, columns, transpose_left, transpose_right] = product;
  const Operand left = Trace(index, step.inputs[0], batch, rows, depth, transpose_left);
  const Operand right = Trace(index, step.inputs[1], batch, depth, columns, transpose_right);
  const Operand result = Follow(index, step.outputs[0], product);
  for (int value = step.outputs[0]; value != result.value;) {
    const int reader = index.SoleReaderOf(value);
    value = index.at(reader)->outputs[0];
    index.Remove(reader);
  }
  const Attrs attrs = {{"sizes", Dims{rows, depth, columns}},
                       {"left", left.layout},
                       {"right", right.layout},
                       {"result", result.layout},
                       {"factor", left.factor * right.factor * result.factor}};
  index.Replace(
      position,
      {{ParseOp(GetFusedOp("fused:product"), attrs), {left.value, right.value}, {result.value}}});
}

}  // namespace

void FuseStridedProducts(StepIndex& index) {
  // In order, so that no product traces its operands through the steps that another has taken.
  for (int position = 0; position < index.size(); ++position) {
    if (index.Is(position, "batch_dot")) FuseProduct(index, position);
  }
}

}  // namespace mxnet

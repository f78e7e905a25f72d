#include "operator/numpy/contraction.h"

#include <algorithm>
#include <tuple>

namespace mxnet::numpy {
namespace {

// An operand, which has no axis of size 1. So nothing is ever broadcast into memory.
struct Factor {
  Value value;
  Dims labels;
};

bool Has(const Dims& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

int64_t PlaceOf(const Dims& labels, int64_t label) {
  return std::ranges::find(labels, label) - labels.begin();
}

Dims Joined(Dims first, const Dims& second) {
  for (const int64_t label : second) first.push_back(label);
  return first;
}

// Those of `labels` that are among `others`, or with `among` false, that are not.
Dims Filtered(const Dims& labels, const Dims& others, bool among = true) {
  Dims kept;
  for (const int64_t label : labels) {
    if (Has(others, label) == among) kept.push_back(label);
  }
  return kept;
}

Dims Without(const Dims& labels, const Dims& others) { return Filtered(labels, others, false); }

Shape ShapeFor(const Dims& labels, const Dims& sizes) {
  Dims shape;
  for (const int64_t label : labels) shape.push_back(sizes[label]);
  return shape;
}

// `order` has the factor's labels, and maybe others, which are skipped.
Value Arranged(const Factor& factor, const Dims& order) {
  Dims axes;
  for (const int64_t label : Filtered(order, factor.labels)) {
    axes.push_back(PlaceOf(factor.labels, label));
  }
  return Transpose(factor.value, axes);
}

class Contractor {
 public:
  Contractor(const Contraction& whole, std::span<const Value> operands, Dims sizes)
      : output_(whole.output), sizes_(std::move(sizes)) {
    for (size_t i = 0; i < operands.size(); ++i) {
      factors_.push_back(Diagonals(Squeezed(operands[i], whole.inputs[i])));
    }
  }

  Value Run() {
    for (size_t i = 0; i < factors_.size(); ++i) factors_[i] = Summed(factors_[i], Needed(i, i));
    while (factors_.size() > 1) {
      const auto [left, right] = CheapestPair();
      factors_[left] = Multiplied(factors_[left], factors_[right], Needed(left, right));
      factors_.erase(factors_.begin() + static_cast<int64_t>(right));
    }
    return Reshape(Arranged(factors_[0], output_), ShapeFor(output_, sizes_));
  }

 private:
  Factor Squeezed(Value value, const Dims& labels) const {
    Dims kept;
    for (int axis = 0; axis < value.shape().rank(); ++axis) {
      if (value.shape()[axis] != 1) kept.push_back(labels[axis]);
    }
    return {Reshape(value, ShapeFor(kept, sizes_)), kept};
  }

  static Factor Diagonals(Factor factor) {
    Dims& labels = factor.labels;
    for (int64_t second = 0; second < std::ssize(labels); ++second) {
      const int64_t label = labels[second];
      const int64_t first = PlaceOf(labels, label);
      if (first == second) continue;
      factor.value = Call("diag", {factor.value}, {{"axis1", first}, {"axis2", second}});
      labels.erase(labels.begin() + second);
      labels.erase(labels.begin() + first);
      labels.push_back(label);
      second = 0;
    }
    return factor;
  }

  // The labels of the output, and of all factors but these two.
  Dims Needed(size_t left, size_t right) const {
    Dims needed = output_;
    for (size_t i = 0; i < factors_.size(); ++i) {
      if (i != left && i != right) needed = Joined(needed, Without(factors_[i].labels, needed));
    }
    return needed;
  }

  Factor Summed(const Factor& factor, const Dims& needed) const {
    Dims axes;
    for (const int64_t label : Without(factor.labels, needed)) {
      axes.push_back(PlaceOf(factor.labels, label));
    }
    if (axes.empty()) return factor;
    const Dims kept = Filtered(factor.labels, needed);
    return {Reshape(Call("sum", {factor.value}, {{"axis", axes}}), ShapeFor(kept, sizes_)), kept};
  }

  // In floating point, since a pair that is never chosen may be too large to count.
  double Volume(const Dims& labels) const {
    double volume = 1;
    for (const int64_t label : labels) volume *= static_cast<double>(sizes_[label]);
    return volume;
  }

  // Outer products come last. Of the others, it takes the one that frees the most memory, and then
  // the one with the fewest multiplications.
  std::pair<size_t, size_t> CheapestPair() const {
    std::vector<std::tuple<bool, double, double, size_t, size_t>> pairs;
    for (size_t right = 1; right < factors_.size(); ++right) {
      for (size_t left = 0; left < right; ++left) {
        const Dims& first = factors_[left].labels;
        const Dims& second = factors_[right].labels;
        const Dims all = Joined(first, Without(second, first));
        const double growth =
            Volume(Filtered(all, Needed(left, right))) - Volume(first) - Volume(second);
        pairs.emplace_back(Filtered(first, second).empty(), growth, Volume(all), left, right);
      }
    }
    const auto best = std::ranges::min(pairs);
    return {std::get<3>(best), std::get<4>(best)};
  }

  // With an axis of size 1 for each of `order` that it lacks.
  Value Spread(const Factor& factor, const Dims& order) const {
    Dims shape;
    for (const int64_t label : order)
      shape.push_back(Has(factor.labels, label) ? sizes_[label] : 1);
    return Reshape(Arranged(factor, order), shape);
  }

  // The factor as matrices, and whether they are transposed, which saves moving the elements.
  std::pair<Value, bool> Matrices(const Factor& factor, const Dims& batch, Dims rows, Dims columns,
                                  bool is_batched) const {
    const bool flips = IsFloat(factor.value.dtype()) && !rows.empty() && !columns.empty() &&
                       factor.labels == Joined(Joined(batch, columns), rows);
    if (flips) std::swap(rows, columns);
    Dims shape = {ShapeFor(rows, sizes_).size(), ShapeFor(columns, sizes_).size()};
    if (is_batched) shape.insert(shape.begin(), ShapeFor(batch, sizes_).size());
    return {Reshape(Arranged(factor, Joined(Joined(batch, rows), columns)), shape), flips};
  }

  Factor Multiplied(const Factor& left, const Factor& right, const Dims& needed) const {
    const Dims shared = Filtered(left.labels, right.labels);
    const Dims batch = Filtered(shared, needed);
    const Dims depth = Without(shared, needed);
    const Dims rows = Without(left.labels, shared);
    const Dims columns = Without(right.labels, shared);
    const Dims labels = Joined(Joined(batch, rows), columns);
    if (depth.empty()) {
      const Dims order = Filtered(needed, labels);
      return {Spread(left, order) * Spread(right, order), order};
    }
    const bool is_real = IsFloat(left.value.dtype());
    const bool is_batched = !batch.empty() || !is_real;
    const auto [first, flips_first] = Matrices(left, batch, rows, depth, is_batched);
    const auto [second, flips_second] = Matrices(right, batch, depth, columns, is_batched);
    const Value product = is_real
                              ? Call(is_batched ? "batch_dot" : "dot", {first, second},
                                     {{"transpose_a", flips_first}, {"transpose_b", flips_second}})
                              : Call("_integer_batch_dot", {first, second});
    return {Reshape(product, ShapeFor(labels, sizes_)), labels};
  }

  Dims output_;
  Dims sizes_;
  std::vector<Factor> factors_;
};

}  // namespace

Dims Contraction::Sizes(std::span<const Shape> shapes) const {
  Dims sizes;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Shape& shape = shapes[i];
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t label = inputs[i][axis];
      const int64_t own = shape[axis];
      const int64_t twin = shape.dims()[PlaceOf(inputs[i], label)];
      Require(own == twin || std::min(own, twin) == kUnknownDim, "input ", i, " has shape ", shape,
              ", in which axes of one subscript have the sizes ", twin, " and ", own);
      if (label >= std::ssize(sizes)) sizes.resize(label + 1, 1);
      int64_t& size = sizes[label];
      if (size == 1 || (size == kUnknownDim && own != 1)) size = own;
      Require(own == size || own == 1 || own == kUnknownDim, "input ", i, " has shape ", shape,
              "; axis ", axis, " must have size ", size, " to go with the inputs before it, or 1");
    }
  }
  return sizes;
}

Shape Contraction::ShapeOf(std::span<const Shape> shapes) const {
  return ShapeFor(output, Sizes(shapes));
}

Value Contraction::Apply(std::span<const Value> operands) const {
  std::vector<Shape> shapes;
  for (const Value operand : operands) shapes.push_back(operand.shape());
  return Contractor(*this, operands, Sizes(shapes)).Run();
}

}  // namespace mxnet::numpy

// Matrix products: FullyConnected, dot and batch_dot.
#include "operator/nn/matmul.h"

#include <algorithm>
#include <mutex>

#include "kernel/cpu/matmul.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/nn/dot_params.h"
#include "operator/nn/tiled_dot.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct FullyConnectedParams {
  int64_t num_hidden;
  bool no_bias;
  bool flatten;

  static void Declare(Fields<FullyConnectedParams>& fields) {
    using Self = FullyConnectedParams;
    fields.Required("num_hidden", &Self::num_hidden, "The number of outputs for each sample.");
    fields.Optional("no_bias", &Self::no_bias, "False", "Whether to leave out the bias.");
    fields.Optional("flatten", &Self::flatten, "True",
                    "Whether a sample is all axes but the first, or only the last axis.");
  }
  void Check() const {
    Require(num_hidden > 0, "num_hidden is ", num_hidden, "; expected at least 1");
  }
  // The axes before this one count the samples.
  int FirstFeatureAxis(const Shape& data) const { return flatten ? 1 : data.rank() - 1; }
};

void InferFullyConnectedShape(ShapeInference& shapes) {
  const auto& params = shapes.params<FullyConnectedParams>();
  shapes.SetInput(1, {params.num_hidden, kUnknownDim});
  if (!params.no_bias) {
    // Programs give a row_sparse bias as a column, since MXNet's sparse arrays are mostly matrices.
    const bool is_column = shapes.input(2).has_rank() && shapes.input(2).rank() == 2;
    shapes.SetInput(2, is_column ? Shape{params.num_hidden, 1} : Shape{params.num_hidden});
  }
  if (params.flatten) {
    shapes.SetOutput(0, {kUnknownDim, params.num_hidden});
  } else if (!shapes.input(0).has_rank() && shapes.output().has_rank()) {
    shapes.SetInput(0, Shape::OfRank(shapes.output().rank()));
  }
  Shape data = shapes.input(0);
  if (!data.has_rank()) return;
  Require(data.rank() > 0, "data has shape (); expected at least one axis");
  const int first_feature = params.FirstFeatureAxis(data);
  shapes.SetInput(1, {params.num_hidden, data.Size(first_feature, data.rank())});
  Dims output(data.begin(), data.begin() + first_feature);
  output.push_back(params.num_hidden);
  shapes.SetOutput(0, output);
  for (int axis = 0; axis < first_feature; ++axis) data[axis] = shapes.output()[axis];
  shapes.SetInput(0, data);
}

// Checks that an axis of each input has one size, and tells both inputs of it.
void MatchAxes(ShapeInference& shapes, int left_axis, int right_axis) {
  Shape left = shapes.input(0);
  Shape right = shapes.input(1);
  const int64_t size = std::max(left[left_axis], right[right_axis]);
  Require(left[left_axis] == right[right_axis] ||
              std::min(left[left_axis], right[right_axis]) == kUnknownDim,
          "lhs has shape ", left, " and rhs has shape ", right, "; axis ", left_axis,
          " of lhs and axis ", right_axis, " of rhs must have the same size");
  left[left_axis] = right[right_axis] = size;
  shapes.SetInput(0, left);
  shapes.SetInput(1, right);
}

void InferDotShape(ShapeInference& shapes) {
  const auto& params = shapes.params<DotParams>();
  const Shape& left = shapes.input(0);
  const Shape& right = shapes.input(1);
  if (!left.has_rank() || !right.has_rank()) return;
  Require(left.rank() > 0 && right.rank() > 0, "lhs has shape ", left, " and rhs has shape ", right,
          "; expected at least one axis in each");
  const int left_axis = params.transpose_a ? 0 : left.rank() - 1;
  const int right_axis = params.transpose_b ? right.rank() - 1 : 0;
  MatchAxes(shapes, left_axis, right_axis);
  Dims output = left.dims();
  output.erase(output.begin() + left_axis);
  for (int axis = 0; axis < right.rank(); ++axis) {
    if (axis != right_axis) output.push_back(right[axis]);
  }
  if (output.empty()) output.push_back(1);
  shapes.SetOutput(0, output);
}

void InferBatchDotShape(ShapeInference& shapes) {
  const auto& params = shapes.params<DotParams>();
  if (params.forward_stype > DotParams::ResultStorage::kDense) {  // MXNet takes it too.
    static std::once_flag once;
    std::call_once(once,
                   [] { Warn("batch_dot: the result is dense, whatever forward_stype is."); });
  }
  const Shape& left = shapes.input(0);
  const Shape& right = shapes.input(1);
  if (!left.has_rank() || !right.has_rank()) return;
  Require(left.rank() >= 3 && left.rank() == right.rank(), "lhs has shape ", left,
          " and rhs has shape ", right, "; expected the same number of axes, and at least 3");
  const int rows = left.rank() - 2;
  const int columns = left.rank() - 1;
  for (int axis = 0; axis < rows; ++axis) MatchAxes(shapes, axis, axis);
  MatchAxes(shapes, params.transpose_a ? rows : columns, params.transpose_b ? columns : rows);
  Shape output = left;
  output[rows] = left[params.transpose_a ? columns : rows];
  output[columns] = right[params.transpose_b ? rows : columns];
  shapes.SetOutput(0, output);
}

template <FProduct kProductOf>
void ProductKernel(const KernelCall& call) {
  const auto inputs = call.inputs;
  OnDevice<cpu::MatMul>(kProductOf(call.attrs, inputs[0].shape, inputs[1].shape), inputs[0],
                        inputs[1], inputs.size() > 2 ? &inputs[2] : nullptr, call.outputs[0]);
}

template <FProduct kProductOf>
int64_t ProductWork(const Signature& call) {
  const int64_t depth = kProductOf(call.attrs, call.inputs[0].shape, call.inputs[1].shape).depth;
  return call.inputs[0].shape.size() + call.inputs[1].shape.size() +
         (call.outputs[0].shape.size() * (1 + (depth / 16)));
}

Value Dense(Value value) { return CastStorage(value, StorageType::kDense); }

template <FProduct kProductOf>
void ProductGradient(GradientCall& call) {
  const MatrixProduct product =
      kProductOf(call.attrs, call.input_spec(0).shape, call.input_spec(1).shape);
  const bool left_flipped = product.transpose_left;
  const bool right_flipped = product.transpose_right;
  const bool is_csr_left = call.input_spec(0).stype == StorageType::kCsr;
  // A csr factor stays as it is, and the other factor of each product below is made dense.
  const auto matrices = [&](Value value, int64_t rows, int64_t columns, bool flipped) {
    Dims dims = flipped ? Dims{columns, rows} : Dims{rows, columns};
    if (product.batch != 1) dims.insert(dims.begin(), product.batch);
    return value.stype() == StorageType::kCsr ? value : Reshape(Dense(value), dims);
  };
  auto grad = [&, made = Value()]() mutable {
    if (!made) made = matrices(Dense(call.grad()), product.rows, product.columns, false);
    return made;
  };
  const auto set = [&](int input, Value first, bool flip_first, Value second, bool flip_second) {
    const Value result = Call(
        product.batch != 1 ? "batch_dot" : "dot", {first, second},
        {{"transpose_a", flip_first}, {"transpose_b", flip_second}, {"forward_stype", "default"}});
    call.Set(input, Reshape(result, call.input_spec(input).shape));
  };
  if (call.needs(0)) {
    const Value right = matrices(call.input(1), product.depth, product.columns, right_flipped);
    if (left_flipped) {
      set(0, right, right_flipped, grad(), true);
    } else {
      set(0, grad(), false, right, !right_flipped);
    }
  }
  if (call.needs(1) && is_csr_left && !right_flipped) {
    // Either this gradient or the arriving one may have a row for each of a vast number of columns.
    const Value rows = call.grad().stype() == StorageType::kCsr ? Dense(call.grad()) : call.grad();
    call.Set(1, Call("dot", {call.input(0), rows}, {{"transpose_a", !left_flipped}}));
  } else if (call.needs(1)) {
    const Value left = matrices(call.input(0), product.rows, product.depth, left_flipped);
    if (right_flipped) {
      set(1, grad(), true, left, left_flipped);
    } else {
      set(1, left, !left_flipped, grad(), false);
    }
  }
  if (call.attrs.num_inputs() > 2 && call.needs(2)) {
    call.Set(2, Reshape(SumTo(grad(), {product.columns}), call.input_spec(2).shape));
  }
}

template <FProduct kProductOf>
void DefineProduct(OpDefinition& op) {
  op.InferType(SameFloatTypes)
      .Compute(ProductKernel<kProductOf>)
      .Portable({.takes_halves = true})
      .WidenHalves()
      .Work(ProductWork<kProductOf>)
      .Gradient({.inputs = {0, 1}}, ProductGradient<kProductOf>);
}

const OperatorFamily kFamily([] {
  DefineProduct<FullyConnectedProduct>(
      Register<FullyConnectedParams>("FullyConnected",
                                     "A dense layer: data times the transposed weight, plus bias.")
          .Aliases({"_sparse_FullyConnected", "_npx_fully_connected"})
          .Inputs({{"data", "The samples."},
                   {"weight", "Of shape (num_hidden, features)."},
                   {"bias", "Of shape (num_hidden,)."}},
                  [](const OpAttrs& attrs) {
                    return attrs.params<FullyConnectedParams>().no_bias ? 2 : 3;
                  })
          .InferShape(InferFullyConnectedShape)
          .MixedPrecision(Precision::kHalf));

  DefineProduct<DotProduct>(
      Register<DotParams>("dot",
                          "Sums products over the last axis of lhs and the first of rhs. To "
                          "transpose an input is to use the axis at its other end.")
          .Aliases({"_sparse_dot"})
          .Inputs({{"lhs", "The left factor."}, {"rhs", "The right factor."}})
          .InferShape(InferDotShape)
          .ComputeEx(SuitsTiledDot, TiledDot)
          .ResourceRequest(NeedsScratch));

  DefineProduct<BatchDotProduct>(
      Register<DotParams>("batch_dot", "Multiplies the matrices in the last two axes, in pairs.")
          .Aliases({"_npx_batch_dot"})
          .Inputs({{"lhs", "The left factors."}, {"rhs", "The right factors."}})
          .InferShape(InferBatchDotShape)
          .MixedPrecision(Precision::kHalf));
});

}  // namespace

MatrixProduct FullyConnectedProduct(const OpAttrs& attrs, const Shape& data, const Shape& weight) {
  return {.rows = data.Size(0, attrs.params<FullyConnectedParams>().FirstFeatureAxis(data)),
          .depth = weight[1],
          .columns = weight[0],
          .transpose_right = true};
}

MatrixProduct DotProduct(const OpAttrs& attrs, const Shape& left, const Shape& right) {
  const auto& params = attrs.params<DotParams>();
  const auto all_but = [](const Shape& shape, bool first) {
    return first ? shape.Size(1, shape.rank()) : shape.Size(0, shape.rank() - 1);
  };
  return {.rows = all_but(left, params.transpose_a),
          .depth = left[params.transpose_a ? 0 : left.rank() - 1],
          .columns = all_but(right, !params.transpose_b),
          .transpose_left = params.transpose_a,
          .transpose_right = params.transpose_b};
}

MatrixProduct BatchDotProduct(const OpAttrs& attrs, const Shape& left, const Shape& right) {
  const auto& params = attrs.params<DotParams>();
  const int rows = left.rank() - 2;
  const int columns = left.rank() - 1;
  return {.batch = left.Size(0, rows),
          .rows = left[params.transpose_a ? columns : rows],
          .depth = left[params.transpose_a ? rows : columns],
          .columns = right[params.transpose_b ? rows : columns],
          .transpose_left = params.transpose_a,
          .transpose_right = params.transpose_b};
}

}  // namespace mxnet

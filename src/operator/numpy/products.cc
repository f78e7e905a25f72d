// dot, matmul, tensordot and einsum. Each only says how its axes are labelled.
#include <algorithm>
#include <string>

#include "base/parallel.h"
#include "operator/numpy/contraction.h"
#include "operator/numpy/dtypes.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet::numpy {
namespace {

// Gets shapes that have ranks, and may complete them.
using FLabel = Contraction (*)(const OpAttrs&, std::span<Shape>);

// The labels [first, last).
Dims Run(int64_t first, int64_t last) {
  Dims labels;
  for (int64_t label = first; label < last; ++label) labels.push_back(label);
  return labels;
}

// Axes that are summed in these products do not broadcast.
void MatchSummed(std::span<Shape> shapes, int64_t left_axis, int64_t right_axis) {
  int64_t& left = shapes[0][static_cast<int>(left_axis)];
  int64_t& right = shapes[1][static_cast<int>(right_axis)];
  Require(left == right || std::min(left, right) == kUnknownDim, "a has shape ", shapes[0],
          " and b has shape ", shapes[1], "; axis ", left_axis, " of a and axis ", right_axis,
          " of b must have the same size");
  left = right = std::max(left, right);
}

Contraction OverAxes(std::span<Shape> shapes, const Dims& left_axes, const Dims& right_axes) {
  Require(left_axes.size() == right_axes.size(), "the axes ", left_axes, " of a and ", right_axes,
          " of b must be as many");
  const int rank = shapes[0].rank();
  const Dims left = DistinctAxes(left_axes, rank);
  const Dims right = DistinctAxes(right_axes, shapes[1].rank());
  Contraction product = {{Run(0, rank), Run(rank, rank + shapes[1].rank())}, {}};
  for (size_t i = 0; i < left.size(); ++i) {
    MatchSummed(shapes, left[i], right[i]);
    product.inputs[1][right[i]] = left[i];
  }
  for (const Dims& labels : product.inputs) {
    for (const int64_t label : labels) {
      if (std::ranges::count(left, label) == 0) product.output.push_back(label);
    }
  }
  return product;
}

Contraction Dot(const OpAttrs& /*attrs*/, std::span<Shape> shapes) {
  if (shapes[0].rank() == 0 || shapes[1].rank() == 0) return OverAxes(shapes, {}, {});
  return OverAxes(shapes, {-1}, {shapes[1].rank() == 1 ? 0 : -2});
}

Contraction MatMul(const OpAttrs& /*attrs*/, std::span<Shape> shapes) {
  const int left = shapes[0].rank();
  const int right = shapes[1].rank();
  Require(left > 0 && right > 0, "a has shape ", shapes[0], " and b has shape ", shapes[1],
          "; expected at least one axis in each");
  MatchSummed(shapes, left - 1, std::max(right - 2, 0));
  const int rows = std::max({left, right, 2}) - 2;  // The labels before it are the batch's.
  const int depth = rows + 1;
  const int columns = rows + 2;
  Contraction product = {{Run(columns - left, columns), Run(std::min(columns - right, rows), rows)},
                         Run(0, rows)};
  product.inputs[1].push_back(depth);
  if (left > 1) product.output.push_back(rows);
  if (right > 1) {
    product.inputs[1].push_back(columns);
    product.output.push_back(columns);
  }
  return product;
}

struct TensorDotParams {
  Dims a_axes_summed;
  Dims b_axes_summed;

  static void Declare(Fields<TensorDotParams>& fields) {
    fields.Required("a_axes_summed", &TensorDotParams::a_axes_summed, "The axes of a to sum over.");
    fields.Required("b_axes_summed", &TensorDotParams::b_axes_summed, "Their partners in b.");
  }
};

Contraction TensorDot(const OpAttrs& attrs, std::span<Shape> shapes) {
  const auto& params = attrs.params<TensorDotParams>();
  return OverAxes(shapes, params.a_axes_summed, params.b_axes_summed);
}

struct CountParams {
  int64_t axes;

  static void Declare(Fields<CountParams>& fields) {
    fields.Required("axes", &CountParams::axes, "How many axes to sum over.");
  }
};

Contraction TensorDotByCount(const OpAttrs& attrs, std::span<Shape> shapes) {
  const int64_t count = attrs.params<CountParams>().axes;
  const int most = std::min(shapes[0].rank(), shapes[1].rank());
  Require(count >= 0 && count <= most, "axes is ", count, "; expected 0 to ", most,
          " for the shapes ", shapes[0], " and ", shapes[1]);
  return OverAxes(shapes, Run(-count, 0), Run(0, count));
}

struct EinsumParams {
  int64_t num_args;
  std::string subscripts;
  int64_t optimize;

  static void Declare(Fields<EinsumParams>& fields) {
    fields.Required("num_args", &EinsumParams::num_args, "The number of operands.");
    fields.Optional("subscripts", &EinsumParams::subscripts, "", "Such as ij,jk->ik.");
    fields.Optional("optimize", &EinsumParams::optimize, "0",
                    "Allows any order of contraction. A cheap one is chosen either way.");
  }
};

// A letter's label is its place here. Those of the ellipsis come after, from its last axis.
constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr int64_t kNumLetters = kLetters.size();
constexpr std::string_view kEllipsis = "...";

// How many axes the ellipsis stands for, in an operand of this shape.
int64_t EllipsisRank(std::string_view term, const Shape& shape) {
  const int64_t letters = std::ssize(term) - std::ranges::count(term, '.');
  Require(letters == shape.rank() || (letters < shape.rank() && letters < std::ssize(term)),
          "the subscripts '", term, "' do not fit an operand of shape ", shape);
  return shape.rank() - letters;
}

Dims LabelsOf(std::string_view term, int64_t ellipsis_rank) {
  Dims labels;
  const size_t ellipsis = term.find(kEllipsis);
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t axis = ellipsis_rank; axis-- > 0;) labels.push_back(kNumLetters + axis);
      i += kEllipsis.size() - 1;
      continue;
    }
    // Not kLetters.find: GCC 15.3's -fipa-cp turns its `memchr(kLetters) - kLetters` into the
    // address of kLetters, once that goes to push_back by reference.
    const bool is_upper = term[i] >= 'A' && term[i] <= 'Z';
    Require(is_upper || (term[i] >= 'a' && term[i] <= 'z'), "got the subscripts '", term,
            "'; expected letters, and at most one '...'");
    labels.push_back(is_upper ? term[i] - 'A' : (kNumLetters / 2) + term[i] - 'a');
  }
  return labels;
}

Contraction Einsum(const OpAttrs& attrs, std::span<Shape> shapes) {
  std::string text = attrs.params<EinsumParams>().subscripts;
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string_view terms = std::string_view(text).substr(0, arrow);
  const int64_t num_terms = std::ranges::count(terms, ',') + 1;
  Require(num_terms == std::ssize(shapes), "the subscripts '", text, "' are for ", num_terms,
          " operands, but there are ", shapes.size());

  Contraction product;
  int64_t ellipsis_rank = 0;
  Dims uses(kNumLetters, 0);
  for (const Shape& shape : shapes) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    for (const int64_t letter : LabelsOf(term, 0)) ++uses[letter];
    const int64_t rank = EllipsisRank(term, shape);
    ellipsis_rank = std::max(ellipsis_rank, rank);
    product.inputs.push_back(LabelsOf(term, rank));
  }
  if (arrow == std::string::npos) {
    product.output = LabelsOf(kEllipsis, ellipsis_rank);
    for (int64_t letter = 0; letter < kNumLetters; ++letter) {
      if (uses[letter] == 1) product.output.push_back(letter);
    }
    return product;
  }
  const std::string_view result = std::string_view(text).substr(arrow + 2);
  for (const int64_t letter : LabelsOf(result, 0)) {
    const std::string_view name = kLetters.substr(letter, 1);
    Require(uses[letter] > 0, "the output's subscript '", name, "' is in no operand");
    Require(std::ranges::count(result, name[0]) == 1, "the output has '", name, "' twice");
  }
  Require(ellipsis_rank == 0 || result.find(kEllipsis) != std::string_view::npos,
          "the operands have axes under '...', so the output needs it too");
  product.output = LabelsOf(result, ellipsis_rank);
  return product;
}

void InferProductShape(ShapeInference& shapes, FLabel label) {
  std::vector<Shape> inputs;
  for (int i = 0; i < shapes.num_inputs(); ++i) {
    if (!shapes.input(i).has_rank()) return;
    inputs.push_back(shapes.input(i));
  }
  shapes.SetOutput(0, label(shapes.attrs, inputs).ShapeOf(inputs));
  for (int i = 0; i < shapes.num_inputs(); ++i) shapes.SetInput(i, inputs[i]);
}

// Narrower integers wrap around as int64 does, so its low bits are their answer.
void ComposeProduct(CompositionCall& call, FLabel label) {
  const DType dtype = call.output_spec().dtype;
  Values operands;
  std::vector<Shape> shapes;
  for (int i = 0; i < call.attrs.num_inputs(); ++i) {
    operands.push_back(Cast(call.input(i), IsFloat(dtype) ? dtype : DType::kInt64));
    shapes.push_back(call.input(i).shape());
  }
  call.Set(0, Cast(label(call.attrs, shapes).Apply(operands), dtype));
}

template <FLabel kLabel>
OpDefinition AsProduct(OpDefinition definition) {
  return definition.InferShape([](ShapeInference& shapes) { InferProductShape(shapes, kLabel); })
      .InferType(PromotedType)
      .Compose([](CompositionCall& call) { ComposeProduct(call, kLabel); })
      .MixedPrecision(Precision::kHalf);
}

template <FLabel kLabel>
OpDefinition OfTwo(OpDefinition definition) {
  return AsProduct<kLabel>(definition)
      .Inputs({{"a", "The left factor."}, {"b", "The right factor."}});
}

void InferIntegerProductShape(ShapeInference& shapes) {
  shapes.SetInput(0, Shape::OfRank(3));
  const Shape& left = shapes.input(0);
  shapes.SetInput(1, {left[0], left[2], kUnknownDim});
  shapes.SetOutput(0, {left[0], left[1], shapes.input(1)[2]});
}

// Unsigned, so that overflow wraps around.
void IntegerProductKernel(const KernelCall& call) {
  const Shape& shape = call.outputs[0].shape;
  const int64_t depth = call.inputs[0].shape[2];
  const int64_t columns = shape[2];
  const auto* left = static_cast<const uint64_t*>(call.inputs[0].address);
  const auto* right = static_cast<const uint64_t*>(call.inputs[1].address);
  auto* output = static_cast<uint64_t*>(call.outputs[0].address);
  ParallelFor(shape.Size(0, 2), 1 + (depth * columns), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      uint64_t* sums = output + (row * columns);
      std::fill_n(sums, columns, 0);
      for (int64_t k = 0; k < depth; ++k) {
        const uint64_t factor = left[(row * depth) + k];
        const uint64_t* line = right + (((row / shape[1] * depth) + k) * columns);
        for (int64_t column = 0; column < columns; ++column) sums[column] += factor * line[column];
      }
    }
  });
}

void IntegerProductGradient(GradientCall& call) {
  const auto flipped = [&](int input) { return Transpose(call.input(input), {0, 2, 1}); };
  if (call.needs(0)) call.Set(0, Call("_integer_batch_dot", {call.grad(), flipped(1)}));
  if (call.needs(1)) call.Set(1, Call("_integer_batch_dot", {flipped(0), call.grad()}));
}

const OperatorFamily kFamily([] {
  OfTwo<Dot>(Register("_np_dot",
                      "Sums products over the last axis of a and the last but one of b, or its "
                      "only one. A scalar just multiplies."));
  OfTwo<MatMul>(Register("_npi_matmul", "Multiplies stacks of matrices, which broadcast."))
      .Outputs({"out"});
  OfTwo<TensorDot>(Register<TensorDotParams>("_npi_tensordot", "Sums products over given axes."));
  OfTwo<TensorDotByCount>(Register<CountParams>(
      "_npi_tensordot_int_axes", "Sums products over the last axes of a and the first of b."));
  AsProduct<Einsum>(Register<EinsumParams>("_npi_einsum", "Sums products, in Einstein's notation."))
      .VariadicInputs({"data", "The operands."});

  Register("_integer_batch_dot", "batch_dot for int64 arrays of three axes. It is exact.")
      .Inputs({{"lhs", "The left factors."}, {"rhs", "The right factors."}})
      .InferShape(InferIntegerProductShape)
      .InferType([](TypeInference& types) {
        types.SetInput(0, DType::kInt64);
        SameTypes(types);
      })
      .Compute(IntegerProductKernel)
      .Work([](const Signature& call) {
        return call.outputs[0].shape.size() * (1 + call.inputs[0].shape[2]);
      })
      .Gradient({.inputs = {0, 1}}, IntegerProductGradient);
});

}  // namespace
}  // namespace mxnet::numpy

// Operators that change an array's shape and leave its elements in order.
#include <algorithm>

#include "operator/registry.h"
#include "operator/tensor/axes.h"
#include "operator/tensor/reshaping.h"

namespace mxnet {
namespace {

enum Code : int8_t { kKeep = 0, kInfer = -1, kKeepRest = -2, kMerge = -3, kSplit = -4 };

struct ReshapeParams {
  Dims shape;
  bool reverse;
  Dims target_shape;
  bool keep_highest;

  static void Declare(Fields<ReshapeParams>& fields) {
    fields.Optional("shape", &ReshapeParams::shape, "()",
                    "The new sizes. 0 keeps a size, -1 infers one, -2 keeps all that remain, -3 "
                    "merges two axes, and -4 splits one into the next two sizes.");
    fields.Optional("reverse", &ReshapeParams::reverse, "False",
                    "Read both shapes from right to left.");
    fields.Optional("target_shape", &ReshapeParams::target_shape, "()",
                    "The old form of `shape`, in which 0 infers a size.");
    fields.Optional("keep_highest", &ReshapeParams::keep_highest, "False",
                    "With `target_shape`, keep the first size.");
  }

  // `shape`, or `target_shape` in the same terms.
  Dims Codes() const {
    if (!shape.empty() || target_shape.empty()) return shape;
    Dims codes = Shape::FromLegacy(target_shape).dims();
    if (keep_highest) codes[0] = kKeep;
    return codes;
  }
};

// The shape that the codes describe, in which the size to infer is still unknown.
Shape Decoded(const ReshapeParams& params, const Shape& input) {
  Dims codes = params.Codes();
  Dims sizes = input.dims();
  const bool reverse = params.reverse && !params.shape.empty();
  if (reverse) {
    std::ranges::reverse(codes);
    std::ranges::reverse(sizes);
  }
  size_t axis = 0;
  const auto next_size = [&] {
    if (!input.has_rank()) return kUnknownDim;
    Require(axis < sizes.size(), "shape ", params.shape, " uses more axes than ", input, " has");
    return sizes[axis++];
  };
  Dims result;
  bool infers = false;
  for (size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == kKeep) {
      result.push_back(next_size());
    } else if (codes[i] == kKeepRest) {
      if (!input.has_rank()) return {};
      while (axis < sizes.size()) result.push_back(next_size());
    } else if (codes[i] == kMerge) {
      const int64_t first = next_size();
      result.push_back(SizeProduct(first, next_size()));
    } else if (codes[i] == kSplit) {
      Require(i + 2 < codes.size(), "shape ", params.shape, " lacks the two sizes that -4 needs");
      for (const int64_t size : SplitSize(next_size(), kSplit, codes[i + 1], codes[i + 2]))
        result.push_back(size);
      i += 2;
    } else {
      Require(codes[i] >= kInfer, "shape ", params.shape, " has the unknown code ", codes[i]);
      Require(codes[i] != kInfer || !std::exchange(infers, true), "shape ", params.Codes(),
              " has more than one size to infer");
      result.push_back(codes[i]);
      ++axis;
    }
  }
  if (reverse) std::ranges::reverse(result);
  return result;
}

void InferReshape(ShapeInference& shapes) {
  const auto& params = shapes.params<ReshapeParams>();
  const bool has_shape = !params.shape.empty() || !params.target_shape.empty();
  SetReshaped(shapes, has_shape ? Decoded(params, shapes.input(0)) : Shape());
}

struct ReshapeLikeParams {
  std::optional<int64_t> lhs_begin;
  std::optional<int64_t> lhs_end;
  std::optional<int64_t> rhs_begin;
  std::optional<int64_t> rhs_end;

  static void Declare(Fields<ReshapeLikeParams>& fields) {
    using Self = ReshapeLikeParams;
    fields.Optional("lhs_begin", &Self::lhs_begin, "None", "The first axis of `lhs` to replace.");
    fields.Optional("lhs_end", &Self::lhs_end, "None", "The axis after the last to replace.");
    fields.Optional("rhs_begin", &Self::rhs_begin, "None", "The first axis of `rhs` to use.");
    fields.Optional("rhs_end", &Self::rhs_end, "None", "The axis after the last to use.");
  }
};

std::pair<int, int> AxisRange(const Shape& shape, std::optional<int64_t> begin,
                              std::optional<int64_t> end) {
  const auto absolute = [&](int64_t axis) { return axis < 0 ? axis + shape.rank() : axis; };
  const int64_t first = absolute(begin.value_or(0));
  const int64_t last = absolute(end.value_or(shape.rank()));
  Require(0 <= first && first <= last && last <= shape.rank(), "the shape ", shape,
          " has no axes from ", begin.value_or(0), " to ", end.value_or(shape.rank()));
  return {static_cast<int>(first), static_cast<int>(last)};
}

void InferReshapeLike(ShapeInference& shapes) {
  const auto& params = shapes.params<ReshapeLikeParams>();
  const Shape& lhs = shapes.input(0);
  const Shape& rhs = shapes.input(1);
  if (!lhs.has_rank() || !rhs.has_rank()) return;
  const auto [lhs_first, lhs_last] = AxisRange(lhs, params.lhs_begin, params.lhs_end);
  const auto [rhs_first, rhs_last] = AxisRange(rhs, params.rhs_begin, params.rhs_end);
  SetReshaped(shapes, Spliced(lhs, lhs_first, lhs_last, DimsOf(rhs, rhs_first, rhs_last)));
}

void InferFlatten(ShapeInference& shapes) {
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  SetReshaped(shapes, {AtLeastOneAxis(input)[0], input.Size(1, input.rank())});
}

struct ExpandDimsParams {
  int64_t axis;

  static void Declare(Fields<ExpandDimsParams>& fields) {
    fields.Required("axis", &ExpandDimsParams::axis, "The place of the new axis in the result.");
  }
};

void InferExpandDims(ShapeInference& shapes) {
  const int64_t axis = shapes.params<ExpandDimsParams>().axis;
  if (const Shape& input = shapes.input(0); input.has_rank()) {
    shapes.SetOutput(0, WithAxis(input, NormalizeAxis(axis, input.rank() + 1), 1));
  }
  if (const Shape& output = shapes.output(); output.has_rank()) {
    shapes.SetInput(0, WithoutAxis(output, NormalizeAxis(axis, output.rank())));
  }
}

struct SqueezeParams {
  std::optional<Dims> axis;

  static void Declare(Fields<SqueezeParams>& fields) {
    fields.Optional("axis", &SqueezeParams::axis, "None", "The axes to remove, or None for all.");
  }
};

template <bool kKeepsAnAxis>
void InferSqueeze(ShapeInference& shapes) {
  const std::optional<Dims>& chosen = shapes.params<SqueezeParams>().axis;
  const Shape& input = shapes.input(0);
  if (chosen ? !input.has_rank() : !input.known()) return;
  const Dims axes = DistinctAxes(chosen.value_or(Dims()), input.rank());
  Dims kept;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (chosen ? std::ranges::count(axes, axis) == 0 : input[axis] != 1) {
      kept.push_back(input[axis]);
    } else {
      Require(input[axis] == 1 || input[axis] == kUnknownDim, "cannot remove axis ", axis,
              " of shape ", input, "; its size must be 1");
      shapes.SetInput(0, WithSize(input, axis, 1));
    }
  }
  SetReshaped(shapes, kKeepsAnAxis ? AtLeastOneAxis(kept) : Shape(kept));
}

const OperatorFamily kFamily([] {
  Register<ReshapeParams>("Reshape", "The same elements in another shape.")
      .Aliases({"reshape"})
      .Inputs({{"data", "The array."}})
      .InferShape(InferReshape)
      .View();

  Register<ReshapeLikeParams>("reshape_like", "The same elements in the shape of another array.")
      .Aliases({"_npx_reshape_like"})
      .Inputs({{"lhs", "The array."}, {"rhs", "The array whose shape is used."}})
      .InferShape(InferReshapeLike)
      .InferType(TypeOfFirstInput)
      .View()
      .MixedPrecision(Precision::kAsGiven);

  Register("Flatten", "Merges every axis but the first into one.")
      .Aliases({"flatten", "_npx_batch_flatten"})
      .Inputs({{"data", "The array."}})
      .InferShape(InferFlatten)
      .View();

  Register<ExpandDimsParams>("expand_dims", "Inserts an axis of size 1.")
      .Aliases({"_npi_expand_dims"})
      .Inputs({{"data", "The array."}})
      .InferShape(InferExpandDims)
      .View();

  Register<SqueezeParams>("squeeze", "Removes axes of size 1. At least one axis remains.")
      .Inputs({{"data", "The array."}})
      .InferShape(InferSqueeze<true>)
      .View();

  Register<SqueezeParams>("_np_squeeze", "Removes axes of size 1.")
      .Inputs({{"a", "The array."}})
      .InferShape(InferSqueeze<false>)
      .View();
});

}  // namespace
}  // namespace mxnet

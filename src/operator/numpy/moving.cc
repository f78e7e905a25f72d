// Operators that move an array's elements or axes, repeat them, or pick some of them.
#include <algorithm>
#include <numeric>

#include "operator/numpy/along.h"
#include "operator/tensor/axes.h"

namespace mxnet::numpy {
namespace {

Dims AllAxes(int rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

struct TransposeParams {
  Dims axes;

  static void Declare(Fields<TransposeParams>& fields) {
    fields.Optional("axes", &TransposeParams::axes, "None",
                    "The new order, or None to reverse it.");
  }

  Dims Order(int rank) const {
    Require(axes.empty() || std::ssize(axes) == rank, "axes is ", axes, ", but the array has ",
            rank, " axes");
    Dims reversed = AllAxes(rank);
    std::ranges::reverse(reversed);
    return axes.empty() ? reversed : DistinctAxes(axes, rank);
  }
};

struct MoveAxisParams {
  Dims source;
  Dims destination;

  static void Declare(Fields<MoveAxisParams>& fields) {
    fields.Required("source", &MoveAxisParams::source, "The axes to move.");
    fields.Required("destination", &MoveAxisParams::destination,
                    "The place of each in the result.");
  }

  void Check() const {
    Require(source.size() == destination.size(), "source ", source, " and destination ",
            destination, " differ in length");
  }

  Dims Order(int rank) const {
    const Dims from = DistinctAxes(source, rank);
    const Dims to = DistinctAxes(destination, rank);
    Dims order(rank, -1);
    for (size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
    for (int axis = 0; axis < rank; ++axis) {
      if (std::ranges::count(from, axis) == 0) *std::ranges::find(order, -1) = axis;
    }
    return order;
  }
};

template <class Params>
void RegisterPermutation(std::string_view name, std::string_view doc) {
  Register<Params>(name, doc)
      .Inputs({{"a", "The array."}})
      .InferShape([](ShapeInference& shapes) {
        const int rank = std::max(shapes.input(0).rank(), shapes.output().rank());
        if (rank < 0) return;
        shapes.SetInput(0, Shape::OfRank(rank));
        shapes.SetOutput(0, Shape::OfRank(rank));
        const Dims order = shapes.params<Params>().Order(rank);
        Dims input(rank);
        Dims output(rank);
        for (int axis = 0; axis < rank; ++axis) {
          output[axis] = shapes.input(0).dims()[order[axis]];
          input[order[axis]] = shapes.output()[axis];
        }
        shapes.SetOutput(0, output);
        shapes.SetInput(0, input);
      })
      .Compose([](CompositionCall& call) {
        const Value data = call.input(0);
        call.Set(0, Transpose(data, call.params<Params>().Order(data.shape().rank())));
      });
}

struct FlipParams {
  std::optional<Dims> axis;

  static void Declare(Fields<FlipParams>& fields) {
    fields.Required("axis", &FlipParams::axis, "The axes to reverse, or None for all.");
  }
};

Values Flip(const Parts& call) {
  const Value data = call.input(0);
  const Dims axes = call.params<FlipParams>().axis.value_or(AllAxes(data.shape().rank()));
  return {axes.empty() ? data : Call("reverse", {data}, {{"axis", axes}})};
}

struct RollParams {
  Dims shift;
  std::optional<Dims> axis;

  static void Declare(Fields<RollParams>& fields) {
    fields.Optional("shift", &RollParams::shift, "None", "How far to move, on each axis or all.");
    fields.Optional("axis", &RollParams::axis, "None", "The axes, or None to roll the flat array.");
  }
};

Values Roll(const Parts& call) {
  const auto& [shifts, given] = call.params<RollParams>();
  const Dims axes = given.value_or(Dims{0});
  Require(!shifts.empty() || axes.empty(), "shift is missing");
  Require(shifts.size() == axes.size() || shifts.size() == 1 || axes.size() == 1, "shift ", shifts,
          " and axis ", axes, " differ in length");
  Value data = given ? call.input(0) : Raveled(call.input(0));
  for (size_t i = 0; !axes.empty() && i < std::max(axes.size(), shifts.size()); ++i) {
    const int axis = NormalizeAxis(axes[i % axes.size()], data.shape().rank());
    const int64_t size = data.shape()[axis];
    if (size == 0) continue;
    const int64_t cut = (size - (shifts[i % shifts.size()] % size)) % size;
    data = Joined({Between(data, axis, cut, size), Between(data, axis, 0, cut)}, axis);
  }
  return {Reshape(data, call.input(0).shape())};
}

struct RotateParams {
  int64_t k;
  std::optional<Dims> axes;

  static void Declare(Fields<RotateParams>& fields) {
    fields.Optional("k", &RotateParams::k, "1", "The number of quarter turns.");
    fields.Optional("axes", &RotateParams::axes, "None", "The plane; by default (0, 1).");
  }
};

Values Rotate(const Parts& call) {
  const auto& params = call.params<RotateParams>();
  const Value data = call.input(0);
  const Dims plane = DistinctAxes(params.axes.value_or(Dims{0, 1}), data.shape().rank());
  Require(plane.size() == 2, "axes is ", plane, "; expected two axes");
  const int64_t turns = ((params.k % 4) + 4) % 4;
  if (turns % 2 == 0) return {turns == 0 ? data : Call("reverse", {data}, {{"axis", plane}})};
  const Value flipped = Reversed(data, static_cast<int>(plane[turns == 1 ? 1 : 0]));
  return {Call("SwapAxis", {flipped}, {{"dim1", plane[0]}, {"dim2", plane[1]}})};
}

struct BroadcastParams {
  Dims shape;

  static void Declare(Fields<BroadcastParams>& fields) {
    fields.Optional("shape", &BroadcastParams::shape, "()", "The new shape. -2 keeps a size.");
  }
};

void InferBroadcast(ShapeInference& shapes) {
  constexpr int64_t kKeep = -2;
  const Dims& given = shapes.params<BroadcastParams>().shape;
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  Shape target = given;
  const int added = target.rank() - input.rank();
  Require(added >= 0, "cannot broadcast shape ", input, " to ", given, ", which has fewer axes");
  for (int axis = 0; axis < target.rank(); ++axis) {
    const int64_t size = axis < added ? 1 : input[axis - added];
    if (target[axis] == kKeep && axis >= added) {
      target[axis] = size;
    } else {
      Require(target[axis] >= 0 && (size == 1 || size == kUnknownDim || size == target[axis]),
              "cannot broadcast shape ", input, " to ", given);
    }
  }
  shapes.SetOutput(0, target);
}

struct RepeatParams {
  Dims repeats;
  std::optional<int64_t> axis;

  static void Declare(Fields<RepeatParams>& fields) {
    fields.Required("repeats", &RepeatParams::repeats, "A count for all positions, or for each.");
    fields.Optional("axis", &RepeatParams::axis, "None", "The axis, or None to flatten the array.");
  }
};

Values Repeat(const Parts& call) {
  const auto& [counts, given] = call.params<RepeatParams>();
  const Value data = given ? AtLeast(call.input(0), 1) : Raveled(call.input(0));
  const int axis = NormalizeAxis(given.value_or(0), data.shape().rank());
  if (counts.size() == 1) return {Call("repeat", {data}, {{"repeats", counts[0]}, {"axis", axis}})};
  Require(std::ssize(counts) == data.shape()[axis], "got ", counts.size(),
          " counts for an axis of size ", data.shape()[axis]);
  if (counts.empty()) return {data};
  Values runs;
  for (int64_t i = 0; i < std::ssize(counts); ++i) {
    Require(counts[i] >= 0, "repeats has ", counts[i], "; expected 0 or more");
    runs.push_back(Full(call.builder, {{counts[i]}, DType::kInt64}, static_cast<double>(i)));
  }
  return {Call("take", {data, Joined(runs, 0)}, {{"axis", axis}})};
}

struct ResizeParams {
  Dims new_shape;

  static void Declare(Fields<ResizeParams>& fields) {
    fields.Required("new_shape", &ResizeParams::new_shape, "The shape of the result.");
  }

  void Check() const {
    for (const int64_t size : new_shape) {
      Require(size >= 0, "the shape ", new_shape, " has a negative size");
    }
  }
};

Values Resize(const Parts& call) {
  const Shape shape = call.params<ResizeParams>().new_shape;
  const Value data = Raveled(call.input(0));
  const int64_t size = data.shape()[0];
  if (size == 0 || shape.size() == 0) return {Full(call.builder, {shape, data.dtype()}, 0)};
  const Value copies = BroadcastTo(data, {((shape.size() - 1) / size) + 1, size});
  return {Reshape(Between(Raveled(copies), 0, 0, shape.size()), shape)};
}

struct TakeParams {
  enum class Mode : uint8_t { kClip, kWrap, kRaise };
  int64_t axis;
  Mode mode;

  static void Declare(Fields<TakeParams>& fields) {
    fields.Optional("axis", &TakeParams::axis, "0", "The axis that the indices refer to.");
    fields.Choice("mode", &TakeParams::mode, {"clip", "wrap", "raise"}, "clip",
                  "What happens to an index out of range. With raise, -1 is the last position.");
  }
};

Values Take(const Parts& call) {
  const auto& params = call.params<TakeParams>();
  const Value data = AtLeast(call.input(0), 1);
  const int64_t size = data.shape()[NormalizeAxis(params.axis, data.shape().rank())];
  const bool raises = params.mode == TakeParams::Mode::kRaise;
  return {Call("take", {data, raises ? FromEnd(call.input(1), size) : call.input(1)},
               call.attrs.text())};
}

struct OffsetParams {
  int64_t k;

  static void Declare(Fields<OffsetParams>& fields) {
    fields.Optional("k", &OffsetParams::k, "0", "How far above the main diagonal it lies.");
  }
};

Values Diag(const Parts& call) {
  const Shape& shape = call.input(0).shape();
  Require(shape.rank() == 1 || shape.rank() == 2, "the array has shape ", shape,
          "; expected a vector or a matrix");
  return {Call("diag", {call.input(0)}, call.attrs.text())};
}

Values DiagFlat(const Parts& call) {
  return {Call("diag", {Raveled(call.input(0))}, call.attrs.text())};
}

struct DiagonalParams {
  int64_t offset;
  int64_t axis1;
  int64_t axis2;

  static void Declare(Fields<DiagonalParams>& fields) {
    fields.Optional("offset", &DiagonalParams::offset, "0", "How far above the main one it lies.");
    fields.Optional("axis1", &DiagonalParams::axis1, "0", "The axis of the rows.");
    fields.Optional("axis2", &DiagonalParams::axis2, "1", "The axis of the columns.");
  }
};

Values Diagonal(const Parts& call) {
  const auto& [offset, rows, columns] = call.params<DiagonalParams>();
  const Value data = call.input(0);
  Require(data.shape().rank() >= 2, "the array has shape ", data.shape(),
          "; expected two or more axes");
  return {Call("diag", {data}, {{"k", offset}, {"axis1", rows}, {"axis2", columns}})};
}

Values LowerTriangle(const Parts& call) {
  Shape shape = call.input(0).shape();
  Require(shape.rank() > 0, "the array has no axes; expected one or more");
  if (shape.rank() == 1) shape = {shape[0], shape[0]};
  const int64_t rows = shape[shape.rank() - 2];
  const int64_t columns = shape[shape.rank() - 1];
  const int64_t offset = std::clamp(call.params<OffsetParams>().k, -rows, columns);
  const int64_t end = offset < 0 ? rows + offset : SizeSum(rows, offset);
  const Value last_kept = Reshape(Arange(call.builder, offset, end), {rows, 1});
  const Value kept = Call("broadcast_lesser_equal", {Arange(call.builder, 0, columns), last_kept});
  // A product with the mask would keep a NaN.
  const Value data = BroadcastTo(call.input(0), shape);
  return {Call("where", {BroadcastTo(Cast(kept, DType::kBool), shape), data,
                         Full(call.builder, data.spec(), 0)})};
}

template <class Params, FParts kParts>
void RegisterOnData(std::string_view name, std::string_view doc) {
  ByParts<kParts>(Register<Params>(name, doc)).Inputs({{"data", "The array."}});
}

const OperatorFamily kFamily([] {
  RegisterPermutation<TransposeParams>("_np_transpose", "Reorders the axes.");
  RegisterPermutation<MoveAxisParams>("_np_moveaxis",
                                      "Moves some axes; the rest keep their order.");
  RegisterOnData<FlipParams, Flip>("_npi_flip", "Reverses the order of the elements along axes.");
  RegisterOnData<RollParams, Roll>("_np_roll", "Moves the elements along axes, round their ends.");
  RegisterOnData<RotateParams, Rotate>("_npi_rot90", "Turns from one axis towards another.");
  RegisterOnData<RepeatParams, Repeat>("_np_repeat", "Repeats each element along an axis.");
  RegisterOnData<ResizeParams, Resize>("_npi_resize", "The elements, cut short or repeated.");
  RegisterOnData<OffsetParams, Diag>("_np_diag", "A matrix's diagonal, or a vector as one.");
  RegisterOnData<OffsetParams, DiagFlat>("_np_diagflat",
                                         "A matrix with the elements on a diagonal.");
  RegisterOnData<DiagonalParams, Diagonal>("_np_diagonal", "Diagonals, as a new last axis.");
  RegisterOnData<OffsetParams, LowerTriangle>("_npi_tril", "Matrices with zeros above a diagonal.");

  Register<BroadcastParams>("_npi_broadcast_to", "Repeats the array to fill a shape.")
      .Inputs({{"array", "The array."}})
      .InferShape(InferBroadcast)
      .Compose([](CompositionCall& call) {
        call.Set(0, BroadcastTo(call.input(0), call.output_spec().shape));
      });

  ByParts<Take>(Register<TakeParams>("_npi_take", "The slices at given positions along an axis."))
      .Inputs({{"a", "The array."}, {"indices", "The positions along the axis."}})
      .InferType(TypeOfFirstInput)
      .MixedPrecision(Precision::kAsGiven);
});

}  // namespace
}  // namespace mxnet::numpy

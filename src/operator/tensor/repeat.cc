// Repeating whole arrays or single elements. Both are a broadcast between two reshapes.
#include <algorithm>

#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

void SetRepeated(CompositionCall& call, const Shape& once, const Shape& repeated) {
  call.Set(0,
           Reshape(BroadcastTo(Reshape(call.input(0), once), repeated), call.output_spec().shape));
}

// With ones in front, up to `count` entries.
Dims Padded(Dims dims, size_t count) {
  while (dims.size() < count) dims.insert(dims.begin(), 1);
  return dims;
}

struct TileParams {
  Dims reps;

  static void Declare(Fields<TileParams>& fields) {
    fields.Required("reps", &TileParams::reps, "The number of copies along each of the last axes.");
  }

  void Check() const {
    Require(std::ranges::all_of(reps, [](int64_t count) { return count >= 0; }), "reps is ", reps,
            "; expected counts of 0 or more");
  }
};

void InferTile(ShapeInference& shapes) {
  if (!shapes.input(0).has_rank()) return;
  const Dims reps = Padded(shapes.params<TileParams>().reps, shapes.input(0).rank());
  Dims sizes = Padded(shapes.input(0).dims(), reps.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    sizes[axis] = SizeProduct(sizes[axis], reps[axis]);
  shapes.SetOutput(0, sizes);
}

void Tile(CompositionCall& call) {
  const size_t rank = call.output_spec().shape.rank();
  const Dims reps = Padded(call.params<TileParams>().reps, rank);
  const Dims sizes = Padded(call.input(0).shape().dims(), rank);
  Dims once;
  Dims repeated;
  for (size_t axis = 0; axis < rank; ++axis) {
    once.push_back(1);
    once.push_back(sizes[axis]);
    repeated.push_back(reps[axis]);
    repeated.push_back(sizes[axis]);
  }
  SetRepeated(call, once, repeated);
}

struct RepeatParams {
  int64_t repeats;
  std::optional<int64_t> axis;

  static void Declare(Fields<RepeatParams>& fields) {
    fields.Required("repeats", &RepeatParams::repeats, "How often each element appears.");
    fields.Optional("axis", &RepeatParams::axis, "None", "The axis, or None to flatten the array.");
  }

  void Check() const { Require(repeats >= 0, "repeats is ", repeats, "; expected 0 or more"); }

  // The shape that is repeated, and its axis.
  std::pair<Shape, int> Subject(const Shape& input) const {
    if (!axis) return {{input.size()}, 0};
    return {input, NormalizeAxis(*axis, input.rank())};
  }
};

void InferRepeat(ShapeInference& shapes) {
  if (!shapes.input(0).has_rank()) return;
  const auto& params = shapes.params<RepeatParams>();
  const auto [shape, axis] = params.Subject(shapes.input(0));
  shapes.SetOutput(0, WithSize(shape, axis, SizeProduct(shape[axis], params.repeats)));
}

void Repeat(CompositionCall& call) {
  const auto& params = call.params<RepeatParams>();
  const auto [shape, axis] = params.Subject(call.input(0).shape());
  SetRepeated(call, WithAxis(shape, axis + 1, 1), WithAxis(shape, axis + 1, params.repeats));
}

const OperatorFamily kFamily([] {
  Register<TileParams>("tile", "Lays copies of an array side by side.")
      .Aliases({"_npi_tile"})
      .Inputs({{"data", "The array."}})
      .InferShape(InferTile)
      .Compose(Tile);

  Register<RepeatParams>("repeat", "Repeats each element along an axis.")
      .Inputs({{"data", "The array."}})
      .InferShape(InferRepeat)
      .Compose(Repeat);
});

}  // namespace
}  // namespace mxnet

// The products of multi-head attention. Their projections have shape (length, batch, features),
// where the features are, for each head in turn, its part of the queries, keys and values.
#include <cmath>

#include "operator/nn/composing.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct HeadsParams {
  int64_t heads;

  static void Declare(Fields<HeadsParams>& fields) {
    fields.Required("heads", &HeadsParams::heads, "The number of attention heads.");
  }
  void Check() const {
    Require(heads > 0 && heads <= INT32_MAX, "heads is ", heads, "; expected 1 to ", INT32_MAX);
  }
};

// The sizes of an input that interleaves some projections. Any may be unknown.
struct Projections {
  int64_t length;
  int64_t batch;
  int64_t features;  // Of one projection, over all the heads.
  int64_t matrices;  // One for each head of each sample.
};

Projections InferProjections(ShapeInference& shapes, int input, int64_t count) {
  const int64_t heads = shapes.params<HeadsParams>().heads;
  shapes.SetInput(input, Shape::OfRank(3));
  const Shape& shape = shapes.input(input);
  Require(shape[2] == kUnknownDim || shape[2] % (heads * count) == 0,
          shapes.attrs.input_name(input), " has shape ", shape,
          "; expected a last size that is a multiple of ", heads * count, " for ", heads, " heads");
  return {shape[0], shape[1], shape[2] == kUnknownDim ? kUnknownDim : shape[2] / count,
          Shape{shape[1], heads}.size()};
}

// Projection `index` of `count`, in the shape (batch * heads, length, features of a head).
Value Projection(const CompositionCall& call, int input, int64_t index, int64_t count) {
  const int64_t heads = call.params<HeadsParams>().heads;
  const Shape& shape = call.input(input).shape();
  const Shape parts = {shape[0], shape[1] * heads, count, shape[2] / heads / count};
  const Value part = Between(Reshape(call.input(input), parts), 2, index, index + 1);
  return Widen(Transpose(Reshape(part, {parts[0], parts[1], parts[3]}), {1, 0, 2}));
}

Value DivideByRootOfLastSize(Value value) {
  const Shape& shape = value.shape();
  return Cast(value / std::sqrt(static_cast<double>(shape[shape.rank() - 1])), value.dtype());
}

void SetScores(CompositionCall& call, Value queries, Value keys) {
  SetResult(call,
            Call("batch_dot", {DivideByRootOfLastSize(queries), keys}, {{"transpose_b", true}}));
}

// The values are the last of `kCount` projections.
template <int kCount>
void ComposeWeightedValues(CompositionCall& call) {
  const Value values = Projection(call, 0, kCount - 1, kCount);
  SetResult(call, Transpose(Call("batch_dot", {Widen(call.input(1)), values}), {1, 0, 2}));
}

template <bool kAttendsToItself>
void InferWeightedValues(ShapeInference& shapes) {
  const Projections values = InferProjections(shapes, 0, kAttendsToItself ? 3 : 2);
  shapes.SetInput(1,
                  {values.matrices, kAttendsToItself ? values.length : kUnknownDim, values.length});
  shapes.SetOutput(0, {shapes.input(1)[1], values.batch, values.features});
}

OpDefinition RegisterProduct(std::string_view name, std::string_view doc) {
  return Register<HeadsParams>(name, doc)
      .InferType(SameFloatTypes)
      .MixedPrecision(Precision::kHalf);
}

const OperatorFamily kFamily([] {
  Register("_contrib_div_sqrt_dim", "Divides by the square root of the last axis's size.")
      .Inputs({{"data", "The array."}})
      .InferShape([](ShapeInference& shapes) {
        SameShapes(shapes);
        Require(shapes.input(0).rank() != 0, "data has no axes");
      })
      .Compose([](CompositionCall& call) { call.Set(0, DivideByRootOfLastSize(call.input(0))); });

  const InputInfo all = {"queries_keys_values",
                         "Of shape (length, batch, heads * 3 * size): for each head, its query, "
                         "key and value."};
  const InputInfo pairs = {
      "keys_values", "Of shape (keys, batch, heads * 2 * size): for each head, its key and value."};
  const InputInfo attention = {"attention", "The weights: (batch * heads, queries, keys)."};

  RegisterProduct("_contrib_interleaved_matmul_selfatt_qk",
                  "Each query times each key, over sqrt(size): (batch * heads, length, length).")
      .Inputs({all})
      .InferShape([](ShapeInference& shapes) {
        const Projections queries = InferProjections(shapes, 0, 3);
        shapes.SetOutput(0, {queries.matrices, queries.length, queries.length});
      })
      .Compose([](CompositionCall& call) {
        SetScores(call, Projection(call, 0, 0, 3), Projection(call, 0, 1, 3));
      });

  RegisterProduct("_contrib_interleaved_matmul_selfatt_valatt",
                  "The weighted sums of the values: (length, batch, heads * size).")
      .Inputs({all, attention})
      .InferShape(InferWeightedValues<true>)
      .Compose(ComposeWeightedValues<3>);

  RegisterProduct("_contrib_interleaved_matmul_encdec_qk",
                  "Each query times each key, over sqrt(size): (batch * heads, queries, keys).")
      .Inputs({{"queries", "Of shape (queries, batch, heads * size)."}, pairs})
      .InferShape([](ShapeInference& shapes) {
        const Projections keys = InferProjections(shapes, 1, 2);
        shapes.SetInput(0, {kUnknownDim, keys.batch, keys.features});
        const Projections queries = InferProjections(shapes, 0, 1);
        shapes.SetOutput(0, {queries.matrices, queries.length, keys.length});
      })
      .Compose([](CompositionCall& call) {
        SetScores(call, Projection(call, 0, 0, 1), Projection(call, 1, 0, 2));
      });

  RegisterProduct("_contrib_interleaved_matmul_encdec_valatt",
                  "The weighted sums of the values: (queries, batch, heads * size).")
      .Inputs({pairs, attention})
      .InferShape(InferWeightedValues<false>)
      .Compose(ComposeWeightedValues<2>);
});

}  // namespace
}  // namespace mxnet

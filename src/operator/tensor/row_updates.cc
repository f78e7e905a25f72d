// Replacing rows, or one element in each row. Negative indices count from the end.
#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

void InferIndexCopyShape(ShapeInference& shapes) {
  shapes.SetOutput(0, shapes.input(0));
  shapes.SetInput(0, shapes.output());
  shapes.SetInput(1, Shape::OfRank(1));
  if (!shapes.output().has_rank()) return;
  Require(shapes.output().rank() > 0, "old_tensor has no axes; expected 1 or more");
  shapes.SetInput(2, WithSize(shapes.output(), 0, shapes.input(1)[0]));
  shapes.SetInput(1, {shapes.input(2)[0]});
}

template <int kValues>
void InferUpdateType(TypeInference& types) {
  TypeOfFirstInput(types);
  types.SetInput(kValues, types.output());
}

Value Assigned(Value whole, Value values, Value coordinates) {
  return Call("_scatter_set_nd", {whole, values, coordinates}, {{"shape", whole.shape()}});
}

void IndexCopy(CompositionCall& call) {
  const Value rows = Reshape(call.input(1), {1, call.input(1).shape()[0]});
  call.Set(0, Assigned(call.input(0), call.input(2), rows));
}

// The output is a matrix like input `kMatrix`, and the other inputs have a value for each row.
template <int kMatrix>
void InferPerRowShape(ShapeInference& shapes) {
  shapes.SetInput(kMatrix, Shape::OfRank(2));
  shapes.SetOutput(0, shapes.input(kMatrix));
  for (int i = 0; i < shapes.num_inputs(); ++i) {
    shapes.SetInput(i, i == kMatrix ? shapes.output() : Shape{shapes.output()[0]});
  }
}

void FillElements(CompositionCall& call) {
  const Value columns = Cast(call.input(2), DType::kInt64);
  const Value rows = Call("_contrib_arange_like", {columns});
  call.Set(0, Assigned(call.input(0), call.input(1), Call("stack", {rows, columns})));
}

void EncodeOneHot(CompositionCall& call) {
  const ArraySpec& output = call.output_spec();
  call.Set(0,
           Call("one_hot", {call.input(0)}, {{"depth", output.shape[1]}, {"dtype", output.dtype}}));
}

const OperatorFamily kFamily([] {
  Register("_contrib_index_copy", "An array with some positions along its first axis replaced.")
      .Inputs({{"old_tensor", "The array."},
               {"index_vector", "The positions."},
               {"new_tensor", "The new values for each position."}})
      .InferShape(InferIndexCopyShape)
      .InferType(InferUpdateType<2>)
      .Compose(IndexCopy);

  Register("fill_element_0index", "A matrix with one element of each row replaced.")
      .Inputs({{"lhs", "The matrix."},
               {"mhs", "The new value for each row."},
               {"rhs", "The position in each row."}})
      .InferShape(InferPerRowShape<0>)
      .InferType(InferUpdateType<1>)
      .Compose(FillElements);

  Register("_onehot_encode", "As one_hot, with the shape and dtype of a matrix.")
      .Inputs({{"lhs", "The position to mark in each row."}, {"rhs", "The matrix."}})
      .InferShape(InferPerRowShape<1>)
      .InferType([](TypeInference& types) { types.SetOutput(0, types.input(1)); })
      .Compose(EncodeOneHot)
      .StopGradient();
});

}  // namespace
}  // namespace mxnet

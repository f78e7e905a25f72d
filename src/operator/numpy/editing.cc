// Inserting and deleting positions along an axis.
#include "operator/numpy/along.h"
#include "operator/tensor/axes.h"

namespace mxnet::numpy {
namespace {

// Equal keys keep their order.
Value SortingOrder(Value keys) { return Call("argsort", {keys}, {{"dtype", DType::kInt64}}); }

Values Delete(const Parts& call) {
  const auto& params = call.params<AxisPositions>();
  const auto [shape, axis] = params.Subject(call.input(0).shape());
  const Value data = Reshape(call.input(0), shape);
  const int64_t size = shape[axis];
  if (params.int_ind) {
    const int64_t at = Position(*params.int_ind, size, size - 1);
    return {Joined({Between(data, axis, 0, at), Between(data, axis, at + 1, size)}, axis)};
  }
  const Value none = Full(call.builder, {{size}, DType::kInt32}, 0);
  const int64_t count = Call("slice", {none}, params.SliceAttrs()).shape()[0];
  if (count == 0) return {data};
  const Value deleted =
      Call("_slice_assign_scalar", {none}, With(params.SliceAttrs(), {{"scalar", 1}}));
  const Value kept = Between(SortingOrder(deleted), 0, 0, size - count);
  return {Call("take", {data, kept}, {{"axis", axis}})};
}

void InferDeleteShape(ShapeInference& shapes) {
  const auto& params = shapes.params<AxisPositions>();
  if (params.are_given()) {
    InferShapeByParts(shapes, Delete);
  } else if (shapes.input(0).has_rank()) {
    const auto [shape, axis] = params.Subject(shapes.input(0));
    shapes.SetOutput(0, WithSize(shape, axis, kUnknownDim));
  }
}

struct InsertParams : AxisPositions {
  std::optional<Scalar> val;

  static void Declare(Fields<InsertParams>& fields) {
    fields.Optional("val", &InsertParams::val, "None",
                    "One value, in place of the input `values`.");
    AxisPositions::Declare(fields);
  }
};

// What every kind of insertion starts from.
class Insertion {
 public:
  explicit Insertion(const Parts& call) : builder_(call.builder) {
    const auto& params = call.params<InsertParams>();
    const auto [shape, axis] = params.Subject(call.input(0).shape());
    data_ = Reshape(call.input(0), shape);
    axis_ = axis;
    values_ = params.val ? Filled(builder_, {Shape::Scalar(), data_.dtype()}, *params.val)
                         : Cast(call.input(1), data_.dtype());
    Shape padded = values_.shape();
    while (padded.rank() > shape.rank() && padded[0] == 1) padded = WithoutAxis(padded, 0);
    Require(padded.rank() <= shape.rank(), "the values have shape ", values_.shape(),
            ", with more axes than ", shape);
    while (padded.rank() < shape.rank()) padded = WithAxis(padded, 0, 1);
    values_ = Reshape(values_, padded);
  }

  int64_t size() const { return data_.shape()[axis_]; }

  // For an index without axes, the first axis of the values counts the slices to insert.
  void MoveFirstAxis() {
    values_ = Call("_np_moveaxis", {values_}, {{"source", 0}, {"destination", axis_}});
  }

  Value Before(int64_t index) const {
    const int64_t at = Position(index, size(), size());
    return Joined({Between(data_, axis_, 0, at), Slices(values_.shape()[axis_]),
                   Between(data_, axis_, at, size())},
                  axis_);
  }

  // Merges by a stable sort, in which a new slice comes before the old one at its position.
  Value Before(Value positions) const {
    const int64_t given = positions.shape()[0];
    const int64_t count = given == 1 ? values_.shape()[axis_] : given;
    const Value keys = Joined({BroadcastTo(positions, {count}), Arange(builder_, 0, size())}, 0);
    return Call("take", {Joined({Slices(count), data_}, axis_), SortingOrder(keys)},
                {{"axis", axis_}});
  }

 private:
  Value Slices(int64_t count) const {
    return Call("_npi_broadcast_to", {values_}, {{"shape", WithSize(data_.shape(), axis_, count)}});
  }

  Builder& builder_;
  Value data_;
  Value values_;
  int axis_ = 0;
};

Values InsertAtIndex(const Parts& call) {
  const auto& params = call.params<InsertParams>();
  if (!params.int_ind) Fail("int_ind is missing");
  Insertion insertion(call);
  insertion.MoveFirstAxis();
  return {insertion.Before(*params.int_ind)};
}

Values InsertAtSlice(const Parts& call) {
  const auto& params = call.params<InsertParams>();
  Require(params.step.has_value(), "step is missing");
  const Insertion insertion(call);
  const Value all = Arange(call.builder, 0, insertion.size());
  return {insertion.Before(Call("slice", {all}, params.SliceAttrs()))};
}

Values InsertAtArray(const Parts& call) {
  Require(!call.params<InsertParams>().are_given(), "obj gives the positions, so no parameter may");
  const Value indices = call.inputs.back();
  Require(indices.shape().rank() <= 1, "obj has shape ", indices.shape(),
          "; expected at most one axis");
  Insertion insertion(call);
  if (indices.shape().rank() == 0) insertion.MoveFirstAxis();
  // Looking each position up among those that exist is what checks it.
  const Value allowed = Arange(call.builder, 0, SizeSum(insertion.size(), 1));
  return {insertion.Before(
      Call("take", {allowed, FromEnd(Raveled(indices), insertion.size())}, {{"mode", "raise"}}))};
}

int CountWithValues(const OpAttrs& attrs) { return attrs.params<InsertParams>().val ? 1 : 2; }

template <FParts kParts>
OpDefinition RegisterInsert(std::string_view name, std::string_view doc) {
  return ByParts<kParts>(Register<InsertParams>(name, doc))
      .Inputs({{"arr", "The array."}, {"values", "What to insert."}}, CountWithValues)
      .InferType(TypeOfFirstInput)
      .MixedPrecision(Precision::kAsGiven);
}

const OperatorFamily kFamily([] {
  // imperative/driven/delete.cc takes the calls whose positions are data.
  ByParts<Delete>(Register<AxisPositions>("_npi_delete", "The array without some of its slices."))
      .Inputs(
          {{"arr", "The array."}, {"obj", "The positions or a mask, if no parameter has them."}},
          [](const OpAttrs& attrs) { return attrs.params<AxisPositions>().are_given() ? 1 : 2; })
      .InferShape(InferDeleteShape)
      .InferType(TypeOfFirstInput)
      .MixedPrecision(Precision::kAsGiven);

  RegisterInsert<InsertAtIndex>("_npi_insert_scalar", "Inserts values before one position.");
  RegisterInsert<InsertAtSlice>("_npi_insert_slice", "Inserts before each position of a slice.");
  RegisterInsert<InsertAtArray>("_npi_insert_tensor", "Inserts before each position in an array.")
      .Inputs({{"arr", "The array."}, {"values", "What to insert."}, {"obj", "The positions."}},
              [](const OpAttrs& attrs) { return CountWithValues(attrs) + 1; })
      .Names(
          [](const OpAttrs& attrs, int index) -> std::string {
            if (index == 0) return "arr";
            return index + 1 == attrs.num_inputs() ? "obj" : "values";
          },
          nullptr);
});

}  // namespace
}  // namespace mxnet::numpy

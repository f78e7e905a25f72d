// Joining arrays, and splitting them again.
#include <algorithm>
#include <climits>

#include "operator/common_rules.h"
#include "operator/numpy/along.h"
#include "operator/numpy/dtypes.h"

namespace mxnet::numpy {
namespace {

// The inputs in their common dtype, each in the shape that `prepare` gives it.
Values Prepared(const Parts& call, Value (*prepare)(Value)) {
  DType common = DType::kBool;
  for (const Value input : call.inputs) common = Promote(common, input.dtype());
  Values pieces;
  for (const Value input : call.inputs) pieces.push_back(prepare(Cast(input, common)));
  return pieces;
}

Value AsItIs(Value value) { return value; }

template <int kRank>
Value WithRank(Value value) {
  return AtLeast(value, kRank);
}

Value AsColumns(Value value) {
  return value.shape().rank() < 2 ? Reshape(value, {value.shape().size(), 1}) : value;
}

template <Value (*kPrepare)(Value), int kAxis>
Values JoinAlong(const Parts& call) {
  const Values pieces = Prepared(call, kPrepare);
  return {Call("Concat", pieces, {{"dim", std::min(kAxis, pieces[0].shape().rank() - 1)}})};
}

struct ConcatenateParams {
  int64_t num_args;
  std::optional<int64_t> axis;

  static void Declare(Fields<ConcatenateParams>& fields) {
    fields.Required("num_args", &ConcatenateParams::num_args, "The number of arrays.");
    fields.Optional("axis", &ConcatenateParams::axis, "0", "The axis, or None to flatten them.");
  }
};

Values Concatenate(const Parts& call) {
  const std::optional<int64_t> axis = call.params<ConcatenateParams>().axis;
  return {Call("Concat", Prepared(call, axis ? AsItIs : Raveled), {{"dim", axis.value_or(0)}})};
}

// The older operator's rule is quicker than going through the parts, and copes with unknown sizes.
void InferConcatenate(ShapeInference& shapes) {
  if (const auto axis = shapes.params<ConcatenateParams>().axis) {
    InferShapeAs(shapes, "Concat", {{"dim", *axis}, {"num_args", shapes.num_inputs()}});
  } else {
    InferShapeByParts(shapes, Concatenate);
  }
}

struct StackParams {
  int64_t axis;
  int64_t num_args;

  static void Declare(Fields<StackParams>& fields) {
    fields.Optional("axis", &StackParams::axis, "0", "The place of the new axis in the result.");
    fields.Required("num_args", &StackParams::num_args, "The number of arrays to stack.");
  }
};

Values Stack(const Parts& call) {
  return {Call("stack", Prepared(call, AsItIs), {{"axis", call.params<StackParams>().axis}})};
}

template <class Params, FParts kParts>
OpDefinition RegisterJoin(std::string_view name, std::string_view doc) {
  return ByParts<kParts>(Register<Params>(name, doc))
      .VariadicInputs({"data", "The arrays."})
      .InferType(PromotedType);
}

struct SplitParams {
  Dims indices;
  int64_t axis;
  bool squeeze_axis;
  int64_t sections;

  static void Declare(Fields<SplitParams>& fields) {
    fields.Required("indices", &SplitParams::indices, "Where each part starts, as in a slice.");
    fields.Optional("axis", &SplitParams::axis, "1", "The axis to split.");
    fields.Optional("squeeze_axis", &SplitParams::squeeze_axis, "False",
                    "Remove it from the parts.");
    fields.Optional("sections", &SplitParams::sections, "0", "If not 0, the number of parts.");
  }

  int64_t count() const { return sections != 0 ? sections : std::ssize(indices); }

  void Check() const {
    Require(count() > 0 && count() <= INT_MAX, "cannot split an array into ", count(), " parts");
  }
};

Values SplitAlong(const Parts& call, int64_t given_axis) {
  const auto& params = call.params<SplitParams>();
  const Value data = call.input(0);
  const int axis = NormalizeAxis(given_axis, data.shape().rank());
  const int64_t size = data.shape()[axis];
  Dims starts;
  for (const int64_t index : params.indices) {
    starts.push_back(std::clamp<int64_t>(index < 0 ? index + size : index, 0, size));
  }
  if (params.sections > 0 || (starts[0] == 0 && std::ranges::is_sorted(starts))) {
    return CallAll("_split_v2", {data},
                   With(call.attrs.text(), {{"indices", starts}, {"axis", axis}}));
  }
  // The parts overlap, or leave some of the array out.
  starts.push_back(size);
  Values parts;
  for (size_t i = 0; i + 1 < starts.size(); ++i) {
    const Value part = Between(data, axis, starts[i], std::max(starts[i], starts[i + 1]));
    parts.push_back(params.squeeze_axis ? Call("_np_squeeze", {part}, {{"axis", axis}}) : part);
  }
  return parts;
}

Values Split(const Parts& call) { return SplitAlong(call, call.params<SplitParams>().axis); }

Values SplitColumns(const Parts& call) {
  return call.input(0).shape().rank() == 1 ? SplitAlong(call, 0) : Split(call);
}

template <FParts kParts>
void RegisterSplit(std::string_view name, std::string_view doc) {
  ByParts<kParts>(Register<SplitParams>(name, doc))
      .Inputs({{"data", "The array."}})
      .Outputs({"output"}, nullptr, [](const OpAttrs& attrs) {
        return static_cast<int>(attrs.params<SplitParams>().count());
      });
}

const OperatorFamily kFamily([] {
  RegisterJoin<ConcatenateParams, Concatenate>("_npi_concatenate", "Joins arrays along an axis.")
      .Outputs({"out"})
      .InferShape(InferConcatenate);
  RegisterJoin<StackParams, Stack>("_npi_stack", "Joins arrays of one shape along a new axis.")
      .InferShape([](ShapeInference& shapes) {
        InferShapeAs(
            shapes, "stack",
            {{"axis", shapes.params<StackParams>().axis}, {"num_args", shapes.num_inputs()}});
      });
  RegisterJoin<CountParams, JoinAlong<WithRank<2>, 0>>("_npi_vstack", "Joins arrays as rows.");
  RegisterJoin<CountParams, JoinAlong<WithRank<1>, 1>>(
      "_npi_hstack", "Joins arrays along their second axis, and vectors end to end.")
      .Outputs({"out"});
  RegisterJoin<CountParams, JoinAlong<WithRank<3>, 2>>("_npi_dstack", "Joins arrays along axis 2.")
      .Outputs({"out"});
  RegisterJoin<CountParams, JoinAlong<AsColumns, 1>>("_npi_column_stack",
                                                     "Joins arrays as columns.");

  RegisterSplit<Split>("_npi_split", "Splits an array along an axis.");
  RegisterSplit<Split>("_npi_dsplit", "Splits an array along an axis, which dsplit gives as 2.");
  RegisterSplit<SplitColumns>("_npi_hsplit",
                              "Splits an array along an axis, or a vector's only one.");
});

}  // namespace
}  // namespace mxnet::numpy

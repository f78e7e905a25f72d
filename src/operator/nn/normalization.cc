// LayerNorm, InstanceNorm and GroupNorm: each normalises within one sample.
#include "operator/builder.h"
#include "operator/common_rules.h"
#include "operator/registry.h"
#include "operator/shorthands.h"

namespace mxnet {
namespace {

struct EpsParams {
  double eps;

  void Check() const { Require(eps >= 0, "eps is ", eps, "; expected at least 0"); }
};

struct InstanceNormParams : EpsParams {
  static void Declare(Fields<InstanceNormParams>& fields) {
    fields.Optional("eps", &EpsParams::eps, "0.001", "Added to the variance.");
  }
};

struct StatisticsParams : EpsParams {
  bool output_mean_var;

  template <class Params>
  static void DeclareStatistics(Fields<Params>& fields) {
    fields.Optional("eps", &EpsParams::eps, "1e-05", "Added to the variance.");
    fields.Optional("output_mean_var", &StatisticsParams::output_mean_var, "False",
                    "Whether to return the mean and sqrt(variance + eps) as well.");
  }
};

struct LayerNormParams : StatisticsParams {
  int64_t axis;

  static void Declare(Fields<LayerNormParams>& fields) {
    fields.Optional("axis", &LayerNormParams::axis, "-1", "The axis to normalise along.");
    DeclareStatistics(fields);
  }
};

struct GroupNormParams : StatisticsParams {
  int64_t num_groups;

  static void Declare(Fields<GroupNormParams>& fields) {
    fields.Optional("num_groups", &GroupNormParams::num_groups, "1",
                    "The number of groups that the channels fall into.");
    DeclareStatistics(fields);
  }
  void Check() const {
    EpsParams::Check();
    Require(num_groups > 0, "num_groups is ", num_groups, "; expected at least 1");
  }
};

void SetOtherShapes(ShapeInference& shapes, int64_t scales, const Shape& statistics) {
  shapes.SetInput(1, {scales});
  shapes.SetInput(2, {scales});
  for (int i = 1; i < shapes.num_outputs(); ++i) shapes.SetOutput(i, statistics);
}

void InferLayerNormShape(ShapeInference& shapes) {
  Shape statistics = InferDataShape(shapes, 0);
  if (!statistics.has_rank()) return;
  const int axis = NormalizeAxis(shapes.params<LayerNormParams>().axis, statistics.rank());
  const int64_t length = std::exchange(statistics[axis], 1);
  SetOtherShapes(shapes, length, statistics);
}

void InferInstanceNormShape(ShapeInference& shapes) {
  const Shape& data = InferDataShape(shapes, 3);
  if (data.has_rank()) SetOtherShapes(shapes, data[1], {});
}

void InferGroupNormShape(ShapeInference& shapes) {
  const int64_t groups = shapes.params<GroupNormParams>().num_groups;
  const Shape& data = InferDataShape(shapes, 3);
  if (!data.has_rank()) return;
  Require(data[1] == kUnknownDim || data[1] % groups == 0, "data has ", data[1],
          " channels; expected a multiple of num_groups, which is ", groups);
  SetOtherShapes(shapes, groups, {data[0], groups});
}

// Sees the data as `view`, normalises it along one axis, and lays gamma and beta along another.
void Normalize(CompositionCall& call, double eps, const Shape& view, int axis, int scale_axis) {
  const auto read = [&](int input, const Shape& shape) {
    return Reshape(Widen(call.input(input)), shape);
  };
  const auto average = [&](Value value) {
    return Call("mean", {value}, {{"axis", axis}, {"keepdims", true}});
  };
  Shape scales = Dims(view.rank(), 1);
  scales[scale_axis] = view[scale_axis];
  const Value data = read(0, view);
  const Value mean = average(data);
  const Value centered = data - mean;
  const Value deviation = Call("sqrt", {average(Call("square", {centered})) + eps});
  const Values results = {(centered / deviation * read(1, scales)) + read(2, scales), mean,
                          deviation};
  for (int i = 0; i < call.attrs.num_outputs(); ++i) {
    call.Set(i, As(results[i], call.output_spec(i)));
  }
}

void NormalizeGroups(CompositionCall& call, double eps, int64_t groups) {
  const Shape& shape = call.input(0).shape();
  const int64_t group_size = groups > 0 ? shape.Size(1, shape.rank()) / groups : 0;
  Normalize(call, eps, {shape[0], groups, group_size}, 2, 1);
}

template <class Params>
OpDefinition RegisterNorm(std::string_view name, std::string_view doc) {
  OpDefinition op = Register<Params>(name, doc);
  op.Inputs({{"data", "The batch."}, {"gamma", "The scales."}, {"beta", "The offsets."}})
      .InferType(SameFloatTypes)
      .MixedPrecision(Precision::kSingle);
  if constexpr (std::is_base_of_v<StatisticsParams, Params>) {
    op.Outputs({"output", "mean", "std"},
               [](const OpAttrs& attrs) { return attrs.params<Params>().output_mean_var ? 3 : 1; });
  }
  return op;
}

const OperatorFamily kFamily([] {
  RegisterNorm<LayerNormParams>(
      "LayerNorm", "Normalises along an axis, then scales and offsets each place along it.")
      .Aliases({"_npx_layer_norm"})
      .InferShape(InferLayerNormShape)
      .Compose([](CompositionCall& call) {
        const auto& params = call.params<LayerNormParams>();
        const Shape& shape = call.input(0).shape();
        const int axis = NormalizeAxis(params.axis, shape.rank());
        if (axis != shape.rank() - 1) {
          Normalize(call, params.eps, shape, axis, axis);
          return;
        }
        const Values results = CallAll("_layer_norm", {call.input(0), call.input(1), call.input(2)},
                                       {{"eps", params.eps}});
        for (int i = 0; i < call.attrs.num_outputs(); ++i) call.Set(i, results[i]);
      });

  RegisterNorm<InstanceNormParams>(
      "InstanceNorm",
      "Normalises each channel of each sample, then scales and offsets each channel.")
      .InferShape(InferInstanceNormShape)
      .Compose([](CompositionCall& call) {
        NormalizeGroups(call, call.params<InstanceNormParams>().eps, call.input(0).shape()[1]);
      });

  RegisterNorm<GroupNormParams>(
      "GroupNorm",
      "Normalises each group of channels of each sample, then scales and offsets each group.")
      .InferShape(InferGroupNormShape)
      .Compose([](CompositionCall& call) {
        const auto& params = call.params<GroupNormParams>();
        NormalizeGroups(call, params.eps, params.num_groups);
      });
});

}  // namespace
}  // namespace mxnet

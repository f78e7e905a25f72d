// Arrays made from parameters, or from no more than another array's shape.
#include <algorithm>
#include <cmath>

#include "kernel/cpu/convert.h"
#include "kernel/cpu/progression.h"
#include "kernel/cpu/region.h"
#include "kernel/on_device.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"
#include "operator/tensor/placement.h"

namespace mxnet {
namespace {

struct FilledParams : Placement {
  Dims shape;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Optional("shape", &FilledParams::shape, "()", "The shape. A size of 0 is inferred.");
    Placement::Declare(fields);
  }
};

struct FullParams : FilledParams {
  Scalar value;

  static void Declare(Fields<FullParams>& fields) {
    FilledParams::Declare(fields);
    fields.Required("value", &FullParams::value, "The value of every element.");
  }
};

struct UntypedParams {
  Dims shape;
  std::string ctx;
  std::string dtype;

  static void Declare(Fields<UntypedParams>& fields) {
    fields.Optional("shape", &UntypedParams::shape, "()", "The shape. A size of 0 is inferred.");
    fields.Optional("ctx", &UntypedParams::ctx, "", "The context of the result, such as cpu(0).");
    fields.Optional("dtype", &UntypedParams::dtype, "-1", "A type or its code; -1 is inferred.");
  }
};

void InferUntypedType(TypeInference& types) {
  const std::string& text = types.params<UntypedParams>().dtype;
  if (text == "-1") return;
  int64_t code = 0;
  const auto dtype = ParseValue(text, code) ? DTypeFromCode(code) : DTypeFromName(text);
  if (!dtype) Fail("dtype is '", text, "'; expected a type, its code or -1");
  types.SetOutput(0, *dtype);
}

struct SetValueParams {
  Scalar src;

  static void Declare(Fields<SetValueParams>& fields) {
    fields.Required("src", &SetValueParams::src, "The value of every element.");
  }
};

template <class Params>
void InferFilledShape(ShapeInference& shapes) {
  shapes.SetOutput(0, Shape::FromLegacy(shapes.params<Params>().shape));
}

template <int kValue>
void FillKernel(const KernelCall& call) {
  OnDevice<cpu::Fill>(call.outputs[0], Scalar::Integer(kValue));
}

struct ArangeParams : Placement {
  Scalar start;
  std::optional<Scalar> stop;
  Scalar step;
  int64_t repeat;
  bool infer_range;

  static void Declare(Fields<ArangeParams>& fields) {
    fields.Required("start", &ArangeParams::start, "The first value; without `stop`, the end.");
    fields.Optional("stop", &ArangeParams::stop, "None", "The end, which is left out.");
    fields.Optional("step", &ArangeParams::step, "1", "The distance between values.");
    fields.Optional("repeat", &ArangeParams::repeat, "1", "How often each value appears.");
    fields.Optional("infer_range", &ArangeParams::infer_range, "False",
                    "Without `stop`, count up from `start` and infer the length from the graph.");
    Placement::Declare(fields);
  }

  void Check() const {
    Require(step.real != 0, "step must not be 0");
    Require(repeat > 0, "repeat is ", repeat, "; expected a positive number");
  }

  bool infers_length() const { return infer_range && !stop; }
  Scalar first() const { return stop || infer_range ? start : Scalar::Integer(0); }

  int64_t Length() const {
    const Scalar end = stop.value_or(start);
    // Integers are subtracted exactly, since doubles cannot tell large ones apart.
    int64_t exact = 0;
    const bool is_exact = end.is_integer && first().is_integer &&
                          !__builtin_sub_overflow(end.integer, first().integer, &exact);
    const double span = is_exact ? static_cast<double>(exact) : end.real - first().real;
    const double count = std::ceil(span / step.real);
    Require(count < 0x1p62, "cannot count from ", first(), " to ", end, " in steps of ", step);
    return SizeProduct(static_cast<int64_t>(std::max(count, 0.0)), repeat);
  }
};

void ArangeKernel(const KernelCall& call) {
  const auto& params = call.params<ArangeParams>();
  OnDevice<cpu::Count>(params.first(), params.step, params.repeat, call.outputs[0]);
}

struct ArangeLikeParams {
  Scalar start;
  Scalar step;
  int64_t repeat;
  std::string ctx;
  std::optional<int64_t> axis;

  static void Declare(Fields<ArangeLikeParams>& fields) {
    using Self = ArangeLikeParams;
    fields.Optional("start", &Self::start, "0", "The first value.");
    fields.Optional("step", &Self::step, "1", "The distance between values.");
    fields.Optional("repeat", &Self::repeat, "1", "How often each value appears.");
    fields.Optional("ctx", &Self::ctx, "", "As in MXNet, the context of data takes its place.");
    fields.Optional("axis", &Self::axis, "None", "Make a vector as long as this axis instead.");
  }

  void Check() const { Require(repeat > 0, "repeat is ", repeat, "; expected a positive number"); }
};

void InferArangeLikeShape(ShapeInference& shapes) {
  const Shape& input = shapes.input(0);
  if (const auto axis = shapes.params<ArangeLikeParams>().axis) {
    shapes.SetOutput(0,
                     {input.has_rank() ? input[NormalizeAxis(*axis, input.rank())] : kUnknownDim});
  } else {
    SameShapes(shapes);
  }
}

void ArangeLikeKernel(const KernelCall& call) {
  const auto& params = call.params<ArangeLikeParams>();
  OnDevice<cpu::Count>(params.start, params.step, params.repeat, call.outputs[0]);
}

struct LinspaceParams : Placement {
  double start;
  double stop;
  int64_t num;
  bool endpoint;

  static void Declare(Fields<LinspaceParams>& fields) {
    fields.Required("start", &LinspaceParams::start, "The first value.");
    fields.Required("stop", &LinspaceParams::stop, "The end of the interval.");
    fields.Required("num", &LinspaceParams::num, "The number of values.");
    fields.Optional("endpoint", &LinspaceParams::endpoint, "True", "Whether `stop` is included.");
    Placement::Declare(fields);
  }

  void Check() const { Require(num >= 0, "num is ", num, "; expected 0 or more"); }
};

void LinspaceKernel(const KernelCall& call) {
  const auto& params = call.params<LinspaceParams>();
  const int64_t steps = std::max<int64_t>(params.num - (params.endpoint ? 1 : 0), 1);
  OnDevice<cpu::Spread>(params.start, params.stop, steps, call.outputs[0]);
}

struct EyeParams : Placement {
  int64_t rows;
  int64_t columns;
  int64_t diagonal;

  static void Declare(Fields<EyeParams>& fields) {
    fields.Required("N", &EyeParams::rows, "The number of rows.");
    fields.Optional("M", &EyeParams::columns, "0", "The number of columns, or 0 for N.");
    fields.Optional("k", &EyeParams::diagonal, "0",
                    "How far above the main diagonal the ones lie.");
    Placement::Declare(fields);
  }

  void Check() const {
    Require(rows >= 0 && columns >= 0, "N is ", rows, " and M is ", columns,
            "; expected 0 or more");
  }
};

void EyeKernel(const KernelCall& call) {
  const Tensor& output = call.outputs[0];
  const int64_t rows = output.shape[0];
  const int64_t columns = output.shape[1];
  const int64_t diagonal = std::clamp(call.params<EyeParams>().diagonal, -rows, columns);
  const int64_t row = std::max<int64_t>(-diagonal, 0);
  const int64_t column = std::max<int64_t>(diagonal, 0);
  cpu::Region ones(Shape{output.size()});
  ones.Narrow(0, (row * columns) + column, std::min(rows - row, columns - column), columns + 1);
  OnDevice<cpu::Fill>(output, Scalar::Integer(0));
  OnDevice<cpu::FillRegion>(output, ones, Scalar::Integer(1));
}

void ShapeKernel(const KernelCall& call) {
  int64_t* target = call.outputs[0].data<int64_t>();
  for (const int64_t size : call.inputs[0].shape) {
    OnDevice<cpu::Fill>({target++, Shape::Scalar(), DType::kInt64}, Scalar::Integer(size));
  }
}

void InferInt64(TypeInference& types) { types.SetOutput(0, DType::kInt64); }

const OperatorFamily kFamily([] {
  Register<FilledParams>("_zeros", "An array of zeros.")
      .InferShape(InferFilledShape<FilledParams>)
      .InferType(InferPlacedType<FilledParams>)
      .Compute(FillKernel<0>)
      .Portable()
      .StopGradient();

  Register<UntypedParams>("_zeros_without_dtype", "Zeros of the dtype that the graph needs.")
      .InferShape(InferFilledShape<UntypedParams>)
      .InferType(InferUntypedType)
      .Compute(FillKernel<0>)
      .Portable()
      .StopGradient();

  Register<SetValueParams>("_set_value", "Fills `out`, or else an array of one element.")
      .InferShape([](ShapeInference& shapes) {
        if (!shapes.output().has_rank()) shapes.SetOutput(0, {1});
      })
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::Fill>(call.outputs[0], call.params<SetValueParams>().src);
      })
      .Portable()
      .StopGradient();

  Register<FilledParams>("_ones", "An array of ones.")
      .InferShape(InferFilledShape<FilledParams>)
      .InferType(InferPlacedType<FilledParams>)
      .Compute(FillKernel<1>)
      .Portable()
      .StopGradient();

  Register<FullParams>("_full", "An array that holds one value throughout.")
      .InferShape(InferFilledShape<FullParams>)
      .InferType(InferPlacedType<FullParams>)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::Fill>(call.outputs[0], call.params<FullParams>().value);
      })
      .Portable()
      .StopGradient();

  for (const char* name : {"_arange", "_npi_arange"}) {
    Register<ArangeParams>(name, "Values a fixed step apart.")
        .InferShape([](ShapeInference& shapes) {
          const auto& params = shapes.params<ArangeParams>();
          shapes.SetOutput(0, {params.infers_length() ? kUnknownDim : params.Length()});
        })
        .InferType(InferPlacedType<ArangeParams>)
        .Compute(ArangeKernel)
        .Portable()
        .StopGradient();
  }

  Register<ArangeLikeParams>("_contrib_arange_like",
                             "Values a fixed step apart, in the shape and dtype of an array.")
      .Aliases({"_npx_arange_like"})
      .Inputs({{"data", "The array."}})
      .InferShape(InferArangeLikeShape)
      .Compute(ArangeLikeKernel)
      .Portable()
      .Work(WorkOfOutput)
      .StopGradient()
      .MixedPrecision(Precision::kSingle);

  Register<LinspaceParams>("_linspace", "A number of values spread evenly over an interval.")
      .Aliases({"_npi_linspace"})
      .InferShape([](ShapeInference& shapes) {
        shapes.SetOutput(0, {shapes.params<LinspaceParams>().num});
      })
      .InferType(InferPlacedType<LinspaceParams>)
      .Compute(LinspaceKernel)
      .Portable()
      .StopGradient();

  Register<EyeParams>("_eye", "A matrix with ones on one diagonal and zeros elsewhere.")
      .InferShape([](ShapeInference& shapes) {
        const auto& params = shapes.params<EyeParams>();
        shapes.SetOutput(0, {params.rows, params.columns == 0 ? params.rows : params.columns});
      })
      .InferType(InferPlacedType<EyeParams>)
      .Compute(EyeKernel)
      .Portable()
      .StopGradient();

  Register("zeros_like", "Zeros with the shape and dtype of an array.")
      .Aliases({"_sparse_zeros_like"})
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .Compute(FillKernel<0>)
      .Portable()
      .Elementwise()
      .StopGradient();

  Register("ones_like", "Ones with the shape and dtype of an array.")
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .Compute(FillKernel<1>)
      .Portable()
      .Elementwise()
      .StopGradient();

  Register("shape_array", "The shape of an array, as a vector of int64.")
      .Aliases({"_npx_shape_array"})
      .Inputs({{"data", "The array."}})
      .InferShape([](ShapeInference& shapes) { shapes.SetOutput(0, {shapes.input(0).rank()}); })
      .InferType(InferInt64)
      .Compute(ShapeKernel)
      .Portable()
      .Work(WorkOfOutput)
      .StopGradient();

  Register("size_array", "The number of elements in an array, as a vector of one int64.")
      .Inputs({{"data", "The array."}})
      .InferShape([](ShapeInference& shapes) { shapes.SetOutput(0, {1}); })
      .InferType(InferInt64)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::Fill>(call.outputs[0], Scalar::Integer(call.inputs[0].size()));
      })
      .Portable()
      .Work(WorkOfOutput)
      .StopGradient();
});

}  // namespace
}  // namespace mxnet

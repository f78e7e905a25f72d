// Sums, products, extremes, norms and moments over axes.
#include "operator/tensor/reduce.h"

#include "kernel/cpu/reduce.h"
#include "kernel/on_device.h"
#include "operator/shorthands.h"
#include "operator/tensor/elementwise.h"

namespace mxnet {
namespace {

using cpu::Reduction;

struct MomentsParams : AxesParams {
  static void Declare(Fields<MomentsParams>& fields) {
    fields.Optional("axes", &AxesParams::axis, "None", "The axes to reduce. None or () means all.");
    DeclareKeepDims(fields);
  }
};

using AxisFlags = SmallVector<bool, 8>;

AxisFlags ReducedAxes(const AxesParams& params, int rank) {
  AxisFlags reduced(rank, params.axis.empty() || params.exclude);
  for (const int64_t axis : params.axis) {
    bool& flag = reduced[NormalizeAxis(axis, rank)];
    Require(flag == params.exclude, "axis ", params.axis, " names an axis twice");
    flag = !flag;
  }
  return reduced;
}

template <class Params>
void InferReducedShape(ShapeInference& shapes) {
  const AxesParams& params = shapes.params<Params>();
  Shape input = shapes.input(0);
  if (!input.has_rank()) return;
  const AxisFlags reduced = ReducedAxes(params, input.rank());
  Dims output;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reduced[axis] || params.keepdims) output.push_back(reduced[axis] ? 1 : input[axis]);
  }
  if (output.empty() && input.rank() > 0) output.push_back(1);
  shapes.SetOutput(0, output);
  for (int axis = 0, next = 0; axis < input.rank(); ++axis) {
    if (!reduced[axis]) input[axis] = shapes.output()[next];
    if (!reduced[axis] || params.keepdims) ++next;
  }
  shapes.SetInput(0, input);
}

void InferExtremeShape(ShapeInference& shapes) {
  InferReducedShape<ReduceParams>(shapes);
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  const AxisFlags reduced = ReducedAxes(shapes.params<ReduceParams>(), input.rank());
  for (int axis = 0; axis < input.rank(); ++axis) {
    Require(!reduced[axis] || input[axis] != 0, "axis ", axis, " of shape ", input,
            " is empty, so it has no extreme");
  }
}

void RunReduction(Reduction reduction, const AxesParams& params, const KernelCall& call) {
  const Tensor& input = call.inputs[0];
  OnDevice<cpu::Reduce>(reduction, input, call.outputs[0].Reshaped(KeptShape(params, input.shape)),
                        call.scratch);
}

template <Reduction Kind>
void ReduceKernel(const KernelCall& call) {
  RunReduction(Kind, call.params<ReduceParams>(), call);
}

Value Spread(const GradientCall& call, Value value) {
  return BroadcastTo(Kept(call, value), call.input_spec(0).shape);
}

void MeanGradient(GradientCall& call) {
  const int64_t size = call.input_spec(0).shape.size();
  if (size == 0) return;
  const int64_t count = size / call.output_spec().shape.size();
  const Value share = CallWithScalar("_div_scalar", call.grad(), count);
  call.Set(0, Spread(call, Cast(share, call.grad().dtype())));  // A bool would come out wider.
}

// Each element's slope is the product of the others. Dividing the whole product by the element
// fails at zero, so zeros are taken out and put back as a factor. That factor is exact to first
// order, which keeps second derivatives right as well.
Value ProductGradient(const GradientCall& call, Value x) {
  const auto reduce = [&](std::string_view name, Value value) {
    return Kept(call, Call(name, {value}, call.attrs.text()));
  };
  const DType dtype = x.dtype();
  if (dtype == DType::kBool) x = Cast(x, DType::kInt64);  // Arithmetic would widen it anyway.
  const Value is_zero = CallWithScalar("_equal_scalar", x, 0);
  const Value nonzeros = Call("where", {is_zero, is_zero, x});
  const Value zeros = Call("where", {is_zero, x, is_zero});
  const Value other_zeros = reduce("sum", is_zero) - is_zero;
  const Value zero_factor =
      CallWithScalar("_equal_scalar", other_zeros, 0) +
      (CallWithScalar("_equal_scalar", other_zeros, 1) * (reduce("sum", zeros) - zeros));
  const Value slope = reduce("prod", nonzeros) / nonzeros * zero_factor;
  return Kept(call, call.grad()) * Cast(slope, dtype);
}

Value IsNumber(Value x) { return Call("_equal", {x, x}); }

void NanProductGradient(GradientCall& call) {
  const Value x = call.input(0);
  const Value is_number = IsNumber(x);
  call.Set(0, ProductGradient(call, Call("where", {is_number, x, FullLike(x, 1)})) * is_number);
}

// Every element that ties for the extreme gets the whole gradient.
void ExtremeGradient(GradientCall& call) {
  const Value is_extreme = Call("broadcast_equal", {call.input(0), Kept(call, call.output())});
  call.Set(0, Kept(call, call.grad()) * is_extreme);
}

void InferNormType(TypeInference& types) {
  if (const auto& dtype = types.params<NormParams>().out_dtype) {
    types.SetOutput(0, *dtype);
  } else {
    SameTypes(types);
  }
}

void NormKernel(const KernelCall& call) {
  const auto& params = call.params<NormParams>();
  RunReduction(params.ord == 1 ? Reduction::kNorm1 : Reduction::kNorm2, params, call);
}

void NormGradient(GradientCall& call) {
  const Value x = call.input(0);
  const Value grad = Kept<NormParams>(call, call.grad());
  if (call.params<NormParams>().ord == 1) {
    call.Set(0, Cast(grad, x.dtype()) * Call("sign", {x}));
  } else {
    // In the wider type: a float32 norm of float16 data may not fit in float16.
    const DType dtype = IsHalf(x.dtype()) && IsFloat(grad.dtype()) ? grad.dtype() : x.dtype();
    const Value norm = Cast(Kept<NormParams>(call, call.output()), dtype);
    call.Set(0, Cast(Cast(x, dtype) / norm * Cast(grad, dtype), x.dtype()));
  }
}

void Moments(CompositionCall& call) {
  const Attrs axes = {{"axis", call.params<MomentsParams>().axis}, {"keepdims", true}};
  const Value x = Widen(call.input(0));
  const Value mean = Call("mean", {x}, axes);
  const Value variance = Call("mean", {Call("square", {x - mean})}, axes);
  const ArraySpec& output = call.output_spec();
  call.Set(0, Reshape(Cast(mean, output.dtype), output.shape));
  call.Set(1, Reshape(Cast(variance, output.dtype), output.shape));
}

void SquareSum(CompositionCall& call) {
  const Value squares = Call("square", {Widen(call.input(0))});
  call.Set(0, Cast(Call("sum", {squares}, call.attrs.text()), call.output_spec().dtype));
}

OpDefinition Define(std::string_view name, std::string_view doc, FCompute compute) {
  return Register<ReduceParams>(name, doc)
      .Inputs({{"data", "The array."}})
      .InferShape(InferReducedShape<ReduceParams>)
      .Compute(compute)
      .Portable()
      .ResourceRequest(NeedsScratch);
}

const OperatorFamily kFamily([] {
  constexpr Saves kInput = {.inputs = {0}};
  constexpr Saves kInputAndOutput = {.inputs = {0}, .outputs = {0}};

  Define("sum", "The sum over axes.", ReduceKernel<Reduction::kSum>)
      .Aliases({"sum_axis", "_sparse_sum"})
      .Gradient(Saves{}, [](GradientCall& call) { call.Set(0, Spread(call, call.grad())); })
      .MixedPrecision(Precision::kSingle);
  Define("mean", "The mean over axes.", ReduceKernel<Reduction::kMean>)
      .Aliases({"_sparse_mean"})
      .Gradient(Saves{}, MeanGradient)
      .MixedPrecision(Precision::kSingle);
  Define("prod", "The product over axes.", ReduceKernel<Reduction::kProduct>)
      .Gradient(kInput,
                [](GradientCall& call) { call.Set(0, ProductGradient(call, call.input(0))); })
      .MixedPrecision(Precision::kSingle);
  Define("nansum", "The sum over axes, skipping NaN.", ReduceKernel<Reduction::kNanSum>)
      .Gradient(kInput,
                [](GradientCall& call) {
                  call.Set(0, Kept(call, call.grad()) * IsNumber(call.input(0)));
                })
      .MixedPrecision(Precision::kSingle);
  Define("nanprod", "The product over axes, skipping NaN.", ReduceKernel<Reduction::kNanProduct>)
      .Gradient(kInput, NanProductGradient)
      .MixedPrecision(Precision::kSingle);
  Define("max", "The largest value over axes, or NaN if any is.", ReduceKernel<Reduction::kMax>)
      .Aliases({"max_axis"})
      .InferShape(InferExtremeShape)
      .Gradient(kInputAndOutput, ExtremeGradient);
  Define("min", "The smallest value over axes, or NaN if any is.", ReduceKernel<Reduction::kMin>)
      .Aliases({"min_axis"})
      .InferShape(InferExtremeShape)
      .Gradient(kInputAndOutput, ExtremeGradient);

  Register<NormParams>("norm", "The L1 or L2 norm over axes, whose elements count as one vector.")
      .Aliases({"_sparse_norm"})
      .Inputs({{"data", "The array."}})
      .InferShape(InferReducedShape<NormParams>)
      .InferType(InferNormType)
      .Compute(NormKernel)
      .Portable()
      .ResourceRequest(NeedsScratch)
      .Gradient(kInputAndOutput, NormGradient)
      .MixedPrecision(Precision::kSingle);

  Register<MomentsParams>("moments", "The mean and the variance over axes, both divided by n.")
      .Inputs({{"data", "The array."}})
      .Outputs({"output0", "output1"})
      .InferShape([](ShapeInference& shapes) {
        InferReducedShape<MomentsParams>(shapes);
        shapes.SetOutput(1, shapes.output());
      })
      .Compose(Moments)
      .MixedPrecision(Precision::kSingle);

  Register<ReduceParams>("_square_sum", "The sum of squares over axes.")
      .Inputs({{"data", "The array."}})
      .InferShape(InferReducedShape<ReduceParams>)
      .Compose(SquareSum)
      .Gradient(
          kInput,
          [](GradientCall& call) { call.Set(0, call.input(0) * Kept(call, call.grad()) * 2); })
      .MixedPrecision(Precision::kSingle);
});

}  // namespace

Shape KeptShape(const AxesParams& params, Shape shape) {
  const AxisFlags reduced = ReducedAxes(params, shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (reduced[axis]) shape[axis] = 1;
  }
  return shape;
}

bool ReducesFirstAxis(const AxesParams& params, int rank) { return ReducedAxes(params, rank)[0]; }

}  // namespace mxnet

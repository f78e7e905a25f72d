// The casts that mixed precision puts into graphs, and the checks that loss scaling needs.
#include "kernel/cpu/summaries.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/cast_policy.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct AmpCastParams {
  DType dtype;

  static void Declare(Fields<AmpCastParams>& fields) {
    fields.Required("dtype", &AmpCastParams::dtype, "The element type of the result.");
  }
};

void InferAmpCastType(TypeInference& types) {
  const DType input = types.input(0);
  const bool converts = input == DType::kUnknown || IsMixable(input);
  types.SetOutput(0, converts ? types.params<AmpCastParams>().dtype : input);
}

struct MulticastParams {
  int64_t num_outputs;
  bool cast_narrow;

  static void Declare(Fields<MulticastParams>& fields) {
    fields.Required("num_outputs", &MulticastParams::num_outputs, "The number of arrays.");
    fields.Optional("cast_narrow", &MulticastParams::cast_narrow, "False",
                    "Convert to the narrowest of the types, not the widest.");
  }
};

void InferMulticastShape(ShapeInference& shapes) {
  for (int i = 0; i < shapes.num_inputs(); ++i) {
    shapes.SetOutput(i, shapes.input(i));
    shapes.SetInput(i, shapes.output(i));
  }
}

void InferMulticastType(TypeInference& types) {
  const bool narrows = types.params<MulticastParams>().cast_narrow;
  DType common = DType::kUnknown;
  for (int i = 0; i < types.num_inputs(); ++i) {
    const DType input = types.input(i);
    if (input == DType::kUnknown) return;
    if (!IsMixable(input) || input == common) continue;
    if (common == DType::kUnknown || (narrows && !IsHalf(common))) {
      common = input;
    } else if (!narrows) {  // Neither 16-bit type holds the other.
      common = DType::kFloat32;
    }
  }
  for (int i = 0; i < types.num_inputs(); ++i) {
    types.SetOutput(i, IsMixable(types.input(i)) ? common : types.input(i));
  }
}

void CastEach(CompositionCall& call) {
  for (int i = 0; i < call.attrs.num_inputs(); ++i) {
    call.Set(i, Cast(call.input(i), call.output_spec(i).dtype));
  }
}

struct FiniteParams {
  bool init_output;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Optional("init_output", &FiniteParams::init_output, "True",
                    "If False, finite values leave `out` as it is, so that checks add up.");
  }
};

struct MultiFiniteParams : FiniteParams {
  int64_t num_arrays;

  static void Declare(Fields<MultiFiniteParams>& fields) {
    fields.Optional("num_arrays", &MultiFiniteParams::num_arrays, "1", "The number of arrays.");
    FiniteParams::Declare(fields);
  }
};

template <class Params>
void InferFiniteType(TypeInference& types) {
  Require(types.params<Params>().init_output || types.output() != DType::kUnknown,
          "init_output=False updates an earlier result, which must be given as out");
  for (int i = 0; i < types.num_inputs(); ++i) {
    Require(types.input(i) == DType::kUnknown || IsFloat(types.input(i)), "input ", i, " is ",
            types.input(i), "; expected a floating-point dtype");
  }
  types.SetOutput(0, DType::kFloat32);
}

template <class Params>
void FiniteKernel(const KernelCall& call) {
  OnDevice<cpu::AllFinite>(call.inputs, call.params<Params>().init_output, call.outputs[0]);
}

template <class Params>
OpDefinition RegisterFiniteCheck(std::string_view name, std::string_view doc) {
  return Register<Params>(name, doc)
      .InferShape([](ShapeInference& shapes) { shapes.SetOutput(0, {1}); })
      .InferType(InferFiniteType<Params>)
      .Compute(FiniteKernel<Params>)
      .Portable()
      .StopGradient()
      .MixedPrecision(Precision::kAsGiven);
}

const OperatorFamily kFamily([] {
  Register<AmpCastParams>("amp_cast", "Converts floats of up to 32 bits, and leaves other types.")
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .InferType(InferAmpCastType)
      .Compose(CastEach);

  Register<MulticastParams>("amp_multicast",
                            "Gives the floats of up to 32 bits among the arrays one type.")
      .VariadicInputs({"data", "The arrays."}, "num_outputs")
      .Names([](const OpAttrs& /*attrs*/, int index) { return Text("data_", index); }, nullptr)
      .Outputs({"output0"}, nullptr, [](const OpAttrs& attrs) { return attrs.num_inputs(); })
      .InferShape(InferMulticastShape)
      .InferType(InferMulticastType)
      .Compose(CastEach)
      .MixedPrecision(Precision::kAsGiven);

  RegisterFiniteCheck<FiniteParams>("all_finite", "0 if any value is infinite or NaN, else 1.")
      .Inputs({{"data", "The array."}});

  RegisterFiniteCheck<MultiFiniteParams>("multi_all_finite",
                                         "0 if any array has an infinity or a NaN, else 1.")
      .VariadicInputs({"data", "The arrays."}, "num_arrays")
      .Names([](const OpAttrs& /*attrs*/, int index) { return Text("array_", index); }, nullptr);
});

}  // namespace
}  // namespace mxnet

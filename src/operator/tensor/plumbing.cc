// The operators that the runtimes themselves use: constants, views, copies and casts.
#include "kernel/cpu/convert.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

struct ConstantParams {
  Dims shape;
  DType dtype;
  Scalar value;

  static void Declare(Fields<ConstantParams>& fields) {
    fields.Required("shape", &ConstantParams::shape, "The exact shape: 0 is a size.");
    fields.Optional("dtype", &ConstantParams::dtype, "float32", "The element type.");
    fields.Optional("value", &ConstantParams::value, "0", "The value of every element.");
  }
};

struct ViewParams {
  Dims shape;

  static void Declare(Fields<ViewParams>& fields) {
    fields.Required("shape", &ViewParams::shape, "The exact shape: 0 is a size.");
  }
};

void InferViewShape(ShapeInference& shapes) {
  const Shape shape = shapes.params<ViewParams>().shape;
  Require(shape.known() && (!shapes.input(0).known() || shapes.input(0).size() == shape.size()),
          "cannot view an array of shape ", shapes.input(0), " as ", shape.dims());
  shapes.SetOutput(0, shape);
}

struct CastParams {
  DType dtype;

  static void Declare(Fields<CastParams>& fields) {
    fields.Required("dtype", &CastParams::dtype, "The element type of the result.");
  }
};

void ConvertKernel(const KernelCall& call) { OnDevice<cpu::Copy>(call.inputs[0], call.outputs[0]); }

void ConvertGradient(GradientCall& call) {
  call.Set(0, Cast(call.grad(), call.input_spec(0).dtype));
}

const OperatorFamily kFamily([] {
  Register<ConstantParams>("_constant", "An array that holds one value throughout.")
      .InferShape([](ShapeInference& shapes) {
        shapes.SetOutput(0, shapes.params<ConstantParams>().shape);
      })
      .InferType(
          [](TypeInference& types) { types.SetOutput(0, types.params<ConstantParams>().dtype); })
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::Fill>(call.outputs[0], call.params<ConstantParams>().value);
      })
      .Portable()
      .StopGradient();

  Register<ViewParams>("_view", "The same elements in another shape.")
      .Inputs({{"data", "The array."}})
      .InferShape(InferViewShape)
      .View();

  Register("_copy", "A copy of the array.")
      .Aliases({"identity"})
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .View()
      .Elementwise();

  Register("BlockGrad", "A copy of the array, through which no gradient flows.")
      .Aliases({"stop_gradient", "_sparse_stop_gradient"})
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .View()
      .Elementwise()
      .StopGradient();

  // Nothing is written. Declaring that it might be is what makes a variable an auxiliary state,
  // which no trainer updates or decays, in whichever interface the graph is loaded.
  Register("_fixed", "A copy of an auxiliary state that holds a model's constants.")
      .Inputs({{"data", "The constants."}})
      .InferShape(SameShapes)
      .Compose([](CompositionCall& call) { call.Set(0, Call("BlockGrad", {call.input(0)})); })
      .MutateInputsInTraining([](const OpAttrs& /*attrs*/) { return Indices{0}; });

  Register<CastParams>("Cast", "Converts the elements to another type.")
      .Aliases({"cast", "_npi_cast", "_npx_cast"})
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .InferType([](TypeInference& types) { types.SetOutput(0, types.params<CastParams>().dtype); })
      .Compute(ConvertKernel)
      .Portable()
      .Elementwise()
      .Gradient(Saves{}, ConvertGradient);

  Register("_copyto", "Copies the array into `out`, whatever its context, dtype and storage.")
      .Aliases({"_npi_copyto"})
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .InferType([](TypeInference& types) {
        if (types.output() == DType::kUnknown) types.SetOutput(0, types.input(0));
      })
      .Compute(ConvertKernel)
      .Portable()
      .InplaceOption({0})
      .Gradient(Saves{}, ConvertGradient)
      .MixedPrecision(Precision::kAsGiven);
});

}  // namespace
}  // namespace mxnet

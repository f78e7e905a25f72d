// Turning images, or batches of them, into a network's input.
#include "base/parallel.h"
#include "operator/builder.h"
#include "operator/image/layout.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

void InferToTensor(ShapeInference& shapes) {
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  const int first = FirstImageAxis(input);
  shapes.SetOutput(
      0, Spliced(input, first, first + 3, {input[first + 2], input[first], input[first + 1]}));
}

void ToTensorKernel(const KernelCall& call) {
  const Tensor& output = call.outputs[0];
  const int rank = output.shape.rank();
  const int64_t channels = output.shape[rank - 3];
  const int64_t pixels = output.shape.Size(rank - 2, rank);
  DispatchAll(call.inputs[0].dtype, [&]<class T>(T) {
    ParallelFor(output.size() / pixels, pixels, [&](int64_t begin, int64_t end) {
      for (int64_t plane = begin; plane < end; ++plane) {
        const int64_t channel = plane % channels;
        const T* from = call.inputs[0].data<T>() + ((plane - channel) * pixels) + channel;
        float* to = output.data<float>() + (plane * pixels);
        for (int64_t i = 0; i < pixels; ++i) to[i] = ConvertValue<float>(from[i * channels]) / 255;
      }
    });
  });
}

void ToTensorGradient(GradientCall& call) {
  const Dims order = call.output_spec().shape.rank() == 3 ? Dims{1, 2, 0} : Dims{0, 2, 3, 1};
  call.Set(0, Cast(Transpose(call.grad(), order) / 255, call.input_spec(0).dtype));
}

struct NormalizeParams {
  Reals mean;
  Reals deviation;

  static void Declare(Fields<NormalizeParams>& fields) {
    fields.Optional("mean", &NormalizeParams::mean, "0", "One number, or one for each channel.");
    fields.Optional("std", &NormalizeParams::deviation, "1",
                    "One number, or one for each channel.");
  }
};

void InferNormalize(ShapeInference& shapes) {
  SameShapes(shapes);
  const Shape& shape = shapes.output();
  if (!shape.has_rank()) return;
  const int64_t channels = shape[FirstImageAxis(shape, "(C, H, W)")];
  const auto check = [&](std::string_view name, const Reals& values) {
    Require(values.size() == 1 || channels == kUnknownDim || std::ssize(values) == channels, name,
            " has ", values.size(), " values; expected 1, or one for each channel of shape ",
            shape);
  };
  check("mean", shapes.params<NormalizeParams>().mean);
  check("std", shapes.params<NormalizeParams>().deviation);
}

void NormalizeKernel(const KernelCall& call) {
  const auto& params = call.params<NormalizeParams>();
  const Tensor& output = call.outputs[0];
  const int64_t pixels = output.shape.Size(output.shape.rank() - 2, output.shape.rank());
  DispatchAll(output.dtype, [&]<class T>(T) {
    using Real = std::conditional_t<sizeof(T) == sizeof(double), double, float>;
    ParallelFor(output.size() / pixels, pixels, [&](int64_t begin, int64_t end) {
      for (int64_t plane = begin; plane < end; ++plane) {
        const auto mean = static_cast<Real>(params.mean[plane % params.mean.size()]);
        const auto deviation = static_cast<Real>(params.deviation[plane % params.deviation.size()]);
        const T* from = call.inputs[0].data<T>() + (plane * pixels);
        T* to = output.data<T>() + (plane * pixels);
        for (int64_t i = 0; i < pixels; ++i) {
          to[i] = ConvertValue<T>((ConvertValue<Real>(from[i]) - mean) / deviation);
        }
      }
    });
  });
}

const OperatorFamily kFamily([] {
  Register("_image_to_tensor", "Moves the channels first, and scales 0 to 255 down to 0 to 1.")
      .Aliases({"_npx__image_to_tensor"})
      .Inputs({{"data", "An image of shape (H, W, C), or a batch of them."}})
      .InferShape(InferToTensor)
      .InferType([](TypeInference& types) { types.SetOutput(0, DType::kFloat32); })
      .Compute(ToTensorKernel)
      .Gradient(Saves{}, ToTensorGradient);

  Register<NormalizeParams>("_image_normalize", "Computes (data - mean) / std in each channel.")
      .Aliases({"_npx__image_normalize"})
      .Inputs({{"data", "An image of shape (C, H, W), or a batch of them."}})
      .InferShape(InferNormalize)
      .Compute(NormalizeKernel)
      .InplaceOption({0})
      .Gradient(Saves{}, [](GradientCall& call) {
        call.Set(0,
                 Call("_image_normalize", {call.grad()}, With(call.attrs.text(), {{"mean", 0}})));
      });
});

}  // namespace
}  // namespace mxnet

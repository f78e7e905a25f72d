// The operators of compact bilinear pooling: count sketches, and Fourier transforms to convolve
// them.
#include "kernel/cpu/fourier.h"
#include "operator/nn/composing.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

int64_t LastSize(const Shape& shape) {
  Require(shape.rank() != 0, "expected at least one axis");
  return shape.has_rank() ? shape[shape.rank() - 1] : kUnknownDim;
}

Shape WithLastSize(Shape shape, int64_t size) {
  if (shape.has_rank()) shape[shape.rank() - 1] = size;
  return shape;
}

Shape SpectraOf(const Shape& signals) {
  return WithLastSize(signals, Shape{LastSize(signals), 2}.size());
}

Shape SignalsOf(const Shape& spectra) {
  const int64_t size = LastSize(spectra);
  Require(size == kUnknownDim || size % 2 == 0, "the spectra have shape ", spectra,
          "; expected an even last size, for real and imaginary parts");
  return WithLastSize(spectra, size == kUnknownDim ? kUnknownDim : size / 2);
}

struct FourierParams {
  int64_t compute_size;

  static void Declare(Fields<FourierParams>& fields) {
    fields.Optional("compute_size", &FourierParams::compute_size, "128",
                    "The number of rows that a GPU transforms at once.");
  }
};

struct SketchParams {
  int64_t out_dim;
  int64_t processing_batch_size;

  static void Declare(Fields<SketchParams>& fields) {
    fields.Required("out_dim", &SketchParams::out_dim, "The length of a sketch.");
    fields.Optional("processing_batch_size", &SketchParams::processing_batch_size, "32",
                    "The number of rows that a GPU sketches at once.");
  }
  void Check() const { Require(out_dim > 0, "out_dim is ", out_dim, "; expected at least 1"); }
};

void InferSketchShape(ShapeInference& shapes) {
  const int64_t length = LastSize(shapes.input(0));
  for (const int i : {1, 2}) {
    shapes.SetInput(i, shapes.input(i).rank() == 1 ? Shape{length} : Shape{1, length});
  }
  shapes.SetOutput(0, WithLastSize(shapes.input(0), shapes.params<SketchParams>().out_dim));
}

void ComposeSketch(CompositionCall& call) {
  const Value data = Widen(call.input(0));
  const Shape row = {LastSize(data.shape())};
  const Value signs = Reshape(Widen(Call("BlockGrad", {call.input(2)})), row);
  SetResult(call, Call("_take_adjoint", {data * signs, Reshape(call.input(1), row)},
                       {{"axis", -1}, {"mode", "raise"}, {"shape", call.output_spec().shape}}));
}

const OperatorFamily kFamily([] {
  Register<FourierParams>("_contrib_fft",
                          "The discrete Fourier transform along the last axis. The result has real "
                          "and imaginary parts in turn, so that axis doubles.")
      .Inputs({{"data", "Real signals."}})
      .InferShape([](ShapeInference& shapes) {
        shapes.SetOutput(0, SpectraOf(shapes.input(0)));
        shapes.SetInput(0, SignalsOf(shapes.output()));
      })
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) { cpu::Fourier(call.inputs[0], call.outputs[0]); })
      .WidenHalves()
      .Gradient(Saves{},
                [](GradientCall& call) { call.Set(0, Call("_contrib_ifft", {call.grad()})); })
      .MixedPrecision(Precision::kSingle);

  Register<FourierParams>("_contrib_ifft",
                          "The real part of the inverse Fourier transform along the last axis. It "
                          "is not divided by the length, so ifft(fft(x)) is x times the length.")
      .Inputs({{"data", "Spectra, with real and imaginary parts in turn."}})
      .InferShape([](ShapeInference& shapes) {
        shapes.SetOutput(0, SignalsOf(shapes.input(0)));
        shapes.SetInput(0, SpectraOf(shapes.output()));
      })
      .InferType(SameFloatTypes)
      .Compute([](const KernelCall& call) { cpu::InverseFourier(call.inputs[0], call.outputs[0]); })
      .WidenHalves()
      .Gradient(Saves{},
                [](GradientCall& call) { call.Set(0, Call("_contrib_fft", {call.grad()})); })
      .MixedPrecision(Precision::kSingle);

  Register<SketchParams>("_contrib_count_sketch",
                         "Along the last axis, adds data[i] * s[i] to place h[i] of the result.")
      .Inputs({{"data", "The vectors."},
               {"h", "The place for each element, from 0 to out_dim - 1: (1, length)."},
               {"s", "The sign for each element: (1, length)."}})
      .InferShape(InferSketchShape)
      .InferType(SameFloatTypes)
      .Compose(ComposeSketch)
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet

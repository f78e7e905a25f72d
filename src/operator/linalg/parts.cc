// Diagonals and triangles of square matrices, as vectors.
#include <cmath>

#include "kernel/cpu/packed_triangle.h"
#include "kernel/on_device.h"
#include "operator/linalg/matrices.h"
#include "operator/tensor/axes.h"

namespace mxnet::linalg {
namespace {

struct DiagonalParams {
  int64_t offset;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Optional("offset", &DiagonalParams::offset, "0",
                    "How far above the main diagonal it starts; negative for below.");
  }

  void Check() const { Require(offset != INT64_MIN, "offset is ", offset, ", which is too low"); }

  // Of a diagonal of `side` elements, or a triangle with such a side, and the other way.
  static int64_t Length(int64_t side) { return side; }
  static int64_t Side(int64_t length) { return length; }
};

struct TriangleParams : DiagonalParams {
  bool lower;

  static void Declare(Fields<TriangleParams>& fields) {
    DiagonalParams::Declare(fields);
    fields.Optional("lower", &TriangleParams::lower, "True", "Which triangle, if offset is 0.");
  }

  static int64_t Length(int64_t side) { return SizeProduct(side, SizeSum(side, 1)) / 2; }
  static int64_t Side(int64_t length) {
    const auto side = static_cast<int64_t>(std::sqrt(2 * static_cast<double>(length)));
    Require(Length(side) == length, "the last axis has ", length,
            " elements, which do not fill a triangle");
    return side;
  }
};

template <class Params>
void InferExtractShape(ShapeInference& shapes) {
  const int64_t order = InferSquareInput(shapes);
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  const int64_t offset = shapes.params<Params>().offset;
  int64_t length = kUnknownDim;
  if (order != kUnknownDim) {
    Require(std::abs(offset) <= order, "offset is ", offset, ", which is outside the shape ",
            input);
    length = Params::Length(order - std::abs(offset));
  }
  shapes.SetOutput(0, Spliced(input, input.rank() - 2, input.rank(), {length}));
}

template <class Params>
void InferMakeShape(ShapeInference& shapes) {
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  const int last = NormalizeAxis(-1, input.rank());
  const int64_t side = input[last] == kUnknownDim ? kUnknownDim : Params::Side(input[last]);
  const int64_t order = SizeSum(side, std::abs(shapes.params<Params>().offset));
  shapes.SetOutput(0, Spliced(input, last, last + 1, {order, order}));
}

Attrs DiagonalOfMatrices(int64_t offset) { return {{"k", offset}, {"axis1", -2}, {"axis2", -1}}; }

void ExtractDiagonal(CompositionCall& call) {
  const Attrs which = DiagonalOfMatrices(call.params<DiagonalParams>().offset);
  call.Set(0, Call("diag", {call.input(0)}, which));
}

void MakeDiagonal(CompositionCall& call) {
  const Attrs which = DiagonalOfMatrices(call.params<DiagonalParams>().offset);
  call.Set(
      0, Call("_embed_diag", {call.input(0)}, With(which, {{"shape", call.output_spec().shape}})));
}

void SumLogDiagonal(CompositionCall& call) {
  const ArraySpec& output = call.output_spec();
  const Value diagonal = Call("diag", {call.input(0)}, DiagonalOfMatrices(0));
  const Value logs = Call("log", {Cast(diagonal, ComputeDType(output.dtype))});
  call.Set(0, Reshape(Cast(Call("sum", {logs}, {{"axis", -1}}), output.dtype), output.shape));
}

template <auto kMove>
void TriangleKernel(const KernelCall& call) {
  const auto& params = call.params<TriangleParams>();
  const bool is_lower = params.offset == 0 ? params.lower : params.offset < 0;
  OnDevice<kMove>(call.inputs[0], {is_lower, std::abs(params.offset)}, call.outputs[0]);
}

const OperatorFamily kFamily([] {
  Register<DiagonalParams>("_linalg_extractdiag", "One diagonal of each matrix.")
      .Aliases({"linalg_extractdiag"})
      .Inputs({{"A", "The square matrices."}})
      .InferShape(InferExtractShape<DiagonalParams>)
      .Compose(ExtractDiagonal);

  Register<DiagonalParams>("_linalg_makediag", "Square matrices that have one given diagonal.")
      .Aliases({"linalg_makediag"})
      .Inputs({{"A", "The diagonals, along the last axis."}})
      .InferShape(InferMakeShape<DiagonalParams>)
      .Compose(MakeDiagonal);

  Register<TriangleParams>("_linalg_extracttrian",
                           "A triangle of each matrix: a lower one by rows, an upper by columns.")
      .Aliases({"linalg_extracttrian"})
      .Inputs({{"A", "The square matrices."}})
      .InferShape(InferExtractShape<TriangleParams>)
      .Compute(TriangleKernel<cpu::PackTriangles>)
      .Portable()
      .Gradient(Saves{}, [](GradientCall& call) {
        call.Set(0, Call("_linalg_maketrian", {call.grad()}, call.attrs.text()));
      });

  Register<TriangleParams>("_linalg_maketrian", "Square matrices that have one given triangle.")
      .Aliases({"linalg_maketrian"})
      .Inputs({{"A", "The triangles, as extracttrian gives them."}})
      .InferShape(InferMakeShape<TriangleParams>)
      .Compute(TriangleKernel<cpu::UnpackTriangles>)
      .Portable()
      .Gradient(Saves{}, [](GradientCall& call) {
        call.Set(0, Call("_linalg_extracttrian", {call.grad()}, call.attrs.text()));
      });

  Register("_linalg_sumlogdiag", "The sum of the logarithms of each matrix's diagonal.")
      .Aliases({"linalg_sumlogdiag"})
      .Inputs({{"A", "The square matrices."}})
      .InferShape(InferSquareToNumber)
      .InferType(SameFloatTypes)
      .Compose(SumLogDiagonal)
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet::linalg

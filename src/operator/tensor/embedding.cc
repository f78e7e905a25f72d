// Looking up the rows of a table, which may be row_sparse, and so may its gradient.
#include "kernel/cpu/gather.h"
#include "kernel/cpu/sparse/lookup.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

using cpu::OutOfRange;

struct EmbeddingParams {
  int64_t input_dim;
  int64_t output_dim;
  DType dtype;
  bool sparse_grad;

  template <class Params>
  static void Declare(Fields<Params>& fields, const char* sparse_by_default = "False") {
    using Self = EmbeddingParams;
    fields.Required("input_dim", &Self::input_dim, "The number of vectors in the table.");
    fields.Required("output_dim", &Self::output_dim, "The length of each.");
    fields.Optional("dtype", &Self::dtype, "float32", "The table's type, if it is not known yet.");
    fields.Optional("sparse_grad", &Self::sparse_grad, sparse_by_default,
                    "Give the table a row_sparse gradient, with the rows that were looked up.");
  }

  void Check() const {
    Require(input_dim > 0 && output_dim > 0, "input_dim is ", input_dim, " and output_dim is ",
            output_dim, "; expected positive numbers");
  }
};

struct SparseEmbeddingParams : EmbeddingParams {
  static void Declare(Fields<SparseEmbeddingParams>& fields) {
    EmbeddingParams::Declare(fields, "True");
  }

  // MXNet takes `deterministic`, though its signature lacks it. Here the gradient always is.
  static void TakeOtherKeys(const Attrs& others) {
    for (const Attr& attr : others) {
      Require(attr.key == "deterministic", "there is no parameter '", attr.key, "'");
      bool is_asked_for = false;
      Require(ParseValue(attr.value, is_asked_for), "deterministic is '", attr.value,
              "'; expected True or False");
    }
  }
};

struct AdjointParams {
  int64_t input_dim;

  static void Declare(Fields<AdjointParams>& fields) {
    fields.Required("input_dim", &AdjointParams::input_dim, "The number of rows in the result.");
  }

  void Check() const { Require(input_dim > 0, "input_dim is ", input_dim, "; expected 1 or more"); }
};

// The vectors have the shape of the indices, and then the length of a row.
Shape VectorsShape(const Shape& indices, int64_t length) {
  return indices.has_rank() ? WithAxis(indices, indices.rank(), length) : Shape();
}

template <class Params>
void InferEmbeddingShape(ShapeInference& shapes) {
  const auto& params = shapes.params<Params>();
  shapes.SetInput(1, {params.input_dim, params.output_dim});
  shapes.SetOutput(0, VectorsShape(shapes.input(0), params.output_dim));
  const Shape& output = shapes.output();
  if (output.rank() > 0) shapes.SetInput(0, WithoutAxis(output, output.rank() - 1));
}

template <class Params>
void InferEmbeddingType(TypeInference& types) {
  types.SetOutput(0, types.input(1));
  if (types.output() == DType::kUnknown) types.SetOutput(0, types.params<Params>().dtype);
  types.SetInput(1, types.output());
}

template <class Params>
OpDefinition RegisterEmbedding(std::string_view name, std::string_view doc) {
  return Register<Params>(name, doc)
      .Inputs({{"data", "The indices."}, {"weight", "The table, with a vector in each row."}})
      .InferShape(InferEmbeddingShape<Params>)
      .InferType(InferEmbeddingType<Params>)
      .MixedPrecision(Precision::kAsGiven);
}

// Indices of any dtype, as rows of a table.
class Positions {
 public:
  Positions(const Tensor& indices, int64_t rows, OutOfRange rule, const Scratch& scratch)
      : buffer_(scratch.Take<int64_t>(indices.size())),
        span_(buffer_.data<int64_t>(), indices.size()) {
    OnDevice<cpu::ReadPositions>(indices, rows, rule, span_.data());
  }

  std::span<int64_t> span() const { return span_; }

 private:
  storage::Buffer buffer_;
  std::span<int64_t> span_;
};

void LookUpKernel(const KernelCall& call) {
  const Tensor& table = call.inputs[1];
  const Positions positions(call.inputs[0], table.shape[0], OutOfRange::kClip, call.scratch);
  OnDevice<cpu::Gather>(
      table, {.size = table.shape[0], .inner = table.shape[1], .positions = positions.span()},
      call.outputs[0]);
}

void LookUpStoredKernel(const KernelCallEx& call) {
  const NDArray& table = call.inputs[1];
  const Positions positions(call.inputs[0].tensor(), table.shape()[0], OutOfRange::kFail,
                            call.scratch);
  OnDevice<cpu::GatherStoredRows>(table.parts(), positions.span(), call.outputs[0].tensor());
}

StorageForm EmbeddingStorage(const Signature& call) {
  const bool is_served =
      !call.inputs[0].is_sparse() && call.inputs[1].stype == StorageType::kRowSparse;
  return {.compute = is_served ? LookUpStoredKernel : nullptr, .is_portable = true};
}

void EmbeddingGradient(GradientCall& call) {
  if (!call.needs(1)) return;
  const auto& params = call.params<EmbeddingParams>();
  const Values operands = {call.grad(), call.input(0)};
  call.Set(1, params.sparse_grad
                  ? Call("_embedding_adjoint", operands, {{"input_dim", params.input_dim}})
                  : Call("_take_adjoint", operands, {{"shape", call.input_spec(1).shape}}));
}

Value LookUp(Value indices, Value table, bool sparse_grad) {
  return Call("Embedding", {indices, table},
              {{"input_dim", table.shape()[0]},
               {"output_dim", table.shape()[1]},
               {"sparse_grad", sparse_grad}});
}

void SparseEmbedding(CompositionCall& call) {
  call.Set(0,
           LookUp(call.input(0), call.input(1), call.params<SparseEmbeddingParams>().sparse_grad));
}

void InferAdjointShape(ShapeInference& shapes) {
  shapes.SetInput(0, VectorsShape(shapes.input(1), kUnknownDim));
  const Shape& vectors = shapes.input(0);
  const int64_t length = vectors.rank() > 0 ? vectors[vectors.rank() - 1] : kUnknownDim;
  shapes.SetOutput(0, {shapes.params<AdjointParams>().input_dim, length});
}

void AdjointKernel(const KernelCallEx& call) {
  const NDArray& sums = call.outputs[0];
  const Positions positions(call.inputs[1].tensor(), sums.shape()[0], OutOfRange::kFail,
                            call.scratch);
  OnDevice<cpu::SumIntoRows>(call.inputs[0].tensor(), positions.span(), call.scratch, sums);
}

StorageForm AdjointStorage(const Signature& call) {
  const bool is_served = !call.inputs[0].is_sparse() && !call.inputs[1].is_sparse();
  return {.outputs = {StorageType::kRowSparse},
          .compute = is_served ? AdjointKernel : nullptr,
          .widens_halves = true,
          .is_portable = true};
}

const OperatorFamily kFamily([] {
  RegisterEmbedding<EmbeddingParams>(
      "Embedding",
      "Looks up a vector for each index. Indices are clipped, but one that is out of range is an "
      "error for a row_sparse table or gradient.")
      .Aliases({"_sparse_Embedding", "_npx_embedding"})
      .InferStorageType(EmbeddingStorage)
      .Compute(LookUpKernel)
      .Portable()
      .ResourceRequest(NeedsScratch)
      .Work(WorkOfOutput)
      .Gradient({.inputs = {0}}, EmbeddingGradient);

  RegisterEmbedding<SparseEmbeddingParams>("_contrib_SparseEmbedding",
                                           "Embedding, with a row_sparse gradient by default.")
      .InferStorageType([](const Signature&) { return StorageForm{.compose = SparseEmbedding}; })
      .Compose(SparseEmbedding);

  Register<AdjointParams>("_embedding_adjoint",
                          "Adds vectors to the rows of an empty row_sparse table, where Embedding "
                          "would read them.")
      .Inputs({{"data", "The vectors."}, {"indices", "The row of each."}})
      .InferShape(InferAdjointShape)
      .InferType(TypeOfFirstInput)
      .InferStorageType(AdjointStorage)
      .MakesSparse()
      .ResourceRequest(NeedsScratch)
      .Gradient({.inputs = {1}}, [](GradientCall& call) {
        if (call.needs(0)) call.Set(0, LookUp(call.input(1), call.grad(), /*sparse_grad=*/true));
      });
});

}  // namespace
}  // namespace mxnet

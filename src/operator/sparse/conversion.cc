// Making sparse arrays, and copying between storage types.
#include "kernel/cpu/convert.h"
#include "kernel/cpu/sparse/cast.h"
#include "ndarray/sparse.h"
#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/sparse/forms.h"

namespace mxnet {
namespace {

template <class Params>
void DeclareStorageType(Fields<Params>& fields) {
  fields.Choice("stype", &Params::stype, {"default", "row_sparse", "csr"}, nullptr,
                "The storage type of the result.");
}

struct CastStorageParams {
  StorageType stype;

  static void Declare(Fields<CastStorageParams>& fields) { DeclareStorageType(fields); }
};

struct ZerosParams {
  Dims shape;
  DType dtype;
  StorageType stype;

  static void Declare(Fields<ZerosParams>& fields) {
    fields.Required("shape", &ZerosParams::shape, "The exact shape: 0 is a size.");
    fields.Optional("dtype", &ZerosParams::dtype, "float32", "The element type.");
    DeclareStorageType(fields);
  }

  void Check() const { Require(stype != StorageType::kDense, "stype must be a sparse one"); }
};

struct AssembleParams {
  Dims shape;
  StorageType stype;

  static void Declare(Fields<AssembleParams>& fields) {
    fields.Required("shape", &AssembleParams::shape, "The exact shape: 0 is a size.");
    DeclareStorageType(fields);
  }

  void Check() const { Require(stype != StorageType::kDense, "stype must be a sparse one"); }
};

void CopyKernel(const KernelCallEx& call) {
  OnDevice<cpu::CopyArray>(call.inputs[0], call.outputs[0]);
}

StorageForm SameStorage(const Signature& call) {
  return PortableForm(CopyKernel, call.inputs[0].stype);
}

void ZerosKernel(const KernelCallEx& call) {
  const NDArray& output = call.outputs[0];
  output.Store(Temporary(output.spec(), output.context()).parts());
}

void InferAssembledShape(ShapeInference& shapes) {
  shapes.SetOutput(0, shapes.params<AssembleParams>().shape);
}

// Every fault is found here, and not at the call, because programs expect it from check_format().
void AssembleKernel(const KernelCallEx& call) {
  const NDArray& output = call.outputs[0];
  CheckPartShapes(output.spec(), call.inputs[0].shape(), call.inputs[1].shape(),
                  call.inputs.back().shape());
  SparseParts parts = MakeParts(output, call.inputs[1].size());
  OnDevice<cpu::CopyArray>(call.inputs[0], parts.values);
  OnDevice<cpu::CopyArray>(call.inputs[1], parts.indices);
  if (parts.indptr) OnDevice<cpu::CopyArray>(call.inputs[2], parts.indptr);
  OnDevice<CheckFormat>(output.spec(), parts);
  output.Store(std::move(parts));
}

void WriteBackKernel(const KernelCallEx& call) {
  OnDevice<cpu::CopyArray>(call.inputs[1], call.inputs[0]);
  OnDevice<cpu::Fill>(call.outputs[0].tensor(), Scalar());
}

const OperatorFamily kFamily([] {
  Register<CastStorageParams>("cast_storage", "A copy of the array in a given storage type.")
      .Aliases({"_sparse_cast_storage"})
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .InferStorageType([](const Signature& call) -> StorageForm {
        return PortableForm(CopyKernel, call.params<CastStorageParams>().stype);
      })
      .MakesSparse()
      .View();

  Register<ZerosParams>("_zeros_sparse", "A sparse array that stores nothing.")
      .InferShape(
          [](ShapeInference& shapes) { shapes.SetOutput(0, shapes.params<ZerosParams>().shape); })
      .InferType(
          [](TypeInference& types) { types.SetOutput(0, types.params<ZerosParams>().dtype); })
      .InferStorageType([](const Signature& call) -> StorageForm {
        return PortableForm(ZerosKernel, call.params<ZerosParams>().stype);
      })
      .MakesSparse()
      .StopGradient();

  Register<AssembleParams>("_assemble_sparse", "A sparse array from copies of its parts.")
      .Inputs({{"data", "The stored elements, or rows."},
               {"indices", "Their columns, or their rows."},
               {"indptr", "For csr, where each row begins in the data."}},
              [](const OpAttrs& attrs) {
                return attrs.params<AssembleParams>().stype == StorageType::kCsr ? 3 : 2;
              })
      .InferShape(InferAssembledShape)
      .InferType([](TypeInference& types) { types.SetOutput(0, types.input(0)); })
      .InferStorageType([](const Signature& call) -> StorageForm {
        return PortableForm(AssembleKernel, call.params<AssembleParams>().stype);
      })
      .MakesSparse()
      .StopGradient();

  Register("_write_back", "Sets a sparse array to its dense copy, which an operator has changed.")
      .Inputs({{"data", "The sparse array."}, {"copy", "Its new values."}})
      .InferShape([](ShapeInference& shapes) {
        shapes.SetInput(1, shapes.input(0));
        shapes.SetOutput(0, {1});  // A call without any output would not be made.
      })
      .Compute([](const KernelCall&) { Fail("data is dense; expected a sparse array"); })
      .InferStorageType([](const Signature&) { return PortableForm(WriteBackKernel); })
      .MutateInputs([](const OpAttrs&) { return Indices{0}; })
      .StopGradient();
});

const KernelFamily kKernels([] {
  for (const auto* name : {"_copy", "_copyto", "BlockGrad"}) {
    Extend(name).InferStorageType(SameStorage);
  }
});

}  // namespace
}  // namespace mxnet

// Operators that exist for the sake of sparse storage, as they act on dense arrays.
#include "operator/tensor/elementwise.h"

namespace mxnet {
namespace {

struct CastStorageParams {
  enum class Kind : uint8_t { kDense, kRowSparse, kCsr };
  Kind stype;

  static void Declare(Fields<CastStorageParams>& fields) {
    fields.Choice("stype", &CastStorageParams::stype, {"default", "row_sparse", "csr"}, nullptr,
                  "The storage type of the result.");
  }

  void Check() const {
    Require(stype == Kind::kDense, "sparse storage is not supported; expected stype='default'");
  }
};

const OperatorFamily kFamily([] {
  Register<CastStorageParams>("cast_storage", "A copy of the array in a given storage type.")
      .Aliases({"_sparse_cast_storage"})
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .View();

  Register("_identity_with_attr_like_rhs", "A copy of lhs, stored as rhs is.")
      .Inputs({{"lhs", "The values."}, {"rhs", "An array of the same shape and dtype."}})
      .InferShape(SameShapes)
      .Compose([](CompositionCall& call) { call.Set(0, call.input(0)); })
      .Gradient(Saves{}, [](GradientCall& call) { call.Set(0, call.grad()); });

  Register("_scatter_elemwise_div", "lhs / rhs, for the elements that lhs stores.")
      .Inputs({{"lhs", "The dividends."}, {"rhs", "The divisors."}})
      .InferShape(SameShapes)
      .Compose([](CompositionCall& call) { call.Set(0, call.input(0) / call.input(1)); });
});

}  // namespace
}  // namespace mxnet

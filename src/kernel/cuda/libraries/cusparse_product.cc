#include "kernel/cuda/libraries/cusparse_product.h"

#include <cusparse.h>

#include <algorithm>
#include <memory>

#include "engine/cuda/runtime.h"
#include "kernel/cuda/libraries/alignment.h"
#include "kernel/cuda/memory.h"

namespace mxnet::cuda {
namespace {

void Check(cusparseStatus_t status, std::string_view what) {
  if (status != CUSPARSE_STATUS_SUCCESS) Fail(what, " failed: ", cusparseGetErrorString(status));
}

// As Check, but false if the library lacks this case, or lacks it on this GPU.
bool IsAccepted(cusparseStatus_t status, std::string_view what) {
  if (status == CUSPARSE_STATUS_NOT_SUPPORTED || status == CUSPARSE_STATUS_ARCH_MISMATCH)
    return false;
  Check(status, what);
  return true;
}

const LibraryFacts kFacts([](gpu::Facts& facts) {
  const auto part = [](libraryPropertyType which) {
    int value = 0;
    Check(cusparseGetProperty(which, &value), "cusparseGetProperty");
    return value;
  };
  facts.emplace_back("cuSPARSE",
                     Text(part(MAJOR_VERSION), ".", part(MINOR_VERSION), ".", part(PATCH_LEVEL)));
});

struct Library {
  Library() { Check(cusparseCreate(&handle), "cusparseCreate"); }

  cusparseHandle_t handle = nullptr;
};

cusparseHandle_t Handle() {
  const cusparseHandle_t handle = OfThisDevice<Library>().handle;
  Check(cusparseSetStream(handle, CurrentStream()), "cusparseSetStream");
  return handle;
}

// Descriptors are in the host's memory, and work that has been added to a stream needs none.
struct Destroy {
  void operator()(cusparseConstSpMatDescr_t matrix) const { cusparseDestroySpMat(matrix); }
  void operator()(cusparseConstDnMatDescr_t matrix) const { cusparseDestroyDnMat(matrix); }
  void operator()(cusparseConstDnVecDescr_t vector) const { cusparseDestroyDnVec(vector); }
};

template <class Descriptor, class... Parameters, class... Arguments>
std::unique_ptr<Descriptor, Destroy> Describe(cusparseStatus_t (*create)(Descriptor**,
                                                                         Parameters...),
                                              Arguments... arguments) {
  Descriptor* descriptor = nullptr;
  Check(create(&descriptor, arguments...), "describing an array to cuSPARSE");
  return std::unique_ptr<Descriptor, Destroy>(descriptor);
}

cusparseOperation_t Operation(bool transposes) {
  return transposes ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE;
}

// The two functions take the same arguments but for the last.
template <class... Arguments>
bool RunWithBuffer(std::string_view what, auto measure, auto run, Arguments... arguments) {
  size_t bytes = 0;
  if (!IsAccepted(measure(arguments..., &bytes), what)) return false;
  const storage::Buffer buffer = Workspace(static_cast<int64_t>(bytes));
  return IsAccepted(run(arguments..., buffer.data()), what);
}

// Releases of CUDA 13 get these wrong, as NVIDIA's notes tell: many columns, which overflow an axis
// of the grid (CUSPARSE-2301), mixed precision (2349), and arrays not aligned to 16 bytes
// (2380). Counts near 2^31 have failed too, if only with 32-bit indices (2153).
bool IsSafe(const CsrProduct& product) {
  constexpr int64_t kMaxWidth = 65535;
  constexpr int64_t kMaxCount = int64_t{1} << 30;
  const SparseParts& csr = product.csr;
  return product.width <= kMaxWidth && !IsHalf(csr.values.dtype()) &&
         std::max({csr.count(), product.csr_rows(), product.csr_columns}) <= kMaxCount &&
         AreAligned({csr.starts().data(), csr.positions().data(), csr.values.tensor().address,
                     product.dense, product.result});
}

}  // namespace

bool AddProductByCusparse(const CsrProduct& product) {
  if (!IsSafe(product)) return false;
  static constexpr float kFloatOne = 1;
  static constexpr double kDoubleOne = 1;
  const SparseParts& csr = product.csr;
  const cudaDataType type = csr.values.dtype() == DType::kFloat64 ? CUDA_R_64F : CUDA_R_32F;
  const void* const one = type == CUDA_R_64F ? static_cast<const void*>(&kDoubleOne) : &kFloatOne;
  const auto a =
      Describe(cusparseCreateConstCsr, product.csr_rows(), product.csr_columns, csr.count(),
               csr.starts().data(), csr.positions().data(), csr.values.tensor().address,
               CUSPARSE_INDEX_64I, CUSPARSE_INDEX_64I, CUSPARSE_INDEX_BASE_ZERO, type);
  if (product.width == 1) {
    const auto x = Describe(cusparseCreateConstDnVec, product.depth(), product.dense, type);
    const auto y = Describe(cusparseCreateDnVec, product.rows(), product.result, type);
    return RunWithBuffer("cusparseSpMV", cusparseSpMV_bufferSize, cusparseSpMV, Handle(),
                         Operation(product.is_csr_flipped), one, a.get(), x.get(), one, y.get(),
                         type, CUSPARSE_SPMV_CSR_ALG1);
  }
  // A flipped result is a column-major one. The dense factor is described in the same order, which
  // makes it its own transpose if it is stored in the other.
  const bool by_columns = product.is_result_flipped;
  const cusparseOrder_t order = by_columns ? CUSPARSE_ORDER_COL : CUSPARSE_ORDER_ROW;
  const bool transposes = product.is_dense_flipped != by_columns;
  const int64_t b_rows = transposes ? product.width : product.depth();
  const int64_t b_columns = transposes ? product.depth() : product.width;
  const auto b = Describe(cusparseCreateConstDnMat, b_rows, b_columns,
                          by_columns ? b_rows : b_columns, product.dense, type, order);
  const auto c = Describe(cusparseCreateDnMat, product.rows(), product.width,
                          by_columns ? product.rows() : product.width, product.result, type, order);
  return RunWithBuffer("cusparseSpMM", cusparseSpMM_bufferSize, cusparseSpMM, Handle(),
                       Operation(product.is_csr_flipped), Operation(transposes), one, a.get(),
                       b.get(), one, c.get(), type, CUSPARSE_SPMM_CSR_ALG2);
}

}  // namespace mxnet::cuda

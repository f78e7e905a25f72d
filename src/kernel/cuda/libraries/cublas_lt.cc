// The library is column-major, so it sees the transpose of each matrix: its A is our right factor,
// its B our left one, and its bias, one for each row, is one for each of our columns.
#include "kernel/cuda/libraries/cublas_lt.h"

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <memory>
#include <optional>

#include "base/lru_cache.h"
#include "base/settings.h"
#include "engine/cuda/runtime.h"
#include "kernel/cpu/convert.h"
#include "kernel/cuda/libraries/cublas.h"
#include "kernel/cuda/memory.h"

namespace mxnet::cuda {
namespace {

constexpr size_t kMaxPlans = 1024;
constexpr int kCandidates = 8;
// A larger product is made in parts. Sizes must fit in 32 bits, and some of the library's kernels
// put the batch or a side of the result on an axis of the grid that has at most 65535 blocks.
constexpr int64_t kMaxBatch = 65528;
constexpr int64_t kMaxSide = int64_t{1} << 20;
constexpr int64_t kMaxDepth = int64_t{1} << 30;
// The heuristic has chosen kernels that fault on a bias with less.
constexpr uint32_t kVectorBytes = 16;

template <auto kDestroy>
struct Destroyer {
  void operator()(auto* object) const { kDestroy(object); }
};

template <class Pointer, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Pointer>, Destroyer<kDestroy>>;
using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

template <class Object, class Attribute, class T>
void Set(cublasStatus_t (*set)(Object*, Attribute, const void*, size_t), Object* object,
         Attribute attribute, const T& value) {
  Check(set(object, attribute, static_cast<const void*>(&value), sizeof(value)),
        "describing a matrix product");
}

// One of few values, so that few plans serve all addresses.
uint32_t AlignmentOf(const void* pointer) {
  constexpr uint32_t kFull = 256;
  const auto bits = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(pointer));
  return bits % kFull == 0 ? kFull : std::min(bits & -bits, kVectorBytes);
}

bool IsDeclined(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH;
}

// How the library sees `rows` by `columns` of some matrices.
struct Stored {
  Stored(const StridedMatrices& matrices, int64_t rows, int64_t columns)
      : is_transposed(matrices.column_stride != 1),
        length(is_transposed ? rows : columns),
        lines(is_transposed ? columns : rows),
        line_stride(is_transposed ? matrices.column_stride : matrices.row_stride),
        batch_stride(matrices.batch_stride),
        alignment(AlignmentOf(matrices.data)) {
    if (lines == 1) line_stride = length;  // It may have been less, or past 32 bits.
  }

  bool is_transposed;
  int64_t length;
  int64_t lines;
  int64_t line_stride;
  int64_t batch_stride;
  uint32_t alignment;
};

// All that a plan depends on.
struct Problem {
  Problem(const ProductArgs& product, DType type, bool rectifies)
      : dtype(type),
        batch(static_cast<int32_t>(product.batch)),
        a(product.right, product.depth, product.columns),
        b(product.left, product.rows, product.depth),
        d(product.result, product.rows, product.columns),
        addend_alignment(product.addend != nullptr ? AlignmentOf(product.addend) : d.alignment),
        bias_alignment(AlignmentOf(product.bias)),
        has_addend(product.addend != nullptr),
        is_in_place(!has_addend || product.addend == product.result.data) {
    if (product.bias != nullptr) {
      epilogue = rectifies ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
    } else if (rectifies) {
      epilogue = CUBLASLT_EPILOGUE_RELU;
    }
    if (dtype == DType::kFloat64) {
      compute = CUBLAS_COMPUTE_64F;
    } else if (dtype == DType::kFloat32 && GetSetting(Setting::kAllowTf32) != 0 &&
               DeviceProperties().major >= 8) {
      compute = CUBLAS_COMPUTE_32F_FAST_TF32;
    }
  }

  CacheKey Key() const {
    CacheKey key;
    key << dtype << batch << addend_alignment << bias_alignment << has_addend << is_in_place
        << epilogue << compute;
    for (const Stored* each : {&a, &b, &d}) {
      key << each->is_transposed << each->length << each->lines << each->line_stride
          << each->batch_stride << each->alignment;
    }
    return key;
  }

  DType dtype;
  int32_t batch;
  Stored a;
  Stored b;
  Stored d;
  uint32_t addend_alignment;
  uint32_t bias_alignment;
  bool has_addend;
  bool is_in_place;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
};

Layout LayoutOf(const Problem& problem, const Stored& stored) {
  cublasLtMatrixLayout_t made = nullptr;
  Check(cublasLtMatrixLayoutCreate(&made, LibraryTypeOf(problem.dtype), stored.length, stored.lines,
                                   stored.line_stride),
        "cublasLtMatrixLayoutCreate");
  Layout layout(made);
  if (problem.batch > 1) {
    const auto set = cublasLtMatrixLayoutSetAttribute;
    Set(set, made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, problem.batch);
    Set(set, made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stored.batch_stride);
  }
  return layout;
}

int32_t AttributeOf(const cublasLtMatmulAlgo_t& algorithm,
                    cublasLtMatmulAlgoConfigAttributes_t attribute) {
  int32_t value = 0;
  size_t written = 0;
  Check(
      cublasLtMatmulAlgoConfigGetAttribute(&algorithm, attribute, &value, sizeof(value), &written),
      "cublasLtMatmulAlgoConfigGetAttribute");
  return value;
}

// NVIDIA's release notes list two cases in which one family of algorithms, for capability 9 and
// later, gives wrong results. Until CUDA 13.4.1: the depth is split with a remainder, into parts
// of whole stages (6580689). Until 13.2: a line's stride has 2^31 bytes or more (CUB-9572).
bool IsKnownToErr(const cublasLtMatmulAlgo_t& algorithm, const Problem& problem) {
  constexpr int32_t kFamily = 66;
  constexpr int64_t kSmallestStage = 8;  // It divides all the others.
  if (AttributeOf(algorithm, CUBLASLT_ALGO_CONFIG_ID) != kFamily) return false;
  const int64_t depth = problem.a.is_transposed ? problem.a.length : problem.a.lines;
  const int64_t parts = std::abs(AttributeOf(algorithm, CUBLASLT_ALGO_CONFIG_SPLITK_NUM));
  const int64_t stride =
      std::max({problem.a.line_stride, problem.b.line_stride, problem.d.line_stride});
  return (parts > 1 && depth % parts != 0 && depth / parts % kSmallestStage == 0) ||
         stride * ElementSize(problem.dtype) > std::numeric_limits<int32_t>::max();
}

class Plan {
 public:
  Plan(cublasLtHandle_t handle, const Problem& problem, const void* bias)
      : handle_(handle),
        dtype_(problem.dtype),
        a_(LayoutOf(problem, problem.a)),
        b_(LayoutOf(problem, problem.b)),
        d_(LayoutOf(problem, problem.d)) {
    cublasLtMatmulDesc_t made = nullptr;
    Check(cublasLtMatmulDescCreate(&made, problem.compute, LibraryTypeOf(ComputeDType(dtype_))),
          "cublasLtMatmulDescCreate");
    operation_.reset(made);
    const auto set = cublasLtMatmulDescSetAttribute;
    const auto order = [](const Stored& stored) -> int32_t {
      return stored.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    };
    Set(set, made, CUBLASLT_MATMUL_DESC_TRANSA, order(problem.a));
    Set(set, made, CUBLASLT_MATMUL_DESC_TRANSB, order(problem.b));
    Set(set, made, CUBLASLT_MATMUL_DESC_EPILOGUE, static_cast<uint32_t>(problem.epilogue));
    SetBias(bias);  // The heuristic looks at its alignment.
    FindAlgorithm(problem);
  }

  bool Run(const ProductArgs& product, double alpha = 1) {
    if (!found_) return false;
    SetBias(product.bias);
    const bool adds = product.addend != nullptr;
    const double beta = adds ? 1 : 0;
    const auto narrow_alpha = static_cast<float>(alpha);
    const auto narrow_beta = static_cast<float>(beta);
    const bool is_wide = dtype_ == DType::kFloat64;
    const size_t bytes = found_->workspaceSize;
    const storage::Buffer workspace = Workspace(static_cast<int64_t>(bytes));
    const cublasStatus_t status = cublasLtMatmul(
        handle_, operation_.get(), is_wide ? static_cast<const void*>(&alpha) : &narrow_alpha,
        product.right.data, a_.get(), product.left.data, b_.get(),
        is_wide ? static_cast<const void*>(&beta) : &narrow_beta,
        adds ? product.addend : product.result.data, d_.get(), product.result.data, d_.get(),
        &found_->algo, bytes > 0 ? workspace.data() : nullptr, bytes, CurrentStream());
    if (IsDeclined(status)) {
      found_.reset();
      return false;
    }
    Check(status, "cublasLtMatmul");
    return true;
  }

  // NVIDIA defines the epilogue's ReLU as max(x, 0), and does not say what becomes of a NaN. Ours
  // keeps it. So the algorithm is tried once with a factor that makes every result a NaN.
  bool KeepsNan(const ProductArgs& product) {
    if (!keeps_nan_ && !IsCapturing() && Run(product, std::numeric_limits<double>::quiet_NaN())) {
      double stored = 0;
      double first = 0;
      gpu::Download(product.result.data, &stored, ElementSize(dtype_));
      cpu::Copy({&stored, Shape::Scalar(), dtype_}, {&first, Shape::Scalar(), DType::kFloat64});
      keeps_nan_ = std::isnan(first);
    }
    return keeps_nan_.value_or(false);
  }

 private:
  void SetBias(const void* bias) {
    if (bias == nullptr) return;
    Set(cublasLtMatmulDescSetAttribute, operation_.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }

  void FindAlgorithm(const Problem& problem) {
    cublasLtMatmulPreference_t wishes = nullptr;
    Check(cublasLtMatmulPreferenceCreate(&wishes), "cublasLtMatmulPreferenceCreate");
    const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owner(wishes);
    const auto set = cublasLtMatmulPreferenceSetAttribute;
    // As NVIDIA recommends for each generation.
    const uint64_t workspace_bytes = uint64_t{DeviceProperties().major >= 9 ? 32U : 4U} << 20;
    Set(set, wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
    Set(set, wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, problem.a.alignment);
    Set(set, wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, problem.b.alignment);
    Set(set, wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, problem.addend_alignment);
    Set(set, wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, problem.d.alignment);
    if (ComputeDType(dtype_) != dtype_) {  // The other schemes round partial sums to 16 bits.
      Set(set, wishes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
          uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    }
    std::array<cublasLtMatmulHeuristicResult_t, kCandidates> candidates = {};
    int count = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle_, operation_.get(), a_.get(), b_.get(), d_.get(),
                                       d_.get(), wishes, kCandidates, candidates.data(), &count);
    // Some versions call a combination that they lack invalid.
    if (IsDeclined(status) || status == CUBLAS_STATUS_INVALID_VALUE) return;
    Check(status, "cublasLtMatmulAlgoGetHeuristic");
    for (int i = 0; i < count && !found_; ++i) {
      const cublasLtMatmulHeuristicResult_t& each = candidates.at(i);
      if (each.state == CUBLAS_STATUS_SUCCESS && !IsKnownToErr(each.algo, problem)) found_ = each;
    }
  }

  cublasLtHandle_t handle_;
  DType dtype_;
  Layout a_;
  Layout b_;
  Layout d_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation_;
  std::optional<cublasLtMatmulHeuristicResult_t> found_;
  std::optional<bool> keeps_nan_;
};

struct Library {
  Library() { Check(cublasLtCreate(&handle), "cublasLtCreate"); }

  cublasLtHandle_t handle = nullptr;
  LruCache<Plan> plans;  // Only the host reads a plan, and only during a call.
};

bool TryPart(const ProductArgs& part, DType dtype, bool rectifies) {
  const Problem problem(part, dtype, rectifies);
  if (problem.bias_alignment < kVectorBytes) return false;
  auto& library = OfThisDevice<Library>();
  const auto plan = library.plans.GetOrMake(problem.Key(), kMaxPlans, [&] {
    return std::make_shared<Plan>(library.handle, problem, part.bias);
  });
  return (!rectifies || plan->KeepsNan(part)) && plan->Run(part);
}

// The part that starts at these places.
ProductArgs PartOf(const ProductArgs& whole, DType dtype, int64_t matrix, int64_t row,
                   int64_t column, int64_t inner) {
  const auto advance = [&](void*& data, int64_t count) {
    if (data != nullptr) data = static_cast<std::byte*>(data) + (count * ElementSize(dtype));
  };
  const auto offset = [&](const StridedMatrices& of, int64_t down, int64_t across) {
    return (matrix * of.batch_stride) + (down * of.row_stride) + (across * of.column_stride);
  };
  ProductArgs part = whole;
  part.batch = std::min(whole.batch - matrix, kMaxBatch);
  part.rows = std::min(whole.rows - row, kMaxSide);
  part.columns = std::min(whole.columns - column, kMaxSide);
  part.depth = std::min(whole.depth - inner, kMaxDepth);
  advance(part.left.data, offset(whole.left, row, inner));
  advance(part.right.data, offset(whole.right, inner, column));
  advance(part.result.data, offset(whole.result, row, column));
  advance(part.addend, offset(whole.result, row, column));
  advance(part.bias, column);
  if (inner > 0) {
    part.bias = nullptr;
    part.addend = part.result.data;
  }
  return part;
}

}  // namespace

bool TryCublasLt(const ProductArgs& product, DType dtype, bool rectifies) {
  if (rectifies && product.depth > kMaxDepth) return false;
  for (int64_t matrix = 0; matrix < product.batch; matrix += kMaxBatch) {
    for (int64_t row = 0; row < product.rows; row += kMaxSide) {
      for (int64_t column = 0; column < product.columns; column += kMaxSide) {
        for (int64_t inner = 0; inner < product.depth; inner += kMaxDepth) {
          const ProductArgs part = PartOf(product, dtype, matrix, row, column, inner);
          if (!TryPart(part, dtype, rectifies)) return false;
        }
      }
    }
  }
  return true;
}

}  // namespace mxnet::cuda

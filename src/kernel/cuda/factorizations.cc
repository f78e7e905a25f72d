// Factorisations, inverses and determinants, on cuSOLVER and cuBLAS.
#include "kernel/cpu/linalg.h"
#include "kernel/cuda/libraries/cusolver.h"
#include "kernel/cuda/libraries/matrix_batch.h"
#include "kernel/linalg_faults.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

constexpr int64_t kLargestBatchedCholesky = 512;
constexpr int64_t kLargestBatchedLu = 256;
constexpr int64_t kLargestBatchedEigen = 32;

// A number on the device for each matrix, such as a routine's `info`. They start as zeros.
class Reports {
 public:
  explicit Reports(int64_t count) : count_(count), room_(Workspace<int>(count)) {
    gpu::Zero(room_.data(), count * int64_t{sizeof(int)});
  }

  int* at(int64_t matrix = 0) const { return room_.data<int>() + matrix; }

  // The host waits.
  std::vector<int> Read() const {
    std::vector<int> values(count_);
    gpu::Download(room_.data(), values.data(), count_ * int64_t{sizeof(int)});
    return values;
  }

  void RequireZeros(void (*fail)(int64_t matrix)) const {
    const std::vector<int> values = Read();
    for (int64_t i = 0; i < count_; ++i) {
      if (values[i] != 0) fail(i);
    }
  }

 private:
  int64_t count_;
  storage::Buffer room_;
};

// `ask` is given a place for the number of values that a routine needs.
template <class T>
struct SolverWorkspace {
  explicit SolverWorkspace(const auto& ask) {
    Check(ask(&size), "asking for the size of a workspace");
    room = Workspace<T>(std::max(size, 1));
  }
  T* data() const { return room.data<T>(); }

  int size = 0;
  storage::Buffer room;
};

template <class T>
void FactorCholesky(bool lower, const MatrixBatch<T>& a, const Reports& infos) {
  const cublasFillMode_t fill = FillMode(lower);
  const int order = a.height();
  if (a.SuitsBatching(kLargestBatchedCholesky)) {
    const storage::Buffer pointers = a.Pointers();
    a.ForEachGroup([&](int64_t first, int count) {
      Check(
          a.Pick(cusolverDnSpotrfBatched, cusolverDnDpotrfBatched)(
              Cusolver(), fill, order, pointers.data<T*>() + first, order, infos.at(first), count),
          "potrfBatched");
    });
    return;
  }
  const SolverWorkspace<T> work([&](int* size) {
    return a.Pick(cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize)(Cusolver(), fill, order,
                                                                            a[0], order, size);
  });
  for (int64_t i = 0; i < a.count; ++i) {
    Check(a.Pick(cusolverDnSpotrf, cusolverDnDpotrf)(Cusolver(), fill, order, a[i], order,
                                                     work.data(), work.size, infos.at(i)),
          "potrf");
  }
}

// On the CPU a NaN spreads through the rest of the factor. cuSOLVER may stop at it instead.
void Cholesky(bool lower, const Tensor& matrices) {
  WithMatrices(matrices, [&](const auto& a) {
    const Reports spoiled(a.count);
    const Reports infos(a.count);
    a.Run("FindNan", FindNanArgs{a, lower, /*or_infinity=*/false, spoiled.at()});
    FactorCholesky(lower, a, infos);
    a.Run("FinishTriangle", FinishTriangleArgs{a, lower, /*mirrors=*/false, spoiled.at()});
    const std::vector<int> minors = infos.Read();
    if (std::ranges::count(minors, 0) == a.count) return;
    const std::vector<int> spoiled_lines = spoiled.Read();
    for (int64_t i = 0; i < a.count; ++i) {
      if (minors[i] != 0 && minors[i] <= a.rows - spoiled_lines[i]) {
        linalg::FailOnMinor(i, minors[i]);
      }
    }
  });
}

// The LU factors of a copy.
template <class T>
class Lu {
 public:
  explicit Lu(const Tensor& matrices)
      : a_(CopyInto(room_, matrices)),
        pivots_(Workspace<int>(a_.count * a_.rows)),
        infos_(a_.count) {
    const int order = a_.height();
    if (order == 0) return;
    if (is_batched()) {
      pointers_ = a_.Pointers();
      a_.ForEachGroup([&](int64_t first, int count) {
        Check(a_.Pick(cublasSgetrfBatched, cublasDgetrfBatched)(
                  Cublas(), order, pointers_.data<T*>() + first, order, pivots(first),
                  infos_.at(first), count),
              "getrfBatched");
      });
      return;
    }
    // Until CUDA 13.4, cuSOLVER's LU can lose a NaN (5849138 in NVIDIA's release notes).
    const Reports spoiled(a_.count);
    for (const bool lower : {true, false}) {
      a_.Run("FindNan", FindNanArgs{a_, lower, /*or_infinity=*/false, spoiled.at()});
    }
    const SolverWorkspace<T> work([&](int* size) {
      return a_.Pick(cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize)(
          Cusolver(), order, order, a_[0], order, size);
    });
    for (int64_t i = 0; i < a_.count; ++i) {
      Check(a_.Pick(cusolverDnSgetrf, cusolverDnDgetrf)(Cusolver(), order, order, a_[i], order,
                                                        work.data(), pivots(i), infos_.at(i)),
            "getrf");
    }
    a_.Run("SpoilFactors", SpoilFactorsArgs{a_, spoiled.at(), infos_.at()});
  }

  // Not 0 for a singular matrix.
  const Reports& infos() const { return infos_; }

  // That of a singular matrix may hold anything.
  void WriteInverses(const MatrixBatch<T>& inverses) const {
    const int order = a_.height();
    const Reports unread(a_.count);
    if (is_batched()) {
      const storage::Buffer targets = inverses.Pointers();
      a_.ForEachGroup([&](int64_t first, int count) {
        Check(a_.Pick(cublasSgetriBatched, cublasDgetriBatched)(
                  Cublas(), order, pointers_.data<T*>() + first, order, pivots(first),
                  targets.data<T*>() + first, order, unread.at(first), count),
              "getriBatched");
      });
      return;
    }
    inverses.Run("SetIdentity", Matrices(inverses));
    for (int64_t i = 0; i < a_.count; ++i) {
      Check(a_.Pick(cusolverDnSgetrs, cusolverDnDgetrs)(Cusolver(), CUBLAS_OP_N, order, order,
                                                        a_[i], order, pivots(i), inverses[i], order,
                                                        unread.at(i)),
            "getrs");
    }
  }

  void WriteDeterminants(void* values, void* logarithms) const {
    a_.Run("Determinants", GridFor(a_.count),
           DeterminantArgs{a_, pivots(0), infos_.at(), values, logarithms});
  }

 private:
  bool is_batched() const { return a_.SuitsBatching(kLargestBatchedLu); }
  int* pivots(int64_t matrix) const { return pivots_.data<int>() + (matrix * a_.rows); }

  storage::Buffer room_;
  MatrixBatch<T> a_;
  storage::Buffer pivots_;
  storage::Buffer pointers_;
  Reports infos_;
};

void Invert(cpu::IfSingular rule, const Tensor& matrices) {
  WithMatrices(matrices, [&]<class T>(const MatrixBatch<T>& a) {
    const Lu<T> lu(matrices);
    lu.WriteInverses(a);
    if (rule == cpu::IfSingular::kFail) {
      lu.infos().RequireZeros(linalg::FailOnSingular);
    } else {
      a.Run("ZeroFailed", ZeroFailedArgs{a, lu.infos().at()});
    }
  });
}

void Determinant(const Tensor& a, const Tensor& determinants) {
  DispatchReal(a.dtype,
               [&]<class T>(T) { Lu<T>(a).WriteDeterminants(determinants.address, nullptr); });
}

void LogDeterminant(const Tensor& a, const Tensor& signs, const Tensor& logarithms) {
  DispatchReal(a.dtype,
               [&]<class T>(T) { Lu<T>(a).WriteDeterminants(signs.address, logarithms.address); });
}

// Matrix by matrix, since neither library has a batched orgqr.
void FactorLq(const Tensor& matrices, const Tensor& l) {
  WithMatrices(matrices, [&]<class T>(const MatrixBatch<T>& a) {
    const int rank = a.height();
    const int length = a.width();
    const storage::Buffer room = Workspace<T>(a.count * rank);
    T* const scales = room.data<T>();
    const Reports unread(1);  // It reports only bad arguments, as the status does.
    const SolverWorkspace<T> for_factors([&](int* size) {
      return a.Pick(cusolverDnSgeqrf_bufferSize, cusolverDnDgeqrf_bufferSize)(
          Cusolver(), length, rank, a[0], length, size);
    });
    for (int64_t i = 0; i < a.count; ++i) {
      Check(a.Pick(cusolverDnSgeqrf, cusolverDnDgeqrf)(Cusolver(), length, rank, a[i], length,
                                                       scales + (i * rank), for_factors.data(),
                                                       for_factors.size, unread.at()),
            "geqrf");
    }
    const MatrixBatch<T> lower(l);
    lower.Run("CopyLower", CopyLowerArgs{a, lower});
    const SolverWorkspace<T> for_rows([&](int* size) {
      return a.Pick(cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize)(
          Cusolver(), length, rank, rank, a[0], length, scales, size);
    });
    for (int64_t i = 0; i < a.count; ++i) {
      Check(a.Pick(cusolverDnSorgqr, cusolverDnDorgqr)(Cusolver(), length, rank, rank, a[i], length,
                                                       scales + (i * rank), for_rows.data(),
                                                       for_rows.size, unread.at()),
            "orgqr");
    }
  });
}

constexpr cusolverEigMode_t kEigenJob = CUSOLVER_EIG_MODE_VECTOR;

// By divide and conquer, for the matrices that `is_wanted(index)` picks.
template <class T>
void DiagonalizeEach(const MatrixBatch<T>& a, T* values, const Reports& infos,
                     const auto& is_wanted) {
  const cublasFillMode_t fill = FillMode(/*lower=*/true);
  const int order = a.height();
  const SolverWorkspace<T> work([&](int* size) {
    return a.Pick(cusolverDnSsyevd_bufferSize, cusolverDnDsyevd_bufferSize)(
        Cusolver(), kEigenJob, fill, order, a[0], order, values, size);
  });
  for (int64_t i = 0; i < a.count; ++i) {
    if (!is_wanted(i)) continue;
    Check(a.Pick(cusolverDnSsyevd, cusolverDnDsyevd)(Cusolver(), kEigenJob, fill, order, a[i],
                                                     order, values + (i * order), work.data(),
                                                     work.size, infos.at(i)),
          "syevd");
  }
}

// By Jacobi's method. It may not reach its tolerance on a matrix that the CPU has no trouble with,
// so those get another try.
template <class T>
void DiagonalizeTogether(const Tensor& matrices, T* values, const Reports& infos) {
  const MatrixBatch<T> a(matrices);
  storage::Buffer room;
  const MatrixBatch<T> originals(CopyInto(room, matrices));
  const cublasFillMode_t fill = FillMode(/*lower=*/true);
  const int order = a.height();
  a.ForEachGroup([&](int64_t first, int count) {
    T* const own = values + (first * order);
    const SolverWorkspace<T> work([&](int* size) {
      return a.Pick(cusolverDnSsyevjBatched_bufferSize, cusolverDnDsyevjBatched_bufferSize)(
          Cusolver(), kEigenJob, fill, order, a[first], order, own, size, JacobiSettings(), count);
    });
    Check(a.Pick(cusolverDnSsyevjBatched, cusolverDnDsyevjBatched)(
              Cusolver(), kEigenJob, fill, order, a[first], order, own, work.data(), work.size,
              infos.at(first), JacobiSettings(), count),
          "syevjBatched");
  });
  const std::vector<int> failures = infos.Read();
  if (std::ranges::count(failures, 0) == a.count) return;
  for (int64_t i = 0; i < a.count; ++i) {
    if (failures[i] != 0) gpu::Copy(originals[i], a[i], matrices.bytes() / a.count);
  }
  DiagonalizeEach(a, values, infos, [&](int64_t i) { return failures[i] != 0; });
}

void SymmetricEigen(const Tensor& matrices, const Tensor& eigenvalues) {
  WithMatrices(matrices, [&]<class T>(const MatrixBatch<T>& a) {
    const Reports reports(a.count);
    a.Run("FindNan", FindNanArgs{a, /*lower=*/true, /*or_infinity=*/true, reports.at()});
    reports.RequireZeros(linalg::FailOnNonFinite);
    // So that nothing in the other triangle can matter.
    a.Run("FinishTriangle", FinishTriangleArgs{a, /*lower=*/true, /*mirrors=*/true, nullptr});
    if (a.SuitsBatching(kLargestBatchedEigen)) {
      DiagonalizeTogether(matrices, eigenvalues.data<T>(), reports);
    } else {
      DiagonalizeEach(a, eigenvalues.data<T>(), reports, [](int64_t /*index*/) { return true; });
    }
    constexpr unsigned kOneWarp = 32;
    a.Run("OrientRows", BlockForEach(a.count * a.rows, kOneWarp), Matrices(a));
    reports.RequireZeros(linalg::FailToConverge);
  });
}

const Counterpart kCholesky(cpu::Cholesky, Cholesky);
const Counterpart kInvert(cpu::Invert, Invert);
const Counterpart kDeterminant(cpu::Determinant, Determinant);
const Counterpart kLogDeterminant(cpu::LogDeterminant, LogDeterminant);
const Counterpart kFactorLq(cpu::FactorLq, FactorLq);
const Counterpart kSymmetricEigen(cpu::SymmetricEigen, SymmetricEigen);

}  // namespace
}  // namespace mxnet::cuda

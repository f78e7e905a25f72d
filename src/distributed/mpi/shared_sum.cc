#include "distributed/mpi/shared_sum.h"

#include <algorithm>

#include "distributed/mpi/check.h"
#include "kernel/cpu/add_all.h"
#include "kernel/cpu/convert.h"

namespace mxnet::distributed {
namespace {

constexpr int64_t kPieceBytes = 1 << 18;
constexpr int64_t kPageBytes = 4096;

}  // namespace

std::unique_ptr<SharedSum> SharedSum::Open(MPI_Comm ranks) {
  auto sum = std::make_unique<SharedSum>();
  int size = 0;
  sum->ranks_ = ranks;
  Check(MPI_Comm_rank(ranks, &sum->rank_));
  Check(MPI_Comm_size(ranks, &size));
  sum->slot_bytes_ = std::max<int64_t>(kPieceBytes / size / kPageBytes, 1) * kPageBytes;
  void* own = nullptr;
  int failed = static_cast<int>(MPI_Win_allocate_shared(sum->slot_bytes_ * size, 1, MPI_INFO_NULL,
                                                        ranks, static_cast<void*>(&own),
                                                        &sum->window_) != MPI_SUCCESS);
  Check(MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, ranks));
  if (failed != 0) return nullptr;
  for (int rank = 0; rank < size; ++rank) {
    MPI_Aint bytes = 0;
    int unit = 0;
    Check(MPI_Win_shared_query(sum->window_, rank, &bytes, &unit,
                               static_cast<void*>(&sum->slots_.emplace_back())));
  }
  Check(MPI_Win_lock_all(MPI_MODE_NOCHECK, sum->window_));
  return sum;
}

void SharedSum::Run(const Tensor& source, const Tensor& target) const {
  const auto size = static_cast<int>(slots_.size());
  const int64_t width = ElementSize(source.dtype);
  const int64_t slot_size = slot_bytes_ / width;
  std::vector<Tensor> terms(size);
  for (int64_t piece = 0; piece < source.size(); piece += slot_size * size) {
    // The share of this piece that `summer` sums, in an array or in a rank's slot.
    const auto share = [&](const Tensor& array, int summer) {
      const int64_t begin = std::min(piece + (summer * slot_size), array.size());
      return Tensor{static_cast<std::byte*>(array.address) + (begin * width),
                    {std::min(slot_size, array.size() - begin)},
                    array.dtype};
    };
    const auto slot = [&](int rank, int summer) {
      return Tensor{slots_[rank] + (summer * slot_bytes_), share(source, summer).shape,
                    source.dtype};
    };
    for (int other = 0; other < size; ++other) {
      terms[other] = other == rank_ ? share(source, rank_) : slot(other, rank_);
      if (other != rank_) cpu::Copy(share(source, other), slot(rank_, other));
    }
    Synchronize();
    cpu::AddAll(terms, slot(rank_, rank_));
    Synchronize();
    for (int other = 0; other < size; ++other) cpu::Copy(slot(other, other), share(target, other));
  }
}

void SharedSum::Close() {
  Check(MPI_Win_unlock_all(window_));
  Check(MPI_Win_free(&window_));
}

void SharedSum::Synchronize() const {
  Check(MPI_Win_sync(window_));
  Check(MPI_Barrier(ranks_));
  Check(MPI_Win_sync(window_));
}

}  // namespace mxnet::distributed

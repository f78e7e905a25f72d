// Sums among ranks that are all on one machine, through an MPI window of shared memory.
//
// MPI_Allreduce goes over the whole array once for each copy and sum. This takes a piece through
// all the steps while it is in cache, so memory is read once and written once.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <memory>
#include <vector>

#include "ndarray/tensor.h"

namespace mxnet::distributed {

class SharedSum {
 public:
  // A collective. Null on every rank if any could not get the memory.
  static std::unique_ptr<SharedSum> Open(MPI_Comm ranks);

  // The two may be one.
  void Run(const Tensor& source, const Tensor& target) const;
  // A collective.
  void Close();

 private:
  void Synchronize() const;

  MPI_Comm ranks_ = MPI_COMM_NULL;
  MPI_Win window_ = MPI_WIN_NULL;
  int rank_ = 0;
  int64_t slot_bytes_ = 0;
  // Each rank has a slot for every rank: its own for its sum, and the others for its terms of
  // theirs.
  std::vector<std::byte*> slots_;
};

}  // namespace mxnet::distributed

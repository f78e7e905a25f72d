#include "distributed/transport.h"

#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "base/plugin.h"
#include "distributed/mpi/check.h"
#include "distributed/mpi/shared_sum.h"
#include "distributed/poll.h"
#include "kernel/cpu/convert.h"

namespace mxnet::distributed {
namespace {

// MPI counts with an int, so longer runs go in pieces.
constexpr int64_t kMaxCount = 1 << 30;
// Below this many elements, the barriers of a shared sum cost more than it saves.
constexpr int64_t kSharedSumSize = 1 << 12;

MPI_Datatype TypeOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
      return MPI_FLOAT;
    case DType::kFloat64:
      return MPI_DOUBLE;
    case DType::kUint8:
      return MPI_UINT8_T;
    case DType::kInt8:
      return MPI_INT8_T;
    case DType::kInt32:
      return MPI_INT32_T;
    case DType::kInt64:
      return MPI_INT64_T;
    default:
      Fail("MPI cannot reduce ", dtype);
  }
}

MPI_Op OperationOf(Reduction reduction) {
  if (reduction == Reduction::kSum) return MPI_SUM;
  return reduction == Reduction::kMax ? MPI_MAX : MPI_MIN;
}

// Calls `body(begin, count)` for each piece.
template <class Body>
void InPieces(int64_t total, const Body& body) {
  for (int64_t begin = 0; begin < total; begin += kMaxCount) {
    body(begin, static_cast<int>(std::min(total - begin, kMaxCount)));
  }
}

std::byte* ElementOf(const Tensor& tensor, int64_t index) {
  return static_cast<std::byte*>(tensor.address) + (index * ElementSize(tensor.dtype));
}

void Await(MPI_Request& request) {
  PollUntil([&] {
    int is_done = 0;
    Check(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
    return is_done != 0;
  });
}

// Returns false if another library, such as mpi4py, had started MPI, and so will end it.
bool StartMpi() {
  int is_started = 0;
  int level = 0;
  Check(MPI_Initialized(&is_started));
  if (is_started != 0) {
    Check(MPI_Query_thread(&level));
  } else {
    // A collective shares the rank's cores with the backward pass.
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
    // Open MPI aborts a rank whose peer's socket closes. mpirun should hear of the peer first.
    setenv("OMPI_MCA_opal_abort_delay", "5", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
    // Asked for any window, UCX's component may print an error, although another then serves.
    setenv("OMPI_MCA_osc", "^ucx", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
    Check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level));
  }
  Require(level == MPI_THREAD_MULTIPLE, "MPI was started without MPI_THREAD_MULTIPLE");
  return is_started == 0;
}

MPI_Comm PrivateCommunicator() {
  MPI_Comm communicator = MPI_COMM_NULL;
  Check(MPI_Comm_dup(MPI_COMM_WORLD, &communicator));
  Check(MPI_Comm_set_errhandler(communicator, MPI_ERRORS_RETURN));
  return communicator;
}

class MpiTransport final : public Transport {
 public:
  MpiTransport()
      : owns_mpi_(StartMpi()), all_(PrivateCommunicator()), post_(PrivateCommunicator()) {
    Check(MPI_Comm_rank(all_, &world_.rank));
    Check(MPI_Comm_size(all_, &world_.size));
    MPI_Comm machine = MPI_COMM_NULL;
    Check(MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, world_.rank, MPI_INFO_NULL, &machine));
    Check(MPI_Comm_rank(machine, &world_.local_rank));
    Check(MPI_Comm_size(machine, &world_.local_size));
    Check(MPI_Comm_free(&machine));
    if (owns_mpi_ && world_.local_size == world_.size) shared_sum_ = SharedSum::Open(all_);
  }

  World world() const override { return world_; }

  void Meet(std::span<int64_t> numbers) override {
    int has_ended = 0;
    Check(MPI_Finalized(&has_ended));
    Require(has_ended == 0, "MPI has been finalized");
    MPI_Request request = MPI_REQUEST_NULL;
    Check(MPI_Iallreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()),
                         MPI_INT64_T, MPI_MAX, all_, &request));
    Await(request);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait.
  }

  void AllReduce(const Tensor& source, const Tensor& values, Reduction reduction) override {
    if (shared_sum_ && reduction == Reduction::kSum && IsFloat(values.dtype) &&
        values.size() >= kSharedSumSize) {
      return shared_sum_->Run(source, values);
    }
    cpu::Copy(source, values);
    InPieces(values.shape.size(), [&](int64_t begin, int count) {
      Check(MPI_Allreduce(MPI_IN_PLACE, ElementOf(values, begin), count, TypeOf(values.dtype),
                          OperationOf(reduction), all_));
    });
  }

  void ReduceScatter(const Tensor& whole, const Tensor& part) override {
    MPI_Datatype type = TypeOf(whole.dtype);
    const int64_t size = part.shape.size();
    if (whole.shape.size() <= kMaxCount) {
      const std::vector<int> counts(world_.size, static_cast<int>(size));
      Check(MPI_Reduce_scatter(whole.address, part.address, counts.data(), type, MPI_SUM, all_));
      return;
    }
    for (int rank = 0; rank < world_.size; ++rank) {
      InPieces(size, [&](int64_t begin, int count) {
        Check(MPI_Reduce(ElementOf(whole, (rank * size) + begin), ElementOf(part, begin), count,
                         type, MPI_SUM, rank, all_));
      });
    }
  }

  void AllGather(std::byte* whole, std::span<const int64_t> sizes) override {
    if (std::reduce(sizes.begin(), sizes.end()) <= kMaxCount) {
      const std::vector<int> counts(sizes.begin(), sizes.end());
      std::vector<int> starts(counts.size());
      std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
      Check(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, whole, counts.data(), starts.data(), MPI_BYTE,
                           all_));
      return;
    }
    for (int rank = 0; rank < world_.size; whole += sizes[rank++]) {
      Broadcast(whole, sizes[rank], rank);
    }
  }

  void Broadcast(void* data, int64_t bytes, int root) override {
    InPieces(bytes, [&](int64_t begin, int count) {
      Check(MPI_Bcast(static_cast<std::byte*>(data) + begin, count, MPI_BYTE, root, all_));
    });
  }

  void Close() override {
    int has_ended = 0;
    Check(MPI_Finalized(&has_ended));
    if (has_ended != 0) return;
    if (shared_sum_) shared_sum_->Close();
    if (owns_mpi_) Check(MPI_Finalize());
  }

  void Send(int rank, int box, std::span<const std::byte> bytes) override {
    Require(std::ssize(bytes) <= kMaxCount, "cannot send ", bytes.size(),
            " bytes to one rank at once; the limit is ", kMaxCount);
    MPI_Request request = MPI_REQUEST_NULL;
    Check(MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, rank, box, post_,
                    &request));
    Await(request);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
  }

  std::optional<Letter> TryReceive(int box) override {
    int has_come = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status{};
    Check(MPI_Improbe(MPI_ANY_SOURCE, box, post_, &has_come, &message, &status));
    if (has_come == 0) return std::nullopt;
    int bytes = 0;
    Check(MPI_Get_count(&status, MPI_BYTE, &bytes));
    Letter letter = {status.MPI_SOURCE, std::string(bytes, '\0')};
    Check(MPI_Mrecv(letter.text.data(), bytes, MPI_BYTE, &message, MPI_STATUS_IGNORE));
    return letter;
  }

 private:
  bool owns_mpi_;
  MPI_Comm all_;
  MPI_Comm post_;
  World world_;
  std::unique_ptr<SharedSum> shared_sum_;
};

constexpr TransportFactory kFactory = {
    []() -> std::unique_ptr<Transport> { return std::make_unique<MpiTransport>(); }};

}  // namespace
}  // namespace mxnet::distributed

MXWEAVE_PLUGIN { return &mxnet::distributed::kFactory; }

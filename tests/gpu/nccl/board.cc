#include "nccl/board.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "base/error.h"

namespace simulator::nccl {
namespace {

using mxnet::Require;

constexpr int64_t kSlotBytes = int64_t{1} << 30;  // The file is sparse.
constexpr size_t kHeaderBytes = Board::kMaxMembers * sizeof(int64_t);
constexpr std::chrono::seconds kPatience{100};

// Two slots take turns. Whoever posts round n + 2 has read all of n + 1, so all have read n.
int64_t SlotOf(int member, int64_t round) { return (1 + (2 * member) + (round % 2)) * kSlotBytes; }

}  // namespace

Board::Board(const std::string& path, int size)
    : size_(size), file_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {
  Require(size <= kMaxMembers && file_ >= 0 && posix_fallocate(file_, 0, kHeaderBytes) == 0,
          "cannot make ", path);
  void* const header = mmap(nullptr, kHeaderBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
  Require(header != MAP_FAILED, "cannot map ", path);
  posted_ = static_cast<std::atomic<int64_t>*>(header);
}

void Board::Post(int member, const std::string& message) {
  const int64_t slot = SlotOf(member, posted_[member]);
  const int64_t bytes = std::ssize(message);
  Require(bytes < kSlotBytes - 8 && pwrite(file_, &bytes, 8, slot) == 8 &&
              pwrite(file_, message.data(), bytes, slot + 8) == bytes,
          "cannot post ", bytes, " bytes");
  ++posted_[member];
}

std::string Board::Read(int member, int64_t round) const {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (posted_[member] <= round) {
    Require(std::chrono::steady_clock::now() < deadline, "rank ", member, " never made call ",
            round);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  const int64_t slot = SlotOf(member, round);
  int64_t bytes = 0;
  Require(pread(file_, &bytes, 8, slot) == 8, "cannot read a message");
  std::string message(bytes, '\0');
  Require(pread(file_, message.data(), bytes, slot + 8) == bytes, "cannot read a message");
  return message;
}

}  // namespace simulator::nccl

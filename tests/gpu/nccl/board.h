// Where the members of a simulated communicator leave messages for each other. It is a file without
// a name, so it serves members in one process and in several alike.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace simulator::nccl {

class Board {
 public:
  static constexpr int kMaxMembers = 32;

  // Every member opens the same `path`.
  Board(const std::string& path, int size);

  int size() const { return size_; }

  // Each member posts messages 0, 1, 2 and so on, and reads all of one round before it posts again.
  void Post(int member, const std::string& message);
  // Waits for it. Throws if it is so late that a real GPU would be thought to hang.
  std::string Read(int member, int64_t round) const;
  int64_t PostedBy(int member) const { return posted_[member]; }

 private:
  int size_;
  int file_;
  std::atomic<int64_t>* posted_;
};

}  // namespace simulator::nccl

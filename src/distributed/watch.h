// Covers the faults that mpirun overlooks.
#pragma once

#include <thread>

namespace mxnet::distributed {

// Lives while this rank waits in MPI for the others to join. If one on this machine has ended with
// status 0 before any began to, they would wait for ever, so this ends the process with an error.
// It cannot see other machines, and so warns of a long wait.
class JoiningWatch {
 public:
  explicit JoiningWatch(int rank);

 private:
  std::jthread thread_;
};

// mpirun signals the process groups of the ranks that it ends, but not that of a rank that has
// died. From the first call until the second, the kernel kills this process's group when it ends,
// if it leads one.
void TieGroupToProcess();
void UntieGroup();

// From now on, this process ends soon after the mpirun that started it, even if that was killed.
void EndWithLauncher();

}  // namespace mxnet::distributed

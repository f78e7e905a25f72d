// The CUDA graphs of one phase of a plan. A graph holds addresses, so there is one for each set of
// addresses that keeps coming back.
#pragma once

#include <memory>
#include <vector>

#include "base/function_ref.h"
#include "storage/gpu_pool.h"

namespace mxnet {

class Replays {
 public:
  using Addresses = std::vector<const void*>;

  // Once true, it stays so, and no graph is kept.
  bool has_given_up() const { return credit_ <= 0; }

  // In a turn of the compute stream. `work` must depend on no memory of its caller's but that at
  // `addresses`. New addresses get an ordinary run, so compiling and tuning precede any capture.
  void Run(Addresses addresses, FunctionRef<void(bool is_captured)> work);

 private:
  struct Entry {
    Addresses addresses;
    std::shared_ptr<const gpu::Graph> graph;  // Null if they have come only once.
  };

  static constexpr int kFullCredit = 64;

  void Spend(int credit);

  std::vector<Entry> entries_;  // The most recent first.
  int credit_ = kFullCredit;    // Replays earn it, and new addresses and captures use it up.
};

}  // namespace mxnet

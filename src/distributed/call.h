// One call of a collective, as a row of engine operations: its rounds.
#pragma once

#include <functional>
#include <memory>

#include "distributed/agreement.h"
#include "engine/engine.h"

namespace mxnet::distributed {

class CollectiveCall {
 public:
  // Waits for the other ranks, and throws unless all can go on.
  using Begin = FunctionRef<Transport&()>;
  // It first does whatever may fail on this rank alone, such as allocating. Then it calls `begin`,
  // once, and moves the values.
  using Round = std::function<void(Begin begin)>;

  explicit CollectiveCall(Intent intent);

  // A round that fails does so on every rank, and takes the call's later rounds with it.
  void Push(Round round, engine::Dependencies dependencies, const engine::Cost& cost = {}) const;

 private:
  struct Progress;

  std::shared_ptr<Progress> progress_;
};

}  // namespace mxnet::distributed

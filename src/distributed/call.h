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
  class Begin {
   public:
    explicit Begin(FunctionRef<Transport&(bool& wish)> meet) : meet_(meet) {}

    // Clears `wish` unless every rank has it.
    Transport& operator()(bool& wish) const { return meet_(wish); }
    Transport& operator()() const {
      bool wish = false;
      return meet_(wish);
    }

   private:
    FunctionRef<Transport&(bool& wish)> meet_;
  };

  // It first does whatever may fail on this rank alone, such as allocating. Then it calls `begin`,
  // once, and moves the values.
  using Round = std::function<void(Begin begin)>;

  explicit CollectiveCall(Intent intent);

  // A round that fails does so on every rank, and takes the call's later rounds with it.
  void Push(Round round, engine::Dependencies dependencies, const engine::Cost& cost = {}) const;
  // For a round that uses no arrays. Throws what it throws. An interrupt may end the wait before
  // the round, so that must own whatever it uses.
  void PushAndWait(Round round) const;

 private:
  struct Progress;

  std::shared_ptr<Progress> progress_;
};

}  // namespace mxnet::distributed

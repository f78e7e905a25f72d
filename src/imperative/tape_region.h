// Parts of the tape that must be made ready before a backward pass goes through them.
#pragma once

#include <memory>
#include <span>

#include "imperative/tape.h"

namespace mxnet {

// The calls that were recorded while some function ran. Each node owns its region, and a region
// owns the one around it.
class TapeRegion : public std::enable_shared_from_this<TapeRegion> {
 public:
  // Has what this thread records belong to `region`, which may be null.
  class Scope {
   public:
    explicit Scope(TapeRegion* region);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    TapeRegion* outer_;
  };

  TapeRegion();  // Inside the thread's current region.
  TapeRegion(const TapeRegion&) = delete;
  TapeRegion& operator=(const TapeRegion&) = delete;
  virtual ~TapeRegion() = default;

  static TapeRegion* Current();
  // Puts a new node in the thread's current region, if there is one.
  static void Claim(const std::shared_ptr<TapeNode>& node);

  TapeRegion* outer() const { return outer_.get(); }

  // A pass calls these around all the nodes that it differentiates here or in inner regions.
  // `grads` are those that arrived at the first such node; some may be null.
  virtual void Enter(std::span<const NDArray> grads) = 0;
  virtual void Leave() = 0;

 protected:
  // Offered each new node, from the innermost region outwards, until one returns true.
  virtual bool Collect(const std::shared_ptr<TapeNode>& /*node*/) { return false; }

 private:
  std::shared_ptr<TapeRegion> outer_;
};

}  // namespace mxnet

#include "imperative/tape_region.h"

#include <utility>

namespace mxnet {
namespace {

thread_local TapeRegion* current_region = nullptr;

}  // namespace

TapeRegion::Scope::Scope(TapeRegion* region) : outer_(std::exchange(current_region, region)) {}
TapeRegion::Scope::~Scope() { current_region = outer_; }

TapeRegion::TapeRegion() {
  if (current_region != nullptr) outer_ = current_region->shared_from_this();
}

TapeRegion* TapeRegion::Current() { return current_region; }

void TapeRegion::Claim(const std::shared_ptr<TapeNode>& node) {
  TapeRegion* region = current_region;
  if (region == nullptr) return;
  node->region = region->shared_from_this();
  while (region != nullptr && !region->Collect(node)) region = region->outer();
}

}  // namespace mxnet

#include "executor/plan/replays.h"

#include <algorithm>

#include "base/error.h"

namespace mxnet {
namespace {

// Each graph owns the scratch memory of its kernels.
constexpr size_t kMaxEntries = 8;
constexpr int kCostOfCapture = 4;

std::shared_ptr<const gpu::Graph> TryCapture(FunctionRef<void(bool)> work) {
  try {
    return gpu::Graph::Capture([&] { work(true); });
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

void Replays::Run(Addresses addresses, FunctionRef<void(bool)> work) {
  const auto found = std::ranges::find(entries_, addresses, &Entry::addresses);
  if (found == entries_.end()) {
    work(false);
    if (entries_.size() == kMaxEntries) entries_.pop_back();
    entries_.insert(entries_.begin(), {std::move(addresses), nullptr});
    Spend(1);
    return;
  }
  std::rotate(entries_.begin(), found, found + 1);
  Entry& entry = entries_.front();
  if (entry.graph) {
    gpu::Graph::Replay(entry.graph);
    credit_ = std::min(credit_ + 1, kFullCredit);
    return;
  }
  entry.graph = TryCapture(work);
  if (entry.graph) {
    gpu::Graph::Replay(entry.graph);
    Spend(kCostOfCapture);
  } else {
    Spend(kFullCredit);
    work(false);  // If the fault was not the capture's, it comes again here.
  }
}

void Replays::Spend(int credit) {
  credit_ -= credit;
  if (has_given_up()) entries_.clear();
}

}  // namespace mxnet

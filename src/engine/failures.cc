#include "engine/failures.h"

#include <algorithm>
#include <new>

#include "base/cpu_budget.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/threads.h"

namespace mxnet::engine {
namespace {

bool WasDelivered(const FailurePtr& failure) { return failure->delivered_at != Failure::kNever; }

FailurePtr MakeFailure(std::string message) {
  return std::make_shared<Failure>(Failure{std::move(message)});
}

}  // namespace

FailurePtr RunCatching(FunctionRef<void()> body, int threads) {
  try {
    if (threads > 1) {
      threads = std::min(threads, ThreadsPerOperation());
      StartTeam(threads);
    }
    const ThreadLimit limit(threads);
    body();
    return nullptr;
  } catch (const Withdrawal& withdrawal) {
    return std::make_shared<Failure>(Failure{withdrawal.what(), /*delivered_at=*/0});
  } catch (const std::bad_alloc&) {
    return MakeFailure("out of memory");
  } catch (const std::exception& error) {
    return MakeFailure(error.what());
  }
}

FailurePtr FailureLedger::Obstacle(const Dependencies& dependencies, Ticket ticket) {
  for (const auto& [var, access] : dependencies) {
    if (!var->failure_ || access == Access::kOverwrite) continue;
    if (var->holds_garbage_ || ticket < var->failure_->delivered_at) return var->failure_;
  }
  return nullptr;
}

void FailureLedger::Succeeded(const Dependencies& dependencies) {
  for (const auto& [var, access] : dependencies) {
    if (access == Access::kRead) continue;
    var->failure_.reset();
    var->holds_garbage_ = false;
    var->version_.store(var->version() + 1, std::memory_order_relaxed);
  }
}

void FailureLedger::Failed(const Dependencies& dependencies, const FailurePtr& failure) {
  Mark(dependencies, failure);
  if (outstanding_.size() >= prune_at_) Prune();
  outstanding_.push_back(failure);
}

void FailureLedger::Skipped(const Dependencies& dependencies, Ticket ticket,
                            const FailurePtr& obstacle) {
  if (ticket < obstacle->delivered_at) {
    Mark(dependencies, obstacle);
  } else {
    // The caller was told, and used the garbage all the same. This skip must not pass in silence.
    Failed(dependencies, MakeFailure(obstacle->message));
  }
}

void FailureLedger::Mark(const Dependencies& dependencies, const FailurePtr& failure) {
  for (const auto& [var, access] : dependencies) {
    if (access == Access::kRead) continue;
    var->failure_ = failure;
    var->holds_garbage_ = var->holds_garbage_ || access == Access::kOverwrite;
    var->version_.store(var->version() + 1, std::memory_order_relaxed);
  }
}

void FailureLedger::Deliver(Failure& failure) const {
  failure.delivered_at = std::min(failure.delivered_at, next_ticket_);
  throw Error(failure.message);
}

// Keeps a loop that fails for ever, and never waits, in bounded memory.
void FailureLedger::Prune() {
  std::erase_if(outstanding_, WasDelivered);
  bool kept_one = false;
  num_pruned_ += std::erase_if(outstanding_, [&](const FailurePtr& failure) {
    return failure.use_count() == 1 && std::exchange(kept_one, true);
  });
  prune_at_ = (2 * outstanding_.size()) + 64;
}

std::optional<std::string> FailureLedger::TakeUndelivered() {
  std::erase_if(outstanding_, WasDelivered);
  if (outstanding_.empty()) return std::nullopt;
  std::string message = outstanding_.front()->message;
  const size_t others = outstanding_.size() - 1 + std::exchange(num_pruned_, 0);
  if (others > 0) message += Text(" (and ", others, " more failed)");
  for (const FailurePtr& failure : outstanding_) failure->delivered_at = next_ticket_;
  outstanding_.clear();
  return message;
}

void FailureLedger::WarnOfUndelivered() {
  if (const auto message = TakeUndelivered()) {
    Warn(Text("an operation failed, and its result was never read: ", *message));
  }
}

}  // namespace mxnet::engine

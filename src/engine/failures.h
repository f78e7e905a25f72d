// How errors follow data. Both engines share these rules, and call them under their lock.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "engine/var.h"

namespace mxnet::engine {

// An operation's place in the order in which operations were pushed.
using Ticket = uint64_t;

struct Failure {
  static constexpr Ticket kNever = std::numeric_limits<Ticket>::max();

  std::string message;
  // Operations from this ticket on were pushed after the error was raised to the caller. Deciding
  // by ticket, not by the moment an operation happens to run, keeps the outcome deterministic.
  Ticket delivered_at = kNever;
};

using FailurePtr = std::shared_ptr<Failure>;

// Thrown by an operation that leaves its variables without values on purpose. Nothing has gone
// wrong unless one of them is then read.
class Withdrawal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs `body` on `threads` threads and returns how it failed, or null.
FailurePtr RunCatching(FunctionRef<void()> body, int threads);

class FailureLedger {
 public:
  explicit FailureLedger(Ticket first_ticket) : next_ticket_(first_ticket) {}

  Ticket NextTicket() { return next_ticket_++; }

  // The failure because of which an operation must be skipped, or null.
  static FailurePtr Obstacle(const Dependencies& dependencies, Ticket ticket);

  // Each of these records how an operation ended on the variables that it writes.
  static void Succeeded(const Dependencies& dependencies);
  void Failed(const Dependencies& dependencies, const FailurePtr& failure);
  void Skipped(const Dependencies& dependencies, Ticket ticket, const FailurePtr& obstacle);

  [[noreturn]] void Deliver(Failure& failure) const;

  // Counts every outstanding failure as delivered, and describes them if there were any.
  std::optional<std::string> TakeUndelivered();
  void WarnOfUndelivered();

 private:
  static void Mark(const Dependencies& dependencies, const FailurePtr& failure);
  void Prune();

  Ticket next_ticket_;
  std::vector<FailurePtr> outstanding_;
  size_t prune_at_ = 0;
  size_t num_pruned_ = 0;  // Undelivered, but dropped because no array could raise them any more.
};

}  // namespace mxnet::engine

// Before ranks move any values, they check that all mean the same collective and can do their part.
// So every rank gets the same error where MPI would hang or mix up arrays, and they stay in step.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "distributed/transport.h"

namespace mxnet::distributed {

// What a rank is about to do.
class Intent {
 public:
  // `action` follows "is in", as in "all_reduce". `names` is empty, or has one for each array.
  Intent(std::string action, Specs arrays, std::vector<std::string> names = {});

  const std::string& action() const { return action_; }
  int64_t digest() const { return digest_; }
  // The action, and then each array.
  std::vector<std::string> Lines() const;

 private:
  std::string action_;
  Specs arrays_;
  std::vector<std::string> names_;
  int64_t digest_;
};

// Throws on every rank if their intents differ, or if any has a `failure` to report. Returns
// whether all have the `wish`.
bool Agree(Transport& transport, const Intent& intent, const std::string* failure,
           bool wish = false);

// Returns once every rank has called it. Until then, it makes their other agreements fail.
void AwaitOthersAtExit(Transport& transport);

// Each rank's text, for ranks that have agreed to this.
std::vector<std::string> ExchangeTexts(Transport& transport, std::string_view text);

}  // namespace mxnet::distributed

// Variables whose memory outside code may use at any moment, as NumPy and PyTorch do. Such code
// cannot wait for the engine. So whoever pushes an operation that it could notice waits for that.
#pragma once

#include <cstdint>

#include "engine/var.h"

namespace mxnet::engine {

enum class OutsideUse : uint8_t { kReads, kWrites };

// Shares a variable for as long as this lives, which must be no longer than the variable does.
class Sharing {
 public:
  Sharing(const Var& var, OutsideUse use);
  Sharing(const Sharing&) = delete;
  Sharing& operator=(const Sharing&) = delete;
  ~Sharing();

 private:
  const Var* var_;
  OutsideUse use_;
};

bool IsShared(const Var& var);
// Whether the operation writes what outside code may read, or uses what it may write.
bool MeetsOutsideUse(const Dependencies& dependencies);

}  // namespace mxnet::engine

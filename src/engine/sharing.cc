#include "engine/sharing.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <utility>

namespace mxnet::engine {
namespace {

// Few programs share anything, so this is kept apart from the variables, and costs others one load.
std::atomic<int64_t> shared_count = 0;
std::mutex mutex;

std::multiset<std::pair<const Var*, OutsideUse>>& Shared() {
  static auto* const shared = new std::multiset<std::pair<const Var*, OutsideUse>>();
  return *shared;
}

// Registered before the engine's handlers, and so locks after the engine has finished its work.
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });

bool Meets(const Var* var, bool writes) {
  return Shared().contains({var, OutsideUse::kWrites}) ||
         (writes && Shared().contains({var, OutsideUse::kReads}));
}

}  // namespace

Sharing::Sharing(const Var& var, OutsideUse use) : var_(&var), use_(use) {
  const std::scoped_lock lock(mutex);
  Shared().emplace(var_, use_);
  ++shared_count;
}

Sharing::~Sharing() {
  const std::scoped_lock lock(mutex);
  Shared().erase(Shared().find({var_, use_}));
  --shared_count;
}

bool IsShared(const Var& var) {
  if (shared_count == 0) return false;
  const std::scoped_lock lock(mutex);
  return Meets(&var, /*writes=*/true);
}

bool MeetsOutsideUse(const Dependencies& dependencies) {
  if (shared_count == 0) return false;
  const std::scoped_lock lock(mutex);
  return std::ranges::any_of(dependencies, [](const Dependency& entry) {
    return Meets(entry.var, entry.access != Access::kRead);
  });
}

}  // namespace mxnet::engine

#include "storage/random.h"

#include <map>
#include <mutex>
#include <random>
#include <utility>

#include "storage/random_log.h"
#include "storage/random_state.h"

namespace mxnet {
namespace {

uint64_t Identify(Context context) {
  return (static_cast<uint64_t>(context.type) << 32) | static_cast<uint32_t>(context.id);
}

struct Generators {
  std::mutex mutex;
  uint64_t common_seed = std::random_device()();  // Unseeded runs differ, as in MXNet.
  std::map<uint64_t, RandomStream> next_streams;
};

Generators& TheGenerators() {
  static auto* const generators = new Generators();
  return *generators;
}

thread_local RandomLog* current_log = nullptr;

RandomStream TakeStreams(Context context, uint64_t count) {
  Generators& generators = TheGenerators();
  const std::scoped_lock lock(generators.mutex);
  const auto [entry, is_new] = generators.next_streams.try_emplace(Identify(context));
  RandomStream& next = entry->second;
  if (is_new) {
    const auto bits = RandomStream{generators.common_seed, UINT64_MAX}.Bits(Identify(context));
    next.key = (uint64_t{bits[0]} << 32) | bits[1];
  }
  return std::exchange(next, next + count);
}

}  // namespace

RandomLog::Scope::Scope(RandomLog* log) : outer_(std::exchange(current_log, log)) {}
RandomLog::Scope::~Scope() { current_log = outer_; }

RandomStream ReserveRandomStreams(Context context, uint64_t count) {
  RandomLog* const log = current_log;
  if (log == nullptr) return TakeStreams(context, count);
  if (!log->is_replaying_) return log->streams_.emplace_back(TakeStreams(context, count));
  const size_t next = log->next_++;
  return next < log->streams_.size() ? log->streams_[next] : TakeStreams(context, count);
}

void SeedRandom(uint64_t seed, std::optional<Context> context) {
  Generators& generators = TheGenerators();
  const std::scoped_lock lock(generators.mutex);
  if (context) {
    generators.next_streams[Identify(*context)] = {seed, 0};
  } else {
    generators.common_seed = seed;
    generators.next_streams.clear();
  }
}

RandomState GetRandomState() {
  Generators& generators = TheGenerators();
  const std::scoped_lock lock(generators.mutex);
  RandomState state{generators.common_seed, {}};
  for (const auto& [context, next] : generators.next_streams) {
    state.next_streams[context] = {next.key, next.number};
  }
  return state;
}

void SetRandomState(const RandomState& state) {
  Generators& generators = TheGenerators();
  const std::scoped_lock lock(generators.mutex);
  generators.common_seed = state.common_seed;
  generators.next_streams.clear();
  for (const auto& [context, next] : state.next_streams) {
    generators.next_streams[context] = {next[0], next[1]};
  }
}

}  // namespace mxnet

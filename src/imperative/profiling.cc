#include "imperative/profiling.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "base/stream.h"
#include "base/threads.h"
#include "base/wait.h"
#include "engine/engine.h"
#include "engine/trace_format.h"

namespace mxnet::profiler {
namespace {

using Lock = std::unique_lock<std::mutex>;
using Seconds = std::chrono::duration<double>;

// A longer wait could overflow the clock.
constexpr Seconds kLongestPeriod{1e9};

std::vector<Field> Options() {
  std::vector<Field> list;
  Fields<Config> fields(list);
  fields.Optional("filename", &Config::filename, "profile.json", "Where the trace goes.");
  fields.Optional("profile_all", &Config::profile_all, "False",
                  "The next four, whatever they say.");
  fields.Optional("profile_symbolic", &Config::profile_symbolic, "True", "Operators in graphs.");
  fields.Optional("profile_imperative", &Config::profile_imperative, "True", "Direct calls.");
  fields.Optional("profile_memory", &Config::profile_memory, "True", "Memory after each operator.");
  fields.Optional("profile_api", &Config::profile_api, "True", "Calls of the C API.");
  fields.Optional("continuous_dump", &Config::continuous_dump, "False", "Also write now and then.");
  fields.Optional("dump_period", &Config::dump_period, "30", "The seconds between those writes.");
  fields.Optional("aggregate_stats", &Config::aggregate_stats, "False", "Report totals by name.");
  return list;
}

Config Parse(const Attrs& given) {
  const std::vector<Field> options = Options();
  Config config;
  std::vector<std::string_view> names;
  for (const Field& option : options) {
    option.Parse(option.default_text, &config);
    names.push_back(option.name);
  }
  for (const auto& [key, value] : given) {
    if (key == "profile_process") {
      Require(value == "worker", key, " is '", value, "'; the only process is 'worker'");
      continue;
    }
    const auto option = std::ranges::find(options, key, &Field::name);
    Require(option != options.end(), "the profiler has no option '", key, "'; expected one of ['",
            Join(names, "', '"), "']");
    option->Parse(value, &config);
  }
  Require(config.dump_period > 0, "dump_period is ", config.dump_period,
          "; expected a positive number");
  return config;
}

struct State {
  Config config = Parse({});
  bool is_running = false;
  bool is_paused = false;
  pid_t owner = 0;  // The process that has a trace to finish.
};

// Nobody waits with the mutex held, since an interpreter's lock may be given up in any wait.
struct Session {
  State state;
  std::mutex mutex;
  std::condition_variable changed;
  uint64_t version = 0;  // Of the state.
  bool is_writing = false;
};

// Never destroyed, since a thread may outlive static destructors. A forked child makes its own.
Session& TheSession() {
  static Session* session = nullptr;
  [[maybe_unused]] static const int kStarted = [] {
    session = new Session;
    return pthread_atfork([] { session->mutex.lock(); }, [] { session->mutex.unlock(); },
                          [] { session = new Session{session->state}; });
  }();
  return *session;
}

// One writer at a time, so that an older trace never takes the place of a newer one.
class WritingTurn {
 public:
  WritingTurn() {
    WaitInSteps([this] {
      Lock lock(session_.mutex);
      if (!session_.changed.wait_for(lock, kWaitSlice, [&] { return !session_.is_writing; })) {
        return false;
      }
      return session_.is_writing = true;
    });
  }
  WritingTurn(const WritingTurn&) = delete;
  WritingTurn& operator=(const WritingTurn&) = delete;
  ~WritingTurn() {
    const Lock lock(session_.mutex);
    session_.is_writing = false;
    session_.changed.notify_all();
  }

 private:
  Session& session_ = TheSession();
};

void WriteTrace(const std::string& path) {
  const std::unique_ptr<OutputStream> file = OpenForWriting(path);
  std::string text;
  WaitInSteps([&] {                     // To let an interpreter's other threads run.
    Lock no_forks(TheSession().mutex);  // A child must not find the log locked.
    const Trace trace = CopyTrace();
    no_forks.unlock();
    text = AsChromeTrace(trace);
    return true;
  });
  file->Write(text.data(), text.size());
  file->Commit();
}

// Until the state is no longer that of `version`.
void KeepWriting(const Config& config, uint64_t version) {
  Session& session = TheSession();
  const auto changes_within = [&](Seconds time) {
    Lock lock(session.mutex);
    return session.changed.wait_for(lock, time, [&] { return session.version != version; });
  };
  try {
    while (!changes_within(std::min(Seconds(config.dump_period), kLongestPeriod))) {
      const WritingTurn turn;
      if (!changes_within({})) WriteTrace(config.filename);
    }
  } catch (const std::exception& error) {
    Warn(Text("continuous_dump has stopped: ", config.filename, ": ", error.what()));
  }
}

unsigned SubjectsOf(const Config& config) {
  const auto bit = [&](bool is_wanted, unsigned subject) {
    return is_wanted || config.profile_all ? subject : 0;
  };
  return bit(config.profile_imperative, kDirectCalls) |
         bit(config.profile_symbolic, kPlannedCalls) | bit(config.profile_memory, kMemory) |
         bit(config.profile_api, kApiCalls) | kUserEvents;
}

void Change(FunctionRef<void(State&)> change) {
  engine::Engine::Get().Drain();
  Session& session = TheSession();
  const Lock lock(session.mutex);
  State& state = session.state;
  change(state);
  SetRecorded(state.is_running && !state.is_paused ? SubjectsOf(state.config) : 0);
  ++session.version;
  session.changed.notify_all();
  if (state.is_running && state.config.continuous_dump) {
    const auto write = [config = state.config, version = session.version] {
      KeepWriting(config, version);
    };
    StartThread("the thread for continuous_dump", write).detach();
  }
}

}  // namespace

void Configure(const Attrs& options) {
  const Config config = Parse(options);
  Change([&](State& state) { state.config = config; });
}

Config CurrentConfig() {
  const Lock lock(TheSession().mutex);
  return TheSession().state.config;
}

void SetRunning(bool is_running) {
  Change([&](State& state) {
    if (is_running && std::exchange(state.owner, getpid()) != getpid()) ClearTrace();
    state.is_running = is_running;
    state.is_paused = false;
  });
}

void SetPaused(bool is_paused) {
  Change([&](State& state) { state.is_paused = is_paused; });
}

void Dump(bool finishes) {
  engine::Engine::Get().Drain();
  const WritingTurn turn;
  WriteTrace(CurrentConfig().filename);
  if (finishes) Change([](State& state) { state = {.config = state.config}; });
}

bool HasUnfinishedTrace() {
  const Lock lock(TheSession().mutex);
  return TheSession().state.owner == getpid();
}

}  // namespace mxnet::profiler

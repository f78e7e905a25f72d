#include "c_api/guard.h"

#include <cxxabi.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <new>
#include <unordered_map>
#include <vector>

#include "engine/engine.h"
#include "imperative/profiling.h"
#include "mxnet/c_api/base.h"

namespace mxnet::c_api {
namespace {

struct Kept {
  std::vector<std::shared_ptr<void>> values;
  std::vector<std::shared_ptr<void>> beside;
};

// What a thread's calls have returned.
struct Results {
  std::unordered_map<const char*, Kept> by_function;
  std::string error;
};

thread_local const char* last_error = "";

// Not a thread_local object, which would be gone when the destructors of a client's statics call.
// A key's destructor runs after a thread's own objects have gone, and not at all at exit.
Results& ThreadResults() {
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    const auto destroy = [](void* results) {
      last_error = "";
      delete static_cast<Results*>(results);
    };
    if (pthread_key_create(&key, destroy) != 0) throw std::bad_alloc();
    return key;
  }();
  if (void* const existing = pthread_getspecific(kKey)) return *static_cast<Results*>(existing);
  auto fresh = std::make_unique<Results>();
  if (pthread_setspecific(kKey, fresh.get()) != 0) throw std::bad_alloc();
  return *fresh.release();
}

std::atomic<bool> has_been_called = false;
thread_local Kept* kept_by_this_call = nullptr;

// A callback may call the API again, so calls nest.
class Call {
 public:
  Call() : outer_(std::exchange(kept_by_this_call, &kept_)) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { kept_by_this_call = outer_; }

  // Only now do the last call's results go, since they may have been this one's arguments.
  void Succeed(const char* function) {
    if (kept_.values.empty() && kept_.beside.empty()) return;
    Kept& last = ThreadResults().by_function[function];
    if (!kept_.values.empty()) last.values.swap(kept_.values);
    last.beside.swap(kept_.beside);
  }

 private:
  Kept kept_;
  Kept* outer_;
};

void KeepError(const char* function, const char* message) noexcept {
  try {
    std::string& error = ThreadResults().error;
    error = function != nullptr ? Text(function, ": ", message) : message;
    last_error = error.c_str();
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";
  }
}

// No kernel may be running when the libraries under it destroy their statics. The engine stays
// usable, because the client's own destructors may still call.
void FinishWork() {
  Guard([] { engine::Engine::Get().Drain(); }, /*function=*/nullptr);
}

// A handler from atexit runs only after the statics that were made later have gone, and oneDNN
// makes its own on first use. But the objects of the thread that exits go first. They cannot tell
// the end of the process from that of their thread, so both wait.
struct ExitWatch {
  ExitWatch() = default;
  ExitWatch(const ExitWatch&) = delete;
  ExitWatch& operator=(const ExitWatch&) = delete;
  ~ExitWatch() {
    if (has_been_called) FinishWork();
  }
};

void WatchThisThread() { thread_local const ExitWatch watch; }

// The thread that loads the library is most often the one that exits, whether it calls or not.
[[gnu::constructor]] void WatchLoadingThread() { WatchThisThread(); }

void WatchForExit() {
  WatchThisThread();
  [[maybe_unused]] static const int kRegistered = [] {
    has_been_called = true;
    return std::atexit(FinishWork);  // The best that can be done for any other thread.
  }();
}

void RunProfiled(FunctionRef<void()> body, const char* function) {
  const auto is_profiled = [] { return (profiler::Recorded() & profiler::kApiCalls) != 0; };
  if (!is_profiled() || function == nullptr) return body();
  const int64_t start = profiler::Now();
  body();
  if (!is_profiled()) return;
  const int64_t time = profiler::Now() - start;
  profiler::Record({.category = "MXNET_C_API", .name = function, .time = start, .value = time});
}

}  // namespace

int Guard(FunctionRef<void()> body, const char* function) {
  try {
    WatchForExit();
    Call call;
    RunProfiled(body, function);
    call.Succeed(function);
    return 0;
  } catch (const BadArgument& error) {
    KeepError(function, error.what());
  } catch (const std::bad_alloc&) {
    KeepError(function, "out of memory");
  } catch (const std::exception& error) {
    KeepError(nullptr, error.what());
  } catch (const abi::__forced_unwind&) {
    throw;  // The thread was cancelled, and must end.
  } catch (...) {
    KeepError(function, "a callback threw something that is no std::exception");
  }
  return -1;
}

void KeepErased(std::shared_ptr<void> value, bool is_beside_last) {
  Kept& kept = *kept_by_this_call;
  (is_beside_last ? kept.beside : kept.values).push_back(std::move(value));
}

void RefuseNull(const char* names, std::initializer_list<bool> is_null) {
  std::string_view rest = names;
  for (const bool* flag = is_null.begin(); !*flag; ++flag) rest.remove_prefix(rest.find(',') + 1);
  throw BadArgument(Text(Trim(rest.substr(0, rest.find(','))), " is null"));
}

}  // namespace mxnet::c_api

const char* MXGetLastError() { return mxnet::c_api::last_error; }

#include "base/threads.h"

#include <mutex>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "base/shortage.h"

namespace mxnet {
namespace {

// Shows that so many more threads can exist at once.
void TryThreads(int count, std::string_view purpose) {
  std::mutex gate;
  std::vector<std::thread> trials;
  trials.reserve(count);
  std::exception_ptr failure;
  try {
    const std::scoped_lock closed(gate);
    while (std::ssize(trials) < count) {
      trials.push_back(StartThread(purpose, [&] { const std::scoped_lock passed(gate); }));
    }
    RequireRoom(0, purpose);
  } catch (...) {
    failure = std::current_exception();
  }
  for (std::thread& trial : trials) trial.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

std::thread StartThread(std::string_view purpose, const std::function<void()>& body) {
  // The C library aborts if a new thread finds no memory for its own variables.
  constexpr int64_t kUsualStackBytes = 8 << 20;
  RequireRoom(kUsualStackBytes, purpose);
  try {
    return std::thread(body);
  } catch (const std::system_error& error) {
    Fail("cannot start ", purpose, ": the process is out of memory or of threads (",
         error.code().message(), ")");
  }
}

void StartTeam(int threads) {
  thread_local int team_size = 1;
  if (threads <= team_size) return;
  TryThreads(threads - team_size, "the threads that OMP_NUM_THREADS allows");
  // Now, before the operation's arrays take the room. A compiler would drop an empty region.
#pragma omp parallel num_threads(threads)
  {
#pragma omp barrier
  }
  team_size = threads;
}

}  // namespace mxnet

#include "distributed/watch.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/local_ranks.h"
#include "base/threads.h"

namespace mxnet::distributed {
namespace {

constexpr std::chrono::seconds kLook{1};
constexpr int kLooksUntilWarning = 60;
// mpirun may still be starting the others, so the count must stand for this long.
constexpr int kLooksUntilSure = 3;

void WatchOthers(const std::stop_token& stop, int rank) {
  const std::optional<pid_t> launcher = LocalLauncher();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any wake;
  int running = 0;
  int steady_looks = 0;
  for (int looks = 1; !wake.wait_for(lock, stop, kLook, [&] { return stop.stop_requested(); });
       ++looks) {
    if (looks == kLooksUntilWarning) {
      Warn(Text("rank ", rank, " has waited a minute for the other ranks to join the job"));
    }
    if (!launcher) continue;
    const int before = std::exchange(running, CountChildren(*launcher));
    steady_looks = running == before ? steady_looks + 1 : 1;
    if (running > 0 && running < LocalRanks() && steady_looks >= kLooksUntilSure) {
      const std::string message =
          Text("Rank ", rank, " failed: it waits for all ranks to join the job, but ",
               LocalRanks() - running, " of the ", LocalRanks(), " on this machine ended first\n");
      std::fputs(message.c_str(), stderr);
      _exit(1);
    }
  }
}

// The two ends of one connection. Whichever closes first as the process ends, the other signals.
std::array<int, 2> lifeline = {-1, -1};

void CloseLifeline() {
  for (int& end : lifeline) {
    if (end >= 0) close(std::exchange(end, -1));
  }
}

}  // namespace

JoiningWatch::JoiningWatch(int rank) : thread_(WatchOthers, rank) {}

void TieGroupToProcess() {
  if (getpgrp() != getpid()) return;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline.data()) != 0) return;
  pthread_atfork(nullptr, nullptr, CloseLifeline);  // A child's copies would keep it open.
  for (const int end : lifeline) {
    fcntl(end, F_SETOWN, -getpid());
    fcntl(end, F_SETSIG, SIGKILL);
    fcntl(end, F_SETFL, O_ASYNC);
  }
}

void UntieGroup() {
  for (const int end : lifeline) {
    if (end >= 0) fcntl(end, F_SETFL, 0);
  }
}

void EndWithLauncher() {
  const std::optional<pid_t> launcher = LocalLauncher();
  if (!launcher) return;
  StartThread("the thread that watches the launcher", [launcher = *launcher] {
    while (MayDescendFrom(launcher)) std::this_thread::sleep_for(kLook);
    _exit(1);
  }).detach();
}

}  // namespace mxnet::distributed

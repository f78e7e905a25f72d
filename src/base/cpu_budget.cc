#include "base/cpu_budget.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <fstream>
#include <limits>

#include "base/local_ranks.h"
#include "base/settings.h"

namespace mxnet {
namespace {

std::atomic<bool> is_forked_child = false;
std::atomic<int> threads_per_operation = std::numeric_limits<int>::max();

// Registered on load, so that it is in place for a fork that precedes the first operation.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });

// Version 2 keeps "QUOTA PERIOD" or "max PERIOD" in one file; version 1 has a file for each.
std::optional<double> ReadQuota(const std::string& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

// What the ranks on this machine have between them, however each is bound.
std::optional<int> CpusOfLauncher() {
  const std::optional<pid_t> launcher = LocalLauncher();
  cpu_set_t cpus;
  if (!launcher || sched_getaffinity(*launcher, sizeof(cpus), &cpus) != 0) return std::nullopt;
  return CPU_COUNT(&cpus);
}

int MeasureBudget() {
  // Unlike this thread's own mask, OpenMP's count is right when OMP_PROC_BIND has pinned us.
  int budget = omp_get_num_procs();
  const int ranks = LocalRanks();
  if (const auto requested = static_cast<int>(GetSetting(Setting::kThreads)); requested > 0) {
    budget = std::min(budget, requested);
  } else if (ranks > 1) {
    budget = std::min(budget, CpusOfLauncher().value_or(budget) / ranks);
  }
  if (const std::optional<int> quota = CgroupCpuLimit("/proc/self/cgroup", "/sys/fs/cgroup")) {
    budget = std::min(budget, *quota / ranks);
  }
  return std::max(1, budget);
}

}  // namespace

std::optional<int> CgroupCpuLimit(const std::string& membership_file, const std::string& mount) {
  std::optional<int> limit;
  std::ifstream membership(membership_file);
  for (std::string line; std::getline(membership, line);) {  // ID:CONTROLLERS:PATH
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string root = unified ? mount : mount + "/cpu";
    for (std::string group = line.substr(second + 1);; group.resize(group.rfind('/'))) {
      if (const std::optional<double> quota = ReadQuota(root + group)) {
        const auto cpus = static_cast<int>(std::ceil(*quota));
        limit = std::min(cpus, limit.value_or(cpus));
      }
      if (group.find('/') == std::string::npos) break;
    }
  }
  return limit;
}

int CpuBudget() {
  if (is_forked_child.load(std::memory_order_relaxed)) return 1;
  static const int budget = MeasureBudget();
  return budget;
}

void SetThreadsPerOperation(int threads) { threads_per_operation = threads; }

int ThreadsPerOperation() { return threads_per_operation.load(std::memory_order_relaxed); }

}  // namespace mxnet

// How many threads the process may keep busy.
#pragma once

#include <optional>
#include <string>

namespace mxnet {

// OMP_NUM_THREADS if set, capped by the affinity mask and the cgroup quota. A machine's ranks
// share the quota, and without OMP_NUM_THREADS the processors too. 1 in a forked child, because the
// OpenMP runtime's threads do not survive a fork.
int CpuBudget();

// A lower limit, for each operation that starts from now on. At first there is none.
void SetThreadsPerOperation(int threads);
int ThreadsPerOperation();

// The tightest CPU quota, rounded up to whole CPUs, on the groups that `membership_file` (in the
// format of /proc/self/cgroup) lists, and on their ancestors, in the hierarchy mounted at `mount`.
std::optional<int> CgroupCpuLimit(const std::string& membership_file, const std::string& mount);

}  // namespace mxnet

// The ranks that Open MPI has started on this machine, seen from one of them or from its children.
#pragma once

#include <sys/types.h>

#include <optional>

namespace mxnet {

// How many it started. 1 outside a job.
int LocalRanks();

// The process that started them: mpirun, or its daemon. A container may hide it.
std::optional<pid_t> LocalLauncher();

// False only if it is sure that this process no longer does.
bool MayDescendFrom(pid_t ancestor);

int CountChildren(pid_t parent);

}  // namespace mxnet

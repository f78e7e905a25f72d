// Dividing lines among threads, for the kernels that use device/line_teams.cuh.
#pragma once

#include "kernel/axis_view.h"
#include "kernel/cuda/device/line_teams.cuh"
#include "kernel/cuda/jit/launch.h"

namespace mxnet::cuda {

// It depends on the view alone, so that results are the same on every GPU.
LineTeams PlanTeams(AxisView view);

inline Grid GridFor(const LineTeams& teams) {
  return BlockForEach(teams.blocks, kLineBlockThreads);
}

// The shape of what has one value for each chunk.
inline AxisView ChunksOf(const LineTeams& teams) {
  return {teams.outer, teams.chunks, teams.inner};
}

}  // namespace mxnet::cuda

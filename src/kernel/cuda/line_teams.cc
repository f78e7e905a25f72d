#include "kernel/cuda/line_teams.h"
#include "base/rounding.h"

#include <algorithm>
#include <bit>

namespace mxnet::cuda {
namespace {

constexpr int64_t kWarpThreads = 32;
// About what the largest GPUs run at once.
constexpr int64_t kEnoughThreads = 1 << 18;
// A line is only cut, which costs another launch, if each thread still gets this many elements.
constexpr int64_t kLeastShare = 32;

}  // namespace

LineTeams PlanTeams(AxisView view) {
  const auto width =
      static_cast<int64_t>(std::bit_ceil<uint64_t>(std::min(view.inner, kWarpThreads)));
  const int64_t tiles = DivideUp(view.inner, width);
  const int64_t lines = std::max<int64_t>(view.outer * tiles * width, 1);
  // A team grows while it has work for more: until its set fills a warp, so that reads coalesce,
  // and beyond that if the GPU has room or the line is long.
  int64_t size = 1;
  while (size * width < kLineBlockThreads && size * kLanes < view.length &&
         (size * width < kWarpThreads || lines * size < kEnoughThreads ||
          size * kLeastShare < view.length)) {
    size *= 2;
  }
  const int64_t wanted = std::max<int64_t>(
      std::min(kEnoughThreads / (lines * size), view.length / (size * kLeastShare)), 1);
  const int64_t round = size * kLanes;
  const int64_t chunk_length = std::max<int64_t>(DivideUp(view.length, wanted * round), 1) * round;
  const int64_t chunks = std::max<int64_t>(DivideUp(view.length, chunk_length), 1);
  return {.outer = view.outer,
          .length = view.length,
          .inner = view.inner,
          .chunks = chunks,
          .chunk_length = chunk_length,
          .tiles = tiles,
          .blocks = DivideUp(view.outer * chunks * tiles, kLineBlockThreads / (width * size)),
          .width = static_cast<int>(width),
          .size = static_cast<int>(size)};
}

}  // namespace mxnet::cuda

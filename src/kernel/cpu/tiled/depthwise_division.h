// How the work of a depthwise block is shared among threads, and cut into bands.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <vector>

#include "kernel/cpu/tiled/depthwise.h"

namespace mxnet::cpu::depthwise {

struct Range {
  int64_t begin;
  int64_t end;

  static Range Share(int64_t count, int64_t parts, int64_t part) {
    return {count * part / parts, count * (part + 1) / parts};
  }
  int64_t size() const { return end - begin; }
  // The other range must not lie strictly inside this one.
  Range Without(Range other) const {
    if (other.begin <= begin) return {std::clamp(other.end, begin, end), end};
    return {begin, std::min(other.begin, end)};
  }
};

// Threads share out the lines of the output, and the panels of the depthwise channels.
struct Division {
  int64_t line_parts = 1;
  int64_t panel_parts = 1;
  int64_t cost = std::numeric_limits<int64_t>::max();  // For the busiest thread.
};

Division Divide(const DepthwiseBlock& block);

// How one thread's share is cut into bands, and the buffers that they need. Sizes count elements.
struct Banding {
  Banding(const DepthwiseBlock& block, const Division& division);

  int64_t lines;
  bool keeps_lines;  // Whether a band leaves expanded lines for the next.
  // Whether each thread has just one band, of every pixel, which others can help it to project.
  bool shares_projection;
  int64_t ring_lines;
  int64_t ring_step;  // From the ring of one panel to the next.
  int64_t rings_size = 0;
  int64_t filtered_stride;
  int64_t filtered_size = 0;
};

// Lines, counted through the whole batch, that two threads work on from either end until they meet.
// So a core that is slowed down does fewer. No result depends on where they meet.
struct alignas(storage::kAlignment) Stretch {
  // Returns how many lines the caller is to do next. Bands get shorter towards the meeting.
  int64_t Claim(int64_t most, bool may_shorten);

  Range lines = {};
  bool is_shared = false;
  std::atomic<int64_t> unclaimed;
  // Likewise for the panels of a shared projection. There are none until its inputs are ready.
  std::atomic<int64_t> unprojected;
};

// One for each pair of line parts and each part of the panels.
std::vector<Stretch> StretchesOf(const Division& division, int64_t lines);

}  // namespace mxnet::cpu::depthwise

#include "kernel/cuda/segment_sums.h"

#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/memory.h"

namespace mxnet::cuda {
namespace {

// Integers wrap around, so only their size matters.
std::string_view TermType(DType dtype) {
  return IsFloat(dtype) ? DeviceTypeName(dtype) : WordName(ElementSize(dtype));
}

}  // namespace

storage::Buffer SumAllTiles(Segments& segments, DType dtype, std::string_view function) {
  const int64_t most_tiles = segments.num_terms / (kSegmentTile - 1);
  storage::Buffer tiles = Workspace(most_tiles * segments.width * ElementSize(ComputeDType(dtype)));
  segments.tiles = tiles.data();
  SumTiles level = {segments, kSegmentTile, /*first_below=*/-1, /*first=*/0};
  while (level.tile_terms <= segments.num_terms) {
    const int64_t count = segments.num_terms / level.tile_terms;
    ForEach(count * segments.width, level, TermType(dtype), function);
    level = {segments, level.tile_terms * kSegmentTile, level.first, level.first + count};
  }
  return tiles;
}

void SumSegments(Segments segments, DType dtype, void* sums, bool transposes,
                 std::string_view function) {
  const storage::Buffer tiles = SumAllTiles(segments, dtype, function);
  ForEach(
      segments.count * segments.width,
      WriteSums{segments, sums, transposes ? 1 : segments.width, transposes ? segments.count : 1},
      TermType(dtype), function);
}

}  // namespace mxnet::cuda

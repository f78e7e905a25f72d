#include "kernel/cuda/region.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "kernel/cuda/device/region.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/words.h"
#include "kernel/on_device.h"
#include "ndarray/transfer.h"

namespace mxnet::cuda {
namespace {

using cpu::Loop;
using cpu::Loops;
using cpu::Region;

struct StridedCopy {
  const std::byte* source;  // Null to write `pattern`.
  std::byte* target;
  int64_t word_bytes;
  Loops loops;
  uint64_t pattern = 0;
};

std::byte* StartOf(const Tensor& tensor, const Region& region) {
  return static_cast<std::byte*>(tensor.address) + (region.offset * ElementSize(tensor.dtype));
}

bool IsContiguous(const Loop& loop) { return loop.from == 1 && loop.to == 1; }

// Joins the words of a contiguous innermost loop, as far as everything stays aligned.
void WidenWords(StridedCopy& copy) {
  if (!IsContiguous(copy.loops.back())) return;
  const std::span outer(copy.loops.data(), copy.loops.size() - 1);
  WidestWord widest;
  widest.Fit(copy.source).Fit(copy.target).Fit(copy.loops.back().count * copy.word_bytes);
  for (const Loop& loop : outer) {
    widest.Fit(loop.from * copy.word_bytes).Fit(loop.to * copy.word_bytes);
  }
  const int64_t factor = widest.bytes() / copy.word_bytes;
  for (Loop& loop : outer) loop = {loop.count, loop.from / factor, loop.to / factor};
  copy.loops.back().count /= factor;
  copy.word_bytes = widest.bytes();
  if (copy.loops.back().count == 1 && !outer.empty()) copy.loops.pop_back();
}

LoopNest NestOf(const Loops& loops) {
  LoopNest nest = {.turns = 1, .depth = 0, .loops = {}};
  for (size_t i = loops.size(); i-- > 0;) {
    nest.loops[nest.depth++] = {FastSizeOf(loops[i].count), loops[i].from, loops[i].to};
    nest.turns *= loops[i].count;
  }
  return nest;
}

int BitsFor(int64_t count) { return std::bit_width(static_cast<uint64_t>(count - 1)); }

TiledAxis Tiled(int64_t size, int64_t stride, int tile_bits) {
  return {size, stride, FastSizeOf(((size - 1) >> tile_bits) + 1), tile_bits};
}

// Returns false if the copy transposes nothing, or only matrices that would leave a tile idle.
bool TransposeInTiles(const StridedCopy& copy) {
  Loops others = copy.loops;
  const Loop written = others.back();
  others.pop_back();
  const Loop* found = std::ranges::find(others, 1, &Loop::from);
  if (written.to != 1 || written.from <= 1 || found == others.end()) return false;
  const Loop read = *found;
  others.erase(found);
  const int64_t side = TileSide(copy.word_bytes);
  if (read.count * written.count < side * side / 4) return false;

  // Where one axis is short, as the colours of an image are, tiles grow along the other.
  const int area_bits = 2 * BitsFor(side);
  const int read_bits =
      std::max(std::min(BitsFor(read.count), area_bits / 2), area_bits - BitsFor(written.count));
  const TransposeArgs args = {copy.source, copy.target, Tiled(read.count, read.to, read_bits),
                              Tiled(written.count, written.from, area_bits - read_bits),
                              NestOf(others)};
  Launch("region.cuh", Instance("TransposeTiles", WordName(copy.word_bytes), kBlockThreads),
         BlockForEach(args.matrices.turns * args.read.tiles.value * args.written.tiles.value),
         args);
  return true;
}

void Run(const StridedCopy& copy) {
  if (copy.loops.size() > kMaxLoops) {
    // The host takes the shortest loop, except the innermost.
    StridedCopy part = copy;
    const Loop* shortest =
        std::ranges::min_element(part.loops.begin(), part.loops.end() - 1, {}, &Loop::count);
    const Loop loop = *shortest;
    part.loops.erase(shortest);
    for (int64_t i = 0; i < loop.count; ++i) {
      if (copy.source != nullptr) part.source = copy.source + (i * loop.from * copy.word_bytes);
      part.target = copy.target + (i * loop.to * copy.word_bytes);
      Run(part);
    }
  } else if (copy.source != nullptr && copy.loops.size() == 1 && IsContiguous(copy.loops[0])) {
    gpu::Copy(copy.source, copy.target, copy.loops[0].count * copy.word_bytes);
  } else if (copy.source == nullptr || !TransposeInTiles(copy)) {
    const StridedArgs args = {copy.source, copy.target, copy.pattern, NestOf(copy.loops)};
    Launch("region.cuh", Instance("CopyStrided", WordName(copy.word_bytes)),
           GridFor(args.nest.turns), args);
  }
}

void CopyParts(const Tensor& whole, int64_t rows, std::span<const Tensor> parts,
               cpu::Direction direction) {
  const int64_t row_bytes = whole.bytes() / rows;
  auto* place = static_cast<std::byte*>(whole.address);
  std::vector<const Tensor*> filled;
  for (const Tensor& part : parts) {
    if (part.size() > 0) filled.push_back(&part);
  }
  for (std::span rest(filled); !rest.empty();) {
    const std::span batch = rest.first(std::min<size_t>(rest.size(), kMaxParts));
    rest = rest.subspan(batch.size());
    WidestWord widest;
    widest.Fit(place).Fit(row_bytes);
    for (const Tensor* part : batch) widest.Fit(part->address).Fit(part->bytes() / rows);

    PartsArgs args = {};
    int64_t columns = 0;
    for (const Tensor* part : batch) {
      args.parts[args.count++] = {part->address, columns};
      columns += part->bytes() / rows / widest.bytes();
    }
    args.parts[args.count].first_column = columns;
    args.whole = place;
    args.whole_columns = row_bytes / widest.bytes();
    args.rows = rows;
    args.columns = FastSizeOf(columns);
    args.joins = direction == cpu::Direction::kJoin;
    Launch("region.cuh", Instance("CopyParts", WordName(widest.bytes())), GridFor(rows * columns),
           args);
    place += columns * widest.bytes();
  }
}

const Counterpart kCopyRegion(cpu::CopyRegion, CopyRegion);
const Counterpart kFillRegion(cpu::FillRegion, FillRegion);
const Counterpart kCopyParts(cpu::CopyParts, CopyParts);

}  // namespace

void CopyRegion(const Tensor& source, const Region& from, const Tensor& target, const Region& to) {
  Require(from.shape == to.shape && source.dtype == target.dtype, "cannot copy ", source.dtype, " ",
          from.shape, " into ", target.dtype, " ", to.shape);
  if (to.shape.size() == 0) return;
  StridedCopy copy = {StartOf(source, from), StartOf(target, to), ElementSize(target.dtype),
                      cpu::MergedLoops(from, to)};
  WidenWords(copy);
  Run(copy);
}

void FillRegion(const Tensor& target, const Region& region, Scalar value) {
  if (region.shape.size() == 0) return;
  StridedCopy copy = {nullptr, StartOf(target, region), ElementSize(target.dtype),
                      cpu::MergedLoops(region, region), PatternOf(value, target.dtype)};
  WidenWords(copy);
  Run(copy);
}

void Transpose(const Tensor& source, const Dims& axes, const Tensor& target) {
  const Region permuted = Region(source.shape).Permute(axes);
  cuda::CopyRegion(source, permuted, target, Region(permuted.shape));
}

}  // namespace mxnet::cuda

// Sorting along an axis: short lines in shared memory, and long ones by CUB.
#include "kernel/cpu/sort.h"

#include <algorithm>
#include <bit>

#include "kernel/cuda/device/sort.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/primitives.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

// Up to this many winners, a long line is not sorted: its pieces are, and then their winners.
constexpr int64_t kFewWinners = kSortTile / 8;
// CUB gives one block to each of several lines. A line gets the whole GPU instead if it has this
// many pairs for each line that would wait for it.
constexpr int64_t kPairsForEachWaitingLine = 4096;

template <class Key>
struct Pairs {
  int64_t lines;
  int64_t length;
  storage::Buffer keys = Workspace<Key>(lines * length);
  storage::Buffer positions = Workspace<int64_t>(lines * length);

  SortLines view() const { return {keys.data(), positions.data<int64_t>(), length}; }
};

// Keeps the first `count` pairs in order of each piece, which is the whole line if that is short.
template <class Key>
Pairs<Key> WinnersOfPieces(const Pairs<Key>& source, int64_t count) {
  const auto room =
      static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(source.length, kSortTile)));
  const int tile = std::max<int>(room, 2 * kBlockThreads);
  const int64_t before_last = (source.length - 1) / room;
  Pairs<Key> target = {
      source.lines, (before_last * count) + std::min(count, source.length - (before_last * room))};
  const int64_t all_pieces = source.lines * (before_last + 1);
  Launch("sort.cuh", Instance("SortPieces", WordName(sizeof(Key))),
         BlockForEach(((all_pieces * room) + tile - 1) / tile),
         SortPiecesArgs{.source = source.view(),
                        .target = target.view(),
                        .pieces = before_last + 1,
                        .all_pieces = all_pieces,
                        .piece_bits = std::countr_zero<unsigned>(room),
                        .tile = tile,
                        .kept = count});
  return target;
}

template <class Key>
Pairs<Key> RadixSorted(const Pairs<Key>& source, int key_bits) {
  Pairs<Key> target = {source.lines, source.length};
  const SortLines from = source.view();
  const SortLines to = target.view();
  const int64_t at_once = from.length / source.lines >= kPairsForEachWaitingLine ? 1 : source.lines;
  for (int64_t at = 0; at < source.lines * from.length; at += at_once * from.length) {
    SortPairs<Key>({static_cast<Key*>(from.keys) + at, from.positions + at,
                    static_cast<Key*>(to.keys) + at, to.positions + at, from.length, at_once,
                    key_bits});
  }
  return target;
}

template <class Key>
void SortWithKeys(const Tensor& input, int64_t count, bool ascending, int64_t* positions) {
  const int64_t inner = input.shape[2];
  Pairs<Key> pairs = {input.shape[0] * inner, input.shape[1]};
  Launch("sort.cuh", Instance("MakeSortKeys", WordName(sizeof(Key))), GridFor(input.size()),
         SortKeysArgs{DynamicArray::Of(input), input.size(), inner, ascending, pairs.view()});
  if (pairs.length > kSortTile && count > kFewWinners) {
    pairs = RadixSorted(pairs, static_cast<int>(8 * ElementSize(input.dtype)));
  } else {
    while (pairs.length > kSortTile) pairs = WinnersOfPieces(pairs, count);
    pairs = WinnersOfPieces(pairs, count);
  }
  const int64_t size = pairs.lines * count;
  Launch("sort.cuh", Instance("TakeFirstPositions", DType::kInt64), GridFor(size),
         FirstPositionsArgs{pairs.view(), positions, size, count, inner});
}

void SortedPositions(const Tensor& input, int64_t count, bool ascending, const Scratch& /*scratch*/,
                     int64_t* positions) {
  if (input.size() == 0 || count == 0) return;
  const auto sort = ElementSize(input.dtype) == 8 ? SortWithKeys<uint64_t> : SortWithKeys<uint32_t>;
  sort(input, count, ascending, positions);
}

const Counterpart kSortedPositions(cpu::SortedPositions, SortedPositions);

}  // namespace
}  // namespace mxnet::cuda

// Elements of every dtype become unsigned keys in the same order, so that one sort serves all.
#include "kernel/cpu/sort.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/parallel.h"
#include "base/scalar.h"

namespace mxnet::cpu {
namespace {

// The key, then the position, which breaks ties.
using Entry = __uint128_t;

template <class T>
uint64_t KeyOf(T element) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_integral_v<T>) {
    return ConvertValue<int64_t>(element) ^ kSign;
  } else {
    const auto value = ConvertValue<double>(element);
    if (std::isnan(value)) return UINT64_MAX;
    const auto bits = std::bit_cast<uint64_t>(value);
    return value < 0 ? ~bits : bits | kSign;  // The two zeros get one key.
  }
}

using LineReader = void (*)(const void* data, int64_t first, int64_t stride, int64_t size,
                            uint64_t flip, Entry* entries);

template <class T>
void ReadLine(const void* data, int64_t first, int64_t stride, int64_t size, uint64_t flip,
              Entry* entries) {
  const T* line = static_cast<const T*>(data) + first;
  for (int64_t i = 0; i < size; ++i) entries[i] = (Entry{KeyOf(line[i * stride]) ^ flip} << 64) | i;
}

void SortFirst(Entry* entries, int64_t count, int64_t size) {
  if (count < size / 16) {  // Most entries then lose one comparison with the top of a heap.
    std::partial_sort(entries, entries + count, entries + size);
  } else {
    std::nth_element(entries, entries + count, entries + size);
    std::sort(entries, entries + count);
  }
}

}  // namespace

void SortedPositions(const Tensor& input, int64_t count, bool ascending, const Scratch& scratch,
                     int64_t* positions) {
  const int64_t size = input.shape[1];
  const int64_t inner = input.shape[2];
  const LineReader read =
      DispatchAll(input.dtype, []<class T>(T) -> LineReader { return ReadLine<T>; });
  ParallelFor(input.shape[0] * inner, 8 * size, [&](int64_t begin, int64_t end) {
    const storage::Buffer buffer = scratch.Take<Entry>(size);
    auto* entries = buffer.data<Entry>();
    for (int64_t line = begin; line < end; ++line) {
      const int64_t outer = line / inner;
      const int64_t column = line % inner;
      read(input.address, (outer * size * inner) + column, inner, size, ascending ? 0 : UINT64_MAX,
           entries);
      SortFirst(entries, count, size);
      for (int64_t i = 0; i < count; ++i) {
        positions[(((outer * count) + i) * inner) + column] = static_cast<int64_t>(entries[i]);
      }
    }
  });
}

}  // namespace mxnet::cpu

// Reductions over one line of elements, for loops that go through Vectorized. They keep a fixed
// number of partial results, so every instruction set adds in the same order.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace mxnet::cpu {

// Combines `term(i)` for each i in [begin, end).
template <class T, class Term, class Combine>
T ReduceLine(int64_t begin, int64_t end, T identity, const Term& term, const Combine& combine) {
  constexpr int kLanes = 16;
  T result = identity;
  if (end - begin >= kLanes) {
    std::array<T, kLanes> lanes;
    lanes.fill(identity);
    for (; begin + kLanes <= end; begin += kLanes) {
#pragma omp simd
      for (int i = 0; i < kLanes; ++i) lanes[i] = combine(lanes[i], term(begin + i));
    }
#pragma omp simd
    for (int i = 0; i < 4; ++i) {
      lanes[i] = combine(combine(lanes[i], lanes[i + 4]), combine(lanes[i + 8], lanes[i + 12]));
    }
    result = combine(combine(lanes[0], lanes[1]), combine(lanes[2], lanes[3]));
  }
  for (; begin < end; ++begin) result = combine(result, term(begin));
  return result;
}

// In blocks, so that the error does not grow with the length.
template <class T, class Term>
double SumLine(int64_t length, const Term& term) {
  constexpr int64_t kBlock = 512;
  double sum = 0;
  for (int64_t begin = 0; begin < length; begin += kBlock) {
    sum += ReduceLine(begin, std::min(begin + kBlock, length), T{0}, term,
                      [](T left, T right) { return left + right; });
  }
  return sum;
}

}  // namespace mxnet::cpu

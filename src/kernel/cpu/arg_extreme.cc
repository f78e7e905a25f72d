#include "kernel/cpu/arg_extreme.h"

#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"
#include "kernel/math/portable.h"

namespace mxnet::cpu {
namespace {

constexpr int64_t kTileColumns = 256;

template <Extremum Kind, class T>
bool Beats(T value, T best) {
  const bool no_better = Kind == Extremum::kMax ? value <= best : value >= best;
  return !no_better && !math::IsNan(best);
}

// Searches `columns` adjacent columns, whose `length` rows start `stride` elements apart.
template <Extremum Kind, class Stored>
void Search(const void* input, int64_t length, int64_t stride, int64_t columns, int64_t* places) {
  using T = ComputeType<Stored>;
  const auto* data = static_cast<const Stored*>(input);
  if (columns == 1) {
    auto best = static_cast<T>(data[0]);
    int64_t place = 0;
    for (int64_t row = 1; row < length; ++row) {
      if (const auto value = static_cast<T>(data[row * stride]); Beats<Kind>(value, best)) {
        best = value;
        place = row;
      }
    }
    places[0] = place;
    return;
  }
  std::array<T, kTileColumns> best;
  for (int64_t row = 0; row < length; ++row) {
    for (int64_t i = 0; i < columns; ++i) {
      const auto value = static_cast<T>(data[(row * stride) + i]);
      if (row == 0 || Beats<Kind>(value, best[i])) {
        best[i] = value;
        places[i] = row;
      }
    }
  }
}

}  // namespace

void ArgExtreme(Extremum extremum, const Tensor& input, const Tensor& output) {
  const auto search = DispatchAll(input.dtype, [&]<class T>(T) {
    return extremum == Extremum::kMax ? Search<Extremum::kMax, T> : Search<Extremum::kMin, T>;
  });
  const ConvertLoop store = ConverterFor(DType::kInt64, output.dtype);
  const int64_t length = input.shape[1];
  const int64_t inner = input.shape[2];
  const int64_t input_width = ElementSize(input.dtype);
  const int64_t output_width = ElementSize(output.dtype);
  ParallelFor(output.size(), length, [&](int64_t begin, int64_t end) {
    std::array<int64_t, kTileColumns> places;
    while (begin < end) {
      const int64_t column = begin % inner;
      const int64_t columns = std::min({kTileColumns, inner - column, end - begin});
      const int64_t start = ((begin - column) * length) + column;
      search(static_cast<const std::byte*>(input.address) + (start * input_width), length, inner,
             columns, places.data());
      store(places.data(), static_cast<std::byte*>(output.address) + (begin * output_width),
            columns);
      begin += columns;
    }
  });
}

}  // namespace mxnet::cpu

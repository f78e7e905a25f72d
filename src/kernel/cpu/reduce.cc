#include "kernel/cpu/reduce.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernel/cpu/convert.h"
#include "kernel/cpu/map.h"

namespace mxnet::cpu {
namespace {

// A task reduces a tile of at most this many elements of one row,
constexpr int64_t kRowChunk = 4096;
// or this many columns of some rows. Fewer rows make a deeper tree, which keeps rounding errors
// small where the totals are no wider than the elements.
constexpr int64_t kTileColumns = 512;
constexpr int64_t TileRows(DType elements) { return elements == DType::kFloat64 ? 32 : 128; }
// Independent partial results, enough to hide the latency of a vector addition.
constexpr int64_t kLanes = 32;

// A rule says what an element contributes, how contributions combine, and where they start.
template <class Combination, int Start>
struct Rule {
  using Combine = Combination;
  template <class Total>
  static Total Identity() {
    return Start;
  }
  template <class Total>
  static Total Term(Total x) {
    return x;
  }
};

using Sum = Rule<math::Add, 0>;
using Product = Rule<math::Multiply, 1>;

template <class Base>
struct SkippingNan : Base {
  template <class Total>
  static Total Term(Total x) {
    return math::IsNan(x) ? Base::template Identity<Total>() : x;
  }
};

template <class Function, class Base = Sum>
struct Of : Base {
  template <class Total>
  static Total Term(Total x) {
    return Function::Apply(x);
  }
};

template <bool IsMax>
struct Extreme : Rule<std::conditional_t<IsMax, math::Maximum, math::Minimum>, 0> {
  template <class Total>
  static Total Identity() {
    using Limits = std::numeric_limits<Total>;
    if constexpr (Limits::has_infinity) {
      return IsMax ? -Limits::infinity() : Limits::infinity();
    } else {
      return IsMax ? Limits::min() : Limits::max();
    }
  }
};

template <class T>
using TotalOf = std::conditional_t<std::is_integral_v<T>, int64_t, double>;

template <class R, class T>
TotalOf<T> Step(TotalOf<T> total, T element) {
  return R::Combine::Apply(total, R::Term(static_cast<TotalOf<T>>(element)));
}

// Reduces each of `rows` adjacent rows to one total.
template <class R, class T>
void ReduceRows(const void* input, int64_t rows, int64_t length, void* output) {
  using Total = TotalOf<T>;
  for (int64_t row = 0; row < rows; ++row) {
    const T* data = static_cast<const T*>(input) + (row * length);
    Total total = R::template Identity<Total>();
    int64_t done = 0;
    if (length >= kLanes) {
      std::array<Total, kLanes> lanes;
      lanes.fill(total);
      for (; done + kLanes <= length; done += kLanes) {
#pragma omp simd
        for (int64_t i = 0; i < kLanes; ++i) lanes[i] = Step<R>(lanes[i], data[done + i]);
      }
      constexpr int64_t kQuarter = kLanes / 4;
      const auto pair = [&](int64_t i) { return R::Combine::Apply(lanes[i], lanes[i + kQuarter]); };
#pragma omp simd
      for (int64_t i = 0; i < kQuarter; ++i) {
        lanes[i] = R::Combine::Apply(pair(i), pair(i + (2 * kQuarter)));
      }
      for (int64_t i = 0; i < kQuarter; ++i) total = R::Combine::Apply(total, lanes[i]);
    }
    for (; done < length; ++done) total = Step<R>(total, data[done]);
    static_cast<Total*>(output)[row] = total;
  }
}

// Combines `rows` rows, which start `stride` elements apart, into `columns` running totals.
template <class R, class T>
void ReduceColumns(const void* input, int64_t rows, int64_t stride, int64_t columns, void* output) {
  auto* totals = static_cast<TotalOf<T>*>(output);
  for (int64_t row = 0; row < rows; ++row) {
    const T* data = static_cast<const T*>(input) + (row * stride);
#pragma omp simd
    for (int64_t i = 0; i < columns; ++i) totals[i] = Step<R>(totals[i], data[i]);
  }
}

struct Loops {
  DType input;
  DType total;
  void (*rows)(const void*, int64_t, int64_t, void*);
  void (*columns)(const void*, int64_t, int64_t, int64_t, void*);
  void (*reset)(void* totals, int64_t count);
};

template <class Total, class R>
void Reset(void* totals, int64_t count) {
  std::fill_n(static_cast<Total*>(totals), count, R::template Identity<Total>());
}

template <class R, class T>
Loops LoopsOf() {
  using Total = TotalOf<T>;
  if constexpr (std::is_same_v<T, float> || (std::is_same_v<T, double> && std::is_same_v<R, Sum>)) {
    return {kDTypeOf<T>, kDTypeOf<Total>, Vectorized<ReduceRows<R, T>>(),
            Vectorized<ReduceColumns<R, T>>(), Reset<Total, R>};
  } else {
    return {kDTypeOf<T>, kDTypeOf<Total>, ReduceRows<R, T>, ReduceColumns<R, T>, Reset<Total, R>};
  }
}

// The loops that read the elements, and those that combine their totals.
struct Reducer {
  Loops first;
  Loops rest;
};

template <class First, class Rest = First>
Reducer ReducerOf(DType dtype) {
  if (!IsFloat(dtype)) return {LoopsOf<First, int64_t>(), LoopsOf<Rest, int64_t>()};
  return {dtype == DType::kFloat64 ? LoopsOf<First, double>() : LoopsOf<First, float>(),
          LoopsOf<Rest, double>()};
}

Reducer ReducerFor(Reduction reduction, DType dtype) {
  switch (reduction) {
    case Reduction::kSum:
    case Reduction::kMean:
      return ReducerOf<Sum>(dtype);
    case Reduction::kProduct:
      return ReducerOf<Product>(dtype);
    case Reduction::kNanSum:
      return ReducerOf<SkippingNan<Sum>, Sum>(dtype);
    case Reduction::kNanProduct:
      return ReducerOf<SkippingNan<Product>, Product>(dtype);
    case Reduction::kMax:
      return ReducerOf<Extreme<true>>(dtype);
    case Reduction::kMin:
      return ReducerOf<Extreme<false>>(dtype);
    case Reduction::kNorm1:
      return ReducerOf<Of<math::Abs>, Sum>(dtype);
    case Reduction::kNorm2:
      break;
  }
  return ReducerOf<Of<math::Square>, Sum>(IsFloat(dtype) ? dtype : DType::kFloat64);
}

// Totals of either type.
using Totals = std::array<int64_t, kTileColumns>;

// One level of the tree. It sees its input as (outer, length, inner), cuts the middle axis into
// chunks and reduces each, which gives totals of shape (outer, chunks, inner).
class Pass {
 public:
  Pass(const Reducer& reducer, const Tensor& input, int axis)
      : reducer_(reducer),
        data_(static_cast<const std::byte*>(input.address)),
        width_(ElementSize(input.dtype)),
        convert_(input.dtype == reducer.first.input
                     ? nullptr
                     : ConverterFor(input.dtype, reducer.first.input)),
        outer_(input.shape.Size(0, axis)),
        length_(input.shape[axis]),
        inner_(input.shape.Size(axis + 1, input.shape.rank())),
        fold_(std::max<int64_t>(1, 4 * kLanes / inner_)),
        chunk_(inner_ == 1 ? kRowChunk : TileRows(input.dtype) * fold_) {}

  int64_t chunks() const { return DivideUp(length_, chunk_); }

  void Run(int64_t* totals) const {
    const int64_t tiles = DivideUp(inner_, kTileColumns);
    const int64_t work = std::min(length_, chunk_) * std::min(inner_, kTileColumns);
    ParallelFor(outer_ * chunks() * tiles, work, [&](int64_t begin, int64_t end) {
      if (inner_ == 1 && chunks() == 1 && convert_ == nullptr) {
        reducer_.first.rows(At(begin * length_), end - begin, length_, totals + begin);
        return;
      }
      for (int64_t task = begin; task < end; ++task) {
        const int64_t slot = task / tiles;
        const int64_t column = task % tiles * kTileColumns;
        const int64_t row = slot % chunks() * chunk_;
        const int64_t start = (((slot / chunks() * length_) + row) * inner_) + column;
        const int64_t rows = std::min(chunk_, length_ - row);
        if (inner_ == 1) {
          ReduceRow(start, rows, totals + slot);
        } else {
          ReduceTile(start, rows, std::min(kTileColumns, inner_ - column),
                     totals + (slot * inner_) + column);
        }
      }
    });
  }

 private:
  const std::byte* At(int64_t index) const { return data_ + (index * width_); }

  void ReduceRow(int64_t start, int64_t length, int64_t* total) const {
    std::array<int64_t, kRowChunk> widened;
    if (convert_ != nullptr) convert_(At(start), widened.data(), length);
    reducer_.first.rows(convert_ != nullptr ? static_cast<const void*>(widened.data()) : At(start),
                        1, length, total);
  }

  void Accumulate(int64_t start, int64_t rows, int64_t stride, int64_t columns,
                  int64_t* totals) const {
    if (convert_ == nullptr) {
      reducer_.first.columns(At(start), rows, stride, columns, totals);
      return;
    }
    Totals widened;
    for (int64_t row = 0; row < rows; ++row) {
      convert_(At(start + (row * stride)), widened.data(), columns);
      reducer_.first.columns(widened.data(), 1, 0, columns, totals);
    }
  }

  void ReduceTile(int64_t start, int64_t rows, int64_t columns, int64_t* totals) const {
    reducer_.first.reset(totals, columns);
    // Narrow rows would leave vectors part empty, so `fold_` of them are read as one.
    const int64_t folded = fold_ > 1 && rows >= 4 * fold_ ? rows / fold_ : 0;
    if (folded > 0) {
      alignas(64) Totals wide;
      reducer_.first.reset(wide.data(), fold_ * inner_);
      Accumulate(start, folded, fold_ * inner_, fold_ * inner_, wide.data());
      reducer_.rest.columns(wide.data(), fold_, inner_, inner_, totals);
    }
    Accumulate(start + (folded * fold_ * inner_), rows - (folded * fold_), inner_, columns, totals);
  }

  const Reducer& reducer_;
  const std::byte* data_;
  int64_t width_;
  ConvertLoop convert_;
  int64_t outer_;
  int64_t length_;
  int64_t inner_;
  int64_t fold_;
  int64_t chunk_;
};

// Returns the totals, which have the dtype `reducer.rest.total`.
storage::Buffer ReduceToTotals(Reducer reducer, const Tensor& input, const Shape& output,
                               Scratch scratch) {
  storage::Buffer held;
  if (input.size() == 0) {
    held = scratch.Take<int64_t>(output.size());
    reducer.first.reset(held.data(), output.size());
    return held;
  }
  Tensor current = input.Reshaped(AlternatingShape(input.shape, output));
  while (held.data() == nullptr || current.size() > output.size()) {
    // The longest axis first leaves the fewest totals.
    const int axis = LongestReducedAxis(current.shape);
    const Pass pass(reducer, current, axis);
    current.shape[axis] = pass.chunks();
    storage::Buffer next = scratch.Take<int64_t>(current.size());
    pass.Run(next.data<int64_t>());
    held = std::move(next);
    current = {held.data(), current.shape, reducer.rest.total};
    reducer.first = reducer.rest;
  }
  return held;
}

// Whether the squares of float64 elements may have overflowed or lost digits to underflow.
bool SquaresLeftRange(const Tensor& sums) {
  const double* data = sums.data<double>();
  return std::any_of(data, data + sums.size(),
                     [](double sum) { return sum < 1e-290 || std::isinf(sum); });
}

}  // namespace

Shape AlternatingShape(const Shape& input, const Shape& output) {
  Dims sizes = {1};
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (input[axis] == 1) continue;
    const bool last_is_reduced = sizes.size() % 2 == 0;
    if ((output[axis] == 1) != last_is_reduced) sizes.push_back(1);
    sizes.back() *= input[axis];
  }
  if (sizes.size() == 1) sizes.push_back(1);
  return sizes;
}

int LongestReducedAxis(const Shape& alternating) {
  int longest = 1;
  for (int axis = 3; axis < alternating.rank(); axis += 2) {
    if (alternating[axis] > alternating[longest]) longest = axis;
  }
  return longest;
}

void Reduce(Reduction reduction, const Tensor& input, const Tensor& output, Scratch scratch) {
  if (output.size() == 0) return;
  const Reducer reducer = ReducerFor(reduction, input.dtype);
  storage::Buffer buffer = ReduceToTotals(reducer, input, output.shape, scratch);
  Tensor totals = {buffer.data(), output.shape, reducer.rest.total};
  // The mean of bools is true unless it is 0, so it must not be rounded down on the way.
  if (reduction == Reduction::kMean && output.dtype != DType::kBool) {
    Constant count(Scalar::Integer(input.size() / output.size()), totals.dtype);
    Map<math::Divide>(totals, totals, count.tensor());
  } else if (reduction == Reduction::kNorm2) {
    if (input.dtype == DType::kFloat64 && SquaresLeftRange(totals)) {
      const Loops hypot = LoopsOf<Rule<math::Hypot, 0>, double>();
      buffer = ReduceToTotals({hypot, hypot}, input, output.shape, scratch);
      totals.address = buffer.data();
    } else {
      Map<math::Sqrt>(totals, totals);
    }
  }
  Copy(totals, output);
}

}  // namespace mxnet::cpu

#include "kernel/cpu/tiled/winograd_transforms.h"

#include <array>

#include "kernel/cpu/highway_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/cpu/tiled/winograd_transforms.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include "kernel/cpu/tiled/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

constexpr int64_t kFullWidth = int64_t{kPanelVectors} * kLanes;  // Of a panel.
constexpr int64_t kCacheLine = 16;                               // In elements.
constexpr int64_t kSumsPerTile = SumsPerTile(kFullWidth);

template <size_t kCount>
using Vectors = std::array<Vector, kCount>;

// factor * value + addend
HWY_INLINE Vector Fma(float factor, Vector value, Vector addend) {
  return hn::MulAdd(Splat(factor), value, addend);
}

constexpr float Power(float base, size_t exponent) {
  return exponent == 0 ? 1 : base * Power(base, exponent - 1);
}

// Each algorithm has five maps along one axis: of inputs, filters and outputs, and for 3 taps the
// transposes of the last two. A filter is just evaluated at the points, since that may be done at
// every use. The divisors of the interpolation are in Output and in FilterGradient.
template <size_t kSide>
struct Algorithm;

template <>
struct Algorithm<4> {
  static constexpr std::array<float, 3> kPoints = {0, 1, -1};  // And infinity.

  HWY_INLINE static Vectors<4> Input(const Vectors<4>& d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
  }
  template <size_t kTaps>
  HWY_INLINE static Vectors<4> Filter(const Vectors<kTaps>& g) {
    const Vector even = g[0] + g[2];
    return {g[0], even + g[1], even - g[1], g[2]};
  }
  template <size_t kTile>
  HWY_INLINE static Vectors<kTile> Output(const Vectors<4>& m) {
    return {Fma(0.5F, m[1] + m[2], m[0]), Fma(0.5F, m[1] - m[2], m[3])};
  }
  HWY_INLINE static Vectors<4> OutputGradient(const Vectors<2>& y) {
    return {y[0], y[0] + y[1], y[0] - y[1], y[1]};
  }
  HWY_INLINE static Vectors<3> FilterGradient(const Vectors<4>& u) {
    const Vector sum = u[1] + u[2];
    return {Fma(0.5F, sum, u[0]), (u[1] - u[2]) * Splat(0.5F), Fma(0.5F, sum, u[3])};
  }
};

// Interpolates at 0, a, -a, b, -b and infinity. Points this close to each other's reciprocals keep
// every coefficient near 1, and so round less than 1 and 2 would. Their powers are exact.
template <>
struct Algorithm<6> {
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kAA = kA * kA;
  static constexpr float kBB = kB * kB;
  static constexpr std::array<float, 5> kPoints = {0, kA, -kA, kB, -kB};
  // 1 over the product of a point's distances to the others.
  static constexpr float kAtZero = 1 / (kAA * kBB);
  static constexpr float kAtA = 1 / (2 * kAA * (kAA - kBB));
  static constexpr float kAtB = 1 / (2 * kBB * (kBB - kAA));

  HWY_INLINE static Vectors<6> Input(const Vectors<6>& d) {
    const Vector even_a = Fma(-kBB, d[2], d[4]);
    const Vector odd_a = Fma(-kBB, d[1], d[3]);
    const Vector even_b = Fma(-kAA, d[2], d[4]);
    const Vector odd_b = Fma(-kAA, d[1], d[3]);
    return {Fma(kAA * kBB, d[0], Fma(-kAA - kBB, d[2], d[4])),
            Fma(kA, odd_a, even_a),
            Fma(-kA, odd_a, even_a),
            Fma(kB, odd_b, even_b),
            Fma(-kB, odd_b, even_b),
            Fma(kAA * kBB, d[1], Fma(-kAA - kBB, d[3], d[5]))};
  }
  template <size_t kTaps>
  HWY_INLINE static Vectors<6> Filter(const Vectors<kTaps>& g) {
    Vectors<6> u = {g[0], g[0], g[0], g[0], g[0], g[kTaps - 1]};
#pragma GCC unroll 2
    for (size_t i = 1; i < 5; i += 2) {
      const float square = kPoints[i] * kPoints[i];
      Vector even = Fma(square, g[2], g[0]);
      Vector odd = g[1];
      if constexpr (kTaps > 3) odd = Fma(square, g[3], odd);
      if constexpr (kTaps > 4) even = Fma(square * square, g[4], even);
      u[i] = Fma(kPoints[i], odd, even);
      u[i + 1] = hn::NegMulAdd(Splat(kPoints[i]), odd, even);
    }
    return u;
  }
  template <size_t kTile>
  HWY_INLINE static Vectors<kTile> Output(const Vectors<6>& m) {
    const Vectors<2> at_a = {m[1] + m[2], m[1] - m[2]};
    const Vectors<2> at_b = {m[3] + m[4], m[3] - m[4]};
    Vectors<kTile> y;
#pragma GCC unroll 4
    for (size_t i = 0; i < kTile; ++i) {
      const float weight = kAtB * Power(kB, i);
      y[i] = i + 1 == kTile ? Fma(weight, at_b[i % 2], m[5]) : at_b[i % 2] * Splat(weight);
      y[i] = Fma(kAtA * Power(kA, i), at_a[i % 2], y[i]);
    }
    y[0] = Fma(kAtZero, m[0], y[0]);
    return y;
  }
  HWY_INLINE static Vectors<6> OutputGradient(const Vectors<4>& y) {
    const Vector even_a = Fma(kAA, y[2], y[0]);
    const Vector odd_a = Fma(kAA, y[3], y[1]);
    const Vector even_b = Fma(kBB, y[2], y[0]);
    const Vector odd_b = Fma(kBB, y[3], y[1]);
    return {y[0],
            Fma(kA, odd_a, even_a),
            Fma(-kA, odd_a, even_a),
            Fma(kB, odd_b, even_b),
            Fma(-kB, odd_b, even_b),
            y[3]};
  }
  HWY_INLINE static Vectors<3> FilterGradient(const Vectors<6>& u) {
    const Vector even_a = u[1] + u[2];
    const Vector even_b = u[3] + u[4];
    return {Fma(kAtZero, u[0], Fma(kAtA, even_a, even_b * Splat(kAtB))),
            Fma(kAtA * kA, u[1] - u[2], (u[3] - u[4]) * Splat(kAtB * kB)),
            Fma(kAtA * kAA, even_a, Fma(kAtB * kBB, even_b, u[5]))};
  }
};

// Applies `kMap` along both axes of the square that `load(i)` gives in row-major order, and passes
// the resulting square to `store(i, value)`.
template <size_t kIn, size_t kOut, Vectors<kOut> (*kMap)(const Vectors<kIn>&), class Load,
          class Store>
HWY_INLINE void MapSquare(const Load& load, const Store& store) {
  std::array<Vectors<kIn>, kOut> half;
#pragma GCC unroll 6
  for (size_t column = 0; column < kIn; ++column) {
    Vectors<kIn> line;
#pragma GCC unroll 6
    for (size_t row = 0; row < kIn; ++row) line[row] = load((row * kIn) + column);
    const Vectors<kOut> mapped = kMap(line);
#pragma GCC unroll 6
    for (size_t row = 0; row < kOut; ++row) half[row][column] = mapped[row];
  }
#pragma GCC unroll 6
  for (size_t row = 0; row < kOut; ++row) {
    const Vectors<kOut> mapped = kMap(half[row]);
#pragma GCC unroll 6
    for (size_t column = 0; column < kOut; ++column) store((row * kOut) + column, mapped[column]);
  }
}

// Calls `body(column, access)` for each vector of a row.
template <class Body>
HWY_INLINE void ForEachVector(int64_t width, const Body& body) {
  int64_t column = 0;
  for (; column + kLanes <= width; column += kLanes) body(column, Whole());
  if (column < width) body(column, Part{static_cast<size_t>(width - column)});
}

// Into the level 1 cache. The place may lie outside the array.
HWY_INLINE void FetchAhead(const float* values, int64_t offset) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(values) + (offset * sizeof(float));
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

// Where the pixels of a tile's square are, among the inputs or the outputs.
template <size_t kSide>
class Place {
 public:
  HWY_INLINE Place(const TileCursor& at, const TileBlock& block, bool is_input)
      : pixel_step_(block.channels) {
    const TileGrid& grid = at.grid;
    const int64_t top = at.top - (is_input ? grid.y.pad : 0);
    const int64_t left = at.left - (is_input ? grid.x.pad : 0);
    const int64_t height = is_input ? grid.y.input : grid.y.output;
    const int64_t width = is_input ? grid.x.input : grid.x.output;
    line_step_ = width * pixel_step_;
    corner_ =
        (((at.image * height) + top) * line_step_) + (left * pixel_step_) + block.first_channel;
    const auto clamp = [](int64_t index) { return std::clamp<int64_t>(index, 0, kSide); };
    const auto bits = [](int64_t count) { return (uint64_t{1} << count) - 1; };
    const uint64_t columns = bits(clamp(width - left)) & ~bits(clamp(-left));
    const uint64_t rows = bits(clamp(height - top) * kSide) & ~bits(clamp(-top) * kSide);
    inside_ = rows & (columns * (bits(kSide * kSide) / bits(kSide)));  // Repeated for each row.
  }

  // Pixels are counted in row-major order.
  HWY_INLINE bool IsInside(size_t pixel) const { return ((inside_ >> pixel) & 1) != 0; }
  HWY_INLINE int64_t Offset(size_t pixel) const {
    return corner_ + (pixel / kSide * line_step_) + (pixel % kSide * pixel_step_);
  }
  // Fetches a cache line this many elements past each pixel, be it inside the images or not.
  HWY_INLINE void Fetch(const float* images, int64_t shift) const {
#pragma GCC unroll 16
    for (size_t i = 0; i < kSide * kSide; ++i) FetchAhead(images, Offset(i) + shift);
  }

 private:
  int64_t pixel_step_;
  int64_t line_step_;
  int64_t corner_;
  uint64_t inside_;
};

template <size_t kIn, size_t kOut, Vectors<kOut> (*kMap)(const Vectors<kIn>&)>
void ImagesToPlanes(const TileGrid& grid, const TileBlock& block, const float* images,
                    const float* zeros, const Planes& planes) {
  const int64_t step = planes.step;
  const int64_t spread = planes.vector_step != 0 ? planes.vector_step / kLanes : 1;
  TileCursor at(grid, block.first_tile);
  for (int64_t tile = 0; tile < block.tiles; ++tile, at.Advance()) {
    const Place<kIn> place(at, block, /*is_input=*/kIn == kOut);
    std::array<const float*, kIn * kIn> pixels;
#pragma GCC unroll 36
    for (size_t i = 0; i < kIn * kIn; ++i) {
      pixels[i] = place.IsInside(i) ? images + place.Offset(i) : zeros;
    }
    float* const row = planes.data + (tile * planes.stride);
    const auto transform = [&](int64_t column, auto access) HWY_ATTR {
      float* to = row + (column * spread);
      const auto store = [&](size_t /*i*/, Vector value) HWY_ATTR {
        // Each store here opens a cache line, and stores that miss wait for each other.
        if constexpr (kLanes == kCacheLine) FetchAhead(to, kLanes * spread);
        Whole().Store(value, to);
        to += step;
      };
      MapSquare<kIn, kOut, kMap>([&](size_t i) HWY_ATTR { return access.Load(pixels[i] + column); },
                                 store);
    };
    // Nothing reads the padding of inputs that lie side by side, so the last vector can overlap the
    // one before it. That is faster than to load a part of one.
    const bool overlaps = kIn == kOut && spread == 1 && block.width > kLanes;
    const int64_t last = overlaps ? block.width - kLanes : block.width;
    ForEachVector(overlaps ? RoundUp(block.width, kLanes) : block.width,
                  [&](int64_t column, auto access)
                      HWY_ATTR { transform(std::min(column, last), access); });
  }
}

// Stays zero unless it meets an infinity or a NaN.
class FiniteCheck {
 public:
  HWY_INLINE FiniteCheck() : total_(Splat(0)) {}
  HWY_INLINE void Add(Vector values) { total_ = Fma(0, values, total_); }
  HWY_INLINE bool passed() const { return hn::AllFalse(Floats(), hn::IsNaN(total_)); }

 private:
  Vector total_;
};

template <size_t kSide, size_t kTile>
bool PlanesToImages(const TileGrid& grid, const TileBlock& block, const float* sums,
                    const Epilogue& epilogue, float* images) {
  FiniteCheck check;
  TileCursor at(grid, block.first_tile);
  for (int64_t tile = 0; tile < block.tiles; ++tile, at.Advance()) {
    const Place<kTile> place(at, block, /*is_input=*/false);
    const float* const row = sums + (tile * kSumsPerTile);
    ForEachVector(block.width, [&](int64_t column, auto access) HWY_ATTR {
      const Finisher finisher(epilogue, block.first_channel + column, access);
      if (column % kCacheLine == 0) {
        const int64_t beside = column + (kTile * block.channels);  // For the next tile.
        place.Fetch(images, beside);
        if (epilogue.residual != nullptr) place.Fetch(epilogue.residual, beside);
      }
      Vector total = Splat(0);
      MapSquare<kSide, kTile, Algorithm<kSide>::template Output<kTile>>(
          [&](size_t i) HWY_ATTR { return Whole().Load(row + (i * kFullWidth) + column); },
          [&](size_t i, Vector value) HWY_ATTR {
            total = total + value;
            if (place.IsInside(i)) finisher.Store(value, images, place.Offset(i) + column);
          });
      check.Add(total);
    });
  }
  return check.passed();
}

template <size_t kSide, size_t kTaps>
void FiltersToPlanes(size_t row, const float* packed, int64_t channels, const Planes& planes) {
  const int64_t stride = planes.stride;
  const int64_t step = planes.step;
  const int64_t line = kTaps * stride;
  // `down(top)` evaluates a column of taps at the row's point.
  const auto transform = [&](const auto& down) HWY_ATTR {
    float* const data = planes.data;
    for (int64_t column = 0; column < stride; column += kLanes) {
      const float* from = packed + column;
      float* to = data + column;
      for (int64_t channel = 0; channel < channels; ++channel, from += kTaps * line, to += stride) {
        Vectors<kTaps> taps;
#pragma GCC unroll 5
        for (size_t i = 0; i < kTaps; ++i) taps[i] = down(from + (i * stride));
        const Vectors<kSide> values = Algorithm<kSide>::Filter(taps);
#pragma GCC unroll 6
        for (size_t i = 0; i < kSide; ++i) Whole().Store(values[i], to + (i * step));
      }
    }
  };
  if (row == 0 || row == kSide - 1) {
    const int64_t offset = row == 0 ? 0 : (kTaps - 1) * line;
    transform([&](const float* top) HWY_ATTR { return Whole().Load(top + offset); });
    return;
  }
  const float point = Algorithm<kSide>::kPoints[row];
  transform([&](const float* top) HWY_ATTR {
    Vector value = Whole().Load(top + ((kTaps - 1) * line));
#pragma GCC unroll 4
    for (int i = kTaps - 2; i >= 0; --i) value = Fma(point, value, Whole().Load(top + (i * line)));
    return value;
  });
}

template <size_t kTile>
bool PlanesToFilters(const Planes& planes, int64_t channels, bool accumulates, float* packed) {
  const auto [data, stride, step, vector_step] = planes;
  FiniteCheck check;
  for (int64_t channel = 0; channel < channels; ++channel, packed += 9 * stride) {
    for (int64_t column = 0; column < stride; column += kLanes) {
      const float* const from = data + (channel * stride) + column;
      Vector total = Splat(0);
      MapSquare<kTile + 2, 3, Algorithm<kTile + 2>::FilterGradient>(
          [&](size_t i) HWY_ATTR { return Whole().Load(from + (i * step)); },
          [&](size_t i, Vector value) HWY_ATTR {
            float* const to = packed + (i * stride) + column;
            total = total + value;
            Whole().Store(accumulates ? value + Whole().Load(to) : value, to);
          });
      check.Add(total);
    }
  }
  return check.passed();
}

// One row of planes, for one group of tiles and some channels.
template <int kRow>
HWY_INLINE void MultiplyRow(const FewTiles& product, int64_t channels, bool is_first,
                            uintptr_t& prefetch, uintptr_t prefetch_step) {
  constexpr int kGroup = FewTiles::kGroup;
  constexpr std::array<float, 5> kPoints = Algorithm<6>::kPoints;
  constexpr int kRowOffset = kRow * 6 * kGroup * kLanes;
  const auto stored = [first = product.sums](int i) {
    return first + (((kRow * 6) + (i / kGroup)) * kFullWidth) + (i % kGroup * kSumsPerTile);
  };
  Vector sums[6 * kGroup];
#pragma GCC unroll 24
  for (int i = 0; i < 6 * kGroup; ++i) {
    sums[i] = is_first ? Splat(0) : Whole().Load(stored(i));
  }
  const float* filter = product.filters;
  const float* block = product.inputs + kRowOffset;
  for (; channels > 0; channels -= kLanes, block += 36 * kGroup * kLanes) {
    const float* const end = block + std::min<int64_t>(channels, kLanes);
#pragma GCC unroll 1
    for (const float* input = block; input != end; ++input, filter += 9 * kLanes) {
      Prefetch(prefetch);
      Prefetch(prefetch + (prefetch_step / 2));
      prefetch += prefetch_step;
      const auto tap = [&](int column) HWY_ATTR {
        const auto at = [&](int row) HWY_ATTR {
          return Whole().Load(filter + (((3 * row) + column) * kLanes));
        };
        if constexpr (kRow == 0 || kRow == 5) {
          return at(kRow == 0 ? 0 : 2);
        } else {
          return Fma(kPoints[kRow], Fma(kPoints[kRow], at(2), at(1)), at(0));
        }
      };
      const auto add = [&](int plane, Vector transformed) HWY_ATTR {
#pragma GCC unroll 4
        for (int i = plane * kGroup; i < (plane + 1) * kGroup; ++i) {
          sums[i] = hn::MulAdd(Splat(input[i * kLanes]), transformed, sums[i]);
        }
      };
      const Vectors<3> g = {tap(0), tap(1), tap(2)};
      add(0, g[0]);
      add(5, g[2]);
#pragma GCC unroll 2
      for (int plane = 1; plane < 5; plane += 2) {
        const Vector even = Fma(kPoints[plane] * kPoints[plane], g[2], g[0]);
        add(plane, Fma(kPoints[plane], g[1], even));
        add(plane + 1, hn::NegMulAdd(Splat(kPoints[plane]), g[1], even));
      }
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < 6 * kGroup; ++i) Whole().Store(sums[i], stored(i));
}

bool HasRegisters() { return kRegisters >= 32; }

HWY_FLATTEN void MultiplyFewTiles(const FewTiles& product) {
  if constexpr (kRegisters >= 32) {
    constexpr int64_t kChannelsAtOnce = 32;  // Their filters stay in the level 1 cache.
    constexpr int64_t kGroupSize = 36 * FewTiles::kGroup;
    const uintptr_t step = DivideUp(9 * sizeof(Vector), 6 * product.groups);
    for (int64_t first = 0; first < product.channels; first += kChannelsAtOnce) {
      const int64_t channels = std::min(kChannelsAtOnce, product.channels - first);
      FewTiles part = product;
      part.filters += first * 9 * kLanes;
      part.inputs += first * kGroupSize;
      auto prefetch = reinterpret_cast<uintptr_t>(part.filters) + (channels * 9 * sizeof(Vector));
      for (int64_t group = 0; group < product.groups; ++group) {
        [&]<int... kRow>(std::integer_sequence<int, kRow...>) HWY_ATTR {
          (MultiplyRow<kRow>(part, channels, first == 0, prefetch, step), ...);
        }(std::make_integer_sequence<int, 6>());
        part.inputs += RoundUp(product.channels, kLanes) * kGroupSize;
        part.sums += FewTiles::kGroup * kSumsPerTile;
      }
    }
  }
}

// Calls `body<side, tile>()`.
template <class Body>
HWY_INLINE auto ForSizesOf(const TileGrid& grid, const Body& body) {
  if (grid.side() == 4) return body.template operator()<4, 2>();
  if (grid.tile == 2) return body.template operator()<6, 2>();
  if (grid.tile == 3) return body.template operator()<6, 3>();
  return body.template operator()<6, 4>();
}

HWY_FLATTEN void Inputs(const TileGrid& grid, const TileBlock& block, const float* images,
                        const float* zeros, const Planes& planes) {
  if (grid.side() == 4) {
    ImagesToPlanes<4, 4, Algorithm<4>::Input>(grid, block, images, zeros, planes);
  } else {
    ImagesToPlanes<6, 6, Algorithm<6>::Input>(grid, block, images, zeros, planes);
  }
}

HWY_FLATTEN bool Outputs(const TileGrid& grid, const TileBlock& block, const float* sums,
                         const Epilogue& epilogue, float* images) {
  return ForSizesOf(grid, [&]<size_t kSide, size_t kTile>() HWY_ATTR {
    return PlanesToImages<kSide, kTile>(grid, block, sums, epilogue, images);
  });
}

HWY_FLATTEN void Filters(const TileGrid& grid, int64_t row, const float* packed, int64_t channels,
                         const Planes& planes) {
  ForSizesOf(grid, [&]<size_t kSide, size_t kTile>() HWY_ATTR {
    FiltersToPlanes<kSide, kSide - kTile + 1>(row, packed, channels, planes);
  });
}

HWY_FLATTEN void OutputGradients(const TileGrid& grid, const TileBlock& block, const float* images,
                                 const float* zeros, const Planes& planes) {
  if (grid.tile == 2) {
    ImagesToPlanes<2, 4, Algorithm<4>::OutputGradient>(grid, block, images, zeros, planes);
  } else {
    ImagesToPlanes<4, 6, Algorithm<6>::OutputGradient>(grid, block, images, zeros, planes);
  }
}

HWY_FLATTEN bool FilterGradients(int64_t tile, const Planes& planes, int64_t channels,
                                 bool accumulates, float* packed) {
  return tile == 2 ? PlanesToFilters<2>(planes, channels, accumulates, packed)
                   : PlanesToFilters<4>(planes, channels, accumulates, packed);
}

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mxnet::cpu {

// An odd number of cache lines apart, so that the planes do not compete for the same cache sets.
Planes::Planes(int64_t rows, int64_t row_stride)
    : stride(row_stride), step(RoundUp(rows * row_stride, 32) + 16) {}

void TransformInputs(const TileGrid& grid, const TileBlock& block, const float* images,
                     const float* zeros, const Planes& planes) {
  MXWEAVE_BEST_VERSION(Inputs)(grid, block, images, zeros, planes);
}

bool TransformOutputs(const TileGrid& grid, const TileBlock& block, const float* sums,
                      const Epilogue& epilogue, float* images) {
  return MXWEAVE_BEST_VERSION(Outputs)(grid, block, sums, epilogue, images);
}

void TransformFilters(const TileGrid& grid, int64_t row, const float* packed, int64_t channels,
                      const Planes& planes) {
  MXWEAVE_BEST_VERSION(Filters)(grid, row, packed, channels, planes);
}

bool HasRegistersForFewTiles() { return MXWEAVE_BEST_VERSION(HasRegisters)(); }

void Multiply(const FewTiles& product) { MXWEAVE_BEST_VERSION(MultiplyFewTiles)(product); }

void TransformOutputGradients(const TileGrid& grid, const TileBlock& block, const float* images,
                              const float* zeros, const Planes& planes) {
  MXWEAVE_BEST_VERSION(OutputGradients)(grid, block, images, zeros, planes);
}

bool TransformFilterGradients(int64_t tile, const Planes& planes, int64_t channels,
                              bool accumulates, float* packed) {
  return MXWEAVE_BEST_VERSION(FilterGradients)(tile, planes, channels, accumulates, packed);
}

}  // namespace mxnet::cpu
#endif

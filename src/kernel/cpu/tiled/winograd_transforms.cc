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

template <size_t kCount>
using Vectors = std::array<Vector, kCount>;

// factor * value + addend
HWY_INLINE Vector Fma(float factor, Vector value, Vector addend) {
  return hn::MulAdd(Splat(factor), value, addend);
}

// Each algorithm has five maps along one axis: of inputs, filters and outputs, and the transposes
// of the last two.
template <int kTile>
struct Algorithm;

// Interpolates at 0, 1, -1 and infinity.
template <>
struct Algorithm<2> {
  HWY_INLINE static Vectors<4> Input(const Vectors<4>& d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
  }
  HWY_INLINE static Vectors<4> Filter(const Vectors<3>& g) {
    const Vector even = (g[0] + g[2]) * Splat(0.5F);
    return {g[0], Fma(0.5F, g[1], even), Fma(-0.5F, g[1], even), g[2]};
  }
  HWY_INLINE static Vectors<2> Output(const Vectors<4>& m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]};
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
struct Algorithm<4> {
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kAA = kA * kA;
  static constexpr float kBB = kB * kB;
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
  HWY_INLINE static Vectors<6> Filter(const Vectors<3>& g) {
    const Vector even_a = Fma(kAtA * kAA, g[2], g[0] * Splat(kAtA));
    const Vector even_b = Fma(kAtB * kBB, g[2], g[0] * Splat(kAtB));
    return {g[0] * Splat(kAtZero),         Fma(kAtA * kA, g[1], even_a),
            Fma(-kAtA * kA, g[1], even_a), Fma(kAtB * kB, g[1], even_b),
            Fma(-kAtB * kB, g[1], even_b), g[2]};
  }
  HWY_INLINE static Vectors<4> Output(const Vectors<6>& m) {
    const Vector even_a = m[1] + m[2];
    const Vector odd_a = m[1] - m[2];
    const Vector even_b = m[3] + m[4];
    const Vector odd_b = m[3] - m[4];
    return {m[0] + even_a + even_b, Fma(kA, odd_a, odd_b * Splat(kB)),
            Fma(kAA, even_a, even_b * Splat(kBB)),
            Fma(kAA * kA, odd_a, Fma(kBB * kB, odd_b, m[5]))};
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

constexpr int64_t kOutside = -1;

// Where each pixel of a tile's square is, among the inputs or the outputs.
template <size_t kSide>
HWY_INLINE std::array<int64_t, kSide * kSide> Locate(const TileGrid& grid, const TileBlock& block,
                                                     int64_t index, bool is_input) {
  const int64_t line = (block.first_tile + index) / grid.across;
  const int64_t image = line / grid.down;
  const int64_t top = ((line - (image * grid.down)) * grid.tile) - (is_input ? grid.y.pad : 0);
  const int64_t left =
      ((block.first_tile + index - (line * grid.across)) * grid.tile) - (is_input ? grid.x.pad : 0);
  const int64_t height = is_input ? grid.y.input : grid.y.output;
  const int64_t width = is_input ? grid.x.input : grid.x.output;
  std::array<int64_t, kSide * kSide> offsets;
  int64_t* next = offsets.data();
  for (int64_t y = top; y < top + int64_t{kSide}; ++y) {
    for (int64_t x = left; x < left + int64_t{kSide}; ++x) {
      const bool is_inside = y >= 0 && y < height && x >= 0 && x < width;
      *next++ = is_inside ? (((((image * height) + y) * width) + x) * block.channels) +
                                block.first_channel
                          : kOutside;
    }
  }
  return offsets;
}

template <size_t kIn, size_t kOut, Vectors<kOut> (*kMap)(const Vectors<kIn>&)>
void ImagesToPlanes(const TileGrid& grid, const TileBlock& block, const float* images,
                    const float* zeros, const Planes& planes) {
  const int64_t step = planes.step;
  const int64_t spread = planes.vector_step != 0 ? planes.vector_step / kLanes : 1;
  for (int64_t tile = 0; tile < block.tiles; ++tile) {
    const auto offsets = Locate<kIn>(grid, block, tile, /*is_input=*/kIn == kOut);
    std::array<const float*, kIn * kIn> pixels;
    for (size_t i = 0; i < pixels.size(); ++i) {
      pixels[i] = offsets[i] == kOutside ? zeros : images + offsets[i];
    }
    float* const row = planes.data + (tile * planes.stride);
    ForEachVector(block.width, [&](int64_t column, auto access) HWY_ATTR {
      float* to = row + (column * spread);
      MapSquare<kIn, kOut, kMap>([&](size_t i) HWY_ATTR { return access.Load(pixels[i] + column); },
                                 [&](size_t /*i*/, Vector value) HWY_ATTR {
                                   Whole().Store(value, to);
                                   to += step;
                                 });
    });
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

template <size_t kTile>
bool PlanesToImages(const TileGrid& grid, const TileBlock& block, const Planes& planes,
                    const Epilogue& epilogue, float* images) {
  const int64_t step = planes.step;
  FiniteCheck check;
  for (int64_t tile = 0; tile < block.tiles; ++tile) {
    const auto offsets = Locate<kTile>(grid, block, tile, /*is_input=*/false);
    const float* const row = planes.data + (tile * planes.stride);
    ForEachVector(block.width, [&](int64_t column, auto access) HWY_ATTR {
      const Finisher finisher(epilogue, block.first_channel + column, access);
      Vector total = Splat(0);
      MapSquare<kTile + 2, kTile, Algorithm<kTile>::Output>(
          [&](size_t i) HWY_ATTR { return Whole().Load(row + (i * step) + column); },
          [&](size_t i, Vector value) HWY_ATTR {
            total = total + value;
            if (offsets[i] != kOutside) finisher.Store(value, images, offsets[i] + column);
          });
      check.Add(total);
    });
  }
  return check.passed();
}

template <size_t kTile>
void FiltersToPlanes(const float* packed, int64_t channels, const Planes& planes) {
  const auto [data, stride, step, vector_step] = planes;
  for (int64_t channel = 0; channel < channels; ++channel, packed += 9 * stride) {
    for (int64_t column = 0; column < stride; column += kLanes) {
      float* to = data + (channel * stride) + column;
      MapSquare<3, kTile + 2, Algorithm<kTile>::Filter>(
          [&](size_t i) HWY_ATTR { return Whole().Load(packed + (i * stride) + column); },
          [&](size_t /*i*/, Vector value) HWY_ATTR {
            Whole().Store(value, to);
            to += step;
          });
    }
  }
}

template <size_t kTile>
bool PlanesToFilters(const Planes& planes, int64_t channels, bool accumulates, float* packed) {
  const auto [data, stride, step, vector_step] = planes;
  FiniteCheck check;
  for (int64_t channel = 0; channel < channels; ++channel, packed += 9 * stride) {
    for (int64_t column = 0; column < stride; column += kLanes) {
      const float* const from = data + (channel * stride) + column;
      Vector total = Splat(0);
      MapSquare<kTile + 2, 3, Algorithm<kTile>::FilterGradient>(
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

// One row of planes, for one group of tiles and some channels. The filters' transform is left
// unscaled, which spares a third of its operations; the sums are scaled at the end instead.
template <int kRow>
HWY_INLINE void MultiplyRow(const FewTiles& product, int64_t channels, bool is_first, bool is_last,
                            uintptr_t& prefetch, uintptr_t prefetch_step) {
  using Points = Algorithm<4>;
  constexpr int kGroup = FewTiles::kGroup;
  constexpr std::array<float, 6> kPoints = {0, Points::kA, -Points::kA, Points::kB, -Points::kB, 0};
  constexpr std::array<float, 6> kScales = {Points::kAtZero, Points::kAtA, Points::kAtA,
                                            Points::kAtB,    Points::kAtB, 1};
  constexpr int kRowOffset = kRow * 6 * kGroup * kLanes;
  float* const stored = product.sums + kRowOffset;
  Vector sums[6 * kGroup];
#pragma GCC unroll 24
  for (int i = 0; i < 6 * kGroup; ++i) {
    sums[i] = is_first ? Splat(0) : Whole().Load(stored + (i * kLanes));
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
        if constexpr (kRow == 0 || kRow == 5) return at(kRow == 0 ? 0 : 2);
        return Fma(kPoints[kRow], Fma(kPoints[kRow], at(2), at(1)), at(0));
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
  for (int i = 0; i < 6 * kGroup; ++i) {
    const float scale = is_last ? kScales[kRow] * kScales[i / kGroup] : 1;
    Whole().Store(sums[i] * Splat(scale), stored + (i * kLanes));
  }
}

bool HasRegisters() { return kRegisters >= 32; }

HWY_FLATTEN void MultiplyFewTiles(const FewTiles& product) {
  if constexpr (kRegisters >= 32) {
    constexpr int64_t kChannelsAtOnce = 32;  // Their filters stay in the level 1 cache.
    constexpr int64_t kGroupSize = 36 * FewTiles::kGroup;
    const uintptr_t step = DivideUp(9 * sizeof(Vector), 6 * product.groups);
    for (int64_t first = 0; first < product.channels; first += kChannelsAtOnce) {
      const int64_t channels = std::min(kChannelsAtOnce, product.channels - first);
      const bool is_last = first + channels == product.channels;
      FewTiles part = product;
      part.filters += first * 9 * kLanes;
      part.inputs += first * kGroupSize;
      auto prefetch = reinterpret_cast<uintptr_t>(part.filters) + (channels * 9 * sizeof(Vector));
      for (int64_t group = 0; group < product.groups; ++group) {
        [&]<int... kRow>(std::integer_sequence<int, kRow...>) HWY_ATTR {
          (MultiplyRow<kRow>(part, channels, first == 0, is_last, prefetch, step), ...);
        }(std::make_integer_sequence<int, 6>());
        part.inputs += RoundUp(product.channels, kLanes) * kGroupSize;
        part.sums += kLanes * kGroupSize;
      }
    }
  }
}

HWY_FLATTEN void Inputs(const TileGrid& grid, const TileBlock& block, const float* images,
                        const float* zeros, const Planes& planes) {
  if (grid.tile == 2) ImagesToPlanes<4, 4, Algorithm<2>::Input>(grid, block, images, zeros, planes);
  if (grid.tile == 4) ImagesToPlanes<6, 6, Algorithm<4>::Input>(grid, block, images, zeros, planes);
}

HWY_FLATTEN bool Outputs(const TileGrid& grid, const TileBlock& block, const Planes& planes,
                         const Epilogue& epilogue, float* images) {
  return grid.tile == 2 ? PlanesToImages<2>(grid, block, planes, epilogue, images)
                        : PlanesToImages<4>(grid, block, planes, epilogue, images);
}

HWY_FLATTEN void Filters(int64_t tile, const float* packed, int64_t channels,
                         const Planes& planes) {
  if (tile == 2) FiltersToPlanes<2>(packed, channels, planes);
  if (tile == 4) FiltersToPlanes<4>(packed, channels, planes);
}

HWY_FLATTEN void OutputGradients(const TileGrid& grid, const TileBlock& block, const float* images,
                                 const float* zeros, const Planes& planes) {
  if (grid.tile == 2) {
    ImagesToPlanes<2, 4, Algorithm<2>::OutputGradient>(grid, block, images, zeros, planes);
  } else {
    ImagesToPlanes<4, 6, Algorithm<4>::OutputGradient>(grid, block, images, zeros, planes);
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

bool TransformOutputs(const TileGrid& grid, const TileBlock& block, const Planes& planes,
                      const Epilogue& epilogue, float* images) {
  return MXWEAVE_BEST_VERSION(Outputs)(grid, block, planes, epilogue, images);
}

void TransformFilters(int64_t tile, const float* packed, int64_t channels, const Planes& planes) {
  MXWEAVE_BEST_VERSION(Filters)(tile, packed, channels, planes);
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

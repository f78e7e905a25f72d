// Vectors of channels, for the kernels in this folder. Highway includes this once for each target.
#if defined(MXWEAVE_KERNEL_CPU_TILED_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef MXWEAVE_KERNEL_CPU_TILED_LANES_INL_H_
#undef MXWEAVE_KERNEL_CPU_TILED_LANES_INL_H_
#else
#define MXWEAVE_KERNEL_CPU_TILED_LANES_INL_H_
#endif

#include <hwy/highway.h>

#include <array>

#include "kernel/cpu/tiled/epilogue.h"

HWY_BEFORE_NAMESPACE();
namespace mxnet::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Floats()));

HWY_INLINE Vector Splat(float value) { return hn::Set(Floats(), value); }

constexpr int kRegisters = (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3) || HWY_ARCH_ARM_A64 ? 32 : 16;
// A product's sums, a row of its panel and one element of its left matrix must all fit in them.
constexpr int kPanelVectors = kRegisters / 8;

// In place and in the order written. GCC otherwise shuffles the sums of an unrolled loop between
// registers, and runs out of them.
HWY_INLINE void AddProduct(Vector left, Vector right, Vector& sum) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
#else
  sum = hn::MulAdd(left, right, sum);
#endif
}

// Into the level 2 cache. The address is a number, because it may lie past the end of an array.
HWY_INLINE void Prefetch(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

// The two ways to reach memory: a whole vector, or the first lanes of one.
struct Whole {
  HWY_INLINE Vector Load(const float* from) const { return hn::LoadU(Floats(), from); }
  HWY_INLINE void Store(Vector values, float* to) const { hn::StoreU(values, Floats(), to); }
};

struct Part {
  size_t count;

  HWY_INLINE Vector Load(const float* from) const { return hn::LoadN(Floats(), from, count); }
  HWY_INLINE void Store(Vector values, float* to) const { hn::StoreN(values, Floats(), to, count); }
};

using Square = std::array<Vector, kLanes>;

HWY_INLINE void Transpose(Square& square) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    Square next;
#pragma GCC unroll 8
    for (int i = 0; i < kLanes / 2; ++i) {
      next[i] = hn::ConcatEven(Floats(), square[(2 * i) + 1], square[2 * i]);
      next[i + (kLanes / 2)] = hn::ConcatOdd(Floats(), square[(2 * i) + 1], square[2 * i]);
    }
    square = next;
  }
#endif
}

// An epilogue, for one vector of columns.
template <class Access>
class Finisher {
 public:
  HWY_INLINE Finisher(const Epilogue& epilogue, int64_t column, Access access)
      : scale_(epilogue.scale != nullptr ? access.Load(epilogue.scale + column) : Splat(1)),
        shift_(epilogue.shift != nullptr ? access.Load(epilogue.shift + column) : Splat(0)),
        low_(Splat(epilogue.low)),
        high_(Splat(epilogue.high)),
        residual_(epilogue.residual),
        access_(access) {}

  HWY_INLINE Vector scale() const { return scale_; }
  HWY_INLINE Vector shift() const { return shift_; }

  HWY_INLINE void Store(Vector values, float* result, int64_t offset) const {
    StoreScaled(hn::MulAdd(values, scale_, shift_), result, offset);
  }

  // For values that have their scale and shift already.
  HWY_INLINE void StoreScaled(Vector values, float* result, int64_t offset) const {
    if (residual_ != nullptr) values = hn::Add(values, access_.Load(residual_ + offset));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
    values = hn::Min(high_, hn::Max(low_, values));  // These give their second operand for a NaN.
#else
    values = hn::IfThenElse(hn::Lt(values, low_), low_, values);
    values = hn::IfThenElse(hn::Gt(values, high_), high_, values);
#endif
    access_.Store(values, result + offset);
  }

 private:
  Vector scale_;
  Vector shift_;
  Vector low_;
  Vector high_;
  const float* residual_;
  Access access_;
};

}  // namespace mxnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

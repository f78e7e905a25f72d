#include "kernel/cpu/f16c.h"

#include "base/features.h"
#include "base/settings.h"
#include "kernel/cpu/vectorize.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace mxnet::cpu {

#ifdef __x86_64__
namespace {

constexpr int64_t kLanes = 8;

[[gnu::target("avx,f16c")]] void Widen(const void* source, void* target, int64_t count) {
  const auto* from = static_cast<const Float16*>(source);
  auto* to = static_cast<float*>(target);
  const auto one_by_one = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) to[i] = static_cast<float>(from[i]);
  };
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const __m256 wide =
        _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i)));
    _mm256_storeu_ps(to + i, wide);
    // The instruction makes a signalling NaN quiet. Float16, like NumPy, keeps its bits.
    if (_mm256_movemask_ps(_mm256_cmp_ps(wide, wide, _CMP_UNORD_Q)) != 0) [[unlikely]] {
      one_by_one(i, i + kLanes);
    }
  }
  one_by_one(i, count);
}

[[gnu::target("avx,f16c")]] void Narrow(const void* source, void* target, int64_t count) {
  const auto* from = static_cast<const float*>(source);
  auto* to = static_cast<Float16*>(target);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
  }
  for (; i < count; ++i) to[i] = Float16(from[i]);
}

}  // namespace

ConvertLoop F16cConverterFor(DType from, DType to) {
  const bool widens = from == DType::kFloat16 && to == DType::kFloat32;
  const bool narrows = from == DType::kFloat32 && to == DType::kFloat16;
  if (!(widens || narrows) || !HasF16c()) return nullptr;
  if (static_cast<Isa>(GetSetting(Setting::kMaxCpuIsa)) == Isa::kBaseline) return nullptr;
  return widens ? Widen : Narrow;
}
#else
ConvertLoop F16cConverterFor(DType /*from*/, DType /*to*/) { return nullptr; }
#endif

}  // namespace mxnet::cpu

// Plain loops, compiled once for each vector instruction set and picked at run time. The library as
// a whole is built for baseline x86-64.
#pragma once

#include <cstdint>

namespace mxnet::cpu {

enum class Isa : uint8_t { kBaseline, kAvx2, kAvx512 };

// The widest that both the processor and MXNET_MAX_CPU_ISA allow.
Isa ActiveIsa();

// The target_clones attribute would do this too, but Clang refuses it on templates, its resolvers
// crash under ThreadSanitizer, and tests could not reach the narrower versions.
template <auto Loop, class Function = decltype(Loop)>
struct Versions;

template <auto Loop, class Result, class... Args>
struct Versions<Loop, Result (*)(Args...)> {
  [[gnu::flatten]] static Result Baseline(Args... args) { return Loop(args...); }
#ifdef __x86_64__
  [[gnu::flatten, gnu::target("avx2,fma")]] static Result Avx2(Args... args) {
    return Loop(args...);
  }
  [[gnu::flatten, gnu::target("avx512f,avx512vl,avx512bw,avx512dq,fma")]] static Result Avx512(
      Args... args) {
    return Loop(args...);
  }
#endif
};

// The best version of the function `Loop`, with everything that it calls inlined.
template <auto Loop>
auto Vectorized() {
#ifdef __x86_64__
  const Isa isa = ActiveIsa();
  if (isa == Isa::kAvx512) return &Versions<Loop>::Avx512;
  if (isa == Isa::kAvx2) return &Versions<Loop>::Avx2;
#endif
  return &Versions<Loop>::Baseline;
}

}  // namespace mxnet::cpu

#include "base/denormals.h"

#include <optional>
#include <utility>

#include "base/parallel.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace mxnet {
namespace {

#ifdef __x86_64__
constexpr uint64_t kFlushBits = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero.
uint64_t ReadMode() { return _mm_getcsr(); }
void WriteMode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = 1 << 24;  // FPCR's flush-to-zero.
uint64_t ReadMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void WriteMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr uint64_t kFlushBits = 0;
uint64_t ReadMode() { return 0; }
void WriteMode(uint64_t) {}
#endif

// Returns the bits that were there.
uint64_t ExchangeFlushBits(uint64_t bits) {
  const uint64_t mode = ReadMode();
  WriteMode((mode & ~kFlushBits) | bits);
  return mode & kFlushBits;
}

thread_local std::optional<uint64_t> bits_before_team;

}  // namespace

FlushDenormals::FlushDenormals() : before_(ExchangeFlushBits(kFlushBits)) {}
FlushDenormals::~FlushDenormals() { ExchangeFlushBits(before_); }

// GNU's runtime leaves each thread its own mode. LLVM's hands the caller's mode to the team, and
// undoes what the caller changes inside a region. So the caller's is set outside one.
FlushDenormalsInTeam::FlushDenormalsInTeam()
    : before_(ReadMode() & kFlushBits), has_team_(AvailableThreads() > 1 && !bits_before_team) {
  if (has_team_) {
#pragma omp parallel
    bits_before_team = ExchangeFlushBits(kFlushBits);
  }
  ExchangeFlushBits(kFlushBits);
}

FlushDenormalsInTeam::~FlushDenormalsInTeam() {
  ExchangeFlushBits(before_);
  if (!has_team_) return;
  // A thread that the runtime started meanwhile inherited the flush, and has no mode to go back to.
#pragma omp parallel
  ExchangeFlushBits(std::exchange(bits_before_team, std::nullopt).value_or(before_));
}

}  // namespace mxnet

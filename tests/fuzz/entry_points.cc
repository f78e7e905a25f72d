// What libFuzzer calls.
#include <cstddef>
#include <cstdint>

#include "target.h"

namespace {
const mxnet::fuzz::Target* chosen = nullptr;
}

extern "C" {

// Weak, since only the sanitized build has libFuzzer.
[[gnu::weak]] size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  chosen = &mxnet::fuzz::TargetIn(*argc, *argv);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  mxnet::fuzz::Run(*chosen, {reinterpret_cast<const char*>(data), size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  if (chosen->mutate != nullptr && seed % 4 != 0) {
    mxnet::fuzz::Random random(seed);
    std::string input(reinterpret_cast<const char*>(data), size);
    if (chosen->mutate(input, random) && input.size() <= max_size) {
      return input.copy(reinterpret_cast<char*>(data), max_size);
    }
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

}  // extern "C"

// Running our own kernels. Each is a template in a header of device/, which is compiled for the GPU
// at hand when an instance is first launched. A kernel takes one struct, which that header declares
// for the host too:
//
//   Launch("gather.cuh", Instance("TakeRows", dtype), GridFor(count), TakeArgs{...});
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/dtype.h"
#include "base/function_ref.h"
#include "base/lru_cache.h"
#include "engine/cuda/runtime.h"
#include "kernel/cuda/jit/compiler.h"

namespace mxnet::cuda {

constexpr unsigned kBlockThreads = 256;

struct Grid {
  dim3 blocks;
  dim3 threads = {kBlockThreads};
  size_t shared_bytes = 0;
};

// For a kernel that loops over `count` items with GridRange. It has no blocks if there are none.
Grid GridFor(int64_t count);
// For one that gives a block to each item, and loops with BlockRange.
Grid BlockForEach(int64_t count, unsigned threads = kBlockThreads);

// Loaded code, for every GPU of one compute capability.
class Module {
 public:
  explicit Module(Binary binary);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  // Throws if there is no kernel of that symbol.
  cudaKernel_t Find(const std::string& symbol) const;
  const Binary& binary() const { return binary_; }

 private:
  Binary binary_;
  cudaLibrary_t library_ = nullptr;
};

int CurrentCapability();

// On the current stream. A grid without blocks does nothing.
void LaunchKernel(cudaKernel_t kernel, const Grid& grid, void** arguments);

// The start of a source that uses a header of device/.
std::string Preamble(std::string_view header);

// For a generated source of one kernel and one argument. `key` holds all that it depends on, and
// `generate` is called only if that kernel is not loaded yet.
void LaunchGenerated(CacheKey key, FunctionRef<Source()> generate, const Grid& grid,
                     const void* argument);

void LaunchInstance(std::string_view header, const std::string& kernel, const Grid& grid,
                    const void* argument);

template <class Args>
void Launch(std::string_view header, const std::string& kernel, const Grid& grid,
            const Args& args) {
  static_assert(std::is_trivially_copyable_v<Args> && sizeof(Args) <= 4096);
  LaunchInstance(header, kernel, grid, &args);
}

// What device code calls the type that stores `dtype`, and an unsigned one of the same size.
std::string_view DeviceTypeName(DType dtype);
std::string_view WordName(int64_t bytes);

// Such as "Reduce<math::Add,float,4>". An argument is a DType, a bool, an integer, an enum (which
// gives its number) or the text of a type.
template <class... Arguments>
std::string Instance(std::string_view kernel, const Arguments&... arguments) {
  std::string text(kernel);
  char before = '<';
  const auto add = [&]<class T>(const T& argument) {
    text += std::exchange(before, ',');
    if constexpr (std::is_same_v<T, DType>) {
      text += DeviceTypeName(argument);
    } else if constexpr (std::is_same_v<T, bool>) {
      text += argument ? "true" : "false";
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      text += std::to_string(static_cast<int64_t>(argument));
    } else {
      text += argument;
    }
  };
  (add(arguments), ...);
  return text + '>';
}

}  // namespace mxnet::cuda

#include "kernel/cuda/jit/launch.h"

#include <algorithm>

#include "kernel/cuda/jit/element_program.h"

namespace mxnet::cuda {
namespace {

constexpr size_t kMaxLoadedKernels = 4096;
// Several times what a multiprocessor holds at once, so that they all finish at about one time.
constexpr int64_t kThreadsForEachMultiprocessor = 8192;
// More must be asked for.
constexpr size_t kDefaultSharedBytes = 48 << 10;

struct LoadedKernel {
  explicit LoadedKernel(const Source& source)
      : module(Compile(source, CurrentCapability())),
        kernel(module.Find(module.binary().symbols.at(0))) {}

  Module module;
  cudaKernel_t kernel;
};

}  // namespace

Grid GridFor(int64_t count) { return BlockForEach((count + kBlockThreads - 1) / kBlockThreads); }

Grid BlockForEach(int64_t count, unsigned threads) {
  const int64_t most =
      DeviceProperties().multiProcessorCount * kThreadsForEachMultiprocessor / threads;
  return {{static_cast<unsigned>(std::min(count, most))}, {threads}};
}

Module::Module(Binary binary) : binary_(std::move(binary)) {
  Check(cudaLibraryLoadData(&library_, binary_.image.data(), nullptr, nullptr, 0, nullptr, nullptr,
                            0),
        "loading a kernel");
}

Module::~Module() {
  if (!gpu::IsForked()) cudaLibraryUnload(library_);
}

cudaKernel_t Module::Find(const std::string& symbol) const {
  cudaKernel_t kernel = nullptr;
  Check(cudaLibraryGetKernel(&kernel, library_, symbol.c_str()), Text("finding '", symbol, "'"));
  return kernel;
}

int CurrentCapability() { return (10 * DeviceProperties().major) + DeviceProperties().minor; }

void LaunchKernel(cudaKernel_t kernel, const Grid& grid, void** arguments) {
  Require(!ElementProgram::IsAbsorbing(), "this kernel cannot be part of an element-wise chain");
  if (grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0) return;
  if (grid.shared_bytes > kDefaultSharedBytes) {
    Check(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          static_cast<int>(grid.shared_bytes), CurrentDevice()),
          "asking for shared memory");
  }
  Check(cudaLaunchKernel(kernel, grid.blocks, grid.threads, arguments, grid.shared_bytes,
                         CurrentStream()),
        "launching a kernel");
}

std::string Preamble(std::string_view header) {
  return Text("#include \"kernel/cuda/device/", header,
              "\"\nusing namespace mxnet;\nusing namespace mxnet::cuda;\n");
}

void LaunchGenerated(CacheKey key, FunctionRef<Source()> generate, const Grid& grid,
                     const void* argument) {
  if (grid.blocks.x == 0) return;
  // Never destroyed: the runtime may be gone by then.
  static auto* const loaded = new LruCache<const LoadedKernel>();
  const auto found = loaded->GetOrMake(key << CurrentCapability(), kMaxLoadedKernels, [&] {
    Source source = generate();
    source.options.emplace_back("--std=c++20");
    // A generic lambda would otherwise count as host code, and cannot be annotated.
    source.options.emplace_back("--device-as-default-execution-space");
    return std::make_shared<const LoadedKernel>(source);
  });
  KeepUntilDone(found);
  void* address = const_cast<void*>(argument);
  LaunchKernel(found->kernel, grid, &address);
}

void LaunchInstance(std::string_view header, const std::string& kernel, const Grid& grid,
                    const void* argument) {
  LaunchGenerated(
      CacheKey() << header << kernel, [&] { return Source{Preamble(header), {kernel}}; }, grid,
      argument);
}

std::string_view DeviceTypeName(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
      return "float";
    case DType::kFloat64:
      return "double";
    case DType::kFloat16:
      return "Float16";
    case DType::kBFloat16:
      return "BFloat16";
    case DType::kUint8:
      return "uint8_t";
    case DType::kInt8:
      return "int8_t";
    case DType::kInt32:
      return "int32_t";
    case DType::kInt64:
      return "int64_t";
    case DType::kBool:
      return "bool";
    case DType::kUnknown:
      break;
  }
  Fail("the dtype is unknown");
}

std::string_view WordName(int64_t bytes) {
  if (bytes == 1) return "uint8_t";
  if (bytes == 2) return "uint16_t";
  if (bytes == 4) return "uint32_t";
  Require(bytes == 8 || bytes == 16, "no word has ", bytes, " bytes");
  return bytes == 8 ? "uint64_t" : "Word128";
}

}  // namespace mxnet::cuda

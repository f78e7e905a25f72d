#include "kernel/user_module.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "kernel/cuda/jit/launch.h"

namespace mxnet::cuda {
namespace {

// The driver reads as many bytes as the kernel takes, whatever it was given.
void CheckArguments(cudaKernel_t kernel, std::span<const std::string> arguments) {
  std::vector<size_t> sizes;
  size_t offset = 0;
  size_t size = 0;
  cudaError_t status = cudaSuccess;
  while ((status = cudaFuncGetParamInfo(kernel, sizes.size(), &offset, &size)) == cudaSuccess) {
    sizes.push_back(size);
  }
  if (status != cudaErrorInvalidValue) Check(status, "reading the kernel's parameters");
  cudaGetLastError();  // That was only the end of the list.
  Require(sizes.size() == arguments.size(), "the signature has ", arguments.size(),
          " parameters, but the kernel has ", sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    Require(sizes[i] == arguments[i].size(), "parameter ", i, " has ", arguments[i].size(),
            " bytes in the signature, but ", sizes[i], " in the kernel");
  }
}

class CompiledModule final : public gpu::UserModule {
 public:
  // Compiling at once puts an error in the source where the user wrote it.
  explicit CompiledModule(const gpu::UserSource& source)
      : source_{source.text, source.exports, source.options} {
    BinaryFor(gpu::TheDriver().Capability(0));
  }

  void Launch(const gpu::UserLaunch& launch, std::span<std::string> arguments) override {
    const std::shared_ptr<const Module> module = ModuleFor(CurrentCapability());
    const auto exported = std::ranges::find(source_.kernels, launch.kernel);
    const bool is_exported = exported != source_.kernels.end();
    cudaKernel_t kernel = nullptr;
    try {
      kernel =
          module->Find(is_exported ? module->binary().symbols.at(exported - source_.kernels.begin())
                                   : launch.kernel);
    } catch (const Error& error) {
      Fail("it must be declared extern \"C\", or be named in the module's exports (", error.what(),
           ")");
    }
    CheckArguments(kernel, arguments);
    std::vector<void*> addresses;
    for (std::string& argument : arguments) addresses.push_back(argument.data());
    const auto to_dim3 = [](const auto& sizes) { return dim3(sizes[0], sizes[1], sizes[2]); };
    KeepUntilDone(module);
    LaunchKernel(kernel, {to_dim3(launch.blocks), to_dim3(launch.threads), launch.shared_bytes},
                 addresses.data());
  }

 private:
  const Binary& BinaryFor(int capability) {
    if (!binaries_.contains(capability)) binaries_[capability] = Compile(source_, capability);
    return binaries_[capability];
  }

  std::shared_ptr<const Module> ModuleFor(int capability) {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<const Module>& module = modules_[capability];
    if (!module) module = std::make_shared<const Module>(BinaryFor(capability));
    return module;
  }

  Source source_;
  std::mutex mutex_;  // Several GPUs may launch at once.
  std::map<int, Binary> binaries_;
  std::map<int, std::shared_ptr<const Module>> modules_;
};

const gpu::UserModuleCompiler kCompiler(
    [](const gpu::UserSource& source) -> std::shared_ptr<gpu::UserModule> {
      return std::make_shared<CompiledModule>(source);
    });

}  // namespace
}  // namespace mxnet::cuda

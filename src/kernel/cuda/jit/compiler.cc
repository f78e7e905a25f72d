#include "kernel/cuda/jit/compiler.h"

#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/error.h"
#include "base/lru_cache.h"
#include "engine/cuda/runtime.h"
#include "kernel/cuda/jit/binary_cache.h"
#include "kernel/cuda/jit/embedded_headers.h"

namespace mxnet::cuda {
namespace {

void CheckNvrtc(nvrtcResult status, std::string_view what) {
  if (status != NVRTC_SUCCESS) Fail("NVRTC failed in ", what, ": ", nvrtcGetErrorString(status));
}

std::string NvrtcVersion() {
  int major = 0;
  int minor = 0;
  CheckNvrtc(nvrtcVersion(&major, &minor), "nvrtcVersion");
  return Text(major, ".", minor);
}

// NVRTC opens this library by its name alone, and not every build of NVRTC then searches its own
// folder. Once loaded, it is found. If it is not there, NVRTC looks for it and says what it lacks.
void* LoadBuiltins() {
  Dl_info nvrtc = {};
  if (dladdr(reinterpret_cast<const void*>(&nvrtcVersion), &nvrtc) == 0) return nullptr;
  std::error_code ignored;
  const std::filesystem::path folder =
      std::filesystem::canonical(nvrtc.dli_fname, ignored).parent_path();
  return dlopen((folder / Text("libnvrtc-builtins.so.", NvrtcVersion())).c_str(), RTLD_LAZY);
}

// Only those that the text reaches, so that a change to another leaves its cached binary valid.
void AddIncluded(std::string_view text, std::vector<const Header*>& headers) {
  for (const Header& header : EmbeddedHeaders()) {
    if (text.find(Text("#include \"", header.name, '"')) == std::string_view::npos ||
        std::ranges::find(headers, &header) != headers.end()) {
      continue;
    }
    headers.push_back(&header);
    AddIncluded(header.text, headers);
  }
}

// Machine code if NVRTC knows the GPU. Otherwise the driver will compile PTX for an older one.
std::string TargetFor(int capability) {
  int count = 0;
  CheckNvrtc(nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> known(count);
  CheckNvrtc(nvrtcGetSupportedArchs(known.data()), "nvrtcGetSupportedArchs");
  std::erase_if(known, [&](int each) { return each > capability; });
  Require(!known.empty(), "NVRTC ", NvrtcVersion(), " cannot compile for sm_", capability);
  const int nearest = std::ranges::max(known);
  return Text(nearest == capability ? "sm_" : "compute_", nearest);
}

std::string LogOf(nvrtcProgram program) {
  size_t size = 0;
  CheckNvrtc(nvrtcGetProgramLogSize(program, &size), "nvrtcGetProgramLogSize");
  std::string log(size, '\0');
  CheckNvrtc(nvrtcGetProgramLog(program, log.data()), "nvrtcGetProgramLog");
  return std::string(Trim(std::string_view(log).substr(0, log.find('\0'))));
}

std::string ImageOf(nvrtcProgram program) {
  size_t size = 0;  // It is 0 if the target was a virtual one.
  CheckNvrtc(nvrtcGetCUBINSize(program, &size), "nvrtcGetCUBINSize");
  const bool is_machine_code = size > 0;
  if (!is_machine_code) CheckNvrtc(nvrtcGetPTXSize(program, &size), "nvrtcGetPTXSize");
  std::string image(size, '\0');
  CheckNvrtc((is_machine_code ? nvrtcGetCUBIN : nvrtcGetPTX)(program, image.data()),
             "fetching the code");
  return image;
}

Binary RunNvrtc(const Source& source, const std::vector<const Header*>& headers,
                const std::vector<std::string>& options) {
  [[maybe_unused]] static const void* const kBuiltins = LoadBuiltins();
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header* header : headers) {
    names.push_back(header->name);
    texts.push_back(header->text);
  }
  nvrtcProgram program = nullptr;
  CheckNvrtc(nvrtcCreateProgram(&program, source.text.c_str(), "source.cu",
                                static_cast<int>(headers.size()), texts.data(), names.data()),
             "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            nvrtcDestroyProgram);
  for (const std::string& kernel : source.kernels) {
    CheckNvrtc(nvrtcAddNameExpression(program, kernel.c_str()), "nvrtcAddNameExpression");
  }
  std::vector<const char*> arguments(options.size());
  std::ranges::transform(options, arguments.begin(), &std::string::c_str);
  const nvrtcResult status =
      nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data());
  if (status != NVRTC_SUCCESS) {
    Fail("cannot compile the GPU code (", nvrtcGetErrorString(status), "):\n", LogOf(program));
  }
  Binary binary = {ImageOf(program)};
  for (const std::string& kernel : source.kernels) {
    const char* symbol = nullptr;
    CheckNvrtc(nvrtcGetLoweredName(program, kernel.c_str(), &symbol), "nvrtcGetLoweredName");
    binary.symbols.emplace_back(symbol);
  }
  return binary;
}

bool NamesTarget(const std::string& option) {
  return option.starts_with("-arch") || option.starts_with("--gpu-architecture");
}

// NVRTC needs no option to find a header by its full path, or in the working folder.
bool MayIncludeFiles(std::string_view text) {
  constexpr std::string_view kWord = "include";
  for (size_t at = text.find(kWord); at != std::string_view::npos; at = text.find(kWord, at + 1)) {
    const auto is_named = [&](const Header& header) {
      return text.substr(at).starts_with(Text(kWord, " \"", header.name, '"'));
    };
    if (std::ranges::none_of(EmbeddedHeaders(), is_named)) return true;
  }
  return false;
}

const LibraryFacts kFacts([](gpu::Facts& facts) { facts.emplace_back("NVRTC", NvrtcVersion()); });

}  // namespace

Binary Compile(const Source& source, int capability) {
  std::vector<const Header*> headers;
  AddIncluded(source.text, headers);
  std::vector<std::string> options = source.options;
  if (std::ranges::none_of(options, NamesTarget)) {
    options.push_back(Text("--gpu-architecture=", TargetFor(capability)));
  }
  // A file on the disk may change without notice.
  const auto reads_files = [](const std::string& option) {
    return option.starts_with("-I") || option.starts_with("--include-path") ||
           option.starts_with("-include") || option.starts_with("--pre-include");
  };
  if (std::ranges::any_of(options, reads_files) || MayIncludeFiles(source.text)) {
    return RunNvrtc(source, headers, options);
  }

  CacheKey key;
  key << NvrtcVersion() << source.text << Join(source.kernels, "\n") << Join(options, "\n");
  for (const Header* header : headers) key << header->text;
  if (std::optional<Binary> cached = FindBinary(key.bytes())) return *std::move(cached);
  Binary binary = RunNvrtc(source, headers, options);
  KeepBinary(key.bytes(), binary);
  return binary;
}

}  // namespace mxnet::cuda

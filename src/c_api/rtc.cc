#include "mxnet/c_api/rtc.h"

#include "c_api/arguments.h"
#include "c_api/results.h"
#include "imperative/user_kernel.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

// What a CudaModuleHandle points to.
using Module = std::shared_ptr<gpu::UserModule>;

struct Parameter {
  DType dtype;
  bool is_array;
  bool is_written;
};

// What a CudaKernelHandle points to.
struct Kernel {
  Module module;
  std::string name;
  std::vector<Parameter> parameters;
};

UserArgument ArgumentOf(const Parameter& parameter, void* value, size_t index) {
  const std::string name = Text("args[", index, "]");
  RequireArgument(value != nullptr, name, " is null");
  if (!parameter.is_array) {
    return {.number = std::string(static_cast<const char*>(value), ElementSize(parameter.dtype))};
  }
  const NDArray& array = ArrayOf(value, name);
  RequireArgument(array.dtype() == parameter.dtype, name, " is an array of ", array.dtype(),
                  "; expected ", parameter.dtype);
  return {.array = array, .is_written = parameter.is_written};
}

void RequireSizes(std::string_view name, std::span<const uint32_t> sizes) {
  RequireArgument(std::ranges::min(sizes) > 0, name, " is (", Join(sizes),
                  "); expected sizes above 0");
}

int RefuseOlderForm(const char* function = __builtin_FUNCTION()) {
  return Guard([] { throw BadArgument("it is obsolete; use MXRtcCudaModuleCreate"); }, function);
}

}  // namespace

int MXRtcCudaModuleCreate(const char* source, int num_options, const char** options,
                          int num_exports, const char** exports, CudaModuleHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(source, out);
    const gpu::UserSource whole = {.text = source,
                                   .options = StringsOf(options, num_options, "options"),
                                   .exports = StringsOf(exports, num_exports, "exports")};
    *out = NewHandle(gpu::CompileUserModule(whole));
  });
}

int MXRtcCudaModuleFree(CudaModuleHandle handle) { return FreeHandle<Module>(handle); }

int MXRtcCudaKernelCreate(CudaModuleHandle handle, const char* name, int num_args, int* is_ndarray,
                          int* is_const, int* arg_types, CudaKernelHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, name, out);
    const std::span<const int> arrays = ListOf(is_ndarray, num_args, "is_ndarray");
    const std::span<const int> constants = ListOf(is_const, num_args, "is_const");
    const std::span<const int> dtypes = ListOf(arg_types, num_args, "arg_types");
    Kernel kernel = {.module = *static_cast<Module*>(handle), .name = name};
    for (int i = 0; i < num_args; ++i) {
      kernel.parameters.push_back({.dtype = DTypeOf(dtypes[i]),
                                   .is_array = arrays[i] != 0,
                                   .is_written = constants[i] == 0});
    }
    *out = NewHandle(std::move(kernel));
  });
}

int MXRtcCudaKernelFree(CudaKernelHandle handle) { return FreeHandle<Kernel>(handle); }

int MXRtcCudaKernelCall(CudaKernelHandle handle, int dev_id, void** args, uint32_t grid_dim_x,
                        uint32_t grid_dim_y, uint32_t grid_dim_z, uint32_t block_dim_x,
                        uint32_t block_dim_y, uint32_t block_dim_z, uint32_t shared_mem) {
  return Guard([&] {
    MXNET_NOT_NULL(handle);
    const Kernel& kernel = *static_cast<Kernel*>(handle);
    const gpu::UserLaunch launch = {.kernel = kernel.name,
                                    .blocks = {grid_dim_x, grid_dim_y, grid_dim_z},
                                    .threads = {block_dim_x, block_dim_y, block_dim_z},
                                    .shared_bytes = shared_mem};
    RequireSizes("the grid", launch.blocks);
    RequireSizes("a block", launch.threads);
    std::vector<UserArgument> arguments;
    for (void* const value : ListOf(args, std::ssize(kernel.parameters), "args")) {
      arguments.push_back(ArgumentOf(kernel.parameters[arguments.size()], value, arguments.size()));
    }
    ScheduleUserKernel(kernel.module, launch, std::move(arguments),
                       Context::FromCodes(static_cast<int>(DeviceType::kGpu), dev_id));
  });
}

int MXRtcCreate(char* /*name*/, uint32_t /*num_input*/, uint32_t /*num_output*/,
                char** /*input_names*/, char** /*output_names*/, NDArrayHandle* /*inputs*/,
                NDArrayHandle* /*outputs*/, char* /*kernel*/, RtcHandle* /*out*/) {
  return RefuseOlderForm();
}

int MXRtcPush(RtcHandle /*handle*/, uint32_t /*num_input*/, uint32_t /*num_output*/,
              NDArrayHandle* /*inputs*/, NDArrayHandle* /*outputs*/, uint32_t /*gridDimX*/,
              uint32_t /*gridDimY*/, uint32_t /*gridDimZ*/, uint32_t /*blockDimX*/,
              uint32_t /*blockDimY*/, uint32_t /*blockDimZ*/) {
  return RefuseOlderForm();
}

int MXRtcFree(RtcHandle /*handle*/) { return RefuseOlderForm(); }

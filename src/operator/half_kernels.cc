#include "operator/half_kernels.h"

#include <algorithm>
#include <map>

#include "ndarray/ndarray.h"

namespace mxnet {
namespace {

// Only written while the registry is being filled.
std::map<std::string_view, FHalfKernel>& Kernels() {
  static auto* const kernels = new std::map<std::string_view, FHalfKernel>();
  return *kernels;
}

}  // namespace

void AttachHalfKernel(std::string_view op, FHalfKernel kernel) { Kernels()[op] = kernel; }

bool RunOnHalves(const KernelCallEx& call) {
  const auto found = Kernels().find(call.attrs.op().name);
  const auto is_on_cpu = [](const NDArray& array) {
    return array.context().processor() == DeviceType::kCpu;
  };
  return found != Kernels().end() && std::ranges::all_of(call.outputs, is_on_cpu) &&
         found->second(
             {{call.attrs}, call.inputs, call.outputs, call.is_train, Scratch(true), call.random});
}

}  // namespace mxnet

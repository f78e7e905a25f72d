#include "distributed/gpu_network.h"

#include "base/plugin.h"

namespace mxnet::distributed {

const GpuNetwork& TheGpuNetwork() {
  static const auto* const kNetwork = static_cast<const GpuNetwork*>(Load(kNcclPlugin));
  return *kNetwork;
}

}  // namespace mxnet::distributed

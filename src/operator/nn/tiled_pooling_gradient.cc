// Gives the gradient of float32 max pooling to the tiled kernel.
#include "kernel/cpu/tiled/convolution.h"
#include "kernel/cpu/tiled/pooling_gradient.h"
#include "ndarray/ndarray.h"
#include "operator/nn/pooling.h"
#include "operator/nn/tiled_convolution.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

bool Suits(const Signature& call) {
  return tiled::IsEnabled() && HasOnlyFloats(call) &&
         cpu::SuitsMaxPoolGradient(PoolingOf(call.attrs, call.inputs[1].shape));
}

void Run(const KernelCallEx& call) {
  cpu::MaxPoolGradient(PoolingOf(call.attrs, call.inputs[1].shape()),
                       call.inputs[0].tensor().data<float>(), call.inputs[1].tensor().data<float>(),
                       call.outputs[0].tensor().data<float>(), call.scratch);
}

const KernelFamily kFamily([] {
  Extend("_pooling_scatter").ComputeEx(Suits, Run).ResourceRequest(NeedsScratch);
});

}  // namespace
}  // namespace mxnet

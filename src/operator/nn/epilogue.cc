#include "operator/nn/epilogue.h"

#include "kernel/cpu/tiled/finish_rows.h"
#include "operator/fused.h"

namespace mxnet {
namespace {

struct Params : EpilogueParams {
  static void Declare(Fields<Params>& fields) { DeclareEpilogue(fields); }
};

void Kernel(const KernelCallEx& call) {
  const Tensor data = call.inputs[0].tensor();
  const int64_t channels = data.shape[data.shape.rank() - 1];
  cpu::FinishRows(data.data<float>(), 1, data.size() / channels, channels,
                  call.params<Params>().EpilogueOn(call.inputs.subspan(1)),
                  call.outputs[0].tensor().data<float>());
}

const OperatorFamily kFamily([] {
  RegisterFused<Params>("fused:epilogue", "An epilogue alone, with the last axis as the channels.",
                        Kernel);
});

}  // namespace
}  // namespace mxnet

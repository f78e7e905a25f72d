// A chain as one generated kernel. Its first call runs each link's own kernel on made-up addresses,
// and collects what they would have launched. So no formula is written twice, and no bit changes.
#include "operator/tensor/elementwise_chain.h"

#include "kernel/cuda/jit/element_program.h"
#include "ndarray/ndarray.h"
#include "operator/gpu_kernels.h"

namespace mxnet::cuda {
namespace {

ElementProgram Trace(const ElementwiseChain& chain, const KernelCallEx& call) {
  const Shape flat = {call.outputs[0].size()};
  ElementProgram program(flat.size());
  ElementProgram::Contents contents;
  std::vector<Tensor> stand_ins(chain.slots.size());
  for (size_t i = 0; i < stand_ins.size(); ++i) {
    const ElementwiseChain::Slot& slot = chain.slots[i];
    stand_ins[i] = {&stand_ins[i], flat, slot.dtype};
    if (slot.input < 0) continue;
    contents[stand_ins[i].address] =
        program.Load(call.inputs[slot.input].tensor(), slot.broadcast_to);
  }
  program.Absorb(contents, [&] {
    for (const ElementwiseChain::Link& link : chain.links) {
      SmallVector<Tensor, 4> inputs;
      for (const int slot : link.inputs) inputs.push_back(stand_ins[slot]);
      link.attrs->op().cpu_compute(
          {{*link.attrs}, inputs, {&stand_ins[link.output], 1}, call.is_train, call.scratch, {}});
    }
  });
  for (size_t i = 0; i < stand_ins.size(); ++i) {
    if (chain.slots[i].output < 0) continue;
    program.Store(contents.at(stand_ins[i].address), stand_ins[i]);
  }
  return program;
}

void ChainKernel(const KernelCallEx& call) {
  const ElementwiseChain& chain = ChainOf(call);
  if (!chain.gpu_program) chain.gpu_program = std::make_shared<ElementProgram>(Trace(chain, call));
  SmallVector<void*, 12> addresses;
  for (const ElementwiseChain::Slot& slot : chain.slots) {
    if (slot.input >= 0) addresses.push_back(call.inputs[slot.input].tensor().address);
  }
  for (const ElementwiseChain::Slot& slot : chain.slots) {
    if (slot.output >= 0) addresses.push_back(call.outputs[slot.output].tensor().address);
  }
  static_cast<const ElementProgram*>(chain.gpu_program.get())->RunOn(addresses);
}

const AttachedKernel kChain("fused:elementwise", ChainKernel);

}  // namespace
}  // namespace mxnet::cuda

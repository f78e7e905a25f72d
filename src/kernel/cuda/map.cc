#include "kernel/cuda/map.h"

#include "kernel/cpu/add_all.h"
#include "kernel/cpu/convert.h"
#include "kernel/cuda/jit/element_program.h"
#include "kernel/cuda/memory.h"
#include "ndarray/transfer.h"

namespace mxnet::cuda {
namespace {

// In one kernel, which holds them all in registers.
constexpr size_t kMostAddends = 16;

void MapFunction(const ScalarFunction& function, std::span<const MapInput> inputs,
                 const Tensor& output) {
  if (output.size() == 0) return;
  ElementProgram program(output.size());
  SmallVector<int, 4> operands;
  for (const auto& [tensor, is_constant] : inputs) {
    operands.push_back(is_constant ? program.Number(tensor) : program.Load(tensor, output.shape));
  }
  program.Store(program.Apply(function, operands, output.dtype), output);
  program.Run();
}

void AddAll(std::span<const Tensor> inputs, const Tensor& output) {
  const DType wide = IsFloat(output.dtype) ? ComputeDType(output.dtype) : DType::kInt64;
  storage::Buffer room;
  if (inputs.size() > kMostAddends) room = Workspace(output.size() * ElementSize(wide));
  const Tensor so_far = {room.data(), output.shape, wide};
  for (size_t next = 0; next < inputs.size();) {
    ElementProgram program(output.size());
    const size_t end = std::min(next + kMostAddends, inputs.size());
    int sum = program.Load(next == 0 ? inputs[next++] : so_far, output.shape);
    for (; next < end; ++next) {
      sum = program.Apply<math::Add>({sum, program.Load(inputs[next], output.shape)}, wide);
    }
    program.Store(sum, next == inputs.size() ? output : so_far);
    program.Run();
  }
}

const Counterpart kAddAll(cpu::AddAll, AddAll);
const Counterpart kMap(MapByName, MapFunction);
const Counterpart kFill(cpu::Fill, Fill);
const Counterpart kCopy(cpu::Copy, Copy);
const Counterpart kBroadcast(cpu::Broadcast, Broadcast);

}  // namespace

void Fill(const Tensor& target, Scalar value) {
  uint64_t bits = 0;
  const Tensor element = {&bits, Shape::Scalar(), target.dtype};
  cpu::Fill(element, value);
  if (bits == 0 && !ElementProgram::IsAbsorbing()) {
    gpu::Zero(target.address, target.bytes());
    return;
  }
  ElementProgram program(target.size());
  program.Store(program.Number(element), target);
  program.Run();
}

void Copy(const Tensor& source, const Tensor& target) {
  Require(source.size() == target.size(), "cannot copy shape ", source.shape, " to ", target.shape);
  if (source.dtype != target.dtype || ElementProgram::IsAbsorbing()) {
    Broadcast(source, target);
  } else if (source.address != target.address) {
    gpu::Copy(source.address, target.address, target.bytes());
  }
}

void Broadcast(const Tensor& input, const Tensor& output) {
  if (output.size() == 0) return;
  ElementProgram program(output.size());
  program.Store(program.Load(input, output.shape), output);
  program.Run();
}

}  // namespace mxnet::cuda

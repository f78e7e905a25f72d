#include "kernel/cpu/progression.h"

#include "kernel/cuda/jit/element_program.h"
#include "kernel/math/progression.h"

namespace mxnet::cuda {
namespace {

void Count(Scalar start, Scalar step, int64_t repeat, const Tensor& output) {
  const DType wide = IsFloat(output.dtype) ? DType::kFloat64 : DType::kInt64;
  ElementProgram program(output.size());
  int position = program.Position();
  if (repeat > 1) {
    position = program.Apply<math::Divide>(
        {position, program.Number(Scalar::Integer(repeat), DType::kInt64)}, DType::kInt64);
  }
  program.Store(program.Apply<math::CountedTerm>(
                    {position, program.Number(start, wide), program.Number(step, wide)}, wide),
                output);
  program.Run();
}

void Spread(double first, double last, int64_t steps, const Tensor& output) {
  ElementProgram program(output.size());
  const auto number = [&](double value) {
    return program.Number(Scalar::Real(value), DType::kFloat64);
  };
  const auto end = static_cast<double>(steps);
  program.Store(
      program.Apply<math::SpreadTerm>({program.Position(), number(first),
                                       number((last - first) / end), number(end), number(last)},
                                      DType::kFloat64),
      output);
  program.Run();
}

const Counterpart kCount(cpu::Count, Count);
const Counterpart kSpread(cpu::Spread, Spread);

}  // namespace
}  // namespace mxnet::cuda

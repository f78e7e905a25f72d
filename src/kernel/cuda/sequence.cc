#include "kernel/cpu/sequence.h"

#include <algorithm>

#include "kernel/cuda/device/sequence.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/words.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

using cpu::Sequences;

void MoveSteps(StepMove move, const Sequences& sequences, const Tensor& input, const Tensor& output,
               Scalar padding = {}) {
  const Shape& steps = move == StepMove::kReadLast ? input.shape : output.shape;
  const int64_t times = steps[sequences.time_axis];
  const bool are_full =
      std::ranges::all_of(sequences.lengths, [&](int64_t length) { return length == times; });
  const storage::Buffer lengths = are_full ? storage::Buffer() : Uploaded(sequences.lengths);
  const int64_t step_bytes = steps.Size(2, steps.rank()) * ElementSize(output.dtype);
  const int64_t word = WidestWord().Fit(input.address).Fit(output.address).Fit(step_bytes).bytes();
  const SequenceArgs args = {.move = move,
                             .input = input.address,
                             .output = output.address,
                             .output_words = output.bytes() / word,
                             .step_words = FastSizeOf(step_bytes / word),
                             .times = FastSizeOf(times),
                             .batch = FastSizeOf(steps[1 - sequences.time_axis]),
                             .is_time_major = sequences.time_axis == 0,
                             .lengths = are_full ? nullptr : lengths.data<int64_t>(),
                             .padding = PatternOf(padding, output.dtype)};
  Launch("sequence.cuh", Instance("MoveSteps", WordName(word)), GridFor(args.output_words), args);
}

void MaskSequences(const Sequences& sequences, const Tensor& input, Scalar value,
                   const Tensor& output) {
  MoveSteps(StepMove::kMask, sequences, input, output, value);
}

template <StepMove kMove>
void Move(const Sequences& sequences, const Tensor& input, const Tensor& output) {
  MoveSteps(kMove, sequences, input, output);
}

const Counterpart kMask(cpu::MaskSequences, MaskSequences);
const Counterpart kReverse(cpu::ReverseSequences, Move<StepMove::kReverse>);
const Counterpart kReadLast(cpu::ReadLastSteps, Move<StepMove::kReadLast>);
const Counterpart kSpreadLast(cpu::SpreadLastSteps, Move<StepMove::kSpreadLast>);

}  // namespace
}  // namespace mxnet::cuda

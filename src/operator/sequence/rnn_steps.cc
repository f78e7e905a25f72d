#include "operator/sequence/rnn_steps.h"

#include <limits>

namespace mxnet {
namespace {

Value Linear(Value data, Value weight, Value bias = {}) {
  const Attrs attrs = {{"num_hidden", weight.shape()[0]}, {"no_bias", !bias}, {"flatten", false}};
  return Call("FullyConnected", bias ? Values{data, weight, bias} : Values{data, weight}, attrs);
}

Value Sigmoid(Value value) { return Call("sigmoid", {value}); }
Value Tanh(Value value) { return Call("tanh", {value}); }

Values Gates(Value value, RnnMode mode) {
  return CallAll("SliceChannel", {value}, {{"num_outputs", GateCount(mode)}});
}

Value Masked(Value sequences, Value lengths) {
  if (!lengths) return sequences;
  return Call("SequenceMask", {sequences, lengths}, {{"use_sequence_length", true}});
}

Value Clipped(Value cell, const CellClip& clip) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (!clip.is_on()) return cell;
  const double high = clip.high.value_or(kInfinity);
  if (clip.replaces_nan) {
    const Value bound = Full(*cell.builder, cell.spec(), clip.low.value_or(high));
    cell = Call("where", {Call("broadcast_equal", {cell, cell}), cell, bound});
  }
  return Call("clip", {cell}, {{"a_min", clip.low.value_or(-kInfinity)}, {"a_max", high}});
}

// The next states, from the two linear terms of the gates.
Values Step(RnnMode mode, Value from_input, Value from_state, const Values& states,
            const RnnExtras& extras) {
  if (mode == RnnMode::kGru) {
    const Values input = Gates(from_input, mode);
    const Values state = Gates(from_state, mode);
    const Value candidate = Tanh(input[2] + (Sigmoid(input[0] + state[0]) * state[2]));
    return {candidate + (Sigmoid(input[1] + state[1]) * (states[0] - candidate))};
  }
  const Value sum = from_input + from_state;
  if (mode != RnnMode::kLstm) return {Call(mode == RnnMode::kRelu ? "relu" : "tanh", {sum})};
  const Values gates = Gates(sum, mode);
  const Value kept = Sigmoid(gates[1]) * states[1];
  const Value cell = Clipped(kept + (Sigmoid(gates[0]) * Tanh(gates[2])), extras.clip);
  const Value output = Sigmoid(gates[3]) * Tanh(cell);
  return {extras.projection ? Linear(output, extras.projection) : output, cell};
}

}  // namespace

Values UnrollRnn(RnnMode mode, bool reverse, const Values& operands, const RnnExtras& extras) {
  const Value data = operands[kRnnData];
  const int64_t steps = data.shape()[0];
  Values states(operands.begin() + kRnnState, operands.end());
  if (steps == 0) {
    const Shape empty = {0, data.shape()[1], states[0].shape()[1]};
    states.insert(states.begin(), Full(*data.builder, {empty, data.dtype()}, 0));
    return states;
  }

  // The input's term does not depend on the state, so one large product serves every step.
  const Value projected =
      Linear(Masked(data, extras.lengths), operands[kRnnInputWeight], operands[kRnnInputBias]);
  const Values from_input = CallAll("SliceChannel", {projected},
                                    {{"num_outputs", steps}, {"axis", 0}, {"squeeze_axis", true}});
  const Value lengths = extras.lengths ? Cast(extras.lengths, DType::kInt64) : Value();
  Values outputs(steps);
  for (int64_t count = 0; count < steps; ++count) {
    const int64_t step = reverse ? steps - 1 - count : count;
    const Value from_state = Linear(states[0], operands[kRnnStateWeight], operands[kRnnStateBias]);
    Values next = Step(mode, from_input[step], from_state, states, extras);
    if (lengths) {
      const Value is_running = Call("_greater_scalar", {lengths}, {{"scalar", step}});
      for (size_t i = 0; i < next.size(); ++i) {
        next[i] = Call("where", {is_running, next[i], states[i]});
      }
    }
    states = next;
    outputs[step] = states[0];
  }
  states.insert(states.begin(), Masked(Call("stack", outputs), extras.lengths));
  return states;
}

}  // namespace mxnet

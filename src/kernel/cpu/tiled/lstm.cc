// Only the product with the state has to wait for the step before. Every other one is made once,
// for all steps together. The workspace holds the opened gates of every step, and then the cells.
#include "kernel/cpu/tiled/lstm.h"

#include <algorithm>

#include "base/denormals.h"
#include "base/parallel.h"
#include "kernel/cpu/convert.h"
#include "kernel/cpu/tiled/packed_matrix.h"
#include "kernel/cpu/vectorize.h"
#include "kernel/math/scalar.h"

namespace mxnet::tiled {
namespace {

using Matrix = cpu::MatrixView<float>;

constexpr int64_t kGates = GateCount(RnnMode::kLstm);
constexpr int64_t kWorkPerUnit = 16;

Matrix Dense(float* data, int64_t rows, int64_t columns) { return {data, rows, columns, columns}; }

// With a row for each index of all axes but the last.
Matrix MatrixOf(const Tensor& tensor) {
  const int last = tensor.shape.rank() - 1;
  return Dense(tensor.data<float>(), tensor.shape.Size(0, last), tensor.shape[last]);
}

float* Row(Matrix matrix, int64_t row) { return matrix.data + (row * matrix.stride); }

// The rows of a sequence for the step that the pass takes after `count` others.
Matrix StepOf(const RnnPass& pass, Matrix sequence, int64_t count) {
  const int64_t step = pass.reverse ? pass.steps - 1 - count : count;
  return sequence.Rows(step * pass.batch, (step + 1) * pass.batch);
}

Matrix StepBefore(const RnnPass& pass, Matrix sequence, const Tensor& first, int64_t count) {
  return count == 0 ? MatrixOf(first) : StepOf(pass, sequence, count - 1);
}

void CopyRows(Matrix from, Matrix to) { std::copy_n(from.data, from.rows * from.columns, to.data); }

struct Workspace {
  Workspace(const RnnPass& pass, float* memory)
      : gates(Dense(memory, pass.steps * pass.batch, kGates * pass.state_size)),
        cells(Dense(Row(gates, gates.rows), gates.rows, pass.state_size)) {}

  Matrix gates;
  Matrix cells;
};

// One step of one sequence. `gates` comes in as the sum of the two products.
void Advance(int64_t size, float* gates, const float* bias, const float* old_cell, float* cell,
             float* output) {
  using math::Sigmoid;
  using math::elementary::Tanh;
  // In separate loops, because short chains of dependent operations overlap better.
#pragma omp simd
  for (int64_t i = 0; i < 2 * size; ++i) gates[i] = Sigmoid::Apply(gates[i] + bias[i]);
#pragma omp simd
  for (int64_t i = 2 * size; i < 3 * size; ++i) gates[i] = Tanh(gates[i] + bias[i]);
#pragma omp simd
  for (int64_t i = 3 * size; i < 4 * size; ++i) gates[i] = Sigmoid::Apply(gates[i] + bias[i]);
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) {
    cell[i] = (gates[size + i] * old_cell[i]) + (gates[i] * gates[(2 * size) + i]);
    output[i] = gates[(3 * size) + i] * Tanh(cell[i]);
  }
}

// Takes `cell_grad` one step back, and finds the gradients of the gates before they were opened.
void Retreat(int64_t size, const float* gates, const float* old_cell, const float* cell,
             const float* output_grad, const float* state_grad, float* cell_grad,
             float* gate_grads) {
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) {
    const float input = gates[i];
    const float forget = gates[size + i];
    const float candidate = gates[(2 * size) + i];
    const float output = gates[(3 * size) + i];
    const float squashed = math::elementary::Tanh(cell[i]);
    const float of_state = output_grad[i] + state_grad[i];
    const float of_cell = cell_grad[i] + (of_state * output * (1 - (squashed * squashed)));
    gate_grads[i] = of_cell * candidate * input * (1 - input);
    gate_grads[size + i] = of_cell * old_cell[i] * forget * (1 - forget);
    gate_grads[(2 * size) + i] = of_cell * input * (1 - (candidate * candidate));
    gate_grads[(3 * size) + i] = of_state * squashed * output * (1 - output);
    cell_grad[i] = of_cell * forget;
  }
}

void AddRow(const float* row, int64_t size, float* sums) {
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) sums[i] += row[i];
}

void SumRows(Matrix matrix, float* sums) {
  const auto add = cpu::Vectorized<AddRow>();
  ParallelFor(matrix.columns, matrix.rows, [&](int64_t begin, int64_t end) {
    std::fill(sums + begin, sums + end, 0.F);
    for (int64_t row = 0; row < matrix.rows; ++row) {
      add(Row(matrix, row) + begin, end - begin, sums + begin);
    }
  });
}

// Gradients fade along a sequence, and must not slow down when they become denormal.
template <class Body>
void ForEachSequence(const RnnPass& pass, const Body& body) {
  ParallelFor(pass.batch, pass.state_size * kWorkPerUnit, [&](int64_t begin, int64_t end) {
    const FlushDenormals flush;
    for (int64_t i = begin; i < end; ++i) body(i);
  });
}

// Finds the gradients of the first state and cell, and on the way those of every step's gates.
void GoBack(const RnnCall& call, const RnnActivations& output_grads,
            const RnnActivations& input_grads, Matrix gate_grads, Scratch scratch) {
  const RnnPass& pass = call.pass;
  const Workspace saved(pass, static_cast<float*>(call.workspace.address));
  const PackedMatrix weight(call.weights.state, false, scratch);
  const auto retreat = cpu::Vectorized<Retreat>();
  cpu::Copy(output_grads.state, input_grads.state);
  cpu::Copy(output_grads.cell, input_grads.cell);
  const Matrix state_grad = MatrixOf(input_grads.state);
  const Matrix cell_grad = MatrixOf(input_grads.cell);
  for (int64_t count = pass.steps - 1; count >= 0; --count) {
    const Matrix gates = StepOf(pass, saved.gates, count);
    const Matrix old_cell = StepBefore(pass, saved.cells, call.inputs.cell, count);
    const Matrix cell = StepOf(pass, saved.cells, count);
    const Matrix output_grad = StepOf(pass, MatrixOf(output_grads.sequence), count);
    const Matrix grads = StepOf(pass, gate_grads, count);
    ForEachSequence(pass, [&](int64_t i) {
      retreat(pass.state_size, Row(gates, i), Row(old_cell, i), Row(cell, i), Row(output_grad, i),
              Row(state_grad, i), Row(cell_grad, i), Row(grads, i));
    });
    weight.Multiply(grads.AsConst(), state_grad, false);
  }
}

// The state that each step started from.
PackedMatrix PackOldStates(const RnnCall& call, Scratch scratch) {
  const RnnPass& pass = call.pass;
  const Matrix outputs = MatrixOf(call.outputs.sequence);
  const storage::Buffer room = scratch.Take<float>(outputs.rows * outputs.columns);
  const Matrix states = Dense(room.data<float>(), outputs.rows, outputs.columns);
  ParallelFor(pass.steps, pass.batch * pass.state_size, [&](int64_t begin, int64_t end) {
    for (int64_t count = begin; count < end; ++count) {
      CopyRows(StepBefore(pass, outputs, call.inputs.state, count), StepOf(pass, states, count));
    }
  });
  return {states.AsConst(), scratch};
}

}  // namespace

int64_t LstmWorkspaceBytes(const RnnPass& pass) {
  return ArraySpec{{pass.steps, pass.batch, kGates + 1, pass.state_size}, DType::kFloat32}.bytes();
}

void Lstm(const RnnCall& call, Scratch scratch) {
  const RnnPass& pass = call.pass;
  storage::Buffer room;
  if (call.workspace.address == nullptr) room = scratch.Take(LstmWorkspaceBytes(pass));
  const Workspace work(
      pass, static_cast<float*>(room.bytes() > 0 ? room.data() : call.workspace.address));
  const storage::Buffer bias = scratch.Take<float>(work.gates.columns);
  std::copy_n(call.weights.input_bias.data<float>(), work.gates.columns, bias.data<float>());
  AddRow(call.weights.state_bias.data<float>(), work.gates.columns, bias.data<float>());

  PackedMatrix(call.weights.input, true, scratch)
      .Multiply(MatrixOf(call.inputs.sequence).AsConst(), work.gates, false);
  const PackedMatrix weight(call.weights.state, true, scratch);
  const Matrix outputs = MatrixOf(call.outputs.sequence);
  const auto advance = cpu::Vectorized<Advance>();
  for (int64_t count = 0; count < pass.steps; ++count) {
    const Matrix gates = StepOf(pass, work.gates, count);
    const Matrix old_cell = StepBefore(pass, work.cells, call.inputs.cell, count);
    const Matrix cell = StepOf(pass, work.cells, count);
    const Matrix output = StepOf(pass, outputs, count);
    weight.Multiply(StepBefore(pass, outputs, call.inputs.state, count).AsConst(), gates, true);
    ForEachSequence(pass, [&](int64_t i) {
      advance(pass.state_size, Row(gates, i), bias.data<float>(), Row(old_cell, i), Row(cell, i),
              Row(output, i));
    });
  }
  CopyRows(StepOf(pass, outputs, pass.steps - 1), MatrixOf(call.outputs.state));
  CopyRows(StepOf(pass, work.cells, pass.steps - 1), MatrixOf(call.outputs.cell));
}

void LstmGradient(const RnnCall& call, const RnnActivations& output_grads,
                  const RnnActivations& input_grads, const RnnWeightGradients& weight_grads,
                  Scratch scratch) {
  const RnnPass& pass = call.pass;
  const int64_t rows = pass.steps * pass.batch;
  const storage::Buffer room = scratch.Take<float>(rows * kGates * pass.state_size);
  const Matrix gate_grads = Dense(room.data<float>(), rows, kGates * pass.state_size);
  GoBack(call, output_grads, input_grads, gate_grads, scratch);

  SumRows(gate_grads, weight_grads.input_bias.data<float>());
  cpu::Copy(weight_grads.input_bias, weight_grads.state_bias);
  if (input_grads.sequence.size() > 0) {
    PackedMatrix(call.weights.input, false, scratch)
        .Multiply(gate_grads.AsConst(), MatrixOf(input_grads.sequence), false);
  }
  const auto by_gate = gate_grads.AsConst().Transposed();
  PackedMatrix(MatrixOf(call.inputs.sequence).AsConst(), scratch)
      .Multiply(by_gate, MatrixOf(weight_grads.input), false);
  PackOldStates(call, scratch).Multiply(by_gate, MatrixOf(weight_grads.state), false);
}

}  // namespace mxnet::tiled

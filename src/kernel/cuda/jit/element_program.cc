#include "kernel/cuda/jit/element_program.h"

#include <bit>
#include <cstring>
#include <utility>

#include "kernel/broadcast_axes.h"
#include "kernel/cpu/convert.h"
#include "kernel/cuda/device/elementwise.cuh"

namespace mxnet::cuda {
namespace {

struct Absorption {
  ElementProgram* program = nullptr;
  ElementProgram::Contents* contents = nullptr;
};
thread_local Absorption absorption;

}  // namespace

int ElementProgram::Add(Step step) {
  steps_.push_back(std::move(step));
  return static_cast<int>(steps_.size()) - 1;
}

int ElementProgram::Add(Step step, int64_t argument) {
  step.argument = static_cast<int>(arguments_.size());
  arguments_.push_back(argument);
  return Add(std::move(step));
}

int ElementProgram::Load(const Tensor& input, const Shape& shape) {
  const auto address = reinterpret_cast<int64_t>(input.address);
  if (input.size() == size_) return Add({Kind::kDense, input.dtype}, address);
  BroadcastRuns axes = MergeAxes(input.shape, shape);
  // Repeating the whole input needs no axis: the one inside it wraps around.
  if (axes.size() > 1 && axes.back().stride == 0) axes.pop_back();
  while (std::ssize(axes) < kUsualAxes) axes.push_back({0, 0});
  const int value =
      Add({.kind = Kind::kRepeated, .dtype = input.dtype, .axes = static_cast<int>(axes.size())},
          address);
  for (const BroadcastRun& axis : axes) {
    arguments_.push_back(axis.size);
    arguments_.push_back(axis.stride);
  }
  return value;
}

int ElementProgram::Number(const Tensor& number) {
  int64_t bits = 0;
  std::memcpy(&bits, number.address, ElementSize(number.dtype));
  return Add({Kind::kNumber, number.dtype}, bits);
}

int ElementProgram::Number(Scalar number, DType dtype) {
  uint64_t bits = 0;
  const Tensor element = {&bits, Shape::Scalar(), dtype};
  cpu::Fill(element, number);
  return Number(element);
}

int ElementProgram::Position() { return Add({Kind::kPosition, DType::kInt64}); }

int ElementProgram::Apply(const ScalarFunction& function, std::span<const int> operands,
                          DType dtype) {
  DType compute_dtype = ComputeDType(dtype);
  if (!IsFloat(dtype)) compute_dtype = function.takes_integers ? DType::kInt64 : DType::kFloat64;
  return Add({.kind = Kind::kApply,
              .dtype = dtype,
              .operands = {operands.begin(), operands.end()},
              .function = &function.type,
              .compute_dtype = compute_dtype});
}

int ElementProgram::Convert(int value, DType dtype) {
  return steps_[value].dtype == dtype ? value : Add({Kind::kConvert, dtype, {value}});
}

void ElementProgram::Store(int value, const Tensor& output) {
  Require(output.size() == size_, "got ", output.size(), " elements; expected ", size_);
  const int converted = Convert(value, output.dtype);
  Add({Kind::kStore, output.dtype, {converted}}, reinterpret_cast<int64_t>(output.address));
}

void ElementProgram::Absorb(Contents& contents, FunctionRef<void()> body) {
  const Absorption outer = std::exchange(absorption, {this, &contents});
  try {
    body();
  } catch (...) {
    absorption = outer;
    throw;
  }
  absorption = outer;
}

bool ElementProgram::IsAbsorbing() { return absorption.program != nullptr; }

void ElementProgram::Append(const ElementProgram& other, Contents& contents) {
  Require(other.size_ == size_, "cannot join ", other.size_, " elements to a kernel of ", size_);
  std::vector<int> values;  // This program's, for each of the other's.
  for (Step step : other.steps_) {
    for (int& operand : step.operands) operand = values[operand];
    const int64_t argument = other.arguments_[step.argument];
    const auto* const address = std::bit_cast<const void*>(argument);
    if (step.kind == Kind::kDense || step.kind == Kind::kRepeated) {
      Require(step.kind == Kind::kDense && contents.contains(address),
              "cannot join a kernel that reads other memory");
      values.push_back(contents.at(address));
    } else if (step.kind == Kind::kStore) {
      values.push_back(contents[address] = step.operands[0]);
    } else {
      values.push_back(step.kind == Kind::kNumber ? Add(step, argument) : Add(step));
    }
  }
}

void ElementProgram::Run() const {
  if (IsAbsorbing()) {
    absorption.program->Append(*this, *absorption.contents);
  } else {
    LaunchElementwise(steps_, arguments_);
  }
}

void ElementProgram::RunOn(std::span<void* const> addresses) const {
  Arguments arguments = arguments_;
  size_t next = 0;
  for (const Step& step : steps_) {
    if (step.kind == Kind::kDense || step.kind == Kind::kRepeated || step.kind == Kind::kStore) {
      arguments[step.argument] = reinterpret_cast<int64_t>(addresses[next++]);
    }
  }
  LaunchElementwise(steps_, arguments);
}

}  // namespace mxnet::cuda

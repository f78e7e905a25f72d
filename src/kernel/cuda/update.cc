// Steps of optimizers, along dense and row_sparse gradients.
#include "kernel/cpu/update.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "kernel/cpu/sparse/update.h"
#include "kernel/cuda/array_table.h"
#include "kernel/cuda/device/update.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/reals.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

using cpu::Step;
using cpu::StepRule;
using Trust = math::step::Trust<double>;

constexpr std::string_view kHeader = "update.cuh";

StepOperands OperandsOf(const Step& step) {
  StepOperands operands = {.weight = step.weight.address,
                           .grad = step.grad.address,
                           .result = step.result.address,
                           .copy = step.copy ? step.copy->address : nullptr};
  std::ranges::transform(step.states, operands.states, &Tensor::address);
  return operands;
}

StepOperands OperandsOf(const cpu::SparseStep& step) {
  void* const weight = step.tables[0].address;
  StepOperands operands = {.weight = weight, .grad = step.grad.address, .result = weight};
  std::ranges::transform(std::span(step.tables).subspan(1), operands.states, &Tensor::address);
  return operands;
}

// The steps of one call may differ in their dtypes. Those that are alike share launches.
void LaunchSteps(StepRule rule, std::span<const Step> steps, const SettingArrays& arrays,
                 const Trust& trust = {}) {
  std::map<std::array<DType, 4>, std::vector<int>> groups;
  for (int place = 0; place < std::ssize(steps); ++place) {
    const Step& step = steps[place];
    const DType copy = step.copy ? step.copy->dtype : step.grad.dtype;
    groups[{step.weight.dtype, step.grad.dtype, step.result.dtype, copy}].push_back(place);
  }
  for (const auto& [dtypes, places] : groups) {
    const std::string kernel = Instance("TakeSteps", dtypes[0], dtypes[1], dtypes[2], dtypes[3]);
    DispatchReal(ComputeDType(dtypes[0]), [&]<class Real>(Real) {
      std::vector<StepEntry<Real>> entries;
      for (const int place : places) {
        const Step& step = steps[place];
        entries.push_back({step.weight.size(), OperandsOf(step), step.settings.As<Real>(), place});
      }
      StepsArgs<Real> args = {
          rule,
          {static_cast<Real>(trust.lower_bound), static_cast<Real>(trust.upper_bound)},
          arrays};
      InTables(entries, args.table,
               [&] { Launch(kHeader, kernel, BlockForEach(args.table.num_chunks()), args); });
    });
  }
}

void TakeSteps(StepRule rule, std::span<const Step> steps) { LaunchSteps(rule, steps, {}); }

void TakePreloadedSteps(StepRule rule, std::span<Step> steps, const Tensor& learning_rates,
                        const Tensor& weight_decays) {
  LaunchSteps(rule, steps,
              {.learning_rates = RealsOf(learning_rates), .weight_decays = RealsOf(weight_decays)});
}

void TakeScaledSteps(StepRule rule, std::span<Step> steps, const Tensor& gradient_scale,
                     FunctionRef<void()> keep_weights) {
  keep_weights();  // The host cannot tell whether that is needed. In place, it costs nothing.
  LaunchSteps(rule, steps, {.gradient_scale = RealsOf(gradient_scale)});
}

void TakeTrustedSteps(std::span<Step> steps, const Trust& trust, const Tensor& weight_norms,
                      const Tensor& direction_norms) {
  LaunchSteps(StepRule::kSgd, steps,
              {.weight_norms = RealsOf(weight_norms), .direction_norms = RealsOf(direction_norms)},
              trust);
}

template <bool kIsLazy>
void TakeSparseStep(StepRule rule, const cpu::SparseStep& step, const Scratch& /*scratch*/) {
  const Tensor& weight = step.tables[0];
  const int64_t stored = std::ssize(step.rows);
  const int64_t rows = kIsLazy ? stored : weight.shape[0];
  const int64_t width = weight.shape[1];
  DispatchReal(ComputeDType(weight.dtype), [&]<class Real>(Real) {
    Launch(kHeader, Instance("StepRows", weight.dtype),
           GridFor(rows * ((width + kLanes - 1) / kLanes)),
           RowStepArgs<Real>{rule, step.settings.As<Real>(), OperandsOf(step), step.rows.data(),
                             stored, rows, width, kIsLazy});
  });
}

void LaunchGroupStep(const cpu::StepSettings& settings, const StepOperands& operands,
                     const Tensor& grad, const int64_t* stored_rows) {
  constexpr int64_t kWarp = 32;
  constexpr int64_t kLargestBlock = 1024;
  const int64_t rows = grad.shape[0];
  if (rows == 0) return;
  const int64_t width = grad.size() / rows;
  const int64_t team = width > 16 * kLargestBlock ? kLargestBlock
                       : width > 16 * kWarp       ? kBlockThreads
                                                  : std::bit_ceil<uint64_t>(std::min(width, kWarp));
  const int64_t threads = std::max<int64_t>(team, kBlockThreads);
  const int64_t teams = threads / team;
  DispatchReal(ComputeDType(grad.dtype), [&]<class Real>(Real) {
    Launch(kHeader, Instance("StepGroups", grad.dtype),
           BlockForEach((rows + teams - 1) / teams, threads),
           GroupStepArgs<Real>{settings.As<Real>(), operands, stored_rows, rows, width,
                               static_cast<int>(team)});
  });
}

void TakeGroupStep(const Step& step) {
  LaunchGroupStep(step.settings, OperandsOf(step), step.grad, nullptr);
}

void TakeLazyGroupStep(const cpu::SparseStep& step, const Scratch& /*scratch*/) {
  LaunchGroupStep(step.settings, OperandsOf(step), step.grad, step.rows.data());
}

void FindLarsRates(const math::step::Lars& lars, std::span<const Tensor> inputs,
                   const Tensor& output) {
  LarsArgs args = {.lars = lars, .rates = RealsOf(output), .count = output.size()};
  std::ranges::transform(inputs, args.inputs, RealsOf);
  Launch(kHeader, "FindLarsRates<>", GridFor(args.count), args);
}

void NumberRows(std::span<int64_t> positions) {
  const int64_t count = std::ssize(positions);
  Launch(kHeader, "NumberRows<>", GridFor(count), NumberRowsArgs{positions.data(), count});
}

const Counterpart kSteps(cpu::TakeSteps, TakeSteps);
const Counterpart kPreloadedSteps(cpu::TakePreloadedSteps, TakePreloadedSteps);
const Counterpart kScaledSteps(cpu::TakeScaledSteps, TakeScaledSteps);
const Counterpart kTrustedSteps(cpu::TakeTrustedSteps, TakeTrustedSteps);
const Counterpart kLazyStep(cpu::TakeLazyStep, TakeSparseStep<true>);
const Counterpart kStandardStep(cpu::TakeStandardStep, TakeSparseStep<false>);
const Counterpart kGroupStep(cpu::TakeGroupStep, TakeGroupStep);
const Counterpart kLazyGroupStep(cpu::TakeLazyGroupStep, TakeLazyGroupStep);
const Counterpart kLarsRates(cpu::FindLarsRates, FindLarsRates);
const Counterpart kNumberRows(cpu::NumberRows, NumberRows);

}  // namespace
}  // namespace mxnet::cuda

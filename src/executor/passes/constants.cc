// The first run of a plan works out its constants, so errors and memory come where they always do.
// Later runs copy them, which leaves each run free to overwrite its own.
#include <algorithm>
#include <atomic>
#include <mutex>

#include "executor/passes/fusion.h"
#include "executor/passes/side_steps.h"
#include "kernel/cpu/convert.h"
#include "kernel/on_device.h"
#include "operator/fused.h"

namespace mxnet {
namespace {

constexpr int64_t kMaxBytesOfPhase = int64_t{32} << 20;  // With all the values on the way.
constexpr int64_t kMaxBytesOfProcess = int64_t{64} << 20;

std::atomic<int64_t>& BytesOfProcess() {
  static std::atomic<int64_t> bytes = 0;
  return bytes;
}

class Constants {
 public:
  Constants(std::vector<Step> steps, const ValueIds& results, const Program& program)
      : steps_(std::move(steps), results, program) {
    for (const int id : results) bytes_ += program.SpecOf(id).bytes();
    fits_ = (BytesOfProcess() += bytes_) <= kMaxBytesOfProcess;
  }
  Constants(const Constants&) = delete;
  Constants& operator=(const Constants&) = delete;
  ~Constants() { BytesOfProcess() -= bytes_; }

  bool fits() const { return fits_; }

  Tensor Get(int id, const KernelCallEx& call) {
    const std::scoped_lock lock(mutex_);
    if (values_.empty()) values_ = steps_.Run({}, call.outputs[0].context(), call.is_train);
    return values_.at(id).tensor();
  }

 private:
  SideSteps steps_;
  int64_t bytes_ = 0;
  bool fits_ = false;
  std::mutex mutex_;
  SideSteps::Arrays values_;
};

struct ConstantAttrs : OpAttrs {
  ConstantAttrs(std::shared_ptr<Constants> all, int value)
      : OpAttrs(GetFusedOp("fused:constant"), {}), constants(std::move(all)), id(value) {}

  std::shared_ptr<Constants> constants;
  int id;
};

void ConstantKernel(const KernelCallEx& call) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): FoldConstants made it.
  const auto& attrs = static_cast<const ConstantAttrs&>(call.attrs);
  OnDevice<cpu::Copy>(attrs.constants->Get(attrs.id, call), call.outputs[0].tensor());
}

const OperatorFamily kFamily([] {
  RegisterFused<NoFusedParams>("fused:constant", "A value that depends on no input.",
                               ConstantKernel)
      .Portable();
});

// For each step, whether it depends on no input, as far as the memory allowed goes.
std::vector<bool> FindConstantSteps(const StepIndex& index) {
  std::vector<bool> is_constant(index.size());
  int64_t room = kMaxBytesOfPhase;
  for (int position = 0; position < index.size(); ++position) {
    const Step& step = *index.at(position);
    const auto is_known = [&](int id) -> bool {
      return index.WriterOf(id) != StepIndex::kNoStep && is_constant[index.WriterOf(id)];
    };
    if (!std::ranges::all_of(step.inputs, is_known) || !IsPure(step, index)) continue;
    int64_t bytes = 0;
    for (const int id : step.outputs) {
      bytes += std::min(index.program().SpecOf(id).bytes(), kMaxBytesOfPhase + 1);
    }
    is_constant[position] = bytes <= room;
    if (bytes <= room) room -= bytes;
  }
  return is_constant;
}

}  // namespace

void FoldConstants(StepIndex& index) {
  const std::vector<bool> is_constant = FindConstantSteps(index);
  const auto is_wanted = [&](int id) { return index.IsWantedBeyond(id, is_constant); };
  // A step without inputs only fills an array, which is as quick as a copy. So are views of that.
  std::vector<bool> is_costly(index.size());
  std::vector<Step> steps;
  ValueIds results;
  for (int position = 0; position < index.size(); ++position) {
    if (!is_constant[position]) continue;
    const Step& step = steps.emplace_back(*index.at(position));
    is_costly[position] =
        step.attrs->op().is_view ? is_costly[index.WriterOf(step.inputs[0])] : !step.inputs.empty();
    if (is_costly[position]) std::ranges::copy_if(step.outputs, back_inserter(results), is_wanted);
  }
  if (results.empty()) return;
  const auto constants = std::make_shared<Constants>(std::move(steps), results, index.program());
  if (!constants->fits()) return;
  for (int position = 0; position < index.size(); ++position) {
    if (!is_costly[position]) continue;
    std::vector<Step> copies;
    for (const int id : index.at(position)->outputs) {
      if (is_wanted(id))
        copies.push_back({std::make_shared<ConstantAttrs>(constants, id), {}, {id}});
    }
    index.Replace(position, std::move(copies));
  }
}

}  // namespace mxnet

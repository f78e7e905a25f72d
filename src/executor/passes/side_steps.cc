#include "executor/passes/side_steps.h"

#include "executor/passes/dead_steps.h"
#include "operator/dispatch.h"

namespace mxnet {

SideSteps::SideSteps(std::vector<Step> steps, ValueIds results, const Program& program)
    : steps_(std::move(steps)), results_(std::move(results)) {
  RemoveDeadSteps(steps_, results_, program);
  for (const Step& step : steps_) {
    for (const int id : step.inputs) {
      if (specs_.emplace(id, program.SpecOf(id)).second) given_.push_back(id);
    }
    for (const int id : step.outputs) specs_[id] = program.SpecOf(id);
  }
}

SideSteps::Arrays SideSteps::Run(Arrays values, Context context, bool is_train) const {
  for (const Step& step : steps_) {
    Specs specs;
    NDArrays arrays;
    for (const int id : step.outputs) values[id] = Temporary(specs_.at(id), context);
    for (const Indices* ids : {&step.inputs, &step.outputs}) {
      for (const int id : *ids) {
        specs.push_back(specs_.at(id));
        arrays.push_back(values.at(id));
      }
    }
    const size_t count = step.inputs.size();
    const std::span<const ArraySpec> all_specs = specs;
    const std::span<const NDArray> all = arrays;
    Dispatch({{*step.attrs}, all_specs.first(count), all_specs.subspan(count)}, context)
        .Run(*step.attrs, all.first(count), all.subspan(count), is_train, {});
  }
  Arrays results;
  for (const int id : results_) results[id] = values.at(id);
  return results;
}

}  // namespace mxnet

// _core.amp: the policies of mixed precision, and the operators' traits for it.
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "executor/graph/cast_graph.h"
#include "imperative/autocast.h"
#include "operator/registry.h"

namespace mxnet::python {
namespace {

using Names = std::vector<std::string>;
using NamedCondition = std::tuple<std::string, std::string, Names>;

std::set<const Op*> OpsNamed(const Names& names) {
  std::set<const Op*> ops;
  for (const std::string& name : names) ops.insert(&GetOp(name));
  return ops;
}

Casts MakeCasts(nb::handle dtype, const Names& half_ops, const Names& single_ops,
                const Names& widest_ops, const std::vector<NamedCondition>& single_calls) {
  CastPolicy policy = {ToDType(dtype), OpsNamed(half_ops), OpsNamed(single_ops),
                       OpsNamed(widest_ops)};
  for (const auto& [op, param, values] : single_calls) {
    policy.single_calls.push_back({&GetOp(op), param, values});
  }
  return {.policy = policy.Interned()};
}

void BindTraits(nb::module_& module) {
  nb::enum_<Precision>(module, "Precision")
      .value("WIDEST", Precision::kWidest)
      .value("AS_GIVEN", Precision::kAsGiven)
      .value("HALF", Precision::kHalf)
      .value("SINGLE", Precision::kSingle);
  module.def("precision_of", [](const Op& op) { return op.precision.precision; });
  module.def("converts_input", [](const Op& op, int i) { return op.precision.inputs.contains(i); });
  module.def("defeats_loss_scaling", [](const Op& op) { return op.defeats_loss_scaling; });
  module.def("conditions_for_single", [] {
    std::vector<NamedCondition> named;
    for (const auto& [op, param, values] : ConditionsForSingle()) {
      named.emplace_back(op->name, param, values);
    }
    return named;
  });
}

}  // namespace

void BindMixedPrecision(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("amp");
  BindTraits(module);
  nb::class_<Casts>(module, "Casts", "A policy of conversions. Without arguments, none.")
      .def(nb::init<>())
      .def_static("to", MakeCasts)
      .def("__bool__", [](Casts casts) { return casts.policy != nullptr; });
  module.def("current", [] { return Casts{.policy = CastsOf(ThreadMode())}; });
  module.def("exchange", [](Casts casts) { return std::exchange(ThreadMode().casts, casts); });
  module.def("set_for_process", [](Casts casts) { SetProcessCasts(casts.policy); });
  module.def("unscalable_calls", [] { return UnscalableCalls(); });
  module.def("convert", [](const Symbol& symbol, Casts casts, const std::set<std::string>& kept) {
    Require(casts.policy != nullptr, "a conversion needs a dtype");
    return WithCasts(symbol, *casts.policy, kept);
  });
}

}  // namespace mxnet::python

// `_core.CachedGraph`, under hybridized blocks, and `_core.BoundGraph`, under executors.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "executor/binding.h"
#include "executor/footprint.h"
#include "executor/planning_flags.h"
#include "handles.h"
#include "imperative/grad_req.h"
#include "storage/size_class.h"

namespace mxnet::python {
namespace {

nb::list CallGraph(const CachedGraph& graph, nb::handle inputs, nb::handle context,
                   nb::handle callback) {
  const Monitor monitor = [&](const Sighting& seen) {
    callback(seen.name, seen.op, seen.role, ToPython(seen.array));
  };
  return ToPython(
      graph.Call({.inputs = ToArrays(inputs, "an input of a graph"),
                  .context = context.is_none() ? std::nullopt : std::optional(ToContext(context)),
                  .monitor = callback.is_none() ? nullptr : &monitor}));
}

template <class Convert>
auto ToMap(const nb::dict& items, const Convert& convert) {
  ByInput<decltype(convert(nb::handle()))> converted;
  for (const auto [name, value] : items) converted.emplace(nb::str(name).c_str(), convert(value));
  return converted;
}

// None is an unknown rank, and -1 an unknown size.
Shape ToPartialShape(nb::handle sizes) {
  if (sizes.is_none()) return {};
  Dims dims;
  for (const nb::handle size : sizes) dims.push_back(nb::cast<int64_t>(size));
  return dims;
}

StorageType StorageOfCode(nb::handle code) { return static_cast<StorageType>(nb::cast<int>(code)); }

Devices ToDevices(nb::handle context, const nb::dict& groups) {
  return {ToContext(context), ToMap(groups, ToContext)};
}

std::vector<GradReq> ToGradReqs(const std::vector<std::string>& names) {
  std::vector<GradReq> reqs(names.size());
  std::ranges::transform(names, reqs.begin(), ParseGradReq);
  return reqs;
}

void Bind(BoundGraph* self, const Symbol& symbol, nb::handle context, const nb::dict& groups,
          nb::handle args, nb::handle grads, const std::vector<std::string>& grad_reqs,
          nb::handle aux_states) {
  std::construct_at(self, symbol, ToDevices(context, groups),
                    BoundArrays{ToArrays(args, "an argument"), ToArrays(grads, "a gradient", true),
                                ToGradReqs(grad_reqs), ToArrays(aux_states, "an auxiliary state")});
}

// The graph, and a dict of what belongs in the buffer now.
nb::tuple BindSimply(const Symbol& symbol, nb::handle context, const nb::dict& groups,
                     const std::vector<std::string>& grad_reqs, const nb::dict& shapes,
                     const nb::dict& dtypes, const nb::dict& stypes, const BoundGraph* shared_graph,
                     const std::vector<std::string>& shared_names,
                     const std::optional<nb::dict>& buffer) {
  const auto to_array = [](nb::handle array) { return ToArray(array, "a shared_buffer's entry"); };
  const SharedBuffer pooled = buffer ? ToMap(*buffer, to_array) : SharedBuffer();
  SimplyBound bound =
      SimpleBind(symbol, {.devices = ToDevices(context, groups),
                          .grad_reqs = ToGradReqs(grad_reqs),
                          .shapes = ToMap(shapes, ToPartialShape),
                          .dtypes = ToMap(dtypes, ToDType),
                          .stypes = ToMap(stypes, StorageOfCode),
                          .shared_graph = shared_graph,
                          .shared_names = {shared_names.begin(), shared_names.end()},
                          .buffer = buffer ? &pooled : nullptr});
  nb::dict added;
  for (const auto& [key, array] : bound.added) added[nb::cast(key)] = ToPython(array);
  return nb::make_tuple(std::move(bound.graph), added);
}

// The reference is weak, because the garbage collector cannot see a cycle through the graph. The C
// API may run the graph, or replace its watcher, on a thread that does not hold the interpreter.
void WatchWeakly(BoundGraph& graph, nb::handle callback, bool shows_inputs) {
  const std::shared_ptr<nb::weakref> reference(new nb::weakref(callback), [](nb::weakref* unused) {
    const nb::gil_scoped_acquire interpreter;
    delete unused;
  });
  graph.Watch(
      [reference](const std::string& name, const NDArray& array) {
        const nb::gil_scoped_acquire interpreter;
        const nb::object target = (*reference)();
        if (!target.is_none()) target(nb::bytes(name.data(), name.size()), ToPython(array));
      },
      shows_inputs);
}

// Equal for two living arrays that are the same view of the same memory.
std::string ViewKey(nb::handle object) {
  const NDArray& array = ToArray(object, "a bound array");
  return Text(AddressOf(array.chunk()), " ", array.byte_offset(), " ", array.spec());
}

void BindCachedGraph(nb::module_& module) {
  nb::enum_<Sighting::Role>(module, "Role", "What a monitored value is to its operator.")
      .value("VARIABLE", Sighting::Role::kVariable)
      .value("INPUT", Sighting::Role::kInput)
      .value("OUTPUT", Sighting::Role::kOutput)
      .value("HIDDEN_OUTPUT", Sighting::Role::kHiddenOutput);

  nb::class_<CachedGraph>(module, "CachedGraph")
      .def(
          "__init__",
          [](CachedGraph* self, const Symbol& graph, bool is_monitored) {
            std::construct_at(self, graph.outputs(), GraphOptions{.is_monitored = is_monitored});
          },
          nb::arg("graph"), nb::arg("is_monitored"))
      .def_prop_ro("address", AddressOf<CachedGraph>)
      .def_prop_ro("num_plans", &CachedGraph::num_plans)
      .def("call", CallGraph, nb::arg("inputs"), nb::arg("ctx").none(), nb::arg("monitor").none());
  module.def("require_planning_flag", RequirePlanningFlag);
}

// Each input is a shape, a dtype, and whether it gets a gradient.
Footprint FootprintOfSymbol(const Symbol& symbol, const nb::list& inputs, bool is_train) {
  Specs specs;
  SmallVector<bool, 64> needs_grad;
  for (const nb::handle input : inputs) {
    specs.push_back({ToPartialShape(input[0]), ToDType(input[1])});
    needs_grad.push_back(nb::cast<bool>(input[2]));
  }
  return FootprintOf(symbol.outputs(), specs, needs_grad, is_train);
}

void BindFootprint(nb::module_& module) {
  nb::class_<Footprint>(module, "Footprint")
      .def_static("of", FootprintOfSymbol)
      .def_ro("saved", &Footprint::saved)
      .def_ro("outputs", &Footprint::outputs)
      .def_ro("packed", &Footprint::packed)
      .def_ro("forward", &Footprint::forward)
      .def_ro("backward", &Footprint::backward);
  module.def("size_class", [](int64_t bytes) { return storage::SizeClass(bytes).index; });
}

void BindBoundGraph(nb::module_& module) {
  using Self = const BoundGraph&;
  nb::class_<BoundGraph>(module, "BoundGraph")
      .def("__init__", Bind)
      .def_prop_ro("address", AddressOf<BoundGraph>)
      .def_prop_ro("num_plans", &BoundGraph::num_plans)
      .def("symbol", [](Self self) { return self.symbol(); })
      .def("args", [](Self self) { return ToPython(self.arrays().args); })
      .def("grads", [](Self self) { return ToPython(self.arrays().grads); })
      .def("aux_states", [](Self self) { return ToPython(self.arrays().aux_states); })
      .def("outputs", [](Self self) { return ToPython(self.outputs()); })
      .def("varies", &BoundGraph::Varies)
      .def("forward", &BoundGraph::Forward)
      .def("backward",
           [](BoundGraph& self, nb::handle head_grads, bool is_train) {
             self.Backward(ToArrays(head_grads, "a gradient in out_grads"), is_train);
           })
      .def("drop_activations", &BoundGraph::DropActivations)
      .def("watch_weakly", WatchWeakly)
      .def("reshape", [](Self self, const nb::dict& shapes, bool is_partial, bool allows_growth) {
        return Reshape(self,
                       {self.devices(), ToMap(shapes, ToPartialShape), is_partial, allows_growth});
      });
  module.def("simple_bind", BindSimply, nb::arg("graph"), nb::arg("ctx"), nb::arg("groups"),
             nb::arg("grad_reqs"), nb::arg("shapes"), nb::arg("dtypes"), nb::arg("stypes"),
             nb::arg("shared_graph").none(), nb::arg("shared_names"), nb::arg("buffer").none());
  module.def("check_input_storage", [](const Symbol& symbol, const nb::dict& stypes) {
    InputStorage(symbol, ToMap(stypes, StorageOfCode));
  });
  module.def("view_key", ViewKey);
}

}  // namespace

void BindExecutor(nb::module_& module) {
  BindFootprint(module);
  BindCachedGraph(module);
  BindBoundGraph(module);
}

}  // namespace mxnet::python

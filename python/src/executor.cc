// `_core.CachedGraph`, under hybridized blocks and bound executors alike.
#include "bindings.h"
#include "executor/cached_graph.h"
#include "executor/symbol.h"

namespace mxnet::python {
namespace {

SmallVector<bool, 64> ToFlags(nb::handle sequence) {
  SmallVector<bool, 64> flags;
  for (const nb::handle flag : sequence) flags.push_back(static_cast<bool>(nb::bool_(flag)));
  return flags;
}

nb::list CallGraph(const CachedGraph& graph, nb::handle inputs, nb::handle fallback) {
  return ToPython(graph.Call(ToArrays(inputs, "an input of a graph"),
                             fallback.is_none() ? Context() : ToContext(fallback)));
}

Frame Forward(const CachedGraph& graph, nb::handle inputs, nb::handle needs_grad, bool is_train,
              nb::handle outputs) {
  NDArrays targets = ToArrays(outputs, "an output of a graph");
  return graph.Forward(ToArrays(inputs, "an input of a graph"), ToFlags(needs_grad), is_train,
                       targets);
}

void Backward(const Frame& frame, nb::handle output_grads, nb::handle grads,
              nb::handle accumulates) {
  frame.BackwardInto(ToArrays(output_grads, "an output gradient", true),
                     ToArrays(grads, "a gradient buffer", true), ToFlags(accumulates));
}

}  // namespace

void BindExecutor(nb::module_& module) {
  nb::class_<Frame>(module, "Frame")
      .def("backward", Backward, nb::arg("output_grads").none(), nb::arg("grads"),
           nb::arg("accumulates"));

  nb::class_<CachedGraph>(module, "CachedGraph")
      .def("__init__",
           [](CachedGraph* self, const Symbol& graph) { std::construct_at(self, graph.outputs()); })
      .def_prop_ro("num_plans", &CachedGraph::num_plans)
      .def("call", CallGraph, nb::arg("inputs"), nb::arg("fallback").none() = nb::none())
      .def("forward", Forward);
}

}  // namespace mxnet::python

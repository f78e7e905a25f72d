// _core.Graph: what mxnet.symbol.Symbol wraps.
#include "executor/graph/symbol.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "executor/graph/excerpt.h"
#include "executor/graph/graph_inference.h"
#include "executor/graph/symbol_json.h"
#include "executor/graph/tape_symbol.h"
#include "handles.h"
#include "operator/registry.h"
#include "partial_shapes.h"

namespace mxnet::python {
namespace {

// Inference in Python's terms: a value for each input and for each output.
template <class Value>
using Results = std::pair<std::vector<Value>, std::vector<Value>>;

template <class Value, class Convert>
auto Converted(const std::vector<Value>& values, const Convert& convert) {
  std::vector<decltype(convert(values[0]))> converted;
  converted.reserve(values.size());
  for (const Value& value : values) converted.push_back(convert(value));
  return converted;
}

Results<Sizes> InferSizes(const Symbol& symbol, const std::vector<Sizes>& inputs) {
  const Inferred<Shape> shapes = InferShapes(symbol.outputs(), Converted(inputs, FromSizes));
  return {Converted(shapes.inputs, ToSizes), Converted(shapes.outputs, ToSizes)};
}

// As in MXNet's files, where -1 is an unknown dtype.
Results<int> InferCodes(const Symbol& symbol, const std::vector<int>& inputs) {
  const auto to_dtype = [](int code) {
    Require(code == -1 || DTypeFromCode(code), "there is no dtype with the code ", code);
    return static_cast<DType>(code);
  };
  const auto to_code = [](DType dtype) { return static_cast<int>(dtype); };
  const Inferred<DType> types = InferTypes(symbol.outputs(), Converted(inputs, to_dtype));
  return {Converted(types.inputs, to_code), Converted(types.outputs, to_code)};
}

Symbol Apply(std::string_view op, std::string name, AttrMap params, AttrMap user_attrs,
             std::vector<Symbol> inputs, Symbol::Named named_inputs,
             std::vector<Symbol> subgraphs) {
  return Symbol::Apply(
      GetOp(op), {std::move(name), std::move(params), std::move(user_attrs), std::move(inputs),
                  std::move(named_inputs), std::move(subgraphs)});
}

// The part of a graph that was built in a scope, and the outputs around it that feed it.
std::pair<Symbol, std::vector<Symbol>> CutOut(const Symbol& symbol, const std::string& key,
                                              const std::string& value) {
  const Excerpt excerpt = MakeExcerpt(symbol.outputs(), [&](const Node& node) {
    const auto found = node.attrs.find(key);
    return found != node.attrs.end() && found->second == value;
  });
  return {Symbol(excerpt.heads),
          Converted(excerpt.sources, [](const Entry& source) { return Symbol({source}); })};
}

// Equal for two symbols whose first outputs are the very same.
std::pair<uintptr_t, int> IdentityOf(const Symbol& symbol) {
  const Entry& output = symbol.outputs().at(0);
  return {reinterpret_cast<uintptr_t>(output.node.get()), output.index};
}

}  // namespace

// The GIL is held throughout, because it is what keeps set_attrs apart from readers of a node.
void BindSymbol(nb::module_& module) {
  module.def("graph_of_tape", [](nb::handle array) { return SymbolOfTape(ToArray(array, "x")); });
  nb::class_<Symbol>(module, "Graph", "The outputs of a symbolic graph.")
      .def_static("at", ObjectAt<Symbol>)
      .def_prop_ro("address", AddressOf<Symbol>)
      .def_static("variable", &Symbol::Variable)
      .def_static("apply", &Apply)
      .def_static("group", [](const std::vector<Symbol>& parts) { return Symbol::Group(parts); })
      .def_static("from_json",
                  [](const nb::bytes& text) {
                    return Blame("the symbol's text",
                                 [&] { return SymbolFromJson({text.c_str(), text.size()}); });
                  })
      .def_static("load", [](const nb::bytes& path) { return LoadSymbol(path.c_str()); })
      .def("to_json", &SymbolToJson)
      .def("save", [](const Symbol& symbol, const nb::bytes& path,
                      bool remove_amp_cast) { SaveSymbol(path.c_str(), symbol, remove_amp_cast); })
      .def("__len__", [](const Symbol& symbol) { return symbol.outputs().size(); })
      .def("output", &Symbol::Output)
      .def("internals", &Symbol::Internals)
      .def("children", &Symbol::Children)
      .def("cut_out", &CutOut)
      .def("identity", &IdentityOf)
      .def("compose", &Symbol::Compose)
      .def("list_inputs", &Symbol::ListInputs)
      .def("list_arguments", &Symbol::ListArguments)
      .def("list_auxiliary_states", &Symbol::ListAuxiliaryStates)
      .def("auxiliary_mask", &Symbol::AuxiliaryMask)
      .def("list_outputs", &Symbol::ListOutputs)
      .def("get_attr", &Symbol::GetAttr)
      .def("list_attrs", &Symbol::ListAttrs)
      .def("list_all_attrs", &Symbol::ListAllAttrs)
      .def("set_attrs", &Symbol::SetAttrs)
      .def("debug_text", &Symbol::DebugText)
      .def("infer_shapes", &InferSizes)
      .def("infer_types", &InferCodes);
}

}  // namespace mxnet::python

// Symbol JSON, and what a program asks of a symbol before it has any arrays.
#include <optional>

#include "executor/graph/graph_inference.h"
#include "executor/graph/symbol_json.h"
#include "mutation.h"

namespace mxnet::fuzz {
namespace {

// A parameter may ask for a million outputs, which are legal, but slow to name.
bool HasFewOutputs(const Symbol& symbol) {
  int64_t count = 0;
  for (const Node* node : TopologicalOrder(symbol.outputs())) count += node->num_outputs();
  return count < 1000;
}

void CheckSaving(const Symbol& symbol) {
  const std::string saved = SymbolToJson(symbol, false);
  Check(SymbolToJson(SymbolFromJson(saved), false) == saved, "loading and saving changes ", saved);
}

void Infer(const Symbol& symbol) {
  const size_t count = symbol.ListInputs().size();
  Check(symbol.ListArguments().size() + symbol.ListAuxiliaryStates().size() == count,
        "an input is neither an argument nor an auxiliary state");
  Accepts([&] {
    const Inferred<Shape> shapes = InferShapes(symbol.outputs(), std::vector<Shape>(count));
    Check(shapes.outputs.size() == symbol.ListOutputs().size(), "an output has no shape");
  });
  Accepts([&] { CompleteTypes(symbol.outputs(), std::vector(count, DType::kUnknown)); });
}

bool ReadSymbol(std::string_view json) {
  std::optional<Symbol> symbol;
  if (!Accepts([&] { symbol = SymbolFromJson(json); })) return false;
  CheckSaving(*symbol);
  if (json.find("amp_") != std::string_view::npos) {
    // That file may have a node that only a cast used, which loading drops.
    CheckSaving(SymbolFromJson(SymbolToJson(*symbol, true)));
  }
  if (!HasFewOutputs(*symbol)) return true;
  symbol->Internals().ListOutputs();
  symbol->ListAllAttrs();
  Infer(*symbol);
  return true;
}

[[maybe_unused]] const bool kSymbols = Register({"symbols", ReadSymbol, MutateSymbol});

}  // namespace
}  // namespace mxnet::fuzz

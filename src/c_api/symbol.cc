// Building and inspecting symbols. symbol_inference.cc has the rest of the header.
#include "mxnet/c_api/symbol.h"

#include "c_api/arguments.h"
#include "c_api/results.h"
#include "executor/graph/symbol_json.h"
#include "operator/registry.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

// Composed or not.
Symbol& AnySymbolOf(SymbolHandle handle) {
  RequireArgument(handle != nullptr, "the symbol is null");
  return *static_cast<Symbol*>(handle);
}

Symbol Uncomposed(const Op& op, AttrMap attrs) {
  attrs[kUncomposedKey] = op.name;
  return Symbol::Variable("", attrs);
}

// Parameters are checked at once, with any count of inputs standing in for the real one.
void CheckParameters(const Op& op, const Symbol& uncomposed) {
  AttrMap attrs = uncomposed.node()->attrs;
  if (!op.count_field.empty() && !attrs.contains(std::string(op.count_field))) return;
  Attrs params;
  for (const auto& [key, value] : attrs) params.emplace_back(key, value);
  ParseOp(op, std::move(params));
}

Symbol Composed(const Symbol& symbol, const char* name, std::vector<Symbol> inputs,
                Symbol::Named named) {
  const std::optional<std::string> op_name = symbol.GetAttr(kUncomposedKey);
  if (!op_name) {
    RequireArgument(inputs.empty(), "keys is null; name the variables that are to be replaced");
    Symbol copy = symbol.Compose(named);
    if (name != nullptr && *name != '\0') copy.SetAttrs({{"name", name}});
    return copy;
  }
  Symbol::Call call = {.name = name != nullptr && *name != '\0' ? name : symbol.node()->name,
                       .user_attrs = symbol.node()->attrs,
                       .inputs = std::move(inputs),
                       .named_inputs = std::move(named)};
  call.user_attrs.erase(kUncomposedKey);
  return Symbol::Apply(GetOp(*op_name), call);
}

void GiveText(std::optional<std::string> text, const char** out, int* success) {
  MXNET_NOT_NULL(out, success);
  *success = text.has_value();
  *out = text ? Keep(*std::move(text)).c_str() : nullptr;
}

void GiveStrings(std::vector<std::string> strings, uint32_t* out_size, const char*** out) {
  MXNET_NOT_NULL(out_size, out);
  Keep(StringList(std::move(strings))).Give(out_size, out);
}

// Each key comes after its prefix.
void GivePairs(const std::map<std::string, AttrMap>& by_prefix, std::string_view separator,
               uint32_t* out_size, const char*** out) {
  std::vector<std::string> strings;
  for (const auto& [prefix, attrs] : by_prefix) {
    for (const auto& [key, value] : attrs) {
      if (key == kUncomposedKey) continue;
      strings.push_back(Text(prefix, separator, key));
      strings.push_back(value);
    }
  }
  GiveStrings(std::move(strings), out_size, out);
  *out_size /= 2;
}

void GiveSymbol(Symbol symbol, SymbolHandle* out) {
  MXNET_NOT_NULL(out);
  *out = NewHandle(std::move(symbol));
}

std::vector<Symbol> SymbolsOf(SymbolHandle* handles, uint32_t count, std::string_view name) {
  std::vector<Symbol> symbols;
  for (const SymbolHandle handle : ListOf(handles, count, name)) {
    symbols.push_back(SymbolOf(handle, Text(name, "[", symbols.size(), "]")));
  }
  return symbols;
}

}  // namespace

int MXSymbolCreateVariable(const char* name, SymbolHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(name);
    GiveSymbol(Symbol::Variable(name), out);
  });
}

int MXSymbolCreateGroup(uint32_t num_symbols, SymbolHandle* symbols, SymbolHandle* out) {
  return Guard([&] { GiveSymbol(Symbol::Group(SymbolsOf(symbols, num_symbols, "symbols")), out); });
}

int MXSymbolCreateAtomicSymbol(AtomicSymbolCreator creator, uint32_t num_param, const char** keys,
                               const char** vals, SymbolHandle* out) {
  return Guard([&] {
    AttrMap attrs;
    for (const Attr& param : AttrsOf(keys, vals, num_param)) attrs[param.key] = param.value;
    Symbol symbol = Uncomposed(OpOf(creator), std::move(attrs));
    CheckParameters(OpOf(creator), symbol);
    GiveSymbol(std::move(symbol), out);
  });
}

int MXSymbolCompose(SymbolHandle sym, const char* name, uint32_t num_args, const char** keys,
                    SymbolHandle* args) {
  return Guard([&] {
    Symbol& symbol = AnySymbolOf(sym);
    std::vector<Symbol> inputs = SymbolsOf(args, num_args, "args");
    if (keys == nullptr) {
      symbol = Composed(symbol, name, std::move(inputs), {});
    } else {
      const auto same = [](const Symbol& input) { return input; };
      symbol = Composed(symbol, name, {}, ByName(keys, inputs, same, "keys"));
    }
  });
}

int MXGenAtomicSymbolFromSymbol(SymbolHandle sym_handle, SymbolHandle* ret_sym_handle) {
  return Guard([&] {
    const Node* const node = SymbolOf(sym_handle).node();
    RequireArgument(node != nullptr && !node->is_variable(),
                    "the symbol is a variable or a group; expected the output of one operator");
    RequireArgument(node->op->subgraphs().empty(), node->name, " has subgraphs");
    GiveSymbol(Uncomposed(node->op->op(), node->attrs), ret_sym_handle);
  });
}

int MXSymbolCopy(SymbolHandle symbol, SymbolHandle* out) {
  return Guard([&] { GiveSymbol(AnySymbolOf(symbol).Compose(), out); });
}

int MXSymbolFree(SymbolHandle symbol) { return FreeHandle<Symbol>(symbol); }

int MXSymbolCreateFromFile(const char* fname, SymbolHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(fname);
    GiveSymbol(LoadSymbol(fname), out);
  });
}

int MXSymbolCreateFromJSON(const char* json, SymbolHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(json);
    GiveSymbol(Blame("the symbol's text", [&] { return SymbolFromJson(json); }), out);
  });
}

int MXSymbolSaveToFile(SymbolHandle symbol, const char* fname) {
  return Guard([&] {
    MXNET_NOT_NULL(fname);
    SaveSymbol(fname, SymbolOf(symbol), /*remove_amp_cast=*/false);
  });
}

int MXSymbolSaveToJSON(SymbolHandle symbol, const char** out_json) {
  return Guard([&] {
    MXNET_NOT_NULL(out_json);
    *out_json = Keep(SymbolToJson(SymbolOf(symbol), /*remove_amp_cast=*/false)).c_str();
  });
}

int MXSymbolPrint(SymbolHandle symbol, const char** out_str) {
  return Guard([&] {
    MXNET_NOT_NULL(out_str);
    *out_str = Keep(SymbolOf(symbol).DebugText()).c_str();
  });
}

int MXSymbolGetName(SymbolHandle symbol, const char** out, int* success) {
  return Guard([&] { GiveText(AnySymbolOf(symbol).GetAttr("name"), out, success); });
}

int MXSymbolGetAttr(SymbolHandle symbol, const char* key, const char** out, int* success) {
  return Guard([&] {
    MXNET_NOT_NULL(key);
    const Symbol& owner = AnySymbolOf(symbol);
    const bool asks_for_op = key == std::string_view("op_name") && owner.GetAttr(kUncomposedKey);
    GiveText(owner.GetAttr(asks_for_op ? kUncomposedKey : key), out, success);
  });
}

int MXSymbolSetAttr(SymbolHandle symbol, const char* key, const char* value) {
  return Guard([&] {
    MXNET_NOT_NULL(key, value);
    RequireArgument(key != std::string_view(kUncomposedKey), "the key ", key, " is reserved");
    AnySymbolOf(symbol).SetAttrs({{key, value}});
  });
}

int MXSymbolListAttr(SymbolHandle symbol, uint32_t* out_size, const char*** out) {
  return Guard([&] { GivePairs(AnySymbolOf(symbol).ListAllAttrs(), "$", out_size, out); });
}

int MXSymbolListAttrShallow(SymbolHandle symbol, uint32_t* out_size, const char*** out) {
  return Guard([&] { GivePairs({{"", AnySymbolOf(symbol).ListAttrs()}}, "", out_size, out); });
}

int MXSymbolListArguments(SymbolHandle symbol, uint32_t* out_size, const char*** out_str_array) {
  return Guard([&] { GiveStrings(SymbolOf(symbol).ListArguments(), out_size, out_str_array); });
}

int MXSymbolListAuxiliaryStates(SymbolHandle symbol, uint32_t* out_size,
                                const char*** out_str_array) {
  return Guard(
      [&] { GiveStrings(SymbolOf(symbol).ListAuxiliaryStates(), out_size, out_str_array); });
}

int MXSymbolListOutputs(SymbolHandle symbol, uint32_t* out_size, const char*** out_str_array) {
  return Guard([&] { GiveStrings(SymbolOf(symbol).ListOutputs(), out_size, out_str_array); });
}

int NNSymbolListInputNames(SymbolHandle symbol, int option, unsigned* out_size,
                           const char*** out_str_array) {
  return Guard([&] {
    RequireArgument(option >= 0 && option <= 2, "option is ", option, "; expected 0, 1 or 2");
    const Symbol& graph = SymbolOf(symbol);
    GiveStrings(option == 0   ? graph.ListInputs()
                : option == 1 ? graph.ListArguments()
                              : graph.ListAuxiliaryStates(),
                out_size, out_str_array);
  });
}

int MXSymbolGetNumOutputs(SymbolHandle symbol, uint32_t* output_count) {
  return Guard([&] {
    MXNET_NOT_NULL(output_count);
    *output_count = SymbolOf(symbol).outputs().size();
  });
}

int MXSymbolGetOutput(SymbolHandle symbol, uint32_t index, SymbolHandle* out) {
  return Guard([&] { GiveSymbol(SymbolOf(symbol).Output(index), out); });
}

int MXSymbolGetInternals(SymbolHandle symbol, SymbolHandle* out) {
  return Guard([&] { GiveSymbol(SymbolOf(symbol).Internals(), out); });
}

int MXSymbolGetChildren(SymbolHandle symbol, SymbolHandle* out) {
  return Guard([&] { GiveSymbol(SymbolOf(symbol).Children(), out); });
}

int MXSymbolGrad(SymbolHandle /*sym*/, uint32_t /*num_wrt*/, const char** /*wrt*/,
                 SymbolHandle* /*out*/) {
  return Guard([] { Fail("a symbol has no symbolic gradient; bind it, and call backward"); });
}

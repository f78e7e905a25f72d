#pragma once

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "mxnet-cpp/base.h"
#include "mxnet-cpp/ndarray.h"
#include "mxnet-cpp/op_map.h"

namespace mxnet::cpp {

class Executor;

// A graph, seen from its outputs. Copies refer to the same one.
class Symbol {
  using Arrays = std::map<std::string, NDArray>;
  using Shapes = std::vector<std::vector<mx_uint>>;

 public:
  // No graph. As an operator's input it means that the input is left out.
  Symbol() = default;
  // Takes the handle over.
  explicit Symbol(SymbolHandle handle) : handle_(handle, MXSymbolFree) {}
  // A variable.
  explicit Symbol(const char* name)
      : Symbol(detail::Get<SymbolHandle>(MXSymbolCreateVariable, name)) {}
  explicit Symbol(const std::string& name) : Symbol(name.c_str()) {}

  // An operator's node. Without keys, the inputs go by position. An empty name gets a unique one.
  Symbol(const std::string& operator_name, const std::string& name,
         std::vector<const char*> input_keys, std::vector<SymbolHandle> input_values,
         std::vector<const char*> config_keys, std::vector<const char*> config_values) {
    detail::Require(input_keys.empty() || input_keys.size() == input_values.size(), operator_name,
                    ": ", input_keys.size(), " names for ", input_values.size(), " inputs");
    detail::Require(config_keys.size() == config_values.size(), operator_name, ": ",
                    config_keys.size(), " names for ", config_values.size(), " parameters");
    *this = Symbol(detail::Get<SymbolHandle>(
        MXSymbolCreateAtomicSymbol, OpMap::GetSymbolCreator(operator_name), config_keys.size(),
        config_keys.data(), config_values.data()));
    detail::Check(MXSymbolCompose(
        GetHandle(), (name.empty() ? UniqueName(operator_name) : name).c_str(), input_values.size(),
        input_keys.empty() ? nullptr : input_keys.data(), input_values.data()));
  }

  static Symbol Variable(const std::string& name = "") {
    return Symbol(name.empty() ? UniqueName("variable") : name);
  }
  static Symbol Group(const std::vector<Symbol>& symbols) {
    return Make(MXSymbolCreateGroup, symbols.size(), detail::Handles(symbols).data());
  }
  static Symbol Load(const std::string& file_name) {
    return Make(MXSymbolCreateFromFile, file_name.c_str());
  }
  static Symbol LoadJSON(const std::string& json_str) {
    return Make(MXSymbolCreateFromJSON, json_str.c_str());
  }

  void Save(const std::string& file_name) const {
    detail::Check(MXSymbolSaveToFile(Graph(), file_name.c_str()));
  }
  std::string ToJSON() const { return detail::Get<const char*>(MXSymbolSaveToJSON, Graph()); }

  // Null for an empty symbol.
  SymbolHandle GetHandle() const { return handle_.get(); }

  // It shares no node with this one.
  Symbol Copy() const { return Make(MXSymbolCopy, Graph()); }
  Symbol GetInternals() const { return Make(MXSymbolGetInternals, Graph()); }
  Symbol GetBackendSymbol(const std::string& backend) const {
    return Make(MXGenBackendSubgraph, Graph(), backend.c_str());
  }

  // One of the outputs.
  Symbol operator[](int index) const { return Make(MXSymbolGetOutput, Graph(), index); }
  Symbol operator[](const std::string& name) const {
    const std::vector<std::string> names = ListOutputs();
    const auto found = std::find(names.begin(), names.end(), name);
    if (found != names.end()) return (*this)[static_cast<int>(found - names.begin())];
    throw Error(detail::Text("there is no output '", name, "' among ", detail::TupleText(names)));
  }

  // Two symbols must have the same shape.
  Symbol operator+(const Symbol& rhs) const { return With("elemwise_add", rhs); }
  Symbol operator-(const Symbol& rhs) const { return With("elemwise_sub", rhs); }
  Symbol operator*(const Symbol& rhs) const { return With("elemwise_mul", rhs); }
  Symbol operator/(const Symbol& rhs) const { return With("elemwise_div", rhs); }
  Symbol operator%(const Symbol& rhs) const { return With("_mod", rhs); }
  Symbol operator+(mx_float scalar) const { return With("_plus_scalar", scalar); }
  Symbol operator-(mx_float scalar) const { return With("_minus_scalar", scalar); }
  Symbol operator*(mx_float scalar) const { return With("_mul_scalar", scalar); }
  Symbol operator/(mx_float scalar) const { return With("_div_scalar", scalar); }
  Symbol operator%(mx_float scalar) const { return With("_mod_scalar", scalar); }
  friend Symbol operator+(mx_float lhs, const Symbol& rhs) { return rhs + lhs; }
  friend Symbol operator-(mx_float lhs, const Symbol& rhs) {
    return rhs.With("_rminus_scalar", lhs);
  }
  friend Symbol operator*(mx_float lhs, const Symbol& rhs) { return rhs * lhs; }
  friend Symbol operator/(mx_float lhs, const Symbol& rhs) { return rhs.With("_rdiv_scalar", lhs); }
  friend Symbol operator%(mx_float lhs, const Symbol& rhs) { return rhs.With("_rmod_scalar", lhs); }

  // Empty for a group.
  std::string GetName() const {
    const char* name = nullptr;
    return detail::Get<int>(MXSymbolGetName, Graph(), &name) != 0 ? name : "";
  }
  mx_uint GetNumOutputs() const { return detail::Get<mx_uint>(MXSymbolGetNumOutputs, Graph()); }
  std::vector<std::string> ListArguments() const {
    return detail::GetNames(MXSymbolListArguments, Graph());
  }
  std::vector<std::string> ListAuxiliaryStates() const {
    return detail::GetNames(MXSymbolListAuxiliaryStates, Graph());
  }
  // Both of the above, in the order of the graph.
  std::vector<std::string> ListInputs() const {
    return detail::GetNames(NNSymbolListInputNames, Graph(), 0);
  }
  std::vector<std::string> ListOutputs() const {
    return detail::GetNames(MXSymbolListOutputs, Graph());
  }

  // Those of this symbol's own node.
  std::map<std::string, std::string> ListAttributes() const {
    uint32_t count = 0;
    const char** pairs = nullptr;
    detail::Check(MXSymbolListAttrShallow(Graph(), &count, &pairs));
    std::map<std::string, std::string> attributes;
    for (size_t i = 0; i < count; ++i) attributes[pairs[2 * i]] = pairs[2 * i + 1];
    return attributes;
  }
  void SetAttribute(const std::string& key, const std::string& value) {
    detail::Check(MXSymbolSetAttr(Graph(), key.c_str(), value.c_str()));
  }
  void SetAttributes(const std::map<std::string, std::string>& attrs) {
    for (const auto& [key, value] : attrs) SetAttribute(key, value);
  }

  // The shapes of the arguments, auxiliary states and outputs. One that stays unknown is empty or
  // has a 0. Any result may be null.
  void InferShape(const std::map<std::string, std::vector<mx_uint>>& arg_shapes, Shapes* in_shape,
                  Shapes* aux_shape, Shapes* out_shape) const {
    std::vector<const char*> names;
    std::vector<uint32_t> starts = {0};
    std::vector<uint32_t> sizes;
    for (const auto& [name, shape] : arg_shapes) {
      names.push_back(name.c_str());
      sizes.insert(sizes.end(), shape.begin(), shape.end());
      starts.push_back(sizes.size());
    }
    ShapeList in;
    ShapeList out;
    ShapeList aux;
    detail::Get<int>(MXSymbolInferShape, Graph(), names.size(), names.data(), starts.data(),
                     sizes.data(), &in.count, &in.ranks, &in.sizes, &out.count, &out.ranks,
                     &out.sizes, &aux.count, &aux.ranks, &aux.sizes);
    in.Give(in_shape);
    aux.Give(aux_shape);
    out.Give(out_shape);
  }

  // The rest make arrays and executors, and executor.h defines them.

  // Puts an array for every argument in `args_map`: the known one, or else standard normal noise.
  inline void InferArgsMap(const Context& context, Arrays* args_map,
                           const Arrays& known_args) const;

  // Gives the lists that Bind takes, with new arrays for all that the maps lack. Without a request,
  // an argument gets kWriteTo, or kNullOp if it has no gradient array and its name ends with "data"
  // or "label".
  inline void InferExecutorArrays(const Context& context, std::vector<NDArray>* arg_arrays,
                                  std::vector<NDArray>* grad_arrays,
                                  std::vector<OpReqType>* grad_reqs,
                                  std::vector<NDArray>* aux_arrays, const Arrays& args_map,
                                  const Arrays& arg_grad_store = {},
                                  const std::map<std::string, OpReqType>& grad_req_type = {},
                                  const Arrays& aux_map = {}) const;

  // The caller deletes the executors.
  inline Executor* SimpleBind(const Context& context, const Arrays& args_map,
                              const Arrays& arg_grad_store = {},
                              const std::map<std::string, OpReqType>& grad_req_type = {},
                              const Arrays& aux_map = {}) const;
  inline Executor* Bind(const Context& context, const std::vector<NDArray>& arg_arrays,
                        const std::vector<NDArray>& grad_arrays,
                        const std::vector<OpReqType>& grad_reqs,
                        const std::vector<NDArray>& aux_arrays,
                        const std::map<std::string, Context>& group_to_ctx = {},
                        Executor* shared_exec = nullptr) const;

 private:
  struct ShapeList {
    void Give(Shapes* shapes) const {
      if (shapes == nullptr) return;
      shapes->clear();
      for (uint32_t i = 0; i < count; ++i) shapes->emplace_back(sizes[i], sizes[i] + ranks[i]);
    }

    uint32_t count = 0;
    const uint32_t* ranks = nullptr;
    const uint32_t** sizes = nullptr;
  };

  static std::string UniqueName(std::string stem) {
    static std::atomic<uint64_t> count{0};
    for (char& letter : stem) letter = std::tolower(static_cast<unsigned char>(letter));
    return stem + std::to_string(count++);
  }

  template <class Function, class... Arguments>
  static Symbol Make(Function function, Arguments... arguments) {
    return Symbol(detail::Get<SymbolHandle>(function, arguments...));
  }

  SymbolHandle Graph() const {
    detail::Require(handle_ != nullptr, "the symbol is empty");
    return handle_.get();
  }

  Symbol With(const char* op, const Symbol& rhs) const {
    return {op, "", {}, {Graph(), rhs.Graph()}, {}, {}};
  }
  Symbol With(const char* op, mx_float scalar) const {
    return {op, "", {}, {Graph()}, {"scalar"}, {detail::ValueText(scalar).c_str()}};
  }

  detail::Handle handle_;
};

}  // namespace mxnet::cpp

#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "mxnet-cpp/base.h"
#include "mxnet-cpp/ndarray.h"
#include "mxnet-cpp/op_map.h"
#include "mxnet-cpp/symbol.h"

namespace mxnet::cpp {

// One call of any operator, put together piece by piece. CreateSymbol ends a call on symbols, and
// Invoke one on arrays.
class Operator {
 public:
  explicit Operator(const std::string& operator_name)
      : name_(operator_name), op_(OpMap::GetOpHandle(operator_name)), signature_(op_) {}

  template <class T>
  Operator& SetParam(const std::string& name, const T& value) {
    params_[name] = detail::ValueText(value);
    return *this;
  }

  // Leaves the parameter out if it has its default, which keeps a saved graph short.
  template <class T>
  Operator& SetParam(const std::string& name, const T& value,
                     const std::common_type_t<T>& default_value) {
    return value == default_value ? *this : SetParam(name, value);
  }

  // By its position among the operator's inputs and parameters. It may be either.
  template <class T>
  Operator& SetParam(int position, const T& value) {
    if constexpr (std::is_same_v<T, Symbol> || std::is_same_v<T, NDArray>) {
      return signature_.is_variadic ? (*this)(value) : SetInput(NameAt(position), value);
    } else {
      return SetParam(NameAt(position), value);
    }
  }

  // An empty symbol is left out. If the operator needs that input, it becomes a new variable.
  Operator& SetInput(const std::string& name, const Symbol& symbol) {
    if (symbol.GetHandle() != nullptr) symbols_.emplace_back(name, symbol);
    return *this;
  }
  Operator& SetInput(const std::string& name, const NDArray& ndarray) {
    arrays_.emplace_back(name, ndarray);
    return *this;
  }

  // The next input by position.
  Operator& PushInput(const Symbol& symbol) { return SetInput(NextInput(), symbol); }
  Operator& PushInput(const NDArray& ndarray) { return SetInput(NextInput(), ndarray); }

  // Inputs, alone or in vectors, and then parameters, all by position.
  template <class... Arguments>
  Operator& operator()(const Arguments&... arguments) {
    [[maybe_unused]] int position = static_cast<int>(signature_.inputs);
    (Take(arguments, position), ...);
    return *this;
  }

  Symbol CreateSymbol(const std::string& name = "") const {
    detail::Require(arrays_.empty(), name_, ": CreateSymbol needs symbols, but got arrays");
    detail::Params params = params_;
    if (*signature_.count_key != '\0') {
      params.emplace(signature_.count_key, std::to_string(symbols_.size()));
    }
    std::vector<const char*> keys;
    std::vector<SymbolHandle> inputs;
    for (const auto& [key, symbol] : symbols_) {
      if (!signature_.is_variadic || (!key.empty() && key != signature_.names[0])) {
        keys.push_back(key.c_str());
      }
      inputs.push_back(symbol.GetHandle());
    }
    const detail::ParamLists lists(params);
    return {name_, name, keys, inputs, lists.keys, lists.values};
  }

  std::vector<NDArray> Invoke() const {
    const std::vector<NDArrayHandle> results = detail::Invoke(op_, ArrayInputs(), params_);
    return detail::Adopt<NDArray>(results.data(), results.size());
  }
  // These write into the given arrays. An empty vector gets new ones.
  void Invoke(NDArray& output) const {
    detail::Invoke(op_, ArrayInputs(), params_, {output.GetHandle()});
  }
  void Invoke(std::vector<NDArray>& outputs) const {
    if (outputs.empty()) {
      outputs = Invoke();
    } else {
      detail::Invoke(op_, ArrayInputs(), params_, detail::Handles(outputs));
    }
  }

 private:
  std::string NameAt(int position) const {
    detail::Require(position >= 0 && static_cast<size_t>(position) < signature_.count, name_,
                    " has no input or parameter at position ", position);
    return signature_.names[position];
  }

  // Empty if the inputs have no names of their own.
  std::string NextInput() {
    if (signature_.is_variadic) return "";
    detail::Require(pushed_ < signature_.inputs, name_, " takes at most ", signature_.inputs,
                    " inputs");
    return signature_.names[pushed_++];
  }

  template <class T>
  void Take(const T& argument, int& position) {
    if constexpr (std::is_same_v<T, Symbol> || std::is_same_v<T, NDArray>) {
      PushInput(argument);
    } else if constexpr (std::is_same_v<T, std::vector<Symbol>> ||
                         std::is_same_v<T, std::vector<NDArray>>) {
      for (const auto& input : argument) PushInput(input);
    } else {
      SetParam(position++, argument);
    }
  }

  // In the operator's order, whichever they were given in.
  std::vector<NDArrayHandle> ArrayInputs() const {
    detail::Require(symbols_.empty(), name_, ": Invoke needs arrays, but got symbols");
    const char* const* const names = signature_.names;
    std::vector<NDArrayHandle> inputs(signature_.is_variadic ? 0 : signature_.inputs);
    for (const auto& [key, array] : arrays_) {
      if (signature_.is_variadic) {
        inputs.push_back(array.GetHandle());
        continue;
      }
      const size_t index = std::find(names, names + inputs.size(), key) - names;
      detail::Require(index < inputs.size(), name_, " has no input '", key, "'");
      detail::Require(inputs[index] == nullptr, name_, " got the input '", key, "' twice");
      inputs[index] = array.GetHandle();
    }
    inputs.erase(std::remove(inputs.begin(), inputs.end(), nullptr), inputs.end());
    return inputs;
  }

  std::string name_;
  OpHandle op_;
  detail::OpSignature signature_;
  detail::Params params_;
  std::vector<std::pair<std::string, Symbol>> symbols_;
  std::vector<std::pair<std::string, NDArray>> arrays_;
  size_t pushed_ = 0;
};

}  // namespace mxnet::cpp

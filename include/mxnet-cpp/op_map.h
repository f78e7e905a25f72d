// The library's registry of operators.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mxnet-cpp/base.h"

namespace mxnet::cpp {

class OpMap {
 public:
  // Both take an alias too, and throw if there is no such operator.
  static OpHandle GetOpHandle(const std::string& name) {
    return detail::Get<OpHandle>(NNGetOpHandle, name.c_str());
  }
  static AtomicSymbolCreator GetSymbolCreator(const std::string& name) { return GetOpHandle(name); }
};

namespace detail {

// What an operator takes.
struct OpSignature {
  explicit OpSignature(OpHandle op) {
    const char* name = nullptr;
    const char* doc = nullptr;
    const char** types = nullptr;
    const char** docs = nullptr;
    Check(MXSymbolGetAtomicSymbolInfo(op, &name, &doc, &count, &names, &types, &docs, &count_key));
    while (inputs < count && std::string_view(types[inputs]).rfind("NDArray", 0) == 0) ++inputs;
    is_variadic = inputs > 0 && EndsWith(types[0], "[]");
  }

  const char** names = nullptr;  // Of the inputs, and then of the parameters.
  uint32_t count = 0;
  uint32_t inputs = 0;
  bool is_variadic = false;
  const char* count_key = nullptr;  // The parameter that counts the inputs, or "".
};

// Writes into `outputs`. If there are none, it returns new arrays, which the caller owns.
inline std::vector<NDArrayHandle> Invoke(OpHandle op, std::vector<NDArrayHandle> inputs,
                                         const Params& params,
                                         std::vector<NDArrayHandle> outputs = {}) {
  ParamLists lists(params);
  int count = static_cast<int>(outputs.size());
  NDArrayHandle* results = outputs.empty() ? nullptr : outputs.data();
  Check(MXImperativeInvoke(op, static_cast<int>(inputs.size()), inputs.data(), &count, &results,
                           static_cast<int>(params.size()), lists.keys.data(),
                           lists.values.data()));
  if (!outputs.empty()) return {};
  std::vector<NDArrayHandle> made(results, results + count);  // Braces would list two pointers.
  return made;
}

}  // namespace detail
}  // namespace mxnet::cpp

// Executors, and the methods of Symbol that make them and their arrays.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "mxnet-cpp/base.h"
#include "mxnet-cpp/ndarray.h"
#include "mxnet-cpp/symbol.h"

namespace mxnet::cpp {

// A graph bound to arrays. One thread at a time may use it.
class Executor {
 public:
  using Callback = std::function<void(const std::string& name, const NDArray& array)>;

  // The lists follow ListArguments and ListAuxiliaryStates. A gradient whose request is kNullOp may
  // be an empty NDArray().
  Executor(const Symbol& symbol, const Context& context, std::vector<NDArray> arguments,
           std::vector<NDArray> gradients, const std::vector<OpReqType>& grad_reqs,
           std::vector<NDArray> auxiliary_states,
           const std::map<std::string, Context>& group_to_ctx = {}, Executor* shared_exec = nullptr)
      : arg_arrays(std::move(arguments)),
        grad_arrays(std::move(gradients)),
        aux_arrays(std::move(auxiliary_states)),
        symbol_(symbol) {
    const size_t count = arg_arrays.size();
    detail::Require(grad_arrays.size() == count && grad_reqs.size() == count, count,
                    " arguments need as many gradients and requests, not ", grad_arrays.size(),
                    " and ", grad_reqs.size());
    std::vector<uint32_t> requests(grad_reqs.begin(), grad_reqs.end());
    std::vector<NDArrayHandle> stores = detail::Handles(grad_arrays);
    for (size_t i = 0; i < count; ++i) {
      if (grad_reqs[i] == kNullOp) stores[i] = nullptr;
    }
    std::vector<const char*> groups;
    std::vector<int> types;
    std::vector<int> ids;
    for (const auto& [group, device] : group_to_ctx) {
      groups.push_back(group.c_str());
      types.push_back(device.GetDeviceType());
      ids.push_back(device.GetDeviceId());
    }
    handle_.reset(detail::Get<ExecutorHandle>(
                      MXExecutorBindEX, symbol.GetHandle(), context.GetDeviceType(),
                      context.GetDeviceId(), groups.size(), groups.data(), types.data(), ids.data(),
                      count, detail::Handles(arg_arrays).data(), stores.data(), requests.data(),
                      aux_arrays.size(), detail::Handles(aux_arrays).data(),
                      shared_exec == nullptr ? nullptr : shared_exec->GetHandle()),
                  MXExecutorFree);
    FetchOutputs();
  }

  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  // Neither waits.
  void Forward(bool is_train) {
    detail::CallbackFailure::Rethrow(MXExecutorForward(GetHandle(), is_train));
    FetchOutputs();  // One whose shape depends on the data is a new array.
  }
  // Without gradients for the outputs, they are ones.
  void Backward(const std::vector<NDArray>& head_grads = {}) {
    detail::CallbackFailure::Rethrow(
        MXExecutorBackward(GetHandle(), head_grads.size(), detail::Handles(head_grads).data()));
  }

  // Forward calls it with the outputs of every operator, and with `monitor_all` the inputs too.
  void SetMonitorCallback(Callback callback, bool monitor_all = false) {
    callback_ = std::move(callback);
    const auto relay = [](const char* name, NDArrayHandle array, void* self) {
      detail::CallbackFailure::Catch([&] {
        const NDArray owned(array);
        static_cast<Executor*>(self)->callback_(name, owned);
      });
    };
    detail::Check(MXExecutorSetMonitorCallbackEX(GetHandle(), relay, this, monitor_all));
  }

  std::string DebugStr() const { return detail::Get<const char*>(MXExecutorPrint, GetHandle()); }
  ExecutorHandle GetHandle() const { return handle_.get(); }

  // Write into these arrays: putting another in the place of one does not bind it.
  std::map<std::string, NDArray> arg_dict() const {
    return ByName(symbol_.ListArguments(), arg_arrays);
  }
  std::map<std::string, NDArray> grad_dict() const {
    return ByName(symbol_.ListArguments(), grad_arrays);
  }
  std::map<std::string, NDArray> aux_dict() const {
    return ByName(symbol_.ListAuxiliaryStates(), aux_arrays);
  }

  std::vector<NDArray> arg_arrays;
  std::vector<NDArray> grad_arrays;
  std::vector<NDArray> aux_arrays;
  std::vector<NDArray> outputs;

 private:
  static std::map<std::string, NDArray> ByName(const std::vector<std::string>& names,
                                               const std::vector<NDArray>& arrays) {
    std::map<std::string, NDArray> named;
    for (size_t i = 0; i < names.size(); ++i) {
      detail::Require(named.emplace(names[i], arrays.at(i)).second,
                      "the graph has two variables called '", names[i], "'");
    }
    return named;
  }

  // In place, so that references to the elements of `outputs` stay good.
  void FetchOutputs() {
    uint32_t count = 0;
    NDArrayHandle* handles = nullptr;
    detail::Check(MXExecutorOutputs(GetHandle(), &count, &handles));
    const std::vector<NDArray> fresh = detail::Adopt<NDArray>(handles, count);
    outputs.assign(fresh.begin(), fresh.end());
  }

  Symbol symbol_;
  Callback callback_;
  detail::Handle handle_;
};

namespace detail {

// Makes the arrays of a graph's variables, given those of some arguments.
class ArrayMaker {
 public:
  ArrayMaker(const Symbol& symbol, const Context& context, std::map<std::string, NDArray> known)
      : context_(context), known_(std::move(known)) {
    arguments_.names = symbol.ListArguments();
    states_.names = symbol.ListAuxiliaryStates();
    std::map<std::string, std::vector<mx_uint>> shapes;
    std::vector<const char*> keys;
    std::vector<int> dtypes;
    for (const std::string& name : arguments_.names) {
      const auto found = known_.find(name);
      if (found == known_.end() || found->second.GetDType() < 0) {
        known_.erase(name);  // An empty array is what a map's operator[] leaves behind.
      } else if (shapes.emplace(name, found->second.GetShape()).second) {
        keys.push_back(name.c_str());
        dtypes.push_back(found->second.GetDType());
      }
    }
    symbol.InferShape(shapes, &arguments_.shapes, &states_.shapes, nullptr);

    uint32_t count = 0;
    const int* argument_types = nullptr;
    const int* output_types = nullptr;
    const int* state_types = nullptr;
    Get<int>(MXSymbolInferTypePartial, symbol.GetHandle(), keys.size(), keys.data(), dtypes.data(),
             &count, &argument_types, &count, &output_types, &count, &state_types);
    arguments_.dtypes.assign(argument_types, argument_types + arguments_.names.size());
    states_.dtypes.assign(state_types, state_types + states_.names.size());
  }

  const std::vector<std::string>& argument_names() const { return arguments_.names; }

  std::vector<NDArray> Arguments() const {
    return Make(arguments_, known_, [](const std::string& /*name*/, NDArray& array) {
      NDArray noise(array.GetShape(), array.GetContext());
      NDArray::SampleGaussian(0, 1, &noise);
      noise.CopyTo(&array);
    });
  }

  std::vector<NDArray> States(const std::map<std::string, NDArray>& given) const {
    return Make(states_, given, [](const std::string& name, NDArray& array) {
      array = EndsWith(name, "var") ? 1 : 0;
    });
  }

 private:
  struct Variables {
    std::vector<std::string> names;
    std::vector<std::vector<mx_uint>> shapes;
    std::vector<int> dtypes;
  };

  std::vector<NDArray> Make(const Variables& variables, const std::map<std::string, NDArray>& given,
                            void (*fill)(const std::string&, NDArray&)) const {
    std::vector<NDArray> arrays;
    for (size_t i = 0; i < variables.names.size(); ++i) {
      const std::string& name = variables.names[i];
      if (const auto found = given.find(name); found != given.end()) {
        arrays.push_back(found->second);
        continue;
      }
      const Shape shape(variables.shapes.at(i));
      Require(shape.ndim() != 0 && shape.Size() != 0, "the shape of '", name,
              "' does not follow from the arrays that were given");
      fill(name, arrays.emplace_back(shape, context_, true, std::max(variables.dtypes[i], 0)));
    }
    return arrays;
  }

  Context context_;
  std::map<std::string, NDArray> known_;
  Variables arguments_;
  Variables states_;
};

template <class Value>
void RequireNames(const std::map<std::string, Value>& given, const std::vector<std::string>& names,
                  const char* kind) {
  for (const auto& entry : given) {
    Require(std::find(names.begin(), names.end(), entry.first) != names.end(), "the graph has no ",
            kind, " '", entry.first, "'");
  }
}

}  // namespace detail

inline void Symbol::InferArgsMap(const Context& context, Arrays* args_map,
                                 const Arrays& known_args) const {
  const detail::ArrayMaker maker(*this, context, known_args);
  const std::vector<NDArray> arrays = maker.Arguments();
  for (size_t i = 0; i < arrays.size(); ++i) {
    args_map->insert_or_assign(maker.argument_names()[i], arrays[i]);
  }
}

inline void Symbol::InferExecutorArrays(const Context& context, std::vector<NDArray>* arg_arrays,
                                        std::vector<NDArray>* grad_arrays,
                                        std::vector<OpReqType>* grad_reqs,
                                        std::vector<NDArray>* aux_arrays, const Arrays& args_map,
                                        const Arrays& arg_grad_store,
                                        const std::map<std::string, OpReqType>& grad_req_type,
                                        const Arrays& aux_map) const {
  const detail::ArrayMaker maker(*this, context, args_map);
  const std::vector<std::string>& names = maker.argument_names();
  // The other two maps often hold a whole checkpoint, of which this graph is only a part.
  detail::RequireNames(arg_grad_store, names, "argument");
  detail::RequireNames(grad_req_type, names, "argument");
  *arg_arrays = maker.Arguments();
  *aux_arrays = maker.States(aux_map);
  grad_arrays->clear();
  grad_reqs->clear();
  for (size_t i = 0; i < names.size(); ++i) {
    const auto store = arg_grad_store.find(names[i]);
    const bool has_store = store != arg_grad_store.end();
    grad_arrays->push_back(has_store ? store->second : detail::ZerosLike((*arg_arrays)[i]));
    const bool is_input = detail::EndsWith(names[i], "data") || detail::EndsWith(names[i], "label");
    const auto request = grad_req_type.find(names[i]);
    if (request != grad_req_type.end()) {
      grad_reqs->push_back(request->second);
    } else {
      grad_reqs->push_back(is_input && !has_store ? kNullOp : kWriteTo);
    }
  }
}

inline Executor* Symbol::SimpleBind(const Context& context, const Arrays& args_map,
                                    const Arrays& arg_grad_store,
                                    const std::map<std::string, OpReqType>& grad_req_type,
                                    const Arrays& aux_map) const {
  std::vector<NDArray> arguments;
  std::vector<NDArray> gradients;
  std::vector<OpReqType> requests;
  std::vector<NDArray> states;
  InferExecutorArrays(context, &arguments, &gradients, &requests, &states, args_map, arg_grad_store,
                      grad_req_type, aux_map);
  return Bind(context, arguments, gradients, requests, states);
}

inline Executor* Symbol::Bind(const Context& context, const std::vector<NDArray>& arg_arrays,
                              const std::vector<NDArray>& grad_arrays,
                              const std::vector<OpReqType>& grad_reqs,
                              const std::vector<NDArray>& aux_arrays,
                              const std::map<std::string, Context>& group_to_ctx,
                              Executor* shared_exec) const {
  return new Executor(*this, context, arg_arrays, grad_arrays, grad_reqs, aux_arrays, group_to_ctx,
                      shared_exec);
}

}  // namespace mxnet::cpp

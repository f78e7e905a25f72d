// Running and inspecting a bound graph. An ExecutorHandle is a BoundGraph from `new`.
#include "mxnet/c_api/executor.h"

#include "c_api/arguments.h"
#include "c_api/callbacks.h"
#include "c_api/results.h"
#include "executor/bound_graph.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

BoundGraph& ExecutorOf(ExecutorHandle handle) {
  MXNET_NOT_NULL(handle);
  return *static_cast<BoundGraph*>(handle);
}

void RunBackward(ExecutorHandle handle, uint32_t len, NDArrayHandle* head_grads, bool is_train) {
  BoundGraph& executor = ExecutorOf(handle);
  const InUse in_use(handle);
  executor.Backward(OptionalArraysOf(ListOf(head_grads, len, "head_grads").data(), len), is_train);
}

void SetMonitor(ExecutorHandle handle, ExecutorMonitorCallback callback, void* callback_handle,
                bool monitor_all) {
  BoundGraph& executor = ExecutorOf(handle);
  if (callback == nullptr) {
    executor.StopWatching();
    return;
  }
  executor.Watch(WatcherOf(callback, callback_handle), monitor_all);
}

}  // namespace

int MXExecutorFree(ExecutorHandle handle) { return InUse::Free<BoundGraph>(handle); }

int MXExecutorForward(ExecutorHandle handle, int is_train) {
  return Guard([&] {
    const InUse in_use(handle);
    ExecutorOf(handle).Forward(is_train != 0);
  });
}

int MXExecutorBackward(ExecutorHandle handle, uint32_t len, NDArrayHandle* head_grads) {
  return Guard([&] { RunBackward(handle, len, head_grads, true); });
}

int MXExecutorBackwardEx(ExecutorHandle handle, uint32_t len, NDArrayHandle* head_grads,
                         int is_train) {
  return Guard([&] { RunBackward(handle, len, head_grads, is_train != 0); });
}

int MXExecutorOutputs(ExecutorHandle handle, uint32_t* out_size, NDArrayHandle** out) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, out_size, out);
    HandleList& outputs = Keep(HandleList(ExecutorOf(handle).outputs()));
    *out_size = outputs.size();
    *out = outputs.Give();
  });
}

int MXExecutorPrint(ExecutorHandle handle, const char** out_str) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, out_str);
    *out_str = Keep(ExecutorOf(handle).symbol().DebugText()).c_str();
  });
}

int MXExecutorGetOptimizedSymbol(ExecutorHandle handle, SymbolHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, out);
    *out = NewHandle(ExecutorOf(handle).symbol().Compose());
  });
}

int MXExecutorSetMonitorCallback(ExecutorHandle handle, ExecutorMonitorCallback callback,
                                 void* callback_handle) {
  return Guard([&] { SetMonitor(handle, callback, callback_handle, false); });
}

int MXExecutorSetMonitorCallbackEX(ExecutorHandle handle, ExecutorMonitorCallback callback,
                                   void* callback_handle, bool monitor_all) {
  return Guard([&] { SetMonitor(handle, callback, callback_handle, monitor_all); });
}

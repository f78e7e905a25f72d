#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "mxnet-cpp/base.h"
#include "mxnet-cpp/ndarray.h"
#include "mxnet-cpp/optimizer.h"

namespace mxnet::cpp {

// The process's one key-value store, for one thread at a time. Its keys are all integers or all
// strings. In a push or a pull a key may come once for each device; a push sums those arrays.
class KVStore {
  using Names = std::vector<std::string>;

 public:
  KVStore() = delete;

  // Starts again with an empty store, without an optimizer. Until then the type is "local".
  static void SetType(const std::string& type) {
    GetState() = State{{detail::Get<KVStoreHandle>(MXKVStoreCreate, type.c_str()), MXKVStoreFree}};
  }
  static std::string GetType() { return detail::Get<const char*>(MXKVStoreGetType, Store()); }

  static void Init(const std::vector<int>& keys, const std::vector<NDArray>& vals) {
    Call(MXKVStoreInit, keys, vals);
  }
  static void Init(const Names& keys, const std::vector<NDArray>& vals) {
    Call(MXKVStoreInitEx, detail::Pointers(keys), vals);
  }
  static void Init(int key, const NDArray& val) { Init(std::vector{key}, {val}); }
  static void Init(const std::string& key, const NDArray& val) { Init(Names{key}, {val}); }

  // Replaces the stored value, or with an optimizer takes the sum as its gradient.
  static void Push(const std::vector<int>& keys, const std::vector<NDArray>& vals,
                   int priority = 0) {
    Call(MXKVStorePush, keys, vals, priority);
  }
  static void Push(const Names& keys, const std::vector<NDArray>& vals, int priority = 0) {
    Call(MXKVStorePushEx, detail::Pointers(keys), vals, priority);
  }
  static void Push(int key, const NDArray& val, int priority = 0) {
    Push(std::vector{key}, {val}, priority);
  }
  static void Push(const std::string& key, const NDArray& val, int priority = 0) {
    Push(Names{key}, {val}, priority);
  }

  // Into arrays of the right shape.
  static void Pull(const std::vector<int>& keys, std::vector<NDArray>* outs, int priority = 0) {
    Call(MXKVStorePull, keys, *outs, priority);
  }
  static void Pull(const Names& keys, std::vector<NDArray>* outs, int priority = 0) {
    Call(MXKVStorePullEx, detail::Pointers(keys), *outs, priority);
  }
  static void Pull(int key, NDArray* out, int priority = 0) {
    Call(MXKVStorePull, std::vector{key}, {*out}, priority);
  }
  static void Pull(const std::string& key, NDArray* out, int priority = 0) {
    Call(MXKVStorePullEx, std::vector{key.c_str()}, {*out}, priority);
  }

  // There are no servers, so the optimizer runs here whatever `local` says. Set it on each worker.
  static void SetOptimizer(std::unique_ptr<Optimizer> optimizer, bool /*local*/ = false) {
    detail::Require(optimizer != nullptr, "the optimizer is null");
    detail::Require(GetType().find("async") == std::string::npos || GetNumWorkers() == 1,
                    "an asynchronous store would use the optimizer after its destruction");
    detail::Check(MXKVStoreSetUpdaterEx(Store(), Update<int>, Update<const char*>, nullptr));
    GetState().optimizer = std::move(optimizer);
  }

  static int GetRank() { return detail::Get<int>(MXKVStoreGetRank, Store()); }
  static int GetNumWorkers() { return detail::Get<int>(MXKVStoreGetGroupSize, Store()); }
  static void Barrier() { detail::Check(MXKVStoreBarrier(Store())); }
  static std::string GetRole() {
    if (detail::Get<int>(MXKVStoreIsSchedulerNode) != 0) return "scheduler";
    return detail::Get<int>(MXKVStoreIsServerNode) != 0 ? "server" : "worker";
  }
  [[noreturn]] static void RunServer() {
    throw Error("a store of type '" + GetType() + "' has no servers");
  }

 private:
  struct State {
    detail::Handle store;
    std::unique_ptr<Optimizer> optimizer = nullptr;
    std::map<std::string, int> indices = {};  // The optimizer's, for keys that are strings.
  };

  static State& GetState() {
    static State state;
    return state;
  }

  static KVStoreHandle Store() {
    if (GetState().store == nullptr) SetType("local");
    return GetState().store.get();
  }

  template <class Function, class Key, class... Priority>
  static void Call(Function function, std::vector<Key> keys, const std::vector<NDArray>& arrays,
                   Priority... priority) {
    detail::Require(keys.size() == arrays.size(), "the store got ", keys.size(), " keys for ",
                    arrays.size(), " arrays");
    detail::CallbackFailure::Rethrow(
        function(Store(), keys.size(), keys.data(), detail::Handles(arrays).data(), priority...));
  }

  static int IndexOf(int key) { return key; }
  static int IndexOf(const char* key) {
    std::map<std::string, int>& indices = GetState().indices;
    return indices.try_emplace(key, indices.size()).first->second;
  }

  template <class Key>
  static void Update(Key key, NDArrayHandle sum, NDArrayHandle stored, void* /*context*/) {
    detail::CallbackFailure::Catch([&] {
      const NDArray grad(sum);
      const NDArray weight(stored);
      GetState().optimizer->Update(IndexOf(key), weight, grad);
    });
  }
};

}  // namespace mxnet::cpp

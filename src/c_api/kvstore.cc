#include "mxnet/c_api/kvstore.h"

#include <map>

#include "c_api/arguments.h"
#include "c_api/callbacks.h"
#include "c_api/results.h"
#include "kvstore/store.h"

using namespace mxnet;
using namespace mxnet::c_api;
using kvstore::Group;
using kvstore::Key;
using kvstore::Store;

namespace {

// A KVStoreHandle is a Store from `new`.
Store& StoreOf(KVStoreHandle handle) {
  MXNET_NOT_NULL(handle);
  return *static_cast<Store*>(handle);
}

std::vector<Key> KeysOf(const int* keys, uint32_t count) {
  const std::span<const int> numbers = ListOf(keys, count, "keys");
  return {numbers.begin(), numbers.end()};
}

std::vector<Key> KeysOf(const char* const* keys, uint32_t count) {
  const std::vector<std::string> names = StringsOf(keys, count, "keys");
  return {names.begin(), names.end()};
}

// In the order in which the keys first come.
std::vector<Group> GroupsOf(const std::vector<Key>& keys, const NDArrayHandle* vals) {
  const NDArrays arrays = ArraysOf(vals, std::ssize(keys), "vals");
  std::vector<Group> groups;
  std::map<Key, size_t> places;
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto [place, is_new] = places.emplace(keys[i], groups.size());
    if (is_new) groups.push_back({keys[i]});
    groups[place->second].arrays.push_back(arrays[i]);
  }
  return groups;
}

std::vector<kvstore::RowPull> RowPullsOf(const std::vector<Key>& keys, const NDArrayHandle* vals,
                                         const NDArrayHandle* row_ids) {
  const NDArrays targets = ArraysOf(vals, std::ssize(keys), "vals");
  const NDArrays ids = ArraysOf(row_ids, std::ssize(keys), "row_ids");
  std::vector<kvstore::RowPull> pulls;
  pulls.reserve(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) pulls.push_back({keys[i], targets[i], ids[i]});
  return pulls;
}

template <class Name>
void Push(KVStoreHandle handle, const Name* keys, uint32_t count, const NDArrayHandle* vals) {
  const InUse in_use(handle);
  StoreOf(handle).Push(GroupsOf(KeysOf(keys, count), vals));
}

struct Callbacks {
  MXKVStoreUpdater* by_number;
  MXKVStoreStrUpdater* by_name;
  void* state;

  void operator()(std::span<const kvstore::Update> updates) const {
    for (const kvstore::Update& update : updates) CheckKey(update.key);
    for (const auto& [key, position, sum, value] : updates) {
      if (key.name() != nullptr && by_name != nullptr) {
        by_name(key.name()->c_str(), NewHandle(sum.Detached()), NewHandle(value), state);
      } else {
        const auto number = static_cast<int>(key.number() != nullptr ? *key.number() : position);
        by_number(number, NewHandle(sum.Detached()), NewHandle(value), state);
      }
    }
  }

  void CheckKey(const Key& key) const {
    if (key.name() != nullptr) return;
    Require(by_number != nullptr, "key ", key, " is an integer, but the updater takes strings");
    Require(key.number() != nullptr && std::in_range<int>(*key.number()), "key ", key,
            " does not fit the updater's int");
  }
};

void Answer(int* ret, int value) {
  MXNET_NOT_NULL(ret);
  *ret = value;
}

}  // namespace

int MXKVStoreCreate(const char* type, KVStoreHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(type, out);
    *out = kvstore::Create(type).release();
  });
}

int MXKVStoreFree(KVStoreHandle handle) { return InUse::Free<Store>(handle); }

int MXKVStoreGetType(KVStoreHandle handle, const char** type) {
  return Guard([&] {
    MXNET_NOT_NULL(type);
    *type = StoreOf(handle).type().c_str();
  });
}

int MXKVStoreInit(KVStoreHandle handle, uint32_t num, const int* keys, NDArrayHandle* vals) {
  return Guard([&] { StoreOf(handle).Init(GroupsOf(KeysOf(keys, num), vals)); });
}

int MXKVStoreInitEx(KVStoreHandle handle, uint32_t num, const char** keys, NDArrayHandle* vals) {
  return Guard([&] { StoreOf(handle).Init(GroupsOf(KeysOf(keys, num), vals)); });
}

int MXKVStorePush(KVStoreHandle handle, uint32_t num, const int* keys, NDArrayHandle* vals,
                  int /*priority*/) {
  return Guard([&] { Push(handle, keys, num, vals); });
}

int MXKVStorePushEx(KVStoreHandle handle, uint32_t num, const char** keys, NDArrayHandle* vals,
                    int /*priority*/) {
  return Guard([&] { Push(handle, keys, num, vals); });
}

int MXKVStorePull(KVStoreHandle handle, uint32_t num, const int* keys, NDArrayHandle* vals,
                  int /*priority*/) {
  return Guard([&] { StoreOf(handle).Pull(GroupsOf(KeysOf(keys, num), vals), true); });
}

int MXKVStorePullEx(KVStoreHandle handle, uint32_t num, const char** keys, NDArrayHandle* vals,
                    int /*priority*/) {
  return Guard([&] { StoreOf(handle).Pull(GroupsOf(KeysOf(keys, num), vals), true); });
}

int MXKVStorePullWithSparse(KVStoreHandle handle, uint32_t num, const int* keys,
                            NDArrayHandle* vals, int /*priority*/, bool ignore_sparse) {
  return Guard([&] { StoreOf(handle).Pull(GroupsOf(KeysOf(keys, num), vals), ignore_sparse); });
}

int MXKVStorePullWithSparseEx(KVStoreHandle handle, uint32_t num, const char** keys,
                              NDArrayHandle* vals, int /*priority*/, bool ignore_sparse) {
  return Guard([&] { StoreOf(handle).Pull(GroupsOf(KeysOf(keys, num), vals), ignore_sparse); });
}

int MXKVStorePullRowSparse(KVStoreHandle handle, uint32_t num, const int* keys, NDArrayHandle* vals,
                           const NDArrayHandle* row_ids, int /*priority*/) {
  return Guard([&] { StoreOf(handle).PullRows(RowPullsOf(KeysOf(keys, num), vals, row_ids)); });
}

int MXKVStorePullRowSparseEx(KVStoreHandle handle, uint32_t num, const char** keys,
                             NDArrayHandle* vals, const NDArrayHandle* row_ids, int /*priority*/) {
  return Guard([&] { StoreOf(handle).PullRows(RowPullsOf(KeysOf(keys, num), vals, row_ids)); });
}

int MXKVStoreSetUpdater(KVStoreHandle handle, MXKVStoreUpdater updater, void* updater_handle) {
  return Guard([&] {
    MXNET_NOT_NULL(updater);
    StoreOf(handle).SetUpdater(Callbacks{updater, nullptr, updater_handle});
  });
}

int MXKVStoreSetUpdaterEx(KVStoreHandle handle, MXKVStoreUpdater updater,
                          MXKVStoreStrUpdater str_updater, void* updater_handle) {
  return Guard([&] {
    RequireArgument(updater != nullptr || str_updater != nullptr,
                    "updater is null, and so is str_updater");
    StoreOf(handle).SetUpdater(Callbacks{updater, str_updater, updater_handle});
  });
}

int MXKVStoreSetGradientCompression(KVStoreHandle handle, uint32_t num_params, const char** keys,
                                    const char** vals) {
  return Guard([&] {
    Store& store = StoreOf(handle);
    store.SetCompression(AttrsOf(keys, vals, num_params));
  });
}

int MXInitPSEnv(uint32_t num_vars, const char** keys, const char** vals) {
  return Guard([&] {
    for (const auto& [name, value] : AttrsOf(keys, vals, num_vars)) {
      kvstore::CheckClusterVariable(name, value);
    }
  });
}

int MXKVStoreGetRank(KVStoreHandle handle, int* ret) {
  return Guard([&] { Answer(ret, StoreOf(handle).rank()); });
}

int MXKVStoreGetGroupSize(KVStoreHandle handle, int* ret) {
  return Guard([&] { Answer(ret, StoreOf(handle).num_workers()); });
}

int MXKVStoreIsWorkerNode(int* ret) {
  return Guard([&] { Answer(ret, 1); });
}

int MXKVStoreIsServerNode(int* ret) {
  return Guard([&] { Answer(ret, 0); });
}

int MXKVStoreIsSchedulerNode(int* ret) {
  return Guard([&] { Answer(ret, 0); });
}

int MXKVStoreBarrier(KVStoreHandle handle) {
  return Guard([&] { StoreOf(handle).Barrier(); });
}

int MXKVStoreSetBarrierBeforeExit(KVStoreHandle handle, int barrier_before_exit) {
  return Guard([&] {
    Require(StoreOf(handle).num_workers() == 1 || barrier_before_exit != 0,
            "the ranks of a job always wait for each other at their exit");
  });
}

int MXKVStoreRunServer(KVStoreHandle handle, MXKVStoreServerController controller,
                       void* /*controller_handle*/) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, controller);
    Fail("cannot run a server: every process of a job is a worker");
  });
}

int MXKVStoreSendCommmandToServers(KVStoreHandle handle, int /*cmd_id*/, const char* cmd_body) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, cmd_body);
    Require(!StoreOf(handle).type().starts_with("dist"),
            "there are no servers to command; set the updater on every worker");
  });
}

int MXKVStoreGetNumDeadNode(KVStoreHandle handle, int /*node_id*/, int* number,
                            int /*timeout_sec*/) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, number);
    *number = 0;
  });
}

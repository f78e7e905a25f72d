#include "kvstore/local_store.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "kvstore/arrays.h"

namespace mxnet::kvstore {
namespace {

constexpr Mode kPaused = {.is_recording = false, .is_training = false};

void RequireSameKind(const Key& first, const Key& key) {
  Require((first.name() == nullptr) == (key.name() == nullptr),
          "keys must be all integers or all strings, got ", first, ", ", key);
}

void RequireShape(const Key& key, const NDArray& value, std::span<const NDArray> arrays) {
  for (const NDArray& array : arrays) {
    Require(array.shape() == value.shape(), "key ", key, " has shape ", value.shape(),
            ", got an array of ", array.shape());
  }
}

[[noreturn]] void RefuseUnknown(const Key& key) { Fail("key ", key, " has not been initialized"); }

class LocalStore final : public Store {
 public:
  explicit LocalStore(std::string type)
      : type_(std::move(type)),
        uses_gpus_(type_.find("device") != std::string::npos || type_.starts_with("nccl")) {}

  const std::string& type() const override { return type_; }
  int num_workers() const override { return 1; }
  int rank() const override { return 0; }
  void Barrier() override {}

  void Init(Groups values) override { Broadcast(values, {}); }
  void Push(Groups sources) override { PushPull(sources, {}); }
  void Pull(Groups targets, bool ignore_sparse) override;
  void PullRows(std::span<const RowPull> pulls) override;
  void PushPull(Groups sources, Groups targets) override;
  void Broadcast(Groups values, Groups targets) override;

  void SetUpdater(Updater updater) override {
    const std::scoped_lock lock(mutex_);
    updater_.swap(updater);
  }
  Updater updater() const override {
    const std::scoped_lock lock(mutex_);
    return updater_;
  }
  void SetWarner(Warner warner) override {
    const std::scoped_lock lock(mutex_);
    warner_.swap(warner);
  }

  Context HomeFor(std::span<const NDArray> arrays) const override;
  void Follow(const Key& key, const NDArray& weight) override;
  NDArray ValueOf(const Key& key) const override { return EntryOf(key).value; }
  std::vector<Key> Keys() const override;

 private:
  struct Entry {
    NDArray value;
    int64_t position = 0;
    bool has_warned = false;
  };

  Entry EntryOf(const Key& key) const;
  void SetValue(const Key& key, const NDArray& value);
  void CheckShapes(Groups groups) const;
  void CheckAreNew(Groups values) const;  // With the mutex held.
  void WarnOfIgnored(const Key& key);

  const std::string type_;
  const bool uses_gpus_;

  // Never held over an operator or a callback. Those may wait, and let go of an interpreter's lock.
  mutable std::mutex mutex_;
  std::map<Key, Entry> entries_;
  Updater updater_;
  Warner warner_ = Warn;
};

void LocalStore::Broadcast(Groups values, Groups targets) {
  const ModeScope mode(kPaused);
  {
    const std::scoped_lock lock(mutex_);
    CheckAreNew(values);
  }
  std::map<Key, NDArray> copies;
  for (const auto& [key, arrays] : values) copies[key] = CopyOf(arrays[0], HomeFor(arrays));
  for (const auto& [key, arrays] : targets) {
    if (!copies.contains(key)) RefuseUnknown(key);
    RequireShape(key, copies[key], arrays);
  }
  {
    const std::scoped_lock lock(mutex_);
    CheckAreNew(values);  // Another thread may have come first.
    for (const Group& group : values) {
      entries_.emplace(group.key, Entry{copies[group.key], std::ssize(entries_)});
    }
  }
  Pull(targets, /*ignore_sparse=*/true);
}

void LocalStore::PushPull(Groups sources, Groups targets) {
  const ModeScope mode(kPaused);
  CheckShapes(sources);
  CheckShapes(targets);
  const Updater update = updater();
  std::vector<Update> updates;
  updates.reserve(sources.size());
  for (const auto& [key, arrays] : sources) {
    const Entry entry = EntryOf(key);
    Context home = HomeFor({&entry.value, 1});
    if (home.type != DeviceType::kGpu) home = HomeFor(arrays);
    const bool must_copy = !update && arrays.size() == 1;  // The caller keeps its own array.
    const NDArray sum = must_copy ? CopyOf(arrays[0], home) : InContext(SumOf(arrays), home);
    updates.push_back({key, entry.position, sum, entry.value});
  }
  for (Update& each : updates) {
    const Context home = each.sum.context();
    if (!update) {
      SetValue(each.key, each.sum);
    } else if (home.type == DeviceType::kGpu && each.value.context() != home) {
      each.value = CopyOf(each.value, home);
      SetValue(each.key, each.value);
    }
  }
  if (update) update(updates);
  Pull(targets, /*ignore_sparse=*/true);
}

void LocalStore::Pull(Groups targets, bool ignore_sparse) {
  const ModeScope mode(kPaused);
  CheckShapes(targets);
  for (const auto& [key, arrays] : targets) {
    const NDArray value = ValueOf(key);
    for (const NDArray& target : arrays) {
      if (ignore_sparse && target.is_sparse() && !target.IsSameMemory(value)) {
        WarnOfIgnored(key);
      } else {
        CopyValue(value, target);
      }
    }
  }
}

void LocalStore::PullRows(std::span<const RowPull> pulls) {
  const ModeScope mode(kPaused);
  NDArrays tables;
  for (const auto& [key, target, row_ids] : pulls) {
    const NDArray& table = tables.emplace_back(ValueOf(key));
    RequireShape(key, table, {&target, 1});
    Require(table.stype() == StorageType::kRowSparse && target.stype() == table.stype(),
            "row_sparse_pull needs row_sparse arrays, but key ", key, " has a value with stype '",
            table.stype(), "' and an out with stype '", target.stype(), "'");
  }
  NDArrays rows;
  for (size_t i = 0; i < pulls.size(); ++i) {
    const NDArray& ids = pulls[i].row_ids;
    const auto has_same_rows = [&](size_t other) {
      return ids.IsSameMemory(pulls[other].row_ids) &&
             ids.dtype() == pulls[other].row_ids.dtype() &&
             tables[i].shape()[0] == tables[other].shape()[0] &&
             tables[i].context() == tables[other].context();
    };
    size_t first = 0;
    while (!has_same_rows(first)) ++first;
    rows.push_back(first < i ? rows[first] : CheckedRows(ids, tables[i]));
  }
  for (size_t i = 0; i < pulls.size(); ++i) CopyRows(tables[i], rows[i], pulls[i].target);
}

Context LocalStore::HomeFor(std::span<const NDArray> arrays) const {
  for (const NDArray& array : arrays) {
    if (uses_gpus_ && array.context().type == DeviceType::kGpu) return array.context();
  }
  return {};
}

void LocalStore::Follow(const Key& key, const NDArray& weight) {
  // Detached, since a tape may lead to objects that own this store.
  SetValue(key, InContext(weight.Detached(), HomeFor({&weight, 1})));
}

std::vector<Key> LocalStore::Keys() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Key> keys(entries_.size());
  for (const auto& [key, entry] : entries_) keys[entry.position] = key;
  return keys;
}

LocalStore::Entry LocalStore::EntryOf(const Key& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) RefuseUnknown(key);
  return found->second;
}

void LocalStore::SetValue(const Key& key, const NDArray& value) {
  NDArray old;  // Goes after the lock.
  const std::scoped_lock lock(mutex_);
  if (!entries_.empty()) RequireSameKind(entries_.begin()->first, key);
  Entry& entry = entries_.try_emplace(key, Entry{.position = std::ssize(entries_)}).first->second;
  old = std::exchange(entry.value, value);
}

void LocalStore::CheckShapes(Groups groups) const {
  for (const auto& [key, arrays] : groups) RequireShape(key, ValueOf(key), arrays);
}

void LocalStore::CheckAreNew(Groups values) const {
  for (const auto& [key, arrays] : values) {
    Require(!entries_.contains(key) && arrays.size() == 1, "key ", key,
            " is initialized more than once");
    RequireSameKind(entries_.empty() ? values[0].key : entries_.begin()->first, key);
  }
}

void LocalStore::WarnOfIgnored(const Key& key) {
  std::unique_lock lock(mutex_);
  if (std::exchange(entries_.at(key).has_warned, true)) return;
  const Warner warn = warner_;
  lock.unlock();
  warn(Text("key ", key,
            " was not pulled into a sparse array; use row_sparse_pull, or pull with "
            "ignore_sparse=False"));
}

}  // namespace

std::unique_ptr<Store> MakeLocalStore(std::string type) {
  return std::make_unique<LocalStore>(std::move(type));
}

}  // namespace mxnet::kvstore

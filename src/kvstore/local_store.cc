#include "kvstore/local_store.h"

#include <algorithm>
#include <utility>

#include "distributed/local_gpus.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "kvstore/arrays.h"

namespace mxnet::kvstore {
namespace {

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

// Only the words leave a device.
NDArray CompressedSum(const Summation& sum, Compressor& compressor) {
  const ArraySpec& spec = sum.terms[0].spec();
  const int64_t length = Compressor::WordsFor(spec);
  const NDArray words({{std::ssize(sum.terms), length}, DType::kInt32}, sum.home);
  for (int64_t i = 0; i < std::ssize(sum.terms); ++i) {
    compressor.Compress(*sum.key, i, sum.terms[i], words.Rows(i, i + 1).Reshaped({length}));
  }
  return compressor.Expand(words, {&spec, 1})[0];
}

}  // namespace

void LocalStore::Broadcast(Groups values, Groups targets) {
  const ModeScope unrecorded({});
  {
    const std::scoped_lock lock(mutex_);
    CheckAreNew(values);
  }
  std::map<Key, NDArray> copies;
  NDArrays in_order;
  for (const auto& [key, arrays] : values) {
    in_order.push_back(copies[key] = CopyOf(arrays[0], HomeFor(arrays)));
  }
  for (const auto& [key, arrays] : targets) {
    if (!copies.contains(key)) RefuseUnknown(key);
    RequireShape(key, copies[key], arrays);
  }
  ShareFirstValues(values, in_order);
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
  const ModeScope unrecorded({});
  CheckShapes(sources);
  CheckShapes(targets);
  const Updater update = updater();
  std::vector<Summation> sums = SummationsOf(sources);
  Sum(sums, compressor().get(), static_cast<bool>(update));
  std::vector<Update> updates;
  updates.reserve(sums.size());
  for (const Summation& sum : sums) {
    const bool must_copy = !update && sum.result.IsSameMemory(sum.terms[0]);  // It is the caller's.
    const NDArray total = must_copy ? CopyOf(sum.result, sum.home) : sum.result;
    updates.push_back({*sum.key, sum.position, total, ValueOf(*sum.key)});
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

void LocalStore::SumInPlace(Groups groups) {
  const ModeScope unrecorded({});
  CheckShapes(groups);
  std::vector<Summation> sums = SummationsOf(groups);
  for (Summation& sum : sums) sum.result = sum.terms[0];
  Sum(sums, compressor().get(), /*is_for_updater=*/false);
  for (const Summation& sum : sums) {
    if (uses_nccl_ && distributed::BroadcastAmongGpus(sum.result, sum.terms)) continue;
    for (const NDArray& array : sum.terms) CopyValue(sum.result, array);
  }
}

std::vector<Summation> LocalStore::SummationsOf(Groups sources) const {
  std::vector<Summation> sums;
  sums.reserve(sources.size());
  for (const auto& [key, arrays] : sources) {
    const Entry entry = EntryOf(key);
    Context home = HomeFor({&entry.value, 1});
    if (home.type != DeviceType::kGpu) home = HomeFor(arrays);
    sums.push_back({.key = &key, .position = entry.position, .terms = arrays, .home = home});
  }
  return sums;
}

void LocalStore::Sum(std::span<Summation> sums, Compressor* compressor, bool /*is_for_updater*/) {
  const auto is_taken = [](const NDArray& term) { return Compressor::Takes(term.spec()); };
  for (Summation& sum : sums) {
    sum.result = compressor != nullptr && std::ranges::all_of(sum.terms, is_taken)
                     ? CompressedSum(sum, *compressor)
                     : InContext(SumOfDevices(sum.terms), sum.home);
  }
}

NDArray LocalStore::SumOfDevices(std::span<const NDArray> terms) const {
  const NDArray sum = uses_nccl_ ? distributed::SumAmongGpus(terms) : NDArray();
  return sum ? sum : SumOf(terms);
}

void LocalStore::SetCompression(const Attrs& settings) {
  auto fresh = std::make_shared<Compressor>(settings);
  Require(CanCompress(), "the store '", type_, "' has no gradient compression; 'device' has");
  const std::scoped_lock lock(mutex_);
  compressor_.swap(fresh);
}

void LocalStore::Pull(Groups targets, bool ignore_sparse) {
  const ModeScope unrecorded({});
  CheckShapes(targets);
  for (const auto& [key, arrays] : targets) {
    const NDArray value = ValueOf(key);
    if (uses_nccl_ && distributed::BroadcastAmongGpus(value, arrays)) continue;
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
  const ModeScope unrecorded({});
  NDArrays tables;
  for (const auto& [key, target, row_ids] : pulls) {
    const NDArray& table = tables.emplace_back(ValueOf(key));
    RequireShape(key, table, {&target, 1});
    RequireRowSparse(key, table.stype(), target.stype());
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
  for (const auto& [key, arrays] : groups) RequireShape(key, EntryOf(key).value, arrays);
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

std::unique_ptr<Store> MakeLocalStore(std::string type) {
  return std::make_unique<LocalStore>(std::move(type));
}

}  // namespace mxnet::kvstore

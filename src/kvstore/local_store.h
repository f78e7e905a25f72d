// The store for the devices of one process.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "kvstore/compression.h"
#include "kvstore/store.h"

namespace mxnet::kvstore {

// One key's share of a push.
struct Summation {
  const Key* key;
  int64_t position;
  std::span<const NDArray> terms;
  Context home;
  // If it is set beforehand, it may be written to. Otherwise the result is at home, and may be the
  // only term itself.
  NDArray result = {};
};

// It keeps and updates its values on the CPU. If `type` holds "device" or starts with "nccl", it
// does so on the first GPU that a key's arrays come from. With "nccl", that library moves them.
class LocalStore : public Store {
 public:
  explicit LocalStore(std::string type)
      : type_(std::move(type)),
        uses_nccl_(type_.starts_with("nccl")),
        uses_gpus_(uses_nccl_ || type_.find("device") != std::string::npos) {}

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
  void SumInPlace(Groups groups) override;

  void SetCompression(const Attrs& settings) override;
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

 protected:
  // What a store with several workers does otherwise.

  virtual bool CanCompress() const { return uses_gpus_; }
  // `copies` are about to become the values of those keys.
  virtual void ShareFirstValues(Groups /*values*/, std::span<const NDArray> /*copies*/) {}
  // Sets each result. `compressor` may be null.
  virtual void Sum(std::span<Summation> sums, Compressor* compressor, bool is_for_updater);

  // For a store that keeps its values elsewhere.

  struct Entry {
    NDArray value;
    int64_t position = 0;
    bool has_warned = false;
  };

  std::shared_ptr<Compressor> compressor() const {
    const std::scoped_lock lock(mutex_);
    return compressor_;
  }
  Entry EntryOf(const Key& key) const;
  void CheckShapes(Groups groups) const;
  void WarnOfIgnored(const Key& key);

 private:
  std::vector<Summation> SummationsOf(Groups sources) const;
  NDArray SumOfDevices(std::span<const NDArray> terms) const;
  void SetValue(const Key& key, const NDArray& value);
  void CheckAreNew(Groups values) const;  // With the mutex held.

  const std::string type_;
  const bool uses_nccl_;
  const bool uses_gpus_;

  // Never held over an operator or a callback. Those may wait, and let go of an interpreter's lock.
  mutable std::mutex mutex_;
  std::map<Key, Entry> entries_;
  std::shared_ptr<Compressor> compressor_;
  Updater updater_;
  Warner warner_ = Warn;
};

std::unique_ptr<Store> MakeLocalStore(std::string type);

}  // namespace mxnet::kvstore

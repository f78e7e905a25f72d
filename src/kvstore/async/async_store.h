// The store that works as a parameter server does. Each key belongs to one rank, whose server
// applies every push as it arrives, so ranks need not keep in step.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "kvstore/async/server.h"
#include "kvstore/local_store.h"

namespace mxnet::kvstore {

// All ranks must make the calls that give first values or set the updater, in the same order. Any
// other call is one rank's own, and returns when the owners have done what it asks. The updater
// runs on the server's thread, and cannot call a store of this kind.
//
// The base keeps only a stand-in for each value, which has its spec and takes no memory.
class AsyncStore final : public LocalStore {
 public:
  explicit AsyncStore(std::string type);
  ~AsyncStore() override;

  int num_workers() const override { return world_.size; }
  int rank() const override { return world_.rank; }
  void Barrier() override;

  void Broadcast(Groups values, Groups targets) override;
  void PushPull(Groups sources, Groups targets) override { Exchange(sources, targets, {}); }
  void Pull(Groups targets, bool ignore_sparse) override;
  void PullRows(std::span<const RowPull> pulls) override;
  void SumInPlace(Groups groups) override;
  void SetUpdater(Updater updater) override;

  // No memory is shared. If `weight` is not what this rank last pulled, it replaces the value.
  void Follow(const Key& key, const NDArray& weight) override;
  // A copy.
  NDArray ValueOf(const Key& key) const override;

  // For a front whose updates depend on more than arrays, such as on the pusher's learning rate.

  // In the updater's place.
  void SetHandler(async::Handler handler);
  // PushPull with a note for the handlers. Returns their replies.
  std::vector<std::string> Exchange(Groups sources, Groups targets, const std::string& note);
  // Each rank's handler's reply to a note that comes with no updates.
  std::vector<std::string> Ask(const std::string& note) const;
  std::optional<int> OwnerOf(const Key& key) const;

 private:
  // An array as it was at some moment.
  struct Stamp {
    uint64_t chunk;
    int64_t byte_offset;
    uint64_t version;

    bool operator==(const Stamp&) const = default;
  };

  struct Record {
    int owner;
    size_t fingerprint;  // Of the last whole value that this rank gave or got.
    std::optional<Stamp> followed = {};
  };

  static Stamp StampOf(const NDArray& array);

  bool CanCompress() const override { return true; }
  void ShareFirstValues(Groups values, std::span<const NDArray> copies) override;

  void CheckCaller() const;
  // Runs `change` on every rank while none is making requests.
  void Together(const std::string& action, FunctionRef<void()> change);
  async::Messages Call(async::Messages requests) const;
  void AddPushes(Groups sources, async::Messages& requests);
  // Adds the pulls to the requests, and sends those.
  async::Messages CallAndPull(async::Messages requests, Groups targets, bool ignore_sparse);
  void Deliver(const Key& key, const NDArray& value, std::span<const NDArray> targets);
  bool IsFollowed(const Key& key, const NDArray& array) const;
  Record RecordOf(const Key& key) const;

  const distributed::World world_;
  const std::shared_ptr<async::Shard> shard_ = std::make_shared<async::Shard>();
  std::optional<int64_t> number_;  // Set once the shard is being served.

  mutable std::mutex records_mutex_;
  mutable std::map<Key, Record> records_;
  std::vector<int64_t> loads_;  // The bytes that each rank owns.
};

}  // namespace mxnet::kvstore

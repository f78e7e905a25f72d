// Key-value stores, which sum gradients and share weights among devices.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ndarray/ndarray.h"
#include "operator/params.h"

namespace mxnet::kvstore {

// An integer beyond 64 bits, such as a hash or a UUID in Python.
struct LongInteger {
  std::string digits;

  auto operator<=>(const LongInteger&) const = default;
};

// A store's keys are all integers or all strings.
struct Key : std::variant<int64_t, std::string, LongInteger> {
  using variant::variant;

  const int64_t* number() const { return std::get_if<int64_t>(this); }
  const std::string* name() const { return std::get_if<std::string>(this); }
};

// As in Python: 3 or 'weight'.
std::string ToString(const Key& key);

// A key with an array for each device, of which there is at least one.
struct Group {
  Key key;
  NDArrays arrays;
};

// No key comes twice.
using Groups = std::span<const Group>;

struct RowPull {
  Key key;
  NDArray target;
  NDArray row_ids;  // Of any shape and dtype. They may repeat.
};

struct Update {
  Key key;
  int64_t position;  // How many keys were initialized before this one.
  NDArray sum;
  NDArray value;  // To be changed in place.
};

// Gets all the keys of a push at once, so that it can fuse their updates.
using Updater = std::function<void(std::span<const Update>)>;
using Warner = std::function<void(std::string_view)>;

// Keeps an array for each key. A call that is refused changes nothing, and none is recorded on the
// tape. Threads may share a store; the updater runs on the one that pushes, and may call the store.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  virtual const std::string& type() const = 0;

  // The workers that share the values, and this one's number among them.
  virtual int num_workers() const = 0;
  virtual int rank() const = 0;
  // Returns once every worker has called it.
  virtual void Barrier() = 0;

  // Gives new keys their first values, which are copied. Each group has one array.
  virtual void Init(Groups values) = 0;
  // Sums each key's arrays. The sum goes to the updater, or else replaces the value.
  virtual void Push(Groups sources) = 0;
  // With `ignore_sparse`, a sparse target is left as it is, with one warning for each key.
  virtual void Pull(Groups targets, bool ignore_sparse) = 0;
  // Makes each row_sparse target hold just those rows of its key's row_sparse value. It waits for
  // the ids, in order to check them.
  virtual void PullRows(std::span<const RowPull> pulls) = 0;
  // Push or Init, and then a pull that ignores sparse targets.
  virtual void PushPull(Groups sources, Groups targets) = 0;
  virtual void Broadcast(Groups values, Groups targets) = 0;
  // Replaces each array with its key's sum. The values and the updater have no part in it.
  virtual void SumInPlace(Groups groups) = 0;

  // Has later pushes travel in 2 bits a value. See compression.h for the settings.
  virtual void SetCompression(const Attrs& settings) = 0;
  // An empty one has pushes replace the values again.
  virtual void SetUpdater(Updater updater) = 0;
  virtual Updater updater() const = 0;
  // Warnings go to standard error until this is called.
  virtual void SetWarner(Warner warner) = 0;

  // For a trainer that has its weights updated where they are.

  // Where a value that has to do with these arrays is kept and updated.
  virtual Context HomeFor(std::span<const NDArray> arrays) const = 0;
  // Makes `weight` the value of a new or an old key. They share memory if it is in its home.
  virtual void Follow(const Key& key, const NDArray& weight) = 0;
  // The store's own array, and no copy.
  virtual NDArray ValueOf(const Key& key) const = 0;
  // In the order of their positions.
  virtual std::vector<Key> Keys() const = 0;
};

// What Create throws for a kind of store that MXNet has and this library lacks.
class Unavailable : public Error {
 public:
  using Error::Error;
};

// `type` starts with local, device, nccl or dist, in any letter case.
std::unique_ptr<Store> Create(std::string_view type);

// MXNet describes a cluster in DMLC_ variables, and here MPI does. Throws unless the job is as this
// one says.
void CheckClusterVariable(std::string_view name, std::string_view value);

}  // namespace mxnet::kvstore

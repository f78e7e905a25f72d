#include "kvstore/async/async_store.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/settings.h"
#include "distributed/collectives.h"
#include "distributed/job.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "kvstore/arrays.h"
#include "ndarray/files/array_file.h"
#include "ndarray/sparse.h"

namespace mxnet::kvstore {
namespace {

using async::Item;
using async::Messages;
using async::Server;
using Action = Item::Action;

size_t FingerprintOf(const NDArray& array) {
  size_t hash = std::hash<std::string>()(Text(array.spec()));
  const auto add = [&](const Tensor& part) {
    const std::string_view bytes(static_cast<const char*>(part.address),
                                 part.size() * ElementSize(part.dtype));
    hash = (hash * 31) + std::hash<std::string_view>()(bytes);
  };
  if (!array.is_sparse()) {
    array.Read(add);
    return hash;
  }
  array.ReadParts([&](const SparseParts& parts) {
    for (const NDArray& part : {parts.values, parts.indices, parts.indptr}) {
      if (part) add(part.tensor());
    }
  });
  return hash;
}

// An encoded array keeps its context, and owners work in the host's memory.
std::string ForOwner(const NDArray& array) { return EncodeArray(InContext(array, {})); }

// Hands out the pulled arrays in the order in which each owner was asked for them.
class Pulled {
 public:
  explicit Pulled(Messages& answers) : answers_(answers) {}

  NDArray Next(int owner) {
    return DecodeArray(std::exchange(answers_.at(owner).items.at(taken_[owner]++).array, {}));
  }

 private:
  Messages& answers_;
  std::map<int, size_t> taken_;
};

std::vector<std::string> NotesOf(Messages answers) {
  std::vector<std::string> notes;
  for (auto& [rank, answer] : answers) notes.push_back(std::move(answer.note));
  return notes;
}

}  // namespace

AsyncStore::AsyncStore(std::string type)
    : LocalStore(std::move(type)), world_(distributed::ThisWorld()), loads_(world_.size) {
  Require(world_.size == 1 || GetSetting(Setting::kEngineType) != 0,
          "dist_async cannot run on NaiveEngine, where a rank that waits for the others would stop "
          "serving them");
}

AsyncStore::~AsyncStore() {
  if (Server* const server = Server::Find(); server != nullptr && number_) {
    server->Release(*number_);
  }
}

void AsyncStore::CheckCaller() const {
  Require(!Server::IsThisThread(), "an updater of dist_async cannot call such a store");
  Require(world_.size == 1 || distributed::HasPeers(),
          "this store belongs to a rank, and cannot be used in a process that the rank forked");
}

// No push is under way once its call has returned, so there is nothing else to wait for.
void AsyncStore::Barrier() {
  CheckCaller();
  distributed::Barrier();
}

void AsyncStore::Together(const std::string& action, FunctionRef<void()> change) {
  CheckCaller();
  distributed::Barrier(action);
  if (world_.size > 1 && !number_) number_ = Server::Get().Open(shard_);
  change();
  distributed::Barrier(action);
}

void AsyncStore::Broadcast(Groups values, Groups targets) {
  CheckCaller();
  if (values.empty() && targets.empty()) return;
  LocalStore::Broadcast(values, targets);
  for (const auto& [key, arrays] : values) LocalStore::Follow(key, NDArray(arrays[0].spec(), {}));
  // So that they get rank 0's values, and not what a quicker rank has made of those.
  if (!targets.empty()) distributed::Barrier("dist_async's broadcast");
}

void AsyncStore::ShareFirstValues(Groups values, std::span<const NDArray> copies) {
  std::vector<std::string> names;
  for (const Group& group : values) names.push_back(Text("key ", group.key));
  distributed::Broadcast(copies, 0, names);
  for (const NDArray& copy : copies) copy.WaitToRead();

  // The largest first, each to the rank that has least. A sparse value may fill up.
  const auto bytes_of = [&](size_t i) { return copies[i].size() * ElementSize(copies[i].dtype()); };
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), bytes_of);
  Together("dist_async's init", [&] {
    const int64_t first_position = std::ssize(Keys());
    for (const size_t i : order) {
      const auto least = std::ranges::min_element(loads_);
      *least += bytes_of(i);
      const Record record = {static_cast<int>(least - loads_.begin()),
                             FingerprintOf(values[i].arrays[0])};
      if (record.owner == world_.rank) {
        shard_->Add(values[i].key, first_position + static_cast<int64_t>(i),
                    InContext(copies[i], {}));
      }
      const std::scoped_lock lock(records_mutex_);
      records_.insert_or_assign(values[i].key, record);
    }
  });
}

void AsyncStore::SetUpdater(Updater updater) {
  async::Handler handler;
  if (updater) {
    handler = [updater](std::span<const Update> updates, std::string_view /*note*/) {
      updater(updates);
      return std::string();
    };
  }
  SetHandler(std::move(handler));
  LocalStore::SetUpdater(std::move(updater));
}

void AsyncStore::SetHandler(async::Handler handler) {
  Together(handler ? "setting dist_async's updater" : "removing dist_async's updater",
           [&] { shard_->SetHandler(std::move(handler)); });
  LocalStore::SetUpdater({});
}

Messages AsyncStore::Call(Messages requests) const {
  CheckCaller();
  if (requests.empty()) return {};
  if (world_.size == 1) {
    requests[0] = shard_->Answer(std::move(requests[0]));
    return requests;
  }
  if (!number_) Fail("the store has no keys and no updater");
  for (auto& [rank, request] : requests) request.store = *number_;
  return Server::Get().Call(std::move(requests));
}

std::vector<std::string> AsyncStore::Ask(const std::string& note) const {
  Messages requests;
  for (int rank = 0; rank < world_.size; ++rank) requests[rank].note = note;
  return NotesOf(Call(std::move(requests)));
}

std::vector<std::string> AsyncStore::Exchange(Groups sources, Groups targets,
                                              const std::string& note) {
  const ModeScope unrecorded({});
  CheckCaller();
  CheckShapes(sources);
  CheckShapes(targets);
  Messages requests;
  AddPushes(sources, requests);
  for (auto& [rank, request] : requests) request.note = note;
  return NotesOf(CallAndPull(std::move(requests), targets, /*ignore_sparse=*/true));
}

void AsyncStore::AddPushes(Groups sources, Messages& requests) {
  const std::shared_ptr<Compressor> packer = compressor();
  for (const auto& [key, arrays] : sources) {
    async::Message& request = requests[RecordOf(key).owner];
    const int64_t position = EntryOf(key).position;
    const NDArray sum = SumOf(arrays);
    if (packer && Compressor::Takes(sum.spec())) {
      const int64_t length = Compressor::WordsFor(sum.spec());
      const NDArray words({{1, length}, DType::kInt32}, {});
      packer->Compress(key, 0, sum, words.Reshaped({length}));
      request.threshold = packer->threshold();
      request.items.push_back({Action::kPushCompressed, position, EncodeArray(words)});
    } else {
      request.items.push_back({Action::kPush, position, ForOwner(sum)});
    }
  }
}

void AsyncStore::Pull(Groups targets, bool ignore_sparse) {
  const ModeScope unrecorded({});
  CheckCaller();
  CheckShapes(targets);
  CallAndPull({}, targets, ignore_sparse);
}

Messages AsyncStore::CallAndPull(Messages requests, Groups targets, bool ignore_sparse) {
  std::vector<Group> wanted;
  for (const auto& [key, arrays] : targets) {
    Group group = {key};
    for (const NDArray& target : arrays) {
      if (!ignore_sparse || !target.is_sparse()) {
        group.arrays.push_back(target);
      } else if (!IsFollowed(key, target)) {
        WarnOfIgnored(key);
      }
    }
    if (group.arrays.empty()) continue;
    requests[RecordOf(key).owner].items.push_back({Action::kPull, EntryOf(key).position});
    wanted.push_back(std::move(group));
  }
  Messages answers = Call(std::move(requests));
  Pulled pulled(answers);
  for (const auto& [key, arrays] : wanted) Deliver(key, pulled.Next(RecordOf(key).owner), arrays);
  return answers;
}

void AsyncStore::Deliver(const Key& key, const NDArray& value, std::span<const NDArray> targets) {
  Record record = RecordOf(key);
  for (const NDArray& target : targets) {
    CopyValue(value, target);
    if (IsFollowed(key, target)) record.followed = StampOf(target);
  }
  record.fingerprint = FingerprintOf(targets[0].spec() == value.spec() ? value : targets[0]);
  const std::scoped_lock lock(records_mutex_);
  records_.at(key) = record;
}

void AsyncStore::PullRows(std::span<const RowPull> pulls) {
  const ModeScope unrecorded({});
  CheckCaller();
  Messages requests;
  for (const auto& [key, target, row_ids] : pulls) {
    const Group group = {key, {target}};
    CheckShapes({&group, 1});
    const Entry entry = EntryOf(key);
    if (target.stype() != StorageType::kRowSparse) {  // A push may have changed the value's.
      RequireRowSparse(key, entry.value.stype(), target.stype());
    }
    requests[RecordOf(key).owner].items.push_back(
        {Action::kPullRows, entry.position, EncodeArray(CheckedRows(row_ids, entry.value))});
  }
  Messages answers = Call(std::move(requests));
  Pulled pulled(answers);
  for (const RowPull& pull : pulls) CopyValue(pulled.Next(RecordOf(pull.key).owner), pull.target);
}

void AsyncStore::SumInPlace(Groups /*groups*/) {
  Fail("dist_async cannot sum over the ranks, since they do not keep in step; update on the store");
}

void AsyncStore::Follow(const Key& key, const NDArray& weight) {
  const ModeScope unrecorded({});
  CheckCaller();
  const Group group = {key, {weight}};
  CheckShapes({&group, 1});
  Record record = RecordOf(key);
  const Stamp stamp = StampOf(weight);
  if (record.followed == stamp && weight.chunk().is_versioned()) return;
  // Writing back what was pulled would undo the other ranks' pushes since then.
  if (const size_t fingerprint = FingerprintOf(weight); fingerprint != record.fingerprint) {
    Messages requests;
    requests[record.owner].items = {{Action::kAssign, EntryOf(key).position, ForOwner(weight)}};
    Call(std::move(requests));
    record.fingerprint = fingerprint;
  }
  record.followed = stamp;
  const std::scoped_lock lock(records_mutex_);
  records_.at(key) = record;
}

NDArray AsyncStore::ValueOf(const Key& key) const {
  const int64_t position = EntryOf(key).position;
  const int owner = RecordOf(key).owner;
  Messages answers = Call({{owner, {.items = {{Action::kPull, position}}}}});
  NDArray value = Pulled(answers).Next(owner);
  const size_t fingerprint = FingerprintOf(value);
  const std::scoped_lock lock(records_mutex_);
  records_.at(key).fingerprint = fingerprint;
  return value;
}

std::optional<int> AsyncStore::OwnerOf(const Key& key) const {
  const std::scoped_lock lock(records_mutex_);
  const auto found = records_.find(key);
  return found != records_.end() ? std::optional(found->second.owner) : std::nullopt;
}

AsyncStore::Stamp AsyncStore::StampOf(const NDArray& array) {
  array.WaitToRead();  // A version counts only finished writes.
  return {array.chunk().id(), array.byte_offset(), array.chunk().version()};
}

bool AsyncStore::IsFollowed(const Key& key, const NDArray& array) const {
  const std::optional<Stamp> stamp = RecordOf(key).followed;
  return stamp && stamp->chunk == array.chunk().id() && stamp->byte_offset == array.byte_offset();
}

AsyncStore::Record AsyncStore::RecordOf(const Key& key) const {
  const std::scoped_lock lock(records_mutex_);
  return records_.at(key);
}

}  // namespace mxnet::kvstore

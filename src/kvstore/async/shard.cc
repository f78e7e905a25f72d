#include "kvstore/async/shard.h"

#include <exception>

#include "kvstore/arrays.h"
#include "kvstore/compression.h"
#include "ndarray/files/array_file.h"

namespace mxnet::kvstore::async {
namespace {

using Action = Item::Action;

bool IsPull(const Item& item) {
  return item.action == Action::kPull || item.action == Action::kPullRows;
}

// Every failure is taken, or it would meet the next rank to push, and the first is thrown.
void Await(std::span<const Update> updates, std::exception_ptr failure) {
  for (const Update& update : updates) {
    try {
      update.value.WaitToRead();
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void Shard::Add(const Key& key, int64_t position, const NDArray& value) {
  const std::scoped_lock lock(mutex_);
  entries_.insert_or_assign(position, Entry{key, value});
}

void Shard::SetHandler(Handler handler) {
  const std::scoped_lock lock(mutex_);
  handler_.swap(handler);
}

Message Shard::Answer(Message request) {
  Message answer = {.kind = Message::Kind::kAnswer, .note = Apply(request)};
  for (const Item& item : request.items) {
    if (!IsPull(item)) continue;
    auto [key, value] = EntryAt(item.position);
    if (item.action == Action::kPullRows) {
      RequireRowSparse(key, value.stype(), StorageType::kRowSparse);
      const NDArray rows(value.spec(), {});
      CopyRows(value, DecodeArray(item.array), rows);
      value = rows;
    }
    answer.items.push_back({item.action, item.position, EncodeArray(value)});
  }
  return answer;
}

std::string Shard::Apply(Message& request) {
  std::unique_lock lock(mutex_);
  const Handler handler = handler_;
  lock.unlock();
  std::vector<Update> updates;
  for (Item& item : request.items) {
    if (IsPull(item)) continue;
    const auto [key, value] = EntryAt(item.position);
    NDArray given = DecodeArray(std::exchange(item.array, {}));
    if (item.action == Action::kPushCompressed) {
      const ArraySpec spec = value.spec().As(StorageType::kDense);
      const Compressor compressor({{"type", "2bit"}, {"threshold", request.threshold}});
      given = compressor.Expand(given, {&spec, 1})[0];
    }
    if (handler && item.action != Action::kAssign) {
      updates.push_back({key, item.position, given, value});
    } else {
      Add(key, item.position, given);
    }
  }
  if (!handler || (updates.empty() && request.note.empty())) return {};
  std::string reply;
  std::exception_ptr failure;
  try {
    reply = handler(updates, request.note);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  Await(updates, failure);
  return reply;
}

Shard::Entry Shard::EntryAt(int64_t position) const {
  const std::scoped_lock lock(mutex_);
  return entries_.at(position);
}

}  // namespace mxnet::kvstore::async

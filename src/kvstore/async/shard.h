// The part of an asynchronous store that one rank owns.
#pragma once

#include <map>
#include <mutex>

#include "kvstore/async/message.h"
#include "kvstore/store.h"

namespace mxnet::kvstore::async {

// An updater that also gets a note from the rank that asks, and returns a reply.
using Handler = std::function<std::string(std::span<const Update>, std::string_view note)>;

class Shard {
 public:
  // `value` is in the host's memory, and nobody else's.
  void Add(const Key& key, int64_t position, const NDArray& value);
  void SetHandler(Handler handler);

  // Applies all the pushes, and then makes the pulls. Both are over when it returns or throws.
  Message Answer(Message request);

 private:
  struct Entry {
    Key key;
    NDArray value;
  };

  Entry EntryAt(int64_t position) const;
  std::string Apply(Message& request);

  mutable std::mutex mutex_;  // Never held over an operator or the handler.
  std::map<int64_t, Entry> entries_;
  Handler handler_;
};

}  // namespace mxnet::kvstore::async

// What the ranks that share an asynchronous store say to each other.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mxnet::kvstore::async {

// What is asked of one key.
struct Item {
  enum class Action : uint8_t { kPush, kPushCompressed, kAssign, kPull, kPullRows };

  Action action;
  int64_t position;        // The key's.
  std::string array = {};  // As EncodeArray gives it.
};

struct Message {
  enum class Kind : uint8_t {
    kRequest,
    kAnswer,   // It has an item for each of the request's pulls.
    kFailure,  // In place of an answer. The note says why.
    kRelease,  // The sender has dropped the store.
  };

  Kind kind = Kind::kRequest;
  int64_t store = 0;
  int64_t ticket = 0;    // Pairs an answer with its request.
  double threshold = 0;  // Of the compressed pushes.
  std::string note = {};
  std::vector<Item> items = {};
};

}  // namespace mxnet::kvstore::async

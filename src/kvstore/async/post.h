// Carries messages of any size between ranks.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "distributed/transport.h"
#include "kvstore/async/message.h"

namespace mxnet::kvstore::async {

// Its thread only receives. Since that never waits for the engine, an interpreter or a send,
// neither does anybody's send to this rank.
class Post {
 public:
  // It must not wait for long.
  using Recipient = std::function<void(int sender, Message)>;

  Post(distributed::Transport& transport, Recipient recipient);
  Post(const Post&) = delete;
  Post& operator=(const Post&) = delete;
  ~Post() { Close(); }

  // From any thread. One rank's messages to another arrive in order.
  void Send(int rank, Message message);
  void Close();

 private:
  class Assembly;

  void Receive();

  distributed::Transport& transport_;
  const Recipient recipient_;
  std::vector<std::mutex> sending_;  // For each rank, so that two messages' letters do not mingle.
  std::atomic<bool> has_sent_ = false;
  std::atomic<bool> is_closed_ = false;
  std::thread receiver_;
};

}  // namespace mxnet::kvstore::async

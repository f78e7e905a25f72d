// A message travels as a letter of numbers, and then its note and its arrays in pieces.
#include "kvstore/async/post.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/threads.h"
#include "distributed/job.h"
#include "distributed/poll.h"

namespace mxnet::kvstore::async {
namespace {

constexpr int kBox = 0;
// Far under the transport's limit, so that other ranks' letters get in between.
constexpr size_t kPieceBytes = 1 << 23;

std::vector<int64_t> HeadOf(const Message& message) {
  std::vector<int64_t> numbers = {static_cast<int64_t>(message.kind), message.store, message.ticket,
                                  std::bit_cast<int64_t>(message.threshold),
                                  std::ssize(message.note)};
  for (const auto& [action, position, array] : message.items) {
    numbers.insert(numbers.end(), {static_cast<int64_t>(action), position, std::ssize(array)});
  }
  return numbers;
}

}  // namespace

// Puts one sender's letters together again.
class Post::Assembly {
 public:
  // Returns the message that this letter completes.
  std::optional<Message> Add(std::string letter) {
    if (gaps_.empty()) {
      Begin(letter);
    } else if (auto [text, size] = gaps_.front(); letter.size() == size) {
      *text = std::move(letter);
    } else {
      text->reserve(size);
      *text += letter;
    }
    while (!gaps_.empty() && gaps_.front().text->size() == gaps_.front().size) gaps_.pop_front();
    return gaps_.empty() ? std::optional(std::exchange(message_, {})) : std::nullopt;
  }

 private:
  struct Gap {
    std::string* text;
    size_t size;
  };

  void Begin(const std::string& head) {
    std::vector<int64_t> numbers(head.size() / sizeof(int64_t));
    std::memcpy(numbers.data(), head.data(), head.size());
    message_ = {static_cast<Message::Kind>(numbers[0]), numbers[1], numbers[2],
                std::bit_cast<double>(numbers[3])};
    message_.items.reserve(numbers.size() / 3);  // The gaps point into them.
    gaps_.push_back({&message_.note, static_cast<size_t>(numbers[4])});
    for (size_t i = 5; i < numbers.size(); i += 3) {
      message_.items.push_back({static_cast<Item::Action>(numbers[i]), numbers[i + 1]});
      gaps_.push_back({&message_.items.back().array, static_cast<size_t>(numbers[i + 2])});
    }
  }

  Message message_;
  std::deque<Gap> gaps_;  // What has yet to come, in order.
};

Post::Post(distributed::Transport& transport, Recipient recipient)
    : transport_(transport),
      recipient_(std::move(recipient)),
      sending_(transport.world().size),
      receiver_(StartThread("the receiving thread of dist_async", [this] { Receive(); })) {}

void Post::Send(int rank, Message message) {
  if (rank == transport_.world().rank) {
    recipient_(rank, std::move(message));
    return;
  }
  const auto send_in_pieces = [&](const std::string& text) {
    const auto bytes = std::as_bytes(std::span(text));
    for (size_t begin = 0; begin < bytes.size(); begin += kPieceBytes) {
      transport_.Send(rank, kBox,
                      bytes.subspan(begin, std::min(kPieceBytes, bytes.size() - begin)));
    }
  };
  const std::vector<int64_t> head = HeadOf(message);
  const std::scoped_lock lock(sending_[rank]);
  transport_.Send(rank, kBox, std::as_bytes(std::span(head)));
  send_in_pieces(message.note);
  for (const Item& item : message.items) send_in_pieces(item.array);
  has_sent_ = true;
}

void Post::Close() {
  is_closed_ = true;
  if (receiver_.joinable()) receiver_.join();
}

void Post::Receive() try {
  std::vector<Assembly> assemblies(sending_.size());
  while (!is_closed_) {
    std::optional<distributed::Letter> letter;
    // One letter is soon followed by another, so each send starts the polling afresh.
    distributed::PollUntil([&] {
      letter = transport_.TryReceive(kBox);
      return letter || has_sent_.exchange(false) || is_closed_;
    });
    if (!letter) continue;
    if (auto message = assemblies[letter->sender].Add(std::move(letter->text))) {
      recipient_(letter->sender, std::move(*message));
    }
  }
} catch (const std::exception& error) {
  // A message is lost, and whoever waits for it would wait for ever.
  Warn(Text("rank ", transport_.world().rank, " cannot receive, and must end: ", error.what()));
  distributed::LeaveSoon(1);
}

}  // namespace mxnet::kvstore::async

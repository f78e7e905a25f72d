#include "nccl/operation.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "simulator/simulator.h"

namespace simulator::nccl {
namespace {

using mxnet::Require;
using Kind = Operation::Kind;

template <class Body>
auto WithType(ncclDataType_t type, const Body& body) {
  switch (type) {
    case ncclInt8:
      return body(int8_t{});
    case ncclUint8:
      return body(uint8_t{});
    case ncclInt32:
      return body(int32_t{});
    case ncclInt64:
      return body(int64_t{});
    case ncclFloat32:
      return body(float{});
    case ncclFloat64:
      return body(double{});
    default:
      mxnet::Fail("type ", static_cast<int>(type), " is not simulated");
  }
}

size_t WidthOf(ncclDataType_t type) {
  return WithType(type, [](auto element) { return sizeof(element); });
}

size_t SentBytes(const Operation& call, int rank, int size) {
  if (call.kind == Kind::kBroadcast && rank != call.root) return 0;
  return call.count * WidthOf(call.type) * (call.kind == Kind::kReduceScatter ? size : 1);
}

size_t ReceivedBytes(const Operation& call, int rank, int size) {
  if (call.kind == Kind::kReduce && rank != call.root) return 0;
  return call.count * WidthOf(call.type) * (call.kind == Kind::kAllGather ? size : 1);
}

// What must be the same on every rank.
std::string Heading(const Operation& call) {
  return mxnet::Text("collective ", static_cast<int>(call.kind), " of ", call.count, " of type ",
                     static_cast<int>(call.type), " by operation ",
                     static_cast<int>(call.reduction), " with root ", call.root, "\n");
}

void Reduce(const Operation& call, const std::vector<std::string>& terms, size_t first) {
  WithType(call.type, [&]<class T>(T) {
    for (size_t rank = 0; rank < terms.size(); ++rank) {
      for (size_t i = 0; i < call.count; ++i) {
        T term;
        std::memcpy(&term, &terms[rank][(first + i) * sizeof(T)], sizeof(T));
        T& result = static_cast<T*>(call.receive)[i];
        if (rank == 0) {
          result = term;
        } else if (call.reduction == ncclSum) {
          result = static_cast<T>(result + term);
        } else {
          result = call.reduction == ncclMax ? std::max(result, term) : std::min(result, term);
        }
      }
    }
  });
}

}  // namespace

void Operation::Check(int rank, int size) const {
  Require(root >= 0 && root < size, "there is no rank ", root);
  Require(reduction == ncclSum || reduction == ncclMax || reduction == ncclMin,
          "the reduction is not simulated");
  const size_t sent = SentBytes(*this, rank, size);
  const size_t received = ReceivedBytes(*this, rank, size);
  for (const auto& [buffer, bytes] : {std::pair<const void*, size_t>(send, sent),
                                      std::pair<const void*, size_t>(receive, received)}) {
    if (bytes == 0) continue;
    Require(IsDeviceMemory(buffer, bytes), "a buffer is not inside an allocation on a device");
    Require(reinterpret_cast<uintptr_t>(buffer) % WidthOf(type) == 0, "a buffer is misaligned");
  }
  const auto* const from = static_cast<const char*>(send);
  const auto* const to = static_cast<const char*>(receive);
  if (sent == 0 || received == 0 || from + sent <= to || to + received <= from) return;
  Require(from + (kind == Kind::kReduceScatter ? rank * received : 0) ==
              to + (kind == Kind::kAllGather ? rank * sent : 0),
          "the buffers overlap, but not as those of a call in place do");
}

// The values are copied first, since a system call may not read the simulated device.
void Operation::Post(Board& board, int rank) const {
  std::string message = Heading(*this);
  if (const size_t bytes = SentBytes(*this, rank, board.size())) {
    message.append(static_cast<const char*>(send), bytes);
  }
  board.Post(rank, message);
}

void Operation::Collect(const Board& board, int rank) const {
  const std::string heading = Heading(*this);
  std::vector<std::string> parts;
  for (int other = 0; other < board.size(); ++other) {
    const std::string message = board.Read(other, board.PostedBy(rank) - 1);
    Require(message.starts_with(heading), "rank ", rank, " is in ", heading, "but rank ", other,
            " is in ", message.substr(0, message.find('\n')));
    parts.push_back(message.substr(heading.size()));
  }
  auto* const target = static_cast<char*>(receive);
  if (kind == Kind::kBroadcast) {
    std::ranges::copy(parts[root], target);
  } else if (kind == Kind::kAllGather) {
    for (size_t i = 0; i < parts.size(); ++i) {
      std::ranges::copy(parts[i], target + (i * parts[i].size()));
    }
  } else if (kind != Kind::kReduce || rank == root) {
    Reduce(*this, parts, kind == Kind::kReduceScatter ? rank * count : 0);
  }
}

}  // namespace simulator::nccl

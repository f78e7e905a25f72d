// Stands in for NCCL. A collective is work on its stream, so it reads and writes its buffers late.
// With SIMULATED_NCCL_FAILURE=RANK, that rank fails to join, and the others are left waiting.
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.h"
#include "nccl/operation.h"
#include "simulator/simulator.h"

using mxnet::Require;
using simulator::nccl::Board;
using simulator::nccl::Operation;

struct ncclComm {
  std::shared_ptr<Board> board;  // One for all the members in this process.
  int rank;
  int device;
  bool is_local;  // Whether this process has every member.

  std::atomic<bool> is_in_use = false;
  int64_t rounds = 0;  // Messages that it has posted, or has work to.
  std::mutex mutex = {};
  std::map<int64_t, cudaEvent_t> endings = {};  // By round.
  cudaEvent_t latest = nullptr;
};

namespace {

using Kind = Operation::Kind;
using Calls = std::map<ncclComm*, std::vector<Operation>>;

thread_local int group_depth = 0;
thread_local Calls grouped;
thread_local std::string last_error;

template <class Body>
ncclResult_t Call(const char* name, ncclResult_t refusal, const Body& body) {
  try {
    body();
    return ncclSuccess;
  } catch (const std::exception& error) {
    last_error = error.what();
    if (refusal != ncclSystemError) simulator::Complain(name + (": " + last_error));
    return refusal;
  }
}

void Check(cudaError_t status) { Require(status == cudaSuccess, cudaGetErrorString(status)); }

int CurrentDevice() {
  int device = 0;
  Check(cudaGetDevice(&device));
  return device;
}

std::string NewPath() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  return std::filesystem::temp_directory_path() / mxnet::Text("nccl-", getpid(), "-", now);
}

cudaEvent_t EventAfter(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  Check(cudaEventRecord(event, stream));
  return event;
}

// Simulated work runs only when its process waits for it. A real GPU goes on by itself, so this
// runs the work that another rank is waiting for.
[[noreturn]] void ServeOthers(ncclComm* comm) {
  while (true) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const Board& board = *comm->board;
    const int64_t round = board.PostedBy(comm->rank);
    for (int other = 0; other < board.size(); ++other) {
      if (board.PostedBy(other) <= round) continue;
      std::unique_lock lock(comm->mutex);
      const auto ending = comm->endings.find(round);
      if (ending == comm->endings.end()) break;
      cudaEvent_t event = ending->second;
      lock.unlock();
      cudaEventSynchronize(event);
      break;
    }
  }
}

// Only one piece of work runs at a time, so members in this process all post before any collects.
void LaunchStep(const Calls& calls, size_t step) {
  std::vector<cudaEvent_t> posts;
  for (const auto& [comm, operations] : calls) {
    const Operation& call = operations[step];
    Check(cudaSetDevice(comm->device));
    // A communicator keeps its calls in order, whatever their streams.
    if (comm->latest != nullptr) Check(cudaStreamWaitEvent(call.stream, comm->latest, 0));
    simulator::Submit(call.stream, [comm, call] { call.Post(*comm->board, comm->rank); });
    posts.push_back(EventAfter(call.stream));
  }
  for (const auto& [comm, operations] : calls) {
    const Operation& call = operations[step];
    Check(cudaSetDevice(comm->device));
    for (cudaEvent_t post : posts) Check(cudaStreamWaitEvent(call.stream, post, 0));
    simulator::Submit(call.stream, [comm, call] { call.Collect(*comm->board, comm->rank); });
    comm->latest = EventAfter(call.stream);
    const std::scoped_lock lock(comm->mutex);
    comm->endings[comm->rounds++] = comm->latest;
  }
  for (cudaEvent_t post : posts) Check(cudaEventDestroy(post));
}

void Launch(const Calls& calls) {
  if (calls.empty()) return;
  const auto& [first, first_operations] = *calls.begin();
  Require(!first->is_local || std::ssize(calls) == first->board->size(),
          "one thread's GPUs must all be called in one group, or it may block for ever");
  for (const auto& [comm, operations] : calls) {
    Require(comm->board == first->board, "a group of several communicators is not simulated");
    Require(operations.size() == first_operations.size(), "the ranks' numbers of calls differ");
    Require(!comm->is_in_use.exchange(true), "two threads use one communicator at once");
  }
  const int outer = CurrentDevice();
  for (size_t step = 0; step < first_operations.size(); ++step) LaunchStep(calls, step);
  Check(cudaSetDevice(outer));
  for (const auto& [comm, operations] : calls) comm->is_in_use = false;
  simulator::Count("nccl_launches");
}

ncclResult_t Add(const char* name, ncclComm* comm, const Operation& call) {
  return Call(name, ncclInvalidArgument, [&] {
    Require(comm != nullptr, "there is no communicator");
    call.Check(comm->rank, comm->board->size());
    simulator::Count(name);
    grouped[comm].push_back(call);
    if (group_depth == 0) Launch(std::exchange(grouped, {}));
  });
}

}  // namespace

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  return Call(__func__, ncclSystemError, [&] {
    const std::string path = NewPath();
    Require(path.size() < sizeof(uniqueId->internal), "the temporary folder's name is too long");
    *uniqueId = {};
    path.copy(static_cast<char*>(uniqueId->internal), path.size());
  });
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  const char* const failing = std::getenv("SIMULATED_NCCL_FAILURE");
  if (failing != nullptr && failing == mxnet::Text(rank)) {
    return Call(__func__, ncclSystemError, [] { mxnet::Fail("the simulated network is down"); });
  }
  if (failing != nullptr) pause();
  return Call(__func__, ncclInvalidUsage, [&] {
    Require(group_depth == 0, "joining in a group is not simulated");
    Require(rank >= 0 && rank < nranks, "there is no rank ", rank);
    const std::string path = static_cast<const char*>(commId.internal);
    const auto board = std::make_shared<Board>(path, nranks);
    const int device = CurrentDevice();
    board->Post(rank, mxnet::Text(device));
    std::set<std::string> devices;
    for (int other = 0; other < nranks; ++other) devices.insert(board->Read(other, 0));
    std::remove(path.c_str());
    Require(std::ssize(devices) == nranks, "two ranks have the same GPU");
    *comm = new ncclComm{.board = board, .rank = rank, .device = device, .rounds = 1};
    std::thread(ServeOthers, *comm).detach();
  });
}

ncclResult_t ncclCommInitAll(ncclComm_t* comm, int ndev, const int* devlist) {
  return Call(__func__, ncclInvalidUsage, [&] {
    Require(std::ssize(std::set(devlist, devlist + ndev)) == ndev, "a GPU is listed twice");
    const std::string path = NewPath();
    const auto board = std::make_shared<Board>(path, ndev);
    std::remove(path.c_str());
    for (int i = 0; i < ndev; ++i) {
      comm[i] = new ncclComm{.board = board, .rank = i, .device = devlist[i], .is_local = true};
    }
  });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*comm*/, ncclResult_t* asyncError) {
  *asyncError = ncclSuccess;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclSystemError ? "unhandled system error" : "invalid usage";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) { return last_error.c_str(); }

ncclResult_t ncclGroupStart() {
  ++group_depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  return Call(__func__, ncclInvalidUsage, [] {
    Require(group_depth > 0, "no group has been started");
    if (--group_depth == 0) Launch(std::exchange(grouped, {}));
  });
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  return Add(__func__, comm, {Kind::kAllReduce, sendbuff, recvbuff, count, datatype, stream, op});
}

ncclResult_t ncclReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return Add(__func__, comm,
             {Kind::kReduce, sendbuff, recvbuff, count, datatype, stream, op, root});
}

ncclResult_t ncclReduceScatter(const void* sendbuff, void* recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  return Add(__func__, comm,
             {Kind::kReduceScatter, sendbuff, recvbuff, recvcount, datatype, stream, op});
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return Add(__func__, comm, {Kind::kAllGather, sendbuff, recvbuff, sendcount, datatype, stream});
}

ncclResult_t ncclBroadcast(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  return Add(__func__, comm,
             {Kind::kBroadcast, sendbuff, recvbuff, count, datatype, stream, ncclSum, root});
}

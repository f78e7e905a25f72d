#include "kvstore/async/server.h"

#include <chrono>
#include <cstdlib>

#include "base/threads.h"
#include "base/wait.h"
#include "distributed/agreement.h"
#include "distributed/job.h"
#include "engine/engine.h"

namespace mxnet::kvstore::async {
namespace {

std::atomic<Server*> the_server = nullptr;  // Never destroyed.
thread_local bool is_server = false;

void WithoutInterpreter(FunctionRef<void()> body) {
  WaitInSteps([&] {
    body();
    return true;
  });
}

// A rank that is in any other collective gets an error, as it does from the end of this process.
void AwaitOthers() {
  const auto done = std::make_shared<engine::Var>();
  engine::Engine& engine = engine::Engine::Get();
  engine.PushCollective(
      [](const std::string*) { distributed::AwaitOthersAtExit(distributed::TheTransport()); },
      {{done.get(), engine::Access::kOverwrite}}, {});
  engine.RunAndWait([] {}, {{done.get(), engine::Access::kRead}});
}

// For a program without an interpreter. The statics that were made after a handler was registered
// are destroyed before it runs, and kernels use some, so the later the better.
void FinishAtExit() {
  const auto finish = [](int status, void*) {
    try {
      FinishServing(/*awaits_others=*/status == 0);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another library has ended MPI.
    }
  };
  on_exit(finish, nullptr);
}

}  // namespace

Server::Server()
    : world_(distributed::ThisWorld()),
      post_(distributed::TheTransport(), std::bind_front(&Server::Accept, this)),
      thread_(StartThread("the serving thread of dist_async", [this] { Serve(); })) {
  FinishAtExit();
}

Server& Server::Get() {
  static Server* const kStarted = the_server = new Server();
  return *kStarted;
}

Server* Server::Find() { return distributed::HasPeers() ? the_server.load() : nullptr; }

bool Server::IsThisThread() { return is_server; }

int64_t Server::Open(std::shared_ptr<Shard> shard) {
  const std::scoped_lock lock(mutex_);
  Require(!is_finishing_, "dist_async cannot be used once the program has ended");
  stores_.emplace(num_opened_, Served{std::move(shard), world_.size});
  return num_opened_++;
}

void Server::Release(int64_t store) {
  const std::scoped_lock lock(mutex_);
  if (is_finishing_) return;
  jobs_.push_back({world_.rank, {Message::Kind::kRelease, store}});
  has_job_.notify_one();
  FinishAtExit();
}

Messages Server::Call(Messages requests) {
  std::unique_lock lock(mutex_);
  Require(!has_stopped_, "dist_async cannot be used once the program has ended");
  const int64_t ticket = num_calls_++;
  const Messages& arrived = answers_[ticket];
  lock.unlock();
  const auto take_answers = [&] {
    const std::scoped_lock briefly(mutex_);
    return std::move(answers_.extract(ticket).mapped());
  };
  try {
    WithoutInterpreter([&] {
      for (auto& [rank, request] : requests) {
        request.ticket = ticket;
        post_.Send(rank, std::move(request));
      }
    });
    WaitInSteps([&] {
      std::unique_lock briefly(mutex_);
      Require(!has_stopped_, "the program ended while dist_async was in use");
      return has_answer_.wait_for(briefly, kWaitSlice,
                                  [&] { return arrived.size() == requests.size(); });
    });
  } catch (...) {
    take_answers();  // Those that come later are dropped.
    throw;
  }
  Messages answers = take_answers();
  for (const auto& [rank, answer] : answers) {
    Require(answer.kind != Message::Kind::kFailure, "dist_async: rank ", rank,
            " failed to serve a request: ", answer.note);
  }
  return answers;
}

void Server::Finish(bool awaits_others) {
  if (const std::scoped_lock lock(mutex_); std::exchange(is_finishing_, true)) return;
  const auto stop_serving = [&] {
    std::map<int64_t, Served> stores;
    {
      const std::scoped_lock lock(mutex_);
      has_stopped_ = true;
      stores.swap(stores_);
      has_job_.notify_one();
    }
    WithoutInterpreter([&] { thread_.join(); });
    // Now, while an interpreter can still take its objects back.
    for (const auto& [number, served] : stores) served.shard->SetHandler({});
  };
  try {
    if (awaits_others) AwaitOthers();
  } catch (...) {
    stop_serving();
    throw;
  }
  stop_serving();
  if (awaits_others) AwaitOthers();  // Until then a server may be sending, and needs to be heard.
  post_.Close();
}

void Server::Accept(int sender, Message message) {
  const std::scoped_lock lock(mutex_);
  if (message.kind == Message::Kind::kRequest || message.kind == Message::Kind::kRelease) {
    jobs_.push_back({sender, std::move(message)});
    has_job_.notify_one();
  } else if (const auto call = answers_.find(message.ticket); call != answers_.end()) {
    call->second.emplace(sender, std::move(message));
    has_answer_.notify_all();
  }
}

void Server::Serve() try {
  is_server = true;
  // This rank's backlog may be full of work that waits for a collective, which in turn waits for
  // the rank that is being answered.
  engine::ExemptThisThreadFromBacklog();
  while (true) {
    std::unique_lock lock(mutex_);
    has_job_.wait(lock, [&] { return has_stopped_ || !jobs_.empty(); });
    if (has_stopped_) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    if (job.message.kind == Message::Kind::kRelease) {
      NoteRelease(job);
    } else {
      Answer(std::move(job));
    }
  }
} catch (const std::exception& error) {
  Warn(Text("rank ", world_.rank, " cannot send, and must end: ", error.what()));
  distributed::LeaveSoon(1);
}

void Server::Answer(Job job) {
  const int64_t ticket = job.message.ticket;
  Message answer;
  try {
    std::unique_lock lock(mutex_);
    const auto found = stores_.find(job.message.store);
    Require(found != stores_.end(), "its program has ended");
    const std::shared_ptr<Shard> shard = found->second.shard;
    lock.unlock();
    answer = shard->Answer(std::move(job.message));
  } catch (const std::exception& error) {
    answer = {.kind = Message::Kind::kFailure, .note = error.what()};
  }
  answer.ticket = ticket;
  post_.Send(job.sender, std::move(answer));
}

void Server::NoteRelease(const Job& job) {
  for (int rank = 0; job.sender == world_.rank && rank < world_.size; ++rank) {
    if (rank != world_.rank) post_.Send(rank, job.message);
  }
  std::shared_ptr<Shard> unused;  // Goes after the lock, since its handler may need an interpreter.
  const std::scoped_lock lock(mutex_);
  const auto found = stores_.find(job.message.store);
  if (found == stores_.end() || --found->second.num_users > 0) return;
  unused = std::move(found->second.shard);
  stores_.erase(found);
}

void FinishServing(bool awaits_others) {
  Server* const server = Server::Find();
  // An updater that calls `exit` cannot wait for its own thread.
  if (server != nullptr && !Server::IsThisThread()) server->Finish(awaits_others);
}

}  // namespace mxnet::kvstore::async

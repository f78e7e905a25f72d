// A rank's thread that answers requests for the keys that it owns, in all its asynchronous stores.
// It runs until every rank of the job has come to its end.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "kvstore/async/post.h"
#include "kvstore/async/shard.h"

namespace mxnet::kvstore::async {

// By rank.
using Messages = std::map<int, Message>;

class Server {
 public:
  // Starts it on first use, which all ranks must come to, since they end it together.
  static Server& Get();
  // Null if there is none, or if it has stayed behind in the parent of a fork.
  static Server* Find();
  static bool IsThisThread();

  // Returns the store's number. The shard is served until every rank has released that.
  int64_t Open(std::shared_ptr<Shard> shard);
  // Never waits.
  void Release(int64_t store);

  // Waits for all the answers, and then throws if any is a failure.
  Messages Call(Messages requests);

  // See FinishServing.
  void Finish(bool awaits_others);

 private:
  struct Served {
    std::shared_ptr<Shard> shard;
    int num_users;
  };
  struct Job {
    int sender;
    Message message;
  };

  Server();

  void Accept(int sender, Message message);
  void Serve();
  void Answer(Job job);
  void NoteRelease(const Job& job);

  const distributed::World world_;

  std::mutex mutex_;
  std::map<int64_t, Served> stores_;
  int64_t num_opened_ = 0;
  // No longer than the callers are many, since each waits for its answers.
  std::deque<Job> jobs_;
  std::condition_variable has_job_;
  std::map<int64_t, Messages> answers_;  // For the ticket of each call that is waiting.
  int64_t num_calls_ = 0;
  std::condition_variable has_answer_;
  bool is_finishing_ = false;
  bool has_stopped_ = false;

  Post post_;
  std::thread thread_;
};

// For the end of the program, while its updaters can still run. A rank that has failed does not
// wait for the others. It is called at the process's exit, if not before.
void FinishServing(bool awaits_others);

}  // namespace mxnet::kvstore::async

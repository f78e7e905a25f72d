// Drawing the same random numbers twice, without disturbing what other threads draw.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "storage/random.h"

namespace mxnet {

// Notes the streams that a thread reserves, and after Rewind hands those out again.
class RandomLog {
 public:
  // Makes `log` this thread's. With null, the thread draws from the generators unnoted.
  class Scope {
   public:
    explicit Scope(RandomLog* log);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    RandomLog* outer_;
  };

  void Rewind() {
    is_replaying_ = true;
    next_ = 0;
  }
  // Whether there have been as many reservations since Rewind as were noted.
  bool WasRepeated() const { return next_ == streams_.size(); }

 private:
  friend RandomStream ReserveRandomStreams(Context context, uint64_t count);

  std::vector<RandomStream> streams_;
  size_t next_ = 0;
  bool is_replaying_ = false;
};

}  // namespace mxnet

#pragma once

#include <memory>
#include <string_view>

#include "base/stream.h"

namespace mxnet {

// An InputStream over anything that can read a range. It reads a little ahead after a seek, and
// twice as far each time that reading goes straight on.
class BufferedInput : public InputStream {
 public:
  struct ReadAhead {
    int64_t least;
    int64_t most;
  };

  size_t Read(void* data, size_t bytes) final;
  size_t Write(const void* data, size_t bytes) final;
  void Seek(size_t position) final;
  size_t Tell() final { return position_; }
  int64_t size() const final { return size_; }

 protected:
  // `start` is as much of the file's beginning as is known already.
  BufferedInput(int64_t size, ReadAhead read_ahead, std::string start = {});

  // Reads all of a range that lies within the file, or throws.
  virtual void ReadRange(int64_t offset, char* data, int64_t bytes) = 0;

 private:
  int64_t CopyFromBuffer(int64_t offset, char* data, int64_t bytes) const;
  void Fetch(int64_t offset, char* data, int64_t bytes);

  const int64_t size_;
  const ReadAhead read_ahead_;
  int64_t position_ = 0;
  int64_t window_;
  std::string buffer_;
  int64_t buffer_offset_ = 0;
  int64_t buffered_;
  int64_t fetched_to_;
};

}  // namespace mxnet

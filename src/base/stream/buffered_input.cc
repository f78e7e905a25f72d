#include "base/stream/buffered_input.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace mxnet {

BufferedInput::BufferedInput(int64_t size, ReadAhead read_ahead, std::string start)
    : size_(size),
      read_ahead_(read_ahead),
      window_(read_ahead.least),
      buffer_(std::move(start)),
      buffered_(std::ssize(buffer_)),
      fetched_to_(buffered_) {}

size_t BufferedInput::Read(void* data, size_t bytes) {
  if (position_ >= size_) return 0;
  const auto count = static_cast<int64_t>(std::min<size_t>(bytes, size_ - position_));
  auto* const target = static_cast<char*>(data);
  const int64_t copied = CopyFromBuffer(position_, target, count);
  if (copied < count) Fetch(position_ + copied, target + copied, count - copied);
  position_ += count;
  return count;
}

size_t BufferedInput::Write(const void* /*data*/, size_t /*bytes*/) {
  Fail("cannot write: the file is open for reading");
}

void BufferedInput::Seek(size_t position) {
  Require(std::in_range<int64_t>(position), "cannot seek to byte ", position);
  position_ = static_cast<int64_t>(position);
}

int64_t BufferedInput::CopyFromBuffer(int64_t offset, char* data, int64_t bytes) const {
  const int64_t skipped = offset - buffer_offset_;
  if (skipped < 0 || skipped >= buffered_ || bytes == 0) return 0;
  const int64_t count = std::min(bytes, buffered_ - skipped);
  std::memcpy(data, buffer_.data() + skipped, count);
  return count;
}

void BufferedInput::Fetch(int64_t offset, char* data, int64_t bytes) {
  // A short skip forward, as from one record's header to the next, still counts as going on.
  const bool goes_on = offset >= fetched_to_ && offset - fetched_to_ < read_ahead_.least;
  window_ = goes_on ? std::min(2 * window_, read_ahead_.most) : read_ahead_.least;
  const int64_t count = std::max(bytes, std::min(window_, size_ - offset));
  if (count == bytes && bytes >= read_ahead_.least) {
    ReadRange(offset, data, bytes);
  } else {
    buffered_ = 0;  // In case the read fails half-way.
    if (std::ssize(buffer_) < count) buffer_ = std::string(count, '\0');
    ReadRange(offset, buffer_.data(), count);
    buffer_offset_ = offset;
    buffered_ = count;
    CopyFromBuffer(offset, data, bytes);
  }
  fetched_to_ = offset + count;
}

}  // namespace mxnet

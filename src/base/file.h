// Reading and writing values, at any path of stream.h. Errors give the cause; callers add the
// file's name.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace mxnet {

class InputStream;
class OutputStream;

class ByteWriter {
 public:
  virtual ~ByteWriter() = default;
  virtual void Write(const void* data, int64_t bytes) = 0;
  virtual bool is_remote() const { return false; }

  template <class T>
  void WriteValue(T value) {
    Write(&value, sizeof(value));
  }
};

class StringWriter final : public ByteWriter {
 public:
  void Write(const void* data, int64_t bytes) override;
  std::string& bytes() { return bytes_; }

 private:
  std::string bytes_;
};

// Replaces `path` only on Commit, so that a failed or interrupted save leaves the old file whole.
class AtomicFileWriter final : public ByteWriter {
 public:
  explicit AtomicFileWriter(const std::string& path);
  AtomicFileWriter(const AtomicFileWriter&) = delete;
  AtomicFileWriter& operator=(const AtomicFileWriter&) = delete;
  ~AtomicFileWriter() override;

  void Write(const void* data, int64_t bytes) override;
  bool is_remote() const override { return is_remote_; }
  void Commit();

 private:
  std::unique_ptr<OutputStream> stream_;
  bool is_remote_;
};

// Reads from a file or from memory, knowing how much is left, so that a size found in the data
// can be checked before anything is allocated for it.
class ByteReader {
 public:
  // Each starts at the beginning. Its argument must outlive the reader.
  static ByteReader OpenStream(InputStream& stream);
  static ByteReader OpenMemory(std::string_view bytes);

  int64_t position() const { return position_; }
  int64_t remaining() const { return size_ - position_; }

  // Throws, naming `what` and the position, unless `count` items of `item_size` bytes are left.
  void Expect(uint64_t count, int64_t item_size, std::string_view what) const;
  void Read(void* data, int64_t bytes, std::string_view what);
  std::string ReadString(uint64_t bytes, std::string_view what);

  template <class T>
  T ReadValue(std::string_view what) {
    T value{};
    Read(&value, sizeof(value), what);
    return value;
  }

 private:
  ByteReader() = default;

  InputStream* stream_ = nullptr;
  std::string_view memory_;
  int64_t size_ = 0;
  int64_t position_ = 0;
};

// These two name the file in their errors.
std::string ReadFile(const std::string& path);
void WriteFileAtomically(const std::string& path, std::string_view contents);

}  // namespace mxnet

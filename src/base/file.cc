#include "base/file.h"

#include <cstring>

#include "base/error.h"
#include "base/stream.h"

namespace mxnet {

void StringWriter::Write(const void* data, int64_t bytes) {
  bytes_.append(static_cast<const char*>(data), bytes);
}

AtomicFileWriter::AtomicFileWriter(const std::string& path)
    : stream_(OpenForWriting(path)), is_remote_(IsRemote(path)) {}

AtomicFileWriter::~AtomicFileWriter() = default;

void AtomicFileWriter::Write(const void* data, int64_t bytes) { stream_->Write(data, bytes); }

void AtomicFileWriter::Commit() { stream_->Commit(); }

ByteReader ByteReader::OpenStream(InputStream& stream) {
  stream.Seek(0);
  ByteReader reader;
  reader.stream_ = &stream;
  reader.size_ = stream.size();
  return reader;
}

ByteReader ByteReader::OpenMemory(std::string_view bytes) {
  ByteReader reader;
  reader.memory_ = bytes;
  reader.size_ = static_cast<int64_t>(bytes.size());
  return reader;
}

void ByteReader::Expect(uint64_t count, int64_t item_size, std::string_view what) const {
  Require(count <= static_cast<uint64_t>(remaining() / item_size), "cut short or damaged: ", what,
          " at byte ", position_, " would run past the end, at byte ", size_);
}

void ByteReader::Read(void* data, int64_t bytes, std::string_view what) {
  Expect(bytes, 1, what);
  if (bytes == 0) return;
  if (stream_ != nullptr) {
    stream_->Read(data, bytes);
  } else {
    std::memcpy(data, memory_.data() + position_, bytes);
  }
  position_ += bytes;
}

std::string ByteReader::ReadString(uint64_t bytes, std::string_view what) {
  Expect(bytes, 1, what);
  std::string text(bytes, '\0');
  Read(text.data(), static_cast<int64_t>(bytes), what);
  return text;
}

std::string ReadFile(const std::string& path) {
  return Blame(path, [&] {
    const std::unique_ptr<InputStream> stream = OpenForReading(path);
    ByteReader reader = ByteReader::OpenStream(*stream);
    return reader.ReadString(reader.remaining(), "the contents");
  });
}

void WriteFileAtomically(const std::string& path, std::string_view contents) {
  Blame(path, [&] {
    AtomicFileWriter writer(path);
    writer.Write(contents.data(), static_cast<int64_t>(contents.size()));
    writer.Commit();
  });
}

}  // namespace mxnet

#include "base/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>
#include <system_error>

#include "base/error.h"

namespace mxnet {
namespace {

void RequireSuccess(bool succeeded, std::string_view action) {
  if (!succeeded) Fail("cannot ", action, ": ", std::generic_category().message(errno));
}

FileHandle Open(const std::string& path, const char* mode, std::string_view action) {
  Require(path.find('\0') == std::string::npos, "a path cannot hold a null character");
  FileHandle file(std::fopen(path.c_str(), mode), [](std::FILE* f) { return std::fclose(f); });
  RequireSuccess(file != nullptr, action);
  return file;
}

// Also follows a link to a file that does not exist yet.
std::filesystem::path FollowLinks(std::filesystem::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  for (int links = 0; std::filesystem::is_symlink(path, error); ++links) {
    Require(links < kMaxLinks, "cannot write: too many levels of symbolic links");
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  }
  return path;
}

}  // namespace

void StringWriter::Write(const void* data, int64_t bytes) {
  bytes_.append(static_cast<const char*>(data), bytes);
}

AtomicFileWriter::AtomicFileWriter(const std::string& path) {
  Require(path.find('\0') == std::string::npos, "a path cannot hold a null character");
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    file_ = Open(path, "wbe", "write");
    return;
  }
  RequireSuccess(!exists || access(path.c_str(), W_OK) == 0, "write");
  const std::filesystem::path target = FollowLinks(path);
  target_ = target;
  temporary_ = target.parent_path() / Text(".saving-", getpid(), "-", std::random_device()());
  file_ = Open(temporary_, "wbxe", "write");
  if (exists) fchmod(fileno(file_.get()), old.st_mode);
}

AtomicFileWriter::~AtomicFileWriter() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFileWriter::Write(const void* data, int64_t bytes) {
  RequireSuccess(bytes == 0 || std::fwrite(data, bytes, 1, file_.get()) == 1, "write");
}

void AtomicFileWriter::Commit() {
  RequireSuccess(std::fflush(file_.get()) == 0, "write");
  if (temporary_.empty()) return;
  RequireSuccess(fsync(fileno(file_.get())) == 0, "write");
  file_.reset();
  RequireSuccess(std::rename(temporary_.c_str(), target_.c_str()) == 0, "replace the file");
  temporary_.clear();
}

ByteReader ByteReader::OpenFile(const std::string& path) {
  FileHandle file = Open(path, "rbe", "read");
  struct stat status{};
  RequireSuccess(fstat(fileno(file.get()), &status) == 0, "read");
  if (S_ISREG(status.st_mode)) {
    ByteReader reader;
    reader.file_ = std::move(file);
    reader.size_ = status.st_size;
    return reader;
  }
  auto contents = std::make_unique<std::string>();
  std::array<char, 65536> block{};
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    contents->append(block.data(), count);
  }
  RequireSuccess(std::ferror(file.get()) == 0, "read");
  ByteReader reader = OpenMemory(*contents);
  reader.piped_ = std::move(contents);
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
  if (!file_) {
    std::memcpy(data, memory_.data() + position_, bytes);
  } else if (std::fread(data, bytes, 1, file_.get()) != 1) {
    RequireSuccess(std::ferror(file_.get()) == 0, "read");
    Fail("the file shrank while ", what, " was being read");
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
    ByteReader reader = ByteReader::OpenFile(path);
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

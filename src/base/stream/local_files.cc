#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>

#include "base/stream/descriptor.h"
#include "base/stream/drafts.h"
#include "base/stream/file_system.h"
#include "base/stream/output.h"

namespace mxnet {
namespace {

namespace fs = std::filesystem;

// Also follows a link to a file that does not exist yet. The result is absolute, since the working
// folder may change while a file is open.
fs::path FollowLinks(const std::string& start) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  fs::path path = fs::absolute(start, error);
  if (error) throw FileError(error.value(), Text("cannot write: ", error.message()));
  for (int links = 0; fs::is_symlink(path, error); ++links) {
    if (links == kMaxLinks) throw FileError(ELOOP, "cannot write: too many symbolic links");
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

// Writes beside the file, and renames. Keeps the old file's permissions and follows links.
class LocalOutput final : public GuardedOutput {
 public:
  explicit LocalOutput(const std::string& path) {
    struct stat old{};
    const bool exists = stat(path.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
      file_ = Descriptor::Open(path, O_WRONLY, "write");
      return;
    }
    RequireSuccess(!exists || access(path.c_str(), W_OK) == 0, "write");
    target_ = FollowLinks(path);
    draft_ = target_.parent_path() / Text(".saving-", getpid(), "-", std::random_device()());
    file_ = Descriptor::Open(draft_, O_WRONLY | O_CREAT | O_EXCL, "write");
    if (exists) fchmod(file_.number(), old.st_mode);
  }
  LocalOutput(const LocalOutput&) = delete;
  LocalOutput& operator=(const LocalOutput&) = delete;
  ~LocalOutput() override {
    if (must_discard() && !draft_.empty()) unlink(draft_.c_str());
  }

 private:
  static constexpr size_t kBufferBytes = 64 << 10;

  void Append(std::string_view bytes) override {
    if (buffer_.size() + bytes.size() > kBufferBytes) Flush();
    if (bytes.size() >= kBufferBytes) {
      file_.Write(bytes);
    } else {
      buffer_ += bytes;
    }
  }

  void Finish() override {
    Flush();
    RequireSuccess(draft_.empty() || fsync(file_.number()) == 0, "write");
    file_.Close();
    if (!draft_.empty()) Publish({draft_, target_});
  }

  void Flush() {
    file_.Write(buffer_);
    buffer_.clear();
  }

  fs::path target_;
  fs::path draft_;  // Empty when writing straight to a pipe or a device.
  Descriptor file_;
  std::string buffer_;
};

FileEntry EntryOf(const std::string& path, const struct stat& status) {
  return {path, S_ISREG(status.st_mode) ? status.st_size : 0, S_ISDIR(status.st_mode)};
}

class LocalFileSystem final : public FileSystem {
 public:
  std::unique_ptr<InputStream> OpenForReading(const std::string& path) const override {
    return ReadFrom(Descriptor::Open(path, O_RDONLY, "read"));
  }

  std::unique_ptr<OutputStream> OpenForWriting(const std::string& path) const override {
    return std::make_unique<LocalOutput>(path);
  }

  std::optional<FileEntry> Find(const std::string& path) const override {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0) return EntryOf(path, status);
    RequireSuccess(errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG, "read");
    return std::nullopt;
  }

  std::vector<FileEntry> List(const std::string& path) const override {
    std::vector<FileEntry> entries;
    std::error_code error;
    for (fs::directory_iterator item(path, error); !error && item != fs::directory_iterator();
         item.increment(error)) {
      // A broken link is listed as an empty file, so that opening it tells what is wrong.
      struct stat status{};
      const std::string name = item->path();
      entries.push_back(stat(name.c_str(), &status) == 0 ? EntryOf(name, status) : FileEntry{name});
    }
    if (error) throw FileError(error.value(), Text("cannot list: ", error.message()));
    return entries;
  }

  void Remove(const std::string& path) const override {
    RequireSuccess(unlink(path.c_str()) == 0 || errno == ENOENT, "remove");
  }
};

}  // namespace

const FileSystem& LocalFiles() {
  static const auto* const kFiles = new LocalFileSystem;  // Threads may read during exit.
  return *kFiles;
}

}  // namespace mxnet

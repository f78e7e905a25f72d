#include "base/stream/descriptor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/stream/buffered_input.h"
#include "base/wait.h"

namespace mxnet {
namespace {

// Reads by offset, since a forked process shares the descriptor's own position.
class LocalInput final : public BufferedInput {
 public:
  LocalInput(Descriptor file, int64_t size, std::string start = {})
      : BufferedInput(size, {.least = 4 << 10, .most = 64 << 10}, std::move(start)),
        file_(std::move(file)) {}

 private:
  void ReadRange(int64_t offset, char* data, int64_t bytes) override {
    for (int64_t done = 0; done < bytes;) {
      const ssize_t count = pread(file_.number(), data + done, bytes - done, offset + done);
      if (count < 0 && errno == EINTR) continue;
      RequireSuccess(count >= 0, "read");
      if (count == 0) throw FileError(EIO, "the file shrank while it was being read");
      done += count;
    }
  }

  Descriptor file_;
};

std::string Drain(const Descriptor& pipe) {
  std::string contents;
  std::array<char, 65536> block{};
  WaitInSteps([&] {
    const ssize_t count = read(pipe.number(), block.data(), block.size());
    RequireSuccess(count >= 0 || errno == EINTR, "read");
    if (count > 0) contents.append(block.data(), count);
    return count == 0;
  });
  return contents;
}

}  // namespace

void RequireSuccess(bool succeeded, std::string_view action) {
  if (succeeded) return;
  const int code = errno;
  throw FileError(code, Text("cannot ", action, ": ", std::generic_category().message(code)));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor Descriptor::Open(const std::string& path, int flags, std::string_view action) {
  Descriptor file;
  WaitInSteps([&] {
    file.number_ = open(path.c_str(), flags | O_CLOEXEC, 0666);
    RequireSuccess(file.number_ >= 0 || errno == EINTR, action);
    return file.number_ >= 0;
  });
  return file;
}

Descriptor Descriptor::Temporary() {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  if (error) throw FileError(error.value(), "cannot find a folder for temporary files; set TMPDIR");
  std::string path = folder / "mxnet-XXXXXX";
  const std::string action = Text("make a temporary file in ", folder.string());
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  RequireSuccess(file.number_ >= 0, action);
  unlink(path.c_str());
  return file;
}

void Descriptor::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    RequireSuccess(count >= 0, "write");
    bytes.remove_prefix(count);
  }
}

void Descriptor::Close() {
  RequireSuccess(number_ < 0 || close(std::exchange(number_, -1)) == 0 || errno == EINTR, "write");
}

std::unique_ptr<InputStream> ReadFrom(Descriptor file) {
  struct stat status{};
  RequireSuccess(fstat(file.number(), &status) == 0, "read");
  if (S_ISREG(status.st_mode)) return std::make_unique<LocalInput>(std::move(file), status.st_size);
  std::string contents = Drain(file);
  const int64_t size = std::ssize(contents);
  return std::make_unique<LocalInput>(Descriptor(), size, std::move(contents));
}

}  // namespace mxnet

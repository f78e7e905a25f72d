#include "target.h"
#include "storage/buffer.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>

namespace mxnet::fuzz {
namespace {

// libFuzzer has limits too, but its clock counts the time of other processes, and it does not see
// the blocks that the pool maps.
constexpr std::clock_t kMostSeconds = 3;
constexpr int64_t kMostPooledBytes = 256 << 20;

std::vector<Target>& Targets() {
  static std::vector<Target> targets;
  return targets;
}

class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "mxweave-fuzz-XXXXXX") {
    Check(mkdtemp(path_.data()) != nullptr, "cannot make ", path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace

bool Register(const Target& target) noexcept {
  Targets().push_back(target);
  return true;
}

const Target& TargetIn(int argc, char** argv) {
  std::vector<std::string_view> names;
  for (const Target& target : Targets()) {
    if (std::count(argv, argv + argc, Text("--target=", target.name)) > 0) return target;
    names.push_back(target.name);
  }
  Report(Text("expected --target=NAME, with one of ", Join(names)));
}

bool Run(const Target& target, std::string_view input) {
  const std::clock_t start = std::clock();
  const bool is_accepted = target.read(input);
  const std::clock_t seconds = (std::clock() - start) / CLOCKS_PER_SEC;
  Check(seconds < kMostSeconds, "the input took ", seconds, " seconds of processor time");
  const int64_t bytes = storage::TakePeak();
  Check(bytes <= kMostPooledBytes, "the input took ", bytes, " bytes of the pool");
  return is_accepted;
}

void Report(std::string_view finding) {
  std::fputs(Text("finding: ", finding, "\n").c_str(), stderr);
  std::abort();
}

bool Accepts(FunctionRef<void()> body) {
  try {
    body();
    return true;
  } catch (const Error& error) {
    const std::string_view message = error.what();
    // A message may quote the input, which libFuzzer soon teaches the first of these.
    const bool is_about_memory = message.find("out of memory: cannot") != std::string_view::npos;
    Check(!is_about_memory || !message.ends_with(" bytes"), message);
    return false;
  }
}

std::string ScratchPath(std::string_view name) {
  static const ScratchFolder kFolder;
  return Text(kFolder.path(), "/", name);
}

std::string ScratchFile(std::string_view name, std::string_view contents) {
  std::string path = ScratchPath(name);
  std::ofstream file(path, std::ios::binary);
  Check((file << contents).flush().good(), "cannot write ", path);
  return path;
}

std::vector<std::string_view> Split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.push_back(text);
  return parts;
}

int Choices::Below(int count) {
  if (choices_.empty()) return 0;
  const auto byte = static_cast<uint8_t>(choices_[0]);
  choices_.remove_prefix(1);
  return byte % count;
}

}  // namespace mxnet::fuzz

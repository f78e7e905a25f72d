#include "kernel/cuda/jit/binary_cache.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/settings.h"

namespace mxnet::cuda {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSuffix = ".kernel";
// A process looks at the folder's size when it first writes, and then after this many files.
constexpr int kWritesBetweenTrims = 64;

// FNV-1a.
uint64_t HashOf(std::string_view bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return hash;
}

int64_t Limit() { return GetSetting(Setting::kKernelCacheMegabytes) << 20; }

// Empty if there is to be no cache.
fs::path Folder() {
  const auto variable = [](const char* name) -> fs::path {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
  };
  if (Limit() == 0) return {};
  if (fs::path chosen = variable("MXNET_CUDA_KERNEL_CACHE"); !chosen.empty()) return chosen;
  fs::path caches = variable("XDG_CACHE_HOME");
  if (caches.empty() && !variable("HOME").empty()) caches = variable("HOME") / ".cache";
  return caches.empty() ? caches : caches / "mxweave" / "kernels";
}

fs::path PathOf(const fs::path& folder, std::string_view key) {
  return folder / Text(HashOf(key), "-", key.size(), kSuffix);
}

// A hash of the rest, and then the image and each symbol after its size.
std::string Encode(const Binary& binary) {
  StringWriter body;
  const auto write = [&](const std::string& bytes) {
    body.WriteValue<uint64_t>(bytes.size());
    body.Write(bytes.data(), std::ssize(bytes));
  };
  write(binary.image);
  std::ranges::for_each(binary.symbols, write);
  StringWriter file;
  file.WriteValue(HashOf(body.bytes()));
  return file.bytes() + body.bytes();
}

Binary Decode(std::string_view file) {
  ByteReader reader = ByteReader::OpenMemory(file);
  const auto hash = reader.ReadValue<uint64_t>("the hash");
  Require(hash == HashOf(file.substr(sizeof(hash))), "it is damaged");
  const auto read = [&] {
    return reader.ReadString(reader.ReadValue<uint64_t>("a size"), "a part");
  };
  Binary binary = {read()};
  while (reader.remaining() > 0) binary.symbols.push_back(read());
  return binary;
}

// Removes the files that were used least recently.
void Trim(const fs::path& folder) {
  std::vector<std::pair<fs::file_time_type, fs::directory_entry>> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == kSuffix) files.emplace_back(entry.last_write_time(), entry);
  }
  std::ranges::sort(files, std::greater());
  int64_t total = 0;
  for (const auto& [time, entry] : files) {
    total += static_cast<int64_t>(entry.file_size());
    if (total > Limit()) fs::remove(entry.path());
  }
}

}  // namespace

std::optional<Binary> FindBinary(std::string_view key) {
  const fs::path folder = Folder();
  std::error_code ignored;
  if (folder.empty() || !fs::exists(PathOf(folder, key), ignored)) return std::nullopt;
  try {
    Binary binary = Decode(ReadFile(PathOf(folder, key)));
    fs::last_write_time(PathOf(folder, key), fs::file_time_type::clock::now(), ignored);
    return binary;
  } catch (const Error&) {
    return std::nullopt;  // It is compiled again, and replaced.
  }
}

void KeepBinary(std::string_view key, const Binary& binary) {
  static std::atomic<int> writes = 0;
  const fs::path folder = Folder();
  if (folder.empty()) return;
  try {
    fs::create_directories(folder);
    WriteFileAtomically(PathOf(folder, key), Encode(binary));
    if (writes++ % kWritesBetweenTrims == 0) Trim(folder);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): see the header.
  }
}

}  // namespace mxnet::cuda

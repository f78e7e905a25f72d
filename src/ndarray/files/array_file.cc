// Chooses the format: by the name when saving, and by the first bytes when loading.
#include "ndarray/files/array_file.h"

#include <algorithm>

#include "base/file.h"
#include "base/stream.h"
#include "ndarray/files/mxnet_file.h"
#include "ndarray/files/numpy_file.h"
#include "ndarray/files/safetensors_file.h"
#include "ndarray/files/zip_archive.h"

namespace mxnet {
namespace {

class MemoryStream final : public InputStream {
 public:
  explicit MemoryStream(std::string_view bytes) : bytes_(bytes) {}

  size_t Read(void* target, size_t size) override {
    const size_t count = bytes_.copy(static_cast<char*>(target), size, position_);
    position_ += count;
    return count;
  }
  size_t Write(const void* /*source*/, size_t /*size*/) override { Fail("it is open for reading"); }
  void Seek(size_t position) override { position_ = std::min(position, bytes_.size()); }
  size_t Tell() override { return position_; }
  int64_t size() const override { return std::ssize(bytes_); }

 private:
  std::string_view bytes_;
  size_t position_ = 0;
};

// Every binding makes the name PREFIX-0000.params of a prefix and an epoch.
std::string CheckpointInAnyFormat(const std::string& path) try {
  constexpr std::string_view kUsual = ".params";
  if (!path.ends_with(kUsual)) return path;
  const std::string stem = path.substr(0, path.size() - kUsual.size());
  const size_t dash = stem.find_last_not_of("0123456789");
  const bool has_epoch = dash != std::string::npos && stem[dash] == '-' && stem.size() - dash > 4;
  if (!has_epoch) return path;
  for (const char* const ending : {".params", ".safetensors", ".npz"}) {
    if (FindFile(stem + ending)) return stem + ending;
  }
  return path;
} catch (const FileError&) {  // A server may let a file be read, and yet not say if it is there.
  return path;
}

}  // namespace

void SaveArrays(const std::string& path, const ArrayFile& contents) {
  Blame(path, [&] {
    Require(contents.names.empty() || contents.names.size() == contents.arrays.size(),
            contents.names.size(), " names for ", contents.arrays.size(), " arrays");
    if (HasSafetensorsExtension(path)) {
      const std::string obstacle = ObstacleToSafetensors(contents);
      if (obstacle.empty()) return SaveSafetensors(path, contents);
      // A program that has always saved these under such a name still can, and can load them.
      Warn(Text(path, " is saved in MXNet's format, not as safetensors, since ", obstacle));
    }
    SaveMxnetFile(path, contents);
  });
}

ArrayFile LoadArrays(const std::string& path) {
  const std::string found = CheckpointInAnyFormat(path);
  return Blame(found, [&] { return LoadArrays(*OpenForReading(found)); });
}

ArrayFile LoadArrays(InputStream& file, IndexOrder order) {
  ByteReader probe = ByteReader::OpenStream(file);
  const std::string start = probe.ReadString(std::min<int64_t>(probe.remaining(), 10), "the start");
  if (IsNpy(start)) return LoadNpy(file);
  if (IsSafetensors(start)) return LoadSafetensors(file, order);
  if (IsZipArchive(start)) return LoadNpz(file, order);
  return LoadMxnetFile(file, order);
}

ArrayFile LoadArraysFromMemory(std::string_view bytes, IndexOrder order) {
  MemoryStream stream(bytes);
  return Blame("buffer", [&] { return LoadArrays(stream, order); });
}

}  // namespace mxnet

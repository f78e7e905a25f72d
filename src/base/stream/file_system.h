// What stream.h asks of each kind of place that holds files.
#pragma once

#include "base/stream.h"

namespace mxnet {

// The functions are those of stream.h. The curl plugin exports one of these.
class FileSystem {
 public:
  virtual ~FileSystem() = default;
  virtual std::unique_ptr<InputStream> OpenForReading(const std::string& path) const = 0;
  virtual std::unique_ptr<OutputStream> OpenForWriting(const std::string& path) const = 0;
  virtual std::optional<FileEntry> Find(const std::string& path) const = 0;
  virtual std::vector<FileEntry> List(const std::string& path) const = 0;  // In any order.
  virtual void Remove(const std::string& path) const = 0;
};

const FileSystem& LocalFiles();

}  // namespace mxnet

// Files, wherever they are, behind dmlc-core's stream interface. A path is local, s3://BUCKET/KEY
// or, for reading, http(s)://. Errors give the cause; callers add the file's name.
#pragma once

#include <dmlc/io.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace mxnet {

// Buffered, and for one thread at a time. A read is short only at the end. A stream shares no
// position or connection with its copy in a forked process, so both may go on using it.
class InputStream : public dmlc::SeekStream {
 public:
  virtual int64_t size() const = 0;
};

// What is written takes the place of `path` only on Commit. Without one, the old file stays whole.
class OutputStream : public dmlc::Stream {
 public:
  virtual void Commit() = 0;
};

bool IsRemote(std::string_view path);

std::unique_ptr<InputStream> OpenForReading(const std::string& path);
std::unique_ptr<OutputStream> OpenForWriting(const std::string& path);

struct FileEntry {
  std::string path;  // Whole, so that it can be opened.
  int64_t size = 0;
  bool is_folder = false;
};

// What lies directly in a folder, or under a prefix in S3, in order of name.
std::vector<FileEntry> ListFolder(const std::string& path);

// The files that an iterator's path names: a file, a folder of them, or several of either with
// semicolons between them.
std::vector<FileEntry> ExpandPaths(const std::string& paths);

}  // namespace mxnet

// Files, wherever they are, behind dmlc-core's stream interface. A path is local, s3://BUCKET/KEY
// or, for reading, http(s)://. Errors give the cause; callers add the file's name.
// Opening, and any use of a remote file, waits as base/wait.h describes.
#pragma once

#include <dmlc/io.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace mxnet {

// A failure of the file or of the way to it, with the nearest value of errno.
class FileError : public Error {
 public:
  FileError(int code, std::string_view message);
  int code() const { return code_; }

 private:
  int code_;
};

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
// Puts back the slash that pathlib drops from an address, and makes a local path of file://.
std::string NormalPath(std::string_view path);

std::unique_ptr<InputStream> OpenForReading(const std::string& path);
std::unique_ptr<OutputStream> OpenForWriting(const std::string& path);

struct FileEntry {
  std::string path;  // Whole, so that it can be opened.
  int64_t size = 0;
  bool is_folder = false;
};

std::optional<FileEntry> FindFile(const std::string& path);
// Does nothing if there is no such file.
void RemoveFile(const std::string& path);

// What lies directly in a folder, or under a prefix in S3, in order of name.
std::vector<FileEntry> ListFolder(const std::string& path);

// The files that an iterator's path names: a file, a folder of them, or several of either with
// semicolons between them. Hidden files in a folder are left out.
std::vector<FileEntry> ExpandPaths(const std::string& paths);

}  // namespace mxnet

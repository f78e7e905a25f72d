// Sends each path to the file system that holds it.
#include <algorithm>
#include <cctype>
#include <cerrno>

#include "base/parse.h"
#include "base/plugin.h"
#include "base/secrets.h"
#include "base/stream/file_system.h"

namespace mxnet {
namespace {

// In lower case, or empty. One slash is enough, since pathlib makes one of two.
std::string SchemeOf(std::string_view path) {
  const auto end = std::ranges::find_if_not(path, [](unsigned char c) { return std::isalnum(c); });
  if (!std::string_view(end, path.end()).starts_with(":/")) return {};
  return LowerCase({path.begin(), end});
}

const FileSystem& FileSystemOf(const std::string& path) {
  Require(path.find('\0') == std::string::npos, "a path cannot hold a null character");
  if (IsRemote(path)) {
    static const auto* const kRemote = static_cast<const FileSystem*>(Load(kCurlPlugin));
    return *kRemote;
  }
  const std::string scheme = SchemeOf(path);
  if (!scheme.empty() && scheme != "file" && path.compare(scheme.size(), 3, "://") == 0) {
    throw FileError(EPROTONOSUPPORT, Text("cannot reach ", scheme,
                                          " addresses; expected a local path, s3, http or https"));
  }
  return LocalFiles();
}

void AddFiles(const std::string& path, std::vector<FileEntry>& files) {
  const std::optional<FileEntry> found = FindFile(path);
  if (!found) throw FileError(ENOENT, "cannot read: No such file or directory");
  if (!found->is_folder) {
    files.push_back(*found);
    return;
  }
  const size_t before = files.size();
  for (FileEntry& entry : ListFolder(path)) {
    const bool is_hidden = entry.path[entry.path.rfind('/') + 1] == '.';
    if (!entry.is_folder && !is_hidden) files.push_back(std::move(entry));
  }
  Require(files.size() > before, "the folder holds no files");
}

}  // namespace

FileError::FileError(int code, std::string_view message)
    : Error(HideSecrets(message)), code_(code) {}

bool IsRemote(std::string_view path) {
  const std::string scheme = SchemeOf(path);
  return scheme == "s3" || scheme == "http" || scheme == "https";
}

std::string NormalPath(std::string_view path) {
  if (path.starts_with("file:///")) return std::string(path.substr(7));
  if (path.starts_with("file:/") && !path.starts_with("file://"))
    return std::string(path.substr(5));
  if (!IsRemote(path)) return std::string(path);
  const std::string scheme = SchemeOf(path);
  path.remove_prefix(scheme.size() + 2);
  return Text(scheme, "://", path.substr(path.starts_with('/') ? 1 : 0));
}

std::unique_ptr<InputStream> OpenForReading(const std::string& path) {
  return FileSystemOf(path).OpenForReading(NormalPath(path));
}

std::unique_ptr<OutputStream> OpenForWriting(const std::string& path) {
  return FileSystemOf(path).OpenForWriting(NormalPath(path));
}

std::optional<FileEntry> FindFile(const std::string& path) {
  return FileSystemOf(path).Find(NormalPath(path));
}

void RemoveFile(const std::string& path) { FileSystemOf(path).Remove(NormalPath(path)); }

std::vector<FileEntry> ListFolder(const std::string& path) {
  std::vector<FileEntry> entries = FileSystemOf(path).List(NormalPath(path));
  std::ranges::sort(entries, {}, &FileEntry::path);
  return entries;
}

std::vector<FileEntry> ExpandPaths(const std::string& paths) {
  std::vector<FileEntry> files;
  // A local file may have a semicolon in its name.
  if (paths.find(';') == std::string::npos || (!IsRemote(paths) && FindFile(paths))) {
    AddFiles(paths, files);
    return files;
  }
  for (size_t start = 0; start < paths.size();) {
    const size_t end = std::min(paths.find(';', start), paths.size());
    const std::string path(Trim(std::string_view(paths).substr(start, end - start)));
    if (!path.empty()) Blame(path, [&] { AddFiles(path, files); });
    start = end + 1;
  }
  Require(!files.empty(), "the path names no file");
  return files;
}

}  // namespace mxnet

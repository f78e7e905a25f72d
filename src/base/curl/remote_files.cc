// The plugin's entry: s3:// and http(s):// addresses as a file system.
#include <cerrno>

#include "base/curl/remote_input.h"
#include "base/curl/s3.h"
#include "base/curl/wire_text.h"
#include "base/plugin.h"
#include "base/stream/file_system.h"

namespace mxnet::curl {
namespace {

bool IsS3(const std::string& path) { return path.starts_with("s3:"); }

bool NamesFolder(const S3Object& object) {
  return object.key().empty() || object.key().ends_with('/');
}

S3Object S3File(const std::string& path, std::string_view action) {
  if (!IsS3(path)) {
    throw FileError(EROFS, Text("cannot ", action, ": a web address can only be read as a file"));
  }
  S3Object object(path);
  if (NamesFolder(object)) throw FileError(EISDIR, Text("cannot ", action, ": Is a directory"));
  return object;
}

Sender SenderFor(const std::string& path) {
  if (IsS3(path)) {
    return [object = S3File(path, "read")](Request request) {
      return object.Send(std::move(request));
    };
  }
  // As a browser does: spaces and accents are encoded, and what is encoded already stays.
  const std::string_view origin = OriginOf(path);
  const std::string rest = PercentEncoded(path.substr(origin.size()), "%/?#[]@:!$&'()*+,;=");
  return [url = Text(origin, rest), trust = DefaultTrust()](Request request) {
    request.url = url;
    request.trust = trust;
    return Send(request);
  };
}

bool IsS3Folder(const std::string& path) {
  try {
    return ListS3(S3Object(path), true).has_value();
  } catch (const FileError& error) {
    if (error.code() != ENOENT) throw;
    return false;  // There is no such bucket.
  }
}

class RemoteFiles final : public FileSystem {
 public:
  std::unique_ptr<InputStream> OpenForReading(const std::string& path) const override {
    return OpenRemote(SenderFor(path));
  }

  std::unique_ptr<OutputStream> OpenForWriting(const std::string& path) const override {
    return OpenS3ForWriting(S3File(path, "write"));
  }

  std::optional<FileEntry> Find(const std::string& path) const override {
    if (!IsS3(path) || !NamesFolder(S3Object(path))) {
      if (const auto size = RemoteSize(SenderFor(path))) return FileEntry{path, *size};
    }
    if (IsS3(path) && IsS3Folder(path)) return FileEntry{path, 0, true};
    return std::nullopt;
  }

  std::vector<FileEntry> List(const std::string& path) const override {
    if (!IsS3(path)) throw FileError(ENOTDIR, "cannot list: a web address is no folder");
    std::optional<std::vector<FileEntry>> entries = ListS3(S3Object(path), false);
    if (!entries) throw FileError(ENOENT, "cannot list: no key lies under this prefix");
    return std::move(*entries);
  }

  void Remove(const std::string& path) const override {
    S3File(path, "remove").Call({.method = "DELETE"}, "", "remove");
  }
};

}  // namespace
}  // namespace mxnet::curl

MXWEAVE_PLUGIN {
  const mxnet::FileSystem* const files = new mxnet::curl::RemoteFiles;
  return files;
}

#include <cerrno>

#include "base/curl/s3.h"
#include "base/curl/wire_text.h"

namespace mxnet::curl {
namespace {

// Returns whether the page shows that the folder exists.
bool AddEntries(std::string_view page, const std::string& root, const std::string& prefix,
                std::vector<FileEntry>& entries) {
  const bool is_encoded = XmlText(page, "EncodingType") == "url";
  const auto key_in = [&](std::string_view element, std::string_view name) {
    const std::string text = XmlText(element, name);
    return is_encoded ? FormDecoded(text) : text;
  };
  const std::vector<std::string_view> files = XmlElements(page, "Contents");
  for (const std::string_view file : files) {
    const std::string key = key_in(file, "Key");
    // Consoles make an empty folder as an object that is named like the prefix.
    if (key != prefix)
      entries.push_back({root + key, ParseCount(XmlText(file, "Size")).value_or(0)});
  }
  const std::vector<std::string_view> folders = XmlElements(page, "CommonPrefixes");
  for (const std::string_view folder : folders) {
    std::string key = key_in(folder, "Prefix");
    // Under two slashes lies a folder without a name, which must not pass for its parent.
    if (key.ends_with('/') && key != prefix + '/') key.pop_back();
    entries.push_back({root + key, 0, true});
  }
  return !files.empty() || !folders.empty();
}

}  // namespace

std::optional<std::vector<FileEntry>> ListS3(const S3Object& folder, bool only_asks_whether) {
  const std::string root = Text("s3://", folder.bucket(), "/");
  const S3Object bucket(root);
  std::string prefix = folder.key();
  if (!prefix.empty() && !prefix.ends_with('/')) prefix += '/';

  std::vector<FileEntry> entries;
  bool exists = prefix.empty();
  for (std::string token;;) {
    const std::string query =
        Text(token.empty() ? "" : Text("continuation-token=", PercentEncoded(token), "&"),
             "delimiter=%2F&encoding-type=url&list-type=2", only_asks_whether ? "&max-keys=1" : "",
             "&prefix=", PercentEncoded(prefix));
    const std::string page = bucket.Call({}, query, "list").body;
    if (page.find("</ListBucketResult>") == std::string::npos) {
      throw FileError(EIO, "cannot list: the server's answer is not an S3 listing");
    }
    exists |= AddEntries(page, root, prefix, entries);
    if (XmlText(page, "IsTruncated") != "true" || (exists && only_asks_whether)) break;
    std::string next = XmlText(page, "NextContinuationToken");
    if (next.empty() || next == token) {
      throw FileError(EIO, "cannot list: the server gave a part, and no way to the rest");
    }
    token = std::move(next);
  }
  if (!exists) return std::nullopt;
  return entries;
}

}  // namespace mxnet::curl

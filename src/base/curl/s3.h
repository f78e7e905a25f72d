// S3, and the servers that speak its protocol.
#pragma once

#include "base/curl/http.h"
#include "base/stream.h"

namespace mxnet::curl {

// One key, or one prefix, with the way to it that the environment gave when this was made.
class S3Object {
 public:
  explicit S3Object(const std::string& path);  // s3://BUCKET/KEY

  const std::string& bucket() const { return bucket_; }
  const std::string& key() const { return key_; }

  // Addresses and signs `request`, and sends it once, or again where the bucket proves to be.
  // `query` is encoded already.
  Response Send(Request request, std::string_view query = {}) const;
  // Tries until it succeeds, or throws.
  Response Call(const Request& request, std::string_view query, std::string_view action) const;

 private:
  std::string UrlIn(const std::string& region) const;
  bool MaySignFor(std::string_view url, const std::string& region) const;
  Response SendTo(Request request, const std::string& region, bool is_signed) const;

  std::string bucket_;
  std::string key_;
  std::string endpoint_;  // Empty for Amazon's.
  std::string region_;
  std::string key_id_;  // Empty for requests without a signature.
  std::string secret_;
  std::string token_;
  Trust trust_;
};

std::unique_ptr<OutputStream> OpenS3ForWriting(S3Object object);

// Nothing, if no key lies under the prefix. With `only_asks_whether`, the entries are incomplete.
std::optional<std::vector<FileEntry>> ListS3(const S3Object& folder, bool only_asks_whether);

}  // namespace mxnet::curl

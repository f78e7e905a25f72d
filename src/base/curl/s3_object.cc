#include <algorithm>
#include <cerrno>

#include "base/curl/s3.h"
#include "base/curl/wire_text.h"

namespace mxnet::curl {
namespace {

constexpr int kMaxRedirects = 5;
constexpr std::string_view kHostLetters = "abcdefghijklmnopqrstuvwxyz0123456789-";

bool FitsInHostName(std::string_view name) {
  return !name.empty() && name.find_first_not_of(kHostLetters) == std::string_view::npos;
}

// The regions that buckets proved to be in. Each thread has its own, so a fork finds no lock held.
std::map<std::string, std::string>& KnownRegions() {
  constexpr size_t kMostBuckets = 1024;
  thread_local std::map<std::string, std::string> regions;
  if (regions.size() > kMostBuckets) regions.clear();
  return regions;
}

std::string EndpointFromEnvironment() {
  std::string endpoint = FirstVariable({"S3_ENDPOINT", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (endpoint.empty() || endpoint.find("://") != std::string::npos) return endpoint;
  return "https://" + endpoint;
}

// "." and ".." mean what they do on a disk, since libcurl cannot sign a path that holds them.
std::string WithoutDots(std::string_view key) {
  std::vector<std::string_view> names;
  for (size_t start = 0; start <= key.size();) {
    const size_t end = std::min(key.find('/', start), key.size());
    const std::string_view name = key.substr(start, end - start);
    if (name == "..") {
      if (names.empty()) throw FileError(EINVAL, "'..' leads out of the bucket");
      names.pop_back();
    } else if (name != ".") {
      names.push_back(name);
    }
    start = end + 1;
  }
  return Join(names, "/");
}

void Hide(const std::string& secret, std::string& text) {
  // Hiding a placeholder such as "x" would only garble the message.
  if (secret.size() < 8) return;
  for (size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += 3) {
    text.replace(at, secret.size(), "***");
  }
}

}  // namespace

S3Object::S3Object(const std::string& path)
    : endpoint_(EndpointFromEnvironment()),
      region_(FirstVariable({"S3_REGION", "AWS_REGION", "AWS_DEFAULT_REGION"})),
      trust_(DefaultTrust()) {
  const size_t start = std::string_view("s3://").size();
  const size_t slash = std::min(path.find('/', start), path.size());
  bucket_ = path.substr(start, slash - start);
  key_ = WithoutDots(std::string_view(path).substr(std::min(slash + 1, path.size())));
  if (bucket_.empty() || bucket_.starts_with('.') || PercentEncoded(bucket_) != bucket_) {
    throw FileError(EINVAL,
                    "expected s3://BUCKET/KEY, with only letters, digits and .-_ in BUCKET");
  }

  // The three come from one family, so that a key never meets another's token.
  const std::string family = FirstVariable({"S3_ACCESS_KEY_ID"}).empty() ? "AWS" : "S3";
  const auto variable = [&](const char* name) { return FirstVariable({(family + name).c_str()}); };
  key_id_ = variable("_ACCESS_KEY_ID");
  secret_ = variable("_SECRET_ACCESS_KEY");
  token_ = variable("_SESSION_TOKEN");
  if (key_id_.empty() != secret_.empty()) {
    throw FileError(EINVAL, Text("only one of ", family, "_ACCESS_KEY_ID and ", family,
                                 "_SECRET_ACCESS_KEY is set"));
  }
  if ((key_id_ + token_).find_first_of("\r\n") != std::string::npos) {
    throw FileError(EINVAL, Text(family, "_ACCESS_KEY_ID or its token holds a line break"));
  }

  if (region_.empty()) region_ = "us-east-1";
  if (endpoint_.empty() && !FitsInHostName(region_)) {
    throw FileError(EINVAL, Text("the region is '", region_, "'; expected one like us-east-1"));
  }
  if (std::string bundle = FirstVariable({"AWS_CA_BUNDLE"}); !bundle.empty()) {
    trust_.ca_bundle = std::move(bundle);
  }
  trust_.checks_certificate = FirstVariable({"S3_VERIFY_SSL"}) != "0";
}

std::string S3Object::UrlIn(const std::string& region) const {
  const std::string key = PercentEncoded(key_, "/");
  const std::string path = key.empty() ? Text("/", bucket_) : Text("/", bucket_, "/", key);
  if (!endpoint_.empty()) return endpoint_ + path;
  const std::string host =
      Text("s3.", region, ".amazonaws.com", region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificate does not cover a bucket with dots as part of the host's name.
  return FitsInHostName(bucket_) ? Text("https://", bucket_, ".", host, "/", key)
                                 : Text("https://", host, path);
}

bool S3Object::MaySignFor(std::string_view url, const std::string& region) const {
  const std::string_view origin = OriginOf(url);
  return origin == OriginOf(UrlIn(region)) ||
         (endpoint_.empty() && origin.ends_with(".amazonaws.com"));
}

Response S3Object::SendTo(Request request, const std::string& region, bool is_signed) const {
  request.trust = trust_;
  request.follows_redirects = false;  // libcurl would take the token along, wherever they lead.
  if (is_signed && !key_id_.empty()) {
    request.signature = {key_id_, secret_, region};
    if (!token_.empty()) request.headers.push_back("x-amz-security-token: " + token_);
  }
  Response response = curl::Send(request);
  if (response.succeeded()) return response;
  for (const std::string* secret : {&secret_, &token_}) Hide(*secret, response.body);
  if (response.status == 403 && key_id_.empty()) {
    response.advice = "; the request was not signed, since AWS_ACCESS_KEY_ID is not set";
  }
  return response;
}

Response S3Object::Send(Request request, std::string_view query) const {
  const std::string place = Text(endpoint_, "/", bucket_);
  const auto known = KnownRegions().find(place);
  std::string region = known != KnownRegions().end() ? known->second : region_;
  const auto url = [&] { return Text(UrlIn(region), query.empty() ? "" : "?", query); };
  request.url = url();
  for (int redirects = 0;; ++redirects) {
    Response response = SendTo(request, region, MaySignFor(request.url, region));
    if (response.status / 100 != 3 && response.status != 400) return response;
    if (redirects == kMaxRedirects) {
      response.advice = "; there were too many redirects";
      return response;
    }
    std::string actual = response.Header("x-amz-bucket-region");
    if (actual.empty()) actual = XmlText(response.body, "Region");
    if (actual != region && FitsInHostName(actual)) {
      KnownRegions()[place] = region = actual;
      request.url = url();
    } else if (response.redirect.starts_with(request.url.starts_with("https") ? "https" : "http")) {
      request.url = response.redirect;
    } else {
      return response;
    }
  }
}

Response S3Object::Call(const Request& request, std::string_view query,
                        std::string_view action) const {
  for (Retries retries(action);;) {
    Response response = Send(request, query);
    // S3 may answer 200 at once, to keep the connection open, and only then find that it fails.
    if (response.succeeded() && !XmlElements(response.body, "Error").empty()) response.status = 500;
    if (response.succeeded()) return response;
    retries.After(response);
  }
}

}  // namespace mxnet::curl

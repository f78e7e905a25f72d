#include "base/curl/http.h"

#include <curl/curl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <exception>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/settings.h"
#include "base/wait.h"

namespace mxnet::curl {
namespace {

using Clock = std::chrono::steady_clock;

// Far more than a page of a listing, which is the largest body that is kept.
constexpr size_t kLargestKeptBody = 16 << 20;

// Empty if libcurl's own choice will do. The wheel's libcurl was built for another machine, and
// each family of distributions keeps its certificates in another place.
std::string SystemBundle() {
  const char* const built_in = curl_version_info(CURLVERSION_NOW)->cainfo;
  if (built_in == nullptr || access(built_in, R_OK) == 0) return {};
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return {};
}

// Holds a thread's open connections between requests.
class Connections {
 public:
  Connections() {
    static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
    Require(kStarted == CURLE_OK, "cannot start libcurl: ", curl_easy_strerror(kStarted));
    multi_ = curl_multi_init();
    Require(multi_ != nullptr, "cannot start libcurl");
  }
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  // Even closing a parent's connection would write to it, so a forked process leaves them be.
  ~Connections() {
    if (are_ours()) curl_multi_cleanup(multi_);
  }

  bool are_ours() const { return owner_ == getpid(); }
  CURLM* multi() const { return multi_; }

 private:
  const pid_t owner_ = getpid();
  CURLM* multi_ = nullptr;
};

bool MayPass(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_PARTIAL_FILE:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
      return true;
    default:
      return false;
  }
}

class Exchange {
 public:
  Exchange(const Request& request, const Connections& connections)
      : request_(request),
        multi_(connections.multi()),
        timeout_(request.timeout_seconds >= 0 ? request.timeout_seconds
                                              : GetSetting(Setting::kRemoteTimeoutSeconds)) {
    Require(easy_ != nullptr, "cannot start libcurl");
    SetAddress();
    SetMessage();
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_BUFFERSIZE, 256L << 10);
    Set(CURLOPT_ERRORBUFFER, error_text_.data());
    Set(CURLOPT_WRITEFUNCTION, &Exchange::OnBody);
    Set(CURLOPT_WRITEDATA, this);
    Require(curl_multi_add_handle(multi_, easy_.get()) == CURLM_OK, "cannot start a transfer");
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { curl_multi_remove_handle(multi_, easy_.get()); }

  Response Run() {
    WaitInSteps([&] { return RunBriefly(); });
    if (thrown_) std::rethrow_exception(thrown_);
    ReadHead();
    if (const char* redirect = Info<char*>(CURLINFO_REDIRECT_URL)) response_.redirect = redirect;
    return std::move(response_);
  }

 private:
  template <class Value>
  void Set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(easy_.get(), option, value);
    Require(code == CURLE_OK, "libcurl refused an option: ", curl_easy_strerror(code));
  }

  template <class Value>
  Value Info(CURLINFO info) const {
    Value value{};
    curl_easy_getinfo(easy_.get(), info, &value);
    return value;
  }

  void SetAddress() {
    Set(CURLOPT_URL, request_.url.c_str());
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_REDIR_PROTOCOLS_STR, request_.url.starts_with("https") ? "https" : "http,https");
    Set(CURLOPT_FOLLOWLOCATION, request_.follows_redirects ? 1L : 0L);
    Set(CURLOPT_MAXREDIRS, 10L);
    if (!request_.trust.ca_bundle.empty()) Set(CURLOPT_CAINFO, request_.trust.ca_bundle.c_str());
    if (!request_.trust.checks_certificate) {
      Set(CURLOPT_SSL_VERIFYPEER, 0L);
      Set(CURLOPT_SSL_VERIFYHOST, 0L);
    }
  }

  void SetMessage() {
    Set(CURLOPT_USERAGENT, "mxweave");
    if (request_.method != "GET") Set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "PUT" || request_.method == "POST") {
      // Given in this way, the body's SHA-256 is signed too, so the server notices any damage.
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      Set(CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
      AddHeader("Content-Type: application/octet-stream");
    }
    for (const std::string& header : request_.headers) AddHeader(header.c_str());
    Set(CURLOPT_HTTPHEADER, headers_.get());
    if (const auto& signature = request_.signature) {
      Set(CURLOPT_AWS_SIGV4, Text("aws:amz:", signature->region, ":s3").c_str());
      Set(CURLOPT_USERNAME, signature->key_id.c_str());
      Set(CURLOPT_PASSWORD, signature->secret.c_str());
    }
  }

  void AddHeader(const char* header) {
    curl_slist* const list = curl_slist_append(headers_.get(), header);
    if (list == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(list);
  }

  bool RunBriefly() {
    const Clock::time_point end = Clock::now() + kWaitSlice;
    while (true) {
      int count = 0;
      const CURLMcode code = curl_multi_perform(multi_, &count);
      Require(code == CURLM_OK, "libcurl failed: ", curl_multi_strerror(code));
      if (const CURLMsg* done = curl_multi_info_read(multi_, &count)) {
        Finish(done->data.result);
        return true;
      }
      if (HasStalled()) {
        response_.breakdown = Text("timed out: nothing came for ", timeout_.count(), " s");
        return true;
      }
      if (Clock::now() >= end) return false;
      curl_multi_poll(multi_, nullptr, 0, kWaitSlice.count(), nullptr);
    }
  }

  bool HasStalled() {
    const curl_off_t moved = Info<curl_off_t>(CURLINFO_SIZE_DOWNLOAD_T) +
                             Info<curl_off_t>(CURLINFO_SIZE_UPLOAD_T) +
                             Info<curl_off_t>(CURLINFO_CONNECT_TIME_T);
    if (std::exchange(moved_, moved) != moved) last_moved_ = Clock::now();
    return timeout_.count() > 0 && Clock::now() - last_moved_ > timeout_;
  }

  void Finish(CURLcode code) {
    if (code == CURLE_OK || has_enough_ || !response_.breakdown.empty()) return;
    response_.breakdown = error_text_[0] != '\0' ? error_text_.data() : curl_easy_strerror(code);
    response_.is_hopeless = !MayPass(code);
  }

  // Of the last response, where there were redirects.
  void ReadHead() {
    if (response_.status != 0) return;
    response_.status = static_cast<int>(Info<long>(CURLINFO_RESPONSE_CODE));
    for (const char* name : {"content-length", "content-range", "etag", "last-modified",
                             "retry-after", "x-amz-bucket-region"}) {
      curl_header* header = nullptr;
      if (curl_easy_header(easy_.get(), name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK) {
        response_.headers[name] = header->value;
      }
    }
  }

  bool Receive(std::string_view piece) {
    ReadHead();
    if (request_.receive && response_.status / 100 == 2) {
      has_enough_ = !request_.receive(response_, piece);
      return !has_enough_;
    }
    response_.body += piece;
    if (response_.body.size() <= kLargestKeptBody) return true;
    response_.breakdown = "the server's answer is too long";
    response_.is_hopeless = true;
    return false;
  }

  static size_t OnBody(char* data, size_t /*one*/, size_t bytes, void* self) {
    auto* const exchange = static_cast<Exchange*>(self);
    try {
      if (exchange->Receive({data, bytes})) return bytes;
    } catch (const std::exception&) {
      exchange->thrown_ = std::current_exception();
    }
    return CURL_WRITEFUNC_ERROR;
  }

  const Request& request_;
  CURLM* const multi_;
  const std::chrono::seconds timeout_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
  Response response_;
  std::exception_ptr thrown_;
  bool has_enough_ = false;
  curl_off_t moved_ = 0;
  Clock::time_point last_moved_ = Clock::now();
};

}  // namespace

std::string Response::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string() : found->second;
}

Response Send(const Request& request) {
  // Taken out while in use, since a signal's handler may start a transfer in the midst of this one.
  thread_local std::unique_ptr<Connections> idle;
  std::unique_ptr<Connections> connections = std::move(idle);
  if (!connections || !connections->are_ours()) connections = std::make_unique<Connections>();
  Response response = Exchange(request, *connections).Run();
  idle = std::move(connections);
  return response;
}

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* const value = std::getenv(name);
    if (value != nullptr && !Trim(value).empty()) return std::string(Trim(value));
  }
  return {};
}

Trust DefaultTrust() {
  std::string bundle = FirstVariable({"CURL_CA_BUNDLE", "SSL_CERT_FILE"});
  return {bundle.empty() ? SystemBundle() : std::move(bundle)};
}

}  // namespace mxnet::curl

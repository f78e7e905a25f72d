// One HTTP exchange, and the rule for trying it again.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mxnet::curl {

struct Signature {
  std::string key_id;
  std::string secret;
  std::string region;
};

struct Trust {
  std::string ca_bundle;  // Empty for the system's.
  bool checks_certificate = true;
};

struct Response {
  bool succeeded() const { return status / 100 == 2 && breakdown.empty(); }
  // `name` is in lower case. Empty if there is no such header.
  std::string Header(const std::string& name) const;

  int status = 0;
  std::map<std::string, std::string> headers;
  std::string body;       // Unless the request's `receive` took it.
  std::string redirect;   // The whole address, where one was not followed.
  std::string breakdown;  // Why the exchange did not run to its end.
  bool is_hopeless = false;
  std::string advice;  // For the end of an error's message.
};

struct Request {
  std::string method = "GET";
  std::string url;
  std::vector<std::string> headers;
  std::string_view body;
  std::optional<Signature> signature;
  Trust trust;
  bool follows_redirects = true;
  int64_t timeout_seconds = -1;  // By default, the setting's.
  // Takes the body of a 2xx response, piece by piece, for as long as it returns true.
  std::function<bool(const Response&, std::string_view)> receive;
};

// Tries once, on a connection that this thread keeps. Throws only what `receive` or an interrupt
// does.
Response Send(const Request& request);

// Throws a FileError: "cannot ACTION: CAUSE".
[[noreturn]] void FailWith(const Response& response, std::string_view action);

class Retries {
 public:
  explicit Retries(std::string_view action) : action_(action) {}

  // Throws if the failure will not pass, or has come too often. Otherwise pauses, longer each time.
  void After(const Response& failure);
  void NoteProgress() { failures_ = 0; }

 private:
  std::string_view action_;
  int64_t failures_ = 0;
};

// The value of the first of these variables that is set and not blank.
std::string FirstVariable(std::initializer_list<const char*> names);
// Whatever the variables of curl and OpenSSL name.
Trust DefaultTrust();

}  // namespace mxnet::curl

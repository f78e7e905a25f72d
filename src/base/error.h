// The one exception type of the library. Python sees it as MXNetError.
#pragma once

#include <stdexcept>
#include <string_view>

#include "base/text.h"

namespace mxnet {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] void ThrowError(std::initializer_list<TextPiece> message);

// Throws an Error whose message is the parts in order. Say what came and what was expected.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(const Parts&... parts) {
  ThrowError({TextPiece(parts)...});
}

// The parts are evaluated even when the condition holds, so pass values, not built strings.
template <class... Parts>
void Require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    Fail(parts...);
  }
}

// Runs `body`, and puts "subject: " before the message of any Error that it throws.
template <class Body>
decltype(auto) Blame(std::string_view subject, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    Fail(subject, ": ", error.what());
  }
}

void Warn(std::string_view message);
// For what a loop would repeat: the process gives each message only once.
void WarnOnce(const std::string& message);

}  // namespace mxnet

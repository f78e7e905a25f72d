// The edge of the C API, which no exception crosses. Every function has this form:
//
//   int MXSymbolGetNumOutputs(SymbolHandle symbol, uint32_t* output_count) {
//     return Guard([&] {
//       MXNET_NOT_NULL(symbol, output_count);
//       *output_count = SymbolOf(symbol).outputs().size();
//     });
//   }
#pragma once

#include <initializer_list>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/function_ref.h"

namespace mxnet::c_api {

// A misuse of the API itself, as opposed to a failure of what was asked for.
class BadArgument : public Error {
 public:
  using Error::Error;
};

// Returns 0, or keeps what `body` throws for MXGetLastError and returns -1. The message of a
// BadArgument gets the function's name before it.
int Guard(FunctionRef<void()> body, const char* function = __builtin_FUNCTION());

void KeepErased(std::shared_ptr<void> value, bool is_beside_last = false);

// Inside a Guard: moves `value` to a place that lasts until this thread's next successful call of
// the same function has returned.
template <class Value>
Value& Keep(Value value) {
  const auto kept = std::make_shared<Value>(std::move(value));
  KeepErased(kept);
  return *kept;
}

// The same for a call that keeps nothing else, and must not end what the last call gave by Keep.
template <class Value>
Value& KeepBesideLast(Value value) {
  const auto kept = std::make_shared<Value>(std::move(value));
  KeepErased(kept, /*is_beside_last=*/true);
  return *kept;
}

template <class... Parts>
void RequireArgument(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    throw BadArgument(Text(parts...));
  }
}

// `names` has one for each flag, with commas between them.
[[noreturn]] void RefuseNull(const char* names, std::initializer_list<bool> is_null);

template <class... Pointers>
void RequireNotNull(const char* names, Pointers... pointers) {
  if ((... || (pointers == nullptr))) [[unlikely]] {
    RefuseNull(names, {(pointers == nullptr)...});
  }
}

}  // namespace mxnet::c_api

// Comes first, so that a refused call has done nothing. A macro, to name the argument.
#define MXNET_NOT_NULL(...) ::mxnet::c_api::RequireNotNull(#__VA_ARGS__, __VA_ARGS__)

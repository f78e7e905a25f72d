#include "base/error.h"

#include <cstdio>
#include <mutex>
#include <set>

#include "base/secrets.h"

namespace mxnet {

void ThrowError(std::initializer_list<TextPiece> message) {
  // A quoted path or name may hold a null character, at which `what()` would end.
  std::string text;
  for (const char character : HideSecrets(JoinPieces(message))) {
    text += character == '\0' ? std::string_view("\\x00") : std::string_view(&character, 1);
  }
  throw Error(text);
}

void Warn(std::string_view message) {
  std::fputs(Text("mxnet warning: ", HideSecrets(message), "\n").c_str(), stderr);
}

void WarnOnce(const std::string& message) {
  static std::mutex mutex;
  static auto* const given = new std::set<std::string>();  // Threads may warn during exit.
  const std::scoped_lock lock(mutex);
  if (given->insert(message).second) Warn(message);
}

}  // namespace mxnet

#include "base/error.h"

#include <cstdio>

#include "base/secrets.h"

namespace mxnet {

void ThrowError(std::initializer_list<TextPiece> message) {
  throw Error(HideSecrets(JoinPieces(message)));
}

void Warn(std::string_view message) {
  std::fputs(Text("mxnet warning: ", HideSecrets(message), "\n").c_str(), stderr);
}

}  // namespace mxnet

#include "base/error.h"

#include <cstdio>

namespace mxnet {

void ThrowError(std::initializer_list<TextPiece> message) { throw Error(JoinPieces(message)); }

void Warn(std::string_view message) {
  std::fputs(Text("mxnet warning: ", message, "\n").c_str(), stderr);
}

}  // namespace mxnet

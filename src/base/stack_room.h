#pragma once

namespace mxnet {

// Throws if this thread's stack is nearly used up. Call it before each level of nested subgraphs:
// their limit suits an ordinary stack, but a program may give its threads far less.
void RequireStackRoom();

}  // namespace mxnet

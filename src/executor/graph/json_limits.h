// What keeps a small symbol file from taking much memory.
#pragma once

#include <cstdint>
#include <string_view>

#include "executor/graph/graph.h"

namespace mxnet {

// Throws if arrays and objects are nested too deeply. The text need not be valid.
void CheckJsonNesting(std::string_view text);

// Adds up what the nodes of one file claim, subgraphs included, and throws once that is too much.
class Claims {
 public:
  // Each link in the file pays for one output. Call this before adding the nodes that they read.
  void AddLinks(int64_t count) { unread_outputs_ -= count; }
  void AddNode(const Node& node);

 private:
  int64_t unread_outputs_ = 0;
  int64_t stacked_layers_ = 0;
};

}  // namespace mxnet

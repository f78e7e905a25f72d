#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace mxnet {

// MXNet's names for optional parts of a build, and whether this build has each.
std::vector<std::pair<std::string_view, bool>> BuildFeatures();

}  // namespace mxnet

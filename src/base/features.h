#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace mxnet {

// Whether the build allows the F16C instructions, and the processor has them.
bool HasF16c();

// MXNet's names for optional parts of a build, and whether this build has each.
std::vector<std::pair<std::string_view, bool>> BuildFeatures();

}  // namespace mxnet

#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace mxnet {

// The keys of `given` that are not among `names`.
template <class Value>
std::vector<std::string> Strangers(const std::map<std::string, Value>& given,
                                   std::span<const std::string> names) {
  if (given.empty()) return {};
  const std::unordered_set<std::string_view> known(names.begin(), names.end());
  std::vector<std::string> strangers;
  for (const auto& [name, value] : given) {
    if (!known.contains(name)) strangers.push_back(name);
  }
  return strangers;
}

}  // namespace mxnet

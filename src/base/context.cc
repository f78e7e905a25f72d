#include "base/context.h"

#include <array>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/parse.h"

namespace mxnet {
namespace {

constexpr std::array<std::pair<DeviceType, std::string_view>, 4> kNames = {{
    {DeviceType::kCpu, "cpu"},
    {DeviceType::kGpu, "gpu"},
    {DeviceType::kCpuPinned, "cpu_pinned"},
    {DeviceType::kCpuShared, "cpu_shared"},
}};

}  // namespace

Context Context::Parse(std::string_view text) {
  const size_t open = text.find('(');
  if (open != std::string_view::npos && text.ends_with(')')) {
    const auto id = ParseNumber<int64_t>(text.substr(open + 1, text.size() - open - 2));
    for (const auto& [type, name] : kNames) {
      if (id && name == text.substr(0, open)) return FromCodes(static_cast<int64_t>(type), *id);
    }
  }
  Fail("'", text, "' is not a context such as cpu(0) or gpu(1)");
}

Context Context::FromCodes(int64_t type, int64_t id) {
  Require(id >= 0 && id <= std::numeric_limits<int32_t>::max(), id, " is not a device number");
  for (const auto& [known, name] : kNames) {
    if (static_cast<int64_t>(known) == type) return {known, static_cast<int32_t>(id)};
  }
  Fail(type, " is not a device type");
}

std::string ToString(Context context) {
  for (const auto& [type, name] : kNames) {
    if (type == context.type) return Text(name, "(", context.id, ")");
  }
  return "unknown";
}

}  // namespace mxnet

// The little of URLs and XML that S3 needs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mxnet::curl {

// Writes as %XX all but letters, digits, "-._~" and the characters in `kept`.
std::string PercentEncoded(std::string_view text, std::string_view kept = {});
// Also reads a plus as a space.
std::string FormDecoded(std::string_view text);
// The scheme, host and port.
std::string_view OriginOf(std::string_view url);

// What lies inside each <name> element. Those of one name must not nest, nor have attributes.
std::vector<std::string_view> XmlElements(std::string_view xml, std::string_view name);
// The text of the first, or nothing.
std::string XmlText(std::string_view xml, std::string_view name);
std::string XmlEscaped(std::string_view text);

std::optional<int64_t> ParseCount(std::string_view text, int base = 10);

}  // namespace mxnet::curl

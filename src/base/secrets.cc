#include "base/secrets.h"

#include <algorithm>

#include "base/parse.h"

namespace mxnet {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool EndsWithScheme(std::string_view text) {
  const std::string tail = LowerCase(text.substr(text.size() - std::min<size_t>(text.size(), 5)));
  return tail.ends_with("http") || tail.ends_with("https") || tail.ends_with("s3");
}

}  // namespace

std::string HideSecrets(std::string_view text) {
  std::string shown;
  for (size_t colon = 0; (colon = text.find(":/")) != kNone;) {
    const bool is_address = EndsWithScheme(text.substr(0, colon));
    const bool is_s3 = is_address && text[colon - 1] == '3';
    const size_t host = std::min(text.find_first_not_of('/', colon + 1), text.size());
    shown += text.substr(0, host);
    text.remove_prefix(host);
    if (!is_address) continue;

    // The secret in s3://KEY:SECRET@BUCKET may hold a slash.
    const std::string_view word = text.substr(0, text.find_first_of(" \n"));
    const std::string_view authority = word.substr(0, word.find_first_of("/?"));
    const size_t at = (is_s3 && authority.find(':') != kNone ? word : authority).rfind('@');
    if (at != kNone) {
      shown += "***";
      text.remove_prefix(at);
    }
    // A path may hold spaces, so only the end of a message's subject ends the search.
    const size_t query = text.substr(0, std::min(text.find(": "), text.find(":/"))).find('?');
    if (is_s3 || query == kNone) continue;
    shown.append(text.substr(0, query)).append("?***");
    size_t end = std::min(text.find_first_of(" \n", query), text.size());
    while (std::string_view(":,'\")").find(text[end - 1]) != kNone) --end;
    text.remove_prefix(end);
  }
  return shown.append(text);
}

}  // namespace mxnet

// Reading words and numbers from text, in the same way whatever the locale.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace mxnet {

// Only ASCII letters change.
inline std::string LowerCase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

// Nothing unless all of `text` is a number that T can hold, without spaces or a plus sign. An
// integer may be given a base.
template <class T>
std::optional<T> ParseNumber(std::string_view text, auto... base) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace mxnet

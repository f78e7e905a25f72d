// Building messages from mixed values, without the compile time of <format> or <sstream>.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace mxnet {

// The shortest text that reads back as the same number.
std::string NumberText(double value);

// Text, a number, or anything that has a ToString overload.
class TextPiece {
 public:
  TextPiece(const char* text) : text_(text) {}
  TextPiece(std::string_view text) : text_(text) {}
  TextPiece(std::string text) : text_(std::move(text)) {}
  TextPiece(char letter) : text_(1, letter) {}
  TextPiece(std::same_as<bool> auto flag) : text_(flag ? "True" : "False") {}
  template <std::integral T>
    requires(!std::same_as<T, bool> && !std::same_as<T, char>)
  TextPiece(T number) : text_(std::to_string(number)) {}
  TextPiece(std::floating_point auto number) : text_(NumberText(number)) {}
  template <class T>
    requires requires(const T& value) { ToString(value); }
  TextPiece(const T& value) : text_(ToString(value)) {}

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string JoinPieces(std::initializer_list<TextPiece> pieces);

template <class... Parts>
std::string Text(const Parts&... parts) {
  return JoinPieces({TextPiece(parts)...});
}

template <class Range>
std::string Join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(TextPiece(item).text());
    before = separator;
  }
  return text;
}

std::string_view Trim(std::string_view text);

}  // namespace mxnet

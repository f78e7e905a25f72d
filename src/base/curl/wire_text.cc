#include "base/curl/wire_text.h"

#include <algorithm>
#include <array>

#include "base/parse.h"
#include "base/text.h"

namespace mxnet::curl {
namespace {

constexpr size_t kNone = std::string_view::npos;

struct Entity {
  std::string_view name;
  char letter;
};
constexpr auto kEntities =
    std::to_array<Entity>({{"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}});

// Servers write only ASCII characters as numbers.
std::optional<char> LetterOf(std::string_view entity) {
  const auto* const named = std::ranges::find(kEntities, entity, &Entity::name);
  if (named != kEntities.end()) return named->letter;
  if (!entity.starts_with('#')) return std::nullopt;
  const auto code =
      entity.starts_with("#x") ? ParseCount(entity.substr(2), 16) : ParseCount(entity.substr(1));
  return code && *code < 128 ? std::optional(static_cast<char>(*code)) : std::nullopt;
}

}  // namespace

std::string PercentEncoded(std::string_view text, std::string_view kept) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  constexpr std::string_view kPlain =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (kPlain.find(letter) != kNone || kept.find(letter) != kNone) {
      encoded += letter;
    } else {
      encoded += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return encoded;
}

std::string FormDecoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '%' && i + 2 < text.size();
    if (const auto byte = is_escape ? ParseCount(text.substr(i + 1, 2), 16) : std::nullopt) {
      decoded += static_cast<char>(*byte);
      i += 2;
    } else {
      decoded += text[i] == '+' ? ' ' : text[i];
    }
  }
  return decoded;
}

std::string_view OriginOf(std::string_view url) {
  return url.substr(0, url.find_first_of("/?#", url.find("://") + 3));
}

std::vector<std::string_view> XmlElements(std::string_view xml, std::string_view name) {
  const std::string opening = Text("<", name, ">");
  const std::string closing = Text("</", name, ">");
  std::vector<std::string_view> elements;
  for (size_t start = 0; (start = xml.find(opening, start)) != kNone;) {
    start += opening.size();
    const size_t end = xml.find(closing, start);
    if (end == kNone) break;
    elements.push_back(xml.substr(start, end - start));
  }
  return elements;
}

std::string XmlText(std::string_view xml, std::string_view name) {
  const std::vector<std::string_view> elements = XmlElements(xml, name);
  if (elements.empty()) return {};
  const std::string_view raw = elements.front();
  std::string text;
  for (size_t i = 0; i < raw.size(); ++i) {
    const size_t end = raw[i] == '&' ? raw.find(';', i) : kNone;
    const auto letter = end != kNone ? LetterOf(raw.substr(i + 1, end - i - 1)) : std::nullopt;
    text += letter.value_or(raw[i]);
    if (letter) i = end;
  }
  return text;
}

std::string XmlEscaped(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const auto* const entity = std::ranges::find(kEntities, letter, &Entity::letter);
    escaped += entity == kEntities.end() ? Text(letter) : Text("&", entity->name, ";");
  }
  return escaped;
}

std::optional<int64_t> ParseCount(std::string_view text, int base) {
  const std::optional<int64_t> count = ParseNumber<int64_t>(text, base);
  return count >= 0 ? count : std::nullopt;
}

}  // namespace mxnet::curl

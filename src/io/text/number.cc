#include "io/text/number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/parse.h"

namespace mxnet::io {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }
bool IsAsciiLetter(char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; }

bool Take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  return digits;
}

// Takes as many groups of `mark` and three digits as there are, and returns their number.
int TakeGroups(std::string_view& text, std::string_view mark, std::string& digits) {
  for (int groups = 0;; ++groups) {
    std::string_view rest = text;
    if (!Take(rest, mark)) return groups;
    const std::string_view group = TakeDigits(rest);
    if (group.size() != 3) return groups;
    digits += group;
    text = rest;
  }
}

// Takes the groups that follow a number's first digits, if they cannot be a fraction.
void TakeGrouping(std::string_view& text, bool allows_spaces, Numeral& numeral) {
  // After the ASCII ones: a no-break space in UTF-8 and Latin-1, two thin spaces, and a quote.
  constexpr std::array<std::string_view, 9> kMarks = {",",    ".",      " ",      "'",     "\u00A0",
                                                      "\xA0", "\u202F", "\u2009", "\u2019"};
  for (const std::string_view mark : kMarks) {
    std::string_view rest = text;
    std::string digits;
    const int groups = mark != " " || allows_spaces ? TakeGroups(rest, mark, digits) : 0;
    if (groups == 0) continue;
    if (mark == "," || mark == ".") {
      const char other = mark == "," ? '.' : ',';
      if (groups == 1 && !rest.starts_with(other)) {
        if (rest.empty()) numeral.unsure = mark[0];
        return;
      }
      numeral.decimal = other;
      numeral.is_grouped = true;
    }
    numeral.plain += digits;
    text = rest;
    return;
  }
}

}  // namespace

std::optional<Numeral> ReadNumeral(std::string_view cell, bool allows_spaces) {
  Numeral numeral;
  if (Take(cell, "-") || Take(cell, "\u2212")) {
    numeral.plain = "-";
  } else {
    Take(cell, "+");
  }
  if (!cell.empty() && IsAsciiLetter(cell[0])) {
    const std::string word = LowerCase(cell);
    if (numeral.plain.empty() && (word == "true" || word == "false")) {
      return Numeral{.plain = word == "true" ? "1" : "0"};
    }
    if (word != "nan" && word != "inf" && word != "infinity") return std::nullopt;
    return Numeral{.plain = numeral.plain + word};
  }

  const std::string_view whole = TakeDigits(cell);
  numeral.plain += whole;
  if (!whole.empty() && whole.size() <= 3 && whole[0] != '0') {
    TakeGrouping(cell, allows_spaces, numeral);
  }
  std::string_view fraction;
  if (cell.starts_with('.') || cell.starts_with(',')) {
    const char mark = cell[0];
    cell.remove_prefix(1);
    fraction = TakeDigits(cell);
    if (numeral.is_grouped && mark != numeral.decimal) return std::nullopt;
    // A comma at either end is a stray delimiter.
    if (mark == ',' && (whole.empty() || fraction.empty())) return std::nullopt;
    if (numeral.unsure == 0) numeral.decimal = mark;
    numeral.plain.append(".").append(fraction);
  }
  if (whole.empty() && fraction.empty()) return std::nullopt;
  if (Take(cell, "e") || Take(cell, "E")) {
    const bool is_negative = Take(cell, "-");
    if (!is_negative) Take(cell, "+");
    const std::string_view exponent = TakeDigits(cell);
    if (exponent.empty()) return std::nullopt;
    numeral.plain.append(is_negative ? "e-" : "e").append(exponent);
  }
  if (!cell.empty()) return std::nullopt;
  return numeral;
}

std::optional<double> ToReal(std::string_view plain) {
  double value = 0;
  const std::errc error = std::from_chars(plain.begin(), plain.end(), value).ec;
  const bool is_tiny = plain.find("e-") != std::string_view::npos;
  if (error == std::errc() || is_tiny) return value;
  return std::nullopt;
}

std::optional<int64_t> ToInteger(std::string_view plain) {
  // By moving the point in the text, since a double cannot hold every integer.
  constexpr int64_t kMostDigits = 400;
  std::string digits = Take(plain, "-") ? "-0" : "0";
  digits += TakeDigits(plain);
  int64_t point = std::ssize(digits);
  if (Take(plain, ".")) digits += TakeDigits(plain);
  if (Take(plain, "e")) {
    const std::optional<int> exponent = ParseNumber<int>(plain);
    if (!exponent) return std::nullopt;
    point = std::clamp<int64_t>(point + *exponent, digits[0] == '-' ? 2 : 1, kMostDigits);
  } else if (!plain.empty()) {
    return std::nullopt;
  }
  if (digits.find_first_not_of('0', point) != std::string::npos) return std::nullopt;
  digits.resize(point, '0');
  return ParseNumber<int64_t>(digits);
}

bool IsMissing(std::string_view cell) {
  constexpr std::array<std::string_view, 20> kWords = {
      "",  "na", "n/a", "n.a.",    "<na>", "null",  "none",   "nil",    "\\n",     "?",
      "-", "--", ".",   "missing", "#n/a", "#num!", "#null!", "#name?", "#value!", "#ref!"};
  const std::string word = LowerCase(cell);
  return std::ranges::find(kWords, word) != kWords.end() || word == "#div/0!";
}

bool IsName(std::string_view cell) {
  if (IsMissing(cell) || ReadNumeral(cell, true)) return false;
  // The zeros of the full-width, Arabic and Persian digits, which are refused and not passed over.
  for (const std::string_view zero : {"\uFF10", "\u0660", "\u06F0"}) {
    const std::string_view first = cell.substr(0, zero.size());
    if (first >= zero && first.starts_with(zero.substr(0, zero.size() - 1)) &&
        first.back() - zero.back() < 10) {
      return false;
    }
  }
  const size_t first_digit = cell.find_first_of(kDigits);
  if (first_digit == std::string_view::npos) return true;
  std::string retyped(cell);
  for (char& letter : retyped) {
    if (std::string_view("OolI").find(letter) != std::string_view::npos) letter = '0';
  }
  if (ReadNumeral(retyped, true)) return false;
  // Two letters of another script are longer than any sign of a currency.
  const std::string_view lead = cell.substr(0, first_digit);
  const auto is_wide = [](char letter) { return static_cast<uint8_t>(letter) >= 0x80; };
  if (std::ranges::count_if(lead, is_wide) > 3) return true;
  if (std::ranges::any_of(lead, IsAsciiLetter)) {
    return lead.size() > 1 || std::ranges::all_of(cell.substr(1), IsDigit) ||
           !ReadNumeral(cell.substr(1), true);  // x1 is a name, but x1.5 is a slip.
  }
  // Such as "2024 results", but not "12 kg".
  return cell.find(' ') != std::string_view::npos && std::ranges::count_if(cell, IsAsciiLetter) > 3;
}

}  // namespace mxnet::io

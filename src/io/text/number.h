// Numbers as programs and spreadsheets write them, in any country.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mxnet::io {

// What a cell's own text shows of the number in it.
struct Numeral {
  // As std::from_chars reads it. An unsure mark is written as the decimal point.
  std::string plain;
  char decimal = 0;  // The decimal mark that it has, or that its grouping implies.
  bool is_grouped = false;
  char unsure = 0;  // The mark in 1,234 or 1.234, which may be either kind.
};

// Reads signs, exponents, either decimal mark, groups of three digits, nan, inf, true and false.
// A plain space groups digits only if `allows_spaces`.
std::optional<Numeral> ReadNumeral(std::string_view cell, bool allows_spaces);

inline bool IsNumber(std::string_view cell) { return ReadNumeral(cell, true).has_value(); }

// Nothing if the value is out of range, or for an integer if it is not whole.
std::optional<double> ToReal(std::string_view plain);
std::optional<int64_t> ToInteger(std::string_view plain);

// Whether a cell is empty, or says that its value is unknown, as NA and #DIV/0! do.
bool IsMissing(std::string_view cell);

// Whether a cell is text, as in a header, and not a number, a mistyped one or a missing one.
bool IsName(std::string_view cell);

}  // namespace mxnet::io

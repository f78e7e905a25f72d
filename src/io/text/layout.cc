#include "io/text/layout.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "io/text/number.h"

namespace mxnet::io {
namespace {

// More rows of text than any title and header have.
constexpr size_t kMostRowsSearched = 40;
constexpr int64_t kPastTheEnd = std::numeric_limits<int64_t>::max();

struct Row {
  int64_t line;
  std::string text;
};

size_t CountFilled(Cells cells) { return cells.size() - std::ranges::count(cells, ""); }

Cells WithoutMargin(Cells cells) {
  while (!cells.empty() && cells.front().empty()) cells = cells.subspan(1);
  return cells;
}

// The delimiter that a line such as "sep=;" announces to a spreadsheet, or 0.
char AnnouncedDelimiter(std::string_view row) {
  if (row.starts_with('"') && row.ends_with('"')) row = row.substr(1, row.size() - 2);
  return row.size() == 5 && row.starts_with("sep=") ? row[4] : '\0';
}

// Those worth trying for a row, best first.
std::string Delimiters(std::string_view row, const TableOptions& options) {
  if (options.delimiter != 0) return {options.delimiter};
  std::string delimiters;
  if (options.likely_delimiter != 0) delimiters += options.likely_delimiter;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    // A blank at the end of a row is no evidence.
    if (Trim(row).find(delimiter) != std::string_view::npos) delimiters += delimiter;
  }
  return delimiters + ',';
}

std::optional<TableLayout> LayoutOfRow(const Row& row, RowTest is_row,
                                       const TableOptions& options) {
  CellSplitter splitter;
  for (const char delimiter : Delimiters(row.text, options)) {
    const Cells cells = splitter.Split(row.text, delimiter);
    for (const Cells part : {cells, WithoutMargin(cells)}) {
      if (is_row(part)) return TableLayout{delimiter, row.line, cells.size() - part.size()};
    }
  }
  return std::nullopt;
}

// For the error about a table that has no good row: the delimiter that makes most sense of one.
char LikeliestDelimiter(std::string_view row, const TableOptions& options) {
  CellSplitter splitter;
  const auto merit = [&](char delimiter) {
    const Cells cells = splitter.Split(row, delimiter);
    const auto is_number = [](std::string_view cell) {
      return ReadNumeral(cell, false).has_value();
    };
    return std::ranges::count_if(cells, is_number);
  };
  return std::ranges::max(Delimiters(row, options), {}, merit);
}

// Whether a row is as wide as the data, with a number in it, when split at another delimiter.
bool IsDataElsewise(std::string_view row, size_t width) {
  CellSplitter splitter;
  return width > 1 && std::ranges::any_of(std::string_view(",;\t|"), [&](char delimiter) {
           const Cells cells = splitter.Split(row, delimiter);
           return cells.size() == width && std::ranges::any_of(cells, IsNumber);
         });
}

// How many of `rows`, which precede data of `width` cells, are a title or a header.
size_t CountHeadings(const std::vector<Row>& rows, char delimiter, size_t width) {
  CellSplitter splitter;
  size_t headings = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Cells cells = WithoutMargin(splitter.Split(rows[i].text, delimiter));
    if (cells.empty()) continue;
    if (!IsName(cells[0])) break;
    const size_t filled = CountFilled(cells);
    const size_t names = std::ranges::count_if(cells, IsName);
    // A header also vouches for the notes above it, such as "Year,2024".
    const bool is_header = names == filled && filled >= std::max<size_t>(width, 2);
    const bool is_phrase =
        delimiter == ' ' ? 2 * names >= filled : cells[0].find_first_of(" :") != std::string::npos;
    const bool is_title =
        (is_phrase && filled != width) || (names == filled && !IsDataElsewise(rows[i].text, width));
    if (is_header || (is_title && headings == i)) headings = i + 1;
  }
  return headings;
}

}  // namespace

TableLayout FindLayout(RowReader& rows, RowTest is_row, const TableOptions& options) {
  TableOptions known = options;
  rows.MoveTo(std::min(options.skip_rows.value_or(0), kPastTheEnd - 1) + 1);
  std::vector<Row> before;
  std::optional<TableLayout> layout;
  while (!layout && before.size() < kMostRowsSearched && rows.Next()) {
    if (const char announced = AnnouncedDelimiter(rows.text()); announced != 0 && before.empty()) {
      if (known.delimiter == 0) known.delimiter = announced;
    } else if (!IsEmptyRow(rows.text()) || options.keeps_empty_rows) {
      before.push_back({rows.line(), std::string(rows.text())});
      layout = LayoutOfRow(before.back(), is_row, known);
    }
  }
  if (before.empty()) return {.first_line = kPastTheEnd};

  const bool is_found = layout.has_value();
  if (!is_found) layout = {.delimiter = LikeliestDelimiter(before.back().text, known)};
  CellSplitter splitter;
  const size_t width = CountFilled(splitter.Split(before.back().text, layout->delimiter));
  size_t headings = options.skip_rows ? 0 : CountHeadings(before, layout->delimiter, width);
  if (is_found) headings = std::min(headings, before.size() - 1);
  Require(headings < before.size(), rows.path(), ", line ", before.back().line,
          ": expected a row of data by here, but found only text, such as ",
          Quoted(before.back().text));
  layout->first_line = before[headings].line;
  return *layout;
}

}  // namespace mxnet::io

#include "io/text/cells.h"

#include <algorithm>

namespace mxnet::io {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kBlanks = " \t";
// A heading may be wrapped over a few lines. More than this, and the quote is a slip.
constexpr int kMostLinesInRow = 50;

std::string_view TrimCell(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  cell = Trim(cell);
  while (cell.starts_with(kNoBreakSpace)) cell = Trim(cell.substr(kNoBreakSpace.size()));
  while (cell.ends_with(kNoBreakSpace)) {
    cell = Trim(cell.substr(0, cell.size() - kNoBreakSpace.size()));
  }
  return cell;
}

// Not #N/A or #1, which may be cells.
bool IsComment(std::string_view line) {
  const size_t marks = line.find_first_not_of('#');
  return marks > 0 && (marks == kNone ? line.size() == 1 : line[marks] == ' ');
}

// Where the quote that opens at `open` closes. Inside, two quotes stand for one.
size_t FindClosingQuote(std::string_view text, size_t open) {
  size_t quote = text.find('"', open + 1);
  while (quote != kNone && text.substr(quote).starts_with("\"\""))
    quote = text.find('"', quote + 2);
  return quote;
}

bool EndsInsideQuotes(std::string_view row) {
  for (size_t quote = row.find('"'); quote != kNone; quote = row.find('"', quote + 1)) {
    const size_t before = row.substr(0, quote).find_last_not_of(' ');
    const bool opens_cell = before == kNone || std::string_view(",;\t|").find(row[before]) != kNone;
    if (!opens_cell) continue;
    quote = FindClosingQuote(row, quote);
    if (quote == kNone) return true;
  }
  return false;
}

}  // namespace

bool RowReader::Next() {
  do {
    if (!lines_.Next(text_)) return false;
  } while (TrimCell(text_).empty() || IsComment(Trim(text_)));
  line_ = lines_.number();
  if (!EndsInsideQuotes(text_)) return true;
  joined_ = text_;
  while (EndsInsideQuotes(joined_)) {
    Require(lines_.number() - line_ < kMostLinesInRow && lines_.Next(text_), path(), ", line ",
            line_, ": a quote is opened and not closed");
    joined_.append("\n").append(text_);
  }
  text_ = joined_;
  return true;
}

void RowReader::MoveTo(int64_t line) {
  lines_.Rewind();
  while (lines_.number() + 1 < line && lines_.Next(text_)) {
  }
}

Cells CellSplitter::Split(std::string_view row, char delimiter) {
  cells_.clear();
  unquoted_.clear();
  unquoted_.reserve(row.size());  // So that views of it stay valid.
  const auto find_end = [&](size_t from) {
    const size_t end =
        delimiter == ' ' ? row.find_first_of(kBlanks, from) : row.find(delimiter, from);
    return std::min(end, row.size());
  };
  for (size_t begin = 0; begin <= row.size();) {
    begin = std::min(row.find_first_not_of(delimiter == '\t' ? " " : kBlanks, begin), row.size());
    if (delimiter == ' ' && begin == row.size()) break;
    const size_t close = row.substr(begin).starts_with('"') ? FindClosingQuote(row, begin) : kNone;
    const size_t end = find_end(close != kNone ? close : begin);
    std::string_view cell = TrimCell(row.substr(begin, end - begin));
    // With text after the closing quote, the quotes are part of the cell.
    if (close != kNone && begin + cell.size() == close + 1) {
      const size_t start = unquoted_.size();
      for (size_t i = begin + 1; i < close; i += row[i] == '"' ? 2 : 1) unquoted_ += row[i];
      cell = TrimCell(std::string_view(unquoted_).substr(start));
    }
    cells_.push_back(cell);
    begin = end + 1;
  }
  Cells cells = cells_;
  while (!cells.empty() && cells.back().empty()) cells = cells.first(cells.size() - 1);
  return cells;
}

bool IsEmptyRow(std::string_view row) {
  // A lone "" is how a table of one column writes a missing value.
  return row.find_first_not_of(",;|\t \"") == kNone && row.find_first_of(",;|\t") != kNone;
}

}  // namespace mxnet::io

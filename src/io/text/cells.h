// From lines to rows, and from rows to cells.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/text/lines.h"

namespace mxnet::io {

using Cells = std::span<const std::string_view>;

// The lines that are neither blank nor comments. Those that a quoted cell spans are one row.
class RowReader {
 public:
  explicit RowReader(std::string path) : lines_(std::move(path)) {}

  bool Next();
  // Goes to just before a line, counted from 1.
  void MoveTo(int64_t line);

  std::string_view text() const { return text_; }
  int64_t line() const { return line_; }  // Where the row starts.
  const std::string& path() const { return lines_.path(); }

 private:
  LineReader lines_;
  std::string joined_;
  std::string_view text_;
  int64_t line_ = 0;
};

class CellSplitter {
 public:
  // The cells, trimmed and unquoted, without the empty ones at the end. A space as the delimiter
  // stands for any run of blanks. Valid while `row` is, and until the next call.
  Cells Split(std::string_view row, char delimiter);
  // With the empty ones.
  size_t width() const { return cells_.size(); }

 private:
  std::vector<std::string_view> cells_;
  std::string unquoted_;
};

// Whether a row has only blanks and delimiters, as an empty row of a spreadsheet has.
bool IsEmptyRow(std::string_view row);

}  // namespace mxnet::io

// Delimited tables as people save them. The reader finds the delimiter (a comma, semicolon, tab,
// bar or run of spaces) and the decimal mark, undoes quoting, and passes over a title, a header,
// comments, and empty rows and columns. Whatever else it meets is a row, for the caller to take or
// refuse, so nothing that might be data is dropped.
//
//   TableReader table(path, [](Cells cells) { return cells.size() == 2 && IsNumber(cells[1]); });
//   while (table.Next()) {
//     if (table.cells().size() != 2) table.Fail("expected a key and an offset");
//     offsets[std::string(table.cells()[0])] = table.Integer(1);
//   }
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "io/text/cells.h"
#include "io/text/layout.h"
#include "io/text/lines.h"
#include "io/text/number.h"

namespace mxnet::io {

class TableReader {
 public:
  // The first line that `is_row` accepts, when split at some delimiter, decides the delimiter.
  TableReader(std::string path, RowTest is_row, const TableOptions& options = {});

  // Moves to the next row. False at the end.
  bool Next();
  void Rewind();

  // Trimmed and unquoted, without the empty ones at the end. Valid until Next.
  Cells cells();
  // How many cells the row has with those.
  size_t width();
  // These throw, with the line and column, unless the cell is surely such a number.
  double Real(size_t column);
  int64_t Integer(size_t column);

  // Throws an Error that starts with the file and the line.
  template <class... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    FailWith(Text(parts...));
  }

  const std::string& path() const { return rows_.path(); }
  int64_t line() const { return rows_.line(); }
  // The row as it stands in the file. A line feed or a zero byte follows it.
  std::string_view text() const { return rows_.text(); }
  const TableLayout& layout() const { return layout_; }
  // 0 until a number has shown it.
  char decimal() const { return decimal_; }

 private:
  [[noreturn]] void FailWith(const std::string& cause) const;
  [[noreturn]] void FailOnCell(size_t column, std::string_view cause);
  std::optional<Numeral> NumeralIn(std::string_view cell) const;
  std::string PlainNumber(size_t column);
  bool IsDecimalMark(char mark, size_t column);
  void Survey();

  TableOptions options_;
  RowReader rows_;
  TableLayout layout_;
  CellSplitter splitter_;
  std::optional<Cells> cells_;
  char decimal_;
  bool groups_digits_;  // With the other mark.
  bool is_surveyed_ = false;
};

}  // namespace mxnet::io

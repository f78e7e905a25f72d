// Finding where a table's data starts, and what divides its cells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "io/text/cells.h"

namespace mxnet::io {

// Whether these are the cells of a well-formed row of data.
using RowTest = FunctionRef<bool(Cells)>;

// What the user has settled. The reader finds the rest.
struct TableOptions {
  char delimiter = 0;
  char decimal = 0;
  std::optional<int64_t> skip_rows;  // Exactly this many lines precede the data.
  char likely_delimiter = 0;         // Tried first, and taken for a table of one column.
  bool keeps_empty_rows = false;
  bool is_settable = false;  // The user can pass the first three by name, so errors say so.
  std::string_view skip_rows_name = "skip_rows";
};

struct TableLayout {
  char delimiter = ',';
  int64_t first_line = 1;  // Of the data.
  size_t margin = 0;       // The empty columns before it.
};

// Reads the first rows. Throws if there is only text.
TableLayout FindLayout(RowReader& rows, RowTest is_row, const TableOptions& options);

}  // namespace mxnet::io

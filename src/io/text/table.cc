#include "io/text/table.h"

#include <algorithm>
#include <utility>

namespace mxnet::io {

TableReader::TableReader(std::string path, RowTest is_row, const TableOptions& options)
    : options_(options),
      rows_(std::move(path)),
      layout_(FindLayout(rows_, is_row, options)),
      decimal_(options.decimal),
      groups_digits_(options.decimal != 0) {
  Rewind();
}

void TableReader::Rewind() { rows_.MoveTo(layout_.first_line); }

bool TableReader::Next() {
  cells_.reset();
  while (rows_.Next()) {
    if (options_.keeps_empty_rows || !IsEmptyRow(rows_.text())) return true;
  }
  return false;
}

Cells TableReader::cells() {
  if (!cells_) {
    Cells cells = splitter_.Split(text(), layout_.delimiter);
    for (size_t i = 0; i < layout_.margin && !cells.empty(); ++i, cells = cells.subspan(1)) {
      if (cells[0].empty()) continue;
      Fail("column ", i + 1, " is ", Quoted(cells[0]), ", but is empty in the first row");
    }
    cells_ = cells;
  }
  return *cells_;
}

size_t TableReader::width() {
  cells();
  return splitter_.width() - std::min(layout_.margin, splitter_.width());
}

double TableReader::Real(size_t column) {
  const std::optional<double> value = ToReal(PlainNumber(column));
  if (!value) FailOnCell(column, "which is too large");
  return *value;
}

int64_t TableReader::Integer(size_t column) {
  const std::optional<int64_t> value = ToInteger(PlainNumber(column));
  if (!value) FailOnCell(column, "which is not a whole number of at most 64 bits");
  return *value;
}

void TableReader::FailWith(const std::string& cause) const {
  std::string advice;
  const auto is_value = [](std::string_view cell) { return IsNumber(cell) || IsMissing(cell); };
  const bool has_text = cells_ && !std::ranges::all_of(*cells_, is_value);
  if (line() == layout_.first_line && !options_.skip_rows && has_text) {
    advice =
        options_.is_settable ? Text("pass ", options_.skip_rows_name, "=", line()) : "remove it";
    advice = ". If this line is a header, " + advice;
  }
  mxnet::Fail(rows_.path(), ", line ", line(), ": ", cause, advice);
}

void TableReader::FailOnCell(size_t column, std::string_view cause) {
  Fail("column ", layout_.margin + column + 1, " is ", Quoted(cells()[column]), ", ", cause);
}

std::optional<Numeral> TableReader::NumeralIn(std::string_view cell) const {
  // Between commas, "5 200" is more likely the halves of two numbers with decimal commas.
  return ReadNumeral(cell, layout_.delimiter != ',');
}

std::string TableReader::PlainNumber(size_t column) {
  if (column >= cells().size() || cells()[column].empty()) {
    Fail("column ", layout_.margin + column + 1, " is empty");
  }
  std::optional<Numeral> numeral = NumeralIn(cells()[column]);
  if (!numeral) FailOnCell(column, "which is not a number");
  if (numeral->unsure != 0 && !IsDecimalMark(numeral->unsure, column)) {
    std::erase(numeral->plain, '.');
  }
  if (numeral->decimal != 0) {
    if (decimal_ == 0) decimal_ = numeral->decimal;
    if (numeral->decimal != decimal_) {
      FailOnCell(column, Text("but the table's decimal mark is '", decimal_, "'"));
    }
    groups_digits_ = groups_digits_ || numeral->is_grouped;
  }
  return std::move(numeral->plain);
}

// For the mark in a number such as 1,234.
bool TableReader::IsDecimalMark(char mark, size_t column) {
  // No program that writes bare numbers between commas groups them with points.
  const bool is_bare = text().find('"') == std::string_view::npos;
  if (decimal_ == 0 && mark == '.' && layout_.delimiter == ',' && is_bare) decimal_ = mark;
  if (decimal_ == 0) Survey();
  if (mark != decimal_ && !groups_digits_) Survey();
  // Semicolons are chosen because the comma is taken.
  if (decimal_ == 0 && (mark == ',') == (layout_.delimiter == ';')) decimal_ = mark;
  if (mark == decimal_ || groups_digits_) return mark == decimal_;
  FailOnCell(column,
             Text("in which '", mark, "' may mark decimals or thousands. ",
                  options_.is_settable ? "Say which is the decimal mark: decimal='.' or decimal=','"
                                       : "Write it without grouping, or with another decimal"));
}

// Looks through the table for a number that shows the decimal mark or, if that is known, grouping.
void TableReader::Survey() {
  if (is_surveyed_) return;
  RowReader rows(rows_.path());
  CellSplitter splitter;
  const bool seeks_grouping = decimal_ != 0;
  rows.MoveTo(layout_.first_line);
  while (!groups_digits_ && rows.Next()) {
    for (const std::string_view cell : splitter.Split(rows.text(), layout_.delimiter)) {
      const std::optional<Numeral> numeral = NumeralIn(cell);
      if (!numeral || numeral->decimal == 0) continue;
      if (decimal_ == 0) decimal_ = numeral->decimal;
      if (numeral->is_grouped && numeral->decimal == decimal_) groups_digits_ = true;
    }
    if (!seeks_grouping && decimal_ != 0) return;
  }
  is_surveyed_ = true;
}

}  // namespace mxnet::io

#include "io/tables/csv_table.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "base/stream.h"
#include "io/tables/csv_plain_row.h"

namespace mxnet::io {
namespace {

// Whether the first row is 0,1,2... as pandas heads columns that have no names, and the second is
// written in a way that the first would have been too, were it data.
bool StartsWithColumnNumbers(TableReader& reader, size_t width) {
  if (!reader.Next() || reader.cells().size() != width) return false;
  for (size_t i = 0; i < width; ++i) {
    if (reader.cells()[i] != std::to_string(i)) return false;
  }
  if (!reader.Next()) return false;
  const auto has_fraction = [](std::string_view cell) {
    return cell.find_first_of(".,") != std::string_view::npos;
  };
  const auto has_zero_fraction = [](std::string_view cell) { return cell.ends_with(".0"); };
  return std::ranges::all_of(reader.cells(), has_fraction) &&
         (width > 2 || std::ranges::any_of(reader.cells(), has_zero_fraction));
}

}  // namespace

CsvTable::CsvTable(const std::string& paths, CsvFormat format)
    : format_(std::move(format)), width_(Shape(format_.shape).size()) {
  for (FileEntry& file : Blame(paths, [&] { return ExpandPaths(paths); })) {
    paths_.push_back(std::move(file.path));
  }
  format_.options.is_settable = true;
  format_.options.keeps_empty_rows = format_.missing.has_value();
  if (width_ == 1 && format_.options.decimal == ',') format_.options.likely_delimiter = ';';
  DispatchAll(format_.dtype, [&]<class T>(T value) {
    Require(Store(format_.missing.value_or(0), value), "missing is ", format_.missing.value_or(0),
            ", which ", format_.dtype, " cannot hold");
  });
  Open(0);
}

void CsvTable::Open(size_t file) {
  const auto is_row = [&](Cells cells) {
    const auto is_value = [&](std::string_view cell) {
      return IsNumber(cell) || (format_.missing && IsMissing(cell));
    };
    return cells.size() == width_ && std::ranges::all_of(cells, is_value);
  };
  reader_ = std::make_unique<TableReader>(paths_[file], is_row, format_.options);
  file_ = file;
  if (format_.options.skip_rows) return;
  const std::string_view name = format_.options.skip_rows_name;
  const int64_t line = reader_->layout().first_line;
  Require(!StartsWithColumnNumbers(*reader_, width_), paths_[file], ", line ", line,
          ": it counts from 0, so it may be a header that numbers the columns. Pass ", name, "=",
          line, " if it is, and ", name, "=", line - 1, " if it is data");
  reader_->Rewind();
}

bool CsvTable::Next() {
  while (!reader_->Next()) {
    if (file_ + 1 == paths_.size()) return false;
    Open(file_ + 1);
  }
  return true;
}

void CsvTable::Rewind() {
  if (file_ == 0) {
    reader_->Rewind();
  } else {
    Open(0);
  }
}

void CsvTable::Read(void* values, int64_t row) {
  DispatchAll(format_.dtype, [&]<class T>(T) {
    T* const first = static_cast<T*>(values) + (row * width_);
    if (!ReadPlainRow(*reader_, std::span(first, width_))) ReadCells(first);
  });
}

template <class T>
void CsvTable::ReadCells(T* values) {
  TableReader& reader = *reader_;
  const Cells cells = reader.cells();
  if (cells.size() > width_ || reader.width() < width_) {
    const bool may_be_decimal = width_ == 1 && cells.size() == 2 && IsNumber(Trim(reader.text()));
    reader.Fail("it has ", cells.size(), cells.size() == 1 ? " value" : " values", ", but ",
                format_.shape_name, " ", format_.shape, " needs ", width_, ": ",
                Quoted(reader.text()),
                may_be_decimal ? ". If the comma marks decimals, pass decimal=','" : "");
  }
  for (size_t i = 0; i < width_; ++i) {
    const std::string_view cell = i < cells.size() ? cells[i] : "";
    const size_t column = reader.layout().margin + i + 1;
    if (!IsNumber(cell) && IsMissing(cell)) {
      if (!format_.missing) {
        reader.Fail("column ", column, " is ", cell.empty() ? "empty" : Quoted(cell),
                    ". To read missing values as a number, pass missing=0 or missing=nan");
      }
      Store(*format_.missing, values[i]);
    } else if constexpr (std::is_same_v<T, int64_t>) {
      values[i] = reader.Integer(i);
    } else if (!Store(reader.Real(i), values[i])) {
      reader.Fail("column ", column, " is ", Quoted(cell), ", which ", format_.dtype,
                  " cannot hold");
    }
  }
}

}  // namespace mxnet::io

#include "io/csv_table.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/stream.h"

namespace mxnet::io {
namespace {

// Stores `value` if the type has room for it. A float may round, but not to infinity.
template <class T>
bool Store(double value, T& target) {
  if constexpr (std::is_integral_v<T>) {
    // The bound is a power of two, which a double holds exactly.
    const double bound = std::ldexp(1.0, std::numeric_limits<T>::digits);
    if (!(value >= static_cast<double>(std::numeric_limits<T>::min()) && value < bound)) {
      return false;
    }
    target = static_cast<T>(value);
    return static_cast<double>(target) == value;
  } else {
    target = static_cast<T>(static_cast<ComputeType<T>>(value));
    return std::isfinite(static_cast<ComputeType<T>>(target)) || !std::isfinite(value);
  }
}

// Reads a number such as -12, 0.5 or 1e-3 from `next`, and returns its end; or null for anything
// else. The line's ending, at `end`, stops every loop here.
template <class T>
const char* ReadPlainNumber(const char* next, const char* end, char decimal, T& target) {
  // A double holds these exactly, and integers of as many digits, so one division rounds rightly.
  static constexpr std::array<double, 16> kPowersOfTen = {
      1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const char* const start = next;
  const bool is_negative = *next == '-';
  next += is_negative ? 1 : 0;
  uint64_t digits = 0;
  const auto take_digits = [&] {
    const char* const first = next;
    for (; *next >= '0' && *next <= '9'; ++next) digits = (digits * 10) + (*next - '0');
    return next - first;
  };
  const int64_t whole = take_digits();
  if (whole == 0) return nullptr;
  int64_t fraction = 0;
  if (*next == decimal) {
    ++next;
    fraction = take_digits();
    if (fraction == 0) return nullptr;
  }
  double value = 0;
  if (whole + fraction < std::ssize(kPowersOfTen) && (*next | 0x20) != 'e') {
    value = static_cast<double>(static_cast<int64_t>(digits));
    if (fraction > 0) value /= kPowersOfTen[fraction];
    value = is_negative ? -value : value;
  } else {
    if (decimal != '.' || std::is_integral_v<T>) return nullptr;
    const std::from_chars_result result = std::from_chars(start, end, value);
    if (result.ec != std::errc()) return nullptr;
    next = result.ptr;
  }
  return Store(value, target) ? next : nullptr;
}

// The quick way through a row as a program writes it. False leaves the row to the careful way.
template <class T>
bool ReadPlainRow(const TableReader& reader, std::span<T> values) {
  const char delimiter = reader.layout().delimiter;
  const char decimal = reader.decimal() != 0 ? reader.decimal() : '\x7F';
  if (reader.layout().margin > 0 || decimal == delimiter) return false;
  const char* next = reader.text().data();
  const char* const end = next + reader.text().size();
  for (T& value : values) {
    if (&value != values.data() && (next == end || *next++ != delimiter)) return false;
    while (*next == ' ') ++next;
    next = ReadPlainNumber(next, end, decimal, value);
    if (next == nullptr) return false;
  }
  while (next != end && (*next == delimiter || *next == ' ')) ++next;
  return next == end;
}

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

// A file, or several, whose rows each hold the same number of numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "base/shape.h"
#include "io/text/table.h"

namespace mxnet::io {

struct CsvFormat {
  std::string_view shape_name;  // The parameter that gave `shape`.
  Dims shape;                   // Of a row.
  DType dtype;
  std::optional<double> missing;  // What stands in for a missing value. Otherwise it is an error.
  TableOptions options;
};

class CsvTable {
 public:
  // `paths` is as for ExpandPaths. Each file has a layout of its own.
  CsvTable(const std::string& paths, CsvFormat format);

  // Moves to the next row. False at the end.
  bool Next();
  void Rewind();
  // Writes this row's values to row `row` of `values`, or throws.
  void Read(void* values, int64_t row);

  // That of the current row.
  const TableReader& reader() const { return *reader_; }

 private:
  void Open(size_t file);
  template <class T>
  void ReadCells(T* values);

  CsvFormat format_;
  size_t width_;
  std::vector<std::string> paths_;
  size_t file_ = 0;
  std::unique_ptr<TableReader> reader_;
};

}  // namespace mxnet::io

// A file, or several, whose lines are each a label and then features, as in `+1 qid:7 3:0.5 12:1`.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/stream.h"
#include "io/text/lines.h"

namespace mxnet::io {

// The parts of a csr array that is still growing.
template <class T>
struct GrowingRows {
  std::vector<T> values;
  std::vector<int64_t> columns;
  std::vector<int64_t> starts = {0};

  void Clear() {
    values.clear();
    columns.clear();
    starts.resize(1);
  }
};

struct LibSvmFormat {
  std::string_view shape_name;  // The parameter that gave `width`.
  int64_t width = 0;
};

class LibSvmFile {
 public:
  // `span` counts bytes through all the files, as if they were joined.
  LibSvmFile(std::span<const FileEntry> files, LibSvmFormat format, ByteSpan span = {});

  // Moves to the next line that is neither blank nor a comment. False at the end.
  bool Next();
  void Rewind();
  // Adds this line's features to `rows`, in order of index, and returns its label; or throws.
  // For float and double.
  template <class T>
  T Read(GrowingRows<T>& rows) const;

  // Throws an Error that starts with the file and the line.
  template <class... Parts>
  [[noreturn]] void Fail(const Parts&... parts) const {
    mxnet::Fail(lines_->path(), ", line ", lines_->FindNumberInFile(), ": ", parts...);
  }

 private:
  struct Piece {
    std::string path;
    ByteSpan span;
  };

  template <class T>
  T TakeNumber(const char*& next, const char* end, const char* word) const;
  [[noreturn]] void RefuseNumber(std::string_view word, std::string_view number,
                                 bool is_label) const;
  [[noreturn]] void RefuseIndex(std::string_view word) const;
  template <class T>
  void SortLastRow(GrowingRows<T>& rows) const;

  LibSvmFormat format_;
  std::vector<Piece> pieces_;
  size_t opened_ = 0;  // How many of them this pass has opened.
  std::unique_ptr<LineReader> lines_;
  std::string_view text_;  // From the label up to the comment or the line's ending.
};

}  // namespace mxnet::io

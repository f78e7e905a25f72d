// The lines of a text file, however it was saved: as UTF-8, UTF-16 or UTF-32, with or without a
// byte-order mark, and with LF, CRLF or CR.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace mxnet {
class InputStream;
}

namespace mxnet::io {

// The lines of a file that start after byte `begin`, up to and at byte `end`. With a `begin` of 0,
// the first line too. So spans that meet hold each line once.
struct ByteSpan {
  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();
};

// Holds one block of the file at a time. Its errors name the file.
class LineReader {
 public:
  explicit LineReader(std::string path, ByteSpan span = {});
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader();

  // Gives the next line, without its ending, valid until the next call. False at the end.
  bool Next(std::string_view& line);
  void Rewind();

  const std::string& path() const { return path_; }
  // Of the last line given, from 1 at the start of the span.
  int64_t number() const { return number_; }
  // The same from the start of the file. For errors, since it reads all that precedes the span.
  int64_t FindNumberInFile() const;

 private:
  int64_t FindLineAfter(int64_t offset);
  bool ReadBlock();
  void DetectEncoding(std::string_view start);
  char32_t UnitAt(std::string_view bytes, size_t offset) const;
  void Decode(std::string_view bytes);
  void UnifyEndings(size_t from);

  std::string path_;
  std::unique_ptr<InputStream> stream_;
  ByteSpan span_;
  int64_t first_byte_ = 0;  // Of the span's first line.
  int64_t end_byte_ = span_.end;
  int64_t next_byte_ = 0;
  int unit_bytes_ = 0;  // 1, 2 or 4, once the first block has shown it.
  bool is_big_endian_ = false;
  std::string undecoded_;  // The part of a character that the last block ended in.
  std::string text_;
  size_t position_ = 0;
  bool follows_return_ = false;
  int64_t number_ = 0;
};

// `text` if it is UTF-8, and otherwise what it means in Windows-1252, which includes Latin-1.
std::string AsUtf8(std::string_view text);

// The start of `text` in quotes, for a message.
std::string Quoted(std::string_view text);

}  // namespace mxnet::io

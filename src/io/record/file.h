// RecordIO files: a row of records, each of one or more parts. docs/formats.md has the layout.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace mxnet {
class InputStream;
}

namespace mxnet::io {

// The bytes that stand for `record` in a file. A file is nothing but these, one after another.
std::string EncodeRecord(std::string_view record);

// The bytes are at fault, and not the disk or the network, so a reader may go on past them. The
// message is the cause alone: DescribeRecord gives the words to put before it.
class DamagedRecord : public Error {
 public:
  using Error::Error;
};

// Such as "train.rec: record 3, at byte 8324". Numbers start at 1; one of 0 is left out.
std::string DescribeRecord(std::string_view path, int64_t number, int64_t offset);

// Reads records at any offset, for one thread at a time. Errors other than DamagedRecord name the
// file.
class RecordReader {
 public:
  explicit RecordReader(const std::string& path) : RecordReader(path, path) {}
  RecordReader(const std::string& path, std::string name);
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  ~RecordReader();

  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }

  // Returns the offset of the next record. Throws DamagedRecord unless a whole one starts here.
  int64_t Read(int64_t offset, std::string& record);
  // As Read, for a caller that stops at damage: the error names the file and the record.
  int64_t ReadOrExplain(int64_t offset, std::string& record);

  // Where reading can go on after the damaged record at `offset`; the file's size if nowhere.
  int64_t Resynchronise(int64_t offset);

  // The first place from `offset` on where a sound record starts, or the file's size.
  int64_t FindStart(int64_t offset);

  // The number of the record at `offset`. Slow: it visits every record before that one.
  int64_t NumberAt(int64_t offset);

 private:
  struct Part;

  void ReadBytes(int64_t offset, void* data, int64_t bytes);
  Part ReadPart(int64_t offset, bool is_first);
  int64_t Skip(int64_t offset);
  bool HasMagic(int64_t offset);
  bool LooksLikeStart(int64_t offset);
  bool IsSoundStart(int64_t offset);
  int64_t FindMagic(int64_t offset);
  void RequireNoRecordInside(std::string_view payload, int64_t offset);

  std::string name_;
  std::unique_ptr<InputStream> stream_;
  int64_t size_ = 0;
};

}  // namespace mxnet::io

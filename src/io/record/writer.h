// Writing a RecordIO file from its start.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/stream.h"
#include "base/stream/descriptor.h"

namespace mxnet::io {

// A local file has each record as soon as Write returns, however the program ends. One in S3
// appears on Close. Errors name the file.
class RecordWriter {
 public:
  explicit RecordWriter(const std::string& path);

  // After a failure, a local file is still a row of whole records.
  void Write(std::string_view record);
  void Close();
  // The offset of the next record.
  int64_t position() const { return position_; }

 private:
  void AppendLocally(std::string_view bytes) const;

  std::string path_;
  Descriptor local_;
  std::unique_ptr<OutputStream> upload_;  // Null for a local file.
  int64_t position_ = 0;
};

}  // namespace mxnet::io

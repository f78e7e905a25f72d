#include "io/record/writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <tuple>

#include "io/record/file.h"

namespace mxnet::io {

RecordWriter::RecordWriter(const std::string& path) : path_(NormalPath(path)) {
  Blame(path_, [&] {
    if (IsRemote(path_)) {
      upload_ = OpenForWriting(path_);
      return;
    }
    FindFile(path_);  // It names a scheme that is unknown, such as hdfs.
    local_ = Descriptor::Open(path_, O_WRONLY | O_APPEND | O_CREAT | O_TRUNC, "write");
  });
}

void RecordWriter::Write(std::string_view record) {
  Blame(path_, [&] {
    const std::string bytes = EncodeRecord(record);
    if (upload_ != nullptr) {
      upload_->Write(bytes.data(), bytes.size());
    } else {
      AppendLocally(bytes);
    }
    position_ += std::ssize(bytes);
  });
}

void RecordWriter::AppendLocally(std::string_view bytes) const {
  try {
    local_.Write(bytes);
  } catch (const FileError&) {
    std::ignore = ftruncate(local_.number(), position_);  // A pipe can take nothing back.
    throw;
  }
}

void RecordWriter::Close() {
  Blame(path_, [&] { upload_ != nullptr ? upload_->Commit() : local_.Close(); });
}

}  // namespace mxnet::io

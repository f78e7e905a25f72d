#include <variant>

#include "c_api/results.h"
#include "io/record/file.h"
#include "io/record/writer.h"
#include "mxnet/c_api/io.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

using Writer = io::RecordWriter;

struct Reader {
  explicit Reader(const std::string& path) : file(path) {}

  io::RecordReader file;
  int64_t position = 0;
  std::string record;
};

// What a RecordIOHandle points to. C cannot tell the two apart, so every call does.
using File = std::variant<Reader, Writer>;

template <class Kind>
Kind& FileOf(RecordIOHandle handle) {
  Kind* const file = std::get_if<Kind>(static_cast<File*>(handle));
  RequireArgument(file != nullptr, "the handle is that of a ",
                  std::is_same_v<Kind, Reader> ? "writer" : "reader");
  return *file;
}

}  // namespace

int MXRecordIOWriterCreate(const char* uri, RecordIOHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(uri, out);
    *out = new File(std::in_place_type<Writer>, uri);
  });
}

int MXRecordIOWriterFree(RecordIOHandle handle) {
  return Guard([&] {
    if (handle == nullptr) return;
    auto& writer = FileOf<Writer>(handle);
    const std::unique_ptr<File> owned(static_cast<File*>(handle));
    writer.Close();
  });
}

int MXRecordIOWriterWriteRecord(RecordIOHandle handle, const char* buf, size_t size) {
  return Guard([&] {
    MXNET_NOT_NULL(handle);
    RequireArgument(buf != nullptr || size == 0, "buf is null");
    RequireArgument(std::in_range<int64_t>(size), "size is ", size, ", which no buffer can have");
    FileOf<Writer>(handle).Write({size > 0 ? buf : "", size});
  });
}

int MXRecordIOWriterTell(RecordIOHandle handle, size_t* pos) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, pos);
    *pos = FileOf<Writer>(handle).position();
  });
}

int MXRecordIOReaderCreate(const char* uri, RecordIOHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(uri, out);
    *out = new File(std::in_place_type<Reader>, uri);
  });
}

int MXRecordIOReaderFree(RecordIOHandle handle) {
  return Guard([&] {
    if (handle != nullptr) FileOf<Reader>(handle);
    delete static_cast<File*>(handle);
  });
}

int MXRecordIOReaderReadRecord(RecordIOHandle handle, char const** buf, size_t* size) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, buf, size);
    auto& reader = FileOf<Reader>(handle);
    const bool is_at_end = reader.position == reader.file.size();
    if (!is_at_end) reader.position = reader.file.ReadOrExplain(reader.position, reader.record);
    *buf = is_at_end ? nullptr : reader.record.c_str();
    *size = is_at_end ? 0 : reader.record.size();
  });
}

int MXRecordIOReaderSeek(RecordIOHandle handle, size_t pos) {
  return Guard([&] {
    MXNET_NOT_NULL(handle);
    auto& reader = FileOf<Reader>(handle);
    Require(std::cmp_less_equal(pos, reader.file.size()), reader.file.name(),
            ": cannot seek to byte ", pos, ": the file ends at byte ", reader.file.size());
    reader.position = static_cast<int64_t>(pos);
  });
}

int MXRecordIOReaderTell(RecordIOHandle handle, size_t* pos) {
  return Guard([&] {
    MXNET_NOT_NULL(handle, pos);
    *pos = FileOf<Reader>(handle).position;
  });
}

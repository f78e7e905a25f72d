// docs/formats.md gives the layout.
#include "ndarray/array_file.h"

#include <algorithm>
#include <bit>

#include "base/file.h"
#include "base/stream.h"

namespace mxnet {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr uint64_t kFileMagic = 0x112;
// A record without one of these is from MXNet 0.10 or earlier, and starts with its rank.
constexpr uint32_t kRecordV1 = 0xF993FAC8;
constexpr uint32_t kRecordV2 = 0xF993FAC9;  // Adds the storage type.
constexpr uint32_t kRecordV3 = 0xF993FACA;  // Rank 0 is a scalar, not "no array".

void WriteRecord(ByteWriter& writer, const NDArray& array) {
  const bool is_scalar = array && array.shape().rank() == 0;
  writer.WriteValue(is_scalar ? kRecordV3 : kRecordV2);
  writer.WriteValue(static_cast<int32_t>(StorageType::kDense));
  if (!array) {
    writer.WriteValue<int32_t>(0);
    return;
  }
  writer.WriteValue<int32_t>(array.shape().rank());
  for (const int64_t size : array.shape()) writer.WriteValue(size);
  writer.WriteValue(static_cast<int32_t>(array.context().type));
  writer.WriteValue(array.context().id);
  writer.WriteValue(static_cast<int32_t>(array.dtype()));
  if (!writer.is_remote()) {
    array.Read([&](const Tensor& values) { writer.Write(values.address, values.bytes()); });
    return;
  }
  // A transfer cannot wait inside an engine operation (base/wait.h), so it sends a copy.
  StringWriter copy;
  array.Read([&](const Tensor& values) { copy.Write(values.address, values.bytes()); });
  writer.Write(copy.bytes().data(), std::ssize(copy.bytes()));
}

template <class Size>
Shape ReadDims(ByteReader& reader, int64_t rank) {
  if (rank == -1) return {};
  Require(rank >= 0, "damaged: the rank before byte ", reader.position(), " is ", rank);
  reader.Expect(rank, sizeof(Size), "the shape");
  Dims dims(rank);
  for (int64_t& size : dims) {
    size = reader.ReadValue<Size>("the shape");
    Require(size >= kUnknownDim, "damaged: the size before byte ", reader.position(), " is ", size);
  }
  return dims;
}

// Unknown if the record holds no array, in which case it ends here.
Shape ReadShape(ByteReader& reader) {
  const auto layout = reader.ReadValue<uint32_t>("the record's header");
  if (layout == kRecordV2 || layout == kRecordV3) {
    const auto stype = reader.ReadValue<int32_t>("the storage type");
    Require(stype != 1 && stype != 2, "it is sparse, and sparse arrays are not supported");
    Require(stype == 0, "damaged: the storage type before byte ", reader.position(), " is ", stype);
  }
  const Shape shape = layout >= kRecordV1 && layout <= kRecordV3
                          ? ReadDims<int64_t>(reader, reader.ReadValue<int32_t>("the rank"))
                          : ReadDims<uint32_t>(reader, layout);
  return shape.rank() == 0 && layout != kRecordV3 ? Shape() : shape;
}

NDArray ReadRecord(ByteReader& reader) {
  const Shape shape = ReadShape(reader);
  if (!shape.known()) return {};
  const auto device_type = reader.ReadValue<int32_t>("the context");
  Context::FromCodes(device_type, reader.ReadValue<int32_t>("the context"));  // Only checked.
  const auto code = reader.ReadValue<int32_t>("the dtype");
  const std::optional<DType> dtype = DTypeFromCode(code);
  if (!dtype)
    Fail("the dtype code before byte ", reader.position(), " is ", code, ", an unknown one");
  reader.Expect(shape.size(), ElementSize(*dtype), "the values");
  NDArray array({shape, *dtype}, Context());
  // Nothing else has the array yet, so it is filled outside the engine, where a transfer may wait.
  uint8_t* bytes = nullptr;
  array.Write([&](const Tensor& values) { bytes = static_cast<uint8_t*>(values.address); });
  reader.Read(bytes, array.bytes(), "the values");
  if (*dtype == DType::kBool) {  // Any other byte in a C++ bool is undefined behaviour.
    std::transform(bytes, bytes + array.size(), bytes, [](uint8_t byte) { return byte != 0; });
  }
  return array;
}

void ReadMagic(ByteReader& reader) {
  Require(reader.remaining() > 0, "it is empty; expected MXNet arrays");
  const std::string start =
      reader.ReadString(std::min<int64_t>(reader.remaining(), 8), "the start");
  const std::string_view magic(reinterpret_cast<const char*>(&kFileMagic), sizeof(kFileMagic));
  if (magic.starts_with(start)) return;
  std::string_view hint;
  if (start.starts_with("PK")) hint = " (it is a zip or npz archive)";
  if (start.starts_with("\x93NUMPY")) hint = " (it is a NumPy file)";
  if (start.starts_with("\x1f\x8b")) hint = " (it is compressed with gzip)";
  if (start.starts_with("{")) hint = " (it looks like JSON, perhaps the symbol file)";
  if (start.starts_with("version ")) hint = " (it looks like a Git LFS pointer)";
  Fail("not a file of MXNet arrays", hint);
}

ArrayFile ReadContents(ByteReader reader) {
  ReadMagic(reader);
  reader.ReadValue<uint64_t>("the header");  // Reserved.
  ArrayFile contents;
  const auto count = reader.ReadValue<uint64_t>("the number of arrays");
  reader.Expect(count, sizeof(uint32_t), "the list of arrays");
  for (uint64_t i = 0; i < count; ++i) {
    contents.arrays.push_back(
        Blame(Text("array ", i + 1, " of ", count), [&] { return ReadRecord(reader); }));
  }
  const auto num_names = reader.ReadValue<uint64_t>("the number of names");
  Require(num_names == 0 || num_names == count, "damaged: ", num_names, " names for ", count,
          " arrays");
  for (uint64_t i = 0; i < num_names; ++i) {
    contents.names.push_back(reader.ReadString(reader.ReadValue<uint64_t>("a name"), "a name"));
  }
  return contents;
}

}  // namespace

void SaveArrays(const std::string& path, const ArrayFile& contents) {
  Blame(path, [&] {
    Require(contents.names.empty() || contents.names.size() == contents.arrays.size(),
            contents.names.size(), " names for ", contents.arrays.size(), " arrays");
    AtomicFileWriter writer(path);
    writer.WriteValue(kFileMagic);
    writer.WriteValue<uint64_t>(0);
    writer.WriteValue<uint64_t>(contents.arrays.size());
    for (const NDArray& array : contents.arrays) WriteRecord(writer, array);
    writer.WriteValue<uint64_t>(contents.names.size());
    for (const std::string& name : contents.names) {
      writer.WriteValue<uint64_t>(name.size());
      writer.Write(name.data(), std::ssize(name));
    }
    writer.Commit();
  });
}

ArrayFile LoadArrays(const std::string& path) {
  return Blame(path, [&] { return LoadArrays(*OpenForReading(path)); });
}

ArrayFile LoadArrays(InputStream& file) { return ReadContents(ByteReader::OpenStream(file)); }

ArrayFile LoadArraysFromMemory(std::string_view bytes) {
  return Blame("buffer", [&] { return ReadContents(ByteReader::OpenMemory(bytes)); });
}

std::string EncodeArray(const NDArray& array) {
  StringWriter writer;
  WriteRecord(writer, array);
  return std::move(writer.bytes());
}

NDArray DecodeArray(std::string_view bytes) {
  ByteReader reader = ByteReader::OpenMemory(bytes);
  return Blame("pickled array", [&] { return ReadRecord(reader); });
}

}  // namespace mxnet

// docs/formats.md gives the layout.
#include "ndarray/files/mxnet_file.h"

#include <algorithm>
#include <bit>

#include "base/file.h"
#include "base/gpu.h"
#include "base/limits.h"
#include "base/shape_mode.h"
#include "ndarray/schedule_transfer.h"

namespace mxnet {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr uint64_t kFileMagic = 0x112;
// A record without one of these is from MXNet 0.10 or earlier, and starts with its rank.
constexpr uint32_t kRecordV1 = 0xF993FAC8;
constexpr uint32_t kRecordV2 = 0xF993FAC9;  // Adds the storage type.
constexpr uint32_t kRecordV3 = 0xF993FACA;  // Rank 0 is a scalar, not "no array".

void WriteShape(ByteWriter& writer, const Shape& shape) {
  writer.WriteValue<int32_t>(shape.rank());
  for (const int64_t size : shape) writer.WriteValue(size);
}

void WriteDescription(ByteWriter& writer, const NDArray& array) {
  WriteShape(writer, array.shape());
  writer.WriteValue(static_cast<int32_t>(array.context().type));
  writer.WriteValue(array.context().id);
  writer.WriteValue(static_cast<int32_t>(array.dtype()));
}

void WriteValues(ByteWriter& writer, const Tensor& values) {
  writer.Write(values.address, values.bytes());
}

void WriteParts(ByteWriter& writer, const NDArray& array, const SparseParts& parts) {
  const NDArrays indices =
      parts.indptr ? NDArrays{parts.indptr, parts.indices} : NDArrays{parts.indices};
  WriteShape(writer, parts.values.shape());
  WriteDescription(writer, array);
  for (const NDArray& part : indices) {
    writer.WriteValue(static_cast<int32_t>(part.dtype()));
    WriteShape(writer, part.shape());
  }
  WriteValues(writer, parts.values.tensor());
  for (const NDArray& part : indices) WriteValues(writer, part.tensor());
}

void WriteRecord(ByteWriter& writer, const NDArray& array) {
  // With NumPy's shapes MXNet reads only V3, which is for dense arrays.
  const bool is_numpy =
      array && !array.is_sparse() && (array.shape().rank() == 0 || HasNumpyShapes());
  writer.WriteValue(is_numpy ? kRecordV3 : kRecordV2);
  writer.WriteValue(static_cast<int32_t>(array ? array.stype() : StorageType::kDense));
  if (!array) {
    writer.WriteValue<int32_t>(0);
  } else if (array.is_sparse()) {
    array.ReadParts([&](const SparseParts& parts) { WriteParts(writer, array, parts); });
  } else {
    WriteDescription(writer, array);
    array.Read([&](const Tensor& values) { WriteValues(writer, values); });
  }
}

template <class Size>
Shape ReadDims(ByteReader& reader, int64_t rank) {
  if (rank == -1) return {};
  Require(rank >= 0, "damaged: the rank before byte ", reader.position(), " is ", rank);
  reader.Expect(rank, sizeof(Size), "the shape");
  CheckRank(rank);
  Dims dims(rank);
  for (int64_t& size : dims) {
    size = reader.ReadValue<Size>("the shape");
    Require(size >= kUnknownDim, "damaged: the size before byte ", reader.position(), " is ", size);
  }
  return dims;
}

Shape ReadShape(ByteReader& reader) {
  return ReadDims<int64_t>(reader, reader.ReadValue<int32_t>("the rank"));
}

DType ReadDType(ByteReader& reader) {
  const auto code = reader.ReadValue<int32_t>("the dtype");
  const std::optional<DType> dtype = DTypeFromCode(code);
  if (!dtype)
    Fail("the dtype code before byte ", reader.position(), " is ", code, ", an unknown one");
  return *dtype;
}

// The shape is unknown if the record holds no array, in which case it ends here.
ArraySpec ReadSpec(ByteReader& reader, Context& home) {
  const auto layout = reader.ReadValue<uint32_t>("the record's header");
  int32_t stype = 0;
  if (layout == kRecordV2 || layout == kRecordV3) {
    stype = reader.ReadValue<int32_t>("the storage type");
    Require(stype >= 0 && stype <= 2, "damaged: the storage type before byte ", reader.position(),
            " is ", stype);
  }
  // The shape of the stored values. MXNet writes it before it waits for the array, so it may be
  // out of date. The number of indices is not.
  if (stype != 0) ReadShape(reader);
  const Shape shape = layout >= kRecordV1 && layout <= kRecordV3
                          ? ReadShape(reader)
                          : ReadDims<uint32_t>(reader, layout);
  if (!shape.known() || (shape.rank() == 0 && layout != kRecordV3)) return {};
  const auto device_type = reader.ReadValue<int32_t>("the context");
  home = Context::FromCodes(device_type, reader.ReadValue<int32_t>("the context"));
  return {shape, ReadDType(reader), static_cast<StorageType>(stype)};
}

void ReadValues(ByteReader& reader, const Tensor& target, std::string_view what) {
  auto* const bytes = static_cast<uint8_t*>(target.address);
  reader.Read(bytes, target.bytes(), what);
  if (target.dtype == DType::kBool) {  // Any other byte in a C++ bool is undefined behaviour.
    std::transform(bytes, bytes + target.bytes(), bytes, [](uint8_t byte) { return byte != 0; });
  }
}

NDArray ReadDense(ByteReader& reader, const ArraySpec& spec) {
  reader.Expect(spec.shape.size(), ElementSize(spec.dtype), "the values");
  NDArray array(spec, Context());
  // Nothing else has the array yet, so it is filled outside the engine, where a transfer may wait.
  Tensor values;
  array.Write([&](const Tensor& target) { values = target; });
  ReadValues(reader, values, "the values");
  return array;
}

ArraySpec ReadIndexSpec(ByteReader& reader) {
  const DType dtype = ReadDType(reader);
  const Shape shape = ReadShape(reader);
  Require(shape.known() && shape.rank() == 1, "damaged: the indices before byte ",
          reader.position(), " have the shape ", shape);
  return {shape, dtype};
}

NDArray ReadPart(ByteReader& reader, const ArraySpec& spec, std::string_view what) {
  reader.Expect(spec.shape.size(), ElementSize(spec.dtype), what);
  NDArray part = Temporary(spec, Context());
  ReadValues(reader, part.tensor(), what);
  return part;
}

SparseParts ReadParts(ByteReader& reader, const ArraySpec& spec) {
  const bool is_csr = spec.stype == StorageType::kCsr;
  const ArraySpec indptr = is_csr ? ReadIndexSpec(reader) : ArraySpec();
  const ArraySpec indices = ReadIndexSpec(reader);
  Shape stored = is_csr ? indices.shape : spec.shape;
  stored[0] = indices.shape[0];
  SparseParts parts;
  parts.values = ReadPart(reader, {stored, spec.dtype}, "the values");
  if (is_csr) parts.indptr = ReadPart(reader, indptr, "indptr");
  parts.indices = ReadPart(reader, indices, "the indices");
  return parts;
}

// The parts of a sparse array are judged later, so that an error can give the array's name.
struct Record {
  NDArray Finish(IndexOrder order) const {
    if (parts.values) StoreFromFile(array, parts, order);
    const bool returns_to_gpu =
        home.type == DeviceType::kGpu && home.id < NumGpus() && !gpu::IsForked();
    if (!returns_to_gpu) return array;
    NDArray on_gpu(array.spec(), home);
    ScheduleTransfer(array, on_gpu);
    return on_gpu;
  }

  NDArray array;
  Context home;  // Where it was when it was saved.
  SparseParts parts;
};

Record ReadRecord(ByteReader& reader) {
  Context home;
  const ArraySpec spec = ReadSpec(reader, home);
  if (!spec.shape.known()) return {};
  if (!spec.is_sparse()) return {ReadDense(reader, spec), home};
  return {NDArray(spec, Context()), home, ReadParts(reader, spec)};
}

void ReadMagic(ByteReader& reader) {
  Require(reader.remaining() > 0, "it is empty; expected MXNet arrays");
  const std::string start =
      reader.ReadString(std::min<int64_t>(reader.remaining(), 8), "the start");
  const std::string_view magic(reinterpret_cast<const char*>(&kFileMagic), sizeof(kFileMagic));
  if (magic.starts_with(start)) return;
  std::string_view hint;
  if (start.starts_with("\x1f\x8b")) hint = " (it is compressed with gzip)";
  if (start.starts_with("{")) hint = " (it looks like JSON, perhaps the symbol file)";
  if (start.starts_with("version ")) hint = " (it looks like a Git LFS pointer)";
  Fail("not a file of MXNet arrays", hint);
}

}  // namespace

ArrayFile LoadMxnetFile(InputStream& file, IndexOrder order) {
  ByteReader reader = ByteReader::OpenStream(file);
  ReadMagic(reader);
  reader.ReadValue<uint64_t>("the header");  // Reserved.
  ArrayFile contents;
  const auto count = reader.ReadValue<uint64_t>("the number of arrays");
  reader.Expect(count, sizeof(uint32_t), "the list of arrays");
  const auto place = [&](uint64_t i) { return Text("array ", i + 1, " of ", count); };
  std::vector<Record> records;
  while (records.size() < count) {  // Without a reserve: the count may be damaged.
    records.push_back(Blame(place(records.size()), [&] { return ReadRecord(reader); }));
  }
  const auto num_names = reader.ReadValue<uint64_t>("the number of names");
  Require(num_names == 0 || num_names == count, "damaged: ", num_names, " names for ", count,
          " arrays");
  for (uint64_t i = 0; i < num_names; ++i) {
    contents.names.push_back(reader.ReadString(reader.ReadValue<uint64_t>("a name"), "a name"));
  }
  for (uint64_t i = 0; i < count; ++i) {
    const std::string label = num_names == 0 ? place(i) : Text("array '", contents.names[i], "'");
    contents.arrays.push_back(Blame(label, [&] { return records[i].Finish(order); }));
  }
  return contents;
}

void SaveMxnetFile(const std::string& path, const ArrayFile& contents) {
  AtomicFileWriter writer(path);
  writer.WriteValue(kFileMagic);
  writer.WriteValue<uint64_t>(0);
  writer.WriteValue<uint64_t>(contents.arrays.size());
  for (const NDArray& array : contents.arrays) {
    if (writer.is_remote()) {
      // A transfer cannot wait inside an engine operation (base/wait.h), so it sends a copy.
      const std::string record = EncodeArray(array);
      writer.Write(record.data(), std::ssize(record));
    } else {
      WriteRecord(writer, array);
    }
  }
  writer.WriteValue<uint64_t>(contents.names.size());
  for (const std::string& name : contents.names) {
    writer.WriteValue<uint64_t>(name.size());
    writer.Write(name.data(), std::ssize(name));
  }
  writer.Commit();
}

std::string EncodeArray(const NDArray& array) {
  StringWriter writer;
  WriteRecord(writer, array);
  return std::move(writer.bytes());
}

NDArray DecodeArray(std::string_view bytes, IndexOrder order) {
  ByteReader reader = ByteReader::OpenMemory(bytes);
  return Blame("pickled array", [&] { return ReadRecord(reader).Finish(order); });
}

}  // namespace mxnet

// RecordIO, for mxnet.recordio.
#include <nanobind/stl/string_view.h>

#include "bindings.h"
#include "borrowed_bytes.h"
#include "io/record/file.h"
#include "io/record/index.h"
#include "io/text/number.h"
#include "waiting.h"

namespace mxnet::python {
namespace {

using io::RecordReader;

// The record, and the offset of the next one.
nb::tuple ReadRecord(RecordReader& reader, int64_t offset) {
  std::string record;
  int64_t end = 0;
  AwaitFile(reader.name(), [&] { end = reader.ReadOrExplain(offset, record); });
  return nb::make_tuple(nb::bytes(record.data(), record.size()), end);
}

nb::object ToKey(std::string_view text, const nb::callable& key_type) {
  const nb::object decoded =
      nb::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape"));
  if (!decoded.is_valid()) throw nb::python_error();
  try {
    return key_type(decoded);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    // Spreadsheets and numpy.savetxt write 12 as 12.0 or 1.2e+01.
    const std::optional<io::Numeral> numeral = io::ReadNumeral(text, false);
    const auto whole = numeral && !numeral->unsure ? io::ToInteger(numeral->plain) : std::nullopt;
    if (whole && Text(*whole) != text) return ToKey(Text(*whole), key_type);
    Fail("key_type does not take the key '", text, "': ", nb::str(error.value()).c_str());
  }
}

// Where reading can go on, or None if the record at `offset` is sound.
nb::object FindEndOfDamage(RecordReader& reader, int64_t offset) {
  std::string record;
  int64_t next = -1;
  AwaitFile(reader.name(), [&] {
    try {
      reader.Read(offset, record);
    } catch (const io::DamagedRecord&) {
      next = reader.Resynchronise(offset);
    }
  });
  return next < 0 ? nb::none() : nb::cast(next);
}

// The keys in the file's order, and a dict of their offsets.
nb::tuple ReadIndex(const nb::bytes& path, const nb::callable& key_type) {
  nb::list keys;
  nb::dict offsets;
  io::ReadRecordIndex(FromBytes(path), [&](std::string_view text, int64_t offset) {
    const nb::object key = ToKey(text, key_type);
    keys.append(key);
    offsets[key] = offset;
  });
  return nb::make_tuple(keys, offsets);
}

}  // namespace

void BindRecords(nb::module_& module) {
  nb::class_<RecordReader>(module, "RecordReader")
      .def("__init__",
           [](RecordReader* self, const nb::bytes& path, const nb::bytes& name) {
             new (self) RecordReader(FromBytes(path), FromBytes(name));
           })
      .def_prop_ro("size", &RecordReader::size)
      .def("read", &ReadRecord)
      .def("find_end_of_damage", &FindEndOfDamage);
  module.def("encode_record", [](nb::handle record) {
    const std::string bytes = io::EncodeRecord(BorrowedBytes(record, PyBUF_SIMPLE).text());
    return nb::bytes(bytes.data(), bytes.size());
  });
  module.def("read_record_index", &ReadIndex);
}

}  // namespace mxnet::python

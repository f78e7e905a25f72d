// Files of arrays: MXNet's own, and those of safetensors and NumPy.
#include <libdeflate.h>

#include <algorithm>

#include "base/file.h"
#include "ndarray/files/array_file.h"
#include "target.h"

namespace mxnet::fuzz {
namespace {

// A sparse array can claim any number of empty rows, and only what uses it takes memory for them.
bool IsSmall(const NDArray& array) {
  return !array || array.stype() != StorageType::kCsr || array.shape()[0] < 1 << 16;
}

void CheckSaving(const ArrayFile& contents, std::string_view name) {
  if (!std::ranges::all_of(contents.arrays, IsSmall)) return;
  for (const NDArray& array : contents.arrays) {
    if (!array || !array.is_sparse()) continue;
    array.ReadParts([&](const SparseParts& parts) { CheckFormat(array.spec(), parts); });
  }
  const std::string path = ScratchPath(name);
  SaveArrays(path, contents);
  const ArrayFile again = LoadArrays(path);
  Check(again.names == contents.names, "saving and loading changes the names");
  for (size_t i = 0; i < contents.arrays.size(); ++i) {
    Check(EncodeArray(again.arrays.at(i)) == EncodeArray(contents.arrays[i]),
          "saving and loading changes array ", i);
  }
}

bool ReadArrays(std::string_view file, std::string_view saved_as) {
  ArrayFile contents;
  const auto load = [&](IndexOrder order) {
    return Accepts([&] { contents = LoadArraysFromMemory(file, order); });
  };
  if (!load(IndexOrder::kSort)) return false;
  CheckSaving(contents, saved_as);
  load(IndexOrder::kRequire);
  return true;
}

bool ReadParams(std::string_view file) { return ReadArrays(file, "saved.params"); }

template <class... Values>
void WriteValues(StringWriter& writer, Values... values) {
  (writer.WriteValue(values), ...);
}

// Of members that are each a line with a name, and then the contents.
std::string Zipped(std::string_view members) {
  StringWriter archive;
  StringWriter directory;
  for (const std::string_view member : Split(members, kNextFile)) {
    const std::string_view name = member.substr(0, member.find('\n'));
    const std::string_view contents = member.substr(std::min(name.size() + 1, member.size()));
    const auto size = static_cast<uint32_t>(contents.size());
    const auto describe = [&](StringWriter& writer) {
      WriteValues(writer, uint64_t{20}, uint16_t{0}, libdeflate_crc32(0, contents.data(), size),
                  size, size, static_cast<uint16_t>(name.size()), uint16_t{0});
    };
    directory.bytes() += "PK\1\2\24\3";
    describe(directory);
    WriteValues(directory, uint16_t{0}, uint64_t{0}, static_cast<uint32_t>(archive.bytes().size()));
    directory.bytes() += name;
    archive.bytes() += "PK\3\4";
    describe(archive);
    archive.bytes().append(name).append(contents);
  }
  const auto start = static_cast<uint32_t>(archive.bytes().size());
  archive.bytes() += directory.bytes() + "PK\5\6";
  WriteValues(archive, uint64_t{0}, static_cast<uint32_t>(directory.bytes().size()), start,
              uint16_t{0});
  return archive.bytes();
}

// Lengths and checksums would stop most changes at the door. So beside whole files, an input may be
// the members of an archive, or a line with a safetensors header and then the values.
bool ReadForeignArrays(std::string_view input) {
  std::string file(input);
  if (input.starts_with(kNextFile)) {
    file = Zipped(input.substr(kNextFile.size()));
  } else if (const uint64_t end = input.find('\n'); input.starts_with('{') && end != input.npos) {
    file.erase(end, 1).insert(0, reinterpret_cast<const char*>(&end), sizeof(end));
  }
  return ReadArrays(file, "saved.safetensors");
}

[[maybe_unused]] const bool kParams = Register({"params", ReadParams});
[[maybe_unused]] const bool kForeign = Register({"foreign_arrays", ReadForeignArrays});

}  // namespace
}  // namespace mxnet::fuzz

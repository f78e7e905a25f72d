// docs/formats.md gives the layout, and how lists and sparse arrays are put in it.
#include "ndarray/files/safetensors_file.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "base/parse.h"
#include "ndarray/files/safetensors_header.h"

namespace mxnet {
namespace {

constexpr std::string_view kExtension = ".safetensors";
constexpr std::string_view kOwnKeys = "mxweave.";
constexpr const char* kVersionKey = "mxweave.version";
constexpr const char* kListKey = "mxweave.list";
constexpr std::string_view kStypeKey = "mxweave.stype.";
constexpr std::string_view kVersion = "1";
constexpr std::string_view kFirstMember = "/shape";

std::vector<std::string> MemberNames(const std::string& name, const NDArray& array) {
  if (!array.is_sparse()) return {name};
  std::vector<std::string> names = {Text(name, kFirstMember), name + "/data", name + "/indices"};
  if (array.stype() == StorageType::kCsr) names.push_back(name + "/indptr");
  return names;
}

// In the order of MemberNames.
std::vector<NDArray> Members(const NDArray& array) {
  if (!array.is_sparse()) return {array};
  const NDArray shape({{array.shape().rank()}, DType::kInt64}, Context());
  shape.Write(
      [&](const Tensor& sizes) { std::ranges::copy(array.shape(), sizes.data<int64_t>()); });
  std::vector<NDArray> members = {shape, array.CopyOfPart(&SparseParts::values),
                                  array.CopyOfPart(&SparseParts::indices)};
  if (array.stype() == StorageType::kCsr) members.push_back(array.CopyOfPart(&SparseParts::indptr));
  return members;
}

std::string NameOf(const ArrayFile& contents, size_t index) {
  return contents.names.empty() ? NumberedName(index) : contents.names[index];
}

// The widest elements go first, so that every array is aligned without any gap.
void PlaceEntries(SafetensorsHeader& header) {
  uint64_t end = 0;
  for (const int64_t size : {8, 4, 2, 1}) {
    for (SafetensorsHeader::Entry& entry : header.entries) {
      if (entry.type->size != size) continue;
      entry.begin = end;
      entry.end = end += entry.shape.size() * size;
    }
  }
}

void WriteValues(ByteWriter& writer, const NDArray& array) {
  // A transfer cannot wait inside an engine operation (base/wait.h), so it sends a copy.
  StringWriter copy;
  ByteWriter& target = writer.is_remote() ? copy : writer;
  array.Read([&](const Tensor& values) { target.Write(values.address, values.bytes()); });
  if (writer.is_remote()) writer.Write(copy.bytes().data(), std::ssize(copy.bytes()));
}

// Puts each sparse array that the metadata names in the place of its members.
ArrayFile WithSparseArrays(const ArrayFile& flat, const Metadata& metadata, IndexOrder order) {
  std::map<std::string, NDArray> unused;
  for (size_t i = 0; i < flat.names.size(); ++i) unused[flat.names[i]] = flat.arrays[i];
  std::map<std::string, std::pair<std::string, NDArray>> by_first_member;
  for (const auto& [key, stype] : metadata) {
    if (!key.starts_with(kStypeKey)) continue;
    const std::string name = key.substr(kStypeKey.size());
    const auto take = [&](std::string_view part) {
      auto member = unused.extract(Text(name, "/", part));
      Require(!member.empty(), name, "/", part, " is missing");
      return member.mapped();
    };
    const NDArray array = Blame(Text("array '", name, "'"), [&] {
      Require(stype == "csr" || stype == "row_sparse", "the storage type '", stype, "' is unknown");
      return SparseFromMembers(stype == "csr" ? StorageType::kCsr : StorageType::kRowSparse, take,
                               order);
    });
    by_first_member[Text(name, kFirstMember)] = {name, array};
  }
  ArrayFile contents;
  for (const std::string& name : flat.names) {
    if (const auto sparse = by_first_member.find(name); sparse != by_first_member.end()) {
      Require(!unused.contains(sparse->second.first), "damaged: array '", sparse->second.first,
              "' is both dense and sparse");
      contents.names.push_back(sparse->second.first);
      contents.arrays.push_back(sparse->second.second);
    } else if (const auto dense = unused.find(name); dense != unused.end()) {
      contents.names.push_back(name);
      contents.arrays.push_back(dense->second);
    }
  }
  return contents;
}

}  // namespace

bool HasSafetensorsExtension(std::string_view path) {
  return LowerCase(path).ends_with(kExtension);
}

// The format has no magic number, only a length and then a brace. A length of 274 is even MXNet's
// magic number, which zeros follow.
bool IsSafetensors(std::string_view start) {
  if (start.size() < 10 || start[9] == '\0') return false;
  const bool is_short = start.substr(4, 4).find_first_not_of('\0') == std::string_view::npos;
  const bool is_text = std::ranges::all_of(start.substr(0, 8), [](unsigned char letter) {
    return std::isprint(letter) != 0 || std::isspace(letter) != 0;
  });
  return start[8] == '{' ? !is_text : is_short && start[8] == ' ';
}

ArrayFile LoadSafetensors(InputStream& file, IndexOrder order) {
  ByteReader reader = ByteReader::OpenStream(file);
  const SafetensorsHeader header = ReadSafetensorsHeader(reader);
  const auto version = header.metadata.find(kVersionKey);
  const bool has_own_keys = version != header.metadata.end();
  if (has_own_keys && version->second != kVersion) {
    Fail("its ", kVersionKey, " is ", version->second, ", and this release reads ", kVersion);
  }
  ArrayFile contents = {std::vector<NDArray>(header.entries.size())};
  for (const SafetensorsHeader::Entry& entry : header.entries) contents.names.push_back(entry.name);
  for (const size_t index : header.ByOffset()) {
    const SafetensorsHeader::Entry& entry = header.entries[index];
    contents.arrays[index] = Blame(Text("array '", entry.name, "'"), [&] {
      return ReadForeignValues(reader, *entry.type, entry.shape);
    });
  }
  if (!has_own_keys) return contents;
  contents = WithSparseArrays(contents, header.metadata, order);
  if (header.metadata.contains(kListKey)) DropNumberedNames(contents);
  return contents;
}

Metadata LoadSafetensorsMetadata(InputStream& file) {
  ByteReader probe = ByteReader::OpenStream(file);
  if (!IsSafetensors(probe.ReadString(std::min<int64_t>(probe.remaining(), 10), "the start"))) {
    return {};
  }
  ByteReader reader = ByteReader::OpenStream(file);
  Metadata metadata = ReadSafetensorsHeader(reader).metadata;
  std::erase_if(metadata, [](const auto& item) { return item.first.starts_with(kOwnKeys); });
  return metadata;
}

std::string ObstacleToSafetensors(const ArrayFile& contents) {
  std::set<std::string> taken;
  for (size_t i = 0; i < contents.arrays.size(); ++i) {
    const NDArray& array = contents.arrays[i];
    const std::string name = NameOf(contents, i);
    if (!array) return Text("array ", i + 1, " has no values");
    if (!IsSafetensorsName(name))
      return Text("the name of array ", i + 1, " is reserved or not UTF-8");
    std::vector<std::string> names = MemberNames(name, array);
    if (array.is_sparse()) names.push_back(name);
    for (const std::string& one : names) {
      if (!taken.insert(one).second) return Text("the name '", one, "' is needed twice");
    }
  }
  return {};
}

void SaveSafetensors(const std::string& path, const ArrayFile& contents, Metadata metadata) {
  const std::string obstacle = ObstacleToSafetensors(contents);
  Require(obstacle.empty(), "safetensors cannot hold these arrays, since ", obstacle);
  for (const auto& [key, value] : metadata) {
    Require(!key.starts_with(kOwnKeys), "the metadata's key '", key, "' is reserved");
  }
  const size_t given_keys = metadata.size();
  if (contents.names.empty() && !contents.arrays.empty()) metadata[kListKey] = "true";
  SafetensorsHeader header;
  std::vector<NDArray> members;
  for (size_t i = 0; i < contents.arrays.size(); ++i) {
    const NDArray& array = contents.arrays[i];
    const std::string name = NameOf(contents, i);
    if (array.is_sparse()) metadata[Text(kStypeKey, name)] = Text(array.stype());
    for (NDArray& member : Members(array)) members.push_back(std::move(member));
    for (std::string& member_name : MemberNames(name, array)) {
      const NDArray& member = members[header.entries.size()];
      header.entries.push_back({std::move(member_name),
                                &SafetensorsType(SafetensorsName(member.dtype())), member.shape()});
    }
  }
  if (metadata.size() > given_keys) metadata[kVersionKey] = kVersion;
  header.metadata = std::move(metadata);
  PlaceEntries(header);

  const std::string text = EncodeSafetensorsHeader(header);
  AtomicFileWriter writer(path);
  writer.Write(text.data(), std::ssize(text));
  for (const size_t index : header.ByOffset()) WriteValues(writer, members[index]);
  writer.Commit();
}

}  // namespace mxnet

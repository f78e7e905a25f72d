#include "ndarray/files/zip_archive.h"

#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/limits.h"
#include "base/settings.h"
#include "base/stream.h"

namespace mxnet {
namespace {

constexpr std::string_view kMemberMagic = "PK\x03\x04";
constexpr std::string_view kEntryMagic = "PK\x01\x02";
constexpr std::string_view kEndMagic = "PK\x05\x06";
constexpr std::string_view kEnd64Magic = "PK\x06\x06";
constexpr std::string_view kLocator64Magic = "PK\x06\x07";
constexpr uint64_t kMemberHeaderSize = 30;
constexpr uint64_t kEntrySize = 46;
constexpr uint64_t kEndSize = 22;
constexpr uint64_t kEnd64Size = 56;
constexpr uint64_t kLocator64Size = 20;
constexpr uint64_t kLongestComment = 0xFFFF;
constexpr uint32_t kSeeZip64 = 0xFFFFFFFF;
constexpr uint16_t kZip64Field = 1;
constexpr uint16_t kEncrypted = 1;
constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;
constexpr uint64_t kBestDeflateRatio = 1032;

template <class T>
T Field(std::string_view record, size_t offset) {
  Require(offset + sizeof(T) <= record.size(), "the zip archive's directory is damaged");
  T value{};
  std::memcpy(&value, &record[offset], sizeof(value));
  return value;
}

void RequireInside(const InputStream& file, uint64_t offset, uint64_t bytes) {
  const auto size = static_cast<uint64_t>(file.size());
  Require(offset <= size && bytes <= size - offset, "cut short or damaged: ", bytes,
          " bytes at byte ", offset, " would run past the end, at byte ", size);
}

void ReadInto(InputStream& file, uint64_t offset, char* target, uint64_t bytes) {
  file.Seek(offset);
  Require(file.Read(target, bytes) == bytes, "it was cut short while it was being read");
}

std::string ReadAt(InputStream& file, uint64_t offset, uint64_t bytes) {
  RequireInside(file, offset, bytes);
  std::string record(bytes, '\0');
  ReadInto(file, offset, record.data(), bytes);
  return record;
}

std::string ReadDirectory(InputStream& file) {
  const uint64_t length =
      std::min<uint64_t>(file.size(), kLocator64Size + kEndSize + kLongestComment);
  const std::string tail = ReadAt(file, file.size() - length, length);
  const size_t end = length < kEndSize ? tail.npos : tail.rfind(kEndMagic, length - kEndSize);
  Require(end != tail.npos, "cut short or damaged: the zip archive has no directory at its end");
  if (end < kLocator64Size || !tail.substr(end - kLocator64Size).starts_with(kLocator64Magic)) {
    return ReadAt(file, Field<uint32_t>(tail, end + 16), Field<uint32_t>(tail, end + 12));
  }
  const std::string end64 =
      ReadAt(file, Field<uint64_t>(tail, end - kLocator64Size + 8), kEnd64Size);
  Require(end64.starts_with(kEnd64Magic), "the zip archive's directory is damaged");
  return ReadAt(file, Field<uint64_t>(end64, 48), Field<uint64_t>(end64, 40));
}

void TakeZip64Sizes(std::string_view extras, ZipMember& member) {
  for (size_t at = 0; at + 4 <= extras.size(); at += 4 + Field<uint16_t>(extras, at + 2)) {
    if (Field<uint16_t>(extras, at) != kZip64Field) continue;
    size_t next = at + 4;
    for (uint64_t* const value : {&member.size, &member.packed_size, &member.offset}) {
      if (*value != kSeeZip64) continue;
      *value = Field<uint64_t>(extras, next);
      next += sizeof(uint64_t);
    }
    return;
  }
}

ZipMember TakeEntry(std::string_view& directory) {
  const size_t name_size = Field<uint16_t>(directory, 28);
  const size_t extras_size = Field<uint16_t>(directory, 30);
  const size_t whole = kEntrySize + name_size + extras_size + Field<uint16_t>(directory, 32);
  Require(directory.starts_with(kEntryMagic) && whole <= directory.size(),
          "the zip archive's directory is damaged");
  ZipMember member = {.name = std::string(directory.substr(kEntrySize, name_size)),
                      .flags = Field<uint16_t>(directory, 8),
                      .method = Field<uint16_t>(directory, 10),
                      .crc32 = Field<uint32_t>(directory, 16),
                      .size = Field<uint32_t>(directory, 24),
                      .packed_size = Field<uint32_t>(directory, 20),
                      .offset = Field<uint32_t>(directory, 42)};
  TakeZip64Sizes(directory.substr(kEntrySize + name_size, extras_size), member);
  directory.remove_prefix(whole);
  return member;
}

// Members that shared their bytes could make a small file fill any memory.
void RequireApart(const InputStream& file, std::vector<ZipMember> members) {
  std::ranges::sort(members, {}, &ZipMember::offset);
  uint64_t end = 0;
  for (const ZipMember& member : members) {
    Blame(member.name, [&] {
      RequireInside(file, member.offset, member.packed_size);
      Require(member.offset >= end, "damaged: it overlaps another member");
    });
    end = member.offset + kMemberHeaderSize + member.packed_size;
  }
}

void LimitInflation(const InputStream& file, const std::vector<ZipMember>& members) {
  constexpr double kMebibyte = 1 << 20;
  double bytes = 0;  // Cannot overflow.
  for (const ZipMember& member : members) bytes += static_cast<double>(member.size);
  const int64_t limit = GetSetting(Setting::kNpzMebibytes);
  Require(bytes / kMebibyte <= static_cast<double>(limit) ||
              bytes / kOrdinaryInflation <= static_cast<double>(file.size()),
          "its ", file.size(), " bytes claim to hold ", static_cast<int64_t>(bytes / kMebibyte),
          " MiB; the limit is ", kOrdinaryInflation, " times as many, or the ", limit,
          " MiB that MXNET_NPZ_MAX_INFLATED_MB allows");
}

uint64_t OffsetOfContents(InputStream& file, const ZipMember& member) {
  const std::string header = ReadAt(file, member.offset, kMemberHeaderSize + member.name.size());
  Require(header.starts_with(kMemberMagic) && header.ends_with(member.name),
          "damaged: it is not where the archive's directory says");
  return member.offset + kMemberHeaderSize + Field<uint16_t>(header, 26) +
         Field<uint16_t>(header, 28);
}

void Inflate(std::string_view packed, char* target, uint64_t size) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (inflater == nullptr) throw std::bad_alloc();
  Require(libdeflate_deflate_decompress(inflater.get(), packed.data(), packed.size(), target, size,
                                        nullptr) == LIBDEFLATE_SUCCESS,
          "damaged: it cannot be decompressed");
}

}  // namespace

bool IsZipArchive(std::string_view start) {
  return start.starts_with(kMemberMagic) || start.starts_with(kEndMagic);
}

std::vector<ZipMember> ListZipMembers(InputStream& file) {
  const std::string directory = ReadDirectory(file);
  std::vector<ZipMember> members;
  for (std::string_view rest = directory; !rest.empty();) members.push_back(TakeEntry(rest));
  Require(!members.empty() || ReadAt(file, 0, kMemberMagic.size()) != kMemberMagic,
          "the zip archive's directory is damaged");
  RequireApart(file, members);
  LimitInflation(file, members);
  return members;
}

std::unique_ptr<char[]> ReadZipMember(InputStream& file, const ZipMember& member) {
  Require((member.flags & kEncrypted) == 0, "it is encrypted");
  const bool is_stored = member.method == kStored;
  Require(is_stored || member.method == kDeflated, "it is compressed by zip's method ",
          member.method, "; expected it to be stored or deflated");
  Require(is_stored ? member.size == member.packed_size
                    : member.size / kBestDeflateRatio <= member.packed_size,
          "damaged: its ", member.packed_size, " bytes cannot hold the ", member.size,
          " that it claims");
  const uint64_t offset = OffsetOfContents(file, member);
  RequireInside(file, offset, member.packed_size);
  // Left uninitialised, so that it takes only the memory that the data really fills.
  auto contents = std::make_unique_for_overwrite<char[]>(member.size);
  if (is_stored) {
    ReadInto(file, offset, contents.get(), member.size);
  } else {
    Inflate(ReadAt(file, offset, member.packed_size), contents.get(), member.size);
  }
  Require(libdeflate_crc32(0, contents.get(), member.size) == member.crc32,
          "damaged: it fails its checksum");
  return contents;
}

}  // namespace mxnet

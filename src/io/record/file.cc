#include "io/record/file.h"

#include <dmlc/memory_io.h>
#include <dmlc/recordio.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/stream.h"

// dmlc-core writes the records. Its reader is not used, because it allocates whatever length the
// file claims, and can neither tell what is wrong with a record nor go on after it.

namespace mxnet::io {
namespace {

using Format = dmlc::RecordIOWriter;

constexpr uint32_t kMagic = Format::kMagic;
constexpr int64_t kWord = sizeof(kMagic);
constexpr int64_t kPartHeader = 2 * kWord;
constexpr int64_t kRecordLimit = int64_t{1} << 29;

enum PartFlag : uint8_t { kWhole, kFirst, kMiddle, kLast };

int64_t RoundUpToWord(int64_t bytes) { return (bytes + kWord - 1) / kWord * kWord; }

std::string_view MagicBytes() { return {reinterpret_cast<const char*>(&kMagic), kWord}; }

// Has no early exit, so that it is vectorised: every payload passes through here.
bool HasAlignedMagic(std::string_view bytes) {
  uint32_t matches = 0;
  for (size_t i = 0; i < bytes.size() / kWord; ++i) {
    uint32_t word = 0;
    std::memcpy(&word, bytes.data() + i * kWord, kWord);
    matches += word == kMagic ? 1 : 0;
  }
  return matches != 0;
}

template <class... Parts>
void RequireSound(bool condition, const Parts&... cause) {
  if (!condition) throw DamagedRecord(Text(cause...));
}

}  // namespace

std::string EncodeRecord(std::string_view record) {
  Require(std::ssize(record) < kRecordLimit, "a record must be under 512 MiB; this one has ",
          record.size(), " bytes");
  std::string bytes;
  bytes.reserve(kPartHeader + RoundUpToWord(std::ssize(record)));
  dmlc::MemoryStringStream stream(&bytes);
  Format(&stream).WriteRecord(record.data(), record.size());
  return bytes;
}

std::string DescribeRecord(std::string_view path, int64_t number, int64_t offset) {
  return number > 0 ? Text(path, ": record ", number, ", at byte ", offset)
                    : Text(path, ": the record at byte ", offset);
}

struct RecordReader::Part {
  int64_t payload = 0;  // An offset, as is `end`.
  int64_t length = 0;
  int64_t end = 0;
  bool is_last = false;
};

RecordReader::RecordReader(const std::string& path, std::string name)
    : name_(std::move(name)),
      stream_(Blame(name_, [&] { return OpenForReading(path); })),
      size_(stream_->size()) {}

RecordReader::~RecordReader() = default;

void RecordReader::ReadBytes(int64_t offset, void* data, int64_t bytes) {
  Blame(name_, [&] {
    stream_->Seek(offset);
    Require(stream_->Read(data, bytes) == static_cast<size_t>(bytes),
            "the file shrank while it was being read");
  });
}

RecordReader::Part RecordReader::ReadPart(int64_t offset, bool is_first) {
  RequireSound(offset >= 0, "no record can start there");
  RequireSound(offset <= size_ - kPartHeader,
               offset == 0 ? "cut short, or not a RecordIO file" : "cut short",
               ": the file ends at byte ", size_);
  std::array<uint32_t, 2> words{};
  ReadBytes(offset, words.data(), kPartHeader);
  RequireSound(words[0] == kMagic,
               offset == 0 ? "damaged, or not a RecordIO file: it does not start with"
               : is_first  ? "damaged: it does not start with"
                           : "damaged: one of its parts does not start with",
               " RecordIO's magic number");
  const uint32_t flag = Format::DecodeFlag(words[1]);
  RequireSound(flag <= kLast, "damaged: it has the unknown flag ", flag);
  RequireSound((flag <= kFirst) == is_first, "damaged: its ", is_first ? "first" : "last",
               " part is missing");
  Part part{.payload = offset + kPartHeader,
            .length = Format::DecodeLength(words[1]),
            .is_last = flag == kWhole || flag == kLast};
  part.end = part.payload + RoundUpToWord(part.length);
  RequireSound(part.end <= size_, "cut short or damaged: its ", part.length,
               " bytes would run past the end of the file, at byte ", size_);
  return part;
}

int64_t RecordReader::Read(int64_t offset, std::string& record) {
  record.clear();
  for (bool is_first = true;; is_first = false) {
    const Part part = ReadPart(offset, is_first);
    const int64_t start = std::ssize(record);
    RequireSound(start + part.length < kRecordLimit, "damaged: its parts come to 512 MiB or more");
    record.resize(start + part.end - part.payload);
    ReadBytes(part.payload, record.data() + start, part.end - part.payload);
    record.resize(start + part.length);
    RequireNoRecordInside(std::string_view(record).substr(start), part.payload);
    if (part.is_last) return part.end;
    record.append(MagicBytes());
    offset = part.end;
  }
}

int64_t RecordReader::ReadOrExplain(int64_t offset, std::string& record) {
  try {
    return Read(offset, record);
  } catch (const DamagedRecord& damage) {
    Fail(DescribeRecord(name_, NumberAt(offset), offset), ": ", damage.what());
  }
}

// A length that has grown would swallow the records after it. The magic number alone does not prove
// that, because some other writers leave it in a payload instead of splitting the record there.
void RecordReader::RequireNoRecordInside(std::string_view payload, int64_t offset) {
  if (!HasAlignedMagic(payload)) return;
  for (int64_t at = 0; at < std::ssize(payload); at += kWord) {
    if (!payload.substr(at).starts_with(MagicBytes())) continue;
    RequireSound(!IsSoundStart(offset + at), "damaged: its ", payload.size(),
                 " bytes would run into the record at byte ", offset + at);
  }
}

int64_t RecordReader::Skip(int64_t offset) {
  Part part = ReadPart(offset, true);
  while (!part.is_last) part = ReadPart(part.end, false);
  return part.end;
}

bool RecordReader::HasMagic(int64_t offset) {
  uint32_t word = 0;
  if (offset + kWord <= size_) ReadBytes(offset, &word, kWord);
  return word == kMagic;
}

bool RecordReader::LooksLikeStart(int64_t offset) {
  if (offset + kPartHeader > size_) return false;
  std::array<uint32_t, 2> words{};
  ReadBytes(offset, words.data(), kPartHeader);
  return words[0] == kMagic && Format::DecodeFlag(words[1]) <= kFirst;
}

bool RecordReader::IsSoundStart(int64_t offset) {
  if (!LooksLikeStart(offset)) return false;
  try {
    const int64_t end = Skip(offset);
    return end == size_ || HasMagic(end);
  } catch (const DamagedRecord&) {
    return false;
  }
}

int64_t RecordReader::FindMagic(int64_t offset) {
  std::array<char, 4096> block{};
  while (offset + kWord <= size_) {
    const int64_t count = std::min(std::ssize(block), size_ - offset);
    ReadBytes(offset, block.data(), count);
    const size_t found = std::string_view(block.data(), count).find(MagicBytes());
    if (found != std::string_view::npos) return offset + static_cast<int64_t>(found);
    offset += count - (kWord - 1);
  }
  return size_;
}

int64_t RecordReader::Resynchronise(int64_t offset) {
  for (int64_t at = FindMagic(offset + 1); at < size_; at = FindMagic(at + 1)) {
    // Where bytes were lost or added, records are out of line. But so may the magic number be
    // within any payload, so it takes more to believe in one there.
    if ((at - offset) % kWord == 0 ? LooksLikeStart(at) : IsSoundStart(at)) return at;
  }
  return size_;
}

int64_t RecordReader::FindStart(int64_t offset) {
  for (int64_t at = FindMagic(offset); at < size_; at = FindMagic(at + 1)) {
    if (at % kWord == 0 && IsSoundStart(at)) return at;
  }
  return size_;
}

int64_t RecordReader::NumberAt(int64_t offset) {
  int64_t number = 1;
  for (int64_t at = 0; at < std::min(offset, size_); ++number) {
    try {
      const int64_t end = Skip(at);
      at = end == offset || HasMagic(end) ? end : std::min(end, Resynchronise(at));
    } catch (const DamagedRecord&) {
      at = Resynchronise(at);
    }
  }
  return number;
}

}  // namespace mxnet::io

#include "io/text/lines.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/stream.h"

namespace mxnet::io {
namespace {

using namespace std::string_view_literals;

constexpr size_t kBlockBytes = 1 << 16;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr char32_t kReplacement = 0xFFFD;

void AppendUtf8(char32_t code, std::string& text) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int tail = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> tail) | (code >> (6 * tail)));
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

bool IsUtf8(std::string_view text) {
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    if (lead < 0x80) continue;
    if (lead < 0xC2 || lead > 0xF4) return false;
    for (int tail = std::countl_one(lead) - 1; tail > 0; --tail, ++i) {
      if (i == text.size() || (static_cast<uint8_t>(text[i]) & 0xC0) != 0x80) return false;
    }
  }
  return true;
}

// The files that people most often mistake for text.
void RefuseKnownFormats(std::string_view start) {
  Require(!start.starts_with("\x1F\x8B"), "it is compressed with gzip; unpack it first");
  Require(!start.starts_with("BZh9") && !start.starts_with("\xFD"
                                                           "7zX"),
          "it is compressed with bzip2 or xz; unpack it first");
  Require(!start.starts_with("PK\x03\x04") && !start.starts_with("\xD0\xCF\x11\xE0"),
          "it is a workbook or a zip archive; save the table as text, such as CSV");
}

}  // namespace

LineReader::LineReader(std::string path, ByteSpan span)
    : path_(std::move(path)),
      stream_(Blame(path_, [&] { return OpenForReading(path_); })),
      span_(span) {
  if (span.begin == 0 && span.end >= stream_->size()) return;
  Blame(path_, [&] {
    std::string start(4, '\0');
    start.resize(stream_->Read(start.data(), start.size()));
    if (!start.empty()) DetectEncoding(start);
    first_byte_ = FindLineAfter(span.begin);
    end_byte_ = FindLineAfter(span.end);
  });
  Rewind();
}

LineReader::~LineReader() = default;

void LineReader::Rewind() {
  Blame(path_, [&] { stream_->Seek(first_byte_); });
  next_byte_ = first_byte_;
  undecoded_.clear();
  text_.clear();
  position_ = 0;
  follows_return_ = false;
  number_ = 0;
}

bool LineReader::Next(std::string_view& line) {
  size_t end = text_.find('\n', position_);
  while (end == std::string::npos) {
    text_.erase(0, std::exchange(position_, 0));
    const size_t searched = text_.size();
    if (!Blame(path_, [&] { return ReadBlock(); })) {
      if (text_.ends_with('\x1A')) text_.pop_back();  // How DOS ends a file.
      if (text_.empty()) return false;
      text_ += '\n';
    }
    end = text_.find('\n', searched > 0 ? searched - 1 : 0);
  }
  line = std::string_view(text_).substr(position_, end - position_);
  position_ = end + 1;
  ++number_;
  // On any line, because files get joined end to end.
  while (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return true;
}

int64_t LineReader::FindNumberInFile() const {
  if (span_.begin == 0) return number_;
  LineReader earlier(path_, {.end = span_.begin});
  for (std::string_view line; earlier.Next(line);) {
  }
  return earlier.number() + number_;
}

int64_t LineReader::FindLineAfter(int64_t offset) {
  if (offset == 0 || offset >= stream_->size()) return std::min(offset, stream_->size());
  offset -= offset % unit_bytes_;
  stream_->Seek(offset);
  std::string unit(unit_bytes_, '\0');
  for (bool has_ended = false; stream_->Read(unit.data(), unit.size()) == unit.size();
       offset += unit_bytes_) {
    const char32_t code = UnitAt(unit, 0);
    const bool is_ending = code == '\n' || code == '\r';
    if (has_ended && !is_ending) return offset;
    has_ended = is_ending;
  }
  return stream_->size();
}

bool LineReader::ReadBlock() {
  const size_t old_size = text_.size();
  const size_t wanted = std::min<size_t>(kBlockBytes, end_byte_ - next_byte_);
  text_.resize(old_size + wanted);
  text_.resize(old_size + stream_->Read(&text_[old_size], wanted));
  next_byte_ += static_cast<int64_t>(text_.size() - old_size);
  if (text_.size() == old_size) {
    Require(undecoded_.empty(), "it ends within a character of UTF-", unit_bytes_ * 8);
    return false;
  }
  if (unit_bytes_ == 0) DetectEncoding(text_);
  if (unit_bytes_ > 1) {
    const std::string bytes = std::exchange(undecoded_, {}) + text_.substr(old_size);
    text_.resize(old_size);
    Decode(bytes);
  }
  UnifyEndings(old_size);
  if (const size_t zero = text_.find('\0', old_size); zero != std::string::npos) {
    Fail("line ", FindNumberInFile() + 1 + std::count(text_.data(), &text_[zero], '\n'),
         " holds a zero byte; the file is damaged, or is not text");
  }
  return true;
}

void LineReader::DetectEncoding(std::string_view start) {
  RefuseKnownFormats(start);
  // Without a mark, the zero bytes of two ASCII characters give UTF-16 away.
  const auto has_zeros_at = [&](size_t zero) {
    return start.size() >= 4 && start[zero] == 0 && start[zero + 2] == 0 && start[1 - zero] != 0 &&
           start[3 - zero] != 0;
  };
  if (start.starts_with("\xFF\xFE\0\0"sv) || start.starts_with("\0\0\xFE\xFF"sv)) {
    unit_bytes_ = 4;
  } else if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") || has_zeros_at(0) ||
             has_zeros_at(1)) {
    unit_bytes_ = 2;
  } else {
    unit_bytes_ = 1;
  }
  is_big_endian_ = start[0] == 0 || start[0] == '\xFE';
}

char32_t LineReader::UnitAt(std::string_view bytes, size_t offset) const {
  const size_t unit = unit_bytes_;
  char32_t code = 0;
  for (size_t i = 0; i < unit; ++i) {
    code = code << 8 | static_cast<uint8_t>(bytes[offset + (is_big_endian_ ? i : unit - 1 - i)]);
  }
  return code;
}

void LineReader::Decode(std::string_view bytes) {
  const size_t unit = unit_bytes_;
  while (bytes.size() >= unit) {
    char32_t code = UnitAt(bytes, 0);
    if (unit == 2 && (code & 0xFC00) == 0xD800) {  // The first of a pair.
      if (bytes.size() < 2 * unit) break;
      if (const char32_t second = UnitAt(bytes, unit); (second & 0xFC00) == 0xDC00) {
        code = 0x10000 + ((code & 0x3FF) << 10) + (second & 0x3FF);
        bytes.remove_prefix(unit);
      }
    }
    bytes.remove_prefix(unit);
    AppendUtf8(code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? kReplacement : code, text_);
  }
  undecoded_ = bytes;
}

void LineReader::UnifyEndings(size_t from) {
  size_t kept = from;
  while (from < text_.size()) {
    if (std::exchange(follows_return_, false) && text_[from] == '\n') ++from;
    const size_t end = std::min(text_.find('\r', from), text_.size());
    if (kept != from) std::memmove(&text_[kept], &text_[from], end - from);
    kept += end - from;
    from = end + 1;
    if (end < text_.size()) {
      text_[kept++] = '\n';
      follows_return_ = true;
    }
  }
  text_.resize(kept);
}

std::string AsUtf8(std::string_view text) {
  if (IsUtf8(text)) return std::string(text);
  // The bytes from 0x80 to 0x9F. The rest are their own code points.
  constexpr std::u16string_view kWindows = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";
  static_assert(kWindows.size() == 32);
  std::string converted;
  for (const char letter : text) {
    const auto byte = static_cast<uint8_t>(letter);
    AppendUtf8(byte >= 0x80 && byte < 0xA0 ? kWindows[byte - 0x80] : byte, converted);
  }
  return converted;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 60;
  return Text("'", text.substr(0, kLongest), text.size() > kLongest ? "...'" : "'");
}

}  // namespace mxnet::io

#include "io/tables/libsvm_file.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "io/tables/csv_plain_row.h"
#include "io/text/number.h"

namespace mxnet::io {
namespace {

bool IsBlank(char letter) { return letter == ' ' || letter == '\t'; }

// What follows a line's text is not blank, so this stops there.
const char* SkipBlanks(const char* next) {
  while (IsBlank(*next)) ++next;
  return next;
}

std::string_view WordAt(const char* first, const char* end) {
  return {first, std::find_if(first, end, IsBlank)};
}

bool IsWhole(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// The format has no grouping, and its commas divide labels.
std::optional<Numeral> ReadBareNumeral(std::string_view text) {
  std::optional<Numeral> numeral = ReadNumeral(text, false);
  if (numeral && (numeral->is_grouped || text.find(',') != std::string_view::npos)) return {};
  return numeral;
}

}  // namespace

LibSvmFile::LibSvmFile(std::span<const FileEntry> files, LibSvmFormat format, ByteSpan span)
    : format_(format) {
  int64_t offset = 0;
  for (const FileEntry& file : files) {
    const ByteSpan within = {std::max<int64_t>(span.begin - offset, 0), span.end - offset};
    // One of no size is opened too, since it may be a pipe or a broken link.
    if (within.end > 0 && (within.begin == 0 || within.begin < file.size)) {
      pieces_.push_back({file.path, within});
    }
    offset += file.size;
  }
}

bool LibSvmFile::Next() {
  while (true) {
    while (opened_ > 0 && lines_->Next(text_)) {
      while (!text_.empty() && IsBlank(text_[0])) text_.remove_prefix(1);
      text_ = text_.substr(0, text_.find('#'));
      if (!text_.empty()) return true;
    }
    if (opened_ == pieces_.size()) return false;
    lines_ = std::make_unique<LineReader>(pieces_[opened_].path, pieces_[opened_].span);
    ++opened_;
  }
}

void LibSvmFile::Rewind() {
  if (opened_ == 1) {
    lines_->Rewind();
  } else {
    opened_ = 0;
  }
}

template <class T>
T LibSvmFile::Read(GrowingRows<T>& rows) const {
  const char* next = text_.data();
  const char* const end = next + text_.size();
  const T label = TakeNumber<T>(next, end, next);
  next = SkipBlanks(next);
  // The query of a ranking task, which a batch has no place for.
  if (*next == 'q') {
    const std::string_view word = WordAt(next, end);
    if (word.starts_with("qid:") && IsWhole(word.substr(4))) next = SkipBlanks(word.end());
  }
  bool is_sorted = true;
  for (int64_t previous = -1; next != end; next = SkipBlanks(next)) {
    const char* const word = next;
    uint64_t index = 0;
    const int64_t digits = TakeDigits(next, end, index);
    if (digits == 0 || digits > std::numeric_limits<uint64_t>::digits10 || *next != ':' ||
        std::cmp_greater_equal(index, format_.width)) [[unlikely]] {
      RefuseIndex(WordAt(word, end));
    }
    const auto column = static_cast<int64_t>(index);
    is_sorted = is_sorted && column > previous;
    previous = column;
    rows.columns.push_back(column);
    rows.values.push_back(TakeNumber<T>(++next, end, word));
  }
  if (!is_sorted) SortLastRow(rows);
  rows.starts.push_back(std::ssize(rows.columns));
  return label;
}

// Takes the number that ends the word which starts at `word`.
template <class T>
T LibSvmFile::TakeNumber(const char*& next, const char* end, const char* word) const {
  T value = 0;
  const char* const digits = *next == '+' && next[1] != '-' ? next + 1 : next;
  const char* const after = ReadPlainNumber(digits, end, '.', value);
  if (after != nullptr && (after == end || IsBlank(*after))) [[likely]] {
    next = after;
    return value;
  }
  const std::string_view number = WordAt(next, end);
  const std::optional<Numeral> numeral = ReadBareNumeral(number);
  if (!numeral) RefuseNumber(WordAt(word, end), number, next == word);
  const std::optional<double> real = ToReal(numeral->plain);
  if (!real || !Store(*real, value)) Fail(Quoted(number), " is too large for ", kDTypeOf<T>);
  next = number.end();
  return value;
}

void LibSvmFile::RefuseNumber(std::string_view word, std::string_view number, bool is_label) const {
  if (!is_label) {
    Fail("the feature ", Quoted(word),
         number.empty() ? " has no value" : " has a value that is not a number");
  }
  std::string_view advice;
  if (word.find(':') != std::string_view::npos) {
    advice = ". Every line needs one, and it cannot have a weight";
  } else if (word.find(',') != std::string_view::npos) {
    advice = ". Several labels for an example go in label_libsvm; a table is for CSVIter";
  }
  Fail("it starts with ", Quoted(word), "; expected a number, the label", advice);
}

void LibSvmFile::RefuseIndex(std::string_view word) const {
  const size_t colon = word.find(':');
  if (colon == std::string_view::npos) Fail(Quoted(word), " has no colon; expected index:value");
  const std::string_view index = word.substr(0, colon);
  if (!IsWhole(index)) {
    Fail("the feature ", Quoted(word), " has an index that is not a whole number of at least 0");
  }
  const int64_t width = format_.width;
  Fail("the index ", index.substr(0, 40), " is out of range; ", format_.shape_name, " (", width,
       ",) allows 0 to ", width - 1,
       ToInteger(index) == width ? Text(". If the file counts from 1, pass ", format_.shape_name,
                                        "=(", static_cast<uint64_t>(width) + 1, ",)")
                                 : "");
}

template <class T>
void LibSvmFile::SortLastRow(GrowingRows<T>& rows) const {
  const size_t first = rows.starts.back();
  std::vector<std::pair<int64_t, T>> features(rows.columns.size() - first);
  for (size_t i = 0; i < features.size(); ++i) {
    features[i] = {rows.columns[first + i], rows.values[first + i]};
  }
  std::ranges::sort(features, {}, &std::pair<int64_t, T>::first);
  for (size_t i = 0; i < features.size(); ++i) {
    const auto [column, value] = features[i];
    if (i > 0 && column == features[i - 1].first) Fail("the index ", column, " comes twice");
    rows.columns[first + i] = column;
    rows.values[first + i] = value;
  }
}

template float LibSvmFile::Read(GrowingRows<float>&) const;
template double LibSvmFile::Read(GrowingRows<double>&) const;

}  // namespace mxnet::io

// Text: CSV tables, lists of images, and LibSVM.
#include <algorithm>
#include <optional>

#include "io/tables/csv_plain_row.h"
#include "io/tables/csv_table.h"
#include "io/tables/libsvm_file.h"
#include "io/text/image_list.h"
#include "target.h"

namespace mxnet::fuzz {
namespace {

// What was read, as bytes, so that NaNs compare equal. Nothing if the file was refused.
using Result = std::optional<std::string>;

template <class T>
void Append(const std::vector<T>& values, std::string& result) {
  result.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

// ASCII text as a program on Windows might save it, or nothing for other text. A long comment puts
// the end of the reader's first block `shift` bytes into it.
std::optional<std::string> Resaved(std::string_view text, size_t unit, size_t shift) {
  constexpr size_t kBlockBytes = 1 << 16;
  const auto is_plain = [](char letter) {
    return letter >= ' ' || letter == '\n' || letter == '\t';
  };
  if (!std::ranges::all_of(text, is_plain) || text.starts_with("BZh9")) return std::nullopt;
  std::string file = unit == 1 ? "\xEF\xBB\xBF" : std::string("\xFF\xFE\0\0", unit);
  const auto append = [&](std::string_view letters) {
    for (const char letter : letters) {
      if (letter == '\n') file.append(1, '\r').append(unit - 1, '\0');
      file.append(1, letter).append(unit - 1, '\0');
    }
  };
  if (shift > 0) {
    append("# ");
    file.append((kBlockBytes - file.size() - shift) / unit * unit, unit == 4 ? '\1' : 'x');
    append("\n");
  }
  append(text);
  return file;
}

// Now and then, also checks that the way in which the file was saved makes no difference.
Result ReadText(Choices& choices, FunctionRef<Result(const std::string& path)> read) {
  const size_t unit = choices.Among<size_t>({0, 0, 0, 0, 0, 1, 2, 4});
  const size_t shift = std::max(choices.Below(256) - 224, 0);
  Result result = read(ScratchFile("text", choices.file()));
  if (const auto other = unit > 0 ? Resaved(choices.file(), unit, shift) : std::nullopt) {
    Check(read(ScratchFile("text", *other)) == result, "another encoding gives another result");
  }
  return result;
}

Result ReadTable(const std::string& path, const io::CsvFormat& format) {
  std::string result;
  const bool is_accepted = Accepts([&] {
    io::CsvTable table(path, format);
    std::vector<char> row(format.shape[0] * ElementSize(format.dtype));
    while (table.Next()) {
      table.Read(row.data(), 0);
      Append(row, result);
    }
  });
  return is_accepted ? Result(result) : std::nullopt;
}

// The quick way through a row must find the same numbers as the careful one.
void CheckPlainRows(const std::string& path, const io::CsvFormat& format) {
  std::vector<double> plain(format.shape[0]);
  const auto is_row = [&](io::Cells cells) { return cells.size() == plain.size(); };
  Accepts([&] {
    for (io::TableReader table(path, is_row, format.options); table.Next();) {
      const bool is_plain = io::ReadPlainRow(table, std::span(plain));
      for (size_t i = 0; i < plain.size(); ++i) {
        const double careful = table.Real(i);
        Check(!is_plain || plain[i] == careful, "read ", plain[i], " in place of ", careful);
      }
    }
  });
}

Result ReadList(const std::string& path) {
  std::string result;
  const bool is_accepted = Accepts([&] {
    for (const io::ListedImage& image : io::ReadImageList(path)) {
      Check(!image.labels.empty(), "an image has no label");
      result += Text(image.id, image.path);
      Append(image.labels, result);
    }
  });
  return is_accepted ? Result(result) : std::nullopt;
}

bool ReadCsv(std::string_view input) {
  Choices choices(input);
  const int width = choices.Below(5);
  const auto read_list = [](const std::string& path) { return ReadList(path); };
  if (width == 0) return ReadText(choices, read_list).has_value();
  io::CsvFormat format = {.shape_name = "data_shape", .shape = {width}};
  format.dtype = choices.Among({DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kBFloat16,
                                DType::kInt64, DType::kInt32, DType::kUint8, DType::kBool});
  format.missing = choices.Among<std::optional<double>>({{}, 1});
  format.options.delimiter = choices.Among<char>({0, 0, 0, ',', ';', '\t', ' ', ':'});
  format.options.decimal = choices.Among<char>({0, 0, '.', ','});
  format.options.skip_rows = choices.Among<std::optional<int64_t>>({{}, {}, {}, 0, 1});
  if (format.dtype == DType::kFloat64) CheckPlainRows(ScratchFile("text", choices.file()), format);
  const auto read = [&](const std::string& path) { return ReadTable(path, format); };
  // A count of lines would include the comment of the other encoding.
  if (format.options.skip_rows) return read(ScratchFile("text", choices.file())).has_value();
  return ReadText(choices, read).has_value();
}

// The file is read in the spans between `borders`.
template <class T>
Result ReadExamples(const std::string& path, int64_t width, const std::vector<int64_t>& borders) {
  io::GrowingRows<T> rows;
  std::vector<T> labels;
  const bool is_accepted = Accepts([&] {
    const std::vector<FileEntry> files = ExpandPaths(path);
    for (size_t i = 1; i < borders.size(); ++i) {
      io::LibSvmFile file(files, {"data_shape", width}, {borders[i - 1], borders[i]});
      while (file.Next()) labels.push_back(file.Read(rows));
    }
  });
  if (!is_accepted) return std::nullopt;
  for (size_t row = 0; row < labels.size(); ++row) {
    for (int64_t i = rows.starts.at(row), previous = -1; i < rows.starts.at(row + 1); ++i) {
      Check(rows.columns[i] > previous && rows.columns[i] < width, "an index is out of place");
      previous = rows.columns[i];
    }
  }
  std::string result;
  Append(labels, result);
  Append(rows.values, result);
  Append(rows.columns, result);
  Append(rows.starts, result);
  return result;
}

bool ReadLibSvm(std::string_view input) {
  Choices choices(input);
  const auto read = choices.Below(2) == 0 ? &ReadExamples<float> : &ReadExamples<double>;
  const int64_t width = choices.Among<int64_t>({100, 1, 10, INT64_MAX});
  const int64_t border = choices.Below(256);
  const Result whole = ReadText(choices, [&](const std::string& path) {
    Result result = read(path, width, {0, INT64_MAX});
    Check(border == 0 || !result || read(path, width, {0, border, INT64_MAX}) == result,
          "two parts that meet at byte ", border, " do not hold each line once");
    return result;
  });
  return whole.has_value();
}

[[maybe_unused]] const bool kCsv = Register({"csv", ReadCsv});
[[maybe_unused]] const bool kLibSvm = Register({"libsvm", ReadLibSvm});

}  // namespace
}  // namespace mxnet::fuzz

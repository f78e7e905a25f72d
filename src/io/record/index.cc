#include "io/record/index.h"

#include <optional>

#include "base/parse.h"
#include "io/text/table.h"

namespace mxnet::io {
namespace {

using Visit = FunctionRef<void(std::string_view key, int64_t offset)>;

struct Entry {
  std::string_view key;
  int64_t offset = 0;
};

std::optional<Entry> ParseAsWritten(std::string_view line) {
  const size_t tab = line.find('\t');
  if (tab == 0 || tab == std::string_view::npos) return std::nullopt;
  const std::optional<int64_t> offset = ParseNumber<int64_t>(line.substr(tab + 1));
  if (!offset || *offset < 0) return std::nullopt;
  return Entry{line.substr(0, tab), *offset};
}

// A writer of records neither quotes nor escapes its keys, so in a file that is still as it wrote
// it, a space, a quote or a # is part of the key. Quotes around every key are a spreadsheet's.
bool IsAsWritten(LineReader& lines) {
  bool has_bare_key = false;
  for (std::string_view line; lines.Next(line);) {
    if (line.empty()) continue;
    const std::optional<Entry> entry = ParseAsWritten(line);
    if (!entry) return false;
    has_bare_key |= !entry->key.starts_with('"') || !entry->key.ends_with('"');
  }
  return has_bare_key;
}

void ReadAsWritten(LineReader& lines, Visit visit) {
  lines.Rewind();
  for (std::string_view line; lines.Next(line);) {
    const std::optional<Entry> entry = ParseAsWritten(line);
    if (!entry) continue;
    try {
      visit(entry->key, entry->offset);
    } catch (const Error& error) {
      Fail(lines.path(), ", line ", lines.number(), ": ", error.what());
    }
  }
}

void ReadAsTable(const std::string& path, Visit visit) {
  const auto is_entry = [](Cells cells) { return cells.size() == 2 && IsNumber(cells[1]); };
  TableReader table(path, is_entry, {.likely_delimiter = '\t'});
  while (table.Next()) {
    if (table.cells().size() != 2 || table.cells()[0].empty()) {
      table.Fail("expected a key and an offset; got ", Quoted(table.text()));
    }
    const int64_t offset = table.Integer(1);
    if (offset < 0) table.Fail("an offset cannot be negative; got ", offset);
    try {
      visit(table.cells()[0], offset);
    } catch (const Error& error) {
      table.Fail(error.what());
    }
  }
}

}  // namespace

void ReadRecordIndex(const std::string& path, Visit visit) {
  LineReader lines(path);
  if (IsAsWritten(lines)) {
    ReadAsWritten(lines, visit);
  } else {
    ReadAsTable(path, visit);
  }
}

}  // namespace mxnet::io

#include "io/text/image_list.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "engine/engine.h"
#include "io/text/table.h"

namespace mxnet::io {
namespace {

constexpr size_t kRowsBetweenInterrupts = 1 << 14;

bool IsListRow(Cells cells) {
  return cells.size() >= 3 && IsNumber(cells[0]) && IsNumber(cells[1]);
}

// Only spaces both divide cells and stand unquoted in paths. There, the labels end at the first
// cell that is not a number.
size_t FindPathColumn(TableReader& table) {
  const Cells cells = table.cells();
  if (table.layout().delimiter != ' ') return cells.size() - 1;
  return std::find_if_not(cells.begin() + 2, cells.end() - 1, IsNumber) - cells.begin();
}

ListedImage ReadRow(TableReader& table) {
  const Cells cells = table.cells();
  if (cells.size() < 3) {
    table.Fail("expected an id, one label or more, and a path, with tabs between them; got ",
               Quoted(table.text()));
  }
  ListedImage image = {.id = table.Integer(0), .line = table.line()};
  const size_t path_column = FindPathColumn(table);
  for (size_t column = 1; column < path_column; ++column)
    image.labels.push_back(table.Real(column));
  std::string_view path = cells[path_column];
  if (path_column + 1 < cells.size()) {
    if (table.text().find('"') != std::string_view::npos || !IsName(path)) {
      table.Fail("it is unclear where the path starts; put tabs between the columns");
    }
    path = {path.begin(), cells.back().end()};
  }
  if (path.find('\n') != std::string_view::npos) table.Fail("a quote is not closed on its line");
  image.path = AsUtf8(path);
  return image;
}

}  // namespace

std::vector<ListedImage> ReadImageList(const std::string& path, bool allows_repeated_ids) {
  TableReader table(path, [](Cells cells) { return IsListRow(cells); });
  std::vector<ListedImage> images;
  std::unordered_map<int64_t, int64_t> line_of_id;
  while (table.Next()) {
    const ListedImage& image = images.emplace_back(ReadRow(table));
    if (!allows_repeated_ids) {
      const auto [first, is_new] = line_of_id.emplace(image.id, image.line);
      if (!is_new) table.Fail("the id ", image.id, " is already used on line ", first->second);
    }
    if (images.size() % kRowsBetweenInterrupts == 0) engine::AllowInterrupt();
  }
  return images;
}

}  // namespace mxnet::io

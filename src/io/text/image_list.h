// `.lst` files, whose rows are an id, one label or more, and an image's path.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mxnet::io {

struct ListedImage {
  int64_t id = 0;
  std::vector<double> labels;  // Rows may differ in their number, as for detection.
  std::string path;            // UTF-8.
  int64_t line = 0;            // For errors.
};

// In the file's order. Errors name the file and the line. An id that comes twice is one, unless
// `allows_repeated_ids`, because whoever looks images up by id would lose one of the two.
std::vector<ListedImage> ReadImageList(const std::string& path, bool allows_repeated_ids = false);

}  // namespace mxnet::io

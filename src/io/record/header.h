// What a record of an image holds: a header, labels, and the encoded image.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace mxnet::io {

struct ImageRecord {
  uint64_t id = 0;
  uint64_t id2 = 0;
  std::vector<float> labels;    // Never empty: the header's own label, if no list follows it.
  bool has_label_list = false;  // The header's flag is above 0.
  std::string_view image;       // Within the record.
};

// Throws DamagedRecord if the record is too short for its header and labels.
ImageRecord ParseImageRecord(std::string_view record);

}  // namespace mxnet::io

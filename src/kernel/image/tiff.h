#pragma once

#include <cstdint>
#include <string_view>

namespace mxnet::image {

struct TiffField {
  int64_t value = 0;
  int64_t low_byte_at = 0;  // In the file.
};

// A field of one integer that describes a TIFF file's first image. Zeros if there is none.
TiffField FindTiffField(std::string_view file, int tag);

}  // namespace mxnet::image

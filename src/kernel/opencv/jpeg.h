#pragma once

#include <cstdio>  // jpeglib.h needs it first.
#include <string_view>

// clang-format off
#include <jpeglib.h>
// clang-format on

namespace mxnet::image {

// libjpeg's state for one file, with the header read. On damage, libjpeg's functions throw an Error
// and print nothing. Their frames own no memory, so unwinding them is as safe as its longjmp.
class JpegReader {
 public:
  explicit JpegReader(std::string_view file);

  jpeg_decompress_struct& info() { return state_.info; }

 private:
  struct State {
    State() = default;
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { jpeg_destroy_decompress(&info); }

    jpeg_decompress_struct info{};
    jpeg_error_mgr errors{};
    jpeg_progress_mgr progress{};
  };

  State state_;
};

}  // namespace mxnet::image

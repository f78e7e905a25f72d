// What the OpenCV plugin does for kernel/image.h. Arguments have been checked.
#pragma once

#include "base/function_ref.h"
#include "kernel/image.h"

namespace mxnet::image {

// Asked once, when a decoder knows the layout, for the memory to fill.
using Place = FunctionRef<View(const Layout&)>;

struct Backend {
  void (*decode)(std::string_view file, Format, Color, Order, Place);
  View (*decode_jpeg_part)(std::string_view file, Color, Order, const Rectangle&, Rest, Place);
  decltype(&Encode) encode;
  decltype(&Resize) resize;
  decltype(&WarpAffine) warp_affine;
  decltype(&AddBorder) add_border;
  decltype(&ToHls) to_hls;
  decltype(&FromHls) from_hls;
};

// Loads the plugin on first use. Whatever else loads it must call this first.
const Backend& TheBackend();

// A fork waits while any thread has one of these, so that no child inherits one of OpenCV's locks
// in a locked state. Do not nest them, or take memory from the pool meanwhile: a fork locks it.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

}  // namespace mxnet::image

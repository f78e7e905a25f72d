// The parameters and shapes that convolution and pooling share.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernel/window.h"
#include "operator/params.h"

namespace mxnet {

enum class Layout : uint8_t { kDefault, kNcw, kNchw, kNcdhw, kNwc, kNhwc, kNdhwc };

std::string_view ToString(Layout layout);
inline bool IsChannelsLast(Layout layout) { return layout >= Layout::kNwc; }
Layout ChannelsLastLayout(int image_rank);
// Throws unless the layout is for images of this many axes.
void CheckLayout(Layout layout, int image_rank);

template <class Params, class Owner>
void DeclareLayout(Fields<Params>& fields, Layout Owner::* member) {
  fields.Choice("layout", member, {"None", "NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"}, "None",
                "The order of the axes. By default the channels come second.");
}

// Throws unless `kernel` has one to three sizes, all positive.
void CheckKernel(const Dims& kernel);
// Throws unless `values` is empty or has an entry of at least `lowest` for each axis of `kernel`.
void CheckPerAxis(std::string_view name, const Dims& values, const Dims& kernel, int64_t lowest);

inline int64_t EntryOr(const Dims& values, int axis, int64_t fallback) {
  return values.empty() ? fallback : values[axis];
}

// A shape of the form (count, channels, sizes...) or (count, sizes..., channels), taken apart.
struct ImageShape {
  int64_t count;
  int64_t channels;
  Dims sizes;

  // A shape whose rank is unknown gives unknown sizes. Errors call the array `name`.
  static ImageShape Of(std::string_view name, const Shape& shape, int image_rank,
                       bool channels_last);
  Shape Joined(bool channels_last) const;
};

// Sets everything but the axes' outputs.
void SetWindow(Window& window, const ImageShape& input, bool channels_last, const Dims& kernel,
               const Dims& stride, const Dims& dilate, const Dims& pad);

// How far the window can move inside the padded input. Throws if it does not fit.
int64_t Slack(const Window& window, int axis);

}  // namespace mxnet

// Convolution and pooling, as every back end is given them.
#pragma once

#include <array>
#include <cstdint>

namespace mxnet {

// How a window slides along one axis.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;

  int64_t extent() const { return ((kernel - 1) * dilation) + 1; }
  // How far the last window reaches past the input. Negative if it stops short.
  int64_t overhang() const { return ((output - 1) * stride) + extent() - pad - input; }
};

// A window that slides over a batch of images with one to three axes.
struct Window {
  static constexpr int kMaxRank = 3;

  int64_t batch = 0;
  int64_t channels = 0;  // Of the input.
  bool channels_last = false;
  int rank = 0;
  // The images' axes are the last `rank` of these, and those before them have size 1.
  std::array<WindowAxis, kMaxRank> axes;

  WindowAxis& axis(int index) { return axes[kMaxRank - rank + index]; }
  const WindowAxis& axis(int index) const { return axes[kMaxRank - rank + index]; }
  int64_t input_pixels() const { return axes[0].input * axes[1].input * axes[2].input; }
  int64_t output_pixels() const { return axes[0].output * axes[1].output * axes[2].output; }
  int64_t taps() const { return axes[0].kernel * axes[1].kernel * axes[2].kernel; }
};

// The weight is (filters, channels / groups, taps...), or has its second axis last.
struct Convolution : Window {
  int64_t filters = 0;
  int64_t groups = 1;
  bool weight_channels_last = false;
};

enum class PoolType : uint8_t { kMax, kAverage, kSum, kLp };

struct Pooling : Window {
  PoolType type = PoolType::kMax;
  int64_t power = 1;           // For kLp.
  bool counts_padding = true;  // For kAverage. What lies beyond the padding never counts.
};

}  // namespace mxnet

// Float32 BatchNorm on a batch's own statistics, with the channels last, together with the sum,
// ReLU and max pooling that follow it. Each direction is one pass that sums and one that writes.
// No result depends on the number of threads.
#pragma once

#include <cstdint>

#include "kernel/window.h"

namespace mxnet::cpu {

// Data with a row for each pixel, and what normalises it: (data - mean) * scale + shift.
struct Normalized {
  int64_t pixels;
  int64_t channels;
  const float* data;
  const float* mean;
  const float* scale;
  const float* shift;
};

// What a pooling's gradient needs: for each window, its winners and the data that they had.
struct PoolingRecord {
  uint8_t* winners;
  float* data;
};

struct BatchNormGrads {
  float* data;
  float* gamma;
  float* beta;
};

void MeasureChannels(const float* data, int64_t pixels, int64_t channels, float* mean,
                     float* variance);

// `residual` is null, or is added before the ReLU.
void Normalize(const Normalized& batch, const float* residual, bool has_relu, float* output);
// With a ReLU, whose output is never stored.
void NormalizeAndPool(const Normalized& batch, const Pooling& pooling, float* output,
                      PoolingRecord record);

// `has_relu` stands for a ReLU with no residual before it. `grads.data` may be `grad`.
void NormalizeGradient(const Normalized& batch, const float* inverse_std, const float* grad,
                       bool has_relu, BatchNormGrads grads);
// For a ReLU that gave `output`. Also writes the gradient of its input, which may be `grad`.
void NormalizeAndAddGradient(const Normalized& batch, const float* inverse_std, const float* grad,
                             const float* output, float* sum_grad, BatchNormGrads grads);
void NormalizeAndPoolGradient(const Normalized& batch, const float* inverse_std, const float* grad,
                              const Pooling& pooling, PoolingRecord record, BatchNormGrads grads);

}  // namespace mxnet::cpu

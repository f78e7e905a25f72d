// Float32 convolution on our own vector kernels: picks the method, and packs the filters for it.
#pragma once

#include "kernel/cpu/tiled/epilogue.h"
#include "kernel/cpu/tiled/filters.h"
#include "kernel/packed_weights.h"
#include "kernel/window.h"
#include "storage/scratch.h"

namespace mxnet::tiled {

// Whether the settings allow these kernels.
bool IsEnabled();

// The filters in RowOrder::kByTap, from the cache if they are there.
PackedCopy PackedPanels(const cpu::FilterLayout& layout, Weight weight, Scratch scratch);

// How many floats Convolve packs the filters into.
int64_t PackedFilterSize(const Convolution& convolution, bool are_filters_kept);

// Whether each is the fastest way that we have. It must not be called otherwise.
bool SuitsForward(const Convolution& convolution);
bool SuitsDataGradient(const Convolution& convolution);
bool SuitsWeightGradient(const Convolution& convolution);

// An epilogue with a residual needs channels-last images.
void Convolve(const Convolution& convolution, const Tensor& data, Weight weight,
              const cpu::Epilogue& epilogue, const Tensor& output, Scratch scratch);
void ConvolutionDataGradient(const Convolution& convolution, const Tensor& grad, Weight weight,
                             const cpu::Epilogue& epilogue, const Tensor& data_grad,
                             Scratch scratch);
void ConvolutionWeightGradient(const Convolution& convolution, const Tensor& data,
                               const Tensor& grad, const Tensor& weight_grad,
                               const Tensor* bias_grad, Scratch scratch);

}  // namespace mxnet::tiled

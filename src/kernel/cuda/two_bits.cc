#include "kernel/cpu/two_bits.h"

#include "kernel/cuda/device/two_bits.cuh"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

void Quantize(const Tensor& values, const Tensor& residuals, float threshold, const Tensor& words) {
  ForEach(words.size(), QuantizeWords{.values = values.data<float>(),
                                      .residuals = residuals.data<float>(),
                                      .words = static_cast<uint32_t*>(words.address),
                                      .size = values.size(),
                                      .threshold = threshold});
}

void SumRows(const Tensor& words, float threshold, const Tensor& sums) {
  ForEach(words.shape[1], SumRowsOfWords{.words = static_cast<const uint32_t*>(words.address),
                                         .sums = sums.data<float>(),
                                         .rows = words.shape[0],
                                         .row_length = words.shape[1],
                                         .size = sums.size(),
                                         .threshold = threshold});
}

const Counterpart kQuantize(cpu::QuantizeToTwoBits, Quantize);
const Counterpart kSum(cpu::SumTwoBits, SumRows);

}  // namespace
}  // namespace mxnet::cuda

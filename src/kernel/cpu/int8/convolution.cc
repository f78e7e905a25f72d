#include "kernel/cpu/int8/convolution.h"

#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"
#include "kernel/cpu/convolution.h"
#include "kernel/cpu/int8/rescale.h"

namespace mxnet::cpu {
namespace {

struct Doubles {
  Doubles(const Shape& shape, Scratch scratch)
      : room(scratch.Take<double>(shape.size())), tensor{room.data(), shape, DType::kFloat64} {}

  storage::Buffer room;
  Tensor tensor;
};

}  // namespace

void Convolve(const Int8Convolution& call, Scratch scratch) {
  const int64_t filters = call.shape.filters;
  Tensor given = call.weight;
  std::vector<float> steps(filters, 1);
  storage::Buffer quantized;
  if (given.dtype == DType::kFloat32 && given.size() > 0) {
    quantized = scratch.Take<int8_t>(given.size());
    QuantizeRows(given, INT8_MAX, quantized.data<int8_t>(), steps.data());
    given = {quantized.data(), given.shape, DType::kInt8};
  }
  const Doubles data(call.data.shape, scratch);
  const Doubles weight(given.shape, scratch);
  const Doubles sums(call.output.shape, scratch);
  Copy(call.data, data.tensor);
  Copy(given, weight.tensor);
  Convolve(call.shape, data.tensor, weight.tensor, nullptr, sums.tensor, scratch);

  ParallelFor(call.output.size() / filters, 4 * filters, [&](int64_t begin, int64_t end) {
    std::vector<float> pixel(filters);
    for (int64_t at = begin * filters; at < end * filters; at += filters) {
      const double* const sum = sums.tensor.data<double>() + at;
      for (int64_t i = 0; i < filters; ++i) {
        pixel[i] = (static_cast<float>(sum[i]) * (steps[i] * call.scale[i])) + call.shift[i];
      }
      if (call.residual) AddScaled(*call.residual, at, filters, pixel.data());
      StoreRounded(pixel.data(), filters, call.bounds, call.output, at);
    }
  });
}

}  // namespace mxnet::cpu

// The distributions beyond the uniform and the normal. As in random.h, the output falls into as
// many equal runs as there are parameters, and each element depends only on the stream and its own
// index. A parameter that is NaN gives NaN.
#pragma once

#include <span>

#include "ndarray/tensor.h"
#include "storage/random.h"

namespace mxnet::cpu {

using Parameters = std::span<const double>;

void FillExponential(RandomStream stream, Parameters rate, const Tensor& output);
void FillGamma(RandomStream stream, Parameters shape, Parameters scale, const Tensor& output);
void FillPoisson(RandomStream stream, Parameters mean, const Tensor& output);
// The number of failures before so many successes.
void FillNegativeBinomial(RandomStream stream, Parameters successes, Parameters probability,
                          const Tensor& output);
// The same distribution, by its mean. Its variance is mean + dispersion * mean^2.
void FillGammaPoisson(RandomStream stream, Parameters mean, Parameters dispersion,
                      const Tensor& output);

// A multiple of 2^-53 in [0, 1), which is draw `index` of the stream.
double RandomFraction(RandomStream stream, uint64_t index);
// A stream for a task that needs an unknown number of draws, made from draw `index`.
RandomStream Substream(RandomStream stream, uint64_t index);

}  // namespace mxnet::cpu

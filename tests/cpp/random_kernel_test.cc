#include <gtest/gtest.h>

#include <vector>

#include "kernel/cpu/random.h"

namespace mxnet {
namespace {

TEST(RandomKernel, VectorGeneratorAgreesWithTheStream) {
  const RandomStream stream = {0x0123456789ABCDEF, 0xFEDCBA9876543210};
  std::vector<float> values(2501);  // Two batches and part of a group.
  const double low = 0;
  const double high = 1;
  cpu::FillUniform(stream, {&low, 1}, {&high, 1},
                   {values.data(), {std::ssize(values)}, DType::kFloat32});
  for (size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(values[i], static_cast<float>(stream.Bits(i / 4)[i % 4] >> 8) * 0x1p-24F) << i;
  }
}

}  // namespace
}  // namespace mxnet

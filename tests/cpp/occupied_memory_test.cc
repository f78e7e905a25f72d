#include "ndarray/occupied_memory.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

#include "engine/sharing.h"

namespace mxnet {
namespace {

TEST(OccupiedMemory, AgreesWithComparingEveryPair) {
  constexpr int64_t kBytes = 400;
  const ArraySpec spec = {{kBytes}, DType::kUint8};
  std::vector<std::byte> foreign(kBytes + 50);
  const auto borrowed = [&](int offset) {
    return NDArray(std::make_shared<Chunk>(&foreign[offset], kBytes, Context()), 0, spec);
  };
  const NDArrays wholes = {NDArray(spec, Context()), NDArray(spec, Context()), borrowed(0),
                           borrowed(50), NDArray(spec.As(StorageType::kRowSparse), Context())};
  const engine::Sharing first(wholes[2].chunk(), engine::OutsideUse::kWrites);
  const engine::Sharing second(wholes[3].chunk(), engine::OutsideUse::kWrites);

  std::mt19937 random(0);
  for (int round = 0; round < 50; ++round) {
    std::deque<NDArray> added;
    OccupiedMemory memory;
    for (int i = 0; i < 100; ++i) {
      const NDArray& whole = wholes[random() % wholes.size()];
      const int64_t begin = random() % (kBytes - 20);
      const NDArray array = whole.is_sparse() ? whole : whole.Rows(begin, begin + 1 + (i % 20));
      const auto overlaps = [&](const NDArray& other) { return array.Overlaps(other); };
      ASSERT_EQ(memory.Overlaps(array), std::ranges::any_of(added, overlaps));
      memory.Add(added.emplace_back(array));
    }
    EXPECT_FALSE(memory.Overlaps(NDArray()));
  }
}

}  // namespace
}  // namespace mxnet

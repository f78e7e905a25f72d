#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "base/settings.h"
#include "storage/buffer.h"
#include "storage/random.h"
#include "storage/scratch.h"

namespace mxnet {
namespace {

TEST(Pool, ReusesAFreedBlock) {
  const void* first = storage::Buffer(1 << 20).data();
  EXPECT_EQ(storage::Buffer((1 << 20) - 100).data(), first);
}

TEST(Pool, AlignsEveryBlock) {
  for (const int64_t bytes : {0, 1, 63, 65, 1000, 300000}) {
    const storage::Buffer buffer(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % storage::kAlignment, 0);
  }
}

TEST(Pool, EverChangingSizesDoNotPileUp) {
  constexpr int64_t kLargest = 64 << 20;
  for (int64_t bytes = 1000; bytes < kLargest; bytes += bytes / 8) storage::Buffer{bytes};
  EXPECT_LT(storage::Usage().cached, 3 * kLargest);
  storage::ReleaseCached();
  EXPECT_EQ(storage::Usage().cached, 0);
}

TEST(Pool, GoesBeyondItsSettingOnlyForWhatIsAskedForAgain) {
  constexpr int64_t kLarge = 16 << 20;
  const std::string before = std::to_string(GetSetting(Setting::kPoolMegabytes));
  SetSetting(Setting::kPoolMegabytes, "1");
  storage::ReleaseCached();
  for (const int64_t cached : {int64_t{0}, kLarge, kLarge}) {
    storage::Free(storage::Allocate(kLarge), kLarge);
    EXPECT_EQ(storage::Usage().cached, cached);
  }
  SetSetting(Setting::kPoolMegabytes, before);
  storage::ReleaseCached();
}

TEST(Pool, RefusesAnImpossibleSize) {
  EXPECT_THROW(storage::Buffer(int64_t{1} << 60), Error);
  EXPECT_THROW(storage::Buffer(-1), Error);
}

TEST(Pool, GivesEachThreadItsOwnBlocks) {
  const int64_t in_use = storage::Usage().in_use;
  std::vector<std::jthread> threads(4);
  for (int id = 0; id < 4; ++id) {
    threads[id] = std::jthread([id] {
      for (int bytes = 1; bytes < 2000; ++bytes) {
        const storage::Buffer buffer(bytes);
        std::memset(buffer.data(), id, bytes);
        EXPECT_EQ(buffer.data<char>()[bytes - 1], id);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(storage::Usage().in_use, in_use);
}

TEST(Scratch, MustBeRequested) {
  EXPECT_EQ(Scratch(true).Take<float>(10).bytes(), 40);
  EXPECT_THROW(Scratch(false).Take<float>(10), Error);
  EXPECT_THROW(Scratch(true).Take<double>(INT64_MAX), Error);
}

TEST(RandomStream, GivesThePublishedPhiloxValues) {
  using Words = std::array<uint32_t, 4>;
  EXPECT_EQ(RandomStream().Bits(0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ((RandomStream{UINT64_MAX, UINT64_MAX}.Bits(UINT64_MAX)),
            (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
}

TEST(RandomStream, ContextsDifferUnlessSeededOneByOne) {
  const Context other = {DeviceType::kCpu, 1};
  const auto draw = [](Context context) { return ReserveRandomStreams(context, 1).Bits(0); };
  SeedRandom(7, std::nullopt);
  EXPECT_NE(draw({}), draw(other));
  SeedRandom(7, Context());
  SeedRandom(7, other);
  EXPECT_EQ(draw({}), draw(other));
  EXPECT_NE(draw({}), draw({}));
}

}  // namespace
}  // namespace mxnet

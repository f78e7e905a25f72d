#include "base/cpu_budget.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace mxnet {
namespace {

class CgroupTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }
  void Write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text << '\n';
  }
  std::optional<int> Limit() const { return CgroupCpuLimit(root_ / "membership", root_); }

  std::filesystem::path root_ = testing::TempDir() + "cgroup" + std::to_string(getpid());
};

TEST_F(CgroupTest, TheTightestAncestorCountsRoundedUp) {
  Write("membership", "0::/outer/inner");
  Write("outer/inner/cpu.max", "max 100000");
  EXPECT_EQ(Limit(), std::nullopt);
  Write("cpu.max", "800000 100000");
  Write("outer/cpu.max", "250000 100000");
  EXPECT_EQ(Limit(), 3);
}

TEST_F(CgroupTest, ReadsTheFirstVersionToo) {
  Write("membership", "5:memory:/job\n4:cpu,cpuacct:/job");
  Write("cpu/job/cpu.cfs_period_us", "100000");
  Write("cpu/job/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(Limit(), std::nullopt);
  Write("cpu/job/cpu.cfs_quota_us", "50000");
  EXPECT_EQ(Limit(), 1);
}

}  // namespace
}  // namespace mxnet

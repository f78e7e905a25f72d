#include <gtest/gtest.h>
#include <unistd.h>

#include <numeric>

#include "base/stream.h"
#include "engine/engine.h"
#include "io/image/normalization.h"
#include "late_driver.h"
#include "ndarray/files/array_file.h"

namespace mxnet::io {
namespace {

// Such a file loads onto the GPU again, where the iterator's threads cannot read it.
TEST(MeanImage, MayHaveBeenSavedFromAGpu) {
  gpu::LateDriver::Installed();
  const NDArray mean({{1, 2, 2}, DType::kFloat32}, {DeviceType::kGpu, 0});
  mean.Write([](const Tensor& out) { std::iota(out.data<float>(), out.data<float>() + 4, 5.0F); });
  const std::string path = Text(testing::TempDir(), "mean-", getpid(), ".params");
  SaveArrays(path, {.arrays = {mean}});

  const Normalization normalization({.mean_img = path}, {1, 2, 2}, DType::kFloat32);
  RemoveFile(path);
  Dice dice({});
  const float* const values = normalization.Draw(dice).mean_image;
  EXPECT_EQ(std::vector(values, values + 4), (std::vector<float>{5, 6, 7, 8}));
  engine::Engine::Get().WaitAll();
}

}  // namespace
}  // namespace mxnet::io

// What the record iterators do to the values of an augmented image.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "io/image/dice.h"
#include "io/image/planes.h"
#include "io/image/task.h"

namespace mxnet::io {

// params.cc describes each. The values here, for those that lack one, change nothing.
struct NormalizationOptions {
  bool mirror = false;
  bool rand_mirror = false;
  std::string mean_img;
  double mean_r = 0;
  double mean_g = 0;
  double mean_b = 0;
  double mean_a = 0;
  double std_r = 1;
  double std_g = 1;
  double std_b = 1;
  double std_a = 1;
  double scale = 1;
  double max_random_contrast = 0;
  double max_random_illumination = 0;
};

class Normalization {
 public:
  // Refuses the options that `dtype` cannot honour. Loads the mean image, if its file exists.
  Normalization(const NormalizationOptions& options, const ImageShape& shape, DType dtype);

  bool lacks_mean_image() const { return !options_.mean_img.empty() && mean_image_.empty(); }
  // Saves it too.
  void SetMeanImage(std::vector<float> planes);

  PixelMap Draw(Dice& dice) const;

 private:
  void LoadMeanImage();

  NormalizationOptions options_;
  ImageShape shape_;
  std::array<float, 4> means_;
  std::array<float, 4> deviations_;
  std::vector<float> mean_image_;
};

}  // namespace mxnet::io

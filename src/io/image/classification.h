// ImageRecordIter's augmentation. In order: resizing, an affine map, padding, cropping, colour.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "io/image/task.h"
#include "operator/params.h"

namespace mxnet::io {

// params.cc describes each.
struct ClassificationOptions {
  int64_t label_width;
  int64_t resize;
  int64_t inter_method;
  int64_t fill_value;
  int64_t pad;

  int64_t rotate;
  Dims rotate_list;
  int64_t max_rotate_angle;
  double max_shear_ratio;
  std::optional<double> min_aspect_ratio;
  double max_aspect_ratio;
  double min_random_scale;
  double max_random_scale;
  double min_img_size;
  double max_img_size;

  bool rand_crop;
  int64_t min_crop_size;
  int64_t max_crop_size;
  bool random_resized_crop;
  double min_random_area;
  double max_random_area;

  double brightness;
  double contrast;
  double saturation;
  int64_t random_h;
  int64_t random_s;
  int64_t random_l;
  double pca_noise;
};

std::unique_ptr<ImageTask> MakeClassificationTask(const ClassificationOptions& options,
                                                  const ImageShape& shape);

}  // namespace mxnet::io

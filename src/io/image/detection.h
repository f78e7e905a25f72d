// ImageDetRecordIter's augmentation, which moves the objects' boxes with the pixels. In order:
// resizing, colour, mirroring, padding, cropping, and fitting to the batch.
#pragma once

#include <cstdint>
#include <memory>

#include "io/image/task.h"
#include "operator/params.h"

namespace mxnet::io {

// params.cc describes each.
struct DetectionOptions {
  enum class Emit : uint8_t { kCenter, kOverlap };
  enum class Fit : uint8_t { kForce, kShrink, kFit };

  int64_t label_width;
  int64_t label_pad_width;
  double label_pad_value;
  int64_t resize;
  Fit resize_mode;
  int64_t inter_method;
  int64_t fill_value;

  double rand_crop_prob;
  int64_t num_crop_sampler;
  Reals min_crop_scales;
  Reals max_crop_scales;
  Reals min_crop_aspect_ratios;
  Reals max_crop_aspect_ratios;
  Reals min_crop_overlaps;
  Reals max_crop_overlaps;
  Reals min_crop_sample_coverages;
  Reals max_crop_sample_coverages;
  Reals min_crop_object_coverages;
  Reals max_crop_object_coverages;
  Reals max_crop_trials;
  Emit crop_emit_mode;
  double emit_overlap_thresh;

  double rand_pad_prob;
  double max_pad_scale;
  double rand_mirror_prob;

  int64_t max_random_hue;
  double random_hue_prob;
  int64_t max_random_saturation;
  double random_saturation_prob;
  int64_t max_random_illumination;
  double random_illumination_prob;
  double max_random_contrast;
  double random_contrast_prob;
};

// `most_labels` is the largest number of labels that any image has.
std::unique_ptr<ImageTask> MakeDetectionTask(const DetectionOptions& options,
                                             const ImageShape& shape, int64_t most_labels);

}  // namespace mxnet::io

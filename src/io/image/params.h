// The parameters of the image record iterators, with MXNet's names and defaults.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/image/classification.h"
#include "io/image/detection.h"
#include "io/image/normalization.h"
#include "io/image/records.h"
#include "io/iterator.h"

namespace mxnet::io {

struct ImageParams : IteratorParams, RecordOptions {
  Dims data_shape;
  int64_t batch_size;
  bool round_batch;
  std::optional<DType> dtype;
  std::string aug_seq;
  int64_t preprocess_threads;
  bool verbose;
};

struct ClassificationParams : ImageParams, ClassificationOptions, NormalizationOptions {
  std::optional<int64_t> seed_aug;
  int64_t device_id;

  static void Declare(Fields<ClassificationParams>& fields);
};

struct DetectionParams : ImageParams, DetectionOptions, NormalizationOptions {
  static void Declare(Fields<DetectionParams>& fields);
};

}  // namespace mxnet::io

// Turning records into the rows of batches, on several threads.
#pragma once

#include <cstdint>
#include <memory>

#include "io/batching.h"
#include "io/image/normalization.h"
#include "io/image/records.h"
#include "io/image/task.h"

namespace mxnet::io {

struct ImagePipeline {
  std::unique_ptr<ImageRecords> records;
  std::unique_ptr<ImageTask> task;
  NormalizationOptions normalization;
  ImageShape shape;
  DType dtype;
  int64_t batch_size;
  int64_t threads;  // At most, and within the CPU budget.
  uint64_t seed;    // Of the augmentation.
  bool is_verbose;
};

// Makes the mean image first, if its file does not exist.
std::unique_ptr<ExampleSource> OpenImageExamples(ImagePipeline pipeline);

}  // namespace mxnet::io

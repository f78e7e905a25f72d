// ImageRecordIter and its forms, and ImageDetRecordIter.
#include <memory>
#include <optional>
#include <utility>

#include "io/batching.h"
#include "io/image/examples.h"
#include "io/image/params.h"
#include "kernel/image/backend.h"

namespace mxnet::io {
namespace {

// What is the same for both kinds, but for the records and the task.
ImagePipeline Begin(const ImageParams& params, std::string_view augmenter, DType dtype) {
  const Dims& shape = params.data_shape;
  const auto is_side = [](int64_t length) { return length > 0 && length <= INT32_MAX; };
  Require(shape.size() == 3 && (shape[0] == 1 || shape[0] == 3 || shape[0] == 4) &&
              is_side(shape[1]) && is_side(shape[2]),
          "data_shape must be (channels, height, width), with 1, 3 or 4 channels, but is (",
          Join(shape), ")");
  Require(params.aug_seq == augmenter, "aug_seq must be '", augmenter, "', but is '",
          params.aug_seq, "'");
  Require(params.preprocess_threads > 0, "preprocess_threads must be at least 1, but is ",
          params.preprocess_threads);
  Require(dtype == DType::kFloat32 || dtype == DType::kUint8 || dtype == DType::kInt8,
          "dtype must be float32, uint8 or int8, but is ", dtype);
  image::TheBackend();  // Or a build without it would seem to have only damaged records.
  return {
      .shape = {static_cast<int>(shape[0]), static_cast<int>(shape[1]), static_cast<int>(shape[2])},
      .dtype = dtype,
      .batch_size = params.batch_size,
      .threads = params.preprocess_threads,
      .is_verbose = params.verbose};
}

std::unique_ptr<BatchSource> Finish(ImagePipeline pipeline, const ImageParams& params,
                                    int64_t seed) {
  // Workers usually share a seed, and should not all make the same choices.
  pipeline.seed =
      Dice({static_cast<uint64_t>(seed), static_cast<uint64_t>(params.part_index)}).Bits();
  return Batched(OpenImageExamples(std::move(pipeline)),
                 params.round_batch ? LastBatch::kRound : LastBatch::kPad);
}

std::unique_ptr<BatchSource> OpenAs(const ClassificationParams& params, DType dtype) {
  ImagePipeline pipeline = Begin(params, "aug_default", dtype);
  pipeline.task = MakeClassificationTask(params, pipeline.shape);
  pipeline.records = std::make_unique<ImageRecords>(params, params.label_width);
  pipeline.normalization = static_cast<const NormalizationOptions&>(params);
  return Finish(std::move(pipeline), params, params.seed_aug.value_or(params.seed));
}

std::unique_ptr<BatchSource> OpenImages(const ClassificationParams& params) {
  return OpenAs(params, params.dtype.value_or(DType::kFloat32));
}

template <DType kType>
std::unique_ptr<BatchSource> OpenBytes(const ClassificationParams& params) {
  const DType dtype = params.dtype.value_or(kType);
  Require(dtype == kType, "dtype must be ", kType, " or None, but is ", dtype);
  return OpenAs(params, kType);
}

std::unique_ptr<BatchSource> OpenDetection(const DetectionParams& params) {
  ImagePipeline pipeline = Begin(params, "det_aug_default", params.dtype.value_or(DType::kFloat32));
  RequireWithin("label_width", static_cast<double>(params.label_width), -1, INT32_MAX);
  const auto labels = params.label_width > 0 ? std::optional(params.label_width) : std::nullopt;
  pipeline.records = std::make_unique<ImageRecords>(params, labels);
  pipeline.task = MakeDetectionTask(params, pipeline.shape,
                                    labels ? *labels : pipeline.records->CountMostLabels());
  NormalizationOptions& values = pipeline.normalization;
  values = static_cast<const NormalizationOptions&>(params);
  for (double* deviation : {&values.std_r, &values.std_g, &values.std_b, &values.std_a}) {
    if (*deviation == 0) *deviation = 1;  // Here 0 stands for none.
  }
  return Finish(std::move(pipeline), params, params.seed);
}

const IteratorKind& kImages = RegisterIterator<ClassificationParams>(
    "ImageRecordIter", "Decodes, augments and batches the images in RecordIO files.", OpenImages);
const IteratorKind& kUint8 = RegisterIterator<ClassificationParams>(
    "ImageRecordUInt8Iter", "ImageRecordIter with dtype uint8, which takes no mean or scale.",
    OpenBytes<DType::kUint8>);
const IteratorKind& kInt8 = RegisterIterator<ClassificationParams>(
    "ImageRecordInt8Iter", "ImageRecordIter with dtype int8, which takes a mean but no scale.",
    OpenBytes<DType::kInt8>);
const IteratorKind& kOldImages = RegisterIterator<ClassificationParams>(
    "ImageRecordIter_v1", "Another name for ImageRecordIter.", OpenImages);
const IteratorKind& kOldUint8 = RegisterIterator<ClassificationParams>(
    "ImageRecordUInt8Iter_v1", "Another name for ImageRecordUInt8Iter.", OpenBytes<DType::kUint8>);
const IteratorKind& kDetection = RegisterIterator<DetectionParams>(
    "ImageDetRecordIter",
    "Batches images with their objects' boxes. A row of labels holds the image's channels, height "
    "and width, the number of its labels, those labels, and padding.",
    OpenDetection);

}  // namespace
}  // namespace mxnet::io

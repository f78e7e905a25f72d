// box_nms and MultiBoxDetection. The host never learns how many boxes take part, so it never waits.
#include "kernel/cuda/device/suppression.cuh"

#include "kernel/cpu/convert.h"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/ranking.h"
#include "kernel/on_device.h"
#include "operator/detection/box_params.h"
#include "operator/detection/multibox.h"
#include "operator/gpu_kernels.h"

namespace mxnet::cuda {
namespace {

class Suppression {
 public:
  // Unless `limit` is negative, only so many of each image's best rows take part.
  Suppression(const BoxRows& rows, const RankKeys& ranks, int64_t images, int64_t limit,
              double most_overlap, DType dtype)
      : length_(limit < 0 ? rows.count : std::min(limit, rows.count)),
        size_(images * length_),
        boxes_(Workspace(4 * size_ * ElementSize(dtype))),
        classes_(Workspace<int64_t>(size_)),
        survives_(Workspace<int64_t>(size_)) {
    ForEach(size_, LineUpBoxes{rows, ranks, ranked()}, dtype);
    const std::string kernel = Instance("SuppressBoxes", dtype);
    const int64_t tiles = (length_ + kSuppressionTile - 1) / kSuppressionTile;
    for (int64_t tile = 0; tile < tiles; ++tile) {
      const int64_t open = tile == 0 ? 1 : tiles - tile;
      Launch("suppression.cuh", kernel, BlockForEach(images * open, kSuppressionTile),
             SuppressionArgs{ranked(), images, tile, open, most_overlap});
    }
  }

  int64_t size() const { return size_; }
  RankedBoxes ranked() const {
    return {length_, boxes_.data(), classes_.data<int64_t>(), survives_.data<int64_t>()};
  }

 private:
  int64_t length_;
  int64_t size_;
  storage::Buffer boxes_;
  storage::Buffer classes_;
  storage::Buffer survives_;
};

void NmsKernel(const KernelCallEx& call) {
  const auto& params = call.params<detection::NmsParams>();
  const Tensor data = call.inputs[0].tensor();
  const Tensor output = call.outputs[0].tensor();
  const Tensor sources = call.outputs[1].tensor();
  const int rank = data.shape.rank();
  const BoxRows rows = {data.address,
                        data.shape[rank - 2],
                        data.shape[rank - 1],
                        params.coord_start,
                        params.force_suppress ? -1 : params.id_index,
                        params.in_format};
  const int64_t images = sources.size() / rows.count;
  const Ranking ranking(images, rows.count, data.dtype);
  ForEach(sources.size(),
          ScoreBoxRows{rows, ranking.unsorted(), params.score_index, params.id_index,
                       params.background_id, params.valid_thresh},
          data.dtype);
  if (params.topk == 0) {
    gpu::Copy(data.address, output.address, data.bytes());
    gpu::Copy(ranking.unsorted().rows, sources.address, sources.bytes());
    return;
  }
  const RankKeys ranks = ranking.Sort();
  const Suppression suppression(rows, ranks, images, params.topk, params.overlap_thresh,
                                data.dtype);
  const storage::Buffer earlier = Workspace<int64_t>(suppression.size());
  ExclusiveSum(suppression.ranked().survives, earlier.data<int64_t>(), suppression.size());
  OnDevice<cpu::Fill>(output, Scalar::Integer(-1));
  OnDevice<cpu::Fill>(sources, Scalar::Integer(sources.size()));
  ForEach(suppression.size() * rows.width,
          WriteSurvivors{rows, ranks, suppression.ranked(), earlier.data<int64_t>(),
                         params.out_format, output.address, sources.data<int64_t>()},
          data.dtype);
}

void DetectionKernel(const KernelCallEx& call) {
  const auto& params = call.params<detection::DetectionParams>();
  const Tensor scores = call.inputs[0].tensor();
  const Tensor output = call.outputs[0].tensor();
  const DType dtype = output.dtype;
  const int64_t images = output.shape[0];
  const int64_t size = output.shape.Size(0, 2);
  const storage::Buffer detections = Workspace(output.bytes());
  const BoxRows rows = {detections.data(),       output.shape[1],
                        kDetectionColumns,
                        /*box_column=*/2,        params.force_suppress ? -1 : 0,
                        math::BoxFormat::kCorner};
  const Ranking ranking(images, rows.count, dtype);
  const storage::Buffer memory = Workspace<int64_t>(size);
  auto* counts = memory.data<int64_t>();
  DetectAtAnchors detect = {scores.address,
                            call.inputs[1].tensor().address,
                            call.inputs[2].tensor().address,
                            rows,
                            ranking.unsorted(),
                            counts,
                            scores.shape[1],
                            params.background_id,
                            params.threshold,
                            {},
                            params.clip};
  std::ranges::copy(params.variances, detect.variances);
  ForEach(size, detect, dtype);
  ExclusiveSum(counts, counts, size);
  OnDevice<cpu::Fill>(output, Scalar::Integer(-1));
  // As on the CPU, the rows past nms_topk keep what they held before sorting.
  ForEach(size,
          WriteDetections{rows, ranking.unsorted(), counts, params.suppresses(), output.address},
          dtype);
  if (!params.suppresses()) return;
  const RankKeys ranks = ranking.Sort();
  const Suppression suppression(
      rows, ranks, images, params.nms_topk > 0 ? params.nms_topk : -1,
      dtype == DType::kFloat64 ? params.most_overlap<double>() : params.most_overlap<float>(),
      dtype);
  ForEach(suppression.size(),
          WriteRankedDetections{rows, ranks, suppression.ranked(), output.address}, dtype);
}

const AttachedKernel kNms("_contrib_box_nms", NmsKernel);
const AttachedKernel kDetection("_contrib_MultiBoxDetection", DetectionKernel);

}  // namespace
}  // namespace mxnet::cuda

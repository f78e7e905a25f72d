#include "kernel/cuda/device/multibox_target.cuh"

#include "kernel/cpu/convert.h"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/ranking.h"
#include "kernel/on_device.h"
#include "operator/detection/multibox.h"
#include "operator/gpu_kernels.h"

namespace mxnet::cuda {
namespace {

void TargetKernel(const KernelCallEx& call) {
  const auto& params = call.params<detection::TargetParams>();
  const Tensor labels = call.inputs[1].tensor();
  const Tensor scores = call.inputs[2].tensor();
  const Tensor classes = call.outputs[2].tensor();
  const DType dtype = classes.dtype;
  const int64_t images = classes.shape[0];
  const storage::Buffer wishes = Workspace<AnchorPair>(labels.shape.Size(0, 2));
  const storage::Buffer truth_of = Workspace<int64_t>(classes.size());
  const storage::Buffer truths = Workspace<int64_t>(images);
  const storage::Buffer positives = Workspace<uint64_t>(images);
  const AnchorAssignment assignment = {call.inputs[0].tensor().address,
                                       labels.address,
                                       images,
                                       classes.shape[1],
                                       labels.shape[1],
                                       labels.shape[2],
                                       wishes.data<AnchorPair>(),
                                       truth_of.data<int64_t>(),
                                       truths.data<int64_t>(),
                                       positives.data<uint64_t>()};
  OnDevice<cpu::Fill>({truth_of.data(), classes.shape, DType::kInt64}, Scalar::Integer(-1));
  Launch(AnchorAssignment::kHeader, Instance("FindWishes", dtype),
         BlockForEach(labels.shape.Size(0, 2)), assignment);
  Launch(AnchorAssignment::kHeader, Instance("GrantWishes", dtype), BlockForEach(images),
         assignment);

  WriteAnchorTargets write = {assignment,
                              scores.address,
                              scores.shape[1],
                              call.outputs[0].tensor().address,
                              call.outputs[1].tensor().address,
                              classes.address,
                              params.overlap_threshold,
                              params.ignore_label,
                              params.negative_mining_thresh};
  std::ranges::copy(params.variances, write.variances);
  if (!params.mines()) {
    ForEach(classes.size(), write, dtype);
    return;
  }
  const Ranking ranking(images, classes.shape[1], dtype);
  write.ranks = ranking.unsorted();
  ForEach(classes.size(), write, dtype);
  ForEach(classes.size(),
          MarkNegativeAnchors{assignment, ranking.Sort(), classes.address,
                              params.negative_mining_ratio, params.minimum_negative_samples},
          dtype);
}

const AttachedKernel kTarget("_contrib_MultiBoxTarget", TargetKernel);

}  // namespace
}  // namespace mxnet::cuda

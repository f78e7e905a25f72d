#include "kernel/cuda/device/roi_pooling.cuh"

#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/words.h"
#include "operator/any_order.h"
#include "operator/detection/roi_align.h"
#include "operator/gpu_kernels.h"

namespace mxnet::cuda {
namespace {

using detection::AlignParams;

RoiBins BinsOf(const Tensor& images, const Tensor& rois, const Tensor& values, double scale) {
  return {.images = images.address,
          .rois = rois.address,
          .values = values.address,
          .image_count = images.shape[0],
          .image_channels = images.shape[1],
          .height = images.shape[2],
          .width = images.shape[3],
          .channels = FastSizeOf(values.shape[1]),
          .rows = FastSizeOf(values.shape[2]),
          .columns = FastSizeOf(values.shape[3]),
          .scale = scale};
}

void MaxPoolingKernel(const KernelCallEx& call) {
  const Tensor maxima = call.outputs[0].tensor();
  const RoiBins bins = BinsOf(call.inputs[0].tensor(), call.inputs[1].tensor(), maxima,
                              call.params<detection::MaxPoolingParams>().spatial_scale);
  ForEach(maxima.size(), PoolRoiMaxima{bins, call.outputs[1].tensor().data<int64_t>()},
          maxima.dtype);
}

void Align(const AlignParams& params, bool spreads, const Tensor& images, const Tensor& rois,
           const Tensor& values) {
  const FirstFault fault;
  ForEach(values.size(),
          AlignRois{BinsOf(images, rois, values, params.spatial_scale), params.sample_ratio,
                    params.aligned, params.position_sensitive, spreads, fault.address()},
          values.dtype);
  const std::optional<int64_t> bad = fault.Find();
  if (!bad) return;
  DispatchReal(rois.dtype, [&]<class T>(T) {
    detection::FailOnImage(*bad, ReadBack(rois.data<T>() + (*bad * kRoiColumns)), images.shape[0]);
  });
}

void AlignKernel(const KernelCallEx& call) {
  Align(call.params<AlignParams>(), /*spreads=*/false, call.inputs[0].tensor(),
        call.inputs[1].tensor(), call.outputs[0].tensor());
}

void SpreadKernel(const KernelCallEx& call) {
  const Tensor images = call.outputs[0].tensor();
  gpu::Zero(images.address, images.bytes());
  Align(call.params<detection::SpreadParams<AlignParams>>(), /*spreads=*/true, images,
        call.inputs[1].tensor(), call.inputs[0].tensor());
}

const AttachedKernel kMaxPooling("ROIPooling", MaxPoolingKernel);
const AttachedKernel kAlign(AlignParams::kName, AlignKernel, {.waits = Always});
const AttachedKernel kSpread(AlignParams::kSpreadName, SpreadKernel,
                             {.accepts = MayAddInAnyOrder, .waits = Always});

}  // namespace
}  // namespace mxnet::cuda

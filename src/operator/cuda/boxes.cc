#include "kernel/cuda/device/boxes.cuh"

#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/words.h"
#include "operator/detection/box_params.h"
#include "operator/detection/multibox.h"
#include "operator/gpu_kernels.h"

namespace mxnet::cuda {
namespace {

void IouKernel(const KernelCallEx& call) {
  const Tensor rhs = call.inputs[1].tensor();
  const Tensor overlaps = call.outputs[0].tensor();
  ForEach(overlaps.size(),
          OverlapBoxes{call.inputs[0].tensor().address, rhs.address, overlaps.address,
                       FastSizeOf(rhs.size() / 4), call.params<detection::IouParams>().format},
          overlaps.dtype);
}

void DecodeKernel(const KernelCallEx& call) {
  const auto& params = call.params<detection::DecodeParams>();
  const Tensor boxes = call.outputs[0].tensor();
  ForEach(boxes.size() / 4,
          DecodeBoxes{call.inputs[0].tensor().address,
                      call.inputs[1].tensor().address,
                      boxes.address,
                      FastSizeOf(boxes.shape[1]),
                      params.format,
                      {params.std0, params.std1, params.std2, params.std3},
                      params.clip > 0 ? params.clip : math::Infinity<double>()},
          boxes.dtype);
}

void EncodeKernel(const KernelCallEx& call) {
  using enum detection::EncodeInput;
  const auto input = [&](int index) { return call.inputs[index].tensor().address; };
  const Tensor matches = call.inputs[kMatches].tensor();
  const int64_t anchors = matches.shape[1];
  const int64_t refs = call.inputs[kRefs].shape()[1];
  const FirstFault fault;
  ForEach(matches.size(),
          EncodeBoxes{input(kSamples), matches.address, input(kAnchors), input(kRefs),
                      input(kMeans), input(kStds), call.outputs[0].tensor().address,
                      call.outputs[1].tensor().address, anchors, refs, fault.address()},
          matches.dtype);
  const std::optional<int64_t> bad = fault.Find();
  if (!bad) return;
  DispatchReal(matches.dtype, [&]<class T>(T) {
    detection::FailOnMatch(*bad, anchors, refs, ReadBack(matches.data<T>() + *bad));
  });
}

void PriorKernel(const KernelCallEx& call) {
  const auto& params = call.params<detection::PriorParams>();
  const int64_t height = call.inputs[0].shape()[2];
  const int64_t width = call.inputs[0].shape()[3];
  const Tensor anchors = call.outputs[0].tensor();
  storage::Buffer extents;
  DispatchReal(anchors.dtype,
               [&]<class T>(T) { extents = Uploaded(params.Extents<T>(height, width)); });
  ForEach(anchors.shape[1],
          PlaceAnchors{extents.data(), anchors.address, FastSizeOf(params.anchors_per_cell()),
                       FastSizeOf(width), params.StepAlong(0, height), params.StepAlong(1, width),
                       params.offsets[0], params.offsets[1], params.clip},
          anchors.dtype);
}

const AttachedKernel kIou("_contrib_box_iou", IouKernel);
const AttachedKernel kDecode("_contrib_box_decode", DecodeKernel);
const AttachedKernel kEncode("_contrib_box_encode", EncodeKernel, {.waits = Always});
const AttachedKernel kPrior("_contrib_MultiBoxPrior", PriorKernel);

}  // namespace
}  // namespace mxnet::cuda

#include "kernel/cpu/packed_triangle.h"

#include "kernel/cuda/device/packed_triangle.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/words.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

template <bool kPacks>
void MoveTriangles(const Tensor& input, const cpu::PackedTriangle& triangle, const Tensor& output) {
  const Tensor& matrices = kPacks ? input : output;
  const Tensor& packed = kPacks ? output : input;
  const PackedTriangleArgs args = {.matrices = matrices.address,
                                   .packed = packed.address,
                                   .elements = matrices.size(),
                                   .order = FastSizeOf(matrices.shape.dims().back()),
                                   .length = packed.shape.dims().back(),
                                   .skipped = triangle.skipped,
                                   .is_lower = triangle.is_lower,
                                   .packs = kPacks};
  Launch("packed_triangle.cuh", Instance("MoveTriangles", WordName(ElementSize(input.dtype))),
         GridFor(args.elements), args);
}

const Counterpart kPack(cpu::PackTriangles, MoveTriangles<true>);
const Counterpart kUnpack(cpu::UnpackTriangles, MoveTriangles<false>);

}  // namespace
}  // namespace mxnet::cuda

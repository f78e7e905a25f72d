#include "operator/nn/tiled_dot.h"

#include "kernel/cpu/tiled/convolution.h"
#include "kernel/cpu/tiled/panel_product.h"
#include "kernel/cpu/tiled/product.h"
#include "operator/nn/matmul.h"
#include "operator/nn/tiled_convolution.h"

namespace mxnet {
namespace {

// In multiply-adds.
constexpr double kLargestProduct = 256 * 256 * 256;
// Fewer would leave most of each vector idle.
constexpr int64_t kMinColumns = 8;

cpu::StridedMatrices MatrixOf(const NDArray& array, int64_t rows, int64_t columns,
                              bool is_transposed) {
  return {array.tensor().data<float>(), is_transposed ? 1 : columns, is_transposed ? rows : 1};
}

}  // namespace

bool SuitsTiledDot(const Signature& call) {
  const MatrixProduct product = DotProduct(call.attrs, call.inputs[0].shape, call.inputs[1].shape);
  const double size =
      static_cast<double>(product.rows * product.columns) * static_cast<double>(product.depth);
  return product.rows >= cpu::kTileRows && product.columns >= kMinColumns &&
         size <= kLargestProduct && tiled::IsEnabled() && HasOnlyFloats(call);
}

void TiledDot(const KernelCallEx& call) {
  const auto [batch, rows, depth, columns, transpose_left, transpose_right] =
      DotProduct(call.attrs, call.inputs[0].shape(), call.inputs[1].shape());
  cpu::MultiplyStrided({.rows = rows,
                        .depth = depth,
                        .columns = columns,
                        .left = MatrixOf(call.inputs[0], rows, depth, transpose_left),
                        .right = MatrixOf(call.inputs[1], depth, columns, transpose_right),
                        .result = MatrixOf(call.outputs[0], rows, columns, false)},
                       call.scratch);
}

}  // namespace mxnet

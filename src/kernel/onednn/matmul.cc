#include "base/denormals.h"
#include "kernel/onednn/primitive.h"

namespace mxnet::onednn {
namespace {

Primitive MakeMatMul(const MatrixProduct& product, DType dtype, bool has_bias, bool packs_right) {
  const auto matrices = [&](int64_t batch, int64_t rows, int64_t columns, bool transposed) {
    return product.batch == 1 ? Dense({rows, columns}, transposed ? 0 : -1, dtype)
                              : Dense({batch, rows, columns}, transposed ? 1 : -1, dtype);
  };
  const Desc left = matrices(product.batch, product.rows, product.depth, product.transpose_left);
  const Desc right =
      matrices(product.batch, product.depth, product.columns, product.transpose_right);
  const Desc bias = has_bias ? matrices(1, 1, product.columns, false) : Desc();
  const Desc result = matrices(product.batch, product.rows, product.columns, false);
  return {dnnl::matmul::primitive_desc(Engine(), left,
                                       packs_right ? AnyLayout(right.get_dims(), dtype) : right,
                                       bias, result, Attributes(), true),
          {{DNNL_ARG_SRC, left}, {DNNL_ARG_WEIGHTS, right}, {DNNL_ARG_BIAS, bias}},
          {{DNNL_ARG_DST, result}}};
}

}  // namespace

bool MatMul(const MatrixProduct& product, const Tensor& left, Weight right, const Tensor* bias,
            const Tensor& result, Scratch scratch) {
  const bool has_bias = bias != nullptr;
  // For a single use, it is cheaper to let the primitive pack each block as it comes to it.
  const bool packs_right = right.is_cacheable();
  CacheKey key;
  key << "matmul" << product.batch << product.rows << product.depth << product.columns
      << product.transpose_left << product.transpose_right << has_bias << packs_right
      << result.dtype;
  const FlushDenormalsInTeam flush;
  return CachedPrimitive(std::move(key),
                         [&] { return MakeMatMul(product, result.dtype, has_bias, packs_right); })
      ->Run({left, right, bias, result}, scratch);
}

}  // namespace mxnet::onednn

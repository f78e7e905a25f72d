#include "kernel/cuda/matmul.h"

#include "kernel/cpu/matmul.h"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/libraries/cublas_lt.h"
#include "kernel/cuda/map.h"
#include "kernel/map.h"

namespace mxnet::cuda {
namespace {

StridedMatrices Dense(const Tensor& tensor, int64_t rows, int64_t columns, bool transposed) {
  return {tensor.address, rows * columns, transposed ? 1 : columns, transposed ? rows : 1};
}

// Where the library's epilogue cannot add the bias, the result starts as the bias.
bool TryFromBias(ProductArgs args, const ProductEpilogue& epilogue, const Tensor& result) {
  const Shape lines = {args.batch * args.rows, args.columns};
  const Tensor bias = epilogue.bias->Reshaped({args.columns});
  if (epilogue.residual != nullptr) {
    Map<math::Add>(result.Reshaped(lines), epilogue.residual->Reshaped(lines), bias);
  } else {
    Broadcast(bias, result.Reshaped(lines));
  }
  args.bias = nullptr;
  args.addend = result.address;
  return TryCublasLt(args, result.dtype, /*rectifies=*/false);
}

void MatMul(const MatrixProduct& product, const Tensor& left, const Tensor& right,
            const Tensor* bias, const Tensor& result) {
  Multiply(product, left, right, {.bias = bias}, result);
}

const Counterpart kMatMul(cpu::MatMul, MatMul);

}  // namespace

bool Multiply(const MatrixProduct& product, const Tensor& left, const Tensor& right,
              const ProductEpilogue& epilogue, const Tensor& result) {
  if (result.size() == 0) return false;
  const auto address = [](const Tensor* tensor) {
    return tensor != nullptr ? tensor->address : nullptr;
  };
  const ProductArgs args = {product.batch,
                            product.rows,
                            product.depth,
                            product.columns,
                            Dense(left, product.rows, product.depth, product.transpose_left),
                            Dense(right, product.depth, product.columns, product.transpose_right),
                            Dense(result, product.rows, product.columns, false),
                            address(epilogue.bias),
                            address(epilogue.residual)};
  if (product.depth > 0) {
    if (epilogue.may_rectify && TryCublasLt(args, result.dtype, /*rectifies=*/true)) return true;
    if (TryCublasLt(args, result.dtype, /*rectifies=*/false)) return false;
    if (epilogue.bias != nullptr && TryFromBias(args, epilogue, result)) return false;
  }
  const auto tiles = [](int64_t size) { return (size + kProductTile - 1) / kProductTile; };
  Launch("matmul.cuh", Instance("MultiplyTiles", result.dtype),
         BlockForEach(args.batch * tiles(args.rows) * tiles(args.columns),
                      kProductTile * kProductTile),
         args);
  return false;
}

}  // namespace mxnet::cuda

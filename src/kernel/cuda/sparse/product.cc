// Brings every form of product to a csr matrix, or its transpose, times a dense one. A csr array on
// the right makes the transposed product.
#include "kernel/cuda/device/sparse_product.cuh"

#include <algorithm>

#include "base/settings.h"
#include "kernel/cpu/sparse/cast.h"
#include "kernel/cpu/sparse/csr_rows.h"
#include "kernel/cpu/sparse/pattern.h"
#include "kernel/cpu/sparse/product.h"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/libraries/cusparse_product.h"
#include "kernel/cuda/segment_sums.h"
#include "kernel/cuda/sparse/indices.h"
#include "kernel/cuda/sparse/units.h"
#include "kernel/on_device.h"
#include "ndarray/transfer.h"

namespace mxnet::cuda {
namespace {

// The columns that are rows of `kept`, numbered from zero.
SparseParts KeepColumns(const SparseParts& csr, const SparseParts& kept) {
  const NDArray places = Locate({DataOf(csr.indices), csr.count()}, PatternOf(kept));
  const Tally marks(csr.count());
  ForEach(csr.count(), MarkFound{DataOf(places), marks.data()});
  const NDArray elements = marks.Marked(marks.Total());
  return {GatherElements(csr.values, elements), GatherElements(places, elements),
          GatherElements(marks.sums(), csr.indptr)};
}

// Leaves out of the csr matrix what would meet a row that the other factor does not store.
void RestrictTo(const SparseParts& stored, CsrProduct& product) {
  if (stored.count() == product.depth()) return;
  if (product.is_csr_flipped) {
    product.csr = OnDevice<cpu::SelectRows>(product.csr, {stored.count(), product.csr_columns},
                                            {DataOf(stored.indices)});
  } else {
    product.csr = KeepColumns(product.csr, stored);
    product.csr_columns = stored.count();
  }
}

// Stores a flipped csr matrix as it is used. `starts` divide its sorted columns into the new rows.
void Unflip(const SortedKeys& columns, const NDArray& starts, CsrProduct& product) {
  product.csr_columns = product.csr_rows();
  product.csr = {GatherElements(product.csr.values, columns.order),
                 GatherElements(RowsOfElements(product.csr), columns.order), starts};
  product.is_csr_flipped = false;
}

// The same with a row for every column.
void Unflip(CsrProduct& product) {
  if (!product.is_csr_flipped) return;
  const SortedKeys columns = SortKeys(product.csr.positions(), product.csr_columns);
  Unflip(columns, StartsOfNumbers(columns.keys, product.csr_columns), product);
}

void MultiplyInFixedOrder(CsrProduct product) {
  Unflip(product);
  const SparseParts& csr = product.csr;
  SumSegments({.terms = {.matrix = product.dense,
                         .rows = DataOf(csr.indices),
                         .factors = csr.values.tensor().address,
                         .row_stride = product.is_dense_flipped ? 1 : product.width,
                         .column_stride = product.is_dense_flipped ? product.depth() : 1},
               .num_terms = csr.count(),
               .width = product.width,
               .starts = DataOf(csr.indptr),
               .count = product.rows()},
              csr.values.dtype(), product.result, product.is_result_flipped);
}

void MultiplyInto(const Tensor& result, CsrProduct product) {
  product.result = result.address;
  gpu::Zero(result.address, result.bytes());
  if (product.csr.count() == 0) return;
  // Until CUDA 13.3.1, cuSPARSE has a rare fault with a transposed matrix times a vector (5975307).
  if (product.width == 1) Unflip(product);
  if (GetSetting(Setting::kEnforceDeterminism) != 0 || !AddProductByCusparse(product)) {
    MultiplyInFixedOrder(product);
  }
}

// Every row of the csr array `result` stores the same columns. The values are uninitialised.
SparseParts PartsWithColumns(const NDArray& result, const NDArray& columns) {
  const int64_t rows = result.shape()[0];
  const SparseParts parts = MakeParts(result, rows * columns.size());
  ForEach(std::max(parts.count(), rows + 1),
          RepeatColumns{DataOf(columns), columns.size(), rows, DataOf(parts.indices),
                        DataOf(parts.indptr)});
  return parts;
}

// Stores only what the occupied columns of a flipped csr matrix give.
void MultiplyCompactly(const NDArray& result, CsrProduct product) {
  const SortedKeys columns = SortKeys(product.csr.positions(), product.csr_columns);
  const Runs occupied = RunsOf(columns.keys);
  Unflip(columns, occupied.starts, product);
  const SparseParts parts = product.is_result_flipped
                                ? PartsWithColumns(result, occupied.keys)
                                : cpu::PartsWith({.indices = occupied.keys}, result);
  MultiplyInto(parts.values.tensor(), product);
  result.Store(parts);
}

void MultiplySparse(const MatrixProduct& shape, const NDArray& left, const NDArray& right,
                    const NDArray& result, const Scratch& /*scratch*/) {
  const bool is_csr_left = left.stype() == StorageType::kCsr;
  const NDArray& csr = is_csr_left ? left : right;
  const NDArray& other = is_csr_left ? right : left;
  const SparseParts stored = other.is_sparse() ? other.parts() : SparseParts{.values = other};
  CsrProduct product = {
      .csr = csr.parts(),
      .csr_columns = csr.shape()[1],
      .is_csr_flipped = is_csr_left ? shape.transpose_left : !shape.transpose_right,
      .dense = stored.values.tensor().address,
      .is_dense_flipped = is_csr_left ? shape.transpose_right : !shape.transpose_left,
      .width = is_csr_left ? shape.columns : shape.rows,
      .is_result_flipped = !is_csr_left};
  if (other.is_sparse()) RestrictTo(stored, product);
  const NDArray sums =
      IsHalf(result.dtype())
          ? Temporary({result.shape(), DType::kFloat32, result.stype()}, result.context())
          : result;
  if (sums.is_sparse()) {
    MultiplyCompactly(sums, product);
  } else {
    MultiplyInto(sums.tensor(), product);
  }
  OnDevice<cpu::CopyArray>(sums, result);
}

const Counterpart kMultiplySparse(cpu::MultiplySparse, MultiplySparse);

}  // namespace
}  // namespace mxnet::cuda

// Sums, norms and counts along the rows or the columns of csr arrays.
#include "kernel/cpu/sparse/reduce.h"
#include "kernel/cuda/device/sparse_indices.cuh"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/map.h"
#include "kernel/cuda/segment_sums.h"
#include "kernel/cuda/sparse/indices.h"
#include "kernel/cuda/sparse/units.h"
#include "kernel/map.h"
#include "ndarray/transfer.h"

namespace mxnet::cuda {
namespace {

using cpu::Reduction;

void ReduceCsr(Reduction reduction, const SparseParts& csr, bool keeps_rows,
               const NDArray& output) {
  const DType dtype = csr.values.dtype();
  const bool is_norm2 = reduction == Reduction::kNorm2;
  const DType wide = IsFloat(dtype) || is_norm2 ? DType::kFloat64 : DType::kInt64;
  // Only the squares of float64 can leave its range.
  const bool squares = is_norm2 && dtype != DType::kFloat64;
  const NDArray terms = csr.WithNewValues(wide).values;
  Copy(csr.values.tensor(), terms.tensor());
  if (reduction == Reduction::kNorm1) Map<math::Abs>(terms.tensor(), terms.tensor());
  if (squares) Map<math::Square>(terms.tensor(), terms.tensor());

  const int64_t lines = output.size();
  const SortedKeys by_column = keeps_rows ? SortedKeys() : SortKeys(csr.positions(), lines);
  const NDArray starts = keeps_rows ? csr.indptr : StartsOfNumbers(by_column.keys, lines);
  const NDArray totals = Temporary({output.shape(), wide}, output.context());
  SumSegments({.terms = {terms.tensor().address, keeps_rows ? nullptr : DataOf(by_column.order),
                         nullptr, 1},
               .num_terms = csr.count(),
               .width = 1,
               .starts = DataOf(starts),
               .count = lines},
              wide, totals.tensor().address, /*transposes=*/false,
              is_norm2 && !squares ? "math::Hypot" : kByAdding);
  if (squares) Map<math::Sqrt>(totals.tensor(), totals.tensor());
  Copy(totals.tensor(), output.tensor());
}

void CountInRows(const SparseParts& csr, std::span<int64_t> counts) {
  const int64_t rows = std::ssize(counts);
  Map<math::Subtract>({counts.data(), {rows}, DType::kInt64}, csr.indptr.Rows(1, rows + 1).tensor(),
                      csr.indptr.Rows(0, rows).tensor());
}

void CountInColumns(const SparseParts& csr, std::span<int64_t> counts) {
  gpu::Zero(counts.data(), static_cast<int64_t>(counts.size_bytes()));
  ForEach(csr.count(), CountValues{DataOf(csr.indices), counts.data()});
}

const Counterpart kReduceCsr(cpu::ReduceCsr, ReduceCsr);
const Counterpart kCountInRows(cpu::CountInRows, CountInRows);
const Counterpart kCountInColumns(cpu::CountInColumns, CountInColumns);

}  // namespace
}  // namespace mxnet::cuda

// Choosing, joining, looking up and summing into the rows of sparse arrays.
#include "kernel/cuda/device/sparse_rows.cuh"

#include "kernel/cpu/sparse/csr_rows.h"
#include "kernel/cpu/sparse/lookup.h"
#include "kernel/cpu/sparse/pattern.h"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/map.h"
#include "kernel/cuda/segment_sums.h"
#include "kernel/cuda/sparse/indices.h"
#include "kernel/cuda/sparse/units.h"
#include "kernel/map.h"

namespace mxnet::cuda {
namespace {

SparseParts SelectRows(const SparseParts& csr, const Shape& shape, cpu::RowChoice choice) {
  const int64_t rows = shape[0];
  const NDArray firsts = NewIndices(rows);
  const Tally sizes(rows);
  ForEach(rows, MeasureRows{PatternOf(csr), choice.rows, choice.first_row, choice.first_column,
                            choice.first_column + shape[1], DataOf(firsts), sizes.data()});
  const int64_t count = sizes.Total();
  const NDArray places = NewIndices(count);
  const NDArray columns = NewIndices(count);
  ForEach(count, ListSelected{DataOf(csr.indices), DataOf(firsts), choice.first_column,
                              sizes.data(), rows, DataOf(places), DataOf(columns)});
  return {GatherElements(csr.values, places), columns, sizes.sums()};
}

SparseParts JoinRows(std::span<const SparseParts> arrays) {
  int64_t rows = 0;
  int64_t count = 0;
  for (const SparseParts& array : arrays) {
    rows += array.indptr.size() - 1;
    count += array.count();
  }
  const SparseParts joined = {
      Temporary({{count}, arrays[0].values.dtype()}, arrays[0].values.context()), NewIndices(count),
      NewIndices(rows + 1)};
  int64_t row = 0;
  int64_t first = 0;
  for (const SparseParts& array : arrays) {
    const int64_t last = first + array.count();
    Copy(array.values.tensor(), joined.values.Rows(first, last).tensor());
    Copy(array.indices.tensor(), joined.indices.Rows(first, last).tensor());
    Map<math::Add>(joined.indptr.Rows(row, row + array.indptr.size()).tensor(),
                   array.indptr.tensor(), cpu::Constant(Scalar::Integer(first), DType::kInt64));
    row += array.indptr.size() - 1;
    first = last;
  }
  return joined;
}

NDArray DistinctRows(const NDArray& rows, int64_t size) {
  return RunsOf(SortKeys({DataOf(rows), static_cast<size_t>(rows.size())}, size).keys).keys;
}

void GatherStoredRows(const SparseParts& table, std::span<const int64_t> positions,
                      const Tensor& selected) {
  GatherInto(table.values.tensor(),
             Locate({positions.data(), std::ssize(positions)}, PatternOf(table)), selected);
}

void SumIntoRows(const Tensor& terms, std::span<int64_t> positions, const Scratch& /*scratch*/,
                 const NDArray& sums) {
  const Shape& shape = sums.shape();
  const int64_t width = shape.Size(1, shape.rank());
  const SortedKeys sorted = SortKeys(positions, shape[0]);
  const Runs runs = RunsOf(sorted.keys);
  SparseParts parts = cpu::PartsWith({.indices = runs.keys}, sums);
  SumSegments({.terms = {terms.address, DataOf(sorted.order), nullptr, width},
               .num_terms = std::ssize(positions),
               .width = width,
               .starts = DataOf(runs.starts),
               .count = parts.count()},
              terms.dtype, parts.values.tensor().address);
  sums.Store(std::move(parts));
}

const Counterpart kSelectRows(cpu::SelectRows, SelectRows);
const Counterpart kJoinRows(cpu::JoinRows, JoinRows);
const Counterpart kDistinctRows(cpu::DistinctRows, DistinctRows);
const Counterpart kGatherStoredRows(cpu::GatherStoredRows, GatherStoredRows);
const Counterpart kSumIntoRows(cpu::SumIntoRows, SumIntoRows);

}  // namespace
}  // namespace mxnet::cuda

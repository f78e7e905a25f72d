// Copying between storage types, and checking the format of what a caller assembles.
#include "kernel/cuda/device/sparse_cast.cuh"

#include <algorithm>

#include "kernel/cpu/sparse/cast.h"
#include "kernel/cpu/sparse/pattern.h"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/map.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/primitives.h"
#include "kernel/cuda/sparse/indices.h"
#include "kernel/cuda/sparse/units.h"
#include "kernel/on_device.h"
#include "kernel/storage_cast.h"

namespace mxnet::cuda {
namespace {

using Type = StorageType;

class NonzeroFinder {
 public:
  explicit NonzeroFinder(const NDArray& dense)
      : dense_(dense),
        width_(dense.shape().Size(1, dense.shape().rank())),
        groups_((dense.size() / kGroupSize) + 1),
        bits_(Workspace<uint32_t>(groups_)),
        counts_(Workspace<int64_t>(groups_)) {
    const int64_t bytes = ElementSize(dense.dtype());
    const int64_t bits =
        (8 * bytes) - (IsFloat(dense.dtype()) ? 1 : 0);  // The sign does not count.
    const Elements elements = {dense.tensor().address, dense.size(), UINT64_MAX >> (64 - bits)};
    ForEach(groups_ * kGroupSize, FindNonzeros{elements, found()}, WordName(bytes));
    ExclusiveSum(found().counts, found().counts, groups_);
  }

  // For each row, and then for the end, how many elements before it are not zero.
  NDArray RowStarts() const {
    const NDArray starts = NewIndices(dense_.shape()[0] + 1);
    ForEach(starts.size(), CountRowStarts{found(), width_, DataOf(starts)});
    return starts;
  }

  SparseParts AsCsr() const {
    const NDArray starts = RowStarts();
    const int64_t count = ReadBack(DataOf(starts) + starts.size() - 1);
    const NDArray places = NewIndices(count);
    const NDArray columns = NewIndices(count);
    ForEach(dense_.size(), ListNonzeros{found(), width_, DataOf(places), DataOf(columns)});
    return {GatherElements(dense_, places), columns, starts};
  }

 private:
  Nonzeros found() const { return {bits_.data<uint32_t>(), counts_.data<int64_t>()}; }

  NDArray dense_;
  int64_t width_;
  int64_t groups_;
  storage::Buffer bits_;
  storage::Buffer counts_;
};

// Uninitialised rows, for those in which `starts` has any element.
SparseParts OccupiedRows(const NDArray& source, const NDArray& starts) {
  const int64_t rows = source.shape()[0];
  const Tally marks(rows);
  ForEach(rows, MarkOccupied{DataOf(starts), marks.data()});
  return cpu::PartsWith({.indices = marks.Marked(marks.Total())}, source);
}

void Spread(const SparseParts& parts, const NDArray& dense) {
  if (parts.values.size() < dense.size()) Fill(dense.tensor(), Scalar());
  cpu::UpdateAt(cpu::Update::kSet, parts, dense);
}

SparseParts DenseToRows(const NDArray& dense) {
  const SparseParts parts = OccupiedRows(dense, NonzeroFinder(dense).RowStarts());
  GatherInto(dense.tensor(), parts.indices, parts.values.tensor());
  return parts;
}

SparseParts CsrToRows(const NDArray& source) {
  const SparseParts csr = source.parts();
  const SparseParts parts = OccupiedRows(source, csr.indptr);
  // Without its empty rows, the array has the same elements. No search reads the last start.
  const NDArray starts = NewIndices(parts.count() + 1);
  GatherInto(csr.indptr.tensor(), parts.indices, starts.Rows(0, parts.count()).tensor());
  Spread({csr.values, csr.indices, starts}, parts.values);
  return parts;
}

SparseParts RowsToCsr(const NDArray& source) {
  const SparseParts stored = source.parts();
  const SparseParts packed = NonzeroFinder(stored.values).AsCsr();
  return {packed.values, packed.indices,
          GatherElements(packed.indptr, StartsOfNumbers(stored.indices, source.shape()[0]))};
}

// For a target of another storage type than the source's.
SparseParts Compress(const NDArray& source, Type stype) {
  if (source.is_sparse()) return stype == Type::kCsr ? RowsToCsr(source) : CsrToRows(source);
  return stype == Type::kCsr ? NonzeroFinder(source).AsCsr() : DenseToRows(source);
}

void CopyArray(const NDArray& source, const NDArray& target) {
  StorageCasts{Copy, Compress, Spread}.CopyArray(source, target);
}

NDArray OnHost(const NDArray& part) {
  if (!part) return {};
  const NDArray copy = Temporary(part.spec(), Context());
  gpu::Transfer(part, copy);
  return copy;
}

// The device finds whether there is a fault, and the host then says what it is.
void CheckIndices(const ArraySpec& spec, const SparseParts& parts) {
  const Pattern pattern = PatternOf(parts);
  const FirstFault fault;
  ForEach(std::max(pattern.count, pattern.rows + 1),
          CheckPattern{pattern, spec.shape[parts.indptr ? 1 : 0], fault.address()});
  if (fault.Find()) CheckFormat(spec, {parts.values, OnHost(parts.indices), OnHost(parts.indptr)});
}

const Counterpart kCopyArray(cpu::CopyArray, CopyArray);
const Counterpart kCheckFormat(CheckFormat, CheckIndices);

}  // namespace
}  // namespace mxnet::cuda

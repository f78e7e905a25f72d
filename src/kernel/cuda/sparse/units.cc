#include "kernel/cuda/sparse/units.h"

#include <algorithm>

#include "kernel/cuda/gather.h"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/sparse/indices.h"
#include "kernel/cuda/words.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

void SetUnits(const Tensor& values, const NDArray& places, const Tensor& target) {
  const int64_t unit_bytes = values.bytes() / places.size();
  const int64_t word = WidestWord().Fit(values.address).Fit(target.address).Fit(unit_bytes).bytes();
  ForEach(values.bytes() / word,
          PlaceUnits{values.address, target.address, DataOf(places), unit_bytes / word},
          WordName(word));
}

NDArray LocateByStrides(const SparseParts& csr, int64_t row_stride, int64_t column_stride) {
  const NDArray places = NewIndices(csr.count());
  ForEach(csr.count(), LocateElements{PatternOf(csr), row_stride, column_stride, DataOf(places)});
  return places;
}

// A unit's place in a union is the number of units before it in `left`, plus that of the units
// before it which only `right` has.
SparseParts Merge(const SparseParts& left, const SparseParts& right, bool keeps_all,
                  cpu::MergedPlaces places) {
  const Pattern a = PatternOf(left);
  const Pattern b = PatternOf(right);
  const Tally marks(b.count);
  ForEach(b.count, MarkMerged{a, b, keeps_all, marks.data()});
  const int64_t count = marks.Total() + (keeps_all ? a.count : 0);
  const SparseParts merged = {
      {}, NewIndices(count), left.indptr ? NewIndices(a.rows + 1) : NDArray()};
  ForEach(std::max({a.count, b.count, a.rows + 1}),
          WriteMerged{a, b, keeps_all, marks.data(), DataOf(merged.indices),
                      merged.indptr ? DataOf(merged.indptr) : nullptr, places.left, places.right});
  return merged;
}

NDArray LocateParts(const SparseParts& wanted, const SparseParts& stored) {
  return Locate(PatternOf(wanted), PatternOf(stored));
}

NDArray LocateInMatrix(const SparseParts& csr, const Shape& matrix) {
  if (matrix[0] == 1 && matrix[1] != 1) return csr.indices;
  return LocateByStrides(csr, matrix[0] == 1 ? 0 : matrix[1], matrix[1] == 1 ? 0 : 1);
}

NDArray GatherUnits(const NDArray& source, const NDArray& indices, Shape unit) {
  unit[0] = indices.size();
  const NDArray result = Temporary({unit, source.dtype()}, source.context());
  GatherInto(source.tensor(), indices, result.tensor());
  return result;
}

void UpdateUnits(cpu::Update update, const NDArray& values, const NDArray& places,
                 const NDArray& target) {
  if (values.size() == 0) return;
  if (update == cpu::Update::kSet) {
    SetUnits(values.tensor(), places, target.tensor());
  } else {
    ForEach(values.size(),
            AddToUnits{values.tensor().address, target.tensor().address, DataOf(places),
                       values.size() / places.size(), update == cpu::Update::kSubtract},
            values.dtype());
  }
}

const Counterpart kMerge(cpu::Merge, Merge);
const Counterpart kLocate(cpu::Locate, LocateParts);
const Counterpart kLocateInMatrix(cpu::LocateInMatrix, LocateInMatrix);
const Counterpart kGatherUnits(cpu::GatherUnits, GatherUnits);
const Counterpart kUpdateUnits(cpu::UpdateUnits, UpdateUnits);

}  // namespace

Pattern PatternOf(const SparseParts& parts) {
  if (!parts.indptr) return {DataOf(parts.indices), parts.count()};
  return {DataOf(parts.indices), parts.count(), DataOf(parts.indptr), parts.indptr.size() - 1};
}

NDArray Locate(const Pattern& wanted, const Pattern& stored) {
  const NDArray places = NewIndices(wanted.count);
  ForEach(wanted.count, LocateUnits{wanted, stored, DataOf(places)});
  return places;
}

NDArray RowsOfElements(const SparseParts& csr) { return LocateByStrides(csr, 1, 0); }

void GatherInto(const Tensor& source, const NDArray& places, const Tensor& target) {
  if (target.size() == 0) return;
  const int64_t unit = target.size() / places.size();
  cuda::Gather(source,
               {.size = source.size() / unit,
                .inner = unit,
                .positions = {DataOf(places), static_cast<size_t>(places.size())}},
               target);
}

NDArray GatherElements(const NDArray& source, const NDArray& places) {
  return GatherUnits(source, places, {1});
}

}  // namespace mxnet::cuda

#include "kvstore/arrays.h"

#include <algorithm>
#include <vector>

#include "imperative/invoke.h"
#include "kernel/cpu/sort_by_row.h"
#include "operator/registry.h"

namespace mxnet::kvstore {
namespace {

struct Named {
  int64_t row;
};

// Whether one kernel can reach both.
bool AreTogether(Context first, Context second) {
  return first == second || (first.type != DeviceType::kGpu && second.type != DeviceType::kGpu);
}

// A fraction is dropped.
template <class Id>
int64_t RowOf(Id id, int64_t num_rows) {
  if constexpr (std::is_floating_point_v<Id>) {
    if (id >= 0 && id < 0x1p63 && static_cast<int64_t>(id) < num_rows) [[likely]] {
      return static_cast<int64_t>(id);
    }
  } else if (const auto row = int64_t{id}; row >= 0 && row < num_rows) [[likely]] {
    return row;
  }
  std::string text = Text(id);
  const bool looks_whole = text.find_first_not_of("-0123456789") == std::string::npos;
  if (std::is_floating_point_v<Id> && looks_whole) text += ".0";
  Fail("row_ids holds ", text, "; expected at least 0 and less than ", num_rows);
}

}  // namespace

NDArray InContext(const NDArray& array, Context context) {
  return array.context() == context ? array : CopyOf(array, context);
}

NDArray SumOf(std::span<const NDArray> arrays) {
  if (arrays.size() == 1) return arrays[0];
  const Context context = arrays[0].context();
  NDArrays terms;
  for (const NDArray& array : arrays) {
    terms.push_back(AreTogether(array.context(), context) ? array : CopyOf(array, context));
  }
  return Invoke("add_n", terms)[0];
}

void CopyValue(const NDArray& value, const NDArray& target) {
  if (value.dtype() != target.dtype()) {
    // First, so that what rounds to zero is not stored in a sparse target.
    const NDArray converted({value.shape(), target.dtype(), value.stype()}, value.context());
    CopyInto(CopyInto(value, converted), target);
  } else if (!value.IsSameMemory(target)) {
    CopyInto(value, target);
  }
}

void RequireRowSparse(const Key& key, StorageType value, StorageType target) {
  Require(value == StorageType::kRowSparse && target == value,
          "row_sparse_pull needs row_sparse arrays, but key ", key, " has a value with stype '",
          value, "' and an out with stype '", target, "'");
}

NDArray CheckedRows(const NDArray& row_ids, const NDArray& table) {
  const int64_t num_rows = table.shape()[0];
  const int64_t count = row_ids.size();
  std::vector<Named> room(2 * count);
  InStorage(row_ids, StorageType::kDense).Read([&](const Tensor& ids) {
    DispatchAll(ids.dtype, [&]<class T>(T) {
      std::transform(ids.data<T>(), ids.data<T>() + count, room.begin(),
                     [&](T id) { return Named{RowOf(static_cast<ComputeType<T>>(id), num_rows)}; });
    });
  });
  std::span<Named> named =
      cpu::SortByRow(std::span(room).first(count), room.data() + count, num_rows);
  named = named.first(named.size() - std::ranges::unique(named, {}, &Named::row).size());

  const NDArray rows({{std::ssize(named)}, DType::kInt64}, table.context());
  rows.Write(
      [&](const Tensor& out) { std::ranges::transform(named, out.data<int64_t>(), &Named::row); });
  return rows;
}

void CopyRows(const NDArray& table, const NDArray& rows, const NDArray& target) {
  static const Op& retain = GetOp("_sparse_retain");
  const NDArrays inputs = {table, rows};
  if (table.dtype() == target.dtype() && AreTogether(table.context(), target.context())) {
    Invoke(ParseOp(retain), inputs, {.out = {&target, 1}});
  } else {
    CopyInto(Invoke(ParseOp(retain), inputs)[0], target);
  }
}

}  // namespace mxnet::kvstore

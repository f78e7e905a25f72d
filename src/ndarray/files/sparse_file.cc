#include "ndarray/files/sparse_file.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

namespace mxnet {
namespace {

template <class Index>
NDArray Widened(const NDArray& indices) {
  NDArray wide = Temporary({indices.shape(), DType::kInt64}, indices.context());
  std::copy_n(indices.tensor().data<Index>(), indices.size(), wide.tensor().data<int64_t>());
  return wide;
}

NDArray AsInt64(const NDArray& indices) {
  if (indices.dtype() == DType::kInt32) return Widened<int32_t>(indices);
  if (indices.dtype() == DType::kInt8) return Widened<int8_t>(indices);
  if (indices.dtype() == DType::kUint8) return Widened<uint8_t>(indices);
  Require(indices.dtype() == DType::kInt64, "the indices are ", indices.dtype(),
          "; expected integers");
  return indices;
}

// MXNet may save more room than the rows use, with anything in it: `a - a` does.
void DropUnusedRoom(SparseParts& parts) {
  if (parts.indptr.size() == 0 || parts.values.shape() != parts.indices.shape()) return;
  const int64_t used = parts.starts().back();
  if (used < 0 || used >= parts.count()) return;
  parts.values = parts.values.Rows(0, used);
  parts.indices = parts.indices.Rows(0, used);
}

// The parts with the indices in order. Nothing if they are so already, or if indptr is at fault.
SparseParts Sorted(const SparseParts& parts) {
  const int64_t count = parts.count();
  std::array<int64_t, 2> whole = {0, count};
  const std::span<const int64_t> starts = parts.indptr ? parts.starts() : std::span<int64_t>(whole);
  if (starts.front() != 0 || starts.back() != count || !std::ranges::is_sorted(starts)) return {};
  const std::span<const int64_t> positions = parts.positions();
  std::vector<int64_t> sources(count);
  std::iota(sources.begin(), sources.end(), 0);
  for (size_t row = 0; row + 1 < starts.size(); ++row) {
    std::sort(sources.begin() + starts[row], sources.begin() + starts[row + 1],
              [&](int64_t a, int64_t b) {
                return std::pair(positions[a], a) < std::pair(positions[b], b);
              });
  }
  if (std::ranges::is_sorted(sources)) return {};

  SparseParts sorted = parts.WithNewValues(parts.values.dtype());
  sorted.indices = MakeIndices(count, parts.indices.context());
  const std::span<int64_t> sorted_positions = sorted.positions();
  const int64_t width = parts.values.bytes() / count;
  const auto* const from = static_cast<const char*>(parts.values.tensor().address);
  auto* const to = static_cast<char*>(sorted.values.tensor().address);
  for (int64_t i = 0; i < count; ++i) {
    sorted_positions[i] = positions[sources[i]];
    std::copy_n(from + (sources[i] * width), width, to + (i * width));
  }
  return sorted;
}

bool IsWellFormed(const ArraySpec& spec, const SparseParts& parts) {
  try {
    CheckFormat(spec, parts);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void StoreFromFile(const NDArray& array, SparseParts parts, IndexOrder order) {
  const ArraySpec& spec = array.spec();
  const bool is_csr = spec.stype == StorageType::kCsr;
  Require(static_cast<bool>(parts.indptr) == is_csr, "a ", spec.stype, " array has ",
          is_csr ? "an" : "no", " indptr");
  // An array of zeros may leave out indptr. Its rows, however many it claims, then take no memory.
  if (parts.values.size() == 0 && parts.count() == 0 && (!is_csr || parts.indptr.size() == 0)) {
    return;
  }
  parts.indices = AsInt64(parts.indices);
  if (is_csr) {
    parts.indptr = AsInt64(parts.indptr);
    DropUnusedRoom(parts);
  }
  CheckPartShapes(spec, parts.values.shape(), parts.indices.shape(), parts.indptr.shape());
  try {
    CheckFormat(spec, parts);
  } catch (const Error& error) {
    const SparseParts sorted = Sorted(parts);
    if (!sorted.values) throw;
    if (order == IndexOrder::kRequire) {
      if (!IsWellFormed(spec, sorted)) throw;
      Fail(error.what(), ". To sort them, load it inside `with mx.nd.sparse.sort_on_load():`");
    }
    CheckFormat(spec, sorted);
    parts = sorted;
  }
  array.Store(std::move(parts));
}

}  // namespace mxnet

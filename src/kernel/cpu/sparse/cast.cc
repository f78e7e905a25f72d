#include "kernel/cpu/sparse/cast.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"
#include "kernel/cpu/element_width.h"
#include "kernel/storage_cast.h"
#include "ndarray/sparse.h"

namespace mxnet::cpu {
namespace {

using Type = StorageType;

int64_t RowSize(const Shape& shape) { return shape.Size(1, shape.rank()); }

std::byte* BytesOf(const NDArray& array) { return static_cast<std::byte*>(array.tensor().address); }

// Calls `body(Bits{}, mask)`. An element is zero if it has none of the bits in `mask`.
template <class Body>
void DispatchBits(DType dtype, const Body& body) {
  const auto with = [&]<class Bits>(Bits) {
    const auto all = static_cast<Bits>(-1);
    body(Bits{}, static_cast<Bits>(IsFloat(dtype) ? all >> 1 : all));  // The sign does not count.
  };
  switch (ElementSize(dtype)) {
    case 1:
      return with(uint8_t{});
    case 2:
      return with(uint16_t{});
    case 4:
      return with(uint32_t{});
    default:
      return with(uint64_t{});
  }
}

template <class Bits>
Bits BitsAt(const std::byte* data, int64_t index) {
  Bits bits;
  std::memcpy(&bits, data + (index * sizeof(Bits)), sizeof(Bits));
  return bits;
}

// For each row, and then for the end, how many elements before it are not zero.
NDArray CountNonzeros(const NDArray& dense) {
  const int64_t rows = dense.shape()[0];
  const int64_t width = RowSize(dense.shape());
  const NDArray counts = MakeIndices(rows + 1, dense.context());
  auto* const starts = counts.tensor().data<int64_t>();
  const std::byte* const data = BytesOf(dense);
  DispatchBits(dense.dtype(), [&]<class Bits>(Bits, Bits mask) {
    ParallelFor(rows, width, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        int64_t count = 0;
        for (int64_t i = row * width; i < (row + 1) * width; ++i) {
          count += (BitsAt<Bits>(data, i) & mask) != 0 ? 1 : 0;
        }
        starts[row + 1] = count;
      }
    });
  });
  starts[0] = 0;
  std::partial_sum(starts, starts + rows + 1, starts);
  return counts;
}

SparseParts DenseToCsr(const NDArray& dense) {
  const int64_t rows = dense.shape()[0];
  const int64_t width = dense.shape()[1];
  const NDArray indptr = CountNonzeros(dense);
  const auto* const starts = indptr.tensor().data<int64_t>();
  const SparseParts parts = {Temporary({{starts[rows]}, dense.dtype()}, dense.context()),
                             MakeIndices(starts[rows], dense.context()), indptr};
  const std::span<int64_t> columns = parts.positions();
  const std::byte* const data = BytesOf(dense);
  std::byte* const values = BytesOf(parts.values);
  DispatchBits(dense.dtype(), [&]<class Bits>(Bits, Bits mask) {
    ParallelFor(rows, width, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        for (int64_t at = starts[row], column = 0; at < starts[row + 1]; ++column) {
          const Bits bits = BitsAt<Bits>(data, (row * width) + column);
          std::memcpy(values + (at * sizeof(Bits)), &bits, sizeof(Bits));
          columns[at] = column;
          at += (bits & mask) != 0 ? 1 : 0;
        }
      }
    });
  });
  return parts;
}

// Uninitialised rows, for those in which `indptr` has any element.
SparseParts OccupiedRows(const NDArray& source, const NDArray& indptr) {
  const auto* const starts = indptr.tensor().data<int64_t>();
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < source.shape()[0]; ++row) {
    if (starts[row + 1] > starts[row]) rows.push_back(row);
  }
  const NDArray like(source.spec().As(Type::kRowSparse), source.context());
  const SparseParts parts = MakeParts(like, std::ssize(rows));
  std::ranges::copy(rows, parts.positions().begin());
  return parts;
}

SparseParts DenseToRows(const NDArray& dense) {
  const SparseParts parts = OccupiedRows(dense, CountNonzeros(dense));
  const int64_t row_bytes = RowSize(dense.shape()) * ElementSize(dense.dtype());
  const std::span<const int64_t> rows = parts.positions();
  const std::byte* const from = BytesOf(dense);
  std::byte* const to = BytesOf(parts.values);
  ParallelFor(parts.count(), 1 + (row_bytes / 8), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      std::memcpy(to + (i * row_bytes), from + (rows[i] * row_bytes), row_bytes);
    }
  });
  return parts;
}

// Row i of `dense` is row rows[i] of the csr array, or row i if there are no `rows`.
void SpreadCsr(const SparseParts& csr, std::span<const int64_t> rows, const NDArray& dense) {
  Fill(dense.tensor(), Scalar());
  const int64_t count = dense.shape()[0];
  const int64_t width = dense.shape()[1];
  const std::span<const int64_t> starts = csr.starts();
  const std::span<const int64_t> columns = csr.positions();
  DispatchWidth(dense.dtype(), [&]<class T>(T) {
    const auto* const from = static_cast<const T*>(csr.values.tensor().address);
    auto* const to = static_cast<T*>(dense.tensor().address);
    ParallelFor(count, 1 + (csr.count() / (count + 1)), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t row = rows.empty() ? i : rows[i];
        for (int64_t at = starts[row]; at < starts[row + 1]; ++at) {
          to[(i * width) + columns[at]] = from[at];
        }
      }
    });
  });
}

void SpreadRows(const SparseParts& parts, const NDArray& dense) {
  if (parts.count() < dense.shape()[0]) Fill(dense.tensor(), Scalar());
  const int64_t row_bytes = RowSize(dense.shape()) * ElementSize(dense.dtype());
  const std::span<const int64_t> rows = parts.positions();
  const std::byte* const from = BytesOf(parts.values);
  std::byte* const to = BytesOf(dense);
  ParallelFor(parts.count(), 1 + (row_bytes / 8), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      std::memcpy(to + (rows[i] * row_bytes), from + (i * row_bytes), row_bytes);
    }
  });
}

SparseParts CsrToRows(const NDArray& source) {
  const SparseParts csr = source.parts();
  const SparseParts parts = OccupiedRows(source, csr.indptr);
  SpreadCsr(csr, parts.positions(), parts.values);
  return parts;
}

SparseParts RowsToCsr(const NDArray& source) {
  const SparseParts stored = source.parts();
  const SparseParts packed = DenseToCsr(stored.values);
  const SparseParts parts = {packed.values, packed.indices,
                             MakeIndices(source.shape()[0] + 1, source.context())};
  const std::span<const int64_t> rows = stored.positions();
  const std::span<const int64_t> packed_starts = packed.starts();
  const std::span<int64_t> starts = parts.starts();
  for (int64_t row = 0, before = 0; row < std::ssize(starts); ++row) {
    if (before < std::ssize(rows) && rows[before] < row) ++before;
    starts[row] = packed_starts[before];
  }
  return parts;
}

void Spread(const SparseParts& parts, const NDArray& dense) {
  if (parts.indptr) {
    SpreadCsr(parts, {}, dense);
  } else {
    SpreadRows(parts, dense);
  }
}

// For a target of another storage type than the source's.
SparseParts Compress(const NDArray& source, Type stype) {
  if (source.is_sparse()) return stype == Type::kCsr ? RowsToCsr(source) : CsrToRows(source);
  return stype == Type::kCsr ? DenseToCsr(source) : DenseToRows(source);
}

}  // namespace

void CopyArray(const NDArray& source, const NDArray& target) {
  StorageCasts{Copy, Compress, Spread}.CopyArray(source, target);
}

}  // namespace mxnet::cpu

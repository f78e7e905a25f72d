// What every kind of store does to the arrays of one process.
#pragma once

#include <cstdint>
#include <span>

#include "kvstore/store.h"
#include "ndarray/ndarray.h"

namespace mxnet::kvstore {

// A copy only if the array is elsewhere.
NDArray InContext(const NDArray& array, Context context);

// On the first array's device. A single array is returned itself.
NDArray SumOf(std::span<const NDArray> arrays);

// Into any context, dtype and storage type. Does nothing if the two are one.
void CopyValue(const NDArray& value, const NDArray& target);

// For a pull of rows.
void RequireRowSparse(const Key& key, StorageType value, StorageType target);

// The rows of `table` that the ids name, each once and in order, in the table's context. Waits for
// the ids, and throws if one is out of range.
NDArray CheckedRows(const NDArray& row_ids, const NDArray& table);

// Makes `target` hold just those rows of `table`. Both are row_sparse.
void CopyRows(const NDArray& table, const NDArray& rows, const NDArray& target);

}  // namespace mxnet::kvstore

// The way from one storage type and dtype to another, which is the same on every device.
#pragma once

#include "ndarray/ndarray.h"
#include "ndarray/sparse.h"

namespace mxnet {

// One device's kernels.
struct StorageCasts {
  void (*copy)(const Tensor& source, const Tensor& target);           // Converts the dtype.
  SparseParts (*compress)(const NDArray& source, StorageType stype);  // From any other type.
  void (*spread)(const SparseParts& parts, const NDArray& dense);

  void CopyArray(const NDArray& source, const NDArray& target) const {
    if (source.IsSameMemory(target) || source.size() == 0) return;
    if (target.is_sparse()) {
      target.Store(source.stype() == target.stype()
                       ? CopyOf(source.parts(), target.dtype())
                       : InType(compress(source, target.stype()), target.dtype()));
    } else if (source.is_sparse()) {
      spread(InType(source.parts(), target.dtype()), target);
    } else {
      copy(source.tensor(), target.tensor());
    }
  }

 private:
  SparseParts CopyOf(const SparseParts& parts, DType dtype) const {
    const SparseParts result = parts.WithNewValues(dtype);
    copy(parts.values.tensor(), result.values.tensor());
    return result;
  }

  SparseParts InType(const SparseParts& parts, DType dtype) const {
    return parts.values.dtype() == dtype ? parts : CopyOf(parts, dtype);
  }
};

}  // namespace mxnet

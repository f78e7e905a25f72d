// Sparse arrays. A client fills one a part at a time, but kernels trust that every sparse array is
// well formed, so the parts wait here until they make one.
#include "c_api/sparse.h"

#include <array>
#include <mutex>
#include <unordered_map>

#include "c_api/arguments.h"
#include "c_api/results.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "mxnet/c_api/ndarray.h"
#include "ndarray/sparse.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

using Part = NDArray SparseParts::*;

constexpr int kValues = -1;

// The values, and then the auxiliary parts in MXNet's order.
std::span<const Part> PartsOf(StorageType stype) {
  static constexpr std::array kCsr = {&SparseParts::values, &SparseParts::indptr,
                                      &SparseParts::indices};
  static constexpr std::array kRowSparse = {&SparseParts::values, &SparseParts::indices};
  RequireArgument(stype != StorageType::kDense, "the array is dense; expected a sparse one");
  return stype == StorageType::kCsr ? std::span<const Part>(kCsr) : kRowSparse;
}

Part PartOf(const NDArray& array, int64_t index) {
  const std::span<const Part> parts = PartsOf(array.stype());
  RequireArgument(index >= kValues && index + 1 < std::ssize(parts), "a ", array.stype(),
                  " array has no auxiliary part ", index);
  return parts[index + 1];
}

class PendingParts {
 public:
  static PendingParts& Get() {
    static PendingParts& pending = *new PendingParts;  // Arrays may be freed at exit.
    return pending;
  }

  SparseParts Of(const NDArray& handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(&handle);
    const bool is_its = found != entries_.end() && found->second.chunk == handle.chunk().id();
    return is_its ? found->second.parts : SparseParts();
  }

  void Set(const NDArray& handle, SparseParts parts) {
    const std::scoped_lock lock(mutex_);
    entries_[&handle] = {handle.chunk().id(), std::move(parts)};
  }

  void Forget(const NDArray& handle) {
    const std::scoped_lock lock(mutex_);
    entries_.erase(&handle);
  }

 private:
  struct Entry {
    uint64_t chunk;  // Python frees its handles itself, and the address may come again.
    SparseParts parts;
  };

  std::mutex mutex_;
  std::unordered_map<const NDArray*, Entry> entries_;
};

// Waits, and throws if the parts are not well formed.
NDArray Assembled(const NDArray& array, SparseParts parts) {
  for (const Part part : PartsOf(array.stype())) {
    if (!(parts.*part)) parts.*part = array.CopyOfPart(part);
  }
  NDArrays inputs = {parts.values, parts.indices};
  if (parts.indptr) inputs.push_back(parts.indptr);
  const NDArray result =
      Invoke("_assemble_sparse", inputs, {{"shape", array.shape()}, {"stype", array.stype()}})[0];
  result.WaitToRead();
  return result;
}

void SetPart(const NDArray& array, Part part, const NDArray& source) {
  const DType dtype = part == &SparseParts::values ? array.dtype() : DType::kInt64;
  SparseParts parts = PendingParts::Get().Of(array);
  parts.*part = CopyInto(source, NDArray({source.shape(), dtype}, array.context()));
  (parts.*part).WaitToRead();
  PendingParts::Get().Forget(array);
  try {
    CopyInto(Assembled(array, parts), array).WaitToRead();
  } catch (const Error&) {
    const auto has_come = [&](Part each) { return static_cast<bool>(parts.*each); };
    if (std::ranges::all_of(PartsOf(array.stype()), has_come)) throw;
    PendingParts::Get().Set(array, std::move(parts));
  }
}

template <class Rank, class Size>
void CreateSparse(int storage_type, const Dims& dims, int dev_type, int dev_id, int dtype,
                  uint32_t num_aux, const int* aux_type, const Rank* aux_ndims,
                  const Size* aux_shape, NDArrayHandle* out) {
  MXNET_NOT_NULL(out);
  const StorageType stype = StorageTypeOf(storage_type);
  const size_t expected = PartsOf(stype).size() - 1;
  // With none, the caller leaves them to us.
  RequireArgument(num_aux == expected || num_aux == 0, "num_aux is ", num_aux, "; a ", stype,
                  " array has ", expected);
  for (const int code : ListOf(aux_type, num_aux, "aux_type")) {
    RequireArgument(DTypeOf(code) == DType::kInt64, "aux_type has ", DTypeOf(code),
                    "; expected int64");
  }
  for (const Rank rank : ListOf(aux_ndims, num_aux, "aux_ndims")) {
    RequireArgument(rank == 0 || rank == 1, "aux_ndims has ", rank, "; each part is a vector");
    ListOf(aux_shape, rank, "aux_shape");
  }
  *out =
      NewHandle(NDArray({KnownShapeOf(dims), DTypeOf(dtype), stype}, ContextOf(dev_type, dev_id)));
}

}  // namespace

void mxnet::c_api::ForgetPendingParts(const NDArray& handle) { PendingParts::Get().Forget(handle); }

int MXNDArrayCreateSparseEx(int storage_type, const uint32_t* shape, uint32_t ndim, int dev_type,
                            int dev_id, int /*delay_alloc*/, int dtype, uint32_t num_aux,
                            int* aux_type, uint32_t* aux_ndims, const uint32_t* aux_shape,
                            NDArrayHandle* out) {
  return Guard([&] {
    CreateSparse(storage_type, DimsOf(shape, ndim, "shape"), dev_type, dev_id, dtype, num_aux,
                 aux_type, aux_ndims, aux_shape, out);
  });
}

int MXNDArrayCreateSparseEx64(int storage_type, const int64_t* shape, int ndim, int dev_type,
                              int dev_id, int /*delay_alloc*/, int dtype, uint32_t num_aux,
                              int* aux_type, int* aux_ndims, const int64_t* aux_shape,
                              NDArrayHandle* out) {
  return Guard([&] {
    CreateSparse(storage_type, DimsOf(shape, ndim, "shape"), dev_type, dev_id, dtype, num_aux,
                 aux_type, aux_ndims, aux_shape, out);
  });
}

int MXNDArraySyncCopyFromNDArray(NDArrayHandle handle_dst, NDArrayHandle handle_src, int i) {
  return Guard([&] {
    const NDArray& target = ArrayOf(handle_dst, "handle_dst");
    const NDArray& source = ArrayOf(handle_src, "handle_src");
    const ModeScope unrecorded({});
    if (target.is_sparse()) {
      RequireArgument(!source.is_sparse(),
                      "both arrays are sparse; the operator _copyto copies those");
      SetPart(target, PartOf(target, i), source);
      return;
    }
    const bool is_whole = !source.is_sparse() && i == kValues;
    CopyInto(is_whole ? source : source.CopyOfPart(PartOf(source, i)), target).WaitToRead();
  });
}

int MXNDArraySyncCheckFormat(NDArrayHandle handle, bool /*full_check*/) {
  return Guard([&] {
    const NDArray& array = ArrayOf(handle);
    array.WaitToRead();
    if (!array.is_sparse()) return;
    const SparseParts pending = PendingParts::Get().Of(array);
    if (!pending.values && !pending.indices && !pending.indptr) return;
    const ModeScope unrecorded({});
    CopyInto(Blame("the parts given so far", [&] { return Assembled(array, pending); }), array);
    ForgetPendingParts(array);
  });
}

int MXNDArrayGetAuxType(NDArrayHandle handle, uint32_t i, int* out_type) {
  return Guard([&] {
    MXNET_NOT_NULL(out_type);
    PartOf(ArrayOf(handle), i);
    *out_type = static_cast<int>(DType::kInt64);
  });
}

int MXNDArrayGetAuxNDArray(NDArrayHandle handle, uint32_t i, NDArrayHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(out);
    const NDArray& array = ArrayOf(handle);
    *out = NewHandle(array.CopyOfPart(PartOf(array, i)));
  });
}

int MXNDArrayGetDataNDArray(NDArrayHandle handle, NDArrayHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(out);
    const NDArray& array = ArrayOf(handle);
    const ModeScope unrecorded({});
    *out = NewHandle(array.is_sparse() ? array.CopyOfPart(&SparseParts::values)
                                       : CopyOf(array, array.context()));
  });
}

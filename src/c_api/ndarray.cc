// Dense arrays, views and files. sparse.cc has the rest of the header.
#include "mxnet/c_api/ndarray.h"

#include "c_api/arguments.h"
#include "c_api/host_copies.h"
#include "c_api/results.h"
#include "c_api/sparse.h"
#include "engine/engine.h"
#include "imperative/invoke.h"
#include "ndarray/files/array_file.h"
#include "operator/registry.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

void Create(const Dims& dims, int dev_type, int dev_id, int dtype, NDArrayHandle* out) {
  MXNET_NOT_NULL(out);
  *out = NewHandle(NDArray({KnownShapeOf(dims), DTypeOf(dtype)}, ContextOf(dev_type, dev_id)));
}

template <class Rank, class Size>
void GiveShape(NDArrayHandle handle, Rank* out_dim, const Size** out_pdata) {
  MXNET_NOT_NULL(out_dim, out_pdata);
  const Shape& shape = ArrayOrNoneOf(handle).shape();
  *out_pdata = Keep(SizesToGive<Size>(shape)).data();
  *out_dim = std::is_signed_v<Rank> ? RankToGive(shape) : std::max(shape.rank(), 0);
}

// Only an operator leaves a trace on the tape, and only an operator can cut a sparse array.
NDArray Rows(const NDArray& array, int64_t begin, int64_t end) {
  const Shape& shape = array.shape();
  RequireArgument(shape.rank() > 0 && 0 <= begin && begin <= end && end <= shape[0], "rows ", begin,
                  " to ", end, " are not within an array of shape ", shape);
  if (!array.is_sparse() && !ShouldRecord({&array, 1})) return array.Rows(begin, end);
  return Invoke("slice", {&array, 1}, {{"begin", Dims{begin}}, {"end", Dims{end}}})[0];
}

void Slice(NDArrayHandle handle, int64_t begin, int64_t end, NDArrayHandle* out) {
  MXNET_NOT_NULL(out);
  *out = NewHandle(Rows(ArrayOf(handle), begin, end));
}

void At(NDArrayHandle handle, int64_t index, NDArrayHandle* out) {
  MXNET_NOT_NULL(out);
  const NDArray& array = ArrayOf(handle);
  const Shape& shape = array.shape();
  RequireArgument(shape.rank() > 0 && index >= 0 && index < shape[0], "there is no row ", index,
                  " in an array of shape ", shape);
  const NDArray row = Rows(array, index, index + 1);
  const bool keeps_axis =
      array.is_sparse() || (shape.rank() == 1 && CurrentShapeMode() == ShapeMode::kLegacy);
  *out = NewHandle(keeps_axis ? row : ViewOf(row, Dims(shape.begin() + 1, shape.end())));
}

void Reshape(NDArrayHandle handle, const Dims& dims, bool reverse, NDArrayHandle* out) {
  MXNET_NOT_NULL(out);
  const NDArray& array = ArrayOf(handle);
  RequireArgument(!array.is_sparse(), "a ", array.stype(), " array has no views");
  const int64_t least = CurrentShapeMode() == ShapeMode::kLegacy ? 1 : 0;
  if (std::ranges::any_of(dims, [&](int64_t size) { return size < least; })) {
    const OpAttrsPtr op = ParseOp(GetOp("Reshape"), {{"shape", dims}, {"reverse", reverse}});
    *out = NewHandle(Invoke(op, {&array, 1}, {.shares_views = true})[0]);
    return;
  }
  const int64_t size = Shape(dims).size();
  RequireArgument(size <= array.size(), "cannot view an array of shape ", array.shape(), " as ",
                  dims);
  const NDArray part = size == array.size() ? array : Rows(ViewOf(array, {array.size()}), 0, size);
  *out = NewHandle(ViewOf(part, dims));
}

std::string_view BytesOf(const void* data, size_t size) {
  const std::span<const char> bytes = ListOf(static_cast<const char*>(data), size, "the buffer");
  return {bytes.data(), bytes.size()};
}

void GiveFile(FunctionRef<ArrayFile()> load, uint32_t* out_size, NDArrayHandle** out_arr,
              uint32_t* out_name_size, const char*** out_names) {
  MXNET_NOT_NULL(out_size, out_arr, out_name_size, out_names);
  const ArrayFile file = load();
  HandleList& arrays = Keep(HandleList(file.arrays, HandleList::Missing::kNone));
  Keep(StringList(file.names)).Give(out_name_size, out_names);
  *out_size = arrays.size();
  *out_arr = arrays.Give();
}

}  // namespace

int MXNDArrayCreateNone(NDArrayHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(out);
    *out = NewHandle(NDArray());
  });
}

int MXNDArrayCreate(const uint32_t* shape, uint32_t ndim, int dev_type, int dev_id,
                    int /*delay_alloc*/, NDArrayHandle* out) {
  return Guard([&] {
    Create(DimsOf(shape, ndim, "shape"), dev_type, dev_id, static_cast<int>(DType::kFloat32), out);
  });
}

int MXNDArrayCreateEx(const uint32_t* shape, uint32_t ndim, int dev_type, int dev_id,
                      int /*delay_alloc*/, int dtype, NDArrayHandle* out) {
  return Guard([&] { Create(DimsOf(shape, ndim, "shape"), dev_type, dev_id, dtype, out); });
}

int MXNDArrayCreateEx64(const int64_t* shape, int ndim, int dev_type, int dev_id,
                        int /*delay_alloc*/, int dtype, NDArrayHandle* out) {
  return Guard([&] { Create(DimsOf(shape, ndim, "shape"), dev_type, dev_id, dtype, out); });
}

int MXNDArrayFree(NDArrayHandle handle) {
  return Guard([&] {
    const std::unique_ptr<NDArray> array(static_cast<NDArray*>(handle));
    if (array != nullptr && array->is_sparse()) ForgetPendingParts(*array);
  });
}

int MXNDArrayGetShape(NDArrayHandle handle, uint32_t* out_dim, const uint32_t** out_pdata) {
  return Guard([&] { GiveShape(handle, out_dim, out_pdata); });
}

int MXNDArrayGetShapeEx(NDArrayHandle handle, int* out_dim, const int** out_pdata) {
  return Guard([&] { GiveShape(handle, out_dim, out_pdata); });
}

int MXNDArrayGetShapeEx64(NDArrayHandle handle, int* out_dim, const int64_t** out_pdata) {
  return Guard([&] { GiveShape(handle, out_dim, out_pdata); });
}

int MXNDArrayGetDType(NDArrayHandle handle, int* out_dtype) {
  return Guard([&] {
    MXNET_NOT_NULL(out_dtype);
    *out_dtype = static_cast<int>(ArrayOrNoneOf(handle).dtype());
  });
}

int MXNDArrayGetStorageType(NDArrayHandle handle, int* out_storage_type) {
  return Guard([&] {
    MXNET_NOT_NULL(out_storage_type);
    const NDArray& array = ArrayOrNoneOf(handle);
    *out_storage_type = static_cast<int>(array ? array.stype() : StorageType::kUnknown);
  });
}

int MXNDArrayGetContext(NDArrayHandle handle, int* out_dev_type, int* out_dev_id) {
  return Guard([&] {
    MXNET_NOT_NULL(out_dev_type, out_dev_id);
    const NDArray& array = ArrayOrNoneOf(handle);
    *out_dev_type = array ? static_cast<int>(array.context().type) : 0;
    *out_dev_id = array ? array.context().id : 0;
  });
}

int MXNDArraySyncCopyFromCPU(NDArrayHandle handle, const void* data, size_t size) {
  return Guard([&] { CopyFromHost(ArrayOf(handle), data, size, "the array"); });
}

int MXNDArraySyncCopyToCPU(NDArrayHandle handle, void* data, size_t size) {
  return Guard([&] { CopyToHost(ArrayOf(handle), data, size, "the array"); });
}

int MXNDArrayGetData(NDArrayHandle handle, void** out_pdata) {
  return Guard([&] {
    MXNET_NOT_NULL(out_pdata);
    const NDArray& array = ArrayOrNoneOf(handle);
    *out_pdata = array ? array.Expose() : nullptr;
  });
}

int MXNDArrayWaitToRead(NDArrayHandle handle) {
  return Guard([&] {
    if (const NDArray& array = ArrayOrNoneOf(handle)) array.WaitToRead();
  });
}

int MXNDArrayWaitToWrite(NDArrayHandle handle) {
  return Guard([&] {
    if (const NDArray& array = ArrayOrNoneOf(handle)) array.WaitToWrite();
  });
}

int MXNDArrayWaitAll() {
  return Guard([] { engine::Engine::Get().WaitAll(); });
}

int MXNDArraySlice(NDArrayHandle handle, uint32_t slice_begin, uint32_t slice_end,
                   NDArrayHandle* out) {
  return Guard([&] { Slice(handle, slice_begin, slice_end, out); });
}

int MXNDArraySlice64(NDArrayHandle handle, int64_t slice_begin, int64_t slice_end,
                     NDArrayHandle* out) {
  return Guard([&] { Slice(handle, slice_begin, slice_end, out); });
}

int MXNDArrayAt(NDArrayHandle handle, uint32_t idx, NDArrayHandle* out) {
  return Guard([&] { At(handle, idx, out); });
}

int MXNDArrayAt64(NDArrayHandle handle, int64_t idx, NDArrayHandle* out) {
  return Guard([&] { At(handle, idx, out); });
}

int MXNDArrayReshape(NDArrayHandle handle, int ndim, int* dims, NDArrayHandle* out) {
  return Guard([&] { Reshape(handle, DimsOf(dims, ndim, "dims"), /*reverse=*/false, out); });
}

int MXNDArrayReshape64(NDArrayHandle handle, int ndim, dim_t* dims, bool reverse,
                       NDArrayHandle* out) {
  return Guard([&] { Reshape(handle, DimsOf(dims, ndim, "dims"), reverse, out); });
}

int MXNDArraySave(const char* fname, uint32_t num_args, NDArrayHandle* args, const char** keys) {
  return Guard([&] {
    MXNET_NOT_NULL(fname);
    ArrayFile file;
    for (const NDArrayHandle handle : ListOf(args, num_args, "args")) {
      file.arrays.push_back(ArrayOrNoneOf(handle, "one of args"));
    }
    if (keys != nullptr) file.names = StringsOf(keys, num_args, "keys");
    SaveArrays(fname, file);
  });
}

int MXNDArrayLoad(const char* fname, uint32_t* out_size, NDArrayHandle** out_arr,
                  uint32_t* out_name_size, const char*** out_names) {
  return Guard([&] {
    MXNET_NOT_NULL(fname);
    GiveFile([&] { return LoadArrays(fname); }, out_size, out_arr, out_name_size, out_names);
  });
}

int MXNDArrayLoadFromBuffer(const void* ndarray_buffer, size_t size, uint32_t* out_size,
                            NDArrayHandle** out_arr, uint32_t* out_name_size,
                            const char*** out_names) {
  return Guard([&] {
    GiveFile([&] { return LoadArraysFromMemory(BytesOf(ndarray_buffer, size)); }, out_size, out_arr,
             out_name_size, out_names);
  });
}

int MXNDArraySaveRawBytes(NDArrayHandle handle, size_t* out_size, const char** out_buf) {
  return Guard([&] {
    MXNET_NOT_NULL(out_size, out_buf);
    std::string& record = Keep(EncodeArray(ArrayOrNoneOf(handle)));
    *out_size = record.size();
    *out_buf = record.data();
  });
}

int MXNDArrayLoadFromRawBytes(const void* buf, size_t size, NDArrayHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(out);
    *out = NewHandle(DecodeArray(BytesOf(buf, size)));
  });
}

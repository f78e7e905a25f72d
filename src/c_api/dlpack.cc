#include "mxnet/c_api/dlpack.h"

#include "c_api/arguments.h"
#include "c_api/results.h"
#include "ndarray/exchange.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

void Delete(DLManagedTensor* managed) {
  if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
}

void TakeOver(DLManagedTensorHandle dlpack, bool is_transient, NDArrayHandle* out_handle) {
  MXNET_NOT_NULL(dlpack, out_handle);
  auto* managed = static_cast<DLManagedTensor*>(dlpack);
  if (const NDArray own = OwnArrayIn(*managed)) {
    *out_handle = NewHandle(own);
    Delete(managed);
    return;
  }
  const auto copy = is_transient ? std::make_shared<DLManagedTensor>(*managed) : nullptr;
  const auto release = [managed, copy] { Delete(copy ? copy.get() : managed); };
  *out_handle = NewHandle(ForeignTensor(managed->dl_tensor).Share(release));
}

}  // namespace

int MXNDArrayToDLPack(NDArrayHandle handle, DLManagedTensorHandle* out_dlpack) {
  return Guard([&] {
    MXNET_NOT_NULL(out_dlpack);
    *out_dlpack = ToDLPack(ArrayOf(handle));
  });
}

int MXNDArrayFromDLPack(DLManagedTensorHandle dlpack, NDArrayHandle* out_handle) {
  return Guard([&] { TakeOver(dlpack, /*is_transient=*/false, out_handle); });
}

int MXNDArrayFromDLPackEx(DLManagedTensorHandle dlpack, bool transient_handle,
                          NDArrayHandle* out_handle) {
  return Guard([&] { TakeOver(dlpack, transient_handle, out_handle); });
}

int MXNDArrayCallDLPackDeleter(DLManagedTensorHandle dlpack) {
  return Guard([&] { Delete(static_cast<DLManagedTensor*>(dlpack)); });
}

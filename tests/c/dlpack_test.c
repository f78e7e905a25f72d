#include <dlpack/dlpack.h>
#include <stdlib.h>

#include "objects.h"

static void count_deletion(DLManagedTensor* managed) { ++*(int*)managed->manager_ctx; }

static DLManagedTensor tensor_of(float* values, int64_t* shape, int* deletions) {
  const DLTensor tensor = {values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, shape, NULL, sizeof(float)};
  return (DLManagedTensor){tensor, deletions, count_deletion};
}

TEST(an_exported_tensor_outlives_its_array) {
  NDArrayHandle x = array(SHAPE(2, 2), LIST(float, 1, 2, 3, 4));
  DLManagedTensorHandle first, second;
  OK(MXNDArrayToDLPack(x, &first));
  OK(MXNDArrayToDLPack(x, &second));
  OK(MXNDArrayFree(x));
  const DLTensor* tensor = &((DLManagedTensor*)first)->dl_tensor;
  CHECK(tensor->ndim == 2 && tensor->shape[1] == 2 && tensor->strides[0] == 2);
  CHECK(tensor->dtype.code == kDLFloat && tensor->dtype.bits == 32);
  ((float*)tensor->data)[3] = 9;
  OK(MXNDArrayCallDLPackDeleter(first));
  OK(MXNDArrayFromDLPack(second, &x));
  CHECK(holds(x, VALUES(1, 2, 3, 9)));
  OK(MXNDArrayFree(x));
}

TEST(an_imported_tensor_is_deleted_once_after_its_last_view) {
  float values[] = {1, 2, 3};
  int deletions = 0;
  DLManagedTensor* transient = malloc(sizeof *transient);
  *transient = tensor_of(values, LIST(int64_t, 2), &deletions);
  NDArrayHandle x, view;
  OK(MXNDArrayFromDLPackEx(transient, true, &x));
  free(transient);
  OK(MXNDArraySlice(x, 1, 2, &view));
  OK(MXNDArrayFree(x));
  OK(MXNDArraySyncCopyFromCPU(view, LIST(float, 7), 1));
  CHECK(deletions == 0 && values[1] == 2 && values[2] == 7);
  OK(MXNDArrayFree(view));
  CHECK(deletions == 1);
}

TEST(a_refused_tensor_is_still_the_callers) {
  int deletions = 0;
  DLManagedTensor managed = tensor_of(LIST(float, 1, 2, 3, 4), LIST(int64_t, 2), &deletions);
  DLTensor* tensor = &managed.dl_tensor;
  NDArrayHandle x;
  tensor->byte_offset = 1;
  FAILS(MXNDArrayFromDLPack(&managed, &x), "not aligned");
  tensor->strides = LIST(int64_t, 2);
  FAILS(MXNDArrayFromDLPack(&managed, &x), "not contiguous");
  tensor->data = NULL;
  FAILS(MXNDArrayFromDLPack(&managed, &x), "no memory");
  tensor->device.device_type = kDLVulkan;
  FAILS(MXNDArrayFromDLPack(&managed, &x), "device type 7");
  tensor->dtype.lanes = 4;
  FAILS(MXNDArrayFromDLPack(&managed, &x), "4 lanes");
  tensor->shape[0] = -1;
  FAILS(MXNDArrayFromDLPack(&managed, &x), "negative");
  CHECK(deletions == 0);
}

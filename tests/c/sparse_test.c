#include "objects.h"

enum { kValues = -1, kIndptr = 0, kColumns = 1, kRows = 0 };

static NDArrayHandle empty_csr(void) {
  NDArrayHandle csr;
  OK(MXNDArrayCreateSparseEx(kCsr, LIST(uint32_t, 2, 3), 2, kCpu, 0, 1, kFloat32, 2,
                             LIST(int, kInt64, kInt64), LIST(uint32_t, 1, 1), LIST(uint32_t, 0, 0),
                             &csr));
  return csr;
}

static int set_part(NDArrayHandle sparse, int part, NDArrayHandle source) {
  const int status = MXNDArraySyncCopyFromNDArray(sparse, source, part);
  OK(MXNDArrayFree(source));
  return status;
}

#define INDICES(...) \
  typed_array(kInt64, SHAPE(COUNT(LIST(int64_t, __VA_ARGS__))), LIST(int64_t, __VA_ARGS__))

static bool densifies_to(NDArrayHandle sparse, size_t count, const float* expected) {
  NDArrayHandle dense = invoke("cast_storage", HANDLES(sparse), PARAMS("stype", "default"));
  const bool result = holds(dense, count, expected);
  OK(MXNDArrayFree(dense));
  return result;
}

TEST(the_parts_of_a_csr_array_come_in_any_order) {
  const int orders[][3] = {{-1, 0, 1}, {-1, 1, 0}, {0, -1, 1}, {0, 1, -1}, {1, -1, 0}, {1, 0, -1}};
  for (size_t order = 0; order < COUNT(orders); ++order) {
    NDArrayHandle csr = empty_csr();
    NDArrayHandle parts[] = {array(SHAPE(3), LIST(float, 1, 2, 3)), INDICES(0, 2, 3),
                             INDICES(0, 2, 1)};
    for (int i = 0; i < 3; ++i) OK(set_part(csr, orders[order][i], parts[orders[order][i] + 1]));
    OK(MXNDArraySyncCheckFormat(csr, true));
    CHECK(densifies_to(csr, VALUES(1, 0, 2, 0, 3, 0)));
    OK(MXNDArrayFree(csr));
  }
  OK(MXNDArrayWaitAll());
}

TEST(the_parts_of_a_row_sparse_array_are_read_and_replaced) {
  NDArrayHandle rows;
  OK(MXNDArrayCreateSparseEx64(kRowSparse, LIST(int64_t, 3, 2), 2, kCpu, 0, 1, kFloat32, 1,
                               LIST(int, kInt64), LIST(int, 1), LIST(int64_t, 1), &rows));
  OK(set_part(rows, kValues, array(SHAPE(1, 2), LIST(float, 1, 2))));
  OK(set_part(rows, kRows, INDICES(2)));
  OK(set_part(rows, kValues, array(SHAPE(1, 2), LIST(float, 3, 4))));
  CHECK(densifies_to(rows, VALUES(0, 0, 0, 0, 3, 4)));

  NDArrayHandle values, indices;
  int64_t row;
  int dtype;
  OK(MXNDArrayGetDataNDArray(rows, &values));
  OK(MXNDArrayGetAuxNDArray(rows, 0, &indices));
  OK(MXNDArrayGetAuxType(rows, 0, &dtype));
  OK(MXNDArraySyncCopyToCPU(indices, &row, 1));
  CHECK(holds(values, VALUES(3, 4)) && row == 2 && dtype == kInt64);
  OK(MXNDArraySyncCopyFromCPU(values, LIST(float, 0, 0), 2));
  OK(MXNDArraySyncCopyFromNDArray(values, rows, kValues));
  CHECK(holds(values, VALUES(3, 4)));
  FAILS(MXNDArrayGetAuxType(rows, 1, &dtype), "no auxiliary part 1");
  FAILS(MXNDArrayGetAuxType(values, 0, &dtype), "the array is dense");
  FAILS(MXNDArraySyncCopyToCPU(rows, &row, 6), "expected a dense one");
  free_arrays(HANDLES(rows, values, indices));
}

TEST(bad_parts_never_reach_a_kernel) {
  NDArrayHandle csr = empty_csr();
  OK(set_part(csr, kValues, array(SHAPE(1), LIST(float, 7))));
  OK(set_part(csr, kIndptr, INDICES(0, 1, 1)));
  FAILS(MXNDArraySyncCheckFormat(csr, false), "the parts given so far");
  FAILS(set_part(csr, kColumns, INDICES(3)), "less than 3");
  CHECK(densifies_to(csr, VALUES(0, 0, 0, 0, 0, 0)));
  FAILS(set_part(csr, 2, INDICES(0)), "no auxiliary part 2");
  OK(set_part(csr, kColumns, INDICES(0)));
  OK(MXNDArrayFree(csr));
  OK(MXNDArrayWaitAll());
}

TEST(a_csr_array_has_rows) {
  NDArrayHandle dense = array(SHAPE(2, 2), LIST(float, 1, 0, 0, 2));
  NDArrayHandle csr = invoke("cast_storage", HANDLES(dense), PARAMS("stype", "csr"));
  NDArrayHandle row;
  OK(MXNDArraySlice(csr, 1, 2, &row));
  int stype;
  OK(MXNDArrayGetStorageType(row, &stype));
  CHECK(stype == kCsr && densifies_to(row, VALUES(0, 2)));
  FAILS(MXNDArrayReshape(csr, 1, LIST(int, 4), &row), "a csr array has no views");
  free_arrays(HANDLES(dense, csr, row));
}

TEST(a_bad_sparse_array_is_not_made) {
  NDArrayHandle x;
  const uint32_t shape[] = {2, 3};
  uint32_t ones[] = {1, 1};
  FAILS(MXNDArrayCreateSparseEx(kCsr, shape, 2, kCpu, 0, 1, 0, 1, LIST(int, 6), ones, ones, &x),
        "num_aux is 1");
  FAILS(MXNDArrayCreateSparseEx(kCsr, shape, 2, kCpu, 0, 1, 0, 2, LIST(int, 6, 4), ones, ones, &x),
        "expected int64");
  FAILS(MXNDArrayCreateSparseEx(kCsr, shape, 1, kCpu, 0, 1, 0, 0, NULL, NULL, NULL, &x), "csr");
  FAILS(MXNDArrayCreateSparseEx(7, shape, 2, kCpu, 0, 1, 0, 0, NULL, NULL, NULL, &x), "code 7");
}

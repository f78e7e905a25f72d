#include "files.h"
#include "objects.h"

TEST(an_array_says_what_it_is) {
  NDArrayHandle x;
  OK(MXNDArrayCreateEx(LIST(uint32_t, 2, 3), 2, kCpu, 1, 1, kInt32, &x));
  int rank, dtype, stype, device, id;
  const int* sizes;
  OK(MXNDArrayGetShapeEx(x, &rank, &sizes));
  OK(MXNDArrayGetDType(x, &dtype));
  OK(MXNDArrayGetStorageType(x, &stype));
  OK(MXNDArrayGetContext(x, &device, &id));
  CHECK(rank == 2 && sizes[0] == 2 && sizes[1] == 3);
  CHECK(dtype == kInt32 && stype == kDense && device == kCpu && id == 1);
  OK(MXNDArrayFree(x));

  OK(MXNDArrayCreate(LIST(uint32_t, 4), 1, kCpu, 0, 0, &x));
  uint32_t old_rank;
  const uint32_t* old_sizes;
  OK(MXNDArrayGetShape(x, &old_rank, &old_sizes));
  OK(MXNDArrayGetDType(x, &dtype));
  CHECK(old_rank == 1 && old_sizes[0] == 4 && dtype == kFloat32);
  OK(MXNDArrayFree(x));
  OK(MXNDArrayFree(NULL));
}

TEST(an_array_without_values_knows_nothing) {
  NDArrayHandle none;
  OK(MXNDArrayCreateNone(&none));
  int rank, dtype, stype, device, id;
  const int* sizes;
  void* data = &data;
  OK(MXNDArrayGetShapeEx(none, &rank, &sizes));
  OK(MXNDArrayGetDType(none, &dtype));
  OK(MXNDArrayGetStorageType(none, &stype));
  OK(MXNDArrayGetContext(none, &device, &id));
  OK(MXNDArrayGetData(none, &data));
  OK(MXNDArrayWaitToRead(none));
  CHECK(rank == 0 && dtype == -1 && stype == -1 && device == 0 && data == NULL);
  FAILS(MXNDArraySyncCopyToCPU(none, &rank, 1), "without values");
  OK(MXNDArrayFree(none));
}

TEST(a_bad_array_is_not_made) {
  NDArrayHandle x = NULL;
  FAILS(MXNDArrayCreateEx64(LIST(int64_t, 2, -3), 2, kCpu, 0, 0, 0, &x), "negative size");
  FAILS(MXNDArrayCreateEx64(LIST(int64_t, 2), -1, kCpu, 0, 0, 0, &x), "length of shape is -1");
  FAILS(MXNDArrayCreateEx64(NULL, 1, kCpu, 0, 0, 0, &x), "shape is null");
  FAILS(MXNDArrayCreateEx64(LIST(int64_t, 2), 1, kCpu, 0, 0, 9, &x), "no dtype with the code 9");
  FAILS(MXNDArrayCreateEx64(LIST(int64_t, 2), 1, 4, 0, 0, 0, &x), "4");
  FAILS(MXNDArrayCreateEx64(LIST(int64_t, 2), 1, kCpu, 0, 0, 0, NULL), "out is null");
  FAILS(MXNDArrayCreateEx64(LIST(int64_t, 1LL << 40, 1LL << 40), 2, kCpu, 0, 0, 0, &x),
        "more than 2^63");
  CHECK(x == NULL);
}

TEST(a_size_beyond_32_bits_is_never_cut_short) {
  NDArrayHandle x;
  OK(MXNDArrayCreateEx64(LIST(int64_t, 1LL << 33, 0), 2, kCpu, 0, 0, kUint8, &x));
  int rank;
  const int* sizes;
  FAILS(MXNDArrayGetShapeEx(x, &rank, &sizes), "64-bit");
  CHECK(has_shape(x, SHAPE(1LL << 33, 0)));
  OK(MXNDArraySyncCopyToCPU(x, NULL, 0));
  OK(MXNDArrayFree(x));
}

TEST(a_buffer_must_have_the_arrays_size) {
  NDArrayHandle x = array(SHAPE(2, 2), LIST(float, 1, 2, 3, 4));
  float buffer[5] = {0};
  FAILS(MXNDArraySyncCopyToCPU(x, buffer, 3), "the buffer has 3 elements, but the array has 4");
  FAILS(MXNDArraySyncCopyFromCPU(x, buffer, 5), "the buffer has 5 elements");
  FAILS(MXNDArraySyncCopyToCPU(x, NULL, 4), "data is null");
  FAILS(MXNDArraySyncCopyFromCPU(NULL, buffer, 4), "handle is null");
  CHECK(holds(x, VALUES(1, 2, 3, 4)));
  OK(MXNDArrayFree(x));
}

TEST(views_share_memory_and_outlive_their_array) {
  NDArrayHandle x = array(SHAPE(3, 2), LIST(float, 1, 2, 3, 4, 5, 6));
  NDArrayHandle rows, row, element, flat, first;
  OK(MXNDArraySlice(x, 1, 3, &rows));
  OK(MXNDArrayAt(x, 1, &row));
  OK(MXNDArrayAt64(row, 1, &element));
  OK(MXNDArrayReshape(x, 1, LIST(int, -1), &flat));
  OK(MXNDArrayReshape64(x, 2, LIST(dim_t, 1, 4), false, &first));
  OK(MXNDArrayFree(x));
  OK(MXNDArraySyncCopyFromCPU(element, LIST(float, 9), 1));
  CHECK(has_shape(rows, SHAPE(2, 2)) && holds(rows, VALUES(3, 9, 5, 6)));
  CHECK(has_shape(row, SHAPE(2)) && has_shape(element, SHAPE(1)));
  CHECK(has_shape(flat, SHAPE(6)) && holds(flat, VALUES(1, 2, 3, 9, 5, 6)));
  CHECK(has_shape(first, SHAPE(1, 4)) && holds(first, VALUES(1, 2, 3, 9)));
  free_arrays(HANDLES(rows, row, element, flat, first));
}

TEST(a_view_stays_inside_its_array) {
  NDArrayHandle x = array(SHAPE(3, 2), LIST(float, 1, 2, 3, 4, 5, 6));
  NDArrayHandle view;
  FAILS(MXNDArraySlice(x, 2, 4, &view), "rows 2 to 4 are not within an array of shape (3, 2)");
  FAILS(MXNDArraySlice64(x, -1, 2, &view), "rows -1 to 2");
  FAILS(MXNDArrayAt64(x, INT64_MAX, &view), "there is no row");
  FAILS(MXNDArrayReshape(x, 2, LIST(int, 4, 2), &view), "cannot view");
  FAILS(MXNDArrayReshape(x, 2, LIST(int, 4, -1), &view), "Reshape");
  OK(MXNDArrayReshape64(x, 2, LIST(dim_t, 0, -1), true, &view));
  CHECK(has_shape(view, SHAPE(3, 2)));
  free_arrays(HANDLES(x, view));
}

/* A convolution keeps a transformed copy of its weights, unless someone has their address. */
TEST(a_write_through_the_data_pointer_is_used_by_the_next_call) {
  NDArrayHandle image = invoke("_ones", NULL, PARAMS("shape", "(1, 16, 8, 8)"));
  NDArrayHandle weight = invoke("_ones", NULL, PARAMS("shape", "(16, 16, 3, 3)"));
  float* values = NULL;
  for (int round = 0; round < 4; ++round) {
    if (round == 2) OK(MXNDArrayGetData(weight, (void**)&values));
    if (round == 3) {
      for (int i = 0; i < 16 * 16 * 9; ++i) values[i] = 2;
    }
    NDArrayHandle result = invoke("Convolution", HANDLES(image, weight),
                                  PARAMS("kernel", "(3, 3)", "num_filter", "16", "no_bias", "1"));
    NDArrayHandle mean = invoke("mean", HANDLES(result), NULL);
    CHECK(holds(mean, VALUES(round == 3 ? 288 : 144)));
    free_arrays(HANDLES(result, mean));
  }
  OK(MXNDArrayWaitToWrite(weight));
  free_arrays(HANDLES(image, weight));
}

TEST(a_kernels_failure_comes_from_the_read_or_from_waiting_for_all) {
  NDArrayHandle x = array(SHAPE(2), LIST(float, 1, 2));
  NDArrayHandle index = array(SHAPE(1), LIST(float, 5));
  NDArrayHandle taken = invoke("take", HANDLES(x, index), PARAMS("mode", "raise"));
  float value;
  FAILS(MXNDArraySyncCopyToCPU(taken, &value, 1), "take");
  FAILS(MXNDArrayWaitToRead(taken), "take");
  OK(MXNDArrayWaitAll());
  OK(MXNDArrayFree(invoke("take", HANDLES(x, index), PARAMS("mode", "raise"))));
  FAILS(MXNDArrayWaitAll(), "take");
  OK(MXNDArrayWaitAll());
  free_arrays(HANDLES(x, index, taken));
}

TEST(arrays_come_back_from_a_file_and_from_its_bytes) {
  const char* path = scratch_path("arrays.params");
  NDArrayHandle saved[] = {array(SHAPE(2), LIST(float, 1, 2)), array(SHAPE(1, 1), LIST(float, 3))};
  OK(MXNDArraySave(path, 2, saved, LIST(const char*, "arg:w", "aux:m")));
  uint32_t count, name_count;
  NDArrayHandle* loaded;
  const char** names;
  OK(MXNDArrayLoad(path, &count, &loaded, &name_count, &names));
  CHECK(count == 2 && lists(name_count, names, "arg:w aux:m"));
  CHECK(holds(loaded[0], VALUES(1, 2)) && has_shape(loaded[1], SHAPE(1, 1)));
  free_arrays(HANDLES(loaded[0], loaded[1]));

  OK(MXNDArraySave(path, 1, saved, NULL));
  size_t size;
  const char* bytes = contents_of(path, &size);
  OK(MXNDArrayLoadFromBuffer(bytes, size, &count, &loaded, &name_count, &names));
  CHECK(count == 1 && name_count == 0 && holds(loaded[0], VALUES(1, 2)));
  free_arrays(HANDLES(loaded[0], saved[0], saved[1]));
  for (size_t cut = 0; cut < size; ++cut) {
    CHECK(MXNDArrayLoadFromBuffer(bytes, cut, &count, &loaded, &name_count, &names) == -1);
  }
  FAILS(MXNDArrayLoad(scratch_path("absent"), &count, &loaded, &name_count, &names), "absent");
  FAILS(MXNDArrayLoad(path, &count, &loaded, &name_count, NULL), "out_names is null");
  FAILS(MXNDArraySave(path, 1, LIST(NDArrayHandle, NULL), NULL), "is null");
}

TEST(an_array_comes_back_from_its_record) {
  NDArrayHandle x = array(SHAPE(2, 1), LIST(float, 1, 2));
  size_t size;
  const char* record;
  OK(MXNDArraySaveRawBytes(x, &size, &record));
  NDArrayHandle copy;
  FAILS(MXNDArrayLoadFromRawBytes(record, size - 1, &copy), "byte");
  FAILS(MXNDArrayLoadFromRawBytes(NULL, size, &copy), "the buffer is null");
  OK(MXNDArrayLoadFromRawBytes(record, size, &copy));
  CHECK(has_shape(copy, SHAPE(2, 1)) && holds(copy, VALUES(1, 2)));
  free_arrays(HANDLES(x, copy));
}

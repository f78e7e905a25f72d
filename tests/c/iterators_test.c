#include <unistd.h>

#include "files.h"
#include "objects.h"

#define FASHION_MNIST "/usr/share/datasets/fashion-mnist/"

struct Info {
  const char *name, *doc, **names, **types, **docs;
  uint32_t count;
};

static struct Info info_of(DataIterCreator creator) {
  struct Info info;
  OK(MXDataIterGetIterInfo(creator, &info.name, &info.doc, &info.count, &info.names, &info.types,
                           &info.docs));
  return info;
}

static DataIterCreator kind(const char* name) {
  uint32_t count;
  DataIterCreator* creators;
  OK(MXListDataIters(&count, &creators));
  for (uint32_t i = 0; i < count; ++i) {
    if (strcmp(info_of(creators[i]).name, name) == 0) return creators[i];
  }
  fail_test(__FILE__, __LINE__, "the list has the iterator", name);
}

static int create(const char* name, const char** params, DataIterHandle* out) {
  struct Params split = split_params(params);
  return MXDataIterCreateIter(kind(name), split.count, split.keys, split.values, out);
}

/* Three rows in batches of two. */
static DataIterHandle table(void) {
  DataIterHandle iterator;
  OK(create("CSVIter",
            PARAMS("data_csv", file_of_text("data.csv", "1,2\n3,4\n5,6\n"), "data_shape", "(2,)",
                   "label_csv", file_of_text("labels.csv", "7\n8\n9\n"), "batch_size", "2"),
            &iterator));
  return iterator;
}

static bool moves_on(DataIterHandle iterator) {
  int has_batch = -1;
  OK(MXDataIterNext(iterator, &has_batch));
  CHECK(has_batch == 0 || has_batch == 1);
  return has_batch;
}

TEST(iterators_describe_themselves) {
  const struct Info info = info_of(kind("MNISTIter"));
  CHECK(strstr(info.doc, "MNIST") != NULL);
  CHECK(lists(4, info.names, "image label batch_size shuffle"));
  CHECK(strcmp(info.types[2], "int, optional, default=128") == 0);
  CHECK(strcmp(info.docs[2], "The images in a batch.") == 0);
  CHECK(strcmp(info_of(kind("CSVIter")).types[0], "string, required") == 0);
  CHECK(kind("ImageRecordIter") != kind("LibSVMIter"));
}

TEST(iterators_give_batches_that_outlast_them) {
  DataIterHandle iterator = table();
  NDArrayHandle first, second, label;
  uint64_t *index, count;
  int pad;
  CHECK(moves_on(iterator));
  OK(MXDataIterGetData(iterator, &first));
  OK(MXDataIterGetPadNum(iterator, &pad));
  CHECK(pad == 0);

  CHECK(moves_on(iterator));
  OK(MXDataIterGetData(iterator, &second));
  OK(MXDataIterGetLabel(iterator, &label));
  OK(MXDataIterGetPadNum(iterator, &pad));
  OK(MXDataIterGetIndex(iterator, &index, &count));
  CHECK(pad == 1 && count == 2 && index[0] == 2 && index[1] == 0);
  CHECK(!moves_on(iterator) && !moves_on(iterator));
  OK(MXDataIterBeforeFirst(iterator));
  CHECK(moves_on(iterator));
  OK(MXDataIterFree(iterator));

  CHECK(has_shape(first, SHAPE(2, 2)) && holds(first, VALUES(1, 2, 3, 4)));
  CHECK(holds(second, VALUES(5, 6, 1, 2)));
  CHECK(has_shape(label, SHAPE(2)) && holds(label, VALUES(9, 7)));
  free_arrays(HANDLES(first, second, label));
}

static void check_no_batch(DataIterHandle iterator) {
  NDArrayHandle values;
  uint64_t *index, count;
  int pad;
  FAILS(MXDataIterGetData(iterator, &values), "not at a batch");
  FAILS(MXDataIterGetLabel(iterator, &values), "not at a batch");
  FAILS(MXDataIterGetIndex(iterator, &index, &count), "not at a batch");
  FAILS(MXDataIterGetPadNum(iterator, &pad), "not at a batch");
}

TEST(iterators_have_no_batch_before_the_first_or_after_the_last) {
  DataIterHandle iterator = table();
  check_no_batch(iterator);
  CHECK(moves_on(iterator) && moves_on(iterator) && !moves_on(iterator));
  check_no_batch(iterator);
  OK(MXDataIterFree(iterator));
}

TEST(iterators_repeat_an_error_until_they_are_reset) {
  DataIterHandle iterator;
  int has_batch;
  OK(create("CSVIter",
            PARAMS("data_csv", file_of_text("ragged.csv", "1,2\n3\n"), "data_shape", "(2,)",
                   "batch_size", "1"),
            &iterator));
  CHECK(moves_on(iterator));
  FAILS(MXDataIterNext(iterator, &has_batch), "ragged.csv");
  FAILS(MXDataIterNext(iterator, &has_batch), "line 2");
  check_no_batch(iterator);
  OK(MXDataIterBeforeFirst(iterator));
  CHECK(moves_on(iterator));
  OK(MXDataIterFree(iterator));
}

TEST(iterators_read_the_gzipped_fashion_mnist) {
  if (access(FASHION_MNIST, R_OK) != 0) skip_test("dataset-fashion-mnist is not installed");
  DataIterHandle iterator;
  const char* images = FASHION_MNIST "t10k-images-idx3-ubyte.gz";
  const char* labels = FASHION_MNIST "t10k-labels-idx1-ubyte.gz";
  OK(create(
      "MNISTIter",
      PARAMS("image", images, "label", labels, "batch_size", "5", "shuffle", "0", "silent", "true"),
      &iterator));
  NDArrayHandle data, label;
  CHECK(moves_on(iterator));
  OK(MXDataIterGetData(iterator, &data));
  OK(MXDataIterGetLabel(iterator, &label));
  CHECK(has_shape(data, SHAPE(5, 1, 28, 28)) && holds(label, VALUES(9, 2, 1, 1, 6)));
  int batches = 1;
  while (moves_on(iterator)) ++batches;
  CHECK(batches == 2000);
  free_arrays(HANDLES(data, label));
  OK(MXDataIterFree(iterator));
}

TEST(iterators_refuse_bad_arguments) {
  DataIterCreator csv = kind("CSVIter"), *creators;
  DataIterHandle iterator;
  struct Info i;
  FAILS(MXListDataIters(NULL, &creators), "out_size is null");
  FAILS(MXListDataIters(&i.count, NULL), "out_array is null");
  FAILS(MXDataIterGetIterInfo(NULL, &i.name, &i.doc, &i.count, &i.names, &i.types, &i.docs),
        "creator is null");
  FAILS(MXDataIterGetIterInfo(csv, &i.name, &i.doc, &i.count, NULL, &i.types, &i.docs),
        "arg_names is null");
  FAILS(MXDataIterCreateIter(NULL, 0, NULL, NULL, &iterator), "handle is null");
  FAILS(MXDataIterCreateIter(&i, 0, NULL, NULL, &iterator), "not one that MXListDataIters lists");
  FAILS(MXDataIterCreateIter(csv, 1, NULL, NULL, &iterator), "keys is null");
  FAILS(MXDataIterCreateIter(csv, 0, NULL, NULL, NULL), "out is null");
  FAILS(create("CSVIter", NULL, &iterator), "CSVIter: data_csv is required");
  FAILS(create("MNISTIter", PARAMS("batch_size", "many"), &iterator), "batch_size is 'many'");
  FAILS(create("MNISTIter", PARAMS("image", "missing.gz"), &iterator), "missing.gz: cannot read");

  NDArrayHandle values;
  uint64_t *index, count;
  int number;
  FAILS(MXDataIterBeforeFirst(NULL), "handle is null");
  FAILS(MXDataIterNext(NULL, &number), "handle is null");
  FAILS(MXDataIterGetData(NULL, &values), "handle is null");
  FAILS(MXDataIterGetLabel(NULL, &values), "handle is null");
  FAILS(MXDataIterGetIndex(NULL, &index, &count), "handle is null");
  FAILS(MXDataIterGetPadNum(NULL, &number), "handle is null");
  OK(MXDataIterFree(NULL));

  iterator = table();
  CHECK(moves_on(iterator));
  FAILS(MXDataIterNext(iterator, NULL), "out is null");
  FAILS(MXDataIterGetData(iterator, NULL), "out is null");
  FAILS(MXDataIterGetLabel(iterator, NULL), "out is null");
  FAILS(MXDataIterGetIndex(iterator, NULL, &count), "out_index is null");
  FAILS(MXDataIterGetIndex(iterator, &index, NULL), "out_size is null");
  FAILS(MXDataIterGetPadNum(iterator, NULL), "pad is null");
  OK(MXDataIterFree(iterator));
}

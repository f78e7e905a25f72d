/* Prints a model's first output for a float32 input, through c_predict_api.h alone.
 *
 *   cc predict_in_c.c $(pkg-config --cflags --libs mxnet) -o predict_in_c */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mxnet/c_predict_api.h"

static void Require(bool condition, const char* what, const char* detail) {
  if (condition) return;
  fprintf(stderr, "predict_in_c: %s%s\n", what, detail);
  exit(EXIT_FAILURE);
}

static void Check(int status) { Require(status == 0, MXGetLastError(), ""); }

/* The caller frees the bytes, which end with a zero that `*size` does not count. */
static char* ReadFile(const char* name, int* size) {
  FILE* file = fopen(name, "rb");
  Require(file != NULL, "cannot open ", name);
  const long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  Require(length >= 0 && length < INT_MAX, "not a plain file under 2 GiB: ", name);
  Require(fseek(file, 0, SEEK_SET) == 0, "cannot read ", name);
  char* bytes = calloc(length + 1, 1);
  Require(bytes != NULL && (long)fread(bytes, 1, length, file) == length, "cannot read ", name);
  fclose(file);
  *size = (int)length;
  return bytes;
}

static uint32_t Product(const uint32_t* sizes, uint32_t count) {
  uint32_t product = 1;
  for (uint32_t i = 0; i < count; ++i) product *= sizes[i];
  return product;
}

int main(int argc, char** argv) {
  const bool wants_help = argc == 2 && strcmp(argv[1], "--help") == 0;
  if (argc != 4) {
    fputs(
        "usage: predict_in_c SYMBOL_FILE PARAMS_FILE INPUT\n\n"
        "INPUT is a .params file of one array, named after the model's input.\n",
        wants_help ? stdout : stderr);
    return wants_help ? EXIT_SUCCESS : EXIT_FAILURE;
  }

  int size = 0;
  char* bytes = ReadFile(argv[3], &size);
  NDListHandle list = NULL;
  uint32_t count = 0;
  Check(MXNDListCreate(bytes, size, &list, &count));
  free(bytes);
  Require(count == 1, "expected one array in ", argv[3]);
  const char* key = NULL;
  const float* input = NULL;
  const uint32_t* shape = NULL;
  uint32_t rank = 0;
  Check(MXNDListGet(list, 0, &key, &input, &shape, &rank));

  char* json = ReadFile(argv[1], &size);
  bytes = ReadFile(argv[2], &size);
  const uint32_t starts[] = {0, rank};
  PredictorHandle predictor = NULL;
  Check(MXPredCreate(json, bytes, size, 1, 0, 1, &key, starts, shape, &predictor));
  free(json);
  free(bytes);

  Check(MXPredSetInput(predictor, key, input, Product(shape, rank)));
  Check(MXPredForward(predictor));

  int dtype = 0;
  Check(MXPredGetOutputType(predictor, 0, &dtype));
  Require(dtype == 0, "the model's output is not float32", "");
  uint32_t* output_shape = NULL;
  Check(MXPredGetOutputShape(predictor, 0, &output_shape, &rank));
  count = Product(output_shape, rank);
  float* output = calloc(count + 1, sizeof(float));
  Require(output != NULL, "out of memory", "");
  Check(MXPredGetOutput(predictor, 0, output, count));
  for (uint32_t i = 0; i < count; ++i) printf("%.9g\n", output[i]);

  free(output);
  Check(MXPredFree(predictor));
  Check(MXNDListFree(list));
  return EXIT_SUCCESS;
}

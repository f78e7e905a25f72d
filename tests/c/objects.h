/* Making and checking the arrays and symbols that tests need. The caller frees what it gets. */
#ifndef MXNET_TESTS_OBJECTS_H_
#define MXNET_TESTS_OBJECTS_H_

#include <string.h>

#include "check.h"
#include "mxnet/c_api.h"

enum { kCpu = 1, kGpu = 2 };
enum { kFloat32 = 0, kFloat64 = 1, kUint8 = 3, kInt32 = 4, kInt64 = 6 };
enum { kDense = 0, kRowSparse = 1, kCsr = 2 };

/* A rank and its sizes, as two arguments. */
#define SHAPE(...) (int)COUNT(LIST(int64_t, __VA_ARGS__)), LIST(int64_t, __VA_ARGS__)
/* A count and that many floats, as two arguments. */
#define VALUES(...) COUNT(LIST(float, __VA_ARGS__)), LIST(float, __VA_ARGS__)
/* Keys and values in turn, such as PARAMS("axis", "1"). NULL stands for none. */
#define PARAMS(...) LIST(const char*, __VA_ARGS__, NULL)
/* Handles of any kind, up to a null one. */
#define HANDLES(...) LIST(void*, __VA_ARGS__, NULL)

enum { kMaxParams = 16 };

struct Params {
  int count;
  const char* keys[kMaxParams];
  const char* values[kMaxParams];
};

/* From a list of PARAMS. */
struct Params split_params(const char** list);

NDArrayHandle typed_array(int dtype, int rank, const int64_t* shape, const void* values);
NDArrayHandle array(int rank, const int64_t* shape, const float* values);
void free_arrays(NDArrayHandle* handles);
void free_symbols(SymbolHandle* handles);

bool has_shape(NDArrayHandle handle, int rank, const int64_t* shape);
/* Whether the floats agree to 1e-5 of their size. It prints the first that does not. */
bool agree(const float* actual, size_t count, const float* expected);
bool holds(NDArrayHandle handle, size_t count, const float* expected);
/* `expected` has the strings with a space between them. */
bool lists(uint32_t count, const char** strings, const char* expected);

AtomicSymbolCreator op(const char* name);
/* An operator's only output. */
NDArrayHandle invoke(const char* name, NDArrayHandle* inputs, const char** params);
SymbolHandle variable(const char* name);
SymbolHandle node(const char* op_name, const char* name, SymbolHandle* inputs, const char** params);

#endif /* MXNET_TESTS_OBJECTS_H_ */

/* Graphs for the tests of executors, and the long binding calls with named arguments. */
#ifndef MXNET_TESTS_EXECUTORS_H_
#define MXNET_TESTS_EXECUTORS_H_

#include "objects.h"

enum { kNoGradient = 0, kWriteGradient = 1, kAddGradient = 3 };
enum { kMaxBound = 8 };

/* product = a * b. */
SymbolHandle product_symbol(void);
/* fc = data . fc_weight^T + fc_bias, with two units. */
SymbolHandle dense_symbol(void);
/* bn = BatchNorm(data), with a momentum of a half. */
SymbolHandle batch_norm_symbol(void);
/* take = a[b], whose kernel fails on an index that is out of range. */
SymbolHandle take_symbol(void);
/* An operator on new variables. Their names, and the node's, are given. */
SymbolHandle node_on(const char* op_name, const char* name, const char** inputs,
                     const char** params);

/* An executor and its arrays. The lists end with a null handle. */
struct Bound {
  ExecutorHandle executor;
  uint32_t num_args;
  uint32_t num_states;
  NDArrayHandle args[kMaxBound];
  NDArrayHandle grads[kMaxBound];
  NDArrayHandle states[kMaxBound];
};

struct Buffer {
  int count;
  const char* names[kMaxBound];
  NDArrayHandle arrays[kMaxBound];
};

/* Lists of strings end with NULL, as PARAMS makes them. Whatever is left out is not given. */
struct Binding {
  const char** shape_names;
  const uint32_t* starts;
  const int* sizes;
  const char** group_names; /* Each on cpu(1). */
  uint32_t num_reqs;
  const char** req_names;
  const char** reqs;
  const char** dtype_names;
  const int* dtypes;
  const char** stype_names;
  const int* stypes;
  const char** shared_names;
  ExecutorHandle shared;
  struct Buffer* buffer; /* Its names then last until the next binding. */
  bool partial_shaping;
  bool allow_up_sizing;
};

/* The fields of a Binding for the shape of one input. */
#define INPUT(name, ...)                                        \
  .shape_names = PARAMS(name), .sizes = LIST(int, __VA_ARGS__), \
  .starts = LIST(uint32_t, 0, COUNT(LIST(int, __VA_ARGS__)))
#define BINDING(...) ((struct Binding){__VA_ARGS__})

/* These return the status of the call. The second reshapes `binding.shared`. */
int simple_bind(SymbolHandle symbol, struct Binding binding, struct Bound* bound);
int reshape(struct Binding binding, struct Bound* bound);
void free_bound(struct Bound* bound);

void fill(NDArrayHandle handle, size_t count, const float* values);
/* The caller frees it. */
NDArrayHandle only_output(ExecutorHandle executor);
bool output_holds(ExecutorHandle executor, size_t count, const float* expected);

#endif /* MXNET_TESTS_EXECUTORS_H_ */

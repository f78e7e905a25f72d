/* Operators that a client implements, and calls as the operator Custom. */
#ifndef MXNET_C_API_CUSTOM_H_
#define MXNET_C_API_CUSTOM_H_

#include "mxnet/c_api/base.h"

MXNET_BEGIN_C

/* Callbacks in the order of one of the enums below, each with the state that it is given last. */
struct MXCallbackList {
  int num_callbacks;
  int (**callbacks)(void);
  void** contexts;
};

enum CustomOpPropCallbacks {
  kCustomOpPropDelete,
  kCustomOpPropListArguments,
  kCustomOpPropListOutputs,
  kCustomOpPropListAuxiliaryStates,
  kCustomOpPropInferShape,
  kCustomOpPropDeclareBackwardDependency,
  kCustomOpPropCreateOperator,
  kCustomOpPropInferType,
  kCustomOpPropInferStorageType,
  kCustomOpPropBackwardInferStorageType
};

enum CustomOpCallbacks { kCustomOpDelete, kCustomOpForward, kCustomOpBackward };

/* Unlike the API's own functions, a callback returns 1 for success and 0 for failure. */
typedef int (*CustomOpPropCreator)(const char* op_type, int num_kwargs, const char** keys,
                                   const char** values, struct MXCallbackList* ret);
typedef int (*CustomOpDelFunc)(void* state);
typedef int (*CustomOpListFunc)(char*** args, void* state);
typedef int (*CustomOpInferShapeFunc)(int num_input, int* ndims, int** shapes, void* state);
typedef int (*CustomOpInferTypeFunc)(int num_input, int* types, void* state);
typedef int (*CustomOpInferStorageTypeFunc)(int num_input, int* stypes, void* state);
typedef int (*CustomOpBackwardInferStorageTypeFunc)(int num_input, int* stypes, int* tags,
                                                    void* state);
typedef int (*CustomOpBwdDepFunc)(const int* out_grad, const int* in_data, const int* out_data,
                                  int* num_deps, int** rdeps, void* state);
typedef int (*CustomOpCreateFunc)(const char* ctx, int num_inputs, unsigned** shapes,
                                  const int* ndims, const int* dtypes, struct MXCallbackList* ret,
                                  void* state);
typedef int (*CustomOpFBFunc)(int size, void** ptrs, int* tags, const int* reqs, int is_train,
                              void* state);

int MXCustomOpRegister(const char* op_type, CustomOpPropCreator creator);

MXNET_END_C

#endif /* MXNET_C_API_CUSTOM_H_ */

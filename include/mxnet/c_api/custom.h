/* Operators that a client implements, and calls as the operator Custom.
 *
 * For each node of a symbol, and each direct call, the creator makes a *property* list of
 * callbacks, which describes the operator. That makes an *operator* list for inputs of one kind,
 * which serves one call at a time, from its Forward until its Backward. Each list's Delete is
 * called once, an operator's before its property's.
 *
 * Callbacks run on the thread that calls the API, and may call it themselves. What they get lasts
 * until they return, except for handles. What they give is copied as soon as they return. */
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

/* NOLINTBEGIN(performance-enum-size): C cannot choose. */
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

/* The roles of the arrays that Forward and Backward get. */
enum CustomOpTag {
  kCustomOpInData,
  kCustomOpOutData,
  kCustomOpInGrad,
  kCustomOpOutGrad,
  kCustomOpAux
};
/* NOLINTEND(performance-enum-size) */

/* Unlike the API's own functions, a callback returns 1 for success and 0 for failure. */

/* The keys are those of Custom, without op_type. The last three callbacks may be left out: then
 * all arrays have one dtype, and are dense. */
typedef int (*CustomOpPropCreator)(const char* op_type, int num_kwargs, const char** keys,
                                   const char** values, struct MXCallbackList* ret);
typedef int (*CustomOpDelFunc)(void* state);
/* Gives names, up to a null pointer. */
typedef int (*CustomOpListFunc)(char*** args, void* state);
/* These three have an entry for each argument, output and auxiliary state, in that order, and fill
 * in what they can. An unknown rank, size or code is -1, but the shapes of outputs and states come
 * without axes. The first two may fail while an input is unknown, and are asked again. */
typedef int (*CustomOpInferShapeFunc)(int num_input, int* ndims, int** shapes, void* state);
typedef int (*CustomOpInferTypeFunc)(int num_input, int* types, void* state);
typedef int (*CustomOpInferStorageTypeFunc)(int num_input, int* stypes, void* state);
/* Has an entry for each of Backward's arrays that has values, and fills in those of InGrad. */
typedef int (*CustomOpBackwardInferStorageTypeFunc)(int num_input, int* stypes, int* tags,
                                                    void* state);
/* Gets an id for each array, and gives the ids of those that Backward reads. */
typedef int (*CustomOpBwdDepFunc)(const int* out_grad, const int* in_data, const int* out_data,
                                  int* num_deps, int** rdeps, void* state);
/* `ctx` is such as "cpu(0)". The inputs are the arguments and then the auxiliary states. */
typedef int (*CustomOpCreateFunc)(const char* ctx, int num_inputs, unsigned** shapes,
                                  const int* ndims, const int* dtypes, struct MXCallbackList* ret,
                                  void* state);
/* `ptrs` are NDArrayHandles, which the callback frees, even if it fails. Forward gets InData,
 * OutData and Aux. Backward gets OutGrad, InData, OutData, InGrad and Aux, and those that it did
 * not declare have no values. `reqs` has a gradient request, 0 or 1, for each OutData or InGrad to
 * be written. Those arrays start as zeros. */
typedef int (*CustomOpFBFunc)(int size, void** ptrs, int* tags, const int* reqs, int is_train,
                              void* state);

/* Takes the place of any operator that has the name, one from Python included. */
int MXCustomOpRegister(const char* op_type, CustomOpPropCreator creator);

MXNET_END_C

#endif /* MXNET_C_API_CUSTOM_H_ */

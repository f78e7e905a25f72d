/* A custom operator for the tests, on float32 arrays of up to 8 elements:
 *
 *   output = data * weight * factor, total = sum(data), and the state `calls` counts the calls.
 *
 * Its parameters are `factor`; `callbacks`, how many the property list has; `sparse`, which makes
 * `output` and the gradient of `data` row_sparse; and `fault`, which names a mistake to make. */
#ifndef MXNET_TESTS_SCALER_H_
#define MXNET_TESTS_SCALER_H_

#include "mxnet/c_api.h"

struct ScalerLog {
  int properties, operators; /* Those that have not been deleted. */
  int created;               /* Operators. */
  /* The latest call of CreateOperator, Forward, Backward and BackwardInferStorageType. An array is
   * its tag, then "-" if it has no values or "s" if it is sparse. */
  char create[64], forward[64], backward[64], storage[64];
};

/* Registers it as "scaler", and starts the log again. */
const struct ScalerLog* register_scaler(void);

#endif /* MXNET_TESTS_SCALER_H_ */

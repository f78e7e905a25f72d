#pragma once

#include "base/parallel.h"

namespace mxnet::cpu {

// The scope in which a thread calls BLAS or LAPACK. It throws if they would run out of memory.
class BlasCaller {
 public:
  BlasCaller();
  BlasCaller(const BlasCaller&) = delete;
  BlasCaller& operator=(const BlasCaller&) = delete;
  ~BlasCaller();

 private:
  // OpenBLAS keeps its team size in a global, so calls that run together must not use its threads.
  ThreadLimit one_thread_{1};
};

}  // namespace mxnet::cpu

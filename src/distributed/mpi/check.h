#pragma once

#include <mpi.h>

#include <array>

#include "base/error.h"

namespace mxnet::distributed {

// For the result of an MPI function.
inline void Check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  Fail("MPI failed: ", text.data());
}

}  // namespace mxnet::distributed

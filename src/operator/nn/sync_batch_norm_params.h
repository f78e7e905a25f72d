// The parameters of SyncBatchNorm.
#pragma once

#include <string>

#include "operator/nn/batch_norm_params.h"

namespace mxnet {

struct SyncBatchNormParams : BasicBatchNormParams {
  int64_t ndev;
  std::string key;

  static void Declare(Fields<SyncBatchNormParams>& fields) {
    BasicBatchNormParams::Declare(fields);
    fields.Optional("ndev", &SyncBatchNormParams::ndev, "1",
                    "The number of devices that share a batch. Training takes 1 or the number of "
                    "the job's ranks, and joins the batches of all ranks either way.");
    fields.Required("key", &SyncBatchNormParams::key, "Names the layer, alike on every rank.");
  }
  void Check() const {
    BasicBatchNormParams::Check();
    Require(ndev > 0, "ndev is ", ndev, "; expected at least 1");
  }
};

}  // namespace mxnet

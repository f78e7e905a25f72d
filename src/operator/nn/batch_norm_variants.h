// The parameters that the variants of BatchNorm share, and those of SyncBatchNorm.
#pragma once

#include <string>

#include "operator/op.h"

namespace mxnet {

struct BatchNormVariantParams {
  double eps;
  double momentum;
  bool fix_gamma;
  bool use_global_stats;
  bool output_mean_var;
  int64_t axis = 1;
  bool cudnn_off = false;

  template <class Params>
  static void DeclareCommon(Fields<Params>& fields, std::string_view statistics_doc) {
    using Self = BatchNormVariantParams;
    fields.Optional("eps", &Self::eps, "0.001", "Added to the variance.");
    fields.Optional("momentum", &Self::momentum, "0.9",
                    "The weight of a moving statistic's old value.");
    fields.Optional("fix_gamma", &Self::fix_gamma, "True", "Whether to use ones for gamma.");
    fields.Optional("use_global_stats", &Self::use_global_stats, "False",
                    "Whether training, too, uses the moving statistics, and leaves them alone.");
    fields.Optional("output_mean_var", &Self::output_mean_var, "False", statistics_doc);
  }
  template <class Params>
  static void Declare(Fields<Params>& fields) {
    DeclareCommon(fields, "Whether to return the mean and the variance as well.");
  }
  void Check() const { Require(eps >= 0, "eps is ", eps, "; expected at least 0"); }
};

struct SyncBatchNormParams : BatchNormVariantParams {
  int64_t ndev;
  std::string key;

  static void Declare(Fields<SyncBatchNormParams>& fields) {
    BatchNormVariantParams::Declare(fields);
    fields.Optional("ndev", &SyncBatchNormParams::ndev, "1",
                    "The number of devices that share a batch. Training takes 1 or the number of "
                    "the job's ranks, and joins the batches of all ranks either way.");
    fields.Required("key", &SyncBatchNormParams::key, "Names the layer, alike on every rank.");
  }
  void Check() const {
    BatchNormVariantParams::Check();
    Require(ndev > 0, "ndev is ", ndev, "; expected at least 1");
  }
};

}  // namespace mxnet

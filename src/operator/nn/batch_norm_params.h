// The parameters of BatchNorm, which the fused operators take too.
#pragma once

#include <optional>

#include "operator/op.h"

namespace mxnet {

// What BatchNorm and its variants share.
struct BasicBatchNormParams {
  double eps;
  double momentum;
  bool fix_gamma;
  bool use_global_stats;
  bool output_mean_var;
  int64_t axis = 1;
  bool cudnn_off = false;

  template <class Params>
  static void DeclareCommon(Fields<Params>& fields, std::string_view statistics_doc) {
    using Self = BasicBatchNormParams;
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

struct BatchNormParams : BasicBatchNormParams {
  std::optional<double> min_calib_range;
  std::optional<double> max_calib_range;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    using Self = BatchNormParams;
    DeclareCommon(fields, "Whether to return the mean and 1 / sqrt(variance + eps) as well.");
    fields.Optional("axis", &Self::axis, "1", "The axis of the channels.");
    fields.Optional("cudnn_off", &Self::cudnn_off, "False", "Whether a GPU avoids cuDNN.");
    fields.Optional("min_calib_range", &Self::min_calib_range, "None",
                    "A note for quantisation: the lowest output seen.");
    fields.Optional("max_calib_range", &Self::max_calib_range, "None",
                    "A note for quantisation: the highest output seen.");
  }
  bool UsesBatch(bool is_train) const { return is_train && !use_global_stats; }
  // A moving statistic after one more batch.
  double Moved(double moving, double batch) const {
    return (moving * momentum) + (batch * (1 - momentum));
  }
};

}  // namespace mxnet

// The parameters and inputs by which a fused operator finishes its results. Only plans use these.
#pragma once

#include <algorithm>
#include <span>

#include "kernel/cpu/tiled/epilogue.h"
#include "ndarray/ndarray.h"
#include "operator/op.h"

namespace mxnet {

// The inputs that are switched on follow the operator's own, in the order scale, shift, residual.
struct EpilogueParams {
  bool has_scale;
  bool has_shift;
  bool has_residual;
  double low;
  double high;

  template <class Params>
  static void DeclareEpilogue(Fields<Params>& fields) {
    using Self = EpilogueParams;
    fields.Optional("has_scale", &Self::has_scale, "False", "Whether to scale each channel.");
    fields.Optional("has_shift", &Self::has_shift, "False", "Whether to then shift each channel.");
    fields.Optional("has_residual", &Self::has_residual, "False", "Whether to then add an array.");
    fields.Optional("low", &Self::low, "-inf", "The lowest value kept at the end.");
    fields.Optional("high", &Self::high, "inf", "The highest value kept at the end.");
  }

  int num_epilogue_inputs() const { return int{has_scale} + int{has_shift} + int{has_residual}; }

  // `inputs` starts with the epilogue's.
  cpu::Epilogue EpilogueOn(std::span<const NDArray> inputs) const {
    size_t index = 0;
    const auto take = [&](bool is_there) {
      return is_there ? inputs[index++].tensor().data<float>() : nullptr;
    };
    return {take(has_scale), take(has_shift), take(has_residual), static_cast<float>(low),
            static_cast<float>(high)};
  }
};

}  // namespace mxnet

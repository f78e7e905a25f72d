// For operators whose output is a selection from input 0. A hidden second output holds the int64
// index that each selected row or element came from, or the count of them all if it came from none.
#pragma once

#include "operator/builder.h"
#include "operator/common_rules.h"
#include "operator/inference.h"

namespace mxnet::detection {

inline void InferSelectionTypes(TypeInference& types) {
  types.SetOutput(1, DType::kInt64);
  for (int i = 0; i < types.num_inputs(); ++i) types.SetOutput(0, types.input(i));
  const DType dtype = types.output();
  RequireFloat(dtype);
  for (int i = 0; i < types.num_inputs(); ++i) types.SetInput(i, dtype);
}

// Sends `grad`, in rows of `width`, back to where the rows came from.
inline void SetSelectionGradient(GradientCall& call, Value grad, int64_t width) {
  const Shape& data = call.input_spec(0).shape;
  const int64_t selected = call.output_spec(1).shape.size();
  if (data.size() == 0 || selected == 0) return;
  const int64_t rows = data.size() / width;
  const Value sums =
      Call("_backward_gather_nd",
           {Reshape(grad, {selected, width}), Reshape(call.output(1), {1, selected})},
           {{"shape", Shape{rows + 1, width}}});
  call.Set(0,
           Reshape(Call("slice_axis", {sums}, {{"axis", 0}, {"begin", 0}, {"end", rows}}), data));
}

}  // namespace mxnet::detection

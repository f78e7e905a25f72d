#include "operator/common_rules.h"

#include <limits>
#include <type_traits>
#include <utility>

#include "operator/registry.h"

namespace mxnet {

const Shape& InferDataShape(ShapeInference& shapes, int least_rank) {
  shapes.SetOutput(0, shapes.input(0));
  shapes.SetInput(0, shapes.output());
  const Shape& data = shapes.input(0);
  Require(!data.has_rank() || data.rank() >= least_rank, "data has shape ", data,
          "; expected at least ", least_rank, " axes");
  return data;
}

void InferShapeAs(ShapeInference& shapes, std::string_view name, Attrs attrs) {
  const OpAttrsPtr other = ParseOp(GetOp(name), std::move(attrs));
  SmallVector<Shape, 4> inputs;
  for (int i = 0; i < other->num_inputs(); ++i) inputs.push_back(shapes.input(i));
  Shape output = shapes.output();
  ShapeInference inference(*other, inputs, {&output, 1});
  other->op().infer_shape(inference);
  for (int i = 0; i < other->num_inputs(); ++i) shapes.SetInput(i, inputs[i]);
  shapes.SetOutput(0, output);
}

void RequireFloat(DType dtype) {
  Require(dtype == DType::kUnknown || IsFloat(dtype), "got ", dtype,
          "; expected a floating-point dtype");
}

int64_t LargestIndex(DType dtype) {
  return DispatchAll(dtype, []<class T>(T) -> int64_t {
    if constexpr (std::is_integral_v<T>) {
      return std::numeric_limits<T>::max();
    } else if constexpr (std::is_floating_point_v<T>) {
      return int64_t{1} << std::numeric_limits<T>::digits;
    } else {
      return std::is_same_v<T, Float16> ? 2048 : 256;
    }
  });
}

}  // namespace mxnet

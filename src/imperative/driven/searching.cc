// nonzero, unique and bincount. Their shapes depend on the values, so the calls wait for those.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "imperative/invoke.h"
#include "kernel/cpu/convert.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

using Integers = std::vector<int64_t>;

// `Element` is as wide as `dtype`.
template <class Element>
std::vector<Element> ValuesOf(const NDArray& array, DType dtype) {
  std::vector<Element> values(array.size());
  array.Read(
      [&](const Tensor& tensor) { cpu::Copy(tensor, {values.data(), tensor.shape, dtype}); });
  return values;
}

NDArray ArrayOf(const Integers& values, const Shape& shape, Context context) {
  const NDArray array({shape, DType::kInt64}, context);
  array.Write([&](const Tensor& tensor) { std::ranges::copy(values, tensor.data<int64_t>()); });
  return array;
}

NDArray VectorOf(const Integers& values, Context context) {
  return ArrayOf(values, {std::ssize(values)}, context);
}

void InferNonzeroShape(ShapeInference& shapes) {
  const Shape& input = shapes.input(0);
  shapes.SetOutput(0, {kUnknownDim, input.has_rank() ? std::max(input.rank(), 1) : kUnknownDim});
}

NDArrays DriveNonzero(const OpAttrs& /*attrs*/, std::span<const NDArray> inputs) {
  const Shape shape = AtLeastOneAxis(inputs[0].shape());
  const auto flags = ValuesOf<uint8_t>(inputs[0], DType::kBool);
  const NDArray found({{std::ranges::count(flags, 1), shape.rank()}, DType::kInt64},
                      inputs[0].context());
  found.Write([&](const Tensor& rows) {
    auto* next = rows.data<int64_t>();
    Dims place(shape.rank(), 0);
    for (const uint8_t flag : flags) {
      if (flag != 0) next = std::ranges::copy(place, next).out;
      for (int axis = shape.rank() - 1; axis >= 0 && ++place[axis] == shape[axis]; --axis) {
        place[axis] = 0;
      }
    }
  });
  return {found};
}

struct UniqueParams {
  bool return_index;
  bool return_inverse;
  bool return_counts;
  std::optional<int64_t> axis;

  static void Declare(Fields<UniqueParams>& fields) {
    fields.Optional("return_index", &UniqueParams::return_index, "False",
                    "Also give the first place of each.");
    fields.Optional("return_inverse", &UniqueParams::return_inverse, "False",
                    "Also give, for each element, which of them it is.");
    fields.Optional("return_counts", &UniqueParams::return_counts, "False",
                    "Also give how often each comes.");
    fields.Optional("axis", &UniqueParams::axis, "None",
                    "Compare whole slices along this axis, and not elements.");
  }
};

int NumUniqueOutputs(const OpAttrs& attrs) {
  const auto& params = attrs.params<UniqueParams>();
  return 1 + (params.return_index ? 1 : 0) + (params.return_inverse ? 1 : 0) +
         (params.return_counts ? 1 : 0);
}

void InferUniqueShape(ShapeInference& shapes) {
  const Shape& input = shapes.input(0);
  const std::optional<int64_t> axis = shapes.params<UniqueParams>().axis;
  for (int i = axis ? 1 : 0; i < shapes.num_outputs(); ++i) shapes.SetOutput(i, {kUnknownDim});
  if (axis && input.has_rank()) {
    shapes.SetOutput(0, WithSize(input, NormalizeAxis(*axis, input.rank()), kUnknownDim));
  }
}

void InferUniqueType(TypeInference& types) {
  TypeOfFirstInput(types);
  for (int i = 1; i < types.num_outputs(); ++i) types.SetOutput(i, DType::kInt64);
}

constexpr int64_t kNanKey = INT64_MAX;

// Integers that sort as the values do, with NaN last. A real's bits are a sign and a magnitude.
Integers KeysOf(const NDArray& array) {
  if (!IsFloat(array.dtype())) return ValuesOf<int64_t>(array, DType::kInt64);
  Integers keys = ValuesOf<int64_t>(array, DType::kFloat64);
  for (int64_t& key : keys) {
    const int64_t signed_magnitude = key < 0 ? -(key & INT64_MAX) : key;
    key = std::isnan(std::bit_cast<double>(key)) ? kNanKey : signed_magnitude;
  }
  return keys;
}

NDArrays DriveUnique(const OpAttrs& attrs, std::span<const NDArray> inputs) {
  const auto& params = attrs.params<UniqueParams>();
  const Context context = inputs[0].context();
  const NDArray data =
      params.axis ? inputs[0] : Invoke("_view", inputs, {{"shape", Dims{inputs[0].size()}}})[0];
  const Shape& shape = data.shape();
  const int axis = NormalizeAxis(params.axis.value_or(0), shape.rank());
  const int64_t length = shape[axis];
  const int64_t outer = shape.Size(0, axis);
  const int64_t inner = shape.Size(axis + 1, shape.rank());
  const Integers keys = KeysOf(data);
  // As in NumPy, NaNs are one value as elements, and all differ inside slices.
  const bool nans_differ = params.axis && IsFloat(data.dtype());
  const auto compare = [&](int64_t left, int64_t right) {
    bool has_nan = false;
    for (int64_t i = 0; i < outer; ++i) {
      for (int64_t j = 0; j < inner; ++j) {
        const int64_t key = keys[(((i * length) + left) * inner) + j];
        const int64_t other = keys[(((i * length) + right) * inner) + j];
        if (key != other) return key <=> other;
        has_nan = has_nan || key == kNanKey;
      }
    }
    return nans_differ && has_nan ? left <=> right : std::strong_ordering::equal;
  };

  Integers order(length);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, [&](int64_t left, int64_t right) { return std::is_lt(compare(left, right)); });
  Integers firsts;
  Integers counts;
  Integers inverse(length);
  for (const int64_t place : order) {
    if (firsts.empty() || std::is_neq(compare(firsts.back(), place))) {
      firsts.push_back(place);
      counts.push_back(0);
    }
    ++counts.back();
    inverse[place] = std::ssize(firsts) - 1;
  }

  NDArrays outputs = Invoke("take", NDArrays{data, VectorOf(firsts, context)}, {{"axis", axis}});
  if (params.return_index) outputs.push_back(VectorOf(firsts, context));
  if (params.return_inverse) outputs.push_back(VectorOf(inverse, context));
  if (params.return_counts) outputs.push_back(VectorOf(counts, context));
  return outputs;
}

struct BincountParams {
  int64_t minlength;
  bool has_weights;

  static void Declare(Fields<BincountParams>& fields) {
    fields.Optional("minlength", &BincountParams::minlength, "0", "The least number of bins.");
    fields.Optional("has_weights", &BincountParams::has_weights, "False",
                    "Whether to add up weights, and not ones.");
  }
  void Check() const {
    Require(minlength >= 0, "minlength is ", minlength, "; expected 0 or more");
  }
};

// That of the weights, or else of the data, unless it is too narrow to count far.
DType CountType(DType last_input) {
  return last_input != DType::kUnknown && ElementSize(last_input) == 1 ? DType::kInt64 : last_input;
}

NDArrays DriveBincount(const OpAttrs& attrs, std::span<const NDArray> inputs) {
  const auto& params = attrs.params<BincountParams>();
  const NDArray& data = inputs[0];
  Require(data.shape().rank() == 1, "data has shape ", data.shape(), "; expected one axis");
  Require(!IsFloat(data.dtype()), "data is ", data.dtype(), "; expected integers");
  Require(inputs.back().shape() == data.shape(), "the weights have shape ", inputs.back().shape(),
          "; expected ", data.shape());
  const Integers values = ValuesOf<int64_t>(data, DType::kInt64);
  int64_t length = params.minlength;
  for (const int64_t value : values) {
    Require(value >= 0, "data has the value ", value, "; expected none below 0");
    length = std::max(length, SizeSum(value, 1));
  }
  const DType dtype = CountType(inputs.back().dtype());
  const NDArray weights = params.has_weights ? Invoke("Cast", inputs.last(1), {{"dtype", dtype}})[0]
                                             : Filled({data.shape(), dtype}, data.context(), 1);
  return Invoke("_take_adjoint", NDArrays{weights, VectorOf(values, data.context())},
                {{"shape", Dims{length}}});
}

const OperatorFamily kFamily([] {
  Register("_npx_nonzero", "The coordinates of the nonzero elements, a row for each.")
      .Aliases({"_npi_nonzero"})
      .Inputs({{"x", "The array."}})
      .InferShape(InferNonzeroShape)
      .InferType([](TypeInference& types) { types.SetOutput(0, DType::kInt64); })
      .Drive(DriveNonzero)
      .MixedPrecision(Precision::kAsGiven);

  Register<UniqueParams>("_npi_unique", "The distinct elements or slices, in order.")
      .Inputs({{"data", "The array."}})
      .Outputs({"output"}, NumUniqueOutputs, NumUniqueOutputs)
      .InferShape(InferUniqueShape)
      .InferType(InferUniqueType)
      .Drive(DriveUnique)
      .MixedPrecision(Precision::kAsGiven);

  Register<BincountParams>("_npi_bincount", "How often each whole number comes, from 0.")
      .Inputs(
          {{"data", "A vector of integers."}, {"weights", "What each of them counts for."}},
          [](const OpAttrs& attrs) { return attrs.params<BincountParams>().has_weights ? 2 : 1; })
      .InferShape([](ShapeInference& shapes) { shapes.SetOutput(0, {kUnknownDim}); })
      .InferType([](TypeInference& types) {
        types.SetOutput(0, CountType(types.input(types.num_inputs() - 1)));
      })
      .Drive(DriveBincount)
      .MixedPrecision(Precision::kAsGiven);
});

}  // namespace
}  // namespace mxnet

// Arrays made from parameters, or from no more than another array's shape.
#include <algorithm>
#include <numbers>

#include "operator/numpy/along.h"
#include "operator/tensor/placement.h"

namespace mxnet::numpy {
namespace {

void Fill(CompositionCall& call, Scalar value) {
  call.Set(0, Filled(call.builder(), call.output_spec(), value));
}

struct ShapeParams : Placement {
  Dims shape;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Optional("shape", &ShapeParams::shape, "()", "The shape. A size of -1 is inferred.");
    Placement::Declare(fields);
  }

  void Check() const {
    for (const int64_t size : shape) {
      Require(size >= kUnknownDim, "the shape ", shape, " has a negative size");
    }
  }
};

struct FullParams : ShapeParams {
  Scalar value;

  static void Declare(Fields<FullParams>& fields) {
    ShapeParams::Declare(fields);
    fields.Required("value", &FullParams::value, "The value of every element.");
  }
};

template <class Params>
OpDefinition RegisterFilled(std::string_view name, std::string_view doc) {
  return Register<Params>(name, doc)
      .InferShape(
          [](ShapeInference& shapes) { shapes.SetOutput(0, shapes.params<Params>().shape); })
      .InferType(InferPlacedType<Params>);
}

struct FullLikeParams {
  Scalar fill_value;
  std::string ctx;
  std::optional<DType> dtype;

  static void Declare(Fields<FullLikeParams>& fields) {
    fields.Required("fill_value", &FullLikeParams::fill_value, "The value of every element.");
    fields.Optional("ctx", &FullLikeParams::ctx, "", "The context of a takes its place.");
    fields.Optional("dtype", &FullLikeParams::dtype, "None", "The element type, if not a's.");
  }
};

void InferFullLikeType(TypeInference& types) {
  types.SetOutput(0, types.params<FullLikeParams>().dtype.value_or(types.input(0)));
}

Value Eye(Builder& builder, int64_t rows, int64_t columns, int64_t diagonal, DType dtype) {
  // To _eye, no columns means as many as there are rows.
  if (columns == 0 && rows >= 0) return Full(builder, {{rows, 0}, dtype}, 0);
  return Made(builder, "_eye", {{"N", rows}, {"M", columns}, {"k", diagonal}, {"dtype", dtype}});
}

struct EyeParams : Placement {
  int64_t rows;
  std::optional<int64_t> columns;
  int64_t diagonal;

  static void Declare(Fields<EyeParams>& fields) {
    fields.Required("N", &EyeParams::rows, "The number of rows.");
    fields.Optional("M", &EyeParams::columns, "None", "The number of columns, or None for N.");
    fields.Optional("k", &EyeParams::diagonal, "0", "How far above the main diagonal they lie.");
    Placement::Declare(fields);
  }
};

Values EyeParts(const Parts& call) {
  const auto& params = call.params<EyeParams>();
  return {Eye(call.builder, params.rows, params.columns.value_or(params.rows), params.diagonal,
              params.dtype)};
}

Values Identity(const Parts& call) {
  const auto& params = call.params<ShapeParams>();
  Require(params.shape.size() == 2 && params.shape[0] == params.shape[1], "the shape is ",
          params.shape, "; expected a square");
  return {Eye(call.builder, params.shape[0], params.shape[0], 0, params.dtype)};
}

struct LogspaceParams : Placement {
  double start;
  double stop;
  int64_t num;
  bool endpoint;
  double base;

  static void Declare(Fields<LogspaceParams>& fields) {
    fields.Required("start", &LogspaceParams::start, "The first exponent.");
    fields.Required("stop", &LogspaceParams::stop, "The end of the exponents' interval.");
    fields.Required("num", &LogspaceParams::num, "The number of values.");
    fields.Optional("endpoint", &LogspaceParams::endpoint, "True", "Whether `stop` is included.");
    fields.Optional("base", &LogspaceParams::base, "10", "The number that is raised.");
    Placement::Declare(fields);
  }
};

Values Logspace(const Parts& call) {
  const auto& params = call.params<LogspaceParams>();
  const Value exponents = Made(call.builder, "_linspace",
                               {{"start", params.start},
                                {"stop", params.stop},
                                {"num", params.num},
                                {"endpoint", params.endpoint},
                                {"dtype", DType::kFloat64}});
  return {Call("_rpower_scalar", {exponents}, {{"scalar", params.base}})};
}

struct IndicesParams {
  Dims dimensions;
  DType dtype;
  std::string ctx;

  static void Declare(Fields<IndicesParams>& fields) {
    fields.Required("dimensions", &IndicesParams::dimensions, "The shape of the grid.");
    fields.Optional("dtype", &IndicesParams::dtype, "int32", "The element type.");
    fields.Optional("ctx", &IndicesParams::ctx, "", "The context of the result, such as cpu(0).");
  }
};

Values Grid(const Parts& call) {
  const auto& params = call.params<IndicesParams>();
  const Shape grid = params.dimensions;
  Require(std::ranges::all_of(grid, [](int64_t size) { return size >= 0; }), "the shape ",
          params.dimensions, " has a negative size");
  if (grid.rank() == 0) return {Full(call.builder, {{0}, params.dtype}, 0)};
  Values planes;
  for (int axis = 0; axis < grid.rank(); ++axis) {
    const Value line = Cast(Arange(call.builder, 0, grid[axis]), params.dtype);
    planes.push_back(
        BroadcastTo(Reshape(line, WithSize(Dims(grid.rank(), 1), axis, grid[axis])), grid));
  }
  return {Call("stack", planes)};
}

Values DiagonalIndices(const Parts& call) {
  const Shape& shape = call.input(0).shape();
  Require(shape.rank() >= 2 && std::ranges::count(shape, shape[0]) == shape.rank(),
          "the array has shape ", shape, "; expected two or more axes, all of one size");
  return {BroadcastTo(Arange(call.builder, 0, shape[0]), {shape.rank(), shape[0]})};
}

struct WindowParams : Placement {
  int64_t length;

  static void Declare(Fields<WindowParams>& fields) {
    fields.Required("M", &WindowParams::length, "The number of points.");
    Placement::Declare(fields);
  }
};

// A sum of cosines, whose weights are given in hundredths.
template <int kConstant, int kFirst, int kSecond>
Values Window(const Parts& call) {
  const int64_t length = std::max<int64_t>(call.params<WindowParams>().length, 0);
  if (length < 2) return {Full(call.builder, {{length}, DType::kFloat64}, 1)};
  const Value angles = Arange(call.builder, 0, length, DType::kFloat64) *
                       (2 * std::numbers::pi / static_cast<double>(length - 1));
  Value sum = kConstant - (kFirst * Call("cos", {angles}));
  if (kSecond != 0) sum = sum + (kSecond * Call("cos", {angles * 2}));
  return {sum / 100};
}

template <class Params, FParts kParts>
void RegisterMade(std::string_view name, std::string_view doc) {
  ByParts<kParts>(Register<Params>(name, doc)).InferType(InferPlacedType<Params>);
}

const OperatorFamily kFamily([] {
  RegisterFilled<ShapeParams>("_npi_zeros", "An array of zeros.")
      .Compose([](CompositionCall& call) { Fill(call, Scalar::Integer(0)); });
  RegisterFilled<ShapeParams>("_npi_ones", "An array of ones.").Compose([](CompositionCall& call) {
    Fill(call, Scalar::Integer(1));
  });
  RegisterFilled<FullParams>("_npi_full", "An array that holds one value throughout.")
      .Compose([](CompositionCall& call) { Fill(call, call.params<FullParams>().value); });

  Register<FullLikeParams>("_npi_full_like", "One value throughout the shape of an array.")
      .Inputs({{"a", "The array."}})
      .InferShape(SameShapes)
      .InferType(InferFullLikeType)
      .Compose([](CompositionCall& call) { Fill(call, call.params<FullLikeParams>().fill_value); })
      .StopGradient();

  RegisterMade<EyeParams, EyeParts>("_npi_eye", "A matrix with ones on one diagonal.");
  RegisterMade<ShapeParams, Identity>("_npi_identity", "An identity matrix.");
  RegisterMade<LogspaceParams, Logspace>("_npi_logspace", "Powers with evenly spread exponents.");
  RegisterMade<IndicesParams, Grid>("_npi_indices", "For each axis of a grid, its coordinates.");
  RegisterMade<WindowParams, Window<50, 50, 0>>("_npi_hanning", "The Hann window.");
  RegisterMade<WindowParams, Window<54, 46, 0>>("_npi_hamming", "The Hamming window.");
  RegisterMade<WindowParams, Window<42, 50, 8>>("_npi_blackman", "The Blackman window.");

  ByParts<DiagonalIndices>(Register("_npi_diag_indices_from",
                                    "The coordinates of the main diagonal, a row for each axis."))
      .Inputs({{"data", "The array whose shape is used."}})
      .InferType([](TypeInference& types) { types.SetOutput(0, DType::kInt64); })
      .StopGradient();
});

}  // namespace
}  // namespace mxnet::numpy

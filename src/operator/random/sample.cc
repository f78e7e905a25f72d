// Drawing from the uniform and normal distributions, and shuffling.
#include <cmath>
#include <limits>
#include <numeric>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"
#include "kernel/cpu/gather.h"
#include "kernel/cpu/random.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

// Each distribution has two parameters, which `Fill` takes in this order.
struct Uniform {
  double first;
  double second;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Optional("low", &Uniform::first, "0", "The lowest value.");
    fields.Optional("high", &Uniform::second, "1", "The upper bound, which is never drawn.");
  }

  void Check() const {
    Require(first <= second && std::isfinite(second - first), "low is ", first, " and high is ",
            second, "; expected a finite interval with low <= high");
  }

  static constexpr auto Fill = cpu::FillUniform;  // NOLINT(readability-identifier-naming)
};

struct Normal {
  double first;
  double second;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Optional("loc", &Normal::first, "0", "The mean.");
    fields.Optional("scale", &Normal::second, "1", "The standard deviation.");
  }

  void Check() const {
    Require(!(second < 0), "the standard deviation is ", second, "; expected 0 or more");
  }

  static constexpr auto Fill = cpu::FillNormal;  // NOLINT(readability-identifier-naming)
};

struct Integers {
  int64_t low;
  int64_t high;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Required("low", &Integers::low, "The lowest value.");
    fields.Required("high", &Integers::high, "The upper bound, which is never drawn.");
  }

  void Check() const {
    Require(low < high, "low is ", low, " and high is ", high, "; expected low < high");
  }
};

template <class Distribution>
struct DrawParams : Distribution {
  Dims shape;
  std::string ctx;
  std::optional<DType> dtype;

  static void Declare(Fields<DrawParams>& fields) {
    Distribution::Declare(fields);
    fields.Optional("shape", &DrawParams::shape, "()", "The shape; by default that of `out`.");
    fields.Optional("ctx", &DrawParams::ctx, "", "The context of the result, such as cpu(0).");
    fields.Optional("dtype", &DrawParams::dtype, "None",
                    "The element type; by default that of `out`, or the one of 32 bits.");
  }
};

template <class Distribution>
void InferDrawShape(ShapeInference& shapes) {
  shapes.SetOutput(0, Shape::FromLegacy(shapes.params<DrawParams<Distribution>>().shape));
}

DType SetDrawnType(TypeInference& types, std::optional<DType> given, DType fallback) {
  if (given || types.output() == DType::kUnknown) types.SetOutput(0, given.value_or(fallback));
  return types.output();
}

template <class Params>
void InferRealType(TypeInference& types) {
  const DType dtype = SetDrawnType(types, types.params<Params>().dtype, DType::kFloat32);
  Require(IsFloat(dtype), "dtype is ", dtype, "; expected a floating-point one");
}

void InferIntegerType(TypeInference& types) {
  const auto& params = types.params<DrawParams<Integers>>();
  const DType dtype = SetDrawnType(types, params.dtype, DType::kInt32);
  Require(dtype == DType::kInt32 || dtype == DType::kInt64, "dtype is ", dtype,
          "; expected int32 or int64");
  Require(dtype == DType::kInt64 || (params.low >= INT32_MIN && params.high - 1 <= INT32_MAX),
          "the range from ", params.low, " to ", params.high, " does not fit int32");
}

template <class Params>
void DrawKernel(const KernelCall& call) {
  const auto& params = call.params<Params>();
  Params::Fill(call.random, {&params.first, 1}, {&params.second, 1}, call.outputs[0]);
}

void DrawIntegersKernel(const KernelCall& call) {
  const auto& params = call.params<DrawParams<Integers>>();
  const auto low = static_cast<uint64_t>(params.low);
  const uint64_t span = static_cast<uint64_t>(params.high) - low;
  const auto fill = [&]<class T>(T* values) {
    ParallelFor(call.outputs[0].size(), 32, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        values[i] = static_cast<T>(low + cpu::RandomBelow(call.random, i, span));
      }
    });
  };
  if (call.outputs[0].dtype == DType::kInt32) {
    fill(call.outputs[0].data<int32_t>());
  } else {
    fill(call.outputs[0].data<int64_t>());
  }
}

struct SampleParams {
  Dims shape;
  std::optional<DType> dtype;

  static void Declare(Fields<SampleParams>& fields) {
    fields.Optional("shape", &SampleParams::shape, "()", "The shape drawn from each distribution.");
    fields.Optional("dtype", &SampleParams::dtype, "None",
                    "The element type; by default that of `out`, or float32.");
  }
};

void InferSampleShape(ShapeInference& shapes) {
  shapes.SetInput(1, shapes.input(0));
  shapes.SetInput(0, shapes.input(1));
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  const Shape each = Shape::FromLegacy(shapes.params<SampleParams>().shape);
  shapes.SetOutput(0, Spliced(input, input.rank(), input.rank(), each.dims()));
}

void InferSampleType(TypeInference& types) {
  types.SetInput(1, types.input(0));
  types.SetInput(0, types.input(1));
  InferRealType<SampleParams>(types);
}

template <class Distribution>
void SampleKernel(const KernelCall& call) {
  const int64_t count = call.inputs[0].size();
  const storage::Buffer widened = call.scratch.Take<double>(2 * count);
  const std::span first(widened.data<double>(), count);
  const std::span second(widened.data<double>() + count, count);
  cpu::Copy(call.inputs[0], {first.data(), {count}, DType::kFloat64});
  cpu::Copy(call.inputs[1], {second.data(), {count}, DType::kFloat64});
  for (int64_t i = 0; i < count; ++i) Distribution{first[i], second[i]}.Check();
  Distribution::Fill(call.random, first, second, call.outputs[0]);
}

void ShuffleKernel(const KernelCall& call) {
  const int64_t count = AtLeastOneAxis(call.inputs[0].shape)[0];
  const storage::Buffer buffer = call.scratch.Take<int64_t>(count);
  const std::span order(buffer.data<int64_t>(), count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = 1; i < count; ++i)
    std::swap(order[i], order[cpu::RandomBelow(call.random, i, i + 1)]);
  cpu::Gather(call.inputs[0],
              {.size = count, .inner = call.inputs[0].size() / count, .positions = order},
              call.outputs[0]);
}

Resources NeedsBoth(const OpAttrs& /*attrs*/) { return {.scratch = true, .random = true}; }

int64_t DrawWork(const Signature& signature) { return 8 * signature.outputs[0].shape.size(); }

template <class Distribution>
OpDefinition RegisterDraw(std::string_view name, std::string_view doc) {
  return Register<DrawParams<Distribution>>(name, doc)
      .InferShape(InferDrawShape<Distribution>)
      .ResourceRequest(NeedsRandom)
      .Work(DrawWork)
      .StopGradient();
}

template <class Distribution>
OpDefinition RegisterDrawLike(std::string_view name, std::string_view doc) {
  return Register<Distribution>(name, doc)
      .Inputs({{"data", "The array whose shape and dtype are used."}})
      .InferShape(SameShapes)
      .InferType(SameFloatTypes)
      .Compute(DrawKernel<Distribution>)
      .ResourceRequest(NeedsRandom)
      .Work(DrawWork)
      .InplaceOption({0})
      .StopGradient();
}

template <class Distribution>
OpDefinition RegisterSample(std::string_view name, std::string_view doc) {
  return Register<SampleParams>(name, doc)
      .InferShape(InferSampleShape)
      .InferType(InferSampleType)
      .Compute(SampleKernel<Distribution>)
      .ResourceRequest(NeedsBoth)
      .Work(DrawWork)
      .StopGradient();
}

const OperatorFamily kFamily([] {
  RegisterDraw<Uniform>("_random_uniform", "Draws from a uniform distribution.")
      .Aliases({"uniform", "random_uniform"})
      .InferType(InferRealType<DrawParams<Uniform>>)
      .Compute(DrawKernel<DrawParams<Uniform>>);

  RegisterDraw<Normal>("_random_normal", "Draws from a normal distribution.")
      .Aliases({"normal", "random_normal"})
      .InferType(InferRealType<DrawParams<Normal>>)
      .Compute(DrawKernel<DrawParams<Normal>>);

  RegisterDraw<Integers>("_random_randint", "Draws integers that are all equally likely.")
      .Aliases({"random_randint", "_npi_random_randint"})
      .InferType(InferIntegerType)
      .Compute(DrawIntegersKernel);

  RegisterDrawLike<Uniform>("_random_uniform_like", "Uniform draws in the shape of an array.");
  RegisterDrawLike<Normal>("_random_normal_like", "Normal draws in the shape of an array.");

  RegisterSample<Uniform>("_sample_uniform", "Draws from each of many uniform distributions.")
      .Aliases({"sample_uniform"})
      .Inputs({{"low", "The lowest values."}, {"high", "The upper bounds."}});

  RegisterSample<Normal>("_sample_normal", "Draws from each of many normal distributions.")
      .Aliases({"sample_normal"})
      .Inputs({{"mu", "The means."}, {"sigma", "The standard deviations."}});

  Register("_shuffle", "An array with the positions along its first axis in a random order.")
      .Aliases({"shuffle", "_npi_shuffle"})
      .Inputs({{"data", "The array."}})
      .InferShape(SameShapes)
      .Compute(ShuffleKernel)
      .ResourceRequest(NeedsBoth);
});

}  // namespace
}  // namespace mxnet

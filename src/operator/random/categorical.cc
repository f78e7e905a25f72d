// Drawing classes: by given probabilities, or by rank without repeats.
#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "base/parallel.h"
#include "kernel/cpu/distributions.h"
#include "kernel/cpu/random.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/common_rules.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

struct MultinomialParams {
  Dims shape;
  bool get_prob;
  DType dtype;

  static void Declare(Fields<MultinomialParams>& fields) {
    using Self = MultinomialParams;
    fields.Optional("shape", &Self::shape, "()", "The shape drawn from each distribution.");
    fields.Optional("get_prob", &Self::get_prob, "False",
                    "Also give the logarithm of each draw's probability, which has a gradient.");
    fields.Optional("dtype", &Self::dtype, "int32", "The type of the classes.");
  }
};

void InferMultinomialShape(ShapeInference& shapes) {
  const auto& params = shapes.params<MultinomialParams>();
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  const int last = NormalizeAxis(-1, input.rank());
  Require(input[last] != 0, "the probabilities have shape ", input, "; expected at least 1 class");
  Require(input[last] - 1 <= LargestIndex(params.dtype), params.dtype, " cannot tell ", input[last],
          " classes apart");
  const Shape drawn = Spliced(input, last, last + 1, Shape::FromLegacy(params.shape).dims());
  for (int i = 0; i < shapes.num_outputs(); ++i) shapes.SetOutput(i, AtLeastOneAxis(drawn));
}

void InferMultinomialType(TypeInference& types) {
  RequireFloat(types.input(0));
  types.SetOutput(0, types.params<MultinomialParams>().dtype);
  if (types.num_outputs() > 1) types.SetOutput(1, types.input(0));
}

void Multinomial(CompositionCall& call) {
  const Shape& shape = call.input(0).shape();
  const ArraySpec& output = call.output_spec();
  const int64_t rows = shape.Size(0, shape.rank() - 1);
  const Value table = Reshape(call.input(0), {rows, shape.dims().back()});
  const Value classes = Call("_sample_multinomial_rows", {table},
                             {{"count", rows == 0 ? 0 : output.shape.size() / rows}});
  call.Set(0, Reshape(Cast(classes, output.dtype), output.shape));
  if (!call.params<MultinomialParams>().get_prob) return;
  const Value picked = Call("_take_along_axis", {table, classes}, {{"axis", 1}});
  call.Set(1, Reshape(Call("log", {picked}), output.shape));
}

struct RowDrawParams {
  int64_t count;

  static void Declare(Fields<RowDrawParams>& fields) {
    fields.Required("count", &RowDrawParams::count, "The number of draws from each row.");
  }

  void Check() const { Require(count >= 0, "count is ", count, "; expected 0 or more"); }
};

void RowDrawKernel(const KernelCall& call) {
  OnDevice<cpu::DrawClasses>(call.random, call.inputs[0], call.outputs[0]);
}

struct ZipfianParams {
  int64_t range_max;
  Dims shape;

  static void Declare(Fields<ZipfianParams>& fields) {
    fields.Required("range_max", &ZipfianParams::range_max, "The number of classes.");
    fields.Required("shape", &ZipfianParams::shape, "The number of rows, and of classes in each.");
  }

  void Check() const {
    Require(shape.size() == 2 && Shape(shape).known(), "the shape is ", shape,
            "; expected two sizes");
    Require(range_max > 0 && range_max <= int64_t{1} << 53, "range_max is ", range_max,
            "; expected a number from 1 to 2^53");
    Require(shape[1] <= range_max, "cannot draw ", shape[1], " different classes from ", range_max);
  }
};

void ZipfianKernel(const KernelCall& call) {
  const auto& [range_max, shape] = call.params<ZipfianParams>();
  const int64_t count = shape[1];
  const double log_range = std::log(static_cast<double>(range_max));
  ParallelFor(shape[0], (128 * count) + 1, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const math::random::Source stream = cpu::Readable(call.random).Substream(row);
      int64_t* next = call.outputs[0].data<int64_t>() + (row * count);
      std::unordered_set<int64_t> seen;
      int64_t tries = 0;
      while (std::ssize(seen) < count) {
        const int64_t rank = std::llround(std::exp(stream.Fraction(tries++) * log_range));
        const int64_t drawn = std::min(rank, range_max) - 1;
        if (seen.insert(drawn).second) *next++ = drawn;
      }
      call.outputs[1].data<int64_t>()[row] = tries;
    }
  });
}

const OperatorFamily kFamily([] {
  Register<MultinomialParams>("_sample_multinomial", "Draws classes with given probabilities.")
      .Aliases({"sample_multinomial"})
      .Inputs({{"data", "Probabilities, which add up to 1 along the last axis."}})
      .Outputs(
          {"output"}, nullptr,
          [](const OpAttrs& attrs) { return attrs.params<MultinomialParams>().get_prob ? 2 : 1; })
      .InferShape(InferMultinomialShape)
      .InferType(InferMultinomialType)
      .Compose(Multinomial)
      .MixedPrecision(Precision::kSingle);

  Register<RowDrawParams>("_sample_multinomial_rows", "Draws columns from each row, as int64.")
      .Inputs({{"data", "A matrix of probabilities."}})
      .InferShape([](ShapeInference& shapes) {
        shapes.SetInput(0, Shape::OfRank(2));
        shapes.SetOutput(0, {shapes.input(0)[0], shapes.params<RowDrawParams>().count});
      })
      .InferType([](TypeInference& types) {
        RequireFloat(types.input(0));
        types.SetOutput(0, DType::kInt64);
      })
      .Compute(RowDrawKernel)
      .Portable({.takes_halves = true, .waits = Always})
      .WidenHalves()
      .ResourceRequest(NeedsRandom)
      .StopGradient();

  Register<ZipfianParams>("_sample_unique_zipfian",
                          "Rows of different classes, and the number of tries that each took. A "
                          "try gives round(range_max^u) - 1, where u is uniform from 0 to 1.")
      .Outputs({"output0", "output1"})
      .InferShape([](ShapeInference& shapes) {
        const Dims& shape = shapes.params<ZipfianParams>().shape;
        shapes.SetOutput(0, shape);
        shapes.SetOutput(1, {shape[0]});
      })
      .InferType([](TypeInference& types) {
        types.SetOutput(0, DType::kInt64);
        types.SetOutput(1, DType::kInt64);
      })
      .Compute(ZipfianKernel)
      .ResourceRequest(NeedsRandom)
      .Work([](const Signature& signature) { return 128 * signature.outputs[0].shape.size(); })
      .StopGradient();
});

}  // namespace
}  // namespace mxnet

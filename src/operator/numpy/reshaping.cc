// Operators that leave an array's elements in order. All of them vanish from a plan.
#include "operator/tensor/reshaping.h"

#include <algorithm>

#include "operator/numpy/along.h"

namespace mxnet::numpy {
namespace {

enum class Order : uint8_t { kRowMajor };

struct ReshapeParams {
  Dims newshape;
  Order order;

  static void Declare(Fields<ReshapeParams>& fields) {
    fields.Required("newshape", &ReshapeParams::newshape, "The sizes. One may be -1, to infer it.");
    fields.Choice("order", &ReshapeParams::order, {"C"}, "C", "Elements are in row-major order.");
  }

  void Check() const {
    for (const int64_t size : newshape) {
      Require(size >= kUnknownDim, "the shape ", newshape, " has a negative size other than -1");
    }
  }
};

enum Code : int8_t {
  kInfer = -1,
  kKeep = -2,
  kDrop = -3,
  kKeepRest = -4,
  kMerge = -5,
  kSplit = -6
};

struct CodedParams {
  Dims newshape;
  bool reverse;
  Order order;

  static void Declare(Fields<CodedParams>& fields) {
    fields.Required("newshape", &CodedParams::newshape,
                    "The sizes. -1 infers one, -2 keeps one, -3 drops an axis of size 1, -4 keeps "
                    "all that remain, -5 merges two axes, and -6 splits one into the next two.");
    fields.Optional("reverse", &CodedParams::reverse, "False", "Read from right to left.");
    fields.Choice("order", &CodedParams::order, {"C"}, "C", "Elements are in row-major order.");
  }
};

// The shape that the codes describe, in which the size to infer is still unknown.
Shape Decoded(const CodedParams& params, const Shape& input) {
  Dims codes = params.newshape;
  Dims pending = input.dims();  // The next axis is the last.
  std::ranges::reverse(params.reverse ? codes : pending);
  const auto use_axis = [&] {
    if (!input.has_rank()) return kUnknownDim;
    Require(!pending.empty(), "newshape ", params.newshape, " uses more axes than ", input, " has");
    const int64_t size = pending.back();
    pending.pop_back();
    return size;
  };
  Dims sizes;
  for (const int64_t* code = codes.begin(); code != codes.end(); ++code) {
    Require(*code >= kSplit, "newshape ", params.newshape, " has the unknown code ", *code);
    if (*code >= kInfer) {
      sizes.push_back(*code);
      if (!pending.empty()) pending.pop_back();
    } else if (*code == kKeep || *code == kMerge) {
      const int64_t size = use_axis();
      sizes.push_back(*code == kKeep ? size : SizeProduct(size, use_axis()));
    } else if (*code == kDrop) {
      const int64_t size = use_axis();
      Require(size == 1 || size == kUnknownDim, "-3 would drop an axis of size ", size, " from ",
              input, "; expected size 1");
    } else if (*code == kKeepRest) {
      if (!input.has_rank()) return {};
      while (!pending.empty()) sizes.push_back(use_axis());
    } else {
      Require(codes.end() - code > 2, "newshape ", params.newshape, " lacks two sizes for -6");
      for (const int64_t size : SplitSize(use_axis(), kSplit, code[1], code[2])) {
        sizes.push_back(size);
      }
      code += 2;
    }
  }
  if (params.reverse) std::ranges::reverse(sizes);
  return sizes;
}

void InferReshaped(ShapeInference& shapes, const Dims& given, const Shape& shape) {
  Require(std::ranges::count(given, kInfer) <= 1 + std::ranges::count(given, kSplit), "the shape ",
          given, " has more than one size to infer");
  SetReshaped(shapes, shape);
  Require(shapes.output().known() || !shapes.input(0).known(), "cannot infer the size -1 in ",
          given, " from an array of shape ", shapes.input(0));
}

template <int kRank>
void RegisterAtLeast(std::string_view name, std::string_view doc) {
  constexpr FParts kParts = [](const Parts& call) {
    Values outputs;
    for (const Value input : call.inputs) outputs.push_back(AtLeast(input, kRank));
    return outputs;
  };
  ByParts<kParts>(Register<CountParams>(name, doc))
      .VariadicInputs({"arys", "The arrays."})
      .Outputs({"output"}, nullptr, [](const OpAttrs& attrs) { return attrs.num_inputs(); })
      .InferType([](TypeInference& types) {
        for (int i = 0; i < types.num_inputs(); ++i) {
          types.SetOutput(i, types.input(i));
          types.SetInput(i, types.output(i));
        }
      })
      .MixedPrecision(Precision::kAsGiven);
}

const OperatorFamily kFamily([] {
  Register<ReshapeParams>("_np_reshape", "The same elements in another shape.")
      .Inputs({{"a", "The array."}})
      .InferShape([](ShapeInference& shapes) {
        const Dims& sizes = shapes.params<ReshapeParams>().newshape;
        InferReshaped(shapes, sizes, sizes);
      })
      .View();

  Register<CodedParams>("_npx_reshape", "The same elements, in a shape that codes describe.")
      .Aliases({"_npi_reshape"})
      .Inputs({{"a", "The array."}})
      .InferShape([](ShapeInference& shapes) {
        const auto& params = shapes.params<CodedParams>();
        InferReshaped(shapes, params.newshape, Decoded(params, shapes.input(0)));
      })
      .View();

  RegisterAtLeast<1>("_np_atleast_1d", "Each array, with at least one axis.");
  RegisterAtLeast<2>("_np_atleast_2d", "Each array, with at least two axes. A vector is a row.");
  RegisterAtLeast<3>("_np_atleast_3d", "Each array with at least three axes, as an image.");
});

}  // namespace
}  // namespace mxnet::numpy

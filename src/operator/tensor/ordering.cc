// Sorting along an axis. Equal elements keep their order, and NaN is larger than any number.
#include "kernel/cpu/convert.h"
#include "kernel/cpu/gather.h"
#include "kernel/cpu/sort.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/common_rules.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

enum class Result : uint8_t { kValues, kIndices, kMask, kBoth };

// All three operators are topk with some parameters fixed. With kValues the positions are a hidden
// second output, for the gradient.
struct Ordering {
  std::optional<int64_t> axis;
  int64_t k = 0;
  Result result = Result::kValues;
  bool is_ascend = true;
  DType dtype = DType::kInt64;

  bool has_values() const { return result == Result::kValues || result == Result::kBoth; }
  bool shows_indices() const { return result == Result::kIndices || result == Result::kBoth; }

  // The shape that is sorted, and its axis.
  std::pair<Shape, int> Subject(const Shape& input) const {
    if (!axis) return {{input.size()}, 0};
    return {input, NormalizeAxis(*axis, input.rank())};
  }

  int64_t Count(int64_t size) const { return k > 0 ? k : size; }
};

constexpr std::string_view kAxisDoc = "The axis, or None to flatten the array.";
constexpr std::string_view kAscendDoc = "Whether the smallest come first.";
constexpr std::string_view kDTypeDoc = "The type of the indices, which must hold them exactly.";

struct TopKParams : Ordering {
  static void Declare(Fields<TopKParams>& fields) {
    fields.Optional("axis", &Ordering::axis, "-1", kAxisDoc);
    fields.Optional("k", &Ordering::k, "1", "How many elements to keep; all, if less than 1.");
    fields.Choice("ret_typ", &Ordering::result, {"value", "indices", "mask", "both"}, "indices",
                  "The elements, their positions, a 1 in the place of each, or the first two.");
    fields.Optional("is_ascend", &Ordering::is_ascend, "False", kAscendDoc);
    fields.Optional("dtype", &Ordering::dtype, "float32", kDTypeDoc);
  }
};

struct SortParams : Ordering {
  static void Declare(Fields<SortParams>& fields) {
    fields.Optional("axis", &Ordering::axis, "-1", kAxisDoc);
    fields.Optional("is_ascend", &Ordering::is_ascend, "True", kAscendDoc);
  }
};

struct ArgsortParams : Ordering {
  ArgsortParams() { result = Result::kIndices; }

  static void Declare(Fields<ArgsortParams>& fields) {
    fields.Optional("axis", &Ordering::axis, "-1", kAxisDoc);
    fields.Optional("is_ascend", &Ordering::is_ascend, "True", kAscendDoc);
    fields.Optional("dtype", &Ordering::dtype, "float32", kDTypeDoc);
  }
};

void InferShapes(ShapeInference& shapes, const Ordering& ordering) {
  const Shape& input = shapes.input(0);
  if (!input.has_rank()) return;
  const auto [subject, axis] = ordering.Subject(input);
  const int64_t size = subject[axis];
  Require(size == kUnknownDim || ordering.k <= size, "k is ", ordering.k, ", but there are only ",
          size, " elements to choose from in shape ", input);
  Require(!ordering.shows_indices() || size - 1 <= LargestIndex(ordering.dtype), ordering.dtype,
          " cannot hold indices up to ", size - 1, "; use a wider dtype, such as int64");
  const Shape kept = WithSize(subject, axis, ordering.Count(size));
  for (int i = 0; i < shapes.num_outputs(); ++i) {
    shapes.SetOutput(i, ordering.result == Result::kMask ? input : kept);
  }
}

void InferTypes(TypeInference& types, const Ordering& ordering) {
  if (ordering.result != Result::kIndices) TypeOfFirstInput(types);
  if (ordering.result == Result::kMask) return;
  types.SetOutput(types.num_outputs() - 1,
                  ordering.shows_indices() ? ordering.dtype : DType::kInt64);
}

void Compute(const KernelCall& call, const Ordering& ordering) {
  const Tensor& input = call.inputs[0];
  const auto [subject, axis] = ordering.Subject(input.shape);
  const Shape lines = {subject.Size(0, axis), subject[axis],
                       subject.Size(axis + 1, subject.rank())};
  const Shape kept = WithSize(lines, 1, ordering.Count(lines[1]));
  const storage::Buffer positions = call.scratch.Take<int64_t>(kept.size());
  OnDevice<cpu::SortedPositions>(input.Reshaped(lines), kept[1], ordering.is_ascend, call.scratch,
                                 positions.data<int64_t>());
  const cpu::Selection selection = {.outer = lines[0],
                                    .size = lines[1],
                                    .inner = lines[2],
                                    .positions = std::span(positions.data<int64_t>(), kept.size()),
                                    .per_element = true};
  if (ordering.result == Result::kMask) {
    const storage::Buffer buffer = call.scratch.Take(kept.size() * ElementSize(input.dtype));
    const Tensor ones = {buffer.data(), kept, input.dtype};
    OnDevice<cpu::Fill>(ones, Scalar::Integer(1));
    OnDevice<cpu::Fill>(call.outputs[0], Scalar::Integer(0));
    OnDevice<cpu::Scatter>(ones, selection, call.outputs[0]);
    return;
  }
  if (ordering.has_values()) OnDevice<cpu::Gather>(input, selection, call.outputs[0]);
  OnDevice<cpu::Copy>({positions.data(), kept, DType::kInt64}, call.outputs.back());
}

void Differentiate(GradientCall& call, const Ordering& ordering) {
  if (!ordering.has_values() || !call.has_grad(0)) return;
  const Shape& input = call.input_spec(0).shape;
  const auto [subject, axis] = ordering.Subject(input);
  const Value spread = Call("_take_along_axis_adjoint", {call.grad(), call.output(1)},
                            {{"axis", axis}, {"shape", subject}});
  call.Set(0, Reshape(spread, input));
}

template <class Params>
OpDefinition RegisterOrdering(std::string_view name, std::string_view doc) {
  return Register<Params>(name, doc)
      .Inputs({{"data", "The array."}})
      .Outputs(
          {"output"},
          [](const OpAttrs& attrs) {
            return attrs.params<Params>().result == Result::kBoth ? 2 : 1;
          },
          [](const OpAttrs& attrs) { return attrs.params<Params>().has_values() ? 2 : 1; })
      .InferShape([](ShapeInference& shapes) { InferShapes(shapes, shapes.params<Params>()); })
      .InferType([](TypeInference& types) { InferTypes(types, types.params<Params>()); })
      .Compute([](const KernelCall& call) { Compute(call, call.params<Params>()); })
      .Portable()
      .ResourceRequest(NeedsScratch)
      .Work([](const Signature& signature) { return 16 * signature.inputs[0].shape.size(); })
      .Gradient({.outputs = {1}},
                [](GradientCall& call) { Differentiate(call, call.params<Params>()); });
}

const OperatorFamily kFamily([] {
  RegisterOrdering<TopKParams>("topk", "The largest or smallest elements along an axis, in order.")
      .Aliases({"_npx_topk"});
  RegisterOrdering<SortParams>("sort", "The elements in order along an axis.")
      .Aliases({"_npi_sort"});
  RegisterOrdering<ArgsortParams>("argsort", "The positions that would put an axis in order.")
      .Aliases({"_npi_argsort"})
      .StopGradient();
});

}  // namespace
}  // namespace mxnet

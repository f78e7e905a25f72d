// NumPy's indexing in a graph, where the rank that an ellipsis depends on is known only later.
#include <algorithm>
#include <string>
#include <utility>

#include "operator/numpy/parts.h"
#include "operator/tensor/axes.h"

namespace mxnet::numpy {
namespace {

// The letters of `kinds`.
constexpr char kSlice = 's';
constexpr char kInteger = 'i';
constexpr char kEllipsis = 'e';
constexpr char kNewAxis = 'n';
constexpr char kArray = 'a';
constexpr char kMask = 'm';

struct IndexParams {
  std::string kinds;
  OptionalDims begin, end, step;
  int64_t num_args;

  static void Declare(Fields<IndexParams>& fields) {
    fields.Required("kinds", &IndexParams::kinds,
                    "A letter for each item: slice, integer, ellipsis, new axis, array or mask.");
    fields.Required("begin", &IndexParams::begin, "For each item, its integer or slice's start.");
    fields.Required("end", &IndexParams::end, "For each item, its slice's end.");
    fields.Required("step", &IndexParams::step, "For each item, its slice's step.");
    fields.Required("num_args", &IndexParams::num_args, "The number of inputs.");
  }

  int64_t Count(char kind) const { return std::ranges::count(kinds, kind); }

  void Check() const {
    Require(kinds.find_first_not_of("sienam") == std::string::npos, "kinds is ", kinds,
            "; expected only the letters of sienam");
    Require(Count(kEllipsis) == 1, "kinds is ", kinds, "; expected exactly one ellipsis");
    Require(
        begin.size() == kinds.size() && end.size() == kinds.size() && step.size() == kinds.size(),
        "begin, end and step must each have ", kinds.size(), " items, as kinds has");
    const int64_t wanted = 1 + Count(kArray) + (2 * Count(kMask));
    Require(num_args == wanted, "got ", num_args, " inputs; the index ", kinds, " takes ", wanted);
  }
};

// How many axes the ellipsis stands for.
int NumSkipped(const Parts& call) {
  int used = 0;
  int next = 1;
  for (const char kind : call.params<IndexParams>().kinds) {
    if (kind == kMask) used += call.input(next).shape().rank();
    if (kind == kSlice || kind == kInteger || kind == kArray) ++used;
    next += static_cast<int>(kind == kArray) + (2 * static_cast<int>(kind == kMask));
  }
  const Shape& shape = call.input(0).shape();
  Require(used <= shape.rank(), "too many indices (", used, ") for an array of shape ", shape);
  return shape.rank() - used;
}

// What is left for the arrays of an index to do.
struct Pending {
  Value data;        // Has one axis for each array or mask.
  Dims axes;         // Those axes.
  Values positions;  // Along each.
  int place = 0;     // Where their block goes among the other axes.
};

Value Sliced(const Parts& call, int item, Value data, int axis) {
  const auto& params = call.params<IndexParams>();
  std::optional<int64_t> begin = params.begin[item];
  std::optional<int64_t> end = params.end[item];
  std::optional<int64_t> step = params.step[item];
  if (params.kinds[item] == kInteger) {
    const int64_t size = data.shape()[axis];
    const int64_t index = begin.value_or(0);
    Require(index >= -size && index < size, "index ", index, " is out of bounds for size ", size);
    begin = index < 0 ? index + size : index;
    end = *begin + 1;
    step = 1;
  }
  if (!begin && !end && step.value_or(1) == 1) return data;
  const auto along_axis = [axis](std::optional<int64_t> value) {
    std::string text = "(";
    for (int i = 0; i < axis; ++i) text += "None,";
    return text + (value ? std::to_string(*value) : "None") + ",)";
  };
  return Call("slice", {data},
              {{"begin", along_axis(begin)}, {"end", along_axis(end)}, {"step", along_axis(step)}});
}

Pending ApplyRegularItems(const Parts& call) {
  const std::string& kinds = call.params<IndexParams>().kinds;
  const int skipped = NumSkipped(call);
  const Shape& whole = call.input(0).shape();
  Pending pending;
  pending.data = call.input(0);
  Dims sizes;
  int axis = 0;
  int next = 1;
  const size_t first = kinds.find_first_of("iam");
  for (int item = 0; item < std::ssize(kinds); ++item) {
    const char kind = kinds[item];
    if (std::cmp_equal(item, first)) pending.place = static_cast<int>(sizes.size());
    if (kind == kNewAxis) {
      sizes.push_back(1);
    } else if (kind == kEllipsis) {
      for (int i = 0; i < skipped; ++i) sizes.push_back(whole[axis++]);
    } else if (kind == kSlice || kind == kInteger) {
      pending.data = Sliced(call, item, pending.data, axis);
      if (kind == kSlice) sizes.push_back(pending.data.shape()[axis]);
      ++axis;
    } else if (kind == kArray) {
      pending.axes.push_back(std::ssize(sizes));
      pending.positions.push_back(call.input(next++));
      Require(pending.positions.back().dtype() != DType::kBool,
              "an index is boolean, which the graph did not know; write index.astype('bool')");
      sizes.push_back(whole[axis++]);
    } else {
      const Shape& mask = call.input(next++).shape();
      for (int i = 0; i < mask.rank(); ++i) {
        Require(mask[i] == whole[axis + i], "a mask of shape ", mask, " cannot index the shape ",
                whole, " from axis ", axis);
      }
      const Value nonzero = call.input(next++);
      pending.axes.push_back(std::ssize(sizes));
      pending.positions.push_back(Reshape(nonzero, {nonzero.shape().size()}));
      sizes.push_back(mask.size());
      axis += mask.rank();
    }
  }
  // The block comes first if anything stands between the items that make it.
  if (kinds.find_first_of("sen", first) < kinds.find_last_of("iam")) pending.place = 0;
  pending.data = Reshape(pending.data, sizes);
  return pending;
}

Shape BlockShape(const Values& positions) {
  Dims block;
  for (const Value& part : positions) {
    const Shape& shape = part.shape();
    Dims joint(std::max<size_t>(block.size(), shape.rank()), 1);
    std::ranges::copy(block, joint.end() - block.size());
    for (int i = 0; i < shape.rank(); ++i) {
      int64_t& size = joint[joint.size() - shape.rank() + i];
      Require(size == 1 || shape[i] == 1 || size == shape[i], "index arrays of shapes ", block,
              " and ", shape, " do not broadcast together");
      if (size == 1) size = shape[i];
    }
    block = joint;
  }
  return block;
}

Values Index(const Parts& call) {
  const auto [data, axes, positions, place] = ApplyRegularItems(call);
  if (axes.empty()) return {data};
  const Shape block = BlockShape(positions);
  Values rows;
  for (const Value& part : positions) {
    rows.push_back(Reshape(BroadcastTo(Cast(part, DType::kInt64), block), {1, block.size()}));
  }
  const Value coordinates = Call("Concat", rows, {{"dim", 0}, {"num_args", std::ssize(rows)}});

  Dims indexed_first = axes;
  Dims others;
  for (int axis = 0; axis < data.shape().rank(); ++axis) {
    if (std::ranges::find(axes, axis) != axes.end()) continue;
    indexed_first.push_back(axis);
    others.push_back(data.shape()[axis]);
  }
  const Value gathered = Call("gather_nd", {Transpose(data, indexed_first), coordinates});

  const Shape rest = others;
  const Value in_three =
      Reshape(gathered, {block.size(), rest.Size(0, place), rest.Size(place, rest.rank())});
  return {Reshape(place == 0 ? in_three : Transpose(in_three, {1, 0, 2}),
                  Spliced(rest, place, place, DimsOf(block, 0, block.rank())))};
}

struct IntegersParams {
  Dims values;
  Dims shape;

  static void Declare(Fields<IntegersParams>& fields) {
    fields.Required("values", &IntegersParams::values, "The elements, in row-major order.");
    fields.Required("shape", &IntegersParams::shape, "The shape of the result.");
  }

  void Check() const {
    Require(Shape(shape).known() && Shape(shape).size() == std::ssize(values), "got ",
            values.size(), " values for the shape ", shape);
  }
};

const OperatorFamily kFamily([] {
  ByParts<Index>(Register<IndexParams>("_index", "The part of an array that an index selects."))
      .VariadicInputs({"data",
                       "The array; then each array of the index, and each mask followed by the "
                       "flat positions where it is true."})
      .InferType(TypeOfFirstInput)
      .MixedPrecision(Precision::kAsGiven);

  Register<IntegersParams>("_integers", "An array of given integers, as a list in an index is.")
      .InferShape([](ShapeInference& shapes) {
        shapes.SetOutput(0, shapes.params<IntegersParams>().shape);
      })
      .InferType([](TypeInference& types) { types.SetOutput(0, DType::kInt64); })
      .Compute([](const KernelCall& call) {
        std::ranges::copy(call.params<IntegersParams>().values, call.outputs[0].data<int64_t>());
      })
      .StopGradient();
});

}  // namespace
}  // namespace mxnet::numpy

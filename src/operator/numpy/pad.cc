// Adding a border around an array, one axis after another.
#include <algorithm>

#include "operator/numpy/along.h"

namespace mxnet::numpy {
namespace {

// A number for each side of each axis. The text has one number, one pair, or a pair for each axis.
class Sides {
 public:
  Sides(std::string_view name, const std::string& text, int rank) {
    std::string items = text;
    std::ranges::replace_if(items, [](char c) { return Contains("()[],", c); }, ' ');
    for (std::string_view rest = Trim(items); !rest.empty();) {
      const size_t end = std::min(rest.find(' '), rest.size());
      Require(ParseValue(rest.substr(0, end), numbers_.emplace_back()), name, " is '", text,
              "'; expected numbers");
      rest = Trim(rest.substr(end));
    }
    const auto count = std::ssize(numbers_);
    Require(count == 1 || count == 2 || count == int64_t{2} * rank, name, " is ", text,
            "; expected a number, a pair, or a pair for each of ", rank, " axes");
  }

  Scalar at(int axis, int side) const { return numbers_[((2 * axis) + side) % numbers_.size()]; }

 private:
  static bool Contains(std::string_view set, char c) { return set.find(c) != set.npos; }

  std::vector<Scalar> numbers_;
};

enum class Mode : uint8_t {
  kConstant,
  kEdge,
  kReflect,
  kSymmetric,
  kWrap,
  kMaximum,
  kMinimum,
  kMean,
  kMedian,
  kRamp
};
enum class Reflection : uint8_t { kEven, kOdd };

struct PadParams {
  std::string pad_width;
  Mode mode;
  std::string constant_value;
  Reflection reflect_type;
  std::string stat_length;

  static void Declare(Fields<PadParams>& fields) {
    fields.Required("pad_width", &PadParams::pad_width,
                    "The widths before and after: a number, a pair, or a pair for each axis.");
    fields.Choice("mode", &PadParams::mode,
                  {"constant", "edge", "reflect", "symmetric", "wrap", "maximum", "minimum", "mean",
                   "median", "linear_ramp"},
                  "constant", "What the border holds.");
    fields.Optional("constant_value", &PadParams::constant_value, "0",
                    "The constant, or where a ramp ends, in a form that `pad_width` can have.");
    fields.Choice("reflect_type", &PadParams::reflect_type, {"even", "odd"}, "even",
                  "An odd reflection also mirrors the values, about the one at the edge.");
    fields.Optional("stat_length", &PadParams::stat_length, "None",
                    "How many positions from each end go into a statistic, or None for all.");
  }
};

bool HoldsIntegers(Value value) { return !IsFloat(value.dtype()) && value.dtype() != DType::kBool; }

// One side of one axis, which is written as if it were the end of that axis.
struct Border {
  const PadParams& params;
  int axis;
  int64_t width;
  Scalar constant;
  int64_t stat_length;

  int64_t SizeOf(Value data) const { return data.shape()[axis]; }
  Value Last(Value data, int64_t count) const {
    return Between(data, axis, SizeOf(data) - count, SizeOf(data));
  }
  Value Spread(Value line) const { return BroadcastTo(line, WithSize(line.shape(), axis, width)); }

  // Each reflection is of all that there is so far, so a wide border takes few steps.
  Value Mirror(Value data) const {
    const int64_t skipped = params.mode == Mode::kReflect ? 1 : 0;
    if (SizeOf(data) == skipped) return Spread(data);
    data = Last(data, std::min(SizeOf(data), width + skipped));
    for (const int64_t goal = SizeOf(data) + width; SizeOf(data) < goal;) {
      const int64_t end = SizeOf(data) - skipped;
      Value image =
          Reversed(Between(data, axis, end - std::min(end, goal - SizeOf(data)), end), axis);
      if (params.reflect_type == Reflection::kOdd) {
        const Value twice = Last(data, 1) * 2;
        image = Cast(twice - Cast(image, twice.dtype()), data.dtype());
      }
      data = Joined({data, image}, axis);
    }
    return Last(data, width);
  }

  Value Statistic(Value data) const {
    const Value sample = Last(data, std::min(stat_length, SizeOf(data)));
    const Attrs along = {{"axis", axis}, {"keepdims", true}};
    if (params.mode == Mode::kMaximum) return Call("max", {sample}, along);
    if (params.mode == Mode::kMinimum) return Call("min", {sample}, along);
    Value values = IsFloat(data.dtype()) ? sample : Cast(sample, DType::kFloat64);
    if (const int64_t count = SizeOf(values); params.mode == Mode::kMedian) {
      const Value sorted = Call("sort", {values}, {{"axis", axis}});
      values = Between(sorted, axis, (count - 1) / 2, (count / 2) + 1);
    }
    const Value mean = Call("mean", {values}, along);
    return Cast(HoldsIntegers(data) ? NearestEven(mean) : mean, data.dtype());
  }

  // The older operators round ties down or away from 0. At a tie, the half is no tie.
  static Value NearestEven(Value value) {
    const Value tie = Call("_equal_scalar", {value - Call("floor", {value})}, {{"scalar", 0.5}});
    return Call("where", {tie, Call("round", {value / 2}) * 2, Call("round", {value})});
  }

  Value Ramp(Value data) const {
    const Value edge = Cast(Last(data, 1), DType::kFloat64);
    const Value steps = Reshape(Reversed(Arange(*data.builder, 0, width, DType::kFloat64), 0),
                                WithSize(Dims(data.shape().rank(), 1), axis, width));
    const Value ramp =
        (steps * ((edge - constant.real) / static_cast<double>(width))) + constant.real;
    return Cast(HoldsIntegers(data) ? Call("floor", {ramp}) : ramp, data.dtype());
  }

  Value After(Value data) const {
    if (width == 0) return Between(data, axis, 0, 0);
    if (params.mode == Mode::kConstant) {
      return Filled(*data.builder, {WithSize(data.shape(), axis, width), data.dtype()}, constant);
    }
    Require(SizeOf(data) > 0, "axis ", axis, " is empty, so only a constant can pad it");
    switch (params.mode) {
      case Mode::kEdge:
        return Spread(Last(data, 1));
      case Mode::kReflect:
      case Mode::kSymmetric:
        return Mirror(data);
      case Mode::kWrap:
        return Call("take", {data, Arange(*data.builder, 0, width)},
                    {{"axis", axis}, {"mode", "wrap"}});
      case Mode::kRamp:
        return Ramp(data);
      default:
        return Spread(Statistic(data));
    }
  }

  Value Before(Value data) const {
    if (width == 0 || params.mode == Mode::kConstant) return After(data);
    return Reversed(After(Reversed(data, axis)), axis);
  }
};

int64_t CountAt(const Sides& sides, int axis, int side, std::string_view name, int64_t least) {
  const Scalar count = sides.at(axis, side);
  Require(count.is_integer && count.integer >= least && count.integer < (int64_t{1} << 52), name,
          " has ", count, "; expected an integer of ", least, " or more");
  return count.integer;
}

Values Pad(const Parts& call) {
  const auto& params = call.params<PadParams>();
  Value data = call.input(0);
  const int rank = data.shape().rank();
  const Sides widths("pad_width", params.pad_width, rank);
  const Sides constants("constant_value", params.constant_value, rank);
  const bool uses_all = Trim(params.stat_length) == "None";
  const Sides lengths("stat_length", uses_all ? "1" : params.stat_length, rank);
  if (Scalar one;
      rank > 0 && params.mode == Mode::kConstant && ParseValue(params.constant_value, one)) {
    Dims all;
    for (int i = 0; i < 2 * rank; ++i) all.push_back(CountAt(widths, i / 2, i % 2, "pad_width", 0));
    return {
        Call("Pad", {data}, {{"mode", "constant"}, {"pad_width", all}, {"constant_value", one}})};
  }
  for (int axis = 0; axis < rank; ++axis) {
    const auto border = [&](int side) {
      return Border{params, axis, CountAt(widths, axis, side, "pad_width", 0),
                    constants.at(axis, side),
                    uses_all ? INT64_MAX : CountAt(lengths, axis, side, "stat_length", 1)};
    };
    data = Joined({border(0).Before(data), data, border(1).After(data)}, axis);
  }
  return {data};
}

const OperatorFamily kFamily([] {
  ByParts<Pad>(Register<PadParams>("_npi_pad", "Adds a border around an array."))
      .Inputs({{"data", "The array."}});
});

}  // namespace
}  // namespace mxnet::numpy

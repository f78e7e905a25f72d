#include "mutation.h"

#include <array>
#include <vector>

#include "operator/registry.h"

namespace mxnet::fuzz {
namespace {

std::string AnyReal(Random& random) {
  static constexpr std::array kReals = {"0.5",   "-0.5",  "1e-3", "1e-320", "0.999", "2.5", "1e30",
                                        "-1e30", "1e308", "inf",  "-inf",   "nan",   "-0.0"};
  return Below(2, random) == 0 ? AnyInteger(random) : AnyOf(kReals, random);
}

std::string AnyIntegerOrNone(Random& random) {
  return Below(4, random) == 0 ? "None" : AnyInteger(random);
}

std::string AnyTuple(std::string (*item)(Random&), Random& random) {
  std::vector<std::string> items(Below(Below(8, random) == 0 ? 12 : 5, random));
  for (std::string& text : items) text = item(random);
  return Text("(", Join(items), ")");
}

std::string AnySize(Random& random) {
  return Below(6, random) == 0 ? AnyInteger(random) : Text(1 + Below(4, random));
}

}  // namespace

std::string AnyInteger(Random& random) {
  static constexpr auto kEdges =
      std::to_array<int64_t>({64, 256, 65536, INT32_MAX, INT32_MIN, 1LL << 31, 1LL << 32,
                              (1LL << 32) + 1, 1LL << 61, 1LL << 62, INT64_MAX, INT64_MIN});
  if (Below(8, random) == 0) return Text(INT64_MAX);  // Almost any arithmetic overflows with it.
  if (Below(4, random) == 0) return Text(AnyOf(kEdges, random));
  return Text(static_cast<int64_t>(Below(12, random)) - 4);
}

std::string AnyShape(Random& random) { return AnyTuple(AnySize, random); }

std::string AnyValue(const Field& field, Random& random) {
  static constexpr std::array kDTypes = {"float32", "float64", "float16", "bfloat16", "uint8",
                                         "int8",    "int32",   "int64",   "bool"};
  const std::string_view type = field.type_name;
  if (!field.choices.empty()) return std::string(AnyOf(field.choices, random));
  if (field.allows_none && Below(6, random) == 0) return "None";
  if (type == kTypeName<bool>) return Text(Below(2, random) == 0);
  if (type == kTypeName<int64_t>) return AnyInteger(random);
  if (type == kTypeName<DType>) return AnyOf(kDTypes, random);
  if (type == kTypeName<Dims>)
    return AnyTuple(Below(2, random) == 0 ? AnySize : AnyInteger, random);
  if (type == kTypeName<Reals>) return AnyTuple(AnyReal, random);
  if (type == kTypeName<OptionalDims>) return AnyTuple(AnyIntegerOrNone, random);
  if (field.name == "operator") return std::string(AllOps()[Below(AllOps().size(), random)]->name);
  return AnyReal(random);
}

}  // namespace mxnet::fuzz

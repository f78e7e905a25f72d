// There are two forms. A packed kernel is compiled for its dtypes and its kinds of broadcasting,
// and moves several elements at a time. A general one is told of them in its arguments. It is for
// small arrays, which take as long as a launch does in any case, and it spares most of their
// compiling.
#include "kernel/cuda/jit/element_kernel.h"

#include <cxxabi.h>

#include <algorithm>
#include <set>

#include "kernel/cuda/device/general_elementwise.cuh"
#include "kernel/cuda/jit/embedded_headers.h"
#include "kernel/cuda/jit/launch.h"

namespace mxnet::cuda {
namespace {

using Kind = ElementStep::Kind;
using Steps = std::span<const ElementStep>;

// With a thread for each, that is one wave of blocks on all but the smallest GPUs.
constexpr int64_t kMaxGeneralSize = 8192;
// A longer program is hardly ever shared, and its arguments would be large.
constexpr size_t kMaxGeneralSteps = 16;

std::string NameOf(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  Require(name != nullptr, "cannot name the function ", type.name());
  return name.get();
}

// The line that includes the header which defines a function.
std::string IncludeOf(std::string_view name) {
  const std::string_view plain = name.substr(0, name.find('<'));
  const std::string definition = Text("struct ", plain.substr(plain.rfind(':') + 1), " ");
  for (const Header& header : EmbeddedHeaders()) {
    if (std::string_view(header.name).starts_with("kernel/math/") &&
        std::string_view(header.text).find(definition) != std::string_view::npos) {
      return Text("#include \"", header.name, "\"\n");
    }
  }
  Fail("no header of kernel/math/ defines the function ", name);
}

// `body` is a loop over the elements. Each step with arguments has a line of `members`.
Source SourceOf(std::string_view header, Steps steps, std::string_view members,
                std::string_view body) {
  std::set<std::string> includes;
  for (const ElementStep& step : steps) {
    if (step.function != nullptr) includes.insert(IncludeOf(NameOf(*step.function)));
  }
  // A product is rounded before it is added, so joining steps into one kernel changes no bit.
  return {Text(Preamble(header), Join(includes, ""), "struct Arguments {\n  int64_t size;\n",
               members, "};\n__global__ void Elementwise(const Arguments args) {\n", body, "}\n"),
          {"Elementwise"},
          {"--fmad=false"}};
}

// What a step of kApply or kConvert has, before that is rounded to its dtype.
std::string Formula(const ElementStep& step) {
  if (step.kind == Kind::kConvert) return Text("v", step.operands[0]);
  std::vector<std::string> operands;
  for (const int operand : step.operands) {
    operands.push_back(Text("Convert<", DeviceTypeName(step.compute_dtype), ">(v", operand, ")"));
  }
  return Text(NameOf(*step.function), "::Apply(", Join(operands), ")");
}

void AddToKey(const ElementStep& step, CacheKey& key) {
  key << step.kind << step.dtype << step.axes << step.operands.size();
  for (const int operand : step.operands) key << operand;
  if (step.function != nullptr) key << step.function->name();
}

Source PackedSource(Steps steps) {
  std::string members;
  std::string loads;
  std::string lane;
  std::string stores;
  for (int id = 0; id < std::ssize(steps); ++id) {
    const ElementStep& step = steps[id];
    const std::string_view type = DeviceTypeName(step.dtype);
    std::string value;
    switch (step.kind) {
      case Kind::kDense:
      case Kind::kRepeated:
        members += step.kind == Kind::kDense
                       ? Text("  Dense<", type, "> a", id, ";\n")
                       : Text("  Repeated<", type, ", ", step.axes, "> a", id, ";\n");
        loads += Text("    const auto p", id, " = args.a", id, ".Load(first, args.size);\n");
        value = Text("p", id, ".lane[i]");
        break;
      case Kind::kNumber:
        members += Text("  Number<", type, "> a", id, ";\n");
        value = Text("args.a", id, ".value");
        break;
      case Kind::kPosition:
        value = "first + i";
        break;
      case Kind::kApply:
      case Kind::kConvert:
        value = Formula(step);
        break;
      case Kind::kStore:
        members += Text("  Dense<", type, "> a", id, ";\n");
        loads += Text("    Pack<", type, "> p", id, ";\n");
        lane += Text("      p", id, ".lane[i] = v", step.operands[0], ";\n");
        stores += Text("    args.a", id, ".Store(first, args.size, p", id, ");\n");
        continue;
    }
    lane += Text("      const auto v", id, " = Convert<", type, ">(", value, ");\n");
  }
  return SourceOf(
      "elementwise.cuh", steps, members,
      Text("  for (const int64_t pack : GridRange((args.size + kLanes - 1) / kLanes)) {\n"
           "    const int64_t first = pack * kLanes;\n",
           loads, "#pragma unroll\n    for (int i = 0; i < kLanes; ++i) {\n", lane, "    }\n",
           stores, "  }\n"));
}

void LaunchPacked(Steps steps, std::span<const int64_t> arguments) {
  CacheKey key;
  key << "packed elementwise";
  for (const ElementStep& step : steps) AddToKey(step, key);
  LaunchGenerated(
      std::move(key), [&] { return PackedSource(steps); },
      GridFor((arguments[0] + kLanes - 1) / kLanes), arguments.data());
}

Encoding EncodingOf(DType dtype) {
  if (dtype == DType::kFloat16) return Encoding::kFloat16;
  if (dtype == DType::kBFloat16) return Encoding::kBFloat16;
  if (dtype == DType::kUint8) return Encoding::kUint8;
  if (dtype == DType::kInt8) return Encoding::kInt8;
  if (dtype == DType::kBool) return Encoding::kBool;
  return ElementSize(dtype) == 4 ? Encoding::kWord32 : Encoding::kWord64;
}

bool IsInput(const ElementStep& step) {
  return step.kind == Kind::kDense || step.kind == Kind::kRepeated || step.kind == Kind::kNumber;
}

// The step without all that a general kernel learns from its arguments.
ElementStep Generalized(ElementStep step) {
  step.dtype = IsFloat(step.dtype) ? ComputeDType(step.dtype) : DType::kInt64;
  if (IsInput(step)) {
    step.kind = Kind::kRepeated;
    step.axes = std::max(step.axes, kUsualAxes);
  }
  return step;
}

Source GeneralSource(Steps steps) {
  std::string members;
  std::string values;
  std::string stores;
  for (int id = 0; id < std::ssize(steps); ++id) {
    const ElementStep step = Generalized(steps[id]);
    const std::string_view type = DeviceTypeName(step.dtype);
    if (step.kind == Kind::kStore) {
      members += Text("  AnyOutput<", type, "> a", id, ";\n");
      stores += Text("    args.a", id, ".Store(i, v", step.operands[0], ");\n");
    } else if (IsInput(step)) {
      members += Text("  AnyInput<", type, ", ", step.axes, "> a", id, ";\n");
      values += Text("    const auto v", id, " = args.a", id, ".Load(i);\n");
    } else {
      members += Text("  AnyType<", type, "> a", id, ";\n");
      values += Text("    const auto v", id, " = args.a", id, ".Round(",
                     step.kind == Kind::kPosition ? "i" : Formula(step), ");\n");
    }
  }
  return SourceOf(
      "general_elementwise.cuh", steps, members,
      Text("  for (const int64_t i : GridRange(args.size)) {\n", values, stores, "  }\n"));
}

void LaunchGeneral(Steps steps, std::span<const int64_t> given) {
  CacheKey key;
  key << "general elementwise";
  SmallVector<int64_t, 48> arguments = {given[0]};
  for (const ElementStep& step : steps) {
    const ElementStep general = Generalized(step);
    AddToKey(general, key);
    arguments.push_back(static_cast<int64_t>(EncodingOf(step.dtype)));
    if (!IsInput(step) && step.kind != Kind::kStore) continue;
    const auto own = given.subspan(step.argument, 1 + (2 * step.axes));
    for (const int64_t argument : own) arguments.push_back(argument);
    const size_t axes = arguments.size();
    arguments.resize(axes + (2 * static_cast<size_t>(general.axes - step.axes)), 0);
    if (step.kind == Kind::kDense) {
      arguments[axes] = given[0];
      arguments[axes + 1] = 1;
    }
  }
  LaunchGenerated(
      std::move(key), [&] { return GeneralSource(steps); }, GridFor(given[0]), arguments.data());
}

}  // namespace

void LaunchElementwise(Steps steps, std::span<const int64_t> arguments) {
  const bool is_small = arguments[0] <= kMaxGeneralSize && steps.size() <= kMaxGeneralSteps;
  (is_small ? LaunchGeneral : LaunchPacked)(steps, arguments);
}

}  // namespace mxnet::cuda

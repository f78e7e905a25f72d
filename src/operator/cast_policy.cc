#include "operator/cast_policy.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "operator/parameter_text.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

PrecisionRule TraitOf(const OpAttrs& attrs) {
  const Op& op = attrs.op();
  return op.precision_by_params != nullptr ? op.precision_by_params(attrs) : op.precision;
}

bool Holds(const CallCondition& condition, const OpAttrs& attrs) {
  return condition.op == &attrs.op() &&
         std::ranges::count(condition.values, TextOf(attrs, condition.param)) > 0;
}

void RequireConvertible(const Op& op) {
  Require(op.precision.precision != Precision::kAsGiven, op.name,
          " takes its inputs as they are, so it cannot be given a precision");
}

void Check(const CastPolicy& policy) {
  Require(IsHalf(policy.half), "the dtype of mixed precision is ", policy.half,
          "; expected float16 or bfloat16");
  for (const Op* op : policy.single_ops) RequireConvertible(*op);
  for (const Op* op : policy.half_ops) {
    RequireConvertible(*op);
    Require(!policy.single_ops.contains(op), op->name, " is listed for both ", policy.half,
            " and float32");
  }
  for (const CallCondition& condition : policy.single_calls) {
    RequireConvertible(*condition.op);
    Require(std::ranges::count(condition.op->fields, condition.param, &Field::name) > 0,
            condition.op->name, " has no parameter '", condition.param, "'");
  }
}

DType WidestOf(const OpAttrs& attrs, std::span<const ArraySpec> inputs) {
  DType widest = DType::kUnknown;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const DType dtype = inputs[i].dtype;
    if (dtype == widest || !IsMixable(dtype) || !FollowsPrecision(attrs, i)) continue;
    if (widest != DType::kUnknown) return DType::kFloat32;  // Neither 16-bit type holds the other.
    widest = dtype;
  }
  return widest;
}

}  // namespace

const CastPolicy* CastPolicy::Interned() const {
  Check(*this);
  static std::mutex mutex;
  static auto* const policies = new std::list<CastPolicy>();
  const std::scoped_lock lock(mutex);
  const auto found = std::ranges::find(*policies, *this);
  return found != policies->end() ? &*found : &policies->emplace_back(*this);
}

Precision CastPolicy::PrecisionOf(const OpAttrs& attrs, bool has_sparse_input) const {
  const Op& op = attrs.op();
  const Precision trait = TraitOf(attrs).precision;
  if (trait == Precision::kAsGiven) return trait;
  // A sparse array may be a vast table, so the dense inputs go to meet it.
  if (has_sparse_input) return Precision::kWidest;
  const auto holds = [&](const CallCondition& condition) { return Holds(condition, attrs); };
  if (single_ops.contains(&op) || std::ranges::any_of(single_calls, holds)) {
    return Precision::kSingle;
  }
  // A list that names an operator does not speak of the calls that it treats apart.
  if (trait != op.precision.precision) return trait;
  if (half_ops.contains(&op)) return Precision::kHalf;
  return trait == Precision::kHalf || widest_ops.contains(&op) ? Precision::kWidest : trait;
}

void CastPolicy::Convert(const OpAttrs& attrs, std::span<ArraySpec> inputs) const {
  const Precision precision =
      PrecisionOf(attrs, std::ranges::any_of(inputs, &ArraySpec::is_sparse));
  if (precision == Precision::kAsGiven) return;
  const DType target = precision == Precision::kHalf     ? half
                       : precision == Precision::kSingle ? DType::kFloat32
                                                         : WidestOf(attrs, inputs);
  for (int i = 0; i < std::ssize(inputs); ++i) {
    ArraySpec& input = inputs[i];
    if (input.dtype == target || !IsMixable(input.dtype) || input.is_sparse()) continue;
    if (FollowsPrecision(attrs, i)) input.dtype = target;
  }
}

bool FollowsPrecision(const OpAttrs& attrs, int input) {
  return TraitOf(attrs).inputs.contains(input) &&
         std::ranges::count(attrs.mutated_inputs(), input) == 0;
}

std::vector<CallCondition> ConditionsForSingle() {
  std::vector<CallCondition> conditions;
  for (const Op* op : AllOps()) {
    if (op->precision_by_params == nullptr) continue;
    for (const Field& field : op->fields) {
      const auto is_missing = [&](const Field& other) {
        return &other != &field && other.default_text == nullptr;
      };
      if (std::ranges::any_of(op->fields, is_missing)) continue;
      CallCondition condition = {op, std::string(field.name), {}};
      for (const std::string_view choice : field.choices) {
        const OpAttrsPtr attrs = ParseOp(*op, {{field.name, choice}});
        if (TraitOf(*attrs).precision == Precision::kSingle) condition.values.emplace_back(choice);
      }
      if (!condition.values.empty()) conditions.push_back(std::move(condition));
    }
  }
  return conditions;
}

}  // namespace mxnet

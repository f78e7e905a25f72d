#include "operator/op.h"

#include <algorithm>
#include <bitset>

#include "base/limits.h"
#include "operator/parameter_text.h"

namespace mxnet {
namespace {

constexpr size_t kMaxFields = 64;

[[noreturn]] void FailOnUnknownKey(const Op& op, const Attr& attr) {
  std::vector<std::string_view> names;
  names.reserve(op.fields.size());
  for (const Field& field : op.fields) names.push_back(field.name);
  Fail("there is no parameter '", attr.key, "' (given as '", attr.value, "'); it takes ",
       Join(names));
}

// In MXNet an operator without parameters never looks at its keys, so programs and stored graphs
// have stray ones, such as zeros_like's dtype. A loop hears of each only once.
void WarnOfStrayKey(const Op& op, const Attr& attr) {
  WarnOnce(Text(op.name, " has no parameter ", attr.key, ", so it has no effect"));
}

std::shared_ptr<void> ParseParams(const Op& op, const Attrs& text) {
  std::shared_ptr<void> params;
  if (op.make_params != nullptr) params = op.make_params(op.default_params.get());
  std::bitset<kMaxFields> given;
  Attrs others;
  for (const Attr& attr : text) {
    const auto field = std::ranges::find(op.fields, attr.key, &Field::name);
    if (field != op.fields.end()) {
      field->Parse(attr.value, params.get());
      given.set(field - op.fields.begin());
    } else if (!IsGraphKey(attr.key)) {
      if (op.take_other_keys != nullptr) {
        others.push_back(attr);
      } else if (op.fields.empty()) {
        WarnOfStrayKey(op, attr);
      } else {
        FailOnUnknownKey(op, attr);
      }
    }
  }
  for (size_t i = 0; i < op.fields.size(); ++i) {
    const Field& field = op.fields[i];
    if (field.default_text == nullptr && !given.test(i)) {
      Fail(field.name, " is required; expected ", field.Expectation());
    }
  }
  if (op.take_other_keys != nullptr) op.take_other_keys(params.get(), others);
  if (op.check_params != nullptr) op.check_params(params.get());
  return params;
}

int CheckedCount(int64_t count, std::string_view what) {
  Require(count >= 0, "cannot have ", count, " ", what);
  Require(count <= kMaxOperands, "cannot have ", count, " ", what, "; the limit is ", kMaxOperands);
  return static_cast<int>(count);
}

// An operator of any number of inputs can also have a form with named ones, as UpSampling has.
// Its FCount gives 0 for the other forms.
bool HasNamedInputs(const OpAttrs& attrs) {
  const Op& op = attrs.op();
  return op.count_field.empty() || (op.num_inputs != nullptr && op.num_inputs(attrs) > 0);
}

int CountInputs(const OpAttrs& attrs) {
  const Op& op = attrs.op();
  if (HasNamedInputs(attrs)) {
    return CheckedCount(op.num_inputs != nullptr ? op.num_inputs(attrs) : std::ssize(op.inputs),
                        "inputs");
  }
  int64_t count = 0;
  for (const Attr& attr : attrs.text()) {
    if (attr.key == op.count_field) ParseValue(attr.value, count);
  }
  Require(count > 0, "expected at least one input");
  return CheckedCount(count, "inputs");
}

// Whether the call sets `use_<input>`, if the operator has such a parameter.
std::optional<bool> SwitchOf(const OpAttrs& attrs, std::string_view input) {
  const std::string key = Text("use_", input);
  if (std::ranges::count(attrs.op().fields, key, &Field::name) == 0) return std::nullopt;
  bool is_on = false;
  ParseValue(TextOf(attrs, key), is_on);
  return is_on;
}

// A call takes the first few inputs, except that those with a switch are there if it is on.
std::vector<std::string_view> InputNames(const OpAttrs& attrs) {
  int unswitched = attrs.num_inputs();
  for (const InputInfo& input : attrs.op().inputs) {
    if (SwitchOf(attrs, input.name).value_or(false)) --unswitched;
  }
  std::vector<std::string_view> names;
  for (const InputInfo& input : attrs.op().inputs) {
    const std::optional<bool> is_on = SwitchOf(attrs, input.name);
    if (is_on.has_value() ? *is_on : unswitched-- > 0) names.push_back(input.name);
  }
  return names;
}

}  // namespace

bool Signature::is_sparse() const {
  return std::ranges::any_of(inputs, &ArraySpec::is_sparse) ||
         std::ranges::any_of(outputs, &ArraySpec::is_sparse);
}

bool IsGraphKey(std::string_view key) {
  return key.size() > 4 && key.starts_with("__") && key.ends_with("__");
}

OpAttrs::OpAttrs(const Op& op, Attrs text, Subgraphs subgraphs)
    : op_(&op),
      text_(std::move(text)),
      subgraphs_(std::move(subgraphs)),
      params_(ParseParams(op, text_)) {
  Require(std::ssize(subgraphs_) == op.num_subgraphs, "got ", subgraphs_.size(),
          " subgraphs; expected ", op.num_subgraphs);
  // NOLINTBEGIN(cppcoreguidelines-prefer-member-initializer): each may use those before it.
  num_inputs_ = CountInputs(*this);
  num_outputs_ = CheckedCount(
      op.num_outputs != nullptr ? op.num_outputs(*this) : std::ssize(op.output_names), "outputs");
  num_visible_outputs_ =
      op.num_visible_outputs != nullptr ? op.num_visible_outputs(*this) : num_outputs_;
  // NOLINTEND(cppcoreguidelines-prefer-member-initializer)
  if (op.mutate_inputs != nullptr) mutated_inputs_ = op.mutate_inputs(*this);
  std::ranges::sort(mutated_inputs_);
}

std::string OpAttrs::input_name(int index) const {
  if (op_->input_name != nullptr) return op_->input_name(*this, index);
  return HasNamedInputs(*this) ? std::string(InputNames(*this).at(index)) : Text("arg", index);
}

std::string OpAttrs::output_name(int index) const {
  if (op_->output_name != nullptr) return op_->output_name(*this, index);
  const auto& names = op_->output_names;
  if (num_outputs_ <= std::ssize(names)) return std::string(names.at(index));
  return Text(names[0].substr(0, names[0].find_last_not_of('0') + 1), index);
}

bool OpAttrs::Mutates(int input, bool is_train) const {
  return (is_train || !op_->mutates_only_in_training) &&
         std::ranges::binary_search(mutated_inputs_, input);
}

const void* OpAttrs::CheckedParams(const std::type_info& type) const {
  Require(op_->params_type != nullptr && *op_->params_type == type,
          "its parameters were read as another type than the one registered");
  return params_.get();
}

OpAttrsPtr ParseOp(const Op& op, Attrs text, Subgraphs subgraphs) {
  if (text.empty() && subgraphs.empty() && op.default_attrs) return op.default_attrs;
  return Blame(op.name, [&] {
    return std::make_shared<const OpAttrs>(op, std::move(text), std::move(subgraphs));
  });
}

}  // namespace mxnet

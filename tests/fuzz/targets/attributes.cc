// Parameters as text. An input is the name of an operator or an iterator, and lines of KEY=VALUE.
#include <algorithm>
#include <cmath>

#include "imperative/driven/size_formula.h"
#include "iterator_samples.h"
#include "mutation.h"
#include "operator/registry.h"

namespace mxnet::fuzz {
namespace {

struct Call {
  explicit Call(std::string_view input) {
    const std::vector<std::string_view> lines = Split(input, "\n");
    name = lines[0];
    for (const std::string_view line : std::span(lines).subspan(1)) {
      const std::string_view key = line.substr(0, line.find('='));
      // Every front end has a map of them, so no key comes twice.
      attrs = With(std::move(attrs), {{key, line.substr(std::min(key.size() + 1, line.size()))}});
    }
    op = FindOp(name);
    for (const io::IteratorKind* kind : io::AllIterators()) {
      if (kind->name == name) iterator = kind;
    }
  }

  std::string name;
  Attrs attrs;
  const Op* op = nullptr;
  const io::IteratorKind* iterator = nullptr;
};

template <class T>
void CheckRespelling(std::string_view text) {
  T value{};
  T again{};
  if (!ParseValue(text, value) || value != value) return;  // NOLINT(misc-redundant-expression): NaN
  Check(ParseValue(Text(value), again) && again == value, "'", text, "' changes if written again");
}

void ReadFormulas(std::string_view text) {
  constexpr int kInputs = 3;
  if (text.find('{') == std::string_view::npos) return;
  Accepts([&] {
    const SizeTemplate formulas(text, kInputs);
    const auto filled = formulas.Filled([](const SizeSource& source) {
      Check(source.input >= 0 && source.input < kInputs, "a formula reads input ", source.input);
      return std::optional(source.index);
    });
    Check(filled && filled->find('{') == std::string::npos, "a formula is left in '", text, "'");
  });
}

bool ReadOperator(const Op& op, const Attrs& attrs) {
  constexpr int kMostNamed = 100;
  OpAttrsPtr parsed;
  if (!Accepts([&] { parsed = ParseOp(op, attrs); })) return false;
  const int inputs = parsed->num_inputs();
  const int outputs = parsed->num_outputs();
  const int visible = parsed->num_visible_outputs();
  Check(visible >= 0 && visible <= outputs, visible, " of ", outputs, " outputs are visible");
  for (const int i : parsed->mutated_inputs()) {
    Check(i >= 0 && i < inputs, "input ", i, " of ", inputs, " is mutated");
  }
  for (int i = 0; i < std::min(inputs, kMostNamed); ++i) parsed->input_name(i);
  for (int i = 0; i < std::min(outputs, kMostNamed); ++i) parsed->output_name(i);
  return true;
}

bool ReadCall(std::string_view input) {
  const Call call(input);
  for (const Attr& attr : call.attrs) {
    CheckRespelling<double>(attr.value);
    CheckRespelling<Dims>(attr.value);
    ReadFormulas(attr.value);
  }
  if (call.op != nullptr) return ReadOperator(*call.op, call.attrs);
  return call.iterator != nullptr && IterateOverSamples(*call.iterator, call.attrs);
}

bool MutateCall(std::string& input, Random& random) {
  Call call(input);
  if (call.op == nullptr && call.iterator == nullptr) return false;
  if (Below(16, random) == 0) {
    call.op = AllOps()[Below(AllOps().size(), random)];
    call.name = call.op->name;
    call.attrs.clear();
    for (const Field& field : call.op->fields) {
      if (!field.default_text) call.attrs.emplace_back(field.name, AnyValue(field, random));
    }
  }
  const std::vector<Field>& fields = call.op != nullptr ? call.op->fields : call.iterator->fields;
  if (fields.empty()) return false;
  const Field& field = AnyOf(fields, random);
  input = call.name;
  for (const Attr& attr : With(call.attrs, {{field.name, AnyValue(field, random)}})) {
    input += Text("\n", attr.key, "=", attr.value);
  }
  return true;
}

[[maybe_unused]] const bool kAttributes = Register({"attributes", ReadCall, MutateCall});

}  // namespace
}  // namespace mxnet::fuzz

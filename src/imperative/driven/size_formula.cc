#include "imperative/driven/size_formula.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "operator/params.h"

namespace mxnet {
namespace {

constexpr std::array<std::string_view, 10> kFunctions = {"+",   "-",   "*",  "//", "%",
                                                         "min", "max", "==", "<",  "?"};

int ArityOf(std::string_view function) { return function == "?" ? 3 : 2; }

int64_t Apply(std::string_view function, int64_t left, int64_t right) {
  if (function == "min") return std::min(left, right);
  if (function == "max") return std::max(left, right);
  if (function == "==") return left == right ? 1 : 0;
  if (function == "<") return left < right ? 1 : 0;
  if (function == "//" || function == "%") {
    Require(right != 0 && (right != -1 || left != INT64_MIN), "cannot divide the size ", left,
            " by ", right);
    const bool rounded_up = left % right != 0 && (left < 0) != (right < 0);
    if (function == "%") return (left % right) + (rounded_up ? right : 0);
    return (left / right) - (rounded_up ? 1 : 0);
  }
  int64_t result = 0;
  const bool overflows = function == "+"   ? __builtin_add_overflow(left, right, &result)
                         : function == "-" ? __builtin_sub_overflow(left, right, &result)
                                           : __builtin_mul_overflow(left, right, &result);
  Require(!overflows, "the size ", left, " ", function, " ", right, " is out of range");
  return result;
}

}  // namespace

SizeTemplate::SizeTemplate(std::string_view text, int64_t num_inputs) {
  for (size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
    const size_t close = text.find('}', open);
    Require(close != std::string_view::npos, "the formula '", text.substr(open), "' has no end");
    texts_.emplace_back(text.substr(0, open));
    formulas_.push_back(ParseFormula(text.substr(open + 1, close - open - 1), num_inputs));
    text.remove_prefix(close + 1);
  }
  texts_.emplace_back(text);
}

SizeTemplate::Term SizeTemplate::ParseTerm(std::string_view word, int64_t num_inputs) {
  const auto* const function = std::ranges::find(kFunctions, word);
  if (function != kFunctions.end()) return {.function = *function};
  const size_t mark = word.find_first_of(":@");
  int64_t first = 0;
  int64_t index = 0;
  Require(ParseValue(word.substr(0, mark), first) &&
              (mark == std::string_view::npos || ParseValue(word.substr(mark + 1), index)),
          "a formula holds '", word, "'; expected an integer, INPUT:AXIS, INPUT@INDEX or one of ",
          Join(kFunctions, " "));
  if (mark == std::string_view::npos) return {.number = first};
  Require(first >= 0 && first < num_inputs, "a formula reads input ", first, " of ", num_inputs);
  return {.source = SizeSource{static_cast<int>(first), index, word[mark] == '@'}};
}

SizeTemplate::Formula SizeTemplate::ParseFormula(std::string_view text, int64_t num_inputs) {
  Formula formula;
  int depth = 0;
  for (std::string_view rest = Trim(text); !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest = Trim(rest.substr(word.size()));
    const Term& term = formula.emplace_back(ParseTerm(word, num_inputs));
    const int taken = term.function.empty() ? 0 : ArityOf(term.function);
    Require(depth >= taken, "in the formula '", text, "', ", word, " lacks an operand");
    depth += 1 - taken;
  }
  Require(depth == 1, "the formula '", text, "' gives ", depth, " values; expected one");
  return formula;
}

std::optional<int64_t> SizeTemplate::Evaluate(const Formula& formula, Lookup lookup) {
  std::vector<int64_t> stack;
  for (const Term& term : formula) {
    if (term.function.empty()) {
      const std::optional<int64_t> value = term.source ? lookup(*term.source) : term.number;
      if (!value) return std::nullopt;
      stack.push_back(*value);
      continue;
    }
    const size_t first = stack.size() - ArityOf(term.function);
    stack[first] = term.function == "?" ? stack[first + (stack[first] != 0 ? 1 : 2)]
                                        : Apply(term.function, stack[first], stack[first + 1]);
    stack.resize(first + 1);
  }
  return stack[0];
}

bool SizeTemplate::reads_elements() const {
  const auto is_element = [](const Term& term) { return term.source && term.source->is_element; };
  return std::ranges::any_of(
      formulas_, [&](const Formula& formula) { return std::ranges::any_of(formula, is_element); });
}

std::optional<std::string> SizeTemplate::Filled(Lookup lookup) const {
  std::string text = texts_[0];
  for (size_t i = 0; i < formulas_.size(); ++i) {
    const std::optional<int64_t> value = Evaluate(formulas_[i], lookup);
    if (!value) return std::nullopt;
    text += Text(*value, texts_[i + 1]);
  }
  return text;
}

std::string SizeTemplate::Sample() const { return Join(texts_, "1"); }

}  // namespace mxnet

// Parameters that hold formulas in the sizes and the elements of a call's inputs.
//
// A formula stands in braces, in postfix order: "({1:0 2 *}, 8)" is twice the size of axis 0 of
// input 1, and then 8. "1@3" is element 3 of input 1. The functions of two integers are +, -, *, //
// and %, which round down, and min, max, == and <. "c a b ?" is a if c is not 0, and otherwise b.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace mxnet {

struct SizeSource {
  int input;
  int64_t index;
  bool is_element;  // Or else the size of an axis.
};

class SizeTemplate {
 public:
  // Gives nothing for what is not known yet.
  using Lookup = FunctionRef<std::optional<int64_t>(const SizeSource&)>;

  // Throws unless every formula is well formed, and reads only the first `num_inputs` inputs.
  SizeTemplate(std::string_view text, int64_t num_inputs);

  bool reads_elements() const;
  // The text with each formula replaced by its value, if all that they read is known.
  std::optional<std::string> Filled(Lookup lookup) const;
  // The text with 1 for each formula, for what does not depend on sizes.
  std::string Sample() const;

 private:
  struct Term {
    std::string_view function = {};  // Empty for a source or a number.
    std::optional<SizeSource> source = {};
    int64_t number = 0;
  };
  using Formula = std::vector<Term>;

  static Term ParseTerm(std::string_view word, int64_t num_inputs);
  static Formula ParseFormula(std::string_view text, int64_t num_inputs);
  static std::optional<int64_t> Evaluate(const Formula& formula, Lookup lookup);

  std::vector<std::string> texts_;  // What comes before each formula, and after the last.
  std::vector<Formula> formulas_;
};

}  // namespace mxnet

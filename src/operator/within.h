// An error names the operator that the user called. A kernel's comes too late to be caught on the
// way out of a composition, so each part carries that name with it, under a key of the graph's.
#pragma once

#include <string>
#include <string_view>

#include "operator/op.h"

namespace mxnet {

constexpr std::string_view kWithinKey = "__within__";

// Adds the key, if a composition or a gradient rule is running.
void MarkAsPart(Attrs& attrs);

// Such as "_npi_inv: _linalg_inverse".
std::string NameInErrors(const OpAttrs& attrs);

// While it lives, parts are within this call, unless they are already within another.
class WithinScope {
 public:
  explicit WithinScope(const OpAttrs& attrs);
  WithinScope(const WithinScope&) = delete;
  WithinScope& operator=(const WithinScope&) = delete;
  ~WithinScope();

 private:
  bool is_outermost_;
};

}  // namespace mxnet

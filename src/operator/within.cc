#include "operator/within.h"

#include <algorithm>

namespace mxnet {
namespace {

thread_local const OpAttrs* outermost = nullptr;

std::string_view CalledName(const OpAttrs& attrs) {
  const auto outer = std::ranges::find(attrs.text(), kWithinKey, &Attr::key);
  return outer == attrs.text().end() ? attrs.op().name : outer->value;
}

}  // namespace

void MarkAsPart(Attrs& attrs) {
  if (outermost == nullptr) return;
  std::erase_if(attrs, [](const Attr& attr) { return attr.key == kWithinKey; });
  attrs.emplace_back(kWithinKey, CalledName(*outermost));
}

std::string NameInErrors(const OpAttrs& attrs) {
  const std::string_view called = CalledName(attrs);
  return called == attrs.op().name ? Text(called) : Text(called, ": ", attrs.op().name);
}

WithinScope::WithinScope(const OpAttrs& attrs) : is_outermost_(outermost == nullptr) {
  if (is_outermost_) outermost = &attrs;
}

WithinScope::~WithinScope() {
  if (is_outermost_) outermost = nullptr;
}

}  // namespace mxnet

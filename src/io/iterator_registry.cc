#include <algorithm>
#include <map>

#include "base/error.h"
#include "io/iterator.h"

namespace mxnet::io {
namespace {

std::map<std::string_view, IteratorKind>& Registry() {
  static std::map<std::string_view, IteratorKind> kinds;
  return kinds;
}

}  // namespace

IteratorKind& AddIterator(std::string_view name, std::string_view doc) {
  return Registry()[name] = {.name = name, .doc = doc};
}

std::vector<const IteratorKind*> AllIterators() {
  std::vector<const IteratorKind*> kinds;
  for (const auto& [name, kind] : Registry()) kinds.push_back(&kind);
  return kinds;
}

void ParseFields(const IteratorKind& kind, const Attrs& attrs, void* params) {
  Blame(kind.name, [&] {
    for (const Attr& attr : attrs) {
      Require(std::ranges::find(kind.fields, attr.key, &Field::name) != kind.fields.end(),
              "there is no parameter '", attr.key, "'");
    }
    for (const Field& field : kind.fields) {
      const auto given = std::ranges::find(attrs, field.name, &Attr::key);
      if (given != attrs.end()) {
        field.Parse(given->value, params);
      } else if (field.default_text != nullptr) {
        field.Parse(field.default_text, params);
      } else {
        Fail(field.name, " is required; expected ", field.Expectation());
      }
    }
  });
}

}  // namespace mxnet::io

// Changes that keep an input's form. Changes of bytes would seldom spell a parameter or a node.
#pragma once

#include <string>

#include "operator/params.h"
#include "target.h"

namespace mxnet::fuzz {

inline size_t Below(size_t count, Random& random) { return random() % count; }

template <class Items>
auto& AnyOf(Items& items, Random& random) {
  return *std::next(std::begin(items), static_cast<int64_t>(Below(std::size(items), random)));
}

// Mostly small, and otherwise at the edge of some type.
std::string AnyInteger(Random& random);
std::string AnyShape(Random& random);
// Text of the field's type, but of any value.
std::string AnyValue(const Field& field, Random& random);

bool MutateSymbol(std::string& json, Random& random);

}  // namespace mxnet::fuzz

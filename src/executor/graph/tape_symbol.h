// The recorded history of an array, as a symbol.
#pragma once

#include "executor/graph/symbol.h"
#include "ndarray/ndarray.h"

namespace mxnet {

// Arrays with a gradient buffer become the variables var0, var1 and so on. Other inputs become
// variables named null and a number. Throws if the history holds more than single operators.
Symbol SymbolOfTape(const NDArray& array);

}  // namespace mxnet

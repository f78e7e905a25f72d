// Whether callers spell shapes as NumPy does. Only what converts shapes at the library's edge asks:
// the C API, the Python front, and the writers of files, which MXNet reads in the same mode.
#pragma once

#include <cstdint>

namespace mxnet {

// The values are MXSetIsNumpyShape's.
enum class ShapeMode : uint8_t { kLegacy, kNumpyInThread, kNumpyEverywhere };

// For the calling thread.
ShapeMode CurrentShapeMode();
void SetShapeMode(ShapeMode mode);

inline bool HasNumpyShapes() { return CurrentShapeMode() != ShapeMode::kLegacy; }

// The attribute of a variable in whose __shape__ a 0 is a size, and () a scalar.
constexpr const char* kNumpyShapeKey = "__is_np_shape__";

}  // namespace mxnet

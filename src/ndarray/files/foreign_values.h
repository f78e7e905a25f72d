// What the readers of safetensors and of NumPy's files share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/function_ref.h"
#include "ndarray/files/array_file.h"

namespace mxnet {

// An element type of those files. One that arrays lack loads as a dtype that holds all its values.
struct ForeignType {
  std::string_view safetensors_name;
  std::string_view numpy_code;  // Without the byte order.
  int64_t size;
  DType dtype;
  void (*widen)(const void* stored, const Tensor& target) = nullptr;
};

// These throw for a type that cannot be loaded.
const ForeignType& SafetensorsType(std::string_view name);
const ForeignType& NumpyType(std::string_view description);  // Such as "<f4".
std::string_view SafetensorsName(DType dtype);

struct ForeignLayout {
  bool is_big_endian = false;
  bool is_column_major = false;
};

// Checks that the values are there before it allocates for them.
NDArray ReadForeignValues(ByteReader& reader, const ForeignType& type, const Shape& shape,
                          ForeignLayout layout = {});

// A sparse array from the dense ones that `member` gives for "shape", "data", "indices" and, if it
// is csr, "indptr".
NDArray SparseFromMembers(StorageType stype, FunctionRef<NDArray(std::string_view)> member,
                          IndexOrder order);

// What stands for the name of an array in a list.
inline std::string NumberedName(size_t index) { return Text("arr_", index); }
// Makes a list of arrays that have just those names, in any order.
void DropNumberedNames(ArrayFile& contents);

}  // namespace mxnet

// Files of arrays, in MXNet's format (.params), safetensors or NumPy's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ndarray/files/sparse_file.h"
#include "ndarray/ndarray.h"

namespace mxnet {

class InputStream;

struct ArrayFile {
  std::vector<NDArray> arrays;     // One that was saved without values is a null NDArray.
  std::vector<std::string> names;  // One for each array, or none.
};

void SaveArrays(const std::string& path, const ArrayFile& contents);
// Arrays load onto cpu(0), except that MXNet's format returns one to its GPU, if that can be used.
// If there is no PREFIX-0000.params, its twin that ends in .safetensors or .npz is read.
ArrayFile LoadArrays(const std::string& path);
// The caller adds the file's name to errors.
ArrayFile LoadArrays(InputStream& file, IndexOrder order = IndexOrder::kRequire);
ArrayFile LoadArraysFromMemory(std::string_view bytes, IndexOrder order = IndexOrder::kRequire);

// One array as a record of MXNet's format, which is what a pickle holds.
std::string EncodeArray(const NDArray& array);
NDArray DecodeArray(std::string_view bytes, IndexOrder order = IndexOrder::kRequire);

}  // namespace mxnet

// The JSON at the start of a safetensors file.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ndarray/files/foreign_values.h"

namespace mxnet {

struct SafetensorsHeader {
  struct Entry {
    std::string name;
    const ForeignType* type = nullptr;
    Shape shape;
    uint64_t begin = 0;  // In the bytes after the header.
    uint64_t end = 0;
  };

  // The entries' indices, in the order of their bytes.
  std::vector<size_t> ByOffset() const;

  std::vector<Entry> entries;
  std::map<std::string, std::string> metadata;
};

// Reads from the start of a file, and checks that the entries fill the rest of it exactly.
SafetensorsHeader ReadSafetensorsHeader(ByteReader& reader);
// With its length before it, and padded so that the values are aligned.
std::string EncodeSafetensorsHeader(const SafetensorsHeader& header);

// Whether a header can have an entry of that name.
bool IsSafetensorsName(const std::string& name);

}  // namespace mxnet

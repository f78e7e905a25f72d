// Files in the safetensors format. Errors give the cause; callers add the file's name.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "ndarray/files/array_file.h"

namespace mxnet {

using Metadata = std::map<std::string, std::string>;

bool HasSafetensorsExtension(std::string_view path);
// `start` is the file's first ten bytes.
bool IsSafetensors(std::string_view start);

ArrayFile LoadSafetensors(InputStream& file, IndexOrder order);
// Empty for a file in another format.
Metadata LoadSafetensorsMetadata(InputStream& file);

// Why the format cannot hold them, or nothing if it can.
std::string ObstacleToSafetensors(const ArrayFile& contents);
void SaveSafetensors(const std::string& path, const ArrayFile& contents, Metadata metadata = {});

}  // namespace mxnet

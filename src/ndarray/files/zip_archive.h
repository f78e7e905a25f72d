// Reading a zip archive whose members are stored or deflated, with zip64's sizes if it has them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace mxnet {

class InputStream;

struct ZipMember {
  std::string name;
  uint16_t flags = 0;
  uint16_t method = 0;
  uint32_t crc32 = 0;
  uint64_t size = 0;
  uint64_t packed_size = 0;
  uint64_t offset = 0;  // Of its own header.
};

bool IsZipArchive(std::string_view start);

// In the directory's order. They lie inside the file and apart, and claim no absurd sizes.
std::vector<ZipMember> ListZipMembers(InputStream& file);

// Its `size` bytes, which have passed their checksum.
std::unique_ptr<char[]> ReadZipMember(InputStream& file, const ZipMember& member);

}  // namespace mxnet

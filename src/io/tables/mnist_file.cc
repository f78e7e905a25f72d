#include "io/tables/mnist_file.h"

#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"

namespace mxnet::io {
namespace {

constexpr std::string_view kGzipMagic = "\x1F\x8B";
constexpr char kUnsignedByteCode = 8;
constexpr size_t kMaxInflatedBytes = 1 << 26;  // More than all of MNIST, were it blank.

// The output grows only as the data proves that it needs the room.
std::string Gunzip(std::string_view packed) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (decompressor == nullptr) throw std::bad_alloc();
  std::string content(6 * packed.size(), '\0');  // MNIST packs to a fifth.
  const size_t limit = std::max(kMaxInflatedBytes, packed.size() * kOrdinaryInflation);
  size_t size = 0;
  // An archive may be several, end to end, and padded with zeros.
  while (packed.find_first_not_of('\0') != std::string_view::npos) {
    size_t taken = 0;
    size_t made = 0;
    const libdeflate_result result =
        libdeflate_gzip_decompress_ex(decompressor.get(), packed.data(), packed.size(),
                                      &content[size], content.size() - size, &taken, &made);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
      Require(content.size() < limit, "the gzip archive holds too much; the limit is ",
              kOrdinaryInflation, " times its size, or ", kMaxInflatedBytes, " bytes");
      content.resize(std::min(2 * content.size(), limit));
      continue;
    }
    Require(result == LIBDEFLATE_SUCCESS, "the gzip archive is damaged or cut short");
    packed.remove_prefix(taken);
    size += made;
  }
  content.resize(size);
  return content;
}

NDArray Parse(std::string_view content, int rank) {
  const std::string magic = {'\0', '\0', kUnsignedByteCode, static_cast<char>(rank)};
  const std::string_view start = content.substr(0, magic.size());
  if (!magic.starts_with(start)) {
    Require(!start.starts_with(magic.substr(0, 3)), "it is not the expected IDX file: its rank is ",
            static_cast<int>(start.back()), ", not ", rank);
    Fail("it is not the expected IDX file of bytes: it starts with the bytes ",
         Join(std::vector<uint8_t>(start.begin(), start.end()), " "));
  }
  const size_t header_bytes = magic.size() + (4 * static_cast<size_t>(rank));
  Require(content.size() >= header_bytes, "it is cut short within its header");
  Dims dims(rank, 0);
  for (size_t i = magic.size(); i < header_bytes; ++i) {
    int64_t& size = dims[(i / 4) - 1];
    size = size << 8 | static_cast<uint8_t>(content[i]);
  }
  content.remove_prefix(header_bytes);
  double needed = 1;  // Exact for any size that a file can have, and cannot overflow.
  for (const int64_t size : dims) needed *= static_cast<double>(size);
  const auto held = static_cast<double>(content.size());
  Require(held >= needed, "it is cut short: it has ", content.size(), " values for the shape ",
          dims);
  Require(held == needed, "it holds more values than its shape ", dims, " has room for");
  NDArray array({.shape = dims, .dtype = DType::kUint8}, Context());
  std::ranges::copy(content, static_cast<char*>(array.tensor().address));
  return array;
}

}  // namespace

NDArray ReadIdxFile(const std::string& path, int rank) {
  std::string content = ReadFile(path);
  return Blame(path, [&] {
    // Browsers unpack files without renaming them, so the name proves nothing.
    if (content.starts_with(kGzipMagic)) content = Gunzip(content);
    return Parse(content, rank);
  });
}

}  // namespace mxnet::io

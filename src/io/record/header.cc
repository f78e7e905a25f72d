#include "io/record/header.h"

#include <cstring>

#include "io/record/file.h"

namespace mxnet::io {
namespace {

struct Header {
  uint32_t label_count;
  float label;
  uint64_t id;
  uint64_t id2;
};
static_assert(sizeof(Header) == 24);

}  // namespace

ImageRecord ParseImageRecord(std::string_view record) {
  Header header{};
  if (record.size() < sizeof(header)) {
    throw DamagedRecord(Text("damaged, or not an image record: it has ", record.size(),
                             " bytes, and the header alone takes ", sizeof(header)));
  }
  std::memcpy(&header, record.data(), sizeof(header));
  record.remove_prefix(sizeof(header));
  if (header.label_count > record.size() / sizeof(float)) {
    throw DamagedRecord(Text("damaged, or not an image record: its header claims ",
                             header.label_count, " labels, but only ", record.size(),
                             " bytes follow"));
  }
  const size_t label_bytes = header.label_count * sizeof(float);
  ImageRecord parsed{.id = header.id,
                     .id2 = header.id2,
                     .labels = {header.label},
                     .has_label_list = header.label_count > 0,
                     .image = record.substr(label_bytes)};
  if (parsed.has_label_list) {
    parsed.labels.resize(header.label_count);
    std::memcpy(parsed.labels.data(), record.data(), label_bytes);
  }
  return parsed;
}

}  // namespace mxnet::io

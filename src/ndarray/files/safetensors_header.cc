#include "ndarray/files/safetensors_header.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>
#include <utility>

#include "base/limits.h"

namespace mxnet {
namespace {

using Json = nlohmann::json;
using Entry = SafetensorsHeader::Entry;

constexpr std::string_view kMetadataKey = "__metadata__";
constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
constexpr size_t kDeepestNesting = 8;             // Its own keys need 3.

// A first pass over the text, for what a parsed value no longer shows: the order of the names, and
// repeated keys. It also stops deep nesting before anything is built of it.
class Survey final : public nlohmann::json_sax<Json> {
 public:
  const std::vector<std::string>& names() const { return names_; }

  bool key(std::string& text) override {
    Require(open_.back().insert(text).second, "damaged: the header has '", text, "' twice");
    if (open_.size() == 1) names_.push_back(text);
    return true;
  }
  bool start_object(size_t /*size*/) override {
    Require(open_.size() < kDeepestNesting,
            "damaged: the header is nested too deeply; the limit is ", kDeepestNesting);
    open_.emplace_back();
    return true;
  }
  bool end_object() override {
    open_.pop_back();
    return true;
  }
  bool start_array(size_t size) override { return start_object(size); }
  bool end_array() override { return end_object(); }
  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    Fail("damaged: the header stops being JSON at its byte ", position);
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(Json::binary_t& /*value*/) override { return true; }

 private:
  std::vector<std::set<std::string>> open_;  // The keys so far of each object that is open.
  std::vector<std::string> names_;
};

Dims Counts(const Json& entry, const char* key) {
  const auto list = entry.find(key);
  Require(list != entry.end() && list->is_array(), "damaged: it has no list '", key, "'");
  Dims counts;
  for (const Json& count : *list) {
    if (!count.is_number_unsigned() || !std::in_range<int64_t>(count.get<uint64_t>())) {
      Fail("damaged: '", key, "' has ", count.dump().substr(0, 40), "; expected a size");
    }
    counts.push_back(count.get<int64_t>());
  }
  return counts;
}

Entry ParseEntry(const std::string& name, const Json& entry) {
  const auto dtype = entry.find("dtype");
  Require(dtype != entry.end() && dtype->is_string(), "damaged: it has no 'dtype'");
  const ForeignType& type = SafetensorsType(dtype->get_ref<const std::string&>());
  const Shape shape = Counts(entry, "shape");
  CheckRank(shape.rank());
  const Dims offsets = Counts(entry, "data_offsets");
  Require(offsets.size() == 2 && offsets[0] <= offsets[1], "damaged: its 'data_offsets' are ",
          offsets, "; expected a start and an end");
  const int64_t bytes = offsets[1] - offsets[0];
  Require(bytes % type.size == 0 && bytes / type.size == shape.size(), "damaged: it has ", bytes,
          " bytes for ", type.safetensors_name, " of shape ", shape);
  return {name, &type, shape, static_cast<uint64_t>(offsets[0]), static_cast<uint64_t>(offsets[1])};
}

std::map<std::string, std::string> ParseMetadata(const Json& metadata) {
  if (metadata.is_null()) return {};
  Require(metadata.is_object() && std::ranges::all_of(metadata, &Json::is_string), "damaged: '",
          kMetadataKey, "' is not an object of strings");
  return metadata.get<std::map<std::string, std::string>>();
}

void RequireExactCover(const SafetensorsHeader& header, uint64_t bytes) {
  const Entry* last = nullptr;
  uint64_t end = 0;
  for (const size_t index : header.ByOffset()) {
    const Entry& entry = header.entries[index];
    Require(entry.end <= bytes, "cut short or damaged: array '", entry.name, "' ends at byte ",
            entry.end, " of the values, which have ", bytes);
    if (last != nullptr && entry.begin < end) {
      Fail("damaged: the arrays '", last->name, "' and '", entry.name, "' overlap");
    }
    Require(entry.begin == end, "damaged: there is a gap of ", entry.begin - end,
            " bytes before array '", entry.name, "'");
    last = &entry;
    end = entry.end;
  }
  Require(end == bytes, "damaged: ", bytes - end, " bytes follow the last array");
}

std::string Quoted(const std::string& text) { return Json(text).dump(); }

}  // namespace

std::vector<size_t> SafetensorsHeader::ByOffset() const {
  std::vector<size_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t i) { return std::pair(entries[i].begin, entries[i].end); });
  return order;
}

SafetensorsHeader ReadSafetensorsHeader(ByteReader& reader) {
  const auto length = reader.ReadValue<uint64_t>("the header's length");
  Require(length <= kLongestHeader, "damaged: its safetensors header claims ", length,
          " bytes; the limit is ", kLongestHeader);
  const std::string text = reader.ReadString(length, "the safetensors header");
  // The parser would take a zero for the end of the text.
  Require(text.find('\0') == std::string::npos, "damaged: the header has a byte of zero");
  Survey survey;
  Json::sax_parse(text, &survey);
  const Json json = Json::parse(text);
  Require(json.is_object(), "damaged: the header is not a JSON object");
  SafetensorsHeader header;
  for (const std::string& name : survey.names()) {
    if (name == kMetadataKey) {
      header.metadata = ParseMetadata(json[name]);
    } else {
      header.entries.push_back(
          Blame(Text("array '", name, "'"), [&] { return ParseEntry(name, json[name]); }));
    }
  }
  RequireExactCover(header, reader.remaining());
  return header;
}

std::string EncodeSafetensorsHeader(const SafetensorsHeader& header) {
  std::vector<std::string> items;
  if (!header.metadata.empty()) {
    items.push_back(Text('"', kMetadataKey, "\":", Json(header.metadata).dump()));
  }
  for (const Entry& entry : header.entries) {
    items.push_back(Text(Quoted(entry.name), R"(:{"dtype":")", entry.type->safetensors_name,
                         R"(","shape":[)", Join(entry.shape, ","), R"(],"data_offsets":[)",
                         entry.begin, ",", entry.end, "]}"));
  }
  std::string text = Text("{", Join(items, ","), "}");
  text.resize((text.size() + 7) / 8 * 8, ' ');
  Require(text.size() <= kLongestHeader, "the header would have ", text.size(),
          " bytes; safetensors allows ", kLongestHeader);
  StringWriter writer;
  writer.WriteValue<uint64_t>(text.size());
  return writer.bytes() + text;
}

bool IsSafetensorsName(const std::string& name) {
  try {
    Quoted(name);
    return name != kMetadataKey;
  } catch (const Json::type_error&) {  // It is not UTF-8.
    return false;
  }
}

}  // namespace mxnet

#include "iterator_samples.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/file.h"
#include "base/stream.h"
#include "io/record/file.h"
#include "storage/buffer.h"
#include "target.h"

namespace mxnet::fuzz {
namespace {

using namespace std::string_view_literals;

constexpr int kExamples = 3;
constexpr std::string_view kMeanImage = "mean.params";  // The iterator writes this one.

// Its labels suit detection, and their first suits classification.
std::string ImageRecord(uint64_t id) {
  constexpr std::array<float, 7> kLabels = {2, 5, 1, 0.1F, 0.2F, 0.8F, 0.9F};
  StringWriter record;
  record.WriteValue<uint64_t>(kLabels.size());
  record.WriteValue(std::array<uint64_t, 2>{id, 0});
  record.WriteValue(kLabels);
  return io::EncodeRecord(Text(record.bytes(), "P6 8 6 255\n", std::string(8 * 6 * 3, 'x')));
}

std::map<std::string, std::string, std::less<>> WriteSamples() {
  std::map<std::string, std::string> files = {
      {"images.ubyte", std::string("\0\0\10\3\0\0\0\3\0\0\0\2\0\0\0\2ghijklmnopqr"sv)},
      {"labels.ubyte", std::string("\0\0\10\1\0\0\0\3\1\2\3"sv)}};
  for (int i = 0; i < kExamples; ++i) {
    files["table.csv"] += Text(i + 1, ",7\n");
    files["table.libsvm"] += Text(i, " 0:1 2:", i, "\n");
    files["images.lst"] += Text(i, "\t2\t5\t0\t0\t0\t1\t1\t", i, ".ppm\n");
    files["images.idx"] += Text(i, "\t", files["images.rec"].size(), "\n");
    files["images.rec"] += ImageRecord(i);
  }
  std::map<std::string, std::string, std::less<>> paths;
  for (const auto& [name, contents] : files) paths[name] = ScratchFile(name, contents);
  paths.emplace(kMeanImage, ScratchPath(kMeanImage));
  return paths;
}

// Any text but these might be opened, or even written to.
bool IsPath(const Field& field) {
  return field.type_name == kTypeName<std::string> && field.name != "aug_seq" &&
         field.name != "delimiter" && field.name != "decimal";
}

// A caller may ask for large batches and images, and wait for them. What no machine could hold
// must be refused, though.
bool MayAskForMuch(std::string_view text) {
  Reals numbers;
  return ParseValue(text, numbers) &&
         std::ranges::any_of(numbers, [](double number) { return number > 12 && number < 0x1p50; });
}

}  // namespace

bool IterateOverSamples(const io::IteratorKind& kind, Attrs attrs) {
  static const auto kSamples = WriteSamples();
  for (Attr& attr : attrs) {
    if (MayAskForMuch(attr.value)) return false;
    const auto field = std::ranges::find(kind.fields, attr.key, &Field::name);
    if (field == kind.fields.end() || !IsPath(*field)) continue;
    const auto sample = kSamples.find(attr.value);
    if (sample == kSamples.end()) return false;
    attr.value = sample->second;
  }
  RemoveFile(ScratchPath(kMeanImage));
  bool is_accepted = true;
  try {
    const std::unique_ptr<io::Iterator> iterator = kind.create(attrs);
    for (int epoch = 0; epoch < 2; ++epoch) {
      if (epoch > 0) iterator->Reset();
      for (int count = 0; const std::optional<io::Batch> batch = iterator->Next(); ++count) {
        Check(batch->data.shape() == iterator->spec().data.shape, "a batch has another shape");
        Check(count < kExamples, "there are more batches than examples");
      }
    }
  } catch (const Error&) {  // Running out of memory too, since the caller chose the sizes.
    is_accepted = false;
  }
  storage::TakePeak();
  return is_accepted;
}

}  // namespace mxnet::fuzz

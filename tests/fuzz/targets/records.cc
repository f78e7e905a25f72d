// RecordIO. An input is a file, perhaps its index, and perhaps a second file.
#include <algorithm>

#include "io/image/boxes.h"
#include "io/record/header.h"
#include "io/record/shard.h"
#include "target.h"

namespace mxnet::fuzz {
namespace {

using Records = std::vector<std::string>;

void ReadImageRecord(std::string_view bytes) {
  Accepts([&] {
    const io::ImageRecord record = io::ParseImageRecord(bytes);
    Check(!record.labels.empty() && bytes.ends_with(record.image), "a record is cut wrongly");
    io::ObjectLabels objects(record.labels);
    const io::Box crop = {0.25F, 0.25F, 1, 1};
    objects.Mirror();
    objects.Keep([&](const io::Box& box) { return crop.HoldsCenterOf(box); });
    objects.Reframe(crop);
    Check(!objects.Any([](const io::Box& box) { return box.left < 0; }), "a box is outside");
  });
}

// Those of all the parts, sorted. Nothing if any was damaged.
std::optional<Records> ReadParts(io::RecordShardOptions options, std::optional<uint64_t> seed) {
  Records records;
  bool is_sound = true;
  for (; options.part_index < options.num_parts; ++options.part_index) {
    is_sound &= Accepts([&] {
      io::RecordShard shard(options);
      shard.Rewind(seed);
      for (io::Record record; shard.Next(record);) records.push_back(record.bytes);
      if (shard.skipped() > 0) is_sound = false;
    });
  }
  for (const std::string& record : records) ReadImageRecord(record);
  std::ranges::sort(records);
  return is_sound ? std::optional(records) : std::nullopt;
}

void CheckWriting(std::string_view record) {
  io::RecordReader reader(ScratchFile("written.rec", io::EncodeRecord(record)));
  std::string again;
  Check(reader.Read(0, again) == reader.size() && again == record, "writing changes a record");
}

bool ReadRecords(std::string_view input) {
  Choices choices(input);
  const std::vector<std::string_view> files = Split(choices.file(), kNextFile);
  CheckWriting(files[0]);
  io::RecordShardOptions options = {.paths = ScratchFile("a.rec", files[0])};
  if (files.size() > 1 && !files[1].empty()) options.index_paths = ScratchFile("a.idx", files[1]);
  if (files.size() > 2) options.paths += ";" + ScratchFile("b.rec", files[2]);
  options.skip_damaged = choices.Below(2) == 1;
  const std::optional<Records> whole = ReadParts(options, std::nullopt);

  options.num_parts = 1 + choices.Below(3);
  options.run_bytes = int64_t{64} << choices.Below(4);
  const std::optional<uint64_t> seed = choices.Among<std::optional<uint64_t>>({{}, 1, 2});
  if (options.num_parts == 1 && !seed) return whole.has_value();
  const std::optional<Records> shared = ReadParts(options, seed);
  Check(!whole || shared == whole, "the parts of a sound file do not hold each record once");
  return whole.has_value();
}

[[maybe_unused]] const bool kRecords = Register({"records", ReadRecords});

}  // namespace
}  // namespace mxnet::fuzz

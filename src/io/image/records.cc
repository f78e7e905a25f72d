#include "io/image/records.h"

#include <algorithm>
#include <utility>

#include "io/image/task.h"
#include "io/text/image_list.h"

namespace mxnet::io {
namespace {

constexpr int64_t kMegabyte = int64_t{1} << 20;
constexpr int64_t kPoolMegabytes = 16;

RecordShardOptions ShardOptions(const RecordOptions& options) {
  Require(!options.path_imgrec.empty(), "path_imgrec must name a RecordIO file");
  RequireWithin("shuffle_chunk_size, in megabytes,",
                static_cast<double>(options.shuffle_chunk_size), 0, 4096);
  Require(options.shuffle || options.shuffle_chunk_size == 0 || options.path_imgidx.empty(),
          "with path_imgidx there are no chunks for shuffle_chunk_size to shuffle; shuffle=True "
          "shuffles the records themselves");
  return {.paths = options.path_imgrec,
          .index_paths = options.path_imgidx,
          .part_index = options.part_index,
          .num_parts = options.num_parts,
          .skip_damaged = options.skip_damaged,
          .run_bytes = std::max<int64_t>(options.shuffle_chunk_size, 1) * kMegabyte};
}

int64_t BytesOf(const Record& record) {
  return static_cast<int64_t>(sizeof(record) + record.bytes.capacity());
}

}  // namespace

ImageRecords::ImageRecords(const RecordOptions& options, std::optional<int64_t> labels_used)
    : options_(options), shard_(ShardOptions(options)) {
  if (options.path_imglist.empty()) return;
  for (const ListedImage& image : ReadImageList(options.path_imglist)) {
    const int64_t count = labels_used.value_or(std::ssize(image.labels));
    Require(std::ssize(image.labels) >= count, options.path_imglist, ", line ", image.line,
            ": there are ", image.labels.size(), " labels, but label_width is ", count);
    listed_labels_[image.id].assign(image.labels.begin(), image.labels.begin() + count);
  }
}

void ImageRecords::Rewind(int64_t pass) {
  Dice seeds(
      {static_cast<uint64_t>(options_.seed), static_cast<uint64_t>(options_.shuffle_chunk_seed)});
  dice_ = Dice({seeds.Bits() + options_.part_index, static_cast<uint64_t>(pass)});
  pool_.clear();
  pool_bytes_ = 0;
  const bool shuffles = options_.shuffle || options_.shuffle_chunk_size > 0;
  shard_.Rewind(shuffles ? std::optional(dice_.Bits()) : std::nullopt);
}

bool ImageRecords::Next(Record& record) {
  if (!options_.shuffle || shard_.has_index()) return shard_.Next(record);
  while (pool_bytes_ < std::max(kPoolMegabytes, options_.shuffle_chunk_size) * kMegabyte) {
    Record fresh;
    if (!shard_.Next(fresh)) break;
    pool_bytes_ += BytesOf(fresh);
    pool_.push_back(std::move(fresh));
  }
  if (pool_.empty()) return false;
  std::swap(pool_[dice_.Integer(0, std::ssize(pool_) - 1)], pool_.back());
  pool_bytes_ -= BytesOf(pool_.back());
  std::swap(record, pool_.back());
  pool_.pop_back();
  return true;
}

std::span<const float> ImageRecords::LabelsOf(const ImageRecord& record) const {
  if (options_.path_imglist.empty()) return record.labels;
  const auto found = listed_labels_.find(record.id);
  Require(found != listed_labels_.end(), "the image's id, ", record.id, ", is not in ",
          options_.path_imglist);
  return found->second;
}

int64_t ImageRecords::CountMostLabels() {
  int64_t most = 0;
  if (!options_.path_imglist.empty()) {
    for (const auto& [id, labels] : listed_labels_) most = std::max(most, std::ssize(labels));
    return most;
  }
  shard_.Rewind();
  for (Record record; shard_.Next(record);) {
    try {
      most = std::max<int64_t>(most, std::ssize(ParseImageRecord(record.bytes).labels));
    } catch (const DamagedRecord& damage) {
      shard_.Reject(record.place, damage.what());
    }
  }
  return most;
}

}  // namespace mxnet::io

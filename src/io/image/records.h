// The records that an image iterator reads, in each pass's order, and their labels.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/image/dice.h"
#include "io/record/header.h"
#include "io/record/shard.h"

namespace mxnet::io {

// params.cc describes each.
struct RecordOptions {
  std::string path_imgrec;
  std::string path_imgidx;
  std::string path_imglist;
  int64_t num_parts;
  int64_t part_index;
  bool shuffle;
  int64_t seed;
  int64_t shuffle_chunk_size;
  int64_t shuffle_chunk_seed;
  bool skip_damaged;
};

// Given an index, a shuffle is a permutation. Without one, runs of the file are read in a random
// order, through a pool of a fixed size from which records are drawn at random.
class ImageRecords {
 public:
  // The list's labels beyond `labels_used` are left out.
  ImageRecords(const RecordOptions& options, std::optional<int64_t> labels_used);

  void Rewind(int64_t pass);
  // False at the end of the pass.
  bool Next(Record& record);
  RecordShard& shard() { return shard_; }
  const RecordShard& shard() const { return shard_; }

  // The list's, if there is one. Any thread may call this.
  std::span<const float> LabelsOf(const ImageRecord& record) const;
  // The most that any record has. It may read them all, so Rewind comes next.
  int64_t CountMostLabels();

 private:
  RecordOptions options_;
  RecordShard shard_;
  std::unordered_map<uint64_t, std::vector<float>> listed_labels_;

  Dice dice_{{}};
  std::vector<Record> pool_;
  int64_t pool_bytes_ = 0;
};

}  // namespace mxnet::io

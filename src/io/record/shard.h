// One worker's share of the records in one or more RecordIO files.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/record/file.h"

namespace mxnet::io {

struct RecordPlace {
  int file = 0;
  int64_t offset = 0;
  int64_t number = 0;  // In its file, from 1. It is 0 where finding it would take a scan.
};

struct Record {
  std::string bytes;
  RecordPlace place;
};

struct RecordShardOptions {
  std::string paths;  // As ExpandPaths takes them.
  // None; one for each file; or one whose offsets run on through the files.
  std::string index_paths;
  int64_t part_index = 0;
  int64_t num_parts = 1;
  bool skip_damaged = false;
  int64_t run_bytes = 1 << 20;  // What is shuffled without an index. A multiple of 4.
};

// The shards of one set of files hold each record exactly once, and so each damaged one too. As in
// MXNet, they are runs of equal bytes, or, given an index, of equally many records. Memory does not
// grow with the files, but for an index: 8 bytes a record, and 8 more to shuffle.
//
// For one thread at a time, but any thread may call Describe.
class RecordShard {
 public:
  explicit RecordShard(const RecordShardOptions& options);

  bool has_index() const { return has_index_; }

  // Starts again. A seed gives an order that depends on it alone: of the records if there is an
  // index, and otherwise of runs of them.
  void Rewind(std::optional<uint64_t> shuffle_seed = std::nullopt);

  // False at the end. Reuses the memory of `record`. A damaged record goes to Reject, and the next
  // call goes on after it.
  bool Next(Record& record);

  // Throws an Error with the file, the number and `cause`; with `skip_damaged`, counts the record
  // instead, and warns of the first few. Also for damage that the caller finds inside a record.
  void Reject(const RecordPlace& place, std::string_view cause);

  // How many records were skipped since Rewind.
  int64_t skipped() const { return skipped_; }

  // Such as "train.rec: record 3, at byte 8324". Scans the file if the number is not known.
  std::string Describe(const RecordPlace& place) const;

 private:
  struct File {
    std::string path;
    int64_t size = 0;
    // What is ours: bytes, or, given an index, positions in `offsets_`.
    int64_t begin = 0;
    int64_t end = 0;
    int64_t first_number = 0;  // That of the record at `begin`, as in RecordPlace.
    std::unique_ptr<RecordReader> reader;
  };

  struct Run {
    int file;
    int64_t offset;  // It has the records from the first that starts here or later.
  };

  void ShareBytes(int64_t part_index, int64_t num_parts);
  void ShareIndex(const std::string& index_paths, int64_t part_index, int64_t num_parts);
  RecordReader& ReaderOf(int file);
  void StartFile(int file);
  void StartRun(const Run& run);
  std::optional<RecordPlace> NextPlace();

  bool has_index_ = false;
  bool skip_damaged_ = false;
  std::vector<File> files_;
  std::vector<int> open_files_;  // Oldest first.
  int64_t skipped_ = 0;
  int64_t warnings_ = 0;

  // Without an index.
  int64_t run_bytes_ = 0;
  std::vector<Run> runs_;  // Those still to be read, if shuffled.
  bool reads_runs_ = false;
  RecordPlace next_;
  int64_t end_ = 0;  // Of the file's share, or of the run.

  std::vector<int64_t> offsets_;
  std::vector<int64_t> order_;  // Positions in `offsets_`; empty unless shuffled.
  int64_t taken_ = 0;
};

}  // namespace mxnet::io

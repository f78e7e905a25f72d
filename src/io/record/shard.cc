#include "io/record/shard.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include "base/rounding.h"
#include "base/stream.h"
#include "io/batching.h"
#include "io/record/index.h"

namespace mxnet::io {
namespace {

constexpr size_t kMaxOpenFiles = 32;
constexpr int64_t kMaxWarnings = 10;

// A folder usually holds records, their indexes and their lists side by side.
std::vector<FileEntry> FindFiles(const std::string& paths, std::string_view unwanted_ending) {
  std::vector<FileEntry> files = Blame(paths, [&] { return ExpandPaths(paths); });
  if (files.size() > 1) {
    std::erase_if(files, [&](const FileEntry& file) {
      return file.path.ends_with(unwanted_ending) || file.path.ends_with(".lst");
    });
  }
  return files;
}

// In order, and each once, however many keys it has.
std::vector<int64_t> ReadOffsets(const std::string& index_path) {
  std::vector<int64_t> offsets;
  ReadRecordIndex(index_path, [&](std::string_view, int64_t offset) { offsets.push_back(offset); });
  std::ranges::sort(offsets);
  offsets.erase(std::unique(offsets.begin(), offsets.end()), offsets.end());
  return offsets;
}

// By hand, because std::shuffle differs between standard libraries.
template <class T>
void Shuffle(std::vector<T>& items, uint64_t seed) {
  std::mt19937_64 random(seed);
  for (size_t left = items.size(); left > 1; --left) {
    std::swap(items[left - 1], items[random() % left]);
  }
}

}  // namespace

RecordShard::RecordShard(const RecordShardOptions& options)
    : has_index_(!options.index_paths.empty()),
      skip_damaged_(options.skip_damaged),
      run_bytes_(options.run_bytes) {
  CheckPart(options.part_index, options.num_parts);
  for (FileEntry& file : FindFiles(options.paths, ".idx")) {
    files_.push_back({.path = std::move(file.path), .size = file.size});
  }
  Require(!files_.empty(), options.paths, ": there is no RecordIO file there");
  if (has_index_) {
    ShareIndex(options.index_paths, options.part_index, options.num_parts);
  } else {
    ShareBytes(options.part_index, options.num_parts);
  }
  Rewind();
}

// Neighbours move their common border to the same record, so whatever lies between two borders,
// damage included, has one owner.
void RecordShard::ShareBytes(int64_t part_index, int64_t num_parts) {
  int64_t total = 0;
  for (const File& file : files_) total += file.size;
  const int64_t share = DivideUp(total, num_parts);
  const int64_t step = DivideUp(share, 4) * 4;
  int64_t before = 0;
  for (int i = 0; i < std::ssize(files_); ++i) {
    File& file = files_[i];
    const auto border = [&](int64_t part) {
      const int64_t start = std::min(part, total) * step;  // Later parts are empty.
      const int64_t offset = std::clamp<int64_t>(start - before, 0, file.size);
      if (offset == 0 || offset == file.size) return offset;
      return std::min(ReaderOf(i).FindStart(offset), file.size);
    };
    file.begin = border(part_index);
    file.end = border(part_index + 1);
    file.first_number = file.begin == 0 ? 1 : 0;
    before += file.size;
  }
}

void RecordShard::ShareIndex(const std::string& index_paths, int64_t part_index,
                             int64_t num_parts) {
  const std::vector<FileEntry> indexes = FindFiles(index_paths, ".rec");
  Require(indexes.size() == 1 || indexes.size() == files_.size(), index_paths, ": there are ",
          indexes.size(), " indexes for ", files_.size(),
          " RecordIO files; expected one for each, or one for all");
  std::vector<std::vector<int64_t>> offsets(files_.size());
  for (size_t i = 0; i < indexes.size(); ++i) offsets[i] = ReadOffsets(indexes[i].path);
  for (size_t i = indexes.size(); i < files_.size(); ++i) {
    std::vector<int64_t>& earlier = offsets[i - 1];
    const auto beyond = std::ranges::lower_bound(earlier, files_[i - 1].size);
    offsets[i].assign(beyond, earlier.end());
    for (int64_t& offset : offsets[i]) offset -= files_[i - 1].size;
    earlier.erase(beyond, earlier.end());
    earlier.shrink_to_fit();
  }

  int64_t total = 0;
  for (size_t i = 0; i < files_.size(); ++i) {
    Require(!offsets[i].empty() || files_[i].size == 0, index_paths,
            ": the index names no record of ", files_[i].path);
    total += std::ssize(offsets[i]);
  }
  const int64_t step = DivideUp(total, num_parts);
  offsets_.reserve(step);
  int64_t before = 0;
  for (size_t i = 0; i < files_.size(); ++i) {
    const auto border = [&](int64_t part) {
      return std::clamp<int64_t>(part * step - before, 0, std::ssize(offsets[i]));
    };
    files_[i].first_number = border(part_index) + 1;
    files_[i].begin = std::ssize(offsets_);
    offsets_.insert(offsets_.end(), offsets[i].begin() + border(part_index),
                    offsets[i].begin() + border(part_index + 1));
    files_[i].end = std::ssize(offsets_);
    before += std::ssize(offsets[i]);
  }
}

RecordReader& RecordShard::ReaderOf(int file) {
  if (!files_[file].reader) {
    // Only shuffling comes back to a file before the next pass.
    while (open_files_.size() >= (order_.empty() && !reads_runs_ ? 1 : kMaxOpenFiles)) {
      files_[open_files_.front()].reader.reset();
      open_files_.erase(open_files_.begin());
    }
    files_[file].reader = std::make_unique<RecordReader>(files_[file].path);
    open_files_.push_back(file);
  }
  return *files_[file].reader;
}

void RecordShard::Rewind(std::optional<uint64_t> shuffle_seed) {
  skipped_ = 0;
  taken_ = 0;
  StartFile(0);
  order_.resize(shuffle_seed ? offsets_.size() : 0);
  std::iota(order_.begin(), order_.end(), 0);
  Shuffle(order_, shuffle_seed.value_or(0));

  runs_.clear();
  reads_runs_ = shuffle_seed && !has_index_;
  if (!reads_runs_) return;
  for (int i = 0; i < std::ssize(files_); ++i) {
    for (int64_t offset = files_[i].begin; offset < files_[i].end; offset += run_bytes_) {
      runs_.push_back({i, offset});
    }
  }
  Shuffle(runs_, *shuffle_seed);
  end_ = next_.offset;
}

void RecordShard::StartFile(int file) {
  next_ = {.file = file, .offset = files_[file].begin, .number = files_[file].first_number};
  end_ = files_[file].end;
}

// Runs meet as shards do.
void RecordShard::StartRun(const Run& run) {
  StartFile(run.file);
  const auto border = [&](int64_t offset) {
    return offset >= end_ ? end_ : std::min(ReaderOf(run.file).FindStart(offset), end_);
  };
  if (run.offset > next_.offset) next_ = {.file = run.file, .offset = border(run.offset)};
  end_ = border(run.offset + run_bytes_);
}

std::optional<RecordPlace> RecordShard::NextPlace() {
  if (!has_index_) {
    while (next_.offset >= end_) {
      if (reads_runs_ ? runs_.empty() : next_.file + 1 == std::ssize(files_)) return std::nullopt;
      if (reads_runs_) {
        StartRun(runs_.back());
        runs_.pop_back();
      } else {
        StartFile(next_.file + 1);
      }
    }
    return next_;
  }
  if (taken_ == std::ssize(offsets_)) return std::nullopt;
  const int64_t position = order_.empty() ? taken_ : order_[taken_];
  const auto file = std::ranges::upper_bound(files_, position, {}, &File::end);
  return RecordPlace{.file = static_cast<int>(file - files_.begin()),
                     .offset = offsets_[position],
                     .number = file->first_number + position - file->begin};
}

bool RecordShard::Next(Record& record) {
  while (const std::optional<RecordPlace> place = NextPlace()) {
    RecordReader& reader = ReaderOf(place->file);
    std::optional<std::string> damage;
    try {
      next_.offset = reader.Read(place->offset, record.bytes);
    } catch (const DamagedRecord& error) {
      damage = error.what();
      if (!has_index_) next_.offset = reader.Resynchronise(place->offset);
    }
    ++taken_;
    if (next_.number > 0) ++next_.number;
    if (!damage) {
      record.place = *place;
      return true;
    }
    Reject(*place, *damage);
  }
  return false;
}

void RecordShard::Reject(const RecordPlace& place, std::string_view cause) {
  if (!skip_damaged_) Fail(Describe(place), ": ", cause);
  ++skipped_;
  if (++warnings_ > kMaxWarnings) return;
  // Training goes on, so it is not held up by a scan for the number.
  Warn(Text("skipped ", DescribeRecord(files_[place.file].path, place.number, place.offset), ": ",
            cause, warnings_ == kMaxWarnings ? " (any more are only counted)" : ""));
}

std::string RecordShard::Describe(const RecordPlace& place) const {
  const std::string& path = files_[place.file].path;
  const int64_t number =
      place.number > 0 ? place.number : RecordReader(path).NumberAt(place.offset);
  return DescribeRecord(path, number, place.offset);
}

}  // namespace mxnet::io

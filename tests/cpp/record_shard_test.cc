#include "io/record/shard.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>

#include "io/record/header.h"

namespace mxnet::io {
namespace {

using Records = std::vector<std::string>;

constexpr const char* kMagic = "\x0a\x23\xd7\xce";

// Of many sizes, each different, and some with the magic number in or out of line.
Records MakeRecords(int count, int seed) {
  std::mt19937 random(seed);
  Records records;
  for (int i = 0; i < count; ++i) {
    std::string record = Text(seed, ":", i, ":");
    for (auto pieces = random() % 6; pieces > 0; --pieces) {
      record += random() % 2 == 0 ? std::string(kMagic) : std::string(random() % 40, 'x');
    }
    records.push_back(record);
  }
  return records;
}

Records Drain(RecordShard& shard) {
  Records records;
  for (Record record; shard.Next(record);) records.push_back(record.bytes);
  return records;
}

std::string MessageOf(const auto& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

struct Packed {
  explicit Packed(const Records& records) {
    for (const std::string& record : records) {
      index += Text(offsets.size(), "\t", bytes.size(), "\n");
      offsets.push_back(bytes.size());
      bytes += EncodeRecord(record);
    }
  }

  void SetWord(size_t offset, uint32_t word) { std::memcpy(&bytes[offset], &word, sizeof(word)); }

  std::string bytes;
  std::string index;
  std::vector<size_t> offsets;
};

class RecordShardTest : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder_); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string Save(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    return folder_ / name;
  }

  // All the shards' records, one shard after another, and how many they skipped.
  static std::pair<Records, int64_t> ReadAll(RecordShardOptions options, int num_parts,
                                             std::optional<uint64_t> seed = {}) {
    std::pair<Records, int64_t> all;
    options.num_parts = num_parts;
    testing::internal::CaptureStderr();
    for (options.part_index = 0; options.part_index < num_parts; ++options.part_index) {
      RecordShard shard(options);
      shard.Rewind(seed);
      std::ranges::move(Drain(shard), std::back_inserter(all.first));
      all.second += shard.skipped();
    }
    testing::internal::GetCapturedStderr();
    return all;
  }

  std::filesystem::path folder_ = Text(testing::TempDir(), "records-", getpid());
};

TEST_F(RecordShardTest, ShardsCoverEachRecordOnce) {
  Records all;
  std::string paths;
  std::string index_paths;
  for (const int count : {1, 0, 23, 7}) {
    const Records records = MakeRecords(count, count);
    const Packed packed(records);
    paths += Save(Text(all.size(), "-", count, ".rec"), packed.bytes) + ";";
    index_paths += Save(Text(all.size(), "-", count, ".idx"), packed.index) + ";";
    all.insert(all.end(), records.begin(), records.end());
  }
  const std::string one_index = Save("all.idx", Packed(all).index);
  for (const std::string& index : {std::string(), index_paths, one_index}) {
    for (const int num_parts : {1, 2, 3, 7, 30, 31, 32, 500}) {
      EXPECT_EQ(ReadAll({paths, index}, num_parts).first, all) << num_parts << " " << index;
    }
  }
}

TEST_F(RecordShardTest, ShufflesManyFilesOfAFolderByTheSeedAlone) {
  Records all;
  for (int file = 100; file < 150; ++file) {
    const Records records = MakeRecords(4, file);
    Save(Text(file, ".rec"), Packed(records).bytes);
    Save(Text(file, ".idx"), Packed(records).index);
    all.insert(all.end(), records.begin(), records.end());
  }
  RecordShard shard({folder_, folder_, 1, 2});
  const Records half(all.begin() + 100, all.end());
  const auto pass = [&](std::optional<uint64_t> seed) {
    shard.Rewind(seed);
    return Drain(shard);
  };
  const Records first = pass(1);
  EXPECT_NE(first, half);
  EXPECT_TRUE(std::ranges::is_permutation(first, half));
  EXPECT_NE(pass(2), first);
  EXPECT_EQ(pass(1), first);
  EXPECT_EQ(pass(std::nullopt), half);
}

TEST_F(RecordShardTest, ShuffledRunsCoverEachRecordOnceAroundDamage) {
  Records records = MakeRecords(60, 3);
  Packed packed(records);
  packed.SetWord(packed.offsets[31], 0);
  records.erase(records.begin() + 31);
  const std::string path = Save("a.rec", packed.bytes);
  for (const int64_t run_bytes : {4, 64, 128}) {
    const auto [shuffled, skipped] =
        ReadAll({.paths = path, .skip_damaged = true, .run_bytes = run_bytes}, 3, 1);
    EXPECT_NE(shuffled, records);
    EXPECT_TRUE(std::ranges::is_permutation(shuffled, records));
    EXPECT_EQ(skipped, 1);
  }
}

TEST_F(RecordShardTest, DamageCostsOneRecordAndIsReportedOnce) {
  Records records;
  for (int i = 0; i < 8; ++i) records.push_back(std::string(24, static_cast<char>('a' + i)));
  const std::vector<std::tuple<int, uint32_t, std::string>> harms = {
      {0, 0, "magic number"},
      {4, (1U << 29) - 1, "past the end"},
      {4, 24 + 32, "run"},  // It ends just where a later record begins.
      {4, 24 | 5U << 29, "unknown flag"},
      {4, 24 | 3U << 29, "first part is missing"},
      {4, 24 | 1U << 29, ""},
  };
  for (const auto& [word, value, cause] : harms) {
    for (int victim = 0; victim < 8; ++victim) {
      Packed packed(records);
      packed.SetWord(packed.offsets[victim] + word, value);
      const std::string path = Save("a.rec", packed.bytes);
      Records rest = records;
      rest.erase(rest.begin() + victim);
      for (const std::string& index : {std::string(), Save("a.idx", packed.index)}) {
        for (const int num_parts : {1, 2, 3, 8, 19}) {
          SCOPED_TRACE(Text(cause, ", record ", victim, ", ", num_parts, " parts ", index));
          EXPECT_EQ(ReadAll({.paths = path, .index_paths = index, .skip_damaged = true}, num_parts),
                    std::pair(rest, int64_t{1}));
          std::vector<std::string> messages;
          for (int part = 0; part < num_parts; ++part) {
            RecordShard shard({path, index, part, num_parts});
            messages.push_back(MessageOf([&] { Drain(shard); }));
          }
          std::erase(messages, "no error");
          ASSERT_EQ(messages.size(), 1);
          EXPECT_TRUE(messages[0].starts_with(
              Text(path, ": record ", victim + 1, ", at byte ", packed.offsets[victim], ": ")))
              << messages[0];
          EXPECT_NE(messages[0].find(cause), std::string::npos) << messages[0];
        }
      }
    }
  }
}

TEST_F(RecordShardTest, AFileCutAnywhereGivesItsWholeRecords) {
  const Records records = MakeRecords(6, 1);
  Packed packed(records);
  packed.offsets.push_back(packed.bytes.size());
  for (size_t size = 0; size <= packed.bytes.size(); ++size) {
    const auto whole = std::ranges::upper_bound(packed.offsets, size) - packed.offsets.begin() - 1;
    const std::string path = Save("a.rec", packed.bytes.substr(0, size));
    EXPECT_EQ(ReadAll({.paths = path, .skip_damaged = true}, 3),
              std::pair(Records(records.begin(), records.begin() + whole),
                        int64_t{packed.offsets[whole] != size}))
        << size;
  }
}

TEST_F(RecordShardTest, FindsRecordsThatStrayBytesPutOutOfLine) {
  const Records records = MakeRecords(20, 2);
  Packed packed(records);
  packed.bytes.insert(packed.offsets[5], "\r\n!");
  for (const int num_parts : {1, 4}) {
    EXPECT_EQ(ReadAll({.paths = Save("a.rec", packed.bytes), .skip_damaged = true}, num_parts),
              std::pair(records, int64_t{1}));
  }
}

TEST_F(RecordShardTest, ReadsAWriterThatDoesNotSplitAtTheMagicNumber) {
  Packed packed({"one", std::string(40, '\1'), "three"});
  packed.bytes.replace(packed.offsets[1] + 16, 4, kMagic);
  const Records records = {"one", packed.bytes.substr(packed.offsets[1] + 8, 40), "three"};
  for (const int num_parts : {1, 20}) {
    EXPECT_EQ(ReadAll({Save("a.rec", packed.bytes)}, num_parts).first, records);
  }
}

TEST_F(RecordShardTest, RefusesWhatMakesNoSense) {
  const Packed packed(MakeRecords(3, 0));
  const std::string path = Save("a.rec", packed.bytes);
  const std::string index = Save("a.idx", packed.index);
  const std::vector<std::pair<RecordShardOptions, std::string>> cases = {
      {{path, "", 0, 0}, "num_parts is 0; expected at least 1"},
      {{path, "", 2, 2}, "part_index is 2; expected 0 to 1"},
      {{path, index + ";" + index}, "2 indexes for 1"},
      {{path + ";" + path, index}, "names no record of " + path},
      {{path + ".gone"}, path + ".gone"},
  };
  for (const auto& [options, words] : cases) {
    const std::string message = MessageOf([&] { const RecordShard shard(options); });
    EXPECT_NE(message.find(words), std::string::npos) << message;
  }
}

TEST(ImageRecordTest, TakesOneLabelOrAList) {
  const auto bytes_of = [](std::initializer_list<uint32_t> words) {
    return std::string(reinterpret_cast<const char*>(words.begin()), 4 * words.size());
  };
  constexpr uint32_t kOne = 0x3f800000;
  constexpr uint32_t kTwo = 0x40000000;
  const std::string single = bytes_of({0, kTwo, 7, 1, 9, 0}) + "image";
  const ImageRecord record = ParseImageRecord(single);
  EXPECT_EQ(record.id, (uint64_t{1} << 32) + 7);
  EXPECT_EQ(record.id2, 9);
  EXPECT_EQ(record.labels, std::vector{2.0F});
  EXPECT_FALSE(record.has_label_list);
  EXPECT_EQ(record.image, "image");

  const std::string listed = bytes_of({2, 0, 7, 0, 0, 0, kOne, kTwo}) + "image";
  EXPECT_EQ(ParseImageRecord(listed).labels, (std::vector{1.0F, 2.0F}));
  EXPECT_EQ(ParseImageRecord(listed).image, "image");
  EXPECT_THROW(ParseImageRecord(listed.substr(0, 23)), DamagedRecord);
  EXPECT_THROW(ParseImageRecord(listed.substr(0, 31)), DamagedRecord);
  EXPECT_THROW(ParseImageRecord(bytes_of({UINT32_MAX, 0, 0, 0, 0, 0})), DamagedRecord);
}

}  // namespace
}  // namespace mxnet::io

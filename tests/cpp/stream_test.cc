#include "base/stream.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/file.h"
#include "base/secrets.h"

namespace mxnet {
namespace {

class StreamTest : public testing::Test {
 protected:
  StreamTest() { std::filesystem::create_directories(folder_ + "/sub"); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string Put(const std::string& name, std::string_view contents) const {
    WriteFileAtomically(folder_ + "/" + name, contents);
    return folder_ + "/" + name;
  }

  std::vector<std::string> Expanded(const std::string& paths) const {
    std::vector<std::string> names;
    for (const FileEntry& file : ExpandPaths(paths)) {
      names.push_back(Text(file.path.substr(folder_.size() + 1), "=", file.size));
    }
    return names;
  }

  const std::string folder_ = Text(testing::TempDir(), "stream-test-", getpid());
};

TEST_F(StreamTest, AnyReadsAndSeeksGiveTheFilesBytes) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  std::string contents(300'000, '\0');
  for (char& byte : contents) byte = static_cast<char>(random());
  const auto file = OpenForReading(Put("a", contents));
  for (int step = 0; step < 2000; ++step) {
    if (random() % 4 == 0) file->Seek(random() % (contents.size() + 1));
    const size_t start = file->Tell();
    const size_t wanted = random() % (size_t{1} << random() % 18);
    std::string read(wanted, '\0');
    read.resize(file->Read(read.data(), wanted));
    ASSERT_EQ(read, contents.substr(start, wanted));
  }
}

TEST_F(StreamTest, AForkedProcessNeitherMovesAReaderNorWritesThroughAWriter) {
  const auto reader = OpenForReading(Put("a", std::string(100'000, 'a') + "b"));
  auto writer = OpenForWriting(folder_ + "/b");
  writer->Write("x", 1);
  char byte = 0;
  if (fork() == 0) {
    reader->Seek(100'000);
    reader->Read(&byte, 1);
    try {
      writer->Commit();
    } catch (const Error&) {
      writer.reset();
      _exit(byte);
    }
    _exit(0);
  }
  int status = 0;
  wait(&status);
  EXPECT_EQ(WEXITSTATUS(status), 'b');
  reader->Read(&byte, 1);
  EXPECT_EQ(byte, 'a');
  writer->Commit();
  EXPECT_EQ(ReadFile(folder_ + "/b"), "x");
}

TEST_F(StreamTest, PathsNameFilesFoldersAndLists) {
  using Names = std::vector<std::string>;
  const std::string b = Put("b", "12");
  const std::string odd = Put("a;z", "1");
  Put(".hidden", "");
  EXPECT_EQ(Expanded(folder_), (Names{"a;z=1", "b=2"}));
  EXPECT_EQ(Expanded(odd), (Names{"a;z=1"}));
  EXPECT_EQ(Expanded(Text(b, "; ", folder_, "/;")), (Names{"b=2", "a;z=1", "b=2"}));
  EXPECT_THROW(Expanded(folder_ + "/sub"), Error);
  EXPECT_THROW(Expanded(Text(b, ";", b, "x")), Error);
}

TEST(HideSecretsTest, HidesOnlyPasswordsAndQueries) {
  for (const auto& [text, shown] : std::vector<std::pair<std::string, std::string>>{
           {"https://me:p@ss@host/a b?s=1&t=2: failed", "https://***@host/a b?***: failed"},
           {"'http:/host?s' and HTTP://host/?t", "'http:/host?***' and HTTP://host/?***"},
           {"s3://id:se/cret@bucket/key", "s3://***@bucket/key"},
           {"s3://bucket/a@2x?.png", "s3://bucket/a@2x?.png"},
           {"http://host/a@b: is it there?", "http://host/a@b: is it there?"},
           {"c:/a?b :/", "c:/a?b :/"}}) {
    EXPECT_EQ(HideSecrets(text), shown);
    EXPECT_EQ(HideSecrets(shown), shown);
  }
}

}  // namespace
}  // namespace mxnet

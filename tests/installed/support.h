#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "mxnet/client.h"

using Floats = std::vector<float>;

inline testing::AssertionResult Contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
}

// Whether `body` throws the APIs' exception, with `part` in its message.
template <class Body>
testing::AssertionResult Refuses(const Body& body, const std::string& part) {
  try {
    body();
  } catch (const mxnet::client::Error& error) {
    return Contains(error.what(), part);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

#define EXPECT_REFUSED(expression, part) EXPECT_TRUE(Refuses([&] { (void)(expression); }, part))

inline testing::AssertionResult Near(std::span<const float> actual, const Floats& expected,
                                     float tolerance = 1e-6F) {
  bool is_near = actual.size() == expected.size();
  for (size_t i = 0; is_near && i < actual.size(); ++i) {
    is_near = std::abs(actual[i] - expected[i]) <= tolerance;
  }
  if (is_near) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got " << mxnet::client::TupleText(actual) << ", expected "
                                     << mxnet::client::TupleText(expected);
}

// A folder that goes away with all that it holds.
class Scratch {
 public:
  Scratch() : path_(testing::TempDir() + "mxweave-XXXXXX") {
    mxnet::client::Require(mkdtemp(path_.data()) != nullptr, "cannot make ", path_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  // Returns the file's path.
  std::string Write(const std::string& name, const std::string& bytes) const {
    std::ofstream(*this / name, std::ios::binary) << bytes;
    return *this / name;
  }

  std::string Read(const std::string& name) const {
    std::ifstream file(*this / name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

 private:
  std::string path_;
};

// What the fuzz targets share. docs/fuzzing.md says how to run them, and how to add one.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/function_ref.h"

namespace mxnet::fuzz {

using Random = std::mt19937_64;

struct Target {
  std::string_view name;
  // Returns whether the input was accepted, as each seed must be.
  bool (*read)(std::string_view input);
  // Makes a change that keeps the input's form, or returns false to have its bytes changed.
  bool (*mutate)(std::string& input, Random& random) = nullptr;
};

bool Register(const Target& target) noexcept;
// The one that an argument --target=NAME asks for.
const Target& TargetIn(int argc, char** argv);
// Also reports an input that takes much time or memory.
bool Run(const Target& target, std::string_view input);

[[noreturn]] void Report(std::string_view finding);

template <class... Parts>
void Check(bool condition, const Parts&... finding) {
  if (!condition) Report(Text(finding...));
}

// False if `body` refuses with an Error. Any other exception is a finding, and so is running out of
// memory, since inputs are small.
bool Accepts(FunctionRef<void()> body);

// In a folder that lasts as long as the process.
std::string ScratchPath(std::string_view name);
std::string ScratchFile(std::string_view name, std::string_view contents);

// The parts of `text` between separators.
std::vector<std::string_view> Split(std::string_view text, std::string_view separator);
// For an input that stands for several files.
constexpr std::string_view kNextFile = "\n--next--\n";

// What a caller would pass beside a file, from the bytes that come before it in the input.
class Choices {
 public:
  static constexpr size_t kBytes = 8;

  explicit Choices(std::string_view input)
      : choices_(input.substr(0, kBytes)), file_(input.substr(choices_.size())) {}

  std::string_view file() const { return file_; }
  int Below(int count);

  template <class T>
  T Among(std::initializer_list<T> values) {
    return values.begin()[Below(static_cast<int>(values.size()))];
  }

 private:
  std::string_view choices_;
  std::string_view file_;
};

}  // namespace mxnet::fuzz

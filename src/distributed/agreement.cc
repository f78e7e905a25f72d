#include "distributed/agreement.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <ranges>

namespace mxnet::distributed {
namespace {

constexpr std::string_view kExit = "its exit";

// FNV-1a, which is the same on every machine.
class Digest {
 public:
  void Add(int64_t number) { state_ = (state_ ^ static_cast<uint64_t>(number)) * 0x100000001B3; }
  void Add(std::string_view text) {
    Add(std::ssize(text));
    for (const char letter : text) Add(letter);
  }
  int64_t value() const { return static_cast<int64_t>(state_); }

 private:
  uint64_t state_ = 0xCBF29CE484222325;
};

std::vector<std::string> SplitAtNulls(std::string_view text) {
  std::vector<std::string> lines;
  for (const auto line : std::views::split(text, '\0')) {
    lines.emplace_back(line.begin(), line.end());
  }
  return lines;
}

std::string DescribeDifference(std::span<const std::string> intents) {
  const auto other = std::ranges::find_if(intents, [&](auto& each) { return each != intents[0]; });
  if (other == intents.end()) return "the ranks run different versions of the library";
  const auto rank = other - intents.begin();
  const std::vector<std::string> first = SplitAtNulls(intents[0]);
  const std::vector<std::string> second = SplitAtNulls(*other);
  if (first[0] != second[0]) {
    return Text("the ranks disagree: rank 0 is in ", first[0], ", but rank ", rank, " is in ",
                second[0], "; all must make the same collective calls, in the same order");
  }
  const auto [left, right] = std::ranges::mismatch(first, second);
  const std::string nothing = "no further array";
  return Text(first[0], ": the ranks disagree: rank 0 has ", left != first.end() ? *left : nothing,
              ", but rank ", rank, " has ", right != second.end() ? *right : nothing);
}

std::optional<std::string> FindObjection(Transport& transport, const Intent& intent,
                                         const std::string* failure, bool& wish) {
  std::array<int64_t, 4> greatest = {intent.digest(), ~intent.digest(), failure != nullptr ? 1 : 0,
                                     wish ? 0 : 1};
  transport.Meet(greatest);
  wish = greatest[3] == 0;
  if (greatest[2] != 0) {
    const auto failures = ExchangeTexts(transport, failure != nullptr ? ": " + *failure : "");
    const auto first = std::ranges::find_if_not(failures, &std::string::empty);
    return Text(intent.action(), ": rank ", first - failures.begin(), " failed", *first);
  }
  if (greatest[0] == ~greatest[1]) return std::nullopt;  // The greatest is also the least.
  return DescribeDifference(ExchangeTexts(transport, Join(intent.Lines(), {"\0", 1})));
}

}  // namespace

Intent::Intent(std::string action, Specs arrays, std::vector<std::string> names)
    : action_(std::move(action)), arrays_(std::move(arrays)), names_(std::move(names)) {
  Digest digest;
  digest.Add(action_);
  for (const ArraySpec& array : arrays_) {
    digest.Add(array.shape.rank());
    for (const int64_t size : array.shape) digest.Add(size);
    digest.Add(static_cast<int64_t>(array.dtype));
    digest.Add(static_cast<int64_t>(array.stype));
  }
  for (const std::string& name : names_) digest.Add(name);
  digest_ = digest.value();
}

std::vector<std::string> Intent::Lines() const {
  std::vector<std::string> lines = {action_};
  for (size_t i = 0; i < arrays_.size(); ++i) {
    lines.push_back(Text(names_.empty() ? Text("array ", i) : names_[i], " as ", arrays_[i]));
  }
  return lines;
}

bool Agree(Transport& transport, const Intent& intent, const std::string* failure, bool wish) {
  if (const auto objection = FindObjection(transport, intent, failure, wish)) Fail(*objection);
  return wish;
}

void AwaitOthersAtExit(Transport& transport) {
  const Intent exit(std::string(kExit), {});
  bool wish = false;
  while (FindObjection(transport, exit, nullptr, wish)) {
  }
}

std::vector<std::string> ExchangeTexts(Transport& transport, std::string_view text) {
  const World world = transport.world();
  std::vector<int64_t> sizes(world.size);
  sizes[world.rank] = std::ssize(text);
  transport.Meet(sizes);
  std::string whole(std::reduce(sizes.begin(), sizes.end()), '\0');
  text.copy(&whole[std::reduce(sizes.begin(), sizes.begin() + world.rank)], text.size());
  transport.AllGather(reinterpret_cast<std::byte*>(whole.data()), sizes);
  std::vector<std::string> texts;
  size_t begin = 0;
  for (const int64_t size : sizes) begin += texts.emplace_back(whole, begin, size).size();
  return texts;
}

}  // namespace mxnet::distributed

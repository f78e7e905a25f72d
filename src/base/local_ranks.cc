#include "base/local_ranks.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace mxnet {
namespace {

constexpr std::array<std::string_view, 6> kLaunchers = {"prte",  "mpirun",  "mpiexec",
                                                        "orted", "orterun", "oshrun"};

int NumberIn(std::string_view text) {
  int number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

struct Process {
  std::string name;
  pid_t parent = 0;
};

Process Describe(pid_t id) {
  std::string line;  // ID (NAME) STATE PARENT ...
  std::getline(std::ifstream("/proc/" + std::to_string(id) + "/stat"), line);
  const size_t begin = line.find('(') + 1;
  const size_t end = line.rfind(')');
  if (end == std::string::npos || end + 4 > line.size()) return {};
  return {line.substr(begin, end - begin), NumberIn(line.substr(end + 4))};
}

}  // namespace

int LocalRanks() {
  const char* const count = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  return count != nullptr ? std::max(1, NumberIn(count)) : 1;
}

std::optional<pid_t> LocalLauncher() {
  for (pid_t id = getppid(); id > 0;) {
    const Process process = Describe(id);
    const auto is_its_name = [&](std::string_view name) { return process.name.starts_with(name); };
    if (std::ranges::any_of(kLaunchers, is_its_name)) return id;
    id = process.parent;
  }
  return std::nullopt;
}

bool MayDescendFrom(pid_t ancestor) {
  for (pid_t id = getppid(); id != ancestor;) {
    if (id <= 1) return false;
    const Process process = Describe(id);
    if (process.name.empty()) break;  // It has just ended, or no file can be opened.
    id = process.parent;
  }
  return true;
}

int CountChildren(pid_t parent) {
  int count = 0;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry("/proc", failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const pid_t id = NumberIn(entry->path().filename().native());
    if (id > 0 && Describe(id).parent == parent) ++count;
  }
  return count;
}

}  // namespace mxnet

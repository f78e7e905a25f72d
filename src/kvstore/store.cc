#include "kvstore/store.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "base/parse.h"
#include "distributed/job.h"
#include "kvstore/async/async_store.h"
#include "kvstore/local_store.h"
#include "kvstore/sync_store.h"

namespace mxnet::kvstore {
namespace {

constexpr std::string_view kNames = "local, device, nccl, dist_sync, dist_device_sync, dist_async";
constexpr std::string_view kRemedy = "start the workers alone, with `mxweave launch` or mpirun";

// Under MXNet's own launcher, each process would otherwise train by itself, and not say so.
void CheckClusterVariables() {
  for (const char* name : {"DMLC_ROLE", "DMLC_NUM_WORKER"}) {
    const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    if (value != nullptr && *value != '\0') CheckClusterVariable(name, value);
  }
}

std::unique_ptr<Store> CreateDistributed(std::string name) {
  CheckClusterVariables();
  const bool is_async = name.find("async") != std::string::npos;
  // A typo must not pass for synchronous training.
  for (const auto part : std::views::split(name, '_')) {
    const std::string_view word(part.begin(), part.end());
    Require(word == "dist" || word == (is_async ? "async" : "sync") || word == "device",
            "the store '", name, "' is not available; the names are ", kNames);
  }
  if (is_async) return std::make_unique<AsyncStore>(std::move(name));
  return MakeSyncStore(std::move(name));
}

}  // namespace

void CheckClusterVariable(std::string_view name, std::string_view value) {
  if (name == "DMLC_NUM_WORKER") {
    const int size = distributed::ThisWorld().size;
    Require(Trim(value) == Text(size), name, " is ", value, ", but the job has ", size, "; ",
            kRemedy);
    return;
  }
  Require(name == "DMLC_ROLE" && Trim(value) == "worker", "cannot set ", name, " to ", value,
          ": there are no servers and no scheduler; ", kRemedy);
}

std::string ToString(const Key& key) {
  if (const auto* integer = std::get_if<LongInteger>(&key)) return integer->digits;
  return key.name() != nullptr ? Text("'", *key.name(), "'") : Text(*key.number());
}

std::unique_ptr<Store> Create(std::string_view type) {
  std::string name = LowerCase(type);
  const auto starts_with_any = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
  };
  if (name.starts_with("dist")) return CreateDistributed(std::move(name));
  if (starts_with_any({"horovod", "byteps"})) {
    throw Unavailable(Text("the store '", name, "' is not available; use dist_sync"));
  }
  Require(starts_with_any({"local", "device", "nccl"}), "the store '", name,
          "' is not available; the names are ", kNames);
  return MakeLocalStore(std::move(name));
}

}  // namespace mxnet::kvstore

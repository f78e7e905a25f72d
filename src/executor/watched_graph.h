// A graph that shows its values as it runs, for the monitors of executors and predictors.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "executor/cached_graph.h"

namespace mxnet {

using Watcher = std::function<void(const std::string& name, const NDArray& array)>;

// Its operators run one at a time, exactly as the symbol has them.
class WatchedGraph {
 public:
  // The watcher sees each operator's outputs, or with `shows_inputs` its inputs too.
  WatchedGraph(std::vector<Entry> heads, std::map<std::string, Context> groups, Watcher watcher,
               bool shows_inputs)
      : graph_(std::move(heads), {.groups = std::move(groups), .is_monitored = true}),
        monitor_([watcher = std::move(watcher), shows_inputs](const Sighting& seen) {
          using Role = Sighting::Role;
          if (shows_inputs || seen.role == Role::kOutput || seen.role == Role::kHiddenOutput) {
            watcher(seen.name, seen.array);
          }
        }) {}

  // Hold a reference of your own meanwhile, since the watcher may set another in its place.
  NDArrays Call(GraphCall call) const {
    call.monitor = &monitor_;
    return graph_.Call(call);
  }

 private:
  CachedGraph graph_;
  Monitor monitor_;
};

}  // namespace mxnet

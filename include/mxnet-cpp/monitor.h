#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <regex>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "mxnet-cpp/base.h"
#include "mxnet-cpp/executor.h"
#include "mxnet-cpp/logging.h"
#include "mxnet-cpp/ndarray.h"
#include "mxnet-cpp/operator.h"

namespace mxnet::cpp {

// Statistics of the arrays inside running graphs, for debugging. It sees the outputs of operators,
// and at the end of a batch the arguments and auxiliary states. It and its executors may be
// destroyed in any order.
class Monitor {
 public:
  using StatFunc = std::function<NDArray(const NDArray&)>;
  // The batch, counted from 1, the array's name, and its statistic.
  using Stat = std::tuple<int, std::string, NDArray>;

  // Watches every `interval`th batch, from the first. `pattern` must match the whole of a name.
  // A template, so that only the programs that use a monitor pay to compile std::regex.
  template <class Regex = std::regex>
  explicit Monitor(int interval, Regex pattern = Regex(".*"), StatFunc stat_func = RootMeanSquare)
      : interval_(interval), log_(std::make_shared<Log>()) {
    detail::Require(interval >= 1, "Monitor: interval must be at least 1, got ", interval);
    log_->statistic = std::move(stat_func);
    log_->matches = [regex = std::move(pattern)](const std::string& name) {
      return std::regex_match(name, regex);
    };
  }

  // With `monitor_all` it sees the inputs of operators too.
  void install(Executor* exe, bool monitor_all = false) {
    exe->SetMonitorCallback(
        [log = log_](const std::string& name, const NDArray& array) { log->Add(name, array); },
        monitor_all);
    for (const auto& named : exe->arg_dict()) variables_.emplace_back(named);
    for (const auto& named : exe->aux_dict()) variables_.emplace_back(named);
  }

  // The start of a batch.
  void tic() {
    log_->stats.clear();
    log_->is_active = log_->step++ % interval_ == 0;
  }

  // The end of a batch.
  std::vector<Stat> toc() {
    for (const auto& [name, array] : variables_) log_->Add(name, array);
    log_->is_active = false;
    return std::exchange(log_->stats, {});
  }

  // The same, to the standard error.
  void toc_print() {
    for (const auto& [step, name, value] : toc()) {
      detail::LogLine() &= std::ostringstream() << "Batch: " << step << ' ' << name << ' ' << value;
    }
  }

 private:
  struct Log {
    void Add(const std::string& name, const NDArray& array) {
      if (is_active && matches(name)) stats.emplace_back(step, name, statistic(array));
    }

    std::function<bool(const std::string&)> matches;
    StatFunc statistic;
    std::vector<Stat> stats;
    int step = 0;
    bool is_active = false;
  };

  static NDArray RootMeanSquare(const NDArray& array) {
    return Operator("norm")(array).Invoke()[0] / std::sqrt(static_cast<float>(array.Size()));
  }

  int interval_;
  std::shared_ptr<Log> log_;
  std::vector<std::pair<std::string, NDArray>> variables_;
};

}  // namespace mxnet::cpp

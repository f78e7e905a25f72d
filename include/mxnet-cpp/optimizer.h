// Optimizers. Their steps are those of the Python classes with the same names.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <locale>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "mxnet-cpp/base.h"
#include "mxnet-cpp/lr_scheduler.h"
#include "mxnet-cpp/ndarray.h"
#include "mxnet-cpp/operator.h"

namespace mxnet::cpp {

// All take "lr" (0.01), "wd" (0), "rescale_grad" and "clip_gradient". Update refuses a parameter
// that its optimizer does not know.
class Optimizer {
 public:
  explicit Optimizer(unsigned begin_num_update)
      : begin_num_update_(begin_num_update), num_update_(begin_num_update) {}
  virtual ~Optimizer() = default;

  virtual std::string GetType() const = 0;
  // Queues one step of `weight`, in place. `index` tells the weights, and so their states, apart.
  virtual void Update(int index, NDArray weight, NDArray grad) = 0;

  template <class T>
  Optimizer* SetParam(const std::string& name, const T& value) {
    params_[name] = detail::ValueText(value);
    if (name == "lr" && lrScheduler_) lrScheduler_->SetLR(Number("lr"));
    return this;
  }

  Optimizer* SetLRScheduler(std::unique_ptr<LRScheduler> scheduler) {
    detail::Require(scheduler != nullptr, "the scheduler is null");
    scheduler->SetLR(Number("lr"));
    lrScheduler_ = std::move(scheduler);
    return this;
  }

  // A line of KEY=VALUE for the type, as "opt_type", and for each parameter.
  std::string Serialize() const {
    std::string text = "opt_type=" + GetType();
    for (const auto& [key, value] : params_) text += detail::Text('\n', key, '=', value);
    return text;
  }

 protected:
  // Counts a step of this weight, and returns its number.
  unsigned UpdateCount_(int index) {
    const unsigned count = ++count_.try_emplace(index, begin_num_update_).first->second;
    num_update_ = std::max(num_update_, count);
    return count;
  }
  float GetLR_(int /*index*/) {
    return lrScheduler_ ? lrScheduler_->GetLR(num_update_) : Number("lr");
  }
  float GetWD_(int /*index*/) const { return Number("wd"); }

  double Number(const std::string& name, double if_absent = 0) const {
    const auto found = params_.find(name);
    if (found == params_.end()) return if_absent;
    std::istringstream text(found->second);
    text.imbue(std::locale::classic());
    double value = 0;
    detail::Require(text >> value && text.eof(), GetType(), ": ", name, " must be a number, got '",
                    found->second, "'");
    return value;
  }

  // Counts a step, and returns all the parameters with that step's rate.
  detail::Params BeginStep(int index) {
    UpdateCount_(index);
    detail::Params params = params_;
    params["lr"] = detail::ValueText(GetLR_(index));
    return params;
  }

  // `count` arrays like `weight`, which start as zeros.
  std::vector<NDArray>& States(int index, const NDArray& weight, size_t count) {
    std::vector<NDArray>& states = states_[index];
    while (states.size() < count) states.push_back(detail::ZerosLike(weight));
    return states;
  }

  // Runs one of the library's update operators.
  void Step(const char* op, int index, const NDArray& weight, const NDArray& grad,
            size_t state_count, const detail::Params& params) {
    std::vector<NDArrayHandle> inputs = {weight.GetHandle(), grad.GetHandle()};
    const std::vector<NDArray>& states = States(index, weight, state_count);
    for (size_t i = 0; i < state_count; ++i) inputs.push_back(states[i].GetHandle());
    detail::Invoke(OpMap::GetOpHandle(op), std::move(inputs), params, {weight.GetHandle()});
  }

  std::map<std::string, std::string> params_ = {{"lr", "0.01"}, {"wd", "0"}};
  std::map<int, unsigned> count_;
  unsigned begin_num_update_;
  unsigned num_update_;
  std::unique_ptr<LRScheduler> lrScheduler_;

 private:
  std::map<int, std::vector<NDArray>> states_;
};

// Also takes "momentum" (0).
class SGDOptimizer : public Optimizer {
 public:
  explicit SGDOptimizer(unsigned begin_num_update = 0) : Optimizer(begin_num_update) {}
  std::string GetType() const override { return "sgd"; }

  void Update(int index, NDArray weight, NDArray grad) override {
    detail::Params params = BeginStep(index);
    if (Number("momentum") != 0) return Step("sgd_mom_update", index, weight, grad, 1, params);
    params.erase("momentum");
    Step("sgd_update", index, weight, grad, 0, params);
  }
};

// Also takes "momentum" (0) and "wd_lh" (0).
class SignumOptimizer : public Optimizer {
 public:
  explicit SignumOptimizer(unsigned begin_num_update = 0) : Optimizer(begin_num_update) {}
  std::string GetType() const override { return "signum"; }

  void Update(int index, NDArray weight, NDArray grad) override {
    detail::Params params = BeginStep(index);
    if (Number("momentum") != 0) return Step("signum_update", index, weight, grad, 1, params);
    params.erase("momentum");
    params.erase("wd_lh");
    params["wd"] = detail::ValueText(Number("wd") + Number("wd_lh"));
    Step("signsgd_update", index, weight, grad, 0, params);
  }
};

// The centred kind. Also takes "gamma1" (0.9), "gamma2" (0.9), "epsilon" (1e-8) and "clip_weights".
class RMSPropOptimizer : public Optimizer {
 public:
  explicit RMSPropOptimizer(unsigned begin_num_update = 0) : Optimizer(begin_num_update) {
    params_.insert({{"gamma1", "0.9"}, {"gamma2", "0.9"}, {"epsilon", "1e-8"}});
  }
  std::string GetType() const override { return "rmsprop"; }

  void Update(int index, NDArray weight, NDArray grad) override {
    Step("rmspropalex_update", index, weight, grad, 3, BeginStep(index));
  }
};

// Also takes "beta1" (0.9), "beta2" (0.999) and "epsilon" (1e-8).
class AdamOptimizer : public Optimizer {
 public:
  explicit AdamOptimizer(unsigned begin_num_update = 0) : Optimizer(begin_num_update) {
    params_.insert({{"beta1", "0.9"}, {"beta2", "0.999"}, {"epsilon", "1e-8"}});
  }
  std::string GetType() const override { return "adam"; }

  void Update(int index, NDArray weight, NDArray grad) override {
    detail::Params params = BeginStep(index);
    const unsigned step = count_[index];
    const double correction =
        std::sqrt(1 - std::pow(Number("beta2"), step)) / (1 - std::pow(Number("beta1"), step));
    params["lr"] = detail::ValueText(GetLR_(index) * correction);
    Step("adam_update", index, weight, grad, 2, params);
  }
};

// Also takes "eps" (1e-7).
class AdaGradOptimizer : public Optimizer {
 public:
  explicit AdaGradOptimizer(unsigned begin_num_update = 0) : Optimizer(begin_num_update) {
    params_["eps"] = "1e-7";
  }
  std::string GetType() const override { return "adagrad"; }

  void Update(int index, NDArray weight, NDArray grad) override {
    detail::Params params = BeginStep(index);
    params.emplace("epsilon", params.extract("eps").mapped());
    Step("_sparse_adagrad_update", index, weight, grad, 1, params);
  }
};

// Also takes "rho" (0.9) and "epsilon" (1e-5). As in Python, its steps do not depend on "lr".
class AdaDeltaOptimizer : public Optimizer {
 public:
  explicit AdaDeltaOptimizer(unsigned begin_num_update = 0) : Optimizer(begin_num_update) {
    params_.insert({{"rho", "0.9"}, {"epsilon", "1e-5"}});
  }
  std::string GetType() const override { return "adadelta"; }

  void Update(int index, NDArray weight, NDArray grad) override {
    detail::Params others = BeginStep(index);
    for (const char* key : {"lr", "wd", "rescale_grad", "clip_gradient", "rho", "epsilon"}) {
      others.erase(key);
    }
    if (!others.empty()) throw Error("adadelta has no parameter '" + others.begin()->first + "'");

    const auto rho = static_cast<float>(Number("rho"));
    const auto epsilon = static_cast<float>(Number("epsilon"));
    grad = grad * Number("rescale_grad", 1);
    if (const double limit = Number("clip_gradient", -1); limit >= 0) {
      Operator("clip")(grad, -limit, limit).Invoke(grad);
    }
    // The moving means of the squares of the gradient and of the change.
    std::vector<NDArray>& means = States(index, weight, 2);
    means[0] = means[0] * rho + grad * grad * (1 - rho);
    const NDArray ratio = (means[1] + epsilon) / (means[0] + epsilon);
    const NDArray change = grad * Operator("sqrt")(ratio).Invoke()[0];
    means[1] = means[1] * rho + change * change * (1 - rho);
    Step("sgd_update", index, weight, change, 0, {{"lr", "1"}, {"wd", params_["wd"]}});
  }
};

using OptimizerCreator = std::function<Optimizer*()>;

class OptimizerRegistry {
 public:
  OptimizerRegistry() = delete;

  // A new optimizer, which the caller deletes.
  static Optimizer* Find(const std::string& name) {
    std::vector<std::string> names;
    for (const auto& [known, create] : Creators()) {
      if (known == name) return create();
      names.push_back(known);
    }
    throw Error(
        detail::Text("there is no optimizer '", name, "' among ", detail::TupleText(names)));
  }

  // Not while another thread uses the registry. The result lets it initialise a static variable.
  static int Register(const std::string& name, OptimizerCreator creator) {
    Creators()[name] = std::move(creator);
    return 0;
  }

 private:
  template <class Kind>
  static Optimizer* Create() {
    return new Kind();
  }

  static std::map<std::string, OptimizerCreator>& Creators() {
    static std::map<std::string, OptimizerCreator> creators = {
        {"sgd", Create<SGDOptimizer>},           {"ccsgd", Create<SGDOptimizer>},
        {"signum", Create<SignumOptimizer>},     {"rmsprop", Create<RMSPropOptimizer>},
        {"adam", Create<AdamOptimizer>},         {"adagrad", Create<AdaGradOptimizer>},
        {"adadelta", Create<AdaDeltaOptimizer>},
    };
    return creators;
  }
};

}  // namespace mxnet::cpp

// An expression that makes `Name`, without quotes, find a class of your own.
#define MXNETCPP_REGISTER_OPTIMIZER(Name, Kind) \
  ::mxnet::cpp::OptimizerRegistry::Register(#Name, [] { return new (Kind)(); })

#include "c_api/predictor.h"

#include "c_api/arguments.h"
#include "c_api/host_copies.h"
#include "c_api/results.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"

namespace mxnet::c_api {

Predictor::Predictor(std::shared_ptr<const StoredModel> model, std::map<std::string, Shape> shapes,
                     std::map<std::string, DType> dtypes)
    : model_(std::move(model)), shapes_(std::move(shapes)), dtypes_(std::move(dtypes)) {
  const std::vector<StoredModel::Variable>& variables = model_->variables();
  for (const StoredModel::Variable& variable : variables) values_.push_back(variable.stored);
  std::tie(specs_, output_specs_) = model_->Infer(GivenSpecs());
  output_sizes_.resize(output_specs_.size());

  const ModeScope unrecorded({});
  for (size_t i = 0; i < variables.size(); ++i) {
    NDArray& value = values_[i];
    const std::string& name = variables[i].name;
    if (value && value.spec() == specs_[i]) continue;
    if (value && value.shape() == specs_[i].shape) {
      value = CopyInto(value, NDArray(specs_[i], model_->context()));
    } else if (shapes_.contains(name) || variables[i].is_label || name.ends_with("label")) {
      value = Filled(specs_[i], model_->context(), 0);
    }
  }
}

Specs Predictor::GivenSpecs() const {
  const std::vector<StoredModel::Variable>& variables = model_->variables();
  // Clients describe the same inputs whichever outputs they chose, and a label where there is none.
  const auto is_spare = [&](const std::string& name) {
    return model_->IsUnused(name) ||
           (name.ends_with("label") &&
            std::ranges::count(variables, name, &StoredModel::Variable::name) == 0);
  };
  Specs specs = SpecsOf(values_);
  for (const auto& [name, shape] : shapes_) {
    if (is_spare(name)) continue;
    const size_t index = model_->IndexOf(name);
    specs[index].shape = shape;
    // Whatever the graph implies, since the client's buffer holds floats unless it says otherwise.
    if (!variables[index].stored) specs[index].dtype = DType::kFloat32;
  }
  for (const auto& [name, dtype] : dtypes_) {
    if (!is_spare(name)) specs[model_->IndexOf(name)].dtype = dtype;
  }
  return specs;
}

Predictor Predictor::Reshaped(std::map<std::string, Shape> shapes) const {
  // A label follows the batch, unless it is given again.
  for (const StoredModel::Variable& variable : model_->variables()) {
    const auto old = shapes_.find(variable.name);
    if (old != shapes_.end() && !variable.is_label) shapes.insert(*old);
  }
  Predictor reshaped(model_, std::move(shapes), dtypes_);
  const ModeScope unrecorded({});
  for (size_t i = 0; i < values_.size(); ++i) {
    const NDArray& value = values_[i];
    if (!value || value.spec() != reshaped.specs_[i]) continue;
    if (!value.IsSameMemory(model_->variables()[i].stored)) {
      reshaped.values_[i] = CopyOf(value, model_->context());
    }
  }
  return reshaped;
}

void Predictor::SetInput(const std::string& name, const void* data, int64_t size) {
  const size_t index = model_->IndexOf(name);
  NDArray& value = values_[index];
  // Other predictors share the stored array.
  const bool is_own = value && !value.IsSameMemory(model_->variables()[index].stored);
  const NDArray target = is_own ? value : NDArray(specs_[index], model_->context());
  CopyFromHost(target, data, size, name);
  value = target;
}

void Predictor::Forward() {
  for (size_t i = 0; i < values_.size(); ++i) {
    Require(static_cast<bool>(values_[i]), "'", model_->variables()[i].name,
            "' is not among the parameters, and MXPredSetInput has not set it");
  }
  outputs_.clear();
  const std::shared_ptr<const WatchedGraph> watched = watched_;
  const ModeScope inference({});
  outputs_ = watched ? watched->Call({values_, {}, model_->context()}) : model_->Run(values_);
}

void Predictor::Watch(Watcher watcher, bool shows_inputs) {
  watched_ = std::make_shared<const WatchedGraph>(model_->symbol().outputs(),
                                                  std::map<std::string, Context>(),
                                                  std::move(watcher), shows_inputs);
}

void Predictor::CheckOutput(int64_t index) const {
  RequireArgument(index < std::ssize(output_specs_), "there is no output ", index,
                  "; the model has ", output_specs_.size());
}

std::span<uint32_t> Predictor::OutputSizes(int64_t index) {
  CheckOutput(index);
  const Shape& inferred = output_specs_[index].shape;
  const std::vector<uint32_t> sizes =
      SizesToGive<uint32_t>(inferred.known() ? inferred : Output(index).shape());
  // The same sizes stay where they are, for a caller who asked before.
  if (sizes != output_sizes_[index]) output_sizes_[index] = sizes;
  return output_sizes_[index];
}

DType Predictor::OutputType(int64_t index) const {
  CheckOutput(index);
  const DType inferred = output_specs_[index].dtype;
  return inferred != DType::kUnknown ? inferred : Output(index).dtype();
}

NDArray Predictor::Output(int64_t index) const {
  CheckOutput(index);
  RequireArgument(!outputs_.empty(), "output ", index, " is not known before MXPredForward");
  return InStorage(outputs_[index], StorageType::kDense);
}

}  // namespace mxnet::c_api

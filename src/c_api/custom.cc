// Runs a client's callbacks as the operator Custom.
#include "mxnet/c_api/custom.h"

#include <algorithm>
#include <mutex>

#include "c_api/custom_properties.h"
#include "c_api/results.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "imperative/tape.h"

namespace mxnet::c_api {
namespace {

// The client's operator for inputs of one kind.
struct Instance {
  Context context;
  Specs inputs;
  Specs outputs;
  std::unique_ptr<CallbackList> callbacks;
};

class ClientOperator final : public CustomOperator,
                             public std::enable_shared_from_this<ClientOperator> {
 public:
  ClientOperator(CustomOpPropCreator creator, const std::string& op_type, const Attrs& params)
      : properties_(creator, op_type, params) {
    input_names = properties_.names().inputs;
    output_names = properties_.names().outputs;
    num_auxiliary_states = input_names.size() - properties_.num_arguments();
  }

  void InferShape(ShapeInference& shapes) const override { Infer(shapes); }
  void InferType(TypeInference& types) const override { Infer(types); }

  std::pair<StorageTypes, StorageTypes> InferStorage(const StorageTypes& inputs) const override {
    PerArray<StorageType> stypes = properties_.InferStorage(inputs);
    return {std::move(stypes.inputs), std::move(stypes.outputs)};
  }

  StorageTypes InferGradientStorage(const StorageTypes& inputs) const override {
    const StorageTypes dense(output_names.size(), StorageType::kDense);
    StorageTypes grads =
        properties_.InferGradientStorage(dense, properties_.InferStorage(inputs)).input_grads;
    grads.resize(inputs.size(), StorageType::kDense);
    return grads;
  }

  NDArrays Run(std::span<const NDArray> inputs) const override;

  const CustomProperties& properties() const { return properties_; }

  // An instance may carry state from its forward to its backward, and from call to call. So it
  // serves one call at a time, and the next call with such inputs gets it again.
  Instance Borrow(Context context, const Specs& inputs) const {
    Instance idle = ExchangeIdle({});
    if (idle.callbacks != nullptr && idle.context == context && idle.inputs == inputs) return idle;
    return {context, inputs, OutputsFor(inputs), properties_.CreateInstance(context, inputs)};
  }

  // The result is deleted by the caller, since no callback may run under the lock.
  Instance ExchangeIdle(Instance instance) const {
    const std::scoped_lock lock(mutex_);
    return std::exchange(idle_, std::move(instance));
  }

 private:
  template <class Value>
  void Infer(Inference<Value>& values) const {
    std::vector<Value> given(values.num_inputs());
    for (int i = 0; i < values.num_inputs(); ++i) given[i] = values.input(i);
    const PerArray<Value> inferred = properties_.Infer(std::move(given));
    for (int i = 0; i < values.num_inputs(); ++i) values.SetInput(i, inferred.inputs[i]);
    for (int i = 0; i < values.num_outputs(); ++i) values.SetOutput(i, inferred.outputs[i]);
  }

  Specs OutputsFor(const Specs& inputs) const {
    PerArray<Shape> shapes;
    PerArray<DType> dtypes;
    for (const ArraySpec& input : inputs) {
      shapes.inputs.push_back(input.shape);
      dtypes.inputs.push_back(input.dtype);
    }
    shapes = properties_.Infer(std::move(shapes.inputs));
    dtypes = properties_.Infer(std::move(dtypes.inputs));
    const StorageTypes stypes = InferStorage(StorageOf(inputs)).second;

    const std::string& op_type = properties_.op_type();
    for (size_t i = 0; i < inputs.size(); ++i) {
      Require(shapes.inputs[i].Merge(inputs[i].shape), op_type, ": ", input_names[i], " has shape ",
              inputs[i].shape, "; expected ", shapes.inputs[i]);
      Require(dtypes.inputs[i] == inputs[i].dtype || dtypes.inputs[i] == DType::kUnknown, op_type,
              ": ", input_names[i], " is ", inputs[i].dtype, "; expected ", dtypes.inputs[i]);
    }
    Specs outputs;
    for (size_t i = 0; i < output_names.size(); ++i) {
      const Shape& shape = shapes.outputs[i];
      Require(shape.known(), op_type, ": InferShape gave no whole shape for ", output_names[i]);
      const DType dtype = dtypes.outputs[i];
      outputs.push_back({.shape = shape,
                         .dtype = dtype == DType::kUnknown ? DType::kFloat32 : dtype,
                         .stype = stypes[i]});
    }
    return outputs;
  }

  const CustomProperties properties_;
  mutable std::mutex mutex_;
  mutable Instance idle_;  // After the properties, so that it is deleted before them.
};

NDArray Zeros(const ArraySpec& spec, Context context) {
  return spec.is_sparse() ? NDArray(spec, context) : Filled(spec, context, 0);
}

// The arrays that one callback gets.
class Operands {
 public:
  void Add(CustomOpTag role, std::span<const NDArray> arrays) {
    arrays_.insert(arrays_.end(), arrays.begin(), arrays.end());
    tags_.resize(arrays_.size(), role);
  }

  void PassTo(const CallbackList& callbacks, CustomOpCallbacks index, std::string_view name,
              const std::vector<int>& requests) {
    callbacks.Expect(callbacks.Has(index), name, "is missing");  // While the handles are ours.
    HandleList handles(arrays_, HandleList::Missing::kNone);
    callbacks.Call<CustomOpFBFunc>(index, name, handles.size(), handles.Give(), tags_.data(),
                                   requests.data(), ThreadMode().is_training);
  }

 private:
  std::vector<NDArray> arrays_;
  std::vector<int> tags_;
};

// Holds an instance from its forward pass until the tape lets go of it.
class ClientCall final : public TapeFunction {
 public:
  ClientCall(std::shared_ptr<const ClientOperator> owner, std::span<const NDArray> inputs)
      : owner_(std::move(owner)),
        instance_(
            owner_->Borrow(inputs.empty() ? Context() : inputs[0].context(), SpecsOf(inputs))),
        arguments_(Detached(inputs.first(properties().num_arguments()))),
        states_(Detached(inputs.subspan(arguments_.size()))) {}
  ClientCall(const ClientCall&) = delete;
  ClientCall& operator=(const ClientCall&) = delete;
  ~ClientCall() override { owner_->ExchangeIdle(std::move(instance_)); }

  NDArrays Forward() {
    const ModeScope unrecorded({false, ThreadMode().is_training});
    NDArrays outputs;
    for (const ArraySpec& spec : instance_.outputs) outputs.push_back(Zeros(spec, context()));
    Operands operands;
    operands.Add(kCustomOpInData, arguments_);
    operands.Add(kCustomOpOutData, outputs);
    operands.Add(kCustomOpAux, states_);
    operands.PassTo(*instance_.callbacks, kCustomOpForward, "Forward",
                    std::vector<int>(outputs.size(), 1));
    arguments_ = OnlyNeeded(kCustomOpInData, arguments_);
    outputs_ = OnlyNeeded(kCustomOpOutData, outputs);
    return outputs;
  }

  NDArrays Backward(const BackwardRequest& request) override {
    Require(!ThreadMode().is_recording, "the custom operator ", properties().op_type(),
            " has only a first order");
    StorageTypes arriving;
    for (const NDArray& grad : request.output_grads) {
      arriving.push_back(grad ? grad.stype() : StorageType::kDense);
    }
    const GradientStorage storage = properties().InferGradientStorage(
        arriving, {StorageOf(instance_.inputs), StorageOf(instance_.outputs)});

    NDArrays output_grads;
    output_grads.resize(arriving.size());
    for (size_t i = 0; i < arriving.size(); ++i) {
      if (!properties().IsNeeded(kCustomOpOutGrad, i)) continue;
      const ArraySpec spec = instance_.outputs[i].As(storage.output_grads[i]);
      // Copies, because the tape shares gradients and a callback may change them in place.
      const NDArray& grad = request.output_grads[i];
      output_grads[i] = grad ? CopyInto(grad, NDArray(spec, context())) : Zeros(spec, context());
    }
    NDArrays grads;
    std::vector<int> requests;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      grads.push_back(Zeros(instance_.inputs[i].As(storage.input_grads[i]), context()));
      requests.push_back(request.needs[i] ? 1 : 0);
    }

    Operands operands;
    operands.Add(kCustomOpOutGrad, output_grads);
    operands.Add(kCustomOpInData, arguments_);
    operands.Add(kCustomOpOutData, outputs_);
    operands.Add(kCustomOpInGrad, grads);
    operands.Add(kCustomOpAux, states_);
    operands.PassTo(*instance_.callbacks, kCustomOpBackward, "Backward", requests);
    grads.resize(instance_.inputs.size());
    return grads;
  }

 private:
  const CustomProperties& properties() const { return owner_->properties(); }
  Context context() const { return instance_.context; }

  NDArrays OnlyNeeded(CustomOpTag role, NDArrays arrays) const {
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (!properties().IsNeeded(role, i)) arrays[i] = {};
    }
    return arrays;
  }

  const std::shared_ptr<const ClientOperator> owner_;
  Instance instance_;
  NDArrays arguments_;
  NDArrays states_;
  NDArrays outputs_;
};

NDArrays ClientOperator::Run(std::span<const NDArray> inputs) const {
  auto call = std::make_unique<ClientCall>(shared_from_this(), inputs);
  NDArrays outputs = call->Forward();
  if (ShouldRecord(inputs)) Record(std::move(call), inputs, outputs);
  return outputs;
}

}  // namespace
}  // namespace mxnet::c_api

int MXCustomOpRegister(const char* op_type, CustomOpPropCreator creator) {
  using namespace mxnet;
  return c_api::Guard([&] {
    MXNET_NOT_NULL(op_type, creator);
    RegisterCustomOperator(op_type, [creator](const std::string& name, const Attrs& params) {
      return std::make_shared<const c_api::ClientOperator>(creator, name, params);
    });
  });
}

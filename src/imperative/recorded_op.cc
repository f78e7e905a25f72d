#include "imperative/recorded_op.h"

#include "imperative/eager_builder.h"
#include "imperative/mode.h"
#include "imperative/tape.h"

namespace mxnet {
namespace {

NDArrays Kept(std::span<const NDArray> arrays, Slots slots) {
  NDArrays kept;
  for (int i = 0; i < std::ssize(arrays); ++i) {
    kept.push_back(slots.contains(i) ? arrays[i].Detached() : NDArray());
  }
  return kept;
}

class RecordedOp final : public TapeFunction {
 public:
  RecordedOp(OpAttrsPtr attrs, std::span<const NDArray> inputs, std::span<const NDArray> outputs)
      : attrs_(std::move(attrs)),
        input_specs_(SpecsOf(inputs)),
        inputs_(Kept(inputs, SavesOf(*attrs_).inputs)),
        outputs_(Kept(outputs, SavesOf(*attrs_).outputs)),
        is_train_(ThreadMode().is_training) {}

  NDArrays Backward(const BackwardRequest& request) override {
    const TapeNode& node = *request.node;
    EagerBuilder builder(node.contexts[0]);
    Values inputs;
    Values outputs;
    Values grads;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      inputs.push_back(builder.Add(Reattached(inputs_[i], node.inputs[i])));
    }
    for (int i = 0; i < std::ssize(outputs_); ++i) {
      outputs.push_back(builder.Add(Reattached(outputs_[i], {request.node, i})));
      grads.push_back(builder.Add(request.output_grads[i]));
    }
    // The rule's operators run in the mode of the call that they differentiate.
    const ModeScope mode({ThreadMode().is_recording, is_train_});
    const Values results =
        GradientCall::Differentiate(builder, {{*attrs_}, input_specs_, node.outputs},
                                    {inputs, outputs, grads, request.needs, is_train_});
    NDArrays input_grads;
    for (const Value result : results) input_grads.push_back(builder.ArrayOf(result));
    return input_grads;
  }

 private:
  OpAttrsPtr attrs_;
  Specs input_specs_;
  NDArrays inputs_;
  NDArrays outputs_;
  bool is_train_;
};

}  // namespace

void RecordOp(const OpAttrsPtr& attrs, std::span<const NDArray> inputs,
              std::span<NDArray> outputs) {
  std::unique_ptr<TapeFunction> function;
  if (!attrs->op().stops_gradient) function = std::make_unique<RecordedOp>(attrs, inputs, outputs);
  Record(std::move(function), inputs, outputs);
  outputs[0].tape().node->op = attrs;
}

}  // namespace mxnet

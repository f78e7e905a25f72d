// A pass of a recurrent network, and its gradient, on cuDNN.
//
// A call's workspace is sized before cuDNN can be asked how much it keeps for the gradient. If that
// does not fit, nothing is kept, and the gradient runs the pass again.
#include "kernel/cuda/device/rnn.cuh"

#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/libraries/alignment.h"
#include "kernel/cuda/libraries/rnn_plan.h"
#include "kernel/cuda/memory.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

void Reverse(const Tensor& like, const void* source, void* target) {
  const int64_t steps = like.shape[0];
  Launch("rnn.cuh", Instance("ReverseSteps", WordName(ElementSize(like.dtype))),
         GridFor(like.size()), ReverseStepsArgs{source, target, steps, like.size() / steps});
}

// What the calls of cuDNN for one pass share.
class Pass {
 public:
  explicit Pass(const RnnCall& call)
      : call_(call),
        plan_(RnnPlan::For(call.pass, call.inputs.sequence.dtype)),
        lengths_(
            Uploaded(std::vector<int32_t>(call.pass.batch, static_cast<int32_t>(call.pass.steps)))),
        weights_(plan_->Pack({call.weights.input.array.tensor().address,
                              call.weights.state.array.tensor().address,
                              call.weights.input_bias.address, call.weights.state_bias.address})),
        input_(ToRead(call.inputs.sequence)),
        state_(ToRead(call.inputs.state)),
        cell_(ToRead(call.inputs.cell)) {}

  void Run() {
    const RnnActivations& results = call_.outputs;
    void* output = ToWrite(results.sequence);
    void* state = ToWrite(results.state);
    void* cell = ToWrite(results.cell);
    Forward(output, state, cell, keeps_reserve() ? call_.workspace.address : nullptr);
    Deliver(output, results.sequence);
    Deliver(state, results.state);
    Deliver(cell, results.cell);
  }

  void Differentiate(const RnnActivations& output_grads, const RnnActivations& input_grads,
                     const RnnWeightGradients& weight_grads) {
    // cuDNN changes the reserve, and a gradient may be asked for again.
    void* reserve = Room(plan_->reserve_bytes());
    void* output = nullptr;
    if (keeps_reserve()) {
      gpu::Copy(call_.workspace.address, reserve, plan_->reserve_bytes());
      output = ToRead(call_.outputs.sequence);
    } else {
      output = Room(call_.outputs.sequence.bytes());
      Forward(output, nullptr, nullptr, reserve);
    }

    const bool wants_input = input_grads.sequence.size() > 0;
    void* input_grad =
        wants_input ? ToWrite(input_grads.sequence) : Room(call_.inputs.sequence.bytes());
    const int64_t bytes = plan_->workspace_bytes(CUDNN_FWD_MODE_TRAINING);
    void* workspace = Room(bytes);
    void* state_grad = ToWrite(input_grads.state);
    void* cell_grad = ToWrite(input_grads.cell);
    Check(cudnnRNNBackwardData_v8(
              Cudnn(), plan_->network(), lengths_.data<int32_t>(), plan_->output(), output,
              ToRead(output_grads.sequence), plan_->input(), input_grad, plan_->state(), state_,
              ToRead(output_grads.state), state_grad, plan_->state(), cell_,
              ToRead(output_grads.cell), cell_grad, plan_->weight_bytes(), weights_.data(), bytes,
              workspace, plan_->reserve_bytes(), reserve),
          "cudnnRNNBackwardData_v8");
    if (wants_input) Deliver(input_grad, input_grads.sequence);
    Deliver(state_grad, input_grads.state);
    Deliver(cell_grad, input_grads.cell);

    // The weights are done with, so their room takes the gradients, which cuDNN can only add.
    gpu::Zero(weights_.data(), plan_->weight_bytes());
    Check(cudnnRNNBackwardWeights_v8(Cudnn(), plan_->network(), CUDNN_WGRAD_MODE_ADD,
                                     lengths_.data<int32_t>(), plan_->input(), input_,
                                     plan_->state(), state_, plan_->output(), output,
                                     plan_->weight_bytes(), weights_.data(), bytes, workspace,
                                     plan_->reserve_bytes(), reserve),
          "cudnnRNNBackwardWeights_v8");
    plan_->Unpack(weights_, {weight_grads.input.address, weight_grads.state.address,
                             weight_grads.input_bias.address, weight_grads.state_bias.address});
    KeepUntilDone(plan_);
  }

 private:
  bool keeps_reserve() const {
    return call_.workspace.address != nullptr && call_.workspace.bytes() >= plan_->reserve_bytes();
  }

  void* Room(int64_t bytes) { return rooms_.emplace_back(Workspace(bytes)).data(); }

  // These three give arrays as cuDNN needs them, and take them back: aligned, which one layer's
  // slice of the states may not be, and with the steps in the order in which it goes through them.
  void* ToWrite(const Tensor& array) {
    return IsReversed(array) || !AreAligned({array.address}) ? Room(array.bytes()) : array.address;
  }
  void* ToRead(const Tensor& array) {
    void* given = ToWrite(array);
    Move(array, array.address, given);
    return given;
  }
  void Deliver(const void* given, const Tensor& array) const { Move(array, given, array.address); }

  bool IsReversed(const Tensor& array) const {
    return call_.pass.reverse && array.shape.rank() == 3;
  }
  void Move(const Tensor& like, const void* source, void* target) const {
    if (IsReversed(like)) {
      Reverse(like, source, target);
    } else if (source != target) {
      gpu::Copy(source, target, like.bytes());
    }
  }

  // Any of the last three may be null.
  void Forward(void* output, void* state, void* cell, void* reserve) {
    const auto mode = reserve != nullptr ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE;
    const int64_t bytes = plan_->workspace_bytes(mode);
    const storage::Buffer workspace = Workspace(bytes);
    Check(
        cudnnRNNForward(Cudnn(), plan_->network(), mode, lengths_.data<int32_t>(), plan_->input(),
                        input_, plan_->output(), output, plan_->state(), state_, state,
                        plan_->state(), cell_, cell, plan_->weight_bytes(), weights_.data(), bytes,
                        workspace.data(), reserve != nullptr ? plan_->reserve_bytes() : 0, reserve),
        "cudnnRNNForward");
    KeepUntilDone(plan_);
  }

  const RnnCall& call_;
  std::shared_ptr<const RnnPlan> plan_;
  std::vector<storage::Buffer> rooms_;
  storage::Buffer lengths_;
  storage::Buffer weights_;
  void* input_;
  void* state_;
  void* cell_;
};

void RunPass(const RnnCall& call, Scratch /*scratch*/) { Pass(call).Run(); }

void Differentiate(const RnnCall& call, const RnnActivations& output_grads,
                   const RnnActivations& input_grads, const RnnWeightGradients& weight_grads,
                   Scratch /*scratch*/) {
  Pass(call).Differentiate(output_grads, input_grads, weight_grads);
}

const Counterpart kPass(GpuRnn, RunPass);
const Counterpart kGradient(GpuRnnGradient, Differentiate);

}  // namespace
}  // namespace mxnet::cuda

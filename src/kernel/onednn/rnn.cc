// oneDNN orders an LSTM's gates as MXNet does. Its linear-before-reset GRU has MXNet's formula, but
// the update gate comes before the reset gate, and a fourth bias goes inside the reset.
#include "kernel/onednn/rnn.h"

#include <algorithm>

#include "kernel/cpu/convert.h"
#include "kernel/onednn/packed_weights.h"
#include "kernel/onednn/primitive.h"

namespace mxnet::onednn {
namespace {

int64_t BiasCount(RnnMode mode) { return mode == RnnMode::kGru ? 4 : GateCount(mode); }

Desc Matrix(const RnnPass& pass, int64_t columns) {
  return {{1, 1, columns, GateCount(pass.mode), pass.state_size},
          dnnl::memory::data_type::f32,
          dnnl::memory::format_tag::ldgoi};
}

// One pass's operands as we hold them. Their gradients are held alike.
struct Operands {
  explicit Operands(const RnnPass& pass)
      : input(Dense({pass.steps, pass.batch, pass.input_size})),
        output(Dense({pass.steps, pass.batch, pass.state_size})),
        state(Dense({1, 1, pass.batch, pass.state_size})),
        cell(pass.mode == RnnMode::kLstm ? state : Desc()),
        input_weight(Matrix(pass, pass.input_size)),
        state_weight(Matrix(pass, pass.state_size)),
        any_input_weight(AnyLayout(input_weight.get_dims())),
        any_state_weight(AnyLayout(state_weight.get_dims())),
        bias(Dense({1, 1, BiasCount(pass.mode), pass.state_size})) {}

  Desc input;
  Desc output;
  Desc state;
  Desc cell;
  Desc input_weight;
  Desc state_weight;
  Desc any_input_weight;
  Desc any_state_weight;
  Desc bias;
};

dnnl::algorithm CellOf(const RnnPass& pass) {
  if (pass.mode == RnnMode::kLstm) return dnnl::algorithm::vanilla_lstm;
  return pass.mode == RnnMode::kGru ? dnnl::algorithm::lbr_gru : dnnl::algorithm::vanilla_rnn;
}

dnnl::algorithm ActivationOf(const RnnPass& pass) {
  return pass.mode == RnnMode::kRelu ? dnnl::algorithm::eltwise_relu
                                     : dnnl::algorithm::eltwise_tanh;
}

dnnl::rnn_direction DirectionOf(const RnnPass& pass) {
  return pass.reverse ? dnnl::rnn_direction::unidirectional_right2left
                      : dnnl::rnn_direction::unidirectional_left2right;
}

// Only the base class serves every kind of cell, and lets gradients overwrite instead of adding.
struct Descriptor : dnnl::rnn_primitive_desc_base {
  Descriptor(const RnnPass& pass, const Operands& the, dnnl::prop_kind kind)
      : rnn_base(Engine(), CellOf(pass), kind, ActivationOf(pass), DirectionOf(pass), the.input,
                 the.state, &the.cell, nullptr, the.any_input_weight, the.any_state_weight, nullptr,
                 nullptr, the.bias, the.output, the.state, &the.cell, dnnl::rnn_flags::undef, 0, 0,
                 Attributes(), false) {}

  Descriptor(const RnnPass& pass, const Operands& the, const Descriptor& forward)
      : rnn_base(Engine(), CellOf(pass), dnnl::prop_kind::backward, ActivationOf(pass),
                 DirectionOf(pass), the.input, the.state, &the.cell, nullptr, the.any_input_weight,
                 the.any_state_weight, nullptr, nullptr, the.bias, the.output, the.state, &the.cell,
                 the.input, the.state, &the.cell, nullptr, the.any_input_weight,
                 the.any_state_weight, nullptr, nullptr, the.bias, the.output, the.state, &the.cell,
                 dnnl::rnn_flags::diff_weights_overwrite, 0, 0, forward, Attributes(), false) {}
};

Desc CheckedWorkspace(const Descriptor& descriptor, const RnnCall& call) {
  const Desc workspace = descriptor.workspace_desc();
  const auto bytes = static_cast<int64_t>(workspace.get_size());
  Require(bytes <= call.workspace.bytes(), "oneDNN wants a workspace of ", bytes,
          " bytes, but had asked for ", call.workspace.bytes());
  return workspace;
}

Primitive MakeForward(const RnnCall& call) {
  const Operands the(call.pass);
  const bool keeps = call.workspace.address != nullptr;
  const Descriptor descriptor(
      call.pass, the,
      keeps ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference);
  return {descriptor,
          {{DNNL_ARG_WEIGHTS_LAYER, the.input_weight},
           {DNNL_ARG_WEIGHTS_ITER, the.state_weight},
           {DNNL_ARG_BIAS, the.bias},
           {DNNL_ARG_SRC_LAYER, the.input},
           {DNNL_ARG_SRC_ITER, the.state},
           {DNNL_ARG_SRC_ITER_C, the.cell}},
          {{DNNL_ARG_DST_LAYER, the.output},
           {DNNL_ARG_DST_ITER, the.state},
           {DNNL_ARG_DST_ITER_C, the.cell},
           {DNNL_ARG_WORKSPACE, keeps ? CheckedWorkspace(descriptor, call) : Desc()}}};
}

Primitive MakeBackward(const RnnCall& call) {
  const Operands the(call.pass);
  const Descriptor descriptor(call.pass, the,
                              Descriptor(call.pass, the, dnnl::prop_kind::forward_training));
  return {descriptor,
          {{DNNL_ARG_WEIGHTS_LAYER, the.input_weight},
           {DNNL_ARG_WEIGHTS_ITER, the.state_weight},
           {DNNL_ARG_BIAS, the.bias},
           {DNNL_ARG_SRC_LAYER, the.input},
           {DNNL_ARG_SRC_ITER, the.state},
           {DNNL_ARG_SRC_ITER_C, the.cell},
           {DNNL_ARG_DST_LAYER, the.output},
           {DNNL_ARG_DST_ITER, the.state},
           {DNNL_ARG_DST_ITER_C, the.cell},
           {DNNL_ARG_WORKSPACE, CheckedWorkspace(descriptor, call)},
           {DNNL_ARG_DIFF_DST_LAYER, the.output},
           {DNNL_ARG_DIFF_DST_ITER, the.state},
           {DNNL_ARG_DIFF_DST_ITER_C, the.cell}},
          {{DNNL_ARG_DIFF_WEIGHTS_LAYER, the.input_weight},
           {DNNL_ARG_DIFF_WEIGHTS_ITER, the.state_weight},
           {DNNL_ARG_DIFF_BIAS, the.bias},
           {DNNL_ARG_DIFF_SRC_LAYER, the.input},
           {DNNL_ARG_DIFF_SRC_ITER, the.state},
           {DNNL_ARG_DIFF_SRC_ITER_C, the.cell}}};
}

void Run(std::string_view kind, Primitive (*make)(const RnnCall&), const RnnCall& call,
         std::initializer_list<Operand> operands, Scratch scratch) {
  const RnnPass& pass = call.pass;
  CacheKey key;
  key << kind << pass.mode << pass.reverse << pass.steps << pass.batch << pass.input_size
      << pass.state_size << (call.workspace.address != nullptr);
  Require(CachedPrimitive(std::move(key), [&] { return make(call); })->Run(operands, scratch),
          "oneDNN cannot run this call; set MXNET_MKLDNN_ENABLED=0");
}

// Goes between the two orders of a GRU's gates, in a matrix or a bias of three.
void SwapGates(const Tensor& gates) {
  auto* first = gates.data<float>();
  const int64_t size = gates.size() / 3;
  std::swap_ranges(first, first + size, first + size);
}

// The weights and the bias as oneDNN takes them.
class Prepared {
 public:
  Prepared(const RnnCall& call, Scratch scratch)
      : input_(call.weights.input),
        state_(call.weights.state),
        room_(scratch.Take<float>(BiasCount(call.pass.mode) * call.pass.state_size)),
        bias_{room_.data(), call.weights.input_bias.shape, DType::kFloat32} {
    cpu::Copy(call.weights.input_bias, bias_);
    const bool is_gru = call.pass.mode == RnnMode::kGru;
    const int64_t size = call.pass.state_size;
    const auto* state_bias = call.weights.state_bias.data<float>();
    auto* sum = bias_.data<float>();
    for (int64_t i = 0; i < (is_gru ? 2 * size : bias_.size()); ++i) sum[i] += state_bias[i];
    if (!is_gru) return;
    std::copy_n(state_bias + (2 * size), size, sum + (3 * size));
    SwapGates(bias_);
    Swap(call.weights.input, Matrix(call.pass, call.pass.input_size), input_, scratch);
    Swap(call.weights.state, Matrix(call.pass, size), state_, scratch);
  }

  Operand input() const { return input_; }
  Operand state() const { return state_; }
  Operand bias() const { return bias_; }

 private:
  // The packed copy is still filed under the weight itself: only a GRU has three gates.
  void Swap(Weight weight, const Desc& held, Operand& operand, Scratch scratch) {
    const auto swap = [&] {
      auto copy = std::make_shared<const storage::Buffer>(scratch.Take(weight.array.bytes()));
      const Tensor gates = {copy->data(), weight.array.shape(), DType::kFloat32};
      cpu::Copy(weight.array.tensor(), gates);
      SwapGates(gates);
      return copy;
    };
    copies_.push_back(weight.is_cacheable() ? PackedWeight(weight.array, held, held, swap)
                                            : swap());
    operand.address = copies_.back()->data();
  }

  Operand input_;
  Operand state_;
  storage::Buffer room_;
  Tensor bias_;
  std::vector<PackedCopy> copies_;
};

}  // namespace

int64_t RnnWorkspaceBytes(const RnnPass& pass) {
  try {
    const Descriptor descriptor(pass, Operands(pass), dnnl::prop_kind::forward_training);
    return static_cast<int64_t>(descriptor.workspace_desc().get_size());
  } catch (const dnnl::error& error) {
    Fail(error.what());
  }
}

void Rnn(const RnnCall& call, Scratch scratch) {
  const Prepared weights(call, scratch);
  Run("rnn", MakeForward, call,
      {weights.input(), weights.state(), weights.bias(), call.inputs.sequence, call.inputs.state,
       call.inputs.cell, call.outputs.sequence, call.outputs.state, call.outputs.cell,
       call.workspace},
      scratch);
}

void RnnGradient(const RnnCall& call, const RnnActivations& output_grads,
                 const RnnActivations& input_grads, const RnnWeightGradients& weight_grads,
                 Scratch scratch) {
  const Prepared weights(call, scratch);
  const int64_t size = call.pass.state_size;
  const storage::Buffer room = scratch.Take<float>(BiasCount(call.pass.mode) * size);
  const Tensor bias_grad = {room.data(), weight_grads.input_bias.shape, DType::kFloat32};
  Run("rnn gradient", MakeBackward, call,
      {weights.input(), weights.state(), weights.bias(), call.inputs.sequence, call.inputs.state,
       call.inputs.cell, call.outputs.sequence, call.outputs.state, call.outputs.cell,
       call.workspace, output_grads.sequence, output_grads.state, output_grads.cell,
       weight_grads.input, weight_grads.state, bias_grad, input_grads.sequence, input_grads.state,
       input_grads.cell},
      scratch);
  const bool is_gru = call.pass.mode == RnnMode::kGru;
  if (is_gru) {
    for (const Tensor& grad : {weight_grads.input, weight_grads.state, bias_grad}) SwapGates(grad);
  }
  cpu::Copy(bias_grad, weight_grads.input_bias);
  cpu::Copy(bias_grad, weight_grads.state_bias);
  if (is_gru) {
    std::copy_n(bias_grad.data<float>() + (3 * size), size,
                weight_grads.state_bias.data<float>() + (2 * size));
  }
}

}  // namespace mxnet::onednn

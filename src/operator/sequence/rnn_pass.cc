// The fused pass that RNN uses where it can, and its gradient. Both take a pass's operands first.
#include "operator/sequence/rnn_pass.h"

#include "kernel/cpu/tiled/lstm.h"
#include "kernel/on_device.h"
#include "operator/pullback.h"
#include "operator/registry.h"
#include "operator/sequence/rnn_steps.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

// A pass and its gradient must use the same one, because each has its own workspace. A GPU has
// only cuDNN, which stands in for the others there.
enum class BackEnd : uint8_t { kTiled, kOneDnn, kCudnn };

constexpr RnnKernels kTiledKernels = {tiled::LstmWorkspaceBytes, tiled::Lstm, tiled::LstmGradient};
constexpr RnnKernels kGpuKernels = {
    .forward = [](const RnnCall& call, Scratch scratch) { OnDevice<GpuRnn>(call, scratch); },
    .gradient =
        [](const RnnCall& call, const RnnActivations& output_grads,
           const RnnActivations& input_grads, const RnnWeightGradients& weight_grads,
           Scratch scratch) {
          OnDevice<GpuRnnGradient>(call, output_grads, input_grads, weight_grads, scratch);
        }};

// A count of values that should hold what cuDNN keeps for the gradient.
int64_t GpuRnnWorkspaceSize(const RnnPass& pass) {
  constexpr int64_t kForAlignment = 2048;
  // For each unit at each step: the two terms of every gate, the state and the cell.
  const int64_t per_unit = (2 * GateCount(pass.mode)) + 2;
  return SizeSum(SizeProduct(pass.steps * pass.batch, per_unit * pass.state_size), kForAlignment);
}

struct PassParams {
  BackEnd back_end;
  RnnMode mode;
  bool reverse;
  bool workspace;
  bool allow_tf32;  // Not read from the settings, which may change between a pass and its gradient.

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Choice("back_end", &PassParams::back_end, {"tiled", "onednn", "cudnn"}, nullptr,
                  "Whose kernels to run. A GPU always runs cuDNN's.");
    fields.Choice("mode", &PassParams::mode, {"rnn_relu", "rnn_tanh", "lstm", "gru"}, nullptr,
                  "The kind of cell.");
    fields.Optional("reverse", &PassParams::reverse, "False", "Start from the last step.");
    fields.Optional(
        "workspace", &PassParams::workspace, "False",
        "Whether the pass leaves a workspace. Without one, the gradient runs it again.");
    fields.Optional("allow_tf32", &PassParams::allow_tf32, "False",
                    "Whether a GPU may round float32 factors to 10 bits.");
  }

  void Check() const {
    Require(back_end != BackEnd::kTiled || mode == RnnMode::kLstm,
            "the tiled kernels have only mode 'lstm'");
    Require(back_end != BackEnd::kOneDnn || OneDnnRnnKernels().forward != nullptr,
            "this build does not have oneDNN");
  }

  const RnnKernels& own_kernels() const {
    if (back_end == BackEnd::kCudnn) return kGpuKernels;
    return back_end == BackEnd::kTiled ? kTiledKernels : OneDnnRnnKernels();
  }
  // For a running call.
  const RnnKernels& kernels() const { return IsOnGpu() ? kGpuKernels : own_kernels(); }
  // cuDNN's workspace has the dtype of the data, on which its bytes depend. The others are bytes.
  Shape WorkspaceShape(const RnnPass& pass) const {
    return {back_end == BackEnd::kCudnn ? GpuRnnWorkspaceSize(pass)
                                        : own_kernels().workspace_bytes(pass)};
  }
  DType WorkspaceType(DType data) const {
    return back_end == BackEnd::kCudnn ? data : DType::kUint8;
  }
  int operands() const { return mode == RnnMode::kLstm ? kRnnCell + 1 : kRnnCell; }
  // The output and the last states.
  int results() const { return mode == RnnMode::kLstm ? 3 : 2; }
  int outputs() const { return results() + (workspace ? 1 : 0); }

  RnnPass PassOf(const Shape& data, const Shape& state) const {
    return {mode, reverse, data[0], data[1], data[2], state[1], allow_tf32};
  }
};

// After the operands come the gradients of the results and then, with a workspace, every output.
struct GradientParams : PassParams {
  int64_t num_args;
  bool skips_data;

  static void Declare(Fields<GradientParams>& fields) {
    PassParams::Declare(fields);
    fields.Required("num_args", &GradientParams::num_args, "The number of inputs.");
    fields.Optional("skips_data", &GradientParams::skips_data, "False",
                    "Give an empty array in place of the gradient of the data.");
  }

  void Check() const {
    PassParams::Check();
    Require(!skips_data || back_end == BackEnd::kTiled, "only the tiled kernels have skips_data");
    const int expected = operands() + results() + (workspace ? outputs() : 0);
    Require(num_args == expected, "got ", num_args, " inputs; expected ", expected);
  }
};

// Checks the operands. Returns the shapes of the pass's outputs, or none while they are unknown.
std::vector<Shape> OutputShapes(ShapeInference& shapes, const PassParams& params) {
  shapes.SetInput(kRnnData, Shape::OfRank(3));
  const Shape& data = shapes.input(kRnnData);
  shapes.SetInput(kRnnState, {data[1], kUnknownDim});
  const Shape& state = shapes.input(kRnnState);
  if (!data.known() || !state.known()) return {};
  Require(data.size() > 0 && state.size() > 0, "data has shape ", data, " and state has shape ",
          state, "; expected neither to be empty");
  const int64_t rows = SizeProduct(GateCount(params.mode), state[1]);
  shapes.SetInput(kRnnInputWeight, {rows, data[2]});
  shapes.SetInput(kRnnStateWeight, {rows, state[1]});
  shapes.SetInput(kRnnInputBias, {rows});
  shapes.SetInput(kRnnStateBias, {rows});
  if (params.mode == RnnMode::kLstm) shapes.SetInput(kRnnCell, state);
  std::vector<Shape> outputs(params.results(), state);
  outputs[0] = WithSize(data, 2, state[1]);
  if (!params.workspace) return outputs;
  // The back ends multiply these sizes unchecked. This throws if no such array can exist.
  for (const Shape& shape : {data, outputs[0], Shape{rows, data[2]}, Shape{rows, state[1]}}) {
    ArraySpec{shape, DType::kFloat32}.bytes();
  }
  outputs.push_back(params.WorkspaceShape(params.PassOf(data, state)));
  return outputs;
}

void InferPass(ShapeInference& shapes) {
  int output = 0;
  for (const Shape& shape : OutputShapes(shapes, shapes.params<PassParams>())) {
    shapes.SetOutput(output++, shape);
  }
}

void InferGradient(ShapeInference& shapes) {
  const auto& params = shapes.params<GradientParams>();
  const std::vector<Shape> outputs = OutputShapes(shapes, params);
  if (outputs.empty()) return;
  shapes.SetOutput(kRnnData, params.skips_data ? Shape{0} : shapes.input(kRnnData));
  int input = kRnnData + 1;
  for (; input < params.operands(); ++input) shapes.SetOutput(input, shapes.input(input));
  for (int i = 0; i < params.results(); ++i) shapes.SetInput(input++, outputs[i]);
  for (int i = 0; input < shapes.num_inputs(); ++i) shapes.SetInput(input++, outputs[i]);
}

// On a CPU everything is float32, except a workspace at either of these places.
void InferTypes(TypeInference& types, const PassParams& params, int workspace_input,
                int workspace_output) {
  if (params.back_end == BackEnd::kCudnn) {
    SameFloatTypes(types);
    Require(types.output() != DType::kBFloat16,
            "got bfloat16; expected float16, float32 or float64");
    return;
  }
  for (int i = 0; i < types.num_inputs(); ++i) {
    types.SetInput(i, i == workspace_input ? DType::kUint8 : DType::kFloat32);
  }
  for (int i = 0; i < types.num_outputs(); ++i) {
    types.SetOutput(i, i == workspace_output ? DType::kUint8 : DType::kFloat32);
  }
}

// `states` starts with the state, and goes on with an LSTM's cell.
RnnActivations Activations(RnnMode mode, const NDArray& sequence, const NDArray* states) {
  return {sequence.tensor(), states[0].tensor(),
          mode == RnnMode::kLstm ? states[1].tensor() : Tensor()};
}

// `outputs` are those of the pass, or null if they are yet to be found room for.
RnnCall RnnCallOf(const KernelCallEx& call, const PassParams& params, const NDArray* outputs) {
  const auto inputs = call.inputs;
  const bool is_lasting = !call.is_train;  // In training, an optimizer is about to change them.
  return {params.PassOf(inputs[kRnnData].shape(), inputs[kRnnState].shape()),
          {{inputs[kRnnInputWeight], is_lasting},
           {inputs[kRnnStateWeight], is_lasting},
           inputs[kRnnInputBias].tensor(),
           inputs[kRnnStateBias].tensor()},
          Activations(params.mode, inputs[kRnnData], &inputs[kRnnState]),
          outputs != nullptr ? Activations(params.mode, outputs[0], outputs + 1) : RnnActivations(),
          params.workspace ? outputs[params.results()].tensor() : Tensor()};
}

void PassKernel(const KernelCallEx& call) {
  const auto& params = call.params<PassParams>();
  params.kernels().forward(RnnCallOf(call, params, call.outputs.data()), call.scratch);
}

void GradientKernel(const KernelCallEx& call) {
  const auto& params = call.params<GradientParams>();
  const NDArray* grads = &call.inputs[params.operands()];
  RnnCall pass = RnnCallOf(call, params, params.workspace ? grads + params.results() : nullptr);
  std::vector<storage::Buffer> rooms;
  if (!params.workspace) {
    const auto take = [&](const ArraySpec& spec) {
      return Tensor{rooms.emplace_back(call.scratch.Take(spec.bytes())).data(), spec.shape,
                    spec.dtype};
    };
    pass.outputs = {take(grads[0].spec()), take(grads[1].spec()), take(grads[1].spec())};
    pass.workspace =
        take({params.WorkspaceShape(pass.pass), params.WorkspaceType(grads[0].dtype())});
    params.kernels().forward(pass, call.scratch);
  }
  const auto outputs = call.outputs;
  params.kernels().gradient(pass, Activations(params.mode, grads[0], grads + 1),
                            Activations(params.mode, outputs[kRnnData], &outputs[kRnnState]),
                            {outputs[kRnnInputWeight].tensor(), outputs[kRnnStateWeight].tensor(),
                             outputs[kRnnInputBias].tensor(), outputs[kRnnStateBias].tensor()},
                            call.scratch);
}

void PassGradient(GradientCall& call) {
  const auto& params = call.params<PassParams>();
  Values inputs;
  for (int i = 0; i < params.operands(); ++i) inputs.push_back(call.input(i));
  for (int i = 0; i < params.results(); ++i) inputs.push_back(call.grad(i));
  for (int i = 0; i < params.outputs() && params.workspace; ++i) inputs.push_back(call.output(i));
  const bool skips_data = params.back_end == BackEnd::kTiled && !call.needs(kRnnData);
  Attrs attrs = call.attrs.text();
  attrs.emplace_back("skips_data", skips_data);
  const Values grads = CallAll("_rnn_pass_gradient", inputs, attrs);
  for (int i = skips_data ? 1 : 0; i < params.operands(); ++i) call.Set(i, grads[i]);
}

// Differentiates the unrolled pass twice. That starts from the operands, so it also accounts for
// what depends on them through the saved outputs.
void SecondGradient(GradientCall& call) {
  const auto& params = call.params<GradientParams>();
  const auto unroll = [&](const Values& operands) {
    return UnrollRnn(params.mode, params.reverse, operands);
  };
  const auto gradient = [&](const Values& inputs) {
    const Value* grads = inputs.begin() + params.operands();
    return Pullback(unroll, {inputs.begin(), grads}, {grads, inputs.end()});
  };
  Values inputs;
  for (int i = 0; i < params.operands() + params.results(); ++i) inputs.push_back(call.input(i));
  Values grads(params.operands());
  for (int i = params.skips_data ? 1 : 0; i < params.operands(); ++i) {
    if (call.has_grad(i)) grads[i] = call.grad(i);
  }
  int input = 0;
  for (const Value result : Pullback(gradient, inputs, grads)) call.Set(input++, result);
}

int64_t PassWork(const Signature& call) {
  constexpr int64_t kProductsPerOperation = 16;
  const int64_t weights =
      call.inputs[kRnnInputWeight].shape.size() + call.inputs[kRnnStateWeight].shape.size();
  return weights + (call.inputs[kRnnData].shape.Size(0, 2) * (weights / kProductsPerOperation));
}

// cuDNN copies the lengths from the host, so its calls are kept out of CUDA graphs as if they
// waited.
template <class Params>
constexpr GpuTraits kOnGpu = {.accepts =
                                  [](const Signature& call) {
                                    return FitsGpuRnn(call.params<Params>().PassOf(
                                        call.inputs[kRnnData].shape, call.inputs[kRnnState].shape));
                                  },
                              .waits = Always};

const OperatorFamily kFamily([] {
  Register<PassParams>("_rnn_pass", "One direction of one layer of RNN.")
      .Inputs({{"data", "The batch, of shape (time, batch, features)."},
               {"i2h_weight", "The matrix on the input."},
               {"h2h_weight", "The matrix on the state."},
               {"i2h_bias", "The bias of the input's term."},
               {"h2h_bias", "The bias of the state's term."},
               {"state", "The first state, of shape (batch, size)."},
               {"state_cell", "For an LSTM, the first cell."}},
              [](const OpAttrs& attrs) { return attrs.params<PassParams>().operands(); })
      .Outputs(
          {"output"}, [](const OpAttrs& attrs) { return attrs.params<PassParams>().results(); },
          [](const OpAttrs& attrs) { return attrs.params<PassParams>().outputs(); })
      .InferShape(InferPass)
      .InferType([](TypeInference& types) {
        const auto& params = types.params<PassParams>();
        InferTypes(types, params, -1, params.results());
      })
      .ComputeEx(Always, PassKernel)
      .Portable(kOnGpu<PassParams>)
      .ResourceRequest(NeedsScratch)
      .Work(PassWork)
      .Gradient(
          [](const OpAttrs& attrs) {
            return Saves{Slots::All(),
                         attrs.params<PassParams>().workspace ? Slots::All() : Slots()};
          },
          PassGradient);

  Register<GradientParams>("_rnn_pass_gradient", "The gradients of _rnn_pass for its inputs.")
      .VariadicInputs({"data", "Its inputs, the gradients of its results, and any saved outputs."})
      .Outputs({"output"}, nullptr,
               [](const OpAttrs& attrs) { return attrs.params<GradientParams>().operands(); })
      .InferShape(InferGradient)
      .InferType([](TypeInference& types) {
        const auto& params = types.params<GradientParams>();
        InferTypes(types, params, params.workspace ? types.num_inputs() - 1 : -1, -1);
      })
      .ComputeEx(Always, GradientKernel)
      .Portable(kOnGpu<GradientParams>)
      .ResourceRequest(NeedsScratch)
      .Work([](const Signature& call) { return 2 * PassWork(call); })
      .Gradient({.inputs = Slots::All()}, SecondGradient);
});

}  // namespace

RnnKernels& OneDnnRnnKernels() {
  static RnnKernels kernels;
  return kernels;
}

}  // namespace mxnet

// The RNN operator, as a composition of passes: one for each direction of each layer.
#include <algorithm>
#include <climits>
#include <vector>

#include "base/settings.h"
#include "kernel/cpu/tiled/convolution.h"
#include "operator/registry.h"
#include "operator/sequence/lengths.h"
#include "operator/sequence/rnn_pass.h"
#include "operator/sequence/rnn_steps.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

struct RnnParams {
  int64_t state_size;
  int64_t num_layers;
  bool bidirectional;
  RnnMode mode;
  double p;
  bool state_outputs;
  std::optional<int64_t> projection_size;
  std::optional<double> clip_min;
  std::optional<double> clip_max;
  bool clip_nan;
  bool use_sequence_length;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Required("state_size", &RnnParams::state_size, "The number of units in each pass.");
    fields.Required("num_layers", &RnnParams::num_layers, "The number of stacked layers.");
    fields.Optional("bidirectional", &RnnParams::bidirectional, "False",
                    "Run each layer backwards in time too, and join the two outputs.");
    fields.Choice("mode", &RnnParams::mode, {"rnn_relu", "rnn_tanh", "lstm", "gru"}, nullptr,
                  "The kind of cell.");
    fields.Optional("p", &RnnParams::p, "0", "The rate of dropout between layers, in training.");
    fields.Optional("state_outputs", &RnnParams::state_outputs, "False",
                    "Also return the last state, and an LSTM's last cell.");
    fields.Optional("projection_size", &RnnParams::projection_size, "None",
                    "The size to which an LSTM projects its output and state.");
    fields.Optional("lstm_state_clip_min", &RnnParams::clip_min, "None",
                    "The lowest value that an LSTM's cell keeps.");
    fields.Optional("lstm_state_clip_max", &RnnParams::clip_max, "None",
                    "The highest value that an LSTM's cell keeps.");
    fields.Optional("lstm_state_clip_nan", &RnnParams::clip_nan, "False",
                    "When clipping, replace NaN with a bound.");
    fields.Optional("use_sequence_length", &RnnParams::use_sequence_length, "False",
                    "Take sequence_length. Outputs past the end of a sequence are 0.");
  }

  void Check() const {
    constexpr int64_t kMostLayers = 1 << 12;
    Require(state_size > 0 && state_size <= INT_MAX, "state_size is ", state_size,
            "; expected a number from 1 to ", INT_MAX);
    Require(num_layers > 0 && num_layers <= kMostLayers, "num_layers is ", num_layers,
            "; expected a number from 1 to ", kMostLayers);
    Require(output_size() > 0 && output_size() <= INT_MAX, "projection_size is ", output_size(),
            "; expected None, or a number from 1 to ", INT_MAX);
    Require(p >= 0 && p <= 1, "p is ", p, "; expected a number from 0 to 1");
    Require(mode == RnnMode::kLstm || !(projection_size || clip().is_on()),
            "only mode 'lstm' has projection_size, lstm_state_clip_min and lstm_state_clip_max");
    if (clip_min && clip_max) {
      Require(*clip_min <= *clip_max, "lstm_state_clip_min is ", *clip_min,
              ", which is above lstm_state_clip_max, ", *clip_max);
    }
  }

  int directions() const { return bidirectional ? 2 : 1; }
  int passes() const { return static_cast<int>(num_layers) * directions(); }
  int states() const { return mode == RnnMode::kLstm ? 2 : 1; }
  int matrices_per_pass() const { return projection_size ? 3 : 2; }
  // The states and the lengths.
  int side_inputs() const { return states() + (use_sequence_length ? 1 : 0); }
  int64_t output_size() const { return projection_size.value_or(state_size); }
  CellClip clip() const { return {clip_min, clip_max, clip_nan}; }

  // In the order of the parameter vector: the matrices of every pass, then the biases.
  std::vector<Shape> PartShapes(int64_t input_size) const {
    const int64_t rows = GateCount(mode) * state_size;
    std::vector<Shape> shapes;
    for (int pass = 0; pass < passes(); ++pass) {
      shapes.push_back({rows, pass < directions() ? input_size : directions() * output_size()});
      shapes.push_back({rows, output_size()});
      if (projection_size) shapes.push_back({output_size(), state_size});
    }
    shapes.resize(shapes.size() + (size_t{2} * passes()), Shape{rows});
    return shapes;
  }
};

struct UnpackedParams : RnnParams {
  int64_t num_args;

  static void Declare(Fields<UnpackedParams>& fields) {
    RnnParams::Declare(fields);
    fields.Required("num_args", &UnpackedParams::num_args, "The number of inputs.");
  }

  void Check() const {
    RnnParams::Check();
    const int expected = 1 + side_inputs() + (passes() * (matrices_per_pass() + 2));
    Require(num_args == expected, "got ", num_args, " inputs; expected ", expected);
  }
};

// All but the weights. The states start at input `first_state`. Returns the size of the input.
int64_t InferSequences(ShapeInference& shapes, const RnnParams& params, int first_state) {
  const Shape& data = shapes.input(0);
  Require(!data.has_rank() || data.rank() == 3, "data has shape ", data,
          "; expected (time, batch, features)");
  shapes.SetInput(0, Shape::OfRank(3));
  shapes.SetOutput(0, {data[0], data[1], params.directions() * params.output_size()});
  shapes.SetInput(0, WithSize(shapes.output(), 2, kUnknownDim));
  for (int i = 0; i < params.states(); ++i) {
    const int64_t size = i == 0 ? params.output_size() : params.state_size;
    shapes.SetInput(first_state + i, {params.passes(), data[1], size});
    if (params.state_outputs) shapes.SetOutput(1 + i, shapes.input(first_state + i));
  }
  shapes.SetInput(0, {kUnknownDim, shapes.input(first_state)[1], kUnknownDim});
  shapes.SetOutput(0, WithSize(data, 2, kUnknownDim));
  if (params.use_sequence_length) shapes.SetInput(first_state + params.states(), {data[1]});
  return data[2];
}

void InferPacked(ShapeInference& shapes) {
  const auto& params = shapes.params<RnnParams>();
  int64_t size = 0;
  for (const Shape& part : params.PartShapes(InferSequences(shapes, params, 2))) {
    size = SizeSum(size, part.size());
  }
  shapes.SetInput(1, {size});
}

void InferUnpacked(ShapeInference& shapes) {
  const auto& params = shapes.params<UnpackedParams>();
  int input = 1 + params.side_inputs();
  for (const Shape& part : params.PartShapes(InferSequences(shapes, params, 1))) {
    shapes.SetInput(input++, part);
  }
}

void InferTypes(TypeInference& types, const RnnParams& params, int first_state) {
  const int lengths = first_state + params.states();
  SameTypesExceptLengths(types, lengths);
  for (int i = first_state + params.side_inputs(); i < types.num_inputs(); ++i) {
    types.SetInput(i, types.output());
  }
  Require(types.output() == DType::kUnknown || IsFloat(types.output()), "data is ", types.output(),
          "; expected a floating-point dtype");
}

bool SuitsOneDnn(const Values& operands) {
  const Shape& data = operands[kRnnData].shape();
  const Shape& weight = operands[kRnnStateWeight].shape();
  // It finds its way through a workspace of several values for each gate with 32-bit offsets.
  constexpr double kMostValues = INT_MAX / 8.0;
  const auto width = static_cast<double>(std::max(weight[0], data[2]));
  const auto height = static_cast<double>(std::max({data.Size(0, 2), weight[1], data[2]}));
  return OneDnnRnnKernels().forward != nullptr && GetSetting(Setting::kUseOneDnn) != 0 &&
         width * height < kMostValues;
}

// Null if the pass must be unrolled.
const char* BackEndFor(const CompositionCall& call, RnnMode mode, const Values& operands) {
  const Shape& data = operands[kRnnData].shape();
  if (data.size() == 0) return nullptr;
  if (call.builder().processor() == DeviceType::kGpu) {
    const RnnPass pass = {mode, false, data[0], data[1], data[2], operands[kRnnState].shape()[1]};
    // NVIDIA warns that its recurrent kernels may give other bits from run to run.
    return FitsGpuRnn(pass) && GetSetting(Setting::kEnforceDeterminism) == 0 ? "cudnn" : nullptr;
  }
  if (operands[kRnnData].dtype() != DType::kFloat32) return nullptr;
  if (mode == RnnMode::kLstm && tiled::IsEnabled()) return "tiled";
  return SuitsOneDnn(operands) ? "onednn" : nullptr;
}

Values RunPass(const CompositionCall& call, RnnMode mode, bool reverse, const Values& operands,
               const RnnExtras& extras) {
  const char* const back_end = extras.any() ? nullptr : BackEndFor(call, mode, operands);
  if (back_end == nullptr) return UnrollRnn(mode, reverse, operands, extras);
  const std::string& name = std::ranges::find(call.attrs.text(), "mode", &Attr::key)->value;
  return CallAll("_rnn_pass", operands,
                 {{"back_end", back_end},
                  {"mode", name},
                  {"reverse", reverse},
                  {"workspace", call.is_train()},
                  {"allow_tf32", GetSetting(Setting::kAllowTf32) != 0}});
}

// 16-bit floats are widened, except where cuDNN can give float16 to the tensor cores.
DType WorkingType(const CompositionCall& call, const RnnParams& params) {
  const DType dtype = call.input(0).dtype();
  const bool is_plain =
      !params.projection_size && !params.use_sequence_length && !params.clip().is_on();
  const bool stays = dtype == DType::kFloat16 && call.builder().processor() == DeviceType::kGpu &&
                     is_plain && GetSetting(Setting::kEnforceDeterminism) == 0;
  return stays ? dtype : ComputeDType(dtype);
}

// The state of each pass, from an array that holds them all.
Values Unstacked(Value states) {
  const Shape& shape = states.shape();
  if (shape[0] == 1) return {Reshape(states, WithoutAxis(shape, 0))};
  return CallAll("SliceChannel", {states},
                 {{"num_outputs", shape[0]}, {"axis", 0}, {"squeeze_axis", true}});
}

// `parts` have the shapes that PartShapes gives.
void RunLayers(CompositionCall& call, const RnnParams& params, int first_state, Values parts) {
  const DType dtype = call.input(0).dtype();
  const auto widened = [&](Value value) { return Cast(value, WorkingType(call, params)); };
  for (Value& part : parts) part = widened(part);
  std::vector<Values> states;  // By kind, then by pass. Each is replaced by the last.
  states.reserve(params.states());
  for (int i = 0; i < params.states(); ++i) {
    states.push_back(Unstacked(widened(call.input(first_state + i))));
  }
  RnnExtras extras = {.clip = params.clip()};
  if (params.use_sequence_length) extras.lengths = call.input(first_state + params.states());

  const Value* matrices = parts.begin();
  const Value* biases = matrices + (ptrdiff_t{params.passes()} * params.matrices_per_pass());
  Value data = widened(call.input(0));
  for (int layer = 0, pass = 0; layer < params.num_layers; ++layer) {
    if (layer > 0 && params.p > 0 && call.is_train()) {
      data = Call("_dropout", {data}, {{"p", params.p}});
    }
    Values outputs;
    for (int direction = 0; direction < params.directions(); ++direction, ++pass) {
      Values operands = {data, matrices[0], matrices[1], biases[0], biases[1]};
      for (const Values& kind : states) operands.push_back(kind[pass]);
      if (params.projection_size) extras.projection = matrices[2];
      const Values results = RunPass(call, params.mode, direction == 1, operands, extras);
      outputs.push_back(results[0]);
      for (int i = 0; i < params.states(); ++i) states[i][pass] = results[1 + i];
      matrices += params.matrices_per_pass();
      biases += 2;
    }
    data = params.bidirectional ? Call("Concat", outputs, {{"dim", 2}}) : outputs[0];
  }
  call.Set(0, Cast(data, dtype));
  for (int i = 0; i < params.states() && params.state_outputs; ++i) {
    call.Set(1 + i, Cast(Call("stack", states[i]), dtype));
  }
}

void PackedRnn(CompositionCall& call) {
  const auto& params = call.params<RnnParams>();
  const std::vector<Shape> shapes = params.PartShapes(call.input(0).shape()[2]);
  Dims starts = {0};
  for (const Shape& shape : shapes) starts.push_back(starts.back() + shape.size());
  starts.pop_back();
  Values parts = CallAll("_split_v2", {call.input(1)}, {{"indices", starts}, {"axis", 0}});
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = Reshape(parts[i], shapes[i]);
  RunLayers(call, params, 2, std::move(parts));
}

void UnpackedRnn(CompositionCall& call) {
  const auto& params = call.params<UnpackedParams>();
  Values parts;
  for (int i = 1 + params.side_inputs(); i < params.num_args; ++i) parts.push_back(call.input(i));
  RunLayers(call, params, 1, std::move(parts));
}

// Lengths may be floats, which must not be rounded.
template <class Params>
PrecisionRule PrecisionOf(const OpAttrs& attrs) {
  return {attrs.params<Params>().use_sequence_length ? Precision::kSingle : Precision::kHalf};
}

template <class Params>
OpDefinition RegisterRnn(std::string_view name, std::string_view doc) {
  return Register<Params>(name, doc)
      .MixedPrecision(Precision::kHalf)
      .MixedPrecision(PrecisionOf<Params>)
      .Outputs({"output", "state_output", "statecell_output"}, nullptr, [](const OpAttrs& attrs) {
        const auto& params = attrs.params<Params>();
        return params.state_outputs ? 1 + params.states() : 1;
      });
}

struct JoinParams {
  int64_t num_args;
  int64_t dim;

  static void Declare(Fields<JoinParams>& fields) {
    fields.Required("num_args", &JoinParams::num_args, "The number of arrays.");
    fields.Optional("dim", &JoinParams::dim, "1", "The axis to join along.");
  }
};

// The only weights whose size may be unknown are those on the input, and they are all alike.
void InferJoined(ShapeInference& shapes) {
  const int64_t dim = shapes.params<JoinParams>().dim;
  Shape common = shapes.output();
  for (int i = 0; i < shapes.num_inputs() && !common.has_rank(); ++i) common = shapes.input(i);
  if (!common.has_rank()) return;
  const int axis = NormalizeAxis(dim, common.rank());
  common[axis] = kUnknownDim;
  int64_t known = 0;
  Indices unknown;
  for (int i = 0; i < shapes.num_inputs(); ++i) {
    shapes.SetInput(i, common);
    common = WithSize(shapes.input(i), axis, kUnknownDim);
    if (shapes.input(i)[axis] == kUnknownDim) {
      unknown.push_back(i);
    } else {
      known = SizeSum(known, shapes.input(i)[axis]);
    }
  }
  shapes.SetOutput(0, WithSize(common, axis, unknown.empty() ? known : kUnknownDim));
  if (unknown.empty() || shapes.output()[axis] == kUnknownDim) return;
  const int64_t rest = shapes.output()[axis] - known;
  Require(rest >= 0 && rest % std::ssize(unknown) == 0, "the result has shape ", shapes.output(),
          ", which leaves a size of ", rest, " to share among ", unknown.size(), " inputs");
  for (const int i : unknown)
    shapes.SetInput(i, WithSize(common, axis, rest / std::ssize(unknown)));
}

const OperatorFamily kFamily([] {
  RegisterRnn<RnnParams>("RNN", "Stacked recurrent layers, run over a batch of sequences.")
      .Aliases({"_npx_rnn"})
      .Inputs({{"data", "The batch, of shape (time, batch, features)."},
               {"parameters",
                "A vector of the matrices (on the input, on the state, then any projection) of "
                "each direction of each layer, and after all those the two biases of each."},
               {"state", "The first states, of shape (layers * directions, batch, size)."},
               {"state_cell", "For an LSTM, the first cells."},
               {"sequence_length", "The number of steps in each sequence."}},
              [](const OpAttrs& attrs) { return 2 + attrs.params<RnnParams>().side_inputs(); })
      .InferShape(InferPacked)
      .InferType([](TypeInference& types) { InferTypes(types, types.params<RnnParams>(), 2); })
      .Compose(PackedRnn);

  RegisterRnn<UnpackedParams>("_RNN_unpacked",
                              "RNN on separate matrices and biases, which spares copying them.")
      .VariadicInputs({"data", "RNN's other inputs, then the parts of its parameter vector."})
      .InferShape(InferUnpacked)
      .InferType([](TypeInference& types) { InferTypes(types, types.params<UnpackedParams>(), 1); })
      .Compose(UnpackedRnn);

  Register<JoinParams>("_rnn_param_concat",
                       "Concat, in which the inputs of unknown size share the rest equally.")
      .Aliases({"_npi_rnn_param_concat"})
      .VariadicInputs({"data", "The arrays."})
      .InferShape(InferJoined)
      .Compose([](CompositionCall& call) {
        Values inputs;
        for (int i = 0; i < call.attrs.num_inputs(); ++i) inputs.push_back(call.input(i));
        call.Set(0, Call("Concat", inputs, {{"dim", call.params<JoinParams>().dim}}));
      });
});

}  // namespace
}  // namespace mxnet

// The log-likelihood of Hawkes processes, and the recurrence that it is written with.
#include <algorithm>

#include "operator/common_rules.h"
#include "operator/nn/composing.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

constexpr std::string_view kRecurrence = "_linear_recurrence";

struct RecurrenceParams {
  bool reverse;

  static void Declare(Fields<RecurrenceParams>& fields) {
    fields.Optional("reverse", &RecurrenceParams::reverse, "False",
                    "Whether to run from the last step to the first, which is the transpose.");
  }
};

void InferRecurrenceShape(ShapeInference& shapes) {
  Shape links = InferDataShape(shapes, 1);
  if (!links.has_rank()) return;
  Require(links[0] != 0, "terms has no steps");
  if (links[0] != kUnknownDim) --links[0];
  shapes.SetInput(1, links);
}

void RecurrenceKernel(const KernelCall& call) {
  const bool reverse = call.params<RecurrenceParams>().reverse;
  const Tensor& terms = call.inputs[0];
  const int64_t steps = terms.shape[0];
  const int64_t width = terms.size() / steps;
  DispatchReal(terms.dtype, [&]<class T>(T) {
    T* sums = call.outputs[0].data<T>();
    std::copy_n(terms.data<T>(), terms.size(), sums);
    for (int64_t step = 0; step + 1 < steps; ++step) {
      const int64_t link = (reverse ? steps - 2 - step : step) * width;
      const T* factors = call.inputs[1].data<T>() + link;
      const T* from = sums + link + (reverse ? width : 0);
      T* to = sums + link + (reverse ? 0 : width);
      for (int64_t i = 0; i < width; ++i) to[i] += factors[i] * from[i];
    }
  });
}

void RecurrenceGradient(GradientCall& call) {
  const bool reverse = call.params<RecurrenceParams>().reverse;
  const Value reached = Call(kRecurrence, {call.grad(), call.input(1)}, {{"reverse", !reverse}});
  call.Set(0, reached);
  if (!call.needs(1)) return;
  const int64_t steps = reached.shape()[0];
  const Value earlier = reverse ? reached : call.output();
  const Value later = reverse ? call.output() : reached;
  call.Set(1, Between(earlier, 0, 0, steps - 1) * Between(later, 0, 1, steps));
}

constexpr int kBase = 0;
constexpr int kAlpha = 1;
constexpr int kBeta = 2;
constexpr int kState = 3;
constexpr int kLags = 4;
constexpr int kMarks = 5;
constexpr int kValidLength = 6;
constexpr int kMaxTime = 7;

void InferHawkesShape(ShapeInference& shapes) {
  shapes.SetInput(kBase, Shape::OfRank(2));
  const Shape& base = shapes.input(kBase);
  for (const int i : {kAlpha, kBeta}) shapes.SetInput(i, {base[1]});
  for (const int i : {kValidLength, kMaxTime}) shapes.SetInput(i, {base[0]});
  shapes.SetInput(kState, base);
  shapes.SetInput(kLags, {base[0], kUnknownDim});
  shapes.SetInput(kMarks, shapes.input(kLags));
  shapes.SetOutput(0, {base[0]});
  shapes.SetOutput(1, base);
}

void InferHawkesType(TypeInference& types) {
  types.SetInput(kMarks, DType::kInt32);
  for (int i = 0; i < types.num_inputs(); ++i) {
    if (i != kMarks) types.SetOutput(0, types.input(i));
  }
  const DType dtype = types.output();
  RequireFloat(dtype);
  for (int i = 0; i < types.num_inputs(); ++i) {
    if (i != kMarks) types.SetInput(i, dtype);
  }
  types.SetOutput(1, dtype);
}

// Values below broadcast to (events, sequences, marks). The memory of a mark jumps by 1 at each of
// its events, and decays at the rate beta. Its intensity is base + alpha * beta * memory.
void ComposeHawkes(CompositionCall& call) {
  Builder& builder = call.builder();
  const int64_t count = call.input(kBase).shape()[0];
  const int64_t kinds = call.input(kBase).shape()[1];
  const int64_t steps = call.input(kLags).shape()[1];
  const auto observed = [&](int input) { return Widen(Call("BlockGrad", {call.input(input)})); };
  const auto by_step = [&](Value value) {
    return Reshape(Transpose(value, {1, 0}), {steps, count, 1});
  };
  const Value base = Widen(call.input(kBase));
  const Value alpha = Widen(call.input(kAlpha));
  const Value beta = Widen(call.input(kBeta));
  const Value state = Reshape(observed(kState), {1, count, kinds});
  const Value end = Reshape(observed(kMaxTime), {1, count, 1});
  const DType dtype = base.dtype();

  // Padding may hold anything, so it is replaced and not multiplied by 0.
  const Value valid =
      Call("broadcast_lesser", {Reshape(Arange(builder, 0, steps, dtype), {steps, 1, 1}),
                                Reshape(observed(kValidLength), {1, count, 1})});
  const auto without_padding = [&](Value value) {
    return Call("where", {valid, value, Full(builder, value.spec(), 0)});
  };
  const Value lags = without_padding(by_step(observed(kLags)));
  const Value marks = without_padding(by_step(call.input(kMarks)));
  const Attrs by_mark = {{"axis", 2}, {"mode", "raise"}};
  const Value jumps = Call("_take_along_axis_adjoint", {valid, marks},
                           With(by_mark, {{"shape", Dims{steps, count, kinds}}}));

  const Value decays = Call("exp", {-(lags * beta)});
  const Value memory = Call(kRecurrence, {Call("Concat", {state, jumps}, {{"dim", 0}}), decays});
  const Value intensities = base + (alpha * beta * (Between(memory, 0, 0, steps) * decays));
  const Value at_events = Call("_take_along_axis", {intensities, marks}, by_mark);
  const Value logs = Call("log", {without_padding(at_events) + (1 - valid)});

  // What the memory has lost by the end is the integral of beta * memory.
  const Value left =
      Between(memory, 0, steps, steps + 1) * Call("exp", {(Sum(lags, 0) - end) * beta});
  const Value expected = (base * end) + (alpha * (state + Sum(jumps, 0) - left));
  call.Set(0, As(Sum(logs, 0) - Sum(expected, 2), call.output_spec(0)));
  call.Set(1, As(Call("BlockGrad", {left}), call.output_spec(1)));
}

const OperatorFamily kFamily([] {
  Register<RecurrenceParams>(kRecurrence,
                             "Along axis 0, y[t + 1] = terms[t + 1] + factors[t] * y[t].")
      .Inputs({{"terms", "What each step adds."}, {"factors", "With one step fewer."}})
      .InferShape(InferRecurrenceShape)
      .InferType(SameFloatTypes)
      .Compute(RecurrenceKernel)
      .WidenHalves()
      .Gradient({.inputs = {1}, .outputs = {0}}, RecurrenceGradient);

  Register("_contrib_hawkesll",
           "The log-likelihood of sequences of marked events, under a Hawkes process with an "
           "exponential kernel for each mark, and the processes' memory at max_time. Only the "
           "likelihood has a gradient, for lda, alpha and beta.")
      .Inputs({{"lda", "The background intensities: (sequences, marks)."},
               {"alpha", "The expected number of events that one event causes, for each mark."},
               {"beta", "The rate at which memory decays, for each mark."},
               {"state", "The memory at time 0: (sequences, marks)."},
               {"lags", "The time from the event before: (sequences, events)."},
               {"marks", "The mark of each event, as int32."},
               {"valid_length", "The number of events in each sequence."},
               {"max_time", "How long each sequence was observed."}})
      .Outputs({"output", "out_state"})
      .InferShape(InferHawkesShape)
      .InferType(InferHawkesType)
      .Compose(ComposeHawkes)
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet

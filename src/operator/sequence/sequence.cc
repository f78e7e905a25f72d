// Masking, reversing and ending the sequences of a padded batch.
#include "kernel/cpu/sequence.h"

#include <algorithm>

#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/common_rules.h"
#include "operator/registry.h"
#include "operator/sequence/lengths.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

struct SequenceParams {
  bool use_sequence_length;
  int64_t axis;

  template <class Params>
  static void DeclareLength(Fields<Params>& fields) {
    fields.Optional("use_sequence_length", &SequenceParams::use_sequence_length, "False",
                    "Take sequence_length. Without it, every sequence fills the time axis.");
  }
  template <class Params>
  static void DeclareAxis(Fields<Params>& fields) {
    fields.Optional("axis", &SequenceParams::axis, "0",
                    "The time axis, 0 or 1. The other of the two is the batch.");
  }
  template <class Params>
  static void Declare(Fields<Params>& fields) {
    DeclareLength(fields);
    DeclareAxis(fields);
  }

  void Check() const { Require(axis == 0 || axis == 1, "axis is ", axis, "; expected 0 or 1"); }
  int time_axis() const { return static_cast<int>(axis); }
};

struct MaskParams : SequenceParams {
  Scalar value;

  static void Declare(Fields<MaskParams>& fields) {
    DeclareLength(fields);
    fields.Optional("value", &MaskParams::value, "0", "What the steps past each end become.");
    DeclareAxis(fields);
  }
};

struct SpreadParams : SequenceParams {
  int64_t steps;

  static void Declare(Fields<SpreadParams>& fields) {
    SequenceParams::Declare(fields);
    fields.Required("steps", &SpreadParams::steps, "The size of the time axis.");
  }

  void Check() const {
    SequenceParams::Check();
    Require(steps >= 0, "steps is ", steps, "; expected 0 or more");
  }
};

// Connects the batch axis of the data with the lengths. Returns the shape of the data.
Shape WithBatch(ShapeInference& shapes, const SequenceParams& params, Shape data) {
  Require(!data.has_rank() || data.rank() >= 2, "data has shape ", data,
          "; expected at least 2 axes, for time and batch");
  if (!params.use_sequence_length || !data.has_rank()) return data;
  shapes.SetInput(1, {data[1 - params.time_axis()]});
  return WithSize(data, 1 - params.time_axis(), shapes.input(1)[0]);
}

template <class Params>
void InferSameShape(ShapeInference& shapes) {
  shapes.SetInput(0, WithBatch(shapes, shapes.params<Params>(), InferDataShape(shapes, 0)));
  shapes.SetOutput(0, shapes.input(0));
}

void InferLastShape(ShapeInference& shapes) {
  const auto& params = shapes.params<SequenceParams>();
  shapes.SetInput(0, WithBatch(shapes, params, shapes.input(0)));
  if (shapes.input(0).has_rank()) {
    shapes.SetOutput(0, WithoutAxis(shapes.input(0), params.time_axis()));
  }
  if (shapes.output().rank() > 0) {
    shapes.SetInput(0, WithAxis(shapes.output(), params.time_axis(), kUnknownDim));
  }
}

void InferSpreadShape(ShapeInference& shapes) {
  const auto& params = shapes.params<SpreadParams>();
  if (shapes.input(0).rank() < 1) return;
  const Shape data = WithAxis(shapes.input(0), params.time_axis(), params.steps);
  shapes.SetOutput(0, WithBatch(shapes, params, data));
}

enum class TooLong : uint8_t { kFail, kClip };

cpu::Sequences SequencesOf(const KernelCall& call, const SequenceParams& params, const Shape& data,
                           TooLong rule = TooLong::kFail) {
  const int axis = params.time_axis();
  if (!params.use_sequence_length) return {axis, std::vector(data[1 - axis], data[axis])};
  std::vector<int64_t> lengths = ReadLengths("sequence_length", call.inputs[1],
                                             rule == TooLong::kFail ? data[axis] : INT64_MAX);
  for (int64_t& length : lengths) length = std::min(length, data[axis]);
  return {axis, std::move(lengths)};
}

bool ChecksLengths(const Signature& call) { return call.inputs.size() > 1; }

// Each of these operators is linear, so its gradient is one of them on the same lengths.
void SetTransposed(GradientCall& call, std::string_view name, const SequenceParams& params,
                   const Attrs& others = {}) {
  Values inputs = {call.grad()};
  if (params.use_sequence_length) inputs.push_back(call.input(1));
  const Attrs attrs = {{"use_sequence_length", params.use_sequence_length}, {"axis", params.axis}};
  call.Set(0, Call(name, inputs, With(attrs, others)));
}

template <class Params>
OpDefinition RegisterSequence(std::string_view name, std::string_view doc, FGradient gradient) {
  return Register<Params>(name, doc)
      .Inputs(
          {{"data", "The padded batch."},
           {"sequence_length", "The number of steps in each sequence."}},
          [](const OpAttrs& attrs) { return attrs.params<Params>().use_sequence_length ? 2 : 1; })
      .InferType([](TypeInference& types) { SameTypesExceptLengths(types, 1); })
      .Gradient({.inputs = {1}}, gradient)
      .MixedPrecision(Precision::kAsGiven);
}

const OperatorFamily kFamily([] {
  RegisterSequence<MaskParams>(
      "SequenceMask", "Sets the steps past the end of each sequence to a value.",
      [](GradientCall& call) { SetTransposed(call, "SequenceMask", call.params<MaskParams>()); })
      .Aliases({"_npx_sequence_mask"})
      .InferShape(InferSameShape<MaskParams>)
      .Compute([](const KernelCall& call) {
        const auto& params = call.params<MaskParams>();
        OnDevice<cpu::MaskSequences>(
            SequencesOf(call, params, call.inputs[0].shape, TooLong::kClip), call.inputs[0],
            params.value, call.outputs[0]);
      })
      .Portable({.waits = ChecksLengths})
      .InplaceOption({0});

  RegisterSequence<SequenceParams>(
      "SequenceReverse", "Reverses each sequence, and leaves the steps past its end in place.",
      [](GradientCall& call) {
        SetTransposed(call, "SequenceReverse", call.params<SequenceParams>());
      })
      .InferShape(InferSameShape<SequenceParams>)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::ReverseSequences>(
            SequencesOf(call, call.params<SequenceParams>(), call.inputs[0].shape), call.inputs[0],
            call.outputs[0]);
      })
      .Portable({.waits = ChecksLengths});

  RegisterSequence<SequenceParams>(
      "SequenceLast", "The last step of each sequence, or zeros for an empty one.",
      [](GradientCall& call) {
        const auto& params = call.params<SequenceParams>();
        SetTransposed(call, "_sequence_last_gradient", params,
                      {{"steps", call.input_spec(0).shape[params.time_axis()]}});
      })
      .InferShape(InferLastShape)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::ReadLastSteps>(
            SequencesOf(call, call.params<SequenceParams>(), call.inputs[0].shape), call.inputs[0],
            call.outputs[0]);
      })
      .Portable({.waits = ChecksLengths})
      .Work(WorkOfOutput);

  RegisterSequence<SpreadParams>(
      "_sequence_last_gradient", "Sequences that end in the given steps, and are zero elsewhere.",
      [](GradientCall& call) { SetTransposed(call, "SequenceLast", call.params<SpreadParams>()); })
      .InferShape(InferSpreadShape)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::SpreadLastSteps>(
            SequencesOf(call, call.params<SpreadParams>(), call.outputs[0].shape), call.inputs[0],
            call.outputs[0]);
      })
      .Portable({.waits = ChecksLengths});
});

}  // namespace
}  // namespace mxnet

// The loss of connectionist temporal classification.
#include "kernel/cpu/ctc.h"

#include "kernel/cpu/convert.h"
#include "kernel/on_device.h"
#include "ndarray/transfer.h"
#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/sequence/lengths.h"

namespace mxnet {
namespace {

enum class Blank : uint8_t { kFirst, kLast };

struct CtcParams {
  bool use_data_lengths;
  bool use_label_lengths;
  Blank blank_label;

  static void Declare(Fields<CtcParams>& fields) {
    fields.Optional("use_data_lengths", &CtcParams::use_data_lengths, "False",
                    "Take data_lengths. Without it, every sequence fills the time axis.");
    fields.Optional("use_label_lengths", &CtcParams::use_label_lengths, "False",
                    "Take label_lengths. Without it, the labels end at their first padding.");
    fields.Choice("blank_label", &CtcParams::blank_label, {"first", "last"}, "first",
                  "Which class is the blank. Labels are padded with 0 if it is the first, and "
                  "with -1 if it is the last.");
  }
};

// Each operator takes `kReals` arrays of the data's shape, then the labels, then any lengths.
template <int kReals>
int CountInputs(const OpAttrs& attrs) {
  const auto& params = attrs.params<CtcParams>();
  return kReals + 1 + (params.use_data_lengths ? 1 : 0) + (params.use_label_lengths ? 1 : 0);
}

// Returns the size of the batch.
int64_t InferInputs(ShapeInference& shapes, int label_input) {
  const Shape& data = shapes.input(0);
  const Shape& label = shapes.input(label_input);
  Require(!data.has_rank() || (data.rank() == 3 && data[2] != 0), "data has shape ", data,
          "; expected (time, batch, classes)");
  shapes.SetInput(0, Shape::OfRank(3));
  shapes.SetInput(label_input, {data[1], kUnknownDim});
  shapes.SetInput(0, {kUnknownDim, label[0], kUnknownDim});
  for (int i = label_input + 1; i < shapes.num_inputs(); ++i) shapes.SetInput(i, {data[1]});
  Require(data[0] == kUnknownDim || label[1] <= data[0], "label has shape ", label,
          ", which is longer than the ", data[0], " steps of data of shape ", data);
  return data[1];
}

void InferLoss(ShapeInference& shapes) {
  shapes.SetOutput(0, {InferInputs(shapes, 1)});
  if (shapes.num_outputs() > 1) shapes.SetOutput(1, shapes.input(0));
}

template <int kReals>
void InferTypes(TypeInference& types) {
  SameTypesExceptLengths(types, kReals);
  Require(types.output() == DType::kUnknown || IsFloat(types.output()), "data is ", types.output(),
          "; expected a floating-point dtype");
}

// On a GPU too, the host checks the labels and lays out the work.
std::vector<int64_t> ReadLabels(Tensor label) {
  std::vector<std::byte> downloaded(IsOnGpu() ? label.bytes() : 0);
  if (IsOnGpu()) {
    gpu::Download(label.address, downloaded.data(), label.bytes());
    label.address = downloaded.data();
  }
  std::vector<int64_t> labels(label.size());
  cpu::Copy(label, {labels.data(), label.shape, DType::kInt64});
  return labels;
}

cpu::CtcBatch BatchOf(const KernelCall& call, int label_input) {
  const auto& params = call.params<CtcParams>();
  const Shape& data = call.inputs[0].shape;
  const Tensor& label = call.inputs[label_input];
  const int64_t width = label.shape[1];
  const std::vector<int64_t> steps =
      params.use_data_lengths ? ReadLengths("data_lengths", call.inputs[label_input + 1], data[0])
                              : std::vector(data[1], data[0]);
  const std::vector<int64_t> lengths = params.use_label_lengths
                                           ? ReadLengths("label_lengths", call.inputs.back(), width)
                                           : std::vector(data[1], width);
  const std::vector<int64_t> labels = ReadLabels(label);

  const int64_t lowest = params.blank_label == Blank::kFirst ? 1 : 0;
  const int64_t highest = lowest + data[2] - 2;
  cpu::CtcBatch batch = {call.inputs[0], lowest == 1 ? 0 : data[2] - 1, {}};
  for (int64_t i = 0; i < data[1]; ++i) {
    cpu::CtcTarget& target = batch.targets.emplace_back(steps[i]);
    for (const int64_t value : std::span(labels).subspan(i * width, lengths[i])) {
      if (!params.use_label_lengths && value == lowest - 1) break;
      Require(value >= lowest && value <= highest, "sequence ", i, " has the label ", value,
              "; with ", data[2], " classes, of which ", batch.blank,
              " is the blank, labels run from ", lowest, " to ", highest);
      target.labels.push_back(value);
    }
  }
  return batch;
}

int64_t PathWork(const Signature& call) {
  constexpr int64_t kWorkPerStep = 500;
  return call.inputs[0].shape.size() + (call.inputs[0].shape.Size(0, 2) * kWorkPerStep);
}

void CtcLoss(CompositionCall& call) {
  const DType dtype = call.input(0).dtype();
  Value data = Cast(call.input(0), ComputeDType(dtype));
  if (call.params<CtcParams>().use_data_lengths) {  // Padding that is not finite must not spread.
    data = Call("SequenceMask", {data, call.input(2)}, {{"use_sequence_length", true}});
  }
  Values inputs = {Call("log_softmax", {data})};
  for (int i = 1; i < call.attrs.num_inputs(); ++i) inputs.push_back(call.input(i));
  call.Set(0, Cast(Call("_CTCLoss_of_logs", inputs, call.attrs.text()), dtype));
}

// The slopes are an output, so a second derivative arrives as their gradient.
void LossGradient(GradientCall& call) {
  Value total;
  if (call.has_grad(0)) {
    total = call.output(1) * Reshape(call.grad(0), {1, call.output_spec().shape[0], 1});
  }
  if (call.has_grad(1)) {
    Values inputs = {call.input(0), call.grad(1)};
    for (int i = 1; i < call.attrs.num_inputs(); ++i) inputs.push_back(call.input(i));
    const Value curvature = Call("_CTCLoss_curvature", inputs, call.attrs.text());
    total = total ? total + curvature : curvature;
  }
  if (total) call.Set(0, total);
}

constexpr InputInfo kLogs = {"data", "Log-probabilities of shape (time, batch, classes)."};
constexpr InputInfo kLabel = {"label", "The padded labels, of shape (batch, length)."};
constexpr InputInfo kDataLengths = {"data_lengths", "The number of steps in each sequence."};
constexpr InputInfo kLabelLengths = {"label_lengths", "The number of labels of each sequence."};

const OperatorFamily kFamily([] {
  Register<CtcParams>(
      "CTCLoss",
      "For each sequence, minus the log-probability of all the ways in which its steps spell its "
      "labels, once repeats are merged and blanks dropped. It is 0 if the labels cannot fit.")
      .Aliases({"ctc_loss", "_contrib_CTCLoss", "_contrib_ctc_loss"})
      .Inputs({{"data", "Scores before softmax, of shape (time, batch, classes)."},
               kLabel,
               kDataLengths,
               kLabelLengths},
              CountInputs<1>)
      .Outputs({"output0"})
      .InferShape(InferLoss)
      .InferType(InferTypes<1>)
      .Compose(CtcLoss)
      .MixedPrecision(Precision::kSingle);

  Register<CtcParams>("_CTCLoss_of_logs", "CTCLoss without its softmax.")
      .Inputs({kLogs, kLabel, kDataLengths, kLabelLengths}, CountInputs<1>)
      .Outputs({"output", "slopes"}, [](const OpAttrs&) { return 1; })
      .InferShape(InferLoss)
      .InferType(InferTypes<1>)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::CtcLoss>(BatchOf(call, 1), call.outputs[0], call.outputs[1]);
      })
      .Portable({.waits = Always})
      .Work(PathWork)
      .Gradient({.inputs = Slots::All(), .outputs = {1}}, LossGradient);

  Register<CtcParams>("_CTCLoss_curvature", "The Hessian of _CTCLoss_of_logs times a direction.")
      .Inputs({kLogs, {"direction", "Of the shape of data."}, kLabel, kDataLengths, kLabelLengths},
              CountInputs<2>)
      .InferShape([](ShapeInference& shapes) {
        InferInputs(shapes, 2);
        shapes.SetInput(1, shapes.input(0));
        shapes.SetOutput(0, shapes.input(0));
      })
      .InferType(InferTypes<2>)
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::CtcCurvature>(BatchOf(call, 2), call.inputs[1], call.outputs[0]);
      })
      .Portable({.waits = Always})
      .Work(PathWork);
});

}  // namespace
}  // namespace mxnet

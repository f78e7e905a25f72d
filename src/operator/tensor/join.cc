// Joining arrays along an axis, and splitting them again.
#include <algorithm>
#include <climits>

#include "kernel/cpu/region.h"
#include "kernel/on_device.h"
#include "operator/builder.h"
#include "operator/registry.h"
#include "operator/tensor/axes.h"

namespace mxnet {
namespace {

using cpu::Direction;

// `parts` lie side by side along an axis of `whole`. They may lack that axis, if its size is 1.
void CopyAlong(const Tensor& whole, int64_t axis, std::span<const Tensor> parts,
               Direction direction) {
  const int64_t rows = whole.shape.Size(0, NormalizeAxis(axis, whole.shape.rank()));
  OnDevice<cpu::CopyParts>(whole, rows, parts, direction);
}

struct ConcatParams {
  int64_t num_args;
  int64_t dim;

  static void Declare(Fields<ConcatParams>& fields) {
    fields.Required("num_args", &ConcatParams::num_args, "The number of arrays.");
    fields.Optional("dim", &ConcatParams::dim, "1", "The axis to join along.");
  }
};

void InferConcat(ShapeInference& shapes) {
  const int64_t dim = shapes.params<ConcatParams>().dim;
  const auto others = [&](const Shape& shape) {
    return shape.has_rank() ? WithSize(shape, NormalizeAxis(dim, shape.rank()), kUnknownDim)
                            : shape;
  };
  Shape common;
  for (int i = 0; i < shapes.num_inputs(); ++i) {
    Require(common.Merge(others(shapes.input(i))), "input ", i, " has shape ", shapes.input(i),
            "; to join those before it along axis ", dim, " it must be ", common);
  }
  shapes.SetOutput(0, common);
  common = others(shapes.output());
  if (!common.has_rank()) return;

  const int axis = NormalizeAxis(dim, common.rank());
  int64_t total = 0;
  Indices unknown;
  for (int i = 0; i < shapes.num_inputs(); ++i) {
    shapes.SetInput(i, common);
    if (shapes.input(i)[axis] == kUnknownDim) {
      unknown.push_back(i);
    } else {
      total = SizeSum(total, shapes.input(i)[axis]);
    }
  }
  if (unknown.empty()) {
    shapes.SetOutput(0, WithSize(common, axis, total));
  } else if (unknown.size() == 1 && shapes.output()[axis] >= total) {
    shapes.SetInput(unknown[0], WithSize(common, axis, shapes.output()[axis] - total));
  }
}

void ConcatGradient(GradientCall& call) {
  const int axis = NormalizeAxis(call.params<ConcatParams>().dim, call.output_spec().shape.rank());
  Dims starts = {0};
  for (int i = 0; i + 1 < call.attrs.num_inputs(); ++i) {
    starts.push_back(starts.back() + call.input_spec(i).shape[axis]);
  }
  const Values parts = CallAll("_split_v2", {call.grad()}, {{"indices", starts}, {"axis", axis}});
  for (int i = 0; i < call.attrs.num_inputs(); ++i) call.Set(i, parts[i]);
}

// Where an axis goes when the channels go last.
int MovedAxis(int64_t axis, int rank) {
  const int index = NormalizeAxis(axis, rank);
  return index == 1 ? rank - 1 : std::max(index - 1, 0);
}

bool ConcatChannelsLast(ChannelsLastCall& call) {
  bool follows = false;
  for (int i = 0; i < call.attrs.num_inputs(); ++i) follows = follows || call.is_channels_last(i);
  if (!follows) return false;
  Values inputs;
  for (int i = 0; i < call.attrs.num_inputs(); ++i) inputs.push_back(call.channels_last_input(i));
  const int moved = MovedAxis(call.params<ConcatParams>().dim, call.output_spec(0).shape.rank());
  call.SetChannelsLast(0, Call("Concat", inputs, {{"dim", moved}}));
  return true;
}

struct StackParams {
  int64_t axis;
  int64_t num_args;

  static void Declare(Fields<StackParams>& fields) {
    fields.Optional("axis", &StackParams::axis, "0", "The place of the new axis in the result.");
    fields.Required("num_args", &StackParams::num_args, "The number of arrays.");
  }
};

void InferStack(ShapeInference& shapes) {
  const int64_t axis = shapes.params<StackParams>().axis;
  Shape common;  // A disagreement is reported by SetInput, against the first input.
  for (int i = 0; i < shapes.num_inputs(); ++i) common.Merge(shapes.input(i));
  if (const Shape& output = shapes.output(); output.has_rank()) {
    common.Merge(WithoutAxis(output, NormalizeAxis(axis, output.rank())));
  }
  if (!common.has_rank()) return;
  for (int i = 0; i < shapes.num_inputs(); ++i) shapes.SetInput(i, common);
  shapes.SetOutput(0,
                   WithAxis(common, NormalizeAxis(axis, common.rank() + 1), shapes.num_inputs()));
}

void StackGradient(GradientCall& call) {
  const Values parts = CallAll("SliceChannel", {call.grad()},
                               {{"num_outputs", call.attrs.num_inputs()},
                                {"axis", call.params<StackParams>().axis},
                                {"squeeze_axis", true}});
  for (int i = 0; i < call.attrs.num_inputs(); ++i) call.Set(i, parts[i]);
}

struct SplitAxis {
  int64_t axis;
  bool squeeze_axis;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    fields.Optional("axis", &SplitAxis::axis, "1", "The axis to split.");
    fields.Optional("squeeze_axis", &SplitAxis::squeeze_axis, "False",
                    "Remove the axis from the parts, in which it must have size 1.");
  }
};

struct EvenSplitParams : SplitAxis {
  int64_t num_outputs;

  static void Declare(Fields<EvenSplitParams>& fields) {
    fields.Required("num_outputs", &EvenSplitParams::num_outputs, "The number of equal parts.");
    SplitAxis::Declare(fields);
  }

  void Check() const {
    Require(num_outputs > 0 && num_outputs <= INT_MAX, "cannot split an array into ", num_outputs,
            " parts");
  }

  int count() const { return static_cast<int>(num_outputs); }
  bool is_even() const { return true; }  // NOLINT(readability-convert-member-functions-to-static)

  int64_t PartSize(int /*part*/, int64_t size) const {
    Require(size % num_outputs == 0, "axis ", axis, " has size ", size,
            ", which does not split into ", num_outputs, " equal parts");
    return size / num_outputs;
  }
};

struct SplitParams : SplitAxis {
  Dims indices;
  int64_t sections;

  static void Declare(Fields<SplitParams>& fields) {
    fields.Required("indices", &SplitParams::indices, "Where each part starts, beginning with 0.");
    SplitAxis::Declare(fields);
    fields.Optional("sections", &SplitParams::sections, "0",
                    "If not 0, the number of parts, in place of `indices`. Their sizes differ by "
                    "at most 1.");
  }

  void Check() const {
    Require(sections >= 0 && sections <= INT_MAX, "cannot split an array into ", sections,
            " parts");
    Require(
        sections > 0 || (!indices.empty() && indices[0] == 0 && std::ranges::is_sorted(indices)),
        "indices is ", indices, "; expected positions that rise from 0");
  }

  int count() const { return static_cast<int>(sections > 0 ? sections : std::ssize(indices)); }
  bool is_even() const { return squeeze_axis; }

  int64_t PartSize(int part, int64_t size) const {
    if (sections > 0) return (size / sections) + (part < size % sections ? 1 : 0);
    Require(indices.back() <= size, "indices is ", indices, ", but axis ", axis, " has size ",
            size);
    return (part + 1 < count() ? indices[part + 1] : size) - indices[part];
  }
};

template <class Params>
void InferSplit(ShapeInference& shapes) {
  const auto& params = shapes.params<Params>();
  const Shape& input = shapes.input(0);
  for (int part = 0; part < params.count() && !input.known(); ++part) {
    Shape output = shapes.output(part);
    if (!output.has_rank()) continue;
    const int axis = NormalizeAxis(params.axis, output.rank() + (params.squeeze_axis ? 1 : 0));
    if (params.squeeze_axis) output = WithAxis(output, axis, 1);
    output[axis] = params.is_even() ? SizeProduct(output[axis], params.count()) : kUnknownDim;
    shapes.SetInput(0, output);
  }
  if (!input.has_rank()) return;
  const int axis = NormalizeAxis(params.axis, input.rank());
  for (int part = 0; part < params.count(); ++part) {
    const int64_t size =
        input[axis] == kUnknownDim ? kUnknownDim : params.PartSize(part, input[axis]);
    Require(!params.squeeze_axis || size == 1 || size == kUnknownDim,
            "squeeze_axis needs parts of size 1, but part ", part, " of shape ", input,
            " has size ", size);
    shapes.SetOutput(part,
                     params.squeeze_axis ? WithoutAxis(input, axis) : WithSize(input, axis, size));
  }
}

void SetSplitGradient(GradientCall& call, const SplitAxis& split) {
  Values grads;
  for (int i = 0; i < call.attrs.num_outputs(); ++i) grads.push_back(call.grad(i));
  call.Set(0, split.squeeze_axis ? Call("stack", grads, {{"axis", split.axis}})
                                 : Call("Concat", grads, {{"dim", split.axis}}));
}

bool SplitChannelsLast(ChannelsLastCall& call, const SplitAxis& split) {
  if (!call.is_channels_last(0) || split.squeeze_axis) return false;
  const int moved = MovedAxis(split.axis, call.input_spec(0).shape.rank());
  const Values parts = CallAll(call.attrs.op().name, {call.channels_last_input(0)},
                               With(call.attrs.text(), {{"axis", moved}}));
  for (int i = 0; i < std::ssize(parts); ++i) call.SetChannelsLast(i, parts[i]);
  return true;
}

template <class Params>
OpDefinition RegisterSplit(std::string_view name, std::string_view first_output,
                           std::string_view doc) {
  return Register<Params>(name, doc)
      .Inputs({{"data", "The array."}})
      .Outputs({first_output}, nullptr,
               [](const OpAttrs& attrs) { return attrs.params<Params>().count(); })
      .InferShape(InferSplit<Params>)
      .Compute([](const KernelCall& call) {
        CopyAlong(call.inputs[0], call.params<Params>().axis, call.outputs, Direction::kSplit);
      })
      .Portable()
      .Gradient(Saves{}, [](GradientCall& call) { SetSplitGradient(call, call.params<Params>()); })
      .ChannelsLast(
          [](ChannelsLastCall& call) { return SplitChannelsLast(call, call.params<Params>()); });
}

const OperatorFamily kFamily([] {
  Register<ConcatParams>("Concat", "Joins arrays along an axis that they have.")
      .Aliases({"concat", "_sparse_concat"})
      .VariadicInputs({"data", "The arrays."})
      .InferShape(InferConcat)
      .Compute([](const KernelCall& call) {
        CopyAlong(call.outputs[0], call.params<ConcatParams>().dim, call.inputs, Direction::kJoin);
      })
      .Portable()
      .Gradient(Saves{}, ConcatGradient)
      .ChannelsLast(ConcatChannelsLast);

  Register<StackParams>("stack", "Joins arrays of one shape along a new axis.")
      .VariadicInputs({"data", "The arrays."})
      .InferShape(InferStack)
      .Compute([](const KernelCall& call) {
        CopyAlong(call.outputs[0], call.params<StackParams>().axis, call.inputs, Direction::kJoin);
      })
      .Portable()
      .Gradient(Saves{}, StackGradient);

  RegisterSplit<EvenSplitParams>("SliceChannel", "output0",
                                 "Splits an array into equal parts along an axis.")
      .Aliases({"split"});
  RegisterSplit<SplitParams>("_split_v2", "output",
                             "Splits an array at given positions along an axis.");
});

}  // namespace
}  // namespace mxnet

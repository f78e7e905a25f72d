// Non-maximum suppression on rows that hold a score, a box and anything else.
#include <numeric>

#include "base/parallel.h"
#include "operator/detection/box_params.h"
#include "operator/detection/selection.h"
#include "operator/detection/suppression.h"
#include "operator/registry.h"

namespace mxnet::detection {
namespace {

void InferNmsShape(ShapeInference& shapes) {
  const auto& params = shapes.params<NmsParams>();
  shapes.SetInput(0, shapes.output());
  shapes.SetOutput(0, shapes.input(0));
  const Shape& data = shapes.input(0);
  if (!data.has_rank()) return;
  Require(data.rank() >= 2, "data has shape ", data, "; expected at least 2 axes");
  shapes.SetOutput(1, Dims(data.begin(), data.end() - 1));
  const int64_t width = data[data.rank() - 1];
  Require(width == kUnknownDim || (params.coord_start <= width - 4 &&
                                   std::max(params.score_index, params.id_index) < width),
          "data has ", width, " columns, too few for coord_start ", params.coord_start,
          ", score_index ", params.score_index, " and id_index ", params.id_index);
}

// The rows that survive, best first.
template <class T>
std::vector<int64_t> Suppress(const NmsParams& params, const T* rows, int64_t count,
                              int64_t width) {
  const bool has_classes = params.id_index >= 0;
  const auto class_of = [&](int64_t i) { return WholePart(rows[(i * width) + params.id_index]); };
  std::vector<Candidate> candidates;
  for (int64_t i = 0; i < count; ++i) {
    const T score = rows[(i * width) + params.score_index];
    if (score > static_cast<T>(params.valid_thresh) &&
        !(has_classes && class_of(i) == params.background_id)) {
      candidates.push_back({score, i});
    }
  }
  Rank(candidates, params.topk);
  Survivors<T> survivors(params.overlap_thresh);
  std::vector<int64_t> kept;
  for (const auto& [score, i] : candidates) {
    const auto box = Box<T>::Read(rows + (i * width) + params.coord_start, params.in_format);
    if (survivors.Admit(box, has_classes && !params.force_suppress ? class_of(i) : 0)) {
      kept.push_back(i);
    }
  }
  return kept;
}

template <class T>
void SuppressEachImage(const KernelCall& call) {
  const auto& params = call.params<NmsParams>();
  const Shape& shape = call.inputs[0].shape;
  const int64_t count = shape[shape.rank() - 2];
  const int64_t width = shape[shape.rank() - 1];
  const int64_t all_rows = call.outputs[1].size();
  ParallelFor(all_rows / count, count * 100, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * count; first < end * count; first += count) {
      const T* rows = call.inputs[0].data<T>() + (first * width);
      T* output = call.outputs[0].data<T>() + (first * width);
      int64_t* sources = call.outputs[1].data<int64_t>() + first;
      if (params.topk == 0) {
        std::copy_n(rows, count * width, output);
        std::iota(sources, sources + count, first);
        continue;
      }
      std::fill_n(output, count * width, T{-1});
      std::fill_n(sources, count, all_rows);
      for (const int64_t i : Suppress(params, rows, count, width)) {
        std::copy_n(rows + (i * width), width, output);
        T* box = output + params.coord_start;
        if (params.converts()) Box<T>::Read(box, params.in_format).Write(box, params.out_format);
        output += width;
        *sources++ = first + i;
      }
    }
  });
}

// The gradient of the rows before their boxes changed format, from that of the rows after.
Value BeforeConversion(Value grad, const NmsParams& params) {
  const int axis = grad.shape().rank() - 1;
  const auto columns = [&](int64_t begin, int64_t end) {
    return Call("slice_axis", {grad}, {{"axis", axis}, {"begin", begin}, {"end", end}});
  };
  const int64_t start = params.coord_start;
  const Value first = columns(start, start + 2);
  const Value second = columns(start + 2, start + 4);
  const bool centers = params.out_format == BoxFormat::kCenter;
  const Values parts = {columns(0, start), centers ? (first / 2) - second : first + second,
                        centers ? (first / 2) + second : (second - first) / 2,
                        columns(start + 4, grad.shape()[axis])};
  return Call("Concat", parts, {{"num_args", parts.size()}, {"dim", axis}});
}

void NmsGradient(GradientCall& call) {
  const auto& params = call.params<NmsParams>();
  const Shape& shape = call.input_spec(0).shape;
  SetSelectionGradient(call,
                       params.converts() ? BeforeConversion(call.grad(), params) : call.grad(),
                       shape[shape.rank() - 1]);
}

const OperatorFamily kFamily([] {
  Register<NmsParams>("_contrib_box_nms",
                      "Sorts boxes by falling score, and drops each that overlaps a better one "
                      "that was kept. Rows of -1 fill the rest of the output.")
      .Aliases({"_contrib_box_non_maximum_suppression"})
      .Inputs({{"data", "Of shape (..., boxes, columns). The leading axes count images."}})
      .Outputs({"output0", "output1"}, [](const OpAttrs&) { return 1; })
      .InferShape(InferNmsShape)
      .InferType(InferSelectionTypes)
      .Compute([](const KernelCall& call) {
        DispatchReal(call.inputs[0].dtype, [&]<class T>(T) { SuppressEachImage<T>(call); });
      })
      .WidenHalves()
      .Work([](const Signature& call) { return call.outputs[1].shape.size() * 100; })
      .Gradient({.outputs = {1}}, NmsGradient)
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet::detection

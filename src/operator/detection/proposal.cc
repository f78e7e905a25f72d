// The proposals of a region proposal network (Ren et al., NeurIPS 2015). A box here names its first
// and its last pixel, so it is one longer than the difference of its edges.
#include "base/parallel.h"
#include "operator/detection/definition.h"
#include "operator/detection/suppression.h"

namespace mxnet::detection {
namespace {

enum Input : uint8_t { kScores, kOffsets, kImageInfo };

constexpr int64_t kRoiColumns = 5;
constexpr int64_t kWorkPerAnchor = 100;

struct ProposalParams {
  int64_t rpn_pre_nms_top_n;
  int64_t rpn_post_nms_top_n;
  double threshold;
  int64_t rpn_min_size;
  Reals scales;
  Reals ratios;
  int64_t feature_stride;
  bool output_score;
  bool iou_loss;

  static void Declare(Fields<ProposalParams>& fields) {
    using Self = ProposalParams;
    fields.Optional("rpn_pre_nms_top_n", &Self::rpn_pre_nms_top_n, "6000",
                    "How many of the best boxes go into suppression; all unless positive.");
    fields.Optional("rpn_post_nms_top_n", &Self::rpn_post_nms_top_n, "300",
                    "The proposals for each image. If fewer survive, they repeat.");
    fields.Optional("threshold", &Self::threshold, "0.7",
                    "A box is suppressed if its IoU with a better one is above this.");
    fields.Optional("rpn_min_size", &Self::rpn_min_size, "16",
                    "Boxes with a side below this times the image's scale come last.");
    fields.Optional("scales", &Self::scales, "(4, 8, 16, 32)", "The anchors' sizes, in strides.");
    fields.Optional("ratios", &Self::ratios, "(0.5, 1, 2)", "Their ratios of height to width.");
    fields.Optional("feature_stride", &Self::feature_stride, "16",
                    "The pixels from one cell of the feature map to the next.");
    fields.Optional("output_score", &Self::output_score, "False",
                    "Whether the scores are a second output.");
    fields.Optional("iou_loss", &Self::iou_loss, "False",
                    "Whether bbox_pred holds shifts of the four edges, in pixels.");
  }
  void Check() const {
    Require(rpn_post_nms_top_n > 0 && feature_stride > 0, "rpn_post_nms_top_n is ",
            rpn_post_nms_top_n, " and feature_stride is ", feature_stride,
            "; expected positive numbers");
    Require(!scales.empty() && !ratios.empty(), "expected at least one scale and one ratio");
    for (const double ratio : ratios) {
      Require(ratio > 0, "ratios has ", ratio, "; expected positive values");
    }
  }

  int64_t anchors_per_cell() const { return std::ssize(scales) * std::ssize(ratios); }
};

void InferProposalShape(ShapeInference& shapes) {
  const auto& params = shapes.params<ProposalParams>();
  shapes.SetInput(kScores, Shape::OfRank(4));
  const Shape& scores = shapes.input(kScores);
  const int64_t anchors = params.anchors_per_cell();
  Require(scores[1] == kUnknownDim || scores[1] == 2 * anchors, "cls_prob has ", scores[1],
          " channels; expected 2 for each of the ", anchors, " pairs of a scale and a ratio");
  Require(scores[2] != 0 && scores[3] != 0, "cls_prob has shape ", scores,
          "; expected at least one cell");
  shapes.SetInput(kOffsets, {scores[0], 4 * anchors, scores[2], scores[3]});
  shapes.SetInput(kImageInfo, {scores[0], 3});
  const int64_t proposals = Product({scores[0], params.rpn_post_nms_top_n});
  shapes.SetOutput(0, {proposals, kRoiColumns});
  shapes.SetOutput(1, {proposals, 1});
}

// Those of the first cell. Each ratio has the area of a cell, in whole pixels, before it is scaled.
template <class T>
std::vector<Box<T>> FirstAnchors(const ProposalParams& params) {
  const T stride = params.feature_stride;
  const T center = (stride - 1) / 2;
  std::vector<Box<T>> anchors;
  for (const T ratio : params.ratios) {
    const T width = std::round(std::sqrt(std::floor(stride * stride / ratio)));
    const T height = std::round(width * ratio);
    for (const T scale : params.scales) {
      anchors.push_back(Box<T>::Around(center, center, (width * scale) - 1, (height * scale) - 1));
    }
  }
  return anchors;
}

// Moves the far edges, between naming the last pixel and naming where it ends.
template <class T>
Box<T> Extended(const Box<T>& box, T amount) {
  return {box.left, box.top, box.right + amount, box.bottom + amount};
}

template <class T>
Box<T> Moved(const Box<T>& box, const Offsets<T>& by) {
  return {box.left + by[0], box.top + by[1], box.right + by[2], box.bottom + by[3]};
}

template <class T>
struct Predictions {
  std::vector<Box<T>> boxes;
  std::vector<Candidate> ranking;
};

// A box and a score for each anchor. The score is -1 for small boxes, and in the image's padding.
template <class T>
Predictions<T> Predict(const KernelCall& call, int64_t image) {
  const auto& params = call.params<ProposalParams>();
  const std::vector<Box<T>> anchors = FirstAnchors<T>(params);
  const int64_t per_cell = std::ssize(anchors);
  const int64_t columns = call.inputs[kScores].shape[3];
  const int64_t cells = call.inputs[kScores].shape.Size(2, 4);
  const T* scores = call.inputs[kScores].data<T>() + (((2 * image) + 1) * per_cell * cells);
  const T* predicted = call.inputs[kOffsets].data<T>() + (4 * image * per_cell * cells);
  const T* info = call.inputs[kImageInfo].data<T>() + (3 * image);
  const T height = info[0];
  const T width = info[1];
  const T least = params.rpn_min_size * info[2];
  const T stride = params.feature_stride;

  Predictions<T> result = {std::vector<Box<T>>(cells * per_cell),
                           std::vector<Candidate>(cells * per_cell)};
  ParallelFor(cells, per_cell * kWorkPerAnchor, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin * per_cell; i < end * per_cell; ++i) {
      const int64_t cell = i / per_cell;
      const int64_t kind = i % per_cell;
      const int64_t row = cell / columns;
      const T x = (cell % columns) * stride;
      const T y = row * stride;
      const Box<T> anchor = Moved(anchors[kind], {x, y, x, y});
      Offsets<T> offsets;
      for (int k = 0; k < 4; ++k) offsets[k] = predicted[(((4 * kind) + k) * cells) + cell];
      Box<T> box = params.iou_loss ? Moved(anchor, offsets)
                                   : Extended(Decode(offsets, Extended(anchor, T{1})), T{-1});
      box = box.Clipped(width - 1, height - 1);
      const bool is_small = box.width() + 1 < least || box.height() + 1 < least;
      const bool is_padding = x + stride > width || y + stride > height;
      const T margin = is_small ? least / 2 : 0;
      result.boxes[i] = Moved(box, {-margin, -margin, margin, margin});
      result.ranking[i] = {is_small || is_padding ? T{-1} : scores[(kind * cells) + cell], i};
    }
  });
  return result;
}

template <class T>
void Propose(const KernelCall& call, int64_t image) {
  const auto& params = call.params<ProposalParams>();
  const int64_t wanted = params.rpn_post_nms_top_n;
  auto [boxes, ranking] = Predict<T>(call, image);
  Rank(ranking, params.rpn_pre_nms_top_n > 0 ? params.rpn_pre_nms_top_n : -1);
  Survivors<T> survivors(params.threshold);
  std::vector<Candidate> kept;  // The first is always admitted.
  for (const Candidate& candidate : ranking) {
    if (survivors.Admit(Extended(boxes[candidate.index], T{1}))) kept.push_back(candidate);
    if (std::ssize(kept) == wanted) break;
  }
  T* rois = call.outputs[0].data<T>() + (image * wanted * kRoiColumns);
  T* scores = call.outputs[1].data<T>() + (image * wanted);
  for (int64_t i = 0; i < wanted; ++i) {
    const Candidate& proposal = kept[i % kept.size()];
    rois[i * kRoiColumns] = image;
    boxes[proposal.index].Write(rois + (i * kRoiColumns) + 1);
    scores[i] = proposal.score;
  }
}

template <class T>
void ProposalKernel(const KernelCall& call) {
  const Shape& shape = call.inputs[kScores].shape;
  ParallelFor(shape[0], shape.Size(1, 4) * kWorkPerAnchor, [&](int64_t begin, int64_t end) {
    for (int64_t image = begin; image < end; ++image) Propose<T>(call, image);
  });
}

void RegisterProposal(std::string_view name) {
  OnReals<ProposalKernel<float>, ProposalKernel<double>>(
      Register<ProposalParams>(
          name,
          "Moves anchors by predicted offsets, suppresses overlapping ones, and "
          "returns the best as rows of (image, left, top, right, bottom)."))
      .Inputs({{"cls_prob",
                "Of shape (images, 2 * anchors, height, width). The second half of the channels is "
                "the probability of an object."},
               {"bbox_pred", "Offsets, of shape (images, anchors * 4, height, width)."},
               {"im_info", "Of shape (images, 3): each image's height, width and scale."}})
      .Outputs(
          {"output", "score"},
          [](const OpAttrs& attrs) { return attrs.params<ProposalParams>().output_score ? 2 : 1; })
      .InferShape(InferProposalShape)
      .Work(
          [](const Signature& call) { return call.inputs[kScores].shape.size() * kWorkPerAnchor; })
      .StopGradient();
}

const OperatorFamily kFamily([] {
  RegisterProposal("_contrib_Proposal");
  RegisterProposal("_contrib_MultiProposal");
});

}  // namespace
}  // namespace mxnet::detection

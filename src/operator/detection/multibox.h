// What SSD's training targets and its detections have in common.
#pragma once

#include "operator/detection/box.h"
#include "operator/detection/definition.h"

namespace mxnet::detection {

constexpr std::string_view kAnchorsDoc = "Of shape (1, anchors, 4): (left, top, right, bottom).";

template <class Params>
void DeclareVariances(Fields<Params>& fields) {
  fields.Optional("variances", &Params::variances, "(0.1, 0.1, 0.2, 0.2)",
                  "The units of the four offsets: x, y, and the logarithms of width and height.");
}

inline void CheckVariances(const Reals& variances) {
  Require(variances.size() == 4, "variances has ", variances.size(), " values; expected 4");
}

// Ties scores of shape (images, classes, anchors) to their anchors.
inline void InferScoresAndAnchors(ShapeInference& shapes, int scores, int anchors) {
  shapes.SetInput(anchors, {1, kUnknownDim, 4});
  shapes.SetInput(scores, {kUnknownDim, kUnknownDim, SizeOf(shapes, anchors, 1)});
  shapes.SetInput(anchors, {1, SizeOf(shapes, scores, 2), 4});
  Require(shapes.input(scores)[1] != 0, shapes.attrs.input_name(scores), " has no classes");
}

}  // namespace mxnet::detection

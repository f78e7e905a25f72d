// RoI pooling that takes the maximum of each bin (Girshick, ICCV 2015).
#include "base/parallel.h"
#include "operator/detection/roi.h"
#include "operator/detection/selection.h"
#include "operator/registry.h"

namespace mxnet::detection {
namespace {

constexpr int64_t kRoiColumns = 5;
constexpr int64_t kWorkPerBin = 16;

void InferMaxPoolingShape(ShapeInference& shapes) {
  const Dims& size = shapes.params<MaxPoolingParams>().pooled_size;
  shapes.SetInput(0, Shape::OfRank(4));
  shapes.SetInput(1, {kUnknownDim, kRoiColumns});
  for (const int output : {0, 1}) {
    shapes.SetOutput(output, {shapes.input(1)[0], shapes.input(0)[1], size[0], size[1]});
  }
}

template <class T>
std::vector<Span> CutIntoBins(T low, T high, int64_t bins, int64_t size) {
  const math::WholePixelBins<T> axis(low, high, bins);
  std::vector<Span> spans(bins);
  for (int64_t i = 0; i < bins; ++i) spans[i] = axis.PixelsOf(i, size);
  return spans;
}

template <class T>
void MaxPoolingKernel(const KernelCall& call) {
  const auto& params = call.params<MaxPoolingParams>();
  const Shape& shape = call.inputs[0].shape;
  const T scale = params.spatial_scale;
  const int64_t roi_size = call.outputs[0].shape.Size(1, 4);
  ParallelFor(call.inputs[1].shape[0], roi_size * kWorkPerBin, [&](int64_t begin, int64_t end) {
    // Copies of its own, which no write to `sources` can change.
    const T* data = call.inputs[0].data<T>();
    const int64_t width = shape[3];
    const int64_t none = shape.size();
    for (int64_t index = begin; index < end; ++index) {
      const T* roi = call.inputs[1].data<T>() + (index * kRoiColumns);
      T* maxima = call.outputs[0].data<T>() + (index * roi_size);
      int64_t* sources = call.outputs[1].data<int64_t>() + (index * roi_size);
      const int64_t image = WholePart(roi[0]);
      if (image < 0 || image >= shape[0] || !IsFiniteRoi(roi, kRoiColumns, scale)) {
        std::fill_n(maxima, roi_size, T{0});
        std::fill_n(sources, roi_size, none);
        continue;
      }
      const auto box = Box<T>::Read(roi + 1);
      const Dims& bins = params.pooled_size;
      const auto rows = CutIntoBins(box.top * scale, box.bottom * scale, bins[0], shape[2]);
      const auto columns = CutIntoBins(box.left * scale, box.right * scale, bins[1], width);
      for (int64_t channel = 0; channel < shape[1]; ++channel) {
        const int64_t start = ((image * shape[1]) + channel) * shape[2] * width;
        for (const Span row : rows) {
          for (const Span column : columns) {
            const int64_t source = math::FindMaximum(data, start, width, row, column, none);
            *sources++ = source;
            *maxima++ = source == none ? 0 : data[source];
          }
        }
      }
    }
  });
}

const OperatorFamily kFamily([] {
  Register<MaxPoolingParams>(
      "ROIPooling",
      "Rounds each region of interest to pixels, cuts it into bins, and takes "
      "the maximum of each. A bin that is outside the images gives 0.")
      .Aliases({"_npx_roi_pooling"})
      .Inputs({{"data", kImagesDoc}, {"rois", kRoisDoc}})
      .Outputs({"output", "maxidx"}, [](const OpAttrs&) { return 1; })
      .InferShape(InferMaxPoolingShape)
      .InferType(InferSelectionTypes)
      .Compute([](const KernelCall& call) {
        DispatchReal(call.inputs[0].dtype, [&]<class T>(T) { MaxPoolingKernel<T>(call); });
      })
      .WidenHalves()
      .Work([](const Signature& call) { return call.outputs[0].shape.size() * kWorkPerBin; })
      .Gradient({.outputs = {1}},
                [](GradientCall& call) { SetSelectionGradient(call, call.grad(), 1); })
      .MixedPrecision(Precision::kSingle);
});

}  // namespace
}  // namespace mxnet::detection

// Position-sensitive RoI pooling (Dai et al., NeurIPS 2016), and its deformable form, in which a
// network shifts each bin (Dai et al., ICCV 2017).
#include "operator/detection/linear_pooling.h"

namespace mxnet::detection {
namespace {

// Templates pick these parameters' functions by name, so a derived struct hides those it extends.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)

// For sizes that are multiplied with each other, or that set the length of a loop.
constexpr int64_t kMostPerAxis = 1 << 14;

void CheckPerAxis(std::string_view name, int64_t value, int64_t least) {
  Require(value >= least && value <= kMostPerAxis, name, " is ", value, "; expected ", least,
          " to ", kMostPerAxis);
}

struct SensitiveParams {
  static constexpr int64_t kRoiColumns = 5;

  double spatial_scale;
  int64_t output_dim;
  int64_t pooled_size;
  int64_t group_size;

  void Check() const {
    CheckScale(spatial_scale);
    Require(output_dim > 0, "output_dim is ", output_dim, "; expected a positive number");
    CheckPerAxis("pooled_size", pooled_size, 1);
    CheckPerAxis("group_size", group_size, 0);
  }

  Bins BinsFor(const Shape& data) const {
    const int64_t grid = group_size > 0 ? group_size : pooled_size;
    const int64_t needed = Product({output_dim, grid, grid});
    Require(data[1] == kUnknownDim || data[1] >= needed, "data has ", data[1],
            " channels; output_dim ", output_dim, " on a grid of ", grid, "x", grid, " needs ",
            needed);
    return {output_dim, pooled_size, pooled_size, grid, grid};
  }

  // Where a region from pixel `low` to pixel `high` inclusive starts, and its length.
  template <class T>
  std::pair<T, T> Extent(T low, T high, T shift) const {
    const T scale = spatial_scale;
    const T start = (std::round(low) * scale) - shift;
    const T end = ((std::round(high) + 1) * scale) - shift;
    return {start, std::max(end - start, static_cast<T>(0.1))};
  }
};

constexpr std::string_view kOutputDimDoc = "The channels of the output.";
constexpr std::string_view kPooledSizeDoc = "The bins along each axis.";
constexpr std::string_view kGroupSizeDoc =
    "The cells along each axis of the grid that picks a bin's channels; pooled_size if 0.";

struct AverageParams : SensitiveParams {
  static constexpr std::string_view kName = "_contrib_PSROIPooling";
  static constexpr std::string_view kSpreadName = "_psroi_pooling_spread";

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    using Self = AverageParams;
    fields.Required("spatial_scale", &Self::spatial_scale, kScaleDoc);
    fields.Required("output_dim", &Self::output_dim, kOutputDimDoc);
    fields.Required("pooled_size", &Self::pooled_size, kPooledSizeDoc);
    fields.Optional("group_size", &Self::group_size, "0", kGroupSizeDoc);
  }

  template <class T>
  std::vector<AxisTaps<T>> WeighAxis(T low, T high, int64_t size) const {
    const auto [start, length] = Extent(low, high, T{0});
    const T bin_size = length / pooled_size;
    std::vector<AxisTaps<T>> taps(pooled_size);
    for (int64_t bin = 0; bin < pooled_size; ++bin) {
      const auto [begin, end] =
          Span::Covering((bin * bin_size) + start, ((bin + 1) * bin_size) + start, size);
      for (int64_t pixel = begin; pixel < end; ++pixel) taps[bin].Add(pixel, T{1} / (end - begin));
    }
    return taps;
  }

  template <class T>
  void Weigh(Region<T>& region) const {
    const auto box = Box<T>::Read(region.coordinates);
    region.SetSeparable(WeighAxis(box.top, box.bottom, region.height),
                        WeighAxis(box.left, box.right, region.width));
  }
};

struct SampledParams : SensitiveParams {
  int64_t sample_per_part;

  void Check() const {
    SensitiveParams::Check();
    CheckPerAxis("sample_per_part", sample_per_part, 1);
  }
};

constexpr std::string_view kSamplesDoc = "The samples along each axis of a bin.";

// Deformable pooling once each bin has a shift of its own. The result is linear in the images and
// in each shift, piece by piece, so its derivatives by the shifts are the same operator with the
// slope in place of the value along one axis or both.
struct ShiftedParams : SampledParams {
  static constexpr std::string_view kName = "_shifted_psroi_pooling";
  static constexpr std::string_view kSpreadName = "_shifted_psroi_pooling_spread";

  int64_t classes;
  bool slope_x;
  bool slope_y;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    using Self = ShiftedParams;
    fields.Required("spatial_scale", &Self::spatial_scale, kScaleDoc);
    fields.Required("output_dim", &Self::output_dim, kOutputDimDoc);
    fields.Required("pooled_size", &Self::pooled_size, kPooledSizeDoc);
    fields.Optional("group_size", &Self::group_size, "0", kGroupSizeDoc);
    fields.Optional("sample_per_part", &Self::sample_per_part, "1", kSamplesDoc);
    fields.Optional("classes", &Self::classes, "1", "The groups of channels that shift together.");
    fields.Optional("slope_x", &Self::slope_x, "False", "Differentiate by the shift along x.");
    fields.Optional("slope_y", &Self::slope_y, "False", "Differentiate by the shift along y.");
  }
  void Check() const {
    SampledParams::Check();
    Require(classes > 0 && output_dim % classes == 0, "classes is ", classes,
            "; expected a divisor of output_dim, ", output_dim);
  }

  Bins BinsFor(const Shape& data) const {
    Bins bins = SampledParams::BinsFor(data);
    bins.groups = classes;
    return bins;
  }

  // The mean of the samples that are inside the image.
  template <class T>
  AxisTaps<T> WeighAxis(std::pair<T, T> extent, int64_t bin, T shift, int64_t size,
                        bool slope) const {
    const auto [start, length] = extent;
    const T bin_size = length / pooled_size;
    const T first = (bin * bin_size) + start + (shift * length);
    SmallVector<T, 8> positions;
    for (int64_t i = 0; i < sample_per_part; ++i) {
      const T position = first + (i * (bin_size / sample_per_part));
      if (position >= -0.5 && position <= size - 0.5) {
        positions.push_back(std::clamp<T>(position, 0, size - 1));
      }
    }
    AxisTaps<T> taps;
    for (const T position : positions) {
      const T weight = T{1} / positions.size();
      const int64_t low = WholePart(position);
      if (!slope) {
        taps.AddSample(position, size, weight);
      } else if (position != low) {  // On a pixel, and so past the edge too, the slope counts as 0.
        taps.Add(low, -weight * length);
        taps.Add(low + 1, weight * length);
      }
    }
    return taps;
  }

  template <class T>
  void Weigh(Region<T>& region) const {
    const auto box = Box<T>::Read(region.coordinates);
    const auto along_y = Extent(box.top, box.bottom, T{0.5});
    const auto along_x = Extent(box.left, box.right, T{0.5});
    const int64_t bins = pooled_size * pooled_size;
    for (int64_t bin = 0; bin < bins; ++bin) {
      region.Add(
          WeighAxis(along_y, bin / pooled_size, region.shifts[bins + bin], region.height, slope_y),
          WeighAxis(along_x, bin % pooled_size, region.shifts[bin], region.width, slope_x));
      region.FinishBin();
    }
  }
};

// The gradient of sum(weights * pooled images) by the shifts.
Value ShiftGradient(GradientCall& call, const ShiftedParams& params, const Attrs& attrs,
                    Value images, Value weights) {
  const Shape& pooled = weights.shape();
  const Shape by_class = {pooled[0], params.classes, pooled[1] / params.classes, pooled[2],
                          pooled[3]};
  Shape one_axis = by_class;
  one_axis[2] = 1;
  const auto along = [&](std::string_view flag, bool is_slope_already) {
    if (is_slope_already) return Full(call.builder(), {one_axis, weights.dtype()}, 0);
    const Value slopes = Call(ShiftedParams::kName, {images, call.input(1), call.input(2)},
                              With(attrs, {{flag, "True"}}));
    return SumTo(Reshape(slopes * weights, by_class), one_axis);
  };
  return Call("Concat", {along("slope_x", params.slope_x), along("slope_y", params.slope_y)},
              {{"num_args", 2}, {"dim", 2}});
}

void ShiftedPoolingGradient(GradientCall& call) {
  PoolingGradient<ShiftedParams>(call);
  if (!call.needs(2)) return;
  call.Set(2, ShiftGradient(call, call.params<ShiftedParams>(), call.attrs.text(), call.input(0),
                            call.grad()));
}

void ShiftedSpreadGradient(GradientCall& call) {
  SpreadGradient<ShiftedParams>(call);
  if (!call.needs(2)) return;
  call.Set(2, ShiftGradient(call, call.params<SpreadParams<ShiftedParams>>(), PoolingAttrs(call),
                            call.grad(), call.input(0)));
}

struct DeformableParams : SampledParams {
  int64_t part_size;
  double trans_std;
  bool no_trans;

  static void Declare(Fields<DeformableParams>& fields) {
    using Self = DeformableParams;
    fields.Required("spatial_scale", &Self::spatial_scale, kScaleDoc);
    fields.Required("output_dim", &Self::output_dim, kOutputDimDoc);
    fields.Required("group_size", &Self::group_size, kGroupSizeDoc);
    fields.Required("pooled_size", &Self::pooled_size, kPooledSizeDoc);
    fields.Optional("part_size", &Self::part_size, "0",
                    "The parts along each axis, whose bins shift together; pooled_size if 0.");
    fields.Optional("sample_per_part", &Self::sample_per_part, "1", kSamplesDoc);
    fields.Optional("trans_std", &Self::trans_std, "0", "The factor of the shifts.");
    fields.Optional("no_trans", &Self::no_trans, "False", "Whether to do without trans.");
  }
  void Check() const {
    SampledParams::Check();
    CheckPerAxis("part_size", part_size, 0);
  }

  int64_t parts() const { return part_size > 0 ? part_size : pooled_size; }
};

void InferDeformableShape(ShapeInference& shapes) {
  const auto& params = shapes.params<DeformableParams>();
  shapes.SetInput(0, Shape::OfRank(4));
  shapes.SetInput(1, {kUnknownDim, DeformableParams::kRoiColumns});
  const Bins bins = params.BinsFor(shapes.input(0));
  const int64_t rois = shapes.input(1)[0];
  shapes.SetOutput(0, {rois, bins.channels, bins.rows, bins.columns});
  if (params.no_trans) return;
  shapes.SetInput(2, {rois, kUnknownDim, params.parts(), params.parts()});
  const int64_t shifts = shapes.input(2)[1];
  Require(shifts == kUnknownDim ||
              (shifts > 0 && shifts % 2 == 0 && params.output_dim % (shifts / 2) == 0),
          "trans has ", shifts, " channels; expected twice a divisor of output_dim, ",
          params.output_dim);
}

// From a shift for each part to one for each bin.
Value ShiftEachBin(Value trans, const DeformableParams& params) {
  if (params.parts() == params.pooled_size) return trans;
  const Attrs range = {{"start", 0},
                       {"stop", params.pooled_size * params.parts()},
                       {"step", params.parts()},
                       {"dtype", DType::kFloat64}};
  const Value steps = trans.builder->Apply(ParseOp(GetOp("_arange"), range), {})[0];
  const Value part_of_bin = Call("floor", {steps / static_cast<double>(params.pooled_size)});
  for (const int axis : {2, 3}) trans = Call("take", {trans, part_of_bin}, {{"axis", axis}});
  return trans;
}

void ComposeDeformable(CompositionCall& call) {
  const auto& params = call.params<DeformableParams>();
  const int64_t classes = params.no_trans ? 1 : call.input(2).shape()[1] / 2;
  const Shape shape = {call.input(1).shape()[0], classes, 2, params.pooled_size,
                       params.pooled_size};
  const Value shifts = params.no_trans
                           ? Full(call.builder(), {shape, call.input(0).dtype()}, 0)
                           : Reshape(ShiftEachBin(call.input(2) * params.trans_std, params), shape);
  call.Set(0, Call(ShiftedParams::kName, {call.input(0), call.input(1), shifts},
                   {{"spatial_scale", params.spatial_scale},
                    {"output_dim", params.output_dim},
                    {"pooled_size", params.pooled_size},
                    {"group_size", params.group_size},
                    {"sample_per_part", params.sample_per_part},
                    {"classes", classes}}));
}

const OperatorFamily kFamily([] {
  RegisterLinearPooling<AverageParams>(
      "Cuts each region of interest into bins, and averages each in channels that depend on its "
      "place in the region. The result has shape (RoIs, output_dim, pooled_size, pooled_size).");

  Register<DeformableParams>("_contrib_DeformablePSROIPooling",
                             "As PSROIPooling, from bilinear samples in bins that can shift.")
      .Inputs(
          {{"data", kImagesDoc},
           {"rois", kRoisDoc},
           {"trans",
            "Of shape (RoIs, 2 * classes, parts, parts): for each class, the shifts along x and "
            "y, in RoI sizes. The classes share the output's channels equally."}},
          [](const OpAttrs& attrs) { return attrs.params<DeformableParams>().no_trans ? 2 : 3; })
      .InferShape(InferDeformableShape)
      .InferType(SameFloatTypes)
      .Compose(ComposeDeformable)
      .MixedPrecision(Precision::kSingle);

  const InputInfo shifts = {"shifts", "Of shape (RoIs, classes, 2, pooled_size, pooled_size)."};
  RegisterPooling<ShiftedParams>("Position-sensitive pooling with a shift for each bin.")
      .Inputs({{"data", kImagesDoc}, {"rois", kRoisDoc}, shifts})
      .Gradient({.inputs = {0, 1, 2}}, ShiftedPoolingGradient);
  RegisterSpread<ShiftedParams>()
      .Inputs({{"values", "One for each bin."}, {"rois", kRoisDoc}, shifts})
      .Gradient({.inputs = {0, 1, 2}}, ShiftedSpreadGradient);
});

// NOLINTEND(bugprone-derived-method-shadowing-base-method)

}  // namespace
}  // namespace mxnet::detection

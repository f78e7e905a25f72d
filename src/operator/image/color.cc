// Changing an RGB or grey image's colours, mostly at random. As in MXNet, these operators let the
// gradient through unchanged.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernel/cpu/convert.h"
#include "kernel/cpu/random.h"
#include "operator/builder.h"
#include "operator/image/layout.h"
#include "operator/registry.h"

namespace mxnet {
namespace {

template <class T>
using RealFor = std::conditional_t<sizeof(T) == 1 || std::is_same_v<T, float>, float, double>;

// Integers stop at the ends of their range.
template <class T>
T Saturated(RealFor<T> value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    using Real = RealFor<T>;
    // The largest int64 is not a double.
    constexpr Real kHighest = sizeof(T) == 8 ? 0x1.fffffffffffffp62 : Real(Limits::max());
    value = std::min(kHighest, std::max(static_cast<Real>(Limits::min()), value));
  }
  return static_cast<T>(value);
}

// 16-bit floats have been widened.
template <class Body>
void DispatchPixels(DType dtype, const Body& body) {
  DispatchAll(dtype, [&]<class T>(T) {
    if constexpr (!IsHalf(kDTypeOf<T>)) body(T{});
  });
}

template <class Real>
Real Luma(Real red, Real green, Real blue) {
  return (Real(0.299) * red) + (Real(0.587) * green) + (Real(0.114) * blue);  // ITU-R BT.601.
}

// Each adjustment works in place.
void ScaleAndShift(const Tensor& image, double factor, double shift) {
  DispatchPixels(image.dtype, [&]<class T>(T) {
    using Real = RealFor<T>;
    for (T& value : std::span(image.data<T>(), image.size())) {
      value = Saturated<T>((static_cast<Real>(value) * static_cast<Real>(factor)) +
                           static_cast<Real>(shift));
    }
  });
}

// `change` is given the three channels of each pixel. Grey images stay as they are.
template <bool kRounds = false, class Change>
void ChangeColors(const Tensor& image, const Change& change) {
  if (image.shape[2] == 1) return;
  DispatchPixels(image.dtype, [&]<class T>(T) {
    using Real = RealFor<T>;
    T* const end = image.data<T>() + image.size();
    for (T* pixel = image.data<T>(); pixel != end; pixel += 3) {
      const std::array<Real, 3> changed = change(
          static_cast<Real>(pixel[0]), static_cast<Real>(pixel[1]), static_cast<Real>(pixel[2]));
      for (int i = 0; i < 3; ++i) {
        const bool adds_half = kRounds && std::is_integral_v<T>;
        pixel[i] =
            Saturated<T>(changed[i] + (adds_half ? std::copysign(Real(0.5), changed[i]) : 0));
      }
    }
  });
}

void AdjustBrightness(const Tensor& image, double factor) { ScaleAndShift(image, factor, 0); }

void AdjustContrast(const Tensor& image, double factor) {
  const int64_t channels = image.shape[2];
  std::array<double, 3> sums = {};
  DispatchPixels(image.dtype, [&]<class T>(T) {
    const std::span values(image.data<T>(), image.size());
    for (size_t first = 0; first < values.size(); first += channels) {
      for (int i = 0; i < 3; ++i)
        sums[i] += static_cast<double>(values[first + (channels > 1 ? i : 0)]);
    }
  });
  const double mean = Luma(sums[0], sums[1], sums[2]) / static_cast<double>(image.shape.Size(0, 2));
  ScaleAndShift(image, factor, (1 - factor) * mean);
}

void AdjustSaturation(const Tensor& image, double factor) {
  ChangeColors(image, [&]<class Real>(Real red, Real green, Real blue) {
    const auto kept = static_cast<Real>(factor);
    const Real grey = (1 - kept) * Luma(red, green, blue);
    return std::array{(red * kept) + grey, (green * kept) + grey, (blue * kept) + grey};
  });
}

// Turns each colour around the hexagon of hues, which keeps its highest and lowest channels.
void AdjustHue(const Tensor& image, double turns) {
  const double sixths = 6 * (turns - std::floor(turns));
  ChangeColors<true>(image, [&]<class Real>(Real red, Real green, Real blue) {
    const Real high = std::max(red, std::max(green, blue));
    const Real range = high - std::min(red, std::min(green, blue));
    const Real offset = high == red ? green - blue : high == green ? blue - red : red - green;
    const Real corner = high == red ? 0 : high == green ? 2 : 4;
    const Real hue = corner + (range > 0 ? offset / range : 0) + static_cast<Real>(sixths);
    const auto channel = [&](Real start) {
      Real place = hue + start;  // From 0 to 16.
      place -= place >= 12 ? 12 : place >= 6 ? 6 : 0;
      return high - (range * std::clamp<Real>(std::min(place, 4 - place), 0, 1));
    };
    return std::array{channel(5), channel(3), channel(1)};
  });
}

// Moves along the principal components of ImageNet's colours (Krizhevsky et al., NIPS 2012).
void AdjustLighting(const Tensor& image, std::span<const double> amounts) {
  constexpr std::array kEigenvalues = {55.46, 4.794, 1.148};
  constexpr std::array<std::array<double, 3>, 3> kEigenvectors = {
      {{-0.5675, -0.5808, -0.5836}, {0.7192, -0.0045, -0.6948}, {0.4009, -0.8140, 0.4203}}};
  std::array<double, 3> shift = {};
  for (int i = 0; i < 3; ++i) {
    for (int c = 0; c < 3; ++c) shift[c] += amounts[i] * kEigenvalues[i] * kEigenvectors[i][c];
  }
  ChangeColors(image, [&]<class Real>(Real red, Real green, Real blue) {
    return std::array{red + static_cast<Real>(shift[0]), green + static_cast<Real>(shift[1]),
                      blue + static_cast<Real>(shift[2])};
  });
}

const Tensor& CopyOfInput(const KernelCall& call) {
  cpu::Copy(call.inputs[0], call.outputs[0]);
  return call.outputs[0];
}

double Between(double low, double high, uint32_t bits) {
  return low + ((high - low) * 0x1p-32 * bits);
}

void RequireAmount(std::string_view name, double value) {
  Require(value >= 0 && std::isfinite(value), name, " is ", value, "; expected 0 or more");
}

struct FactorParams {
  double low;
  double high;

  static void Declare(Fields<FactorParams>& fields) {
    fields.Required("min_factor", &FactorParams::low, "The lowest factor that may be drawn.");
    fields.Required("max_factor", &FactorParams::high, "The highest.");
  }

  void Check() const {
    RequireAmount("min_factor", low);
    RequireAmount("max_factor", high);
  }
};

template <auto Adjust>
void RandomFactorKernel(const KernelCall& call) {
  const auto& [low, high] = call.params<FactorParams>();
  Adjust(CopyOfInput(call), Between(low, high, call.random.Bits(0)[0]));
}

struct JitterParams {
  double brightness;
  double contrast;
  double saturation;
  double hue;

  static void Declare(Fields<JitterParams>& fields) {
    fields.Required("brightness", &JitterParams::brightness, "How far its factor strays from 1.");
    fields.Required("contrast", &JitterParams::contrast, "How far its factor strays from 1.");
    fields.Required("saturation", &JitterParams::saturation, "How far its factor strays from 1.");
    fields.Required("hue", &JitterParams::hue, "The most of a whole turn, either way.");
  }

  void Check() const {
    RequireAmount("brightness", brightness);
    RequireAmount("contrast", contrast);
    RequireAmount("saturation", saturation);
    RequireAmount("hue", hue);
  }
};

void JitterKernel(const KernelCall& call) {
  struct Step {
    void (*adjust)(const Tensor&, double);
    double neutral;
    double reach;
  };
  const auto& params = call.params<JitterParams>();
  const auto steps = std::to_array<Step>({{AdjustBrightness, 1, params.brightness},
                                          {AdjustContrast, 1, params.contrast},
                                          {AdjustSaturation, 1, params.saturation},
                                          {AdjustHue, 0, params.hue}});
  const auto amounts = call.random.Bits(0);
  const auto ranks = call.random.Bits(1);
  std::array order = {0, 1, 2, 3};
  std::ranges::sort(order, {}, [&](int i) { return ranks[i]; });
  const Tensor& image = CopyOfInput(call);
  for (const int i : order) {
    const auto& [adjust, neutral, reach] = steps[i];
    if (reach > 0) adjust(image, Between(neutral - reach, neutral + reach, amounts[i]));
  }
}

struct LightingParams {
  Reals alpha;

  static void Declare(Fields<LightingParams>& fields) {
    fields.Required("alpha", &LightingParams::alpha, "How far to move along each component.");
  }

  void Check() const {
    Require(alpha.size() == 3, "alpha has ", alpha.size(), " values; expected 3");
  }
};

struct RandomLightingParams {
  double deviation;

  static void Declare(Fields<RandomLightingParams>& fields) {
    fields.Optional("alpha_std", &RandomLightingParams::deviation, "0.05",
                    "The standard deviation of the move along each component.");
  }

  void Check() const { RequireAmount("alpha_std", deviation); }
};

void RandomLightingKernel(const KernelCall& call) {
  std::array<double, 3> amounts = {};
  cpu::FillNormal(call.random, std::array{0.0},
                  std::array{call.params<RandomLightingParams>().deviation},
                  {amounts.data(), {3}, DType::kFloat64});
  AdjustLighting(CopyOfInput(call), amounts);
}

template <class Params>
OpDefinition RegisterColor(std::string_view name, std::string_view doc, FCompute kernel) {
  return Register<Params>(name, doc)
      .Inputs({{"data", "An image of shape (H, W, C), with 1 or 3 channels."}})
      .InferShape([](ShapeInference& shapes) {
        SameShapes(shapes);
        const Shape& shape = shapes.output();
        RequireOneImage(shape);
        Require(!shape.has_rank() || shape[2] == kUnknownDim || shape[2] == 1 || shape[2] == 3,
                "the input has shape ", shape, "; expected 1 or 3 channels");
      })
      .Compute(kernel)
      .WidenHalves()
      .InplaceOption({0})
      .Gradient(Saves{}, [](GradientCall& call) { call.Set(0, call.grad()); });
}

const OperatorFamily kFamily([] {
  RegisterColor<FactorParams>("_image_random_brightness", "Multiplies by a random factor.",
                              RandomFactorKernel<AdjustBrightness>)
      .Aliases({"_npx__image_random_brightness"})
      .ResourceRequest(NeedsRandom);
  RegisterColor<FactorParams>("_image_random_contrast",
                              "Scales the distance from the image's mean grey by a random factor.",
                              RandomFactorKernel<AdjustContrast>)
      .Aliases({"_npx__image_random_contrast"})
      .ResourceRequest(NeedsRandom);
  RegisterColor<FactorParams>("_image_random_saturation",
                              "Scales each pixel's distance from its own grey by a random factor.",
                              RandomFactorKernel<AdjustSaturation>)
      .Aliases({"_npx__image_random_saturation"})
      .ResourceRequest(NeedsRandom);
  RegisterColor<FactorParams>("_image_random_hue", "Turns the hues by a random number of turns.",
                              RandomFactorKernel<AdjustHue>)
      .Aliases({"_npx__image_random_hue"})
      .ResourceRequest(NeedsRandom);
  RegisterColor<JitterParams>("_image_random_color_jitter",
                              "Changes brightness, contrast, saturation and hue, in random order.",
                              JitterKernel)
      .Aliases({"_npx__image_random_color_jitter"})
      .ResourceRequest(NeedsRandom);
  RegisterColor<LightingParams>(
      "_image_adjust_lighting", "Shifts the colours along ImageNet's principal components.",
      [](const KernelCall& call) {
        AdjustLighting(CopyOfInput(call), call.params<LightingParams>().alpha);
      })
      .Aliases({"_npx__image_adjust_lighting"});
  RegisterColor<RandomLightingParams>("_image_random_lighting",
                                      "Shifts the colours at random, as adjust_lighting does.",
                                      RandomLightingKernel)
      .Aliases({"_npx__image_random_lighting"})
      .ResourceRequest(NeedsRandom);
});

}  // namespace
}  // namespace mxnet

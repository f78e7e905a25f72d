// Pooling. Its gradients are linear maps, and the gradient of each is its transpose.
#include "operator/nn/pooling.h"

#include <algorithm>

#include "kernel/cpu/int8/pooling.h"
#include "kernel/cpu/pooling.h"
#include "kernel/cpu/tiled/pooling.h"
#include "kernel/on_device.h"
#include "ndarray/ndarray.h"
#include "operator/builder.h"
#include "operator/nn/tiled_convolution.h"
#include "operator/nn/window.h"
#include "operator/registry.h"
#include "operator/shorthands.h"

namespace mxnet {
namespace {

constexpr std::string_view kSpread = "_pooling_spread";
constexpr std::string_view kScatter = "_pooling_scatter";
constexpr std::string_view kGather = "_pooling_gather";

// MXNet lets stride and pad have entries past the kernel's axes. They must ask for nothing.
Dims WithoutNeutralExtras(Dims values, size_t rank, int64_t neutral) {
  while (values.size() > rank && values.back() == neutral) values.pop_back();
  return values;
}

struct PoolingParams {
  enum class Convention : uint8_t { kValid, kFull, kSame };

  Dims kernel;
  PoolType pool_type;
  bool global_pool;
  bool cudnn_off;
  Convention pooling_convention;
  Dims stride;
  Dims pad;
  std::optional<int64_t> p_value;
  std::optional<bool> count_include_pad;
  Layout layout;

  template <class Params>
  static void Declare(Fields<Params>& fields) {
    using Self = PoolingParams;
    fields.Optional("kernel", &Self::kernel, "()", "The size of a window along each image axis.");
    fields.Choice("pool_type", &Self::pool_type, {"max", "avg", "sum", "lp"}, "max",
                  "What to compute of each window.");
    fields.Optional("global_pool", &Self::global_pool, "False",
                    "Whether the window is the whole image, in place of kernel, stride and pad.");
    fields.Optional("cudnn_off", &Self::cudnn_off, "False", "Whether a GPU avoids cuDNN.");
    fields.Choice("pooling_convention", &Self::pooling_convention, {"valid", "full", "same"},
                  "valid",
                  "'valid' drops a last window that does not fit, and 'full' keeps it. 'same', for "
                  "one axis without padding, keeps every window that starts inside the image.");
    fields.Optional("stride", &Self::stride, "()", "The steps between windows; 1 if empty.");
    fields.Optional("pad", &Self::pad, "()", "The padding at both ends; 0 if empty.");
    fields.Optional("p_value", &Self::p_value, "None", "The power for 'lp': 1, 2 or 3.");
    fields.Optional("count_include_pad", &Self::count_include_pad, "None",
                    "Whether 'avg' counts the padding as zeros. By default it does.");
    DeclareLayout(fields, &Self::layout);
  }
  void Check() const {
    if (pool_type == PoolType::kLp) {
      Require(p_value.has_value(), "pool_type 'lp' needs a p_value");
      Require(*p_value >= 1 && *p_value <= 3, "p_value is ", *p_value, "; expected 1, 2 or 3");
    }
    if (global_pool) return;
    CheckKernel(kernel);
    CheckPerAxis("stride", WithoutNeutralExtras(stride, kernel.size(), 1), kernel, 1);
    CheckPerAxis("pad", WithoutNeutralExtras(pad, kernel.size(), 0), kernel, 0);
    CheckLayout(layout, static_cast<int>(kernel.size()));
    Require(
        pooling_convention != Convention::kSame || (kernel.size() == 1 && EntryOr(pad, 0, 0) == 0),
        "kernel is ", kernel, " and pad is ", pad,
        "; pooling_convention 'same' is for one axis without padding");
  }

  ImageShape Split(const Shape& data) const {
    if (!global_pool) {
      return ImageShape::Of("data", data, static_cast<int>(kernel.size()), IsChannelsLast(layout));
    }
    Require(data.rank() >= 3 && data.rank() <= 5, "data has shape ", data,
            "; expected 3, 4 or 5 axes");
    CheckLayout(layout, data.rank() - 2);
    return ImageShape::Of("data", data, data.rank() - 2, IsChannelsLast(layout));
  }

  Pooling Over(const ImageShape& data) const {
    Pooling pooling;
    pooling.type = pool_type;
    pooling.power = p_value.value_or(1);
    pooling.counts_padding = count_include_pad.value_or(true);
    if (global_pool) {
      SetWindow(pooling, data, IsChannelsLast(layout), data.sizes, {}, {}, {});
    } else {
      SetWindow(pooling, data, IsChannelsLast(layout), kernel, stride, {}, pad);
    }
    for (int i = 0; i < pooling.rank; ++i) pooling.axis(i).output = CountWindows(pooling, i);
    return pooling;
  }

  int64_t CountWindows(const Pooling& pooling, int index) const {
    const WindowAxis& axis = pooling.axis(index);
    if (global_pool) return 1;
    if (axis.input == kUnknownDim) return kUnknownDim;
    if (pooling_convention == Convention::kSame)
      return (axis.input + axis.stride - 1) / axis.stride;
    const int64_t rounding = pooling_convention == Convention::kFull ? axis.stride - 1 : 0;
    return ((Slack(pooling, index) + rounding) / axis.stride) + 1;
  }

  Shape OutputShape(const Shape& data) const {
    if (global_pool && !data.has_rank()) return {};
    ImageShape images = Split(data);
    const Pooling pooling = Over(images);
    for (int i = 0; i < pooling.rank; ++i) images.sizes[i] = pooling.axis(i).output;
    return images.Joined(pooling.channels_last);
  }
};

void InferPoolingShape(ShapeInference& shapes) {
  const auto& params = shapes.params<PoolingParams>();
  shapes.SetOutput(0, params.OutputShape(shapes.input(0)));
  if (!shapes.output().has_rank()) return;
  ImageShape data = params.Split(shapes.output());
  std::ranges::fill(data.sizes, kUnknownDim);
  shapes.SetInput(0, data.Joined(IsChannelsLast(params.layout)));
}

// d/dx of (sum x^p)^(1/p) is (x / y)^(p - 1), which counts as 0 where y is 0.
Value NormGradient(GradientCall& call, Attrs spread) {
  const Value is_zero = Call("_equal_scalar", {call.output()}, {{"scalar", 0}});
  const Value norm = call.output() + is_zero;
  const Value data = call.input(0);
  const bool cubes = call.params<PoolingParams>().p_value == 3;
  const Value share = call.grad() * (1 - is_zero) / (cubes ? norm * norm : norm);
  return Call(kSpread, {share}, std::move(spread)) * (cubes ? data * data : data);
}

bool IsNorm(const PoolingParams& params) {
  return params.pool_type == PoolType::kLp && params.p_value != 1;
}

Saves PoolingSaves(const OpAttrs& attrs) {
  const auto& params = attrs.params<PoolingParams>();
  if (IsNorm(params)) return {.inputs = {0}, .outputs = {0}};
  return params.pool_type == PoolType::kMax ? Saves{.inputs = {0}} : Saves{};
}

void PoolingGradient(GradientCall& call) {
  const auto& params = call.params<PoolingParams>();
  if (params.pool_type == PoolType::kMax) {
    call.Set(0, Call(kScatter, {call.grad(), call.input(0)}, call.attrs.text()));
    return;
  }
  const Attrs spread = With(call.attrs.text(),
                            {{"pool_type", params.pool_type == PoolType::kAverage ? "avg" : "sum"},
                             {"data_shape", call.input_spec(0).shape}});
  call.Set(0, IsNorm(params) ? NormGradient(call, spread) : Call(kSpread, {call.grad()}, spread));
}

bool PoolingChannelsLast(ChannelsLastCall& call) {
  if (IsChannelsLast(call.params<PoolingParams>().layout) || !call.is_channels_last(0))
    return false;
  const Layout layout = ChannelsLastLayout(call.input_spec(0).shape.rank() - 2);
  call.SetChannelsLast(0, Call(call.attrs.op().name, {call.channels_last_input(0)},
                               With(call.attrs.text(), {{"layout", layout}})));
  return true;
}

bool SuitsTiledPooling(const Signature& call) {
  return HasOnlyFloats(call) && tiled::SuitsPooling(PoolingOf(call.attrs, call.inputs[0].shape));
}

void TiledPooling(const KernelCallEx& call) {
  tiled::Pool(PoolingOf(call.attrs, call.inputs[0].shape()), call.inputs[0].tensor().data<float>(),
              call.outputs[0].tensor().data<float>());
}

template <class Params>
OpDefinition RegisterPooling(std::string_view name, std::string_view doc) {
  return Register<Params>(name, doc).InferType(SameFloatTypes).WidenHalves();
}

struct SpreadParams : PoolingParams {
  Dims data_shape;

  static void Declare(Fields<SpreadParams>& fields) {
    PoolingParams::Declare(fields);
    fields.Required("data_shape", &SpreadParams::data_shape, "The shape of the result.");
  }
  void Check() const {
    PoolingParams::Check();
    Require(pool_type == PoolType::kAverage || pool_type == PoolType::kSum,
            "expected pool_type 'avg' or 'sum'");
  }
};

void SpreadGradient(GradientCall& call) {
  call.Set(0, Call("Pooling", {call.grad()}, Without(call.attrs.text(), "data_shape")));
}

void InferByteTypes(TypeInference& types) {
  const PoolType type = types.params<PoolingParams>().pool_type;
  Require(type == PoolType::kMax || type == PoolType::kAverage,
          "expected pool_type 'max' or 'avg'");
  SameTypes(types);
  const DType dtype = types.input(0);
  Require(dtype == DType::kUnknown || dtype == DType::kUint8 || dtype == DType::kInt8, "data is ",
          dtype, "; expected uint8 or int8");
}

const OperatorFamily kFamily([] {
  RegisterPooling<PoolingParams>(
      "Pooling",
      "The maximum, average, sum or norm of each window, in images of one to three axes.")
      .Aliases({"_npx_pooling"})
      .Inputs({{"data", "The images."}})
      .InferShape(InferPoolingShape)
      .Compute([](const KernelCall& call) {
        cpu::Pool(PoolingOf(call.attrs, call.inputs[0].shape), call.inputs[0], call.outputs[0]);
      })
      .ComputeEx(SuitsTiledPooling, TiledPooling)
      .Gradient(PoolingSaves, PoolingGradient)
      .ChannelsLast(PoolingChannelsLast);

  Register<PoolingParams>("_int8_pooling", "The maximum or the rounded average of 8-bit windows.")
      .Inputs({{"data", "The images, in uint8 or int8."}})
      .InferShape(InferPoolingShape)
      .InferType(InferByteTypes)
      .Compute([](const KernelCall& call) {
        cpu::PoolBytes(PoolingOf(call.attrs, call.inputs[0].shape), call.inputs[0],
                       call.outputs[0]);
      })
      .StopGradient()
      .ChannelsLast(PoolingChannelsLast);

  RegisterPooling<SpreadParams>(kSpread, "Shares each value out over its pooling window.")
      .Inputs({{"values", "One for each window."}})
      .InferShape([](ShapeInference& shapes) {
        const auto& params = shapes.params<SpreadParams>();
        shapes.SetOutput(0, params.data_shape);
        shapes.SetInput(0, params.OutputShape(params.data_shape));
      })
      .Compute([](const KernelCall& call) {
        const auto& params = call.params<SpreadParams>();
        OnDevice<cpu::SpreadOverWindows>(params.Over(params.Split(params.data_shape)),
                                         call.inputs[0], call.outputs[0]);
      })
      .Portable({.takes_halves = true})
      .Gradient(Saves{}, SpreadGradient);

  RegisterPooling<PoolingParams>(kScatter, "Adds each value at the place of its window's maximum.")
      .Inputs({{"values", "One for each window."}, {"data", "The images that were pooled."}})
      .InferShape([](ShapeInference& shapes) {
        shapes.SetInput(0, shapes.params<PoolingParams>().OutputShape(shapes.input(1)));
        shapes.SetOutput(0, shapes.input(1));
      })
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::ScatterToMaxima>(PoolingOf(call.attrs, call.inputs[1].shape), call.inputs[0],
                                       call.inputs[1], call.outputs[0]);
      })
      .Portable({.takes_halves = true})
      .Gradient({.inputs = {1}}, [](GradientCall& call) {
        if (!call.needs(0)) return;
        call.Set(0, Call(kGather, {call.grad(), call.input(1)}, call.attrs.text()));
      });

  RegisterPooling<PoolingParams>(kGather, "Takes the value at the place of each window's maximum.")
      .Inputs({{"values", "Of the images' shape."}, {"data", "The images that were pooled."}})
      .InferShape([](ShapeInference& shapes) {
        shapes.SetInput(0, shapes.input(1));
        shapes.SetOutput(0, shapes.params<PoolingParams>().OutputShape(shapes.input(1)));
      })
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::GatherFromMaxima>(PoolingOf(call.attrs, call.inputs[1].shape), call.inputs[0],
                                        call.inputs[1], call.outputs[0]);
      })
      .Portable({.takes_halves = true})
      .Gradient({.inputs = {1}}, [](GradientCall& call) {
        if (!call.needs(0)) return;
        call.Set(0, Call(kScatter, {call.grad(), call.input(1)}, call.attrs.text()));
      });
});

}  // namespace

Pooling PoolingOf(const OpAttrs& attrs, const Shape& data) {
  const auto& params = attrs.params<PoolingParams>();
  return params.Over(params.Split(data));
}

bool PoolingAllowsCudnn(const OpAttrs& attrs) { return !attrs.params<PoolingParams>().cudnn_off; }

}  // namespace mxnet

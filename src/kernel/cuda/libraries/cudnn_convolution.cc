// A convolution, or one of its gradients, as an operation of cuDNN's graph API.
#include <algorithm>
#include <array>

#include "kernel/cuda/convolution.h"
#include "kernel/cuda/libraries/cudnn_images.h"

namespace mxnet::cuda {
namespace {

struct OperationNames {
  cudnnBackendDescriptorType_t kind;
  GraphPart::Name data;
  GraphPart::Name weight;
  GraphPart::Name output;
  GraphPart::Name window;
  GraphPart::Name alpha;
  GraphPart::Name beta;
};

// In the order of ConvolutionResult.
constexpr std::array<OperationNames, 3> kNames = {{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

GraphPart DescribeWindow(const Convolution& convolution, DType dtype) {
  const auto each = [&](int64_t WindowAxis::* member) {
    Dims values;
    for (const WindowAxis& axis : CudnnAxes(convolution)) values.push_back(axis.*member);
    return values;
  };
  return GraphPart(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CudnnType(ComputeDType(dtype)))
      .Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, std::ssize(CudnnAxes(convolution)))
      .Set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, each(&WindowAxis::pad))
      .Set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, each(&WindowAxis::pad))
      .Set(CUDNN_ATTR_CONVOLUTION_DILATIONS, each(&WindowAxis::dilation))
      .Set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, each(&WindowAxis::stride))
      .Finalized();
}

// cuDNN finds the number of groups from the channels of the data and of the weight.
GraphPart Describe(const ConvolutionCall& call) {
  const Convolution& convolution = call.convolution;
  const DType dtype = call.data.dtype;
  const auto tensor = [&](int64_t id, const Tensor& values, int64_t count, int64_t channels,
                          int64_t WindowAxis::* size) {
    const ImageLayout layout(convolution, count, channels, size);
    return GraphTensor(id, dtype, layout.dims, layout.strides, AlignmentOf(values.address));
  };
  const OperationNames& names = kNames[static_cast<size_t>(call.result)];
  const auto factor_type = dtype == DType::kFloat64 ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
  return GraphPart(names.kind)
      .Set(names.data,
           tensor(1, call.data, convolution.batch, convolution.channels, &WindowAxis::input))
      .Set(names.weight, tensor(2, call.weight, convolution.filters,
                                convolution.channels / convolution.groups, &WindowAxis::kernel))
      .Set(names.output,
           tensor(3, call.output, convolution.batch, convolution.filters, &WindowAxis::output))
      .Set(names.window, DescribeWindow(convolution, dtype))
      .SetAll(names.alpha, factor_type, 1, CudnnOne(dtype))
      .SetAll(names.beta, factor_type, 1, CudnnZero())
      .Finalized();
}

}  // namespace

bool ConvolveByCudnn(const ConvolutionCall& call) {
  const Convolution& convolution = call.convolution;
  CacheKey key;
  key << "convolution" << call.result << convolution.batch << convolution.channels
      << convolution.filters << convolution.groups << convolution.channels_last;
  for (const WindowAxis& axis : CudnnAxes(convolution)) {
    // Its engines work out places along an axis in 32 bits.
    if (!FitsDescriptor(std::max({axis.input + (2 * axis.pad), axis.stride, axis.dilation}))) {
      return false;
    }
    key << axis.input << axis.kernel << axis.stride << axis.dilation << axis.pad;
  }
  const std::array addresses = {call.data.address, call.weight.address, call.output.address};
  return RunOperation(std::move(key), call.data.dtype, call.policy, addresses,
                      [&] { return Describe(call); });
}

}  // namespace mxnet::cuda

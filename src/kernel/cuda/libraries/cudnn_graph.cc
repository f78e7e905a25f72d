#include "kernel/cuda/libraries/cudnn_graph.h"

#include <algorithm>
#include <bit>

namespace mxnet::cuda {

GraphPart::GraphPart(cudnnBackendDescriptorType_t kind) {
  cudnnBackendDescriptor_t made = nullptr;
  Check(cudnnBackendCreateDescriptor(kind, &made), "making a descriptor");
  state_->descriptor.reset(made);
}

GraphPart& GraphPart::SetAll(Name name, Type type, int64_t count, const void* values) {
  Check(cudnnBackendSetAttribute(get(), name, type, count, values), "setting an attribute");
  return *this;
}

GraphPart& GraphPart::Set(Name name, std::span<const int64_t> numbers) {
  return SetAll(name, CUDNN_TYPE_INT64, std::ssize(numbers), numbers.data());
}

GraphPart& GraphPart::Set(Name name, const GraphPart& part) {
  state_->sources.push_back(part);
  return Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.get());
}

GraphPart GraphPart::Finalized() const {
  Check(TryToFinalize(), "finalizing a descriptor");
  return *this;
}

int64_t GraphPart::Get(Name name, Type type, int64_t room, void* values) const {
  int64_t count = 0;
  Check(cudnnBackendGetAttribute(get(), name, type, room, &count, values), "reading an attribute");
  return room > 0 ? std::min(count, room) : count;
}

std::vector<GraphPart> GraphPart::GetParts(Name name, cudnnBackendDescriptorType_t kind,
                                           int64_t room) const {
  std::vector<GraphPart> parts;
  if (room == 0) return parts;
  std::vector<cudnnBackendDescriptor_t> descriptors;
  for (int64_t i = 0; i < room; ++i) {
    descriptors.push_back(parts.emplace_back(kind).get());
    parts.back().state_->sources.push_back(*this);
  }
  const int64_t count =
      Get(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, room, static_cast<void*>(descriptors.data()));
  parts.erase(parts.begin() + count, parts.end());
  return parts;
}

int64_t AlignmentOf(const void* address) {
  constexpr uintptr_t kMostNeeded = 32;
  return int64_t{1} << std::countr_zero(reinterpret_cast<uintptr_t>(address) | kMostNeeded);
}

GraphPart GraphTensor(int64_t id, DType dtype, std::span<const int64_t> dims,
                      std::span<const int64_t> strides, int64_t alignment) {
  return GraphPart(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, CudnnType(dtype))
      .Set(CUDNN_ATTR_TENSOR_DIMENSIONS, dims)
      .Set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, alignment)
      .Finalized();
}

}  // namespace mxnet::cuda

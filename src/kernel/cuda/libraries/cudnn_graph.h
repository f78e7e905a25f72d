// The descriptors of cuDNN's graph API.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernel/cuda/libraries/cudnn.h"

namespace mxnet::cuda {

// Copies share one descriptor. It keeps those that it was given alive, since cuDNN may point to
// them.
class GraphPart {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit GraphPart(cudnnBackendDescriptorType_t kind);

  cudnnBackendDescriptor_t get() const { return state_->descriptor.get(); }

  GraphPart& SetAll(Name name, Type type, int64_t count, const void* values);
  template <class Value>
  GraphPart& Set(Name name, Type type, const Value& value) {
    return SetAll(name, type, 1, static_cast<const void*>(&value));
  }
  GraphPart& Set(Name name, std::span<const int64_t> numbers);
  GraphPart& Set(Name name, int64_t number) { return Set(name, CUDNN_TYPE_INT64, number); }
  GraphPart& Set(Name name, const GraphPart& part);

  cudnnStatus_t TryToFinalize() const { return cudnnBackendFinalize(get()); }
  // Throws if that fails.
  GraphPart Finalized() const;

  // The rest is for a finalized descriptor.

  // Returns how many values it has written. With no room, it returns how many there may be.
  int64_t Get(Name name, Type type, int64_t room, void* values) const;
  std::vector<GraphPart> GetParts(Name name, cudnnBackendDescriptorType_t kind, int64_t room) const;

 private:
  struct State {
    std::vector<GraphPart> sources;
    Owned<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor> descriptor;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// The largest power of two, up to what any engine asks for, that divides the address.
int64_t AlignmentOf(const void* address);

GraphPart GraphTensor(int64_t id, DType dtype, std::span<const int64_t> dims,
                      std::span<const int64_t> strides, int64_t alignment);

}  // namespace mxnet::cuda

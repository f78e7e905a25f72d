// A primitive that keeps its stream and memory objects between calls. Making those takes a tenth as
// long as an 8-bit convolution of one image does. Only the sources in this folder include this.
#pragma once

#include <mutex>

#include "kernel/onednn/primitive.h"

namespace mxnet::onednn {

class RepeatedStep {
 public:
  using Port = Primitive::Port;

  RepeatedStep(const dnnl::primitive_desc_base& descriptor, std::vector<Port> ports);

  // With an address for each port. Any number of threads may call it.
  void Run(std::initializer_list<const void*> addresses, Scratch scratch) const;

 private:
  struct Handles {
    explicit Handles(const std::vector<Port>& ports);

    dnnl::stream stream;
    std::vector<dnnl::memory> memories;  // For each port, or empty as it is.
    std::vector<dnnl_exec_arg_t> arguments;
  };

  dnnl::primitive primitive_;
  int64_t scratch_bytes_;
  std::vector<Port> ports_;  // The last is the scratchpad.
  mutable std::mutex mutex_;
  mutable Handles kept_;
};

}  // namespace mxnet::onednn

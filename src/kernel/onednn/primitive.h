// Making, caching and running oneDNN primitives. Only the sources in this folder include this.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include <oneapi/dnnl/dnnl.hpp>

#include "base/function_ref.h"
#include "base/lru_cache.h"
#include "kernel/onednn/kernels.h"

namespace mxnet::onednn {

using Desc = dnnl::memory::desc;
using Sizes = dnnl::memory::dims;

const dnnl::engine& Engine();
// Every primitive needs these. They leave scratch memory to us, so that calls can run together.
dnnl::primitive_attr Attributes();

dnnl::memory::data_type TypeOf(DType dtype);
// The sizes are in oneDNN's order, but in memory `last_axis`, if given, comes last.
Desc Dense(const Sizes& sizes, int last_axis = -1, DType dtype = DType::kFloat32);
// Lets the primitive choose the layout.
Desc AnyLayout(const Sizes& sizes, DType dtype = DType::kFloat32);

// Whether oneDNN may use this instruction set here.
bool HasIsa(dnnl::cpu_isa isa);
// Whether it is one of oneDNN's slow reference implementations.
bool IsSlow(const dnnl::primitive_desc_base& descriptor);

using Arguments = std::unordered_map<int, dnnl::memory>;

// One primitive, which takes its scratchpad from the call.
struct Step {
  explicit Step(const dnnl::primitive_desc_base& descriptor);
  void Run(Arguments arguments, Scratch scratch) const;

  dnnl::primitive primitive;
  Desc scratchpad;
};

// Where an operand is, for one call.
struct Operand {
  Operand(const Tensor& tensor) : address(tensor.address) {}
  Operand(const Tensor* tensor) : address(tensor != nullptr ? tensor->address : nullptr) {}
  Operand(Weight weight)
      : address(weight.array.tensor().address),
        cacheable(weight.is_cacheable() ? &weight.array : nullptr) {}

  void* address;
  const NDArray* cacheable = nullptr;
};

// A primitive, with the reorders between the layouts that we hold and those that it wants.
// Immutable, so any number of threads may run it.
class Primitive {
 public:
  struct Port {
    int argument;  // A DNNL_ARG_ constant.
    Desc held;     // Empty for an operand that the call does not have.
  };

  // Declines every call.
  Primitive() = default;
  // Does so too if `descriptor` is empty, or slow.
  Primitive(const dnnl::primitive_desc_base& descriptor, std::initializer_list<Port> inputs,
            std::initializer_list<Port> outputs);

  // `operands` are the inputs, then the outputs. Returns false if it declines.
  bool Run(std::initializer_list<Operand> operands, Scratch scratch) const;

 private:
  struct Link : Port {
    Desc wanted;
    bool is_output;
    std::optional<Step> reorder;

    void Reorder(void* held_address, void* wanted_address, Scratch scratch) const;
  };

  void Connect(const dnnl::primitive_desc_base& descriptor, const Port& port, bool is_output);

  std::optional<Step> step_;
  std::vector<Link> links_;
};

// `key` must tell the kind of primitive, and all that `make` depends on.
std::shared_ptr<const Primitive> CachedPrimitive(CacheKey key, FunctionRef<Primitive()> make);

}  // namespace mxnet::onednn

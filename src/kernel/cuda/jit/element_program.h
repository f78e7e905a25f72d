// Any number of element-wise steps as one generated kernel. Sizes, strides and numbers are its
// arguments, so one kernel serves every call with the same steps and dtypes.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/function_ref.h"
#include "kernel/cuda/jit/element_kernel.h"
#include "kernel/map.h"
#include "ndarray/tensor.h"

namespace mxnet::cuda {

// Each of the functions that add a value returns its number.
class ElementProgram {
 public:
  explicit ElementProgram(int64_t size) : size_(size), arguments_{size} {}

  // `input` has `size` elements, or else broadcasts to `shape`, which has.
  int Load(const Tensor& input, const Shape& shape);
  // `number` is one element in the host's memory.
  int Number(const Tensor& number);
  int Number(Scalar number, DType dtype);
  // The index of the element, as an int64.
  int Position();
  // Computes as cpu::Map does for an output of `dtype`, and rounds to that.
  int Apply(const ScalarFunction& function, std::span<const int> operands, DType dtype);
  template <class Function>
  int Apply(std::initializer_list<int> operands, DType dtype) {
    return Apply({typeid(Function), Function::kTakesIntegers}, operands, dtype);
  }
  int Convert(int value, DType dtype);
  // Every load of an element comes before any store of it, so an output may be an input.
  void Store(int value, const Tensor& output);

  void Run() const;
  // On other memory: an address for each Load and Store, in their order.
  void RunOn(std::span<void* const> addresses) const;

  // For each address, the value that stands for its contents.
  using Contents = std::unordered_map<const void*, int>;
  // The programs that `body` runs on this thread are not launched, but added to this one. They must
  // be of its size, and load only what `contents` knows of, which then takes their stores.
  void Absorb(Contents& contents, FunctionRef<void()> body);
  static bool IsAbsorbing();

 private:
  using Step = ElementStep;
  using Kind = ElementStep::Kind;
  using Arguments = SmallVector<int64_t, 24>;

  int Add(Step step);
  int Add(Step step, int64_t argument);
  void Append(const ElementProgram& other, Contents& contents);

  int64_t size_;
  std::vector<Step> steps_;
  Arguments arguments_;  // In the order of the steps that have any.
};

}  // namespace mxnet::cuda

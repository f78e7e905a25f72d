// Sharing an array's memory with other libraries, directly or as a DLPack tensor. While it is
// shared, a call that they could notice returns only when it is done: see engine/sharing.h.
#pragma once

#include <dlpack/dlpack.h>

#include <functional>
#include <memory>
#include <string>

#include "engine/sharing.h"
#include "ndarray/ndarray.h"

namespace mxnet {

// An array's memory, which outside code may use for as long as this lives. Any thread may end it.
class Loan {
 public:
  // Waits for pending writes, and for reads too if the borrower writes. Raises their errors.
  Loan(const NDArray& array, engine::OutsideUse use);

  const NDArray& array() const { return array_; }

 private:
  NDArray array_;
  engine::Sharing sharing_;
};

// An array on memory that outside code goes on using. `release` runs after the last use, on the
// thread that had it, but never on one of the engine's.
NDArray SharedArray(std::byte* memory, const ArraySpec& spec, Context context,
                    std::function<void()> release);

DLDevice DeviceOf(Context context);

// The caller must have the result's deleter called. Consumers may ignore a read-only flag, so
// nothing is cached of the array afterwards.
DLManagedTensor* ToDLPack(const NDArray& array);
DLManagedTensorVersioned* ToVersionedDLPack(const NDArray& array, uint64_t flags);

// The array that one of those two was given, or none if the tensor is another library's.
NDArray OwnArrayIn(const DLManagedTensor& managed);
NDArray OwnArrayIn(const DLManagedTensorVersioned& managed);

// Another library's tensor, which must outlive this.
class ForeignTensor {
 public:
  // Throws if no array can have such a dtype, shape or device.
  explicit ForeignTensor(const DLTensor& tensor);

  // Such as "is not contiguous". Empty if an array can use the memory as it is.
  std::string WhyNotShareable() const;
  // As SharedArray. If this throws, `release` is not run.
  NDArray Share(std::function<void()> release) const;
  NDArray Copy() const;

 private:
  bool IsContiguous() const;

  const DLTensor& tensor_;
  ArraySpec spec_;
  Context context_;
  std::byte* first_;
};

// The stream that a producer must order a GPU's tensor before, as DLPack numbers streams.
uintptr_t ConsumerStream(int device);

}  // namespace mxnet

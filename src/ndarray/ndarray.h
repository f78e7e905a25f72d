#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/context.h"
#include "base/function_ref.h"
#include "base/small_vector.h"
#include "ndarray/chunk.h"
#include "ndarray/tensor.h"

namespace mxnet {

struct SparseParts;
struct TapeNode;

// Which recorded result an array is. Only the autograd tape looks inside the node.
struct TapeEntry {
  std::shared_ptr<TapeNode> node;
  int index = 0;
};

// A handle to an array whose values may still be on their way. Copies share the values.
// A dense array is always plain row-major, and a view is a contiguous part of its chunk.
// A sparse array has no views, and its values are in parts; see sparse.h.
class NDArray {
 public:
  NDArray() = default;  // No array.
  // Uninitialised if dense, and all zeros if sparse.
  NDArray(ArraySpec spec, Context context);
  NDArray(std::shared_ptr<Chunk> chunk, int64_t byte_offset, ArraySpec spec);

  explicit operator bool() const { return chunk_ != nullptr; }
  const ArraySpec& spec() const { return spec_; }
  const Shape& shape() const { return spec_.shape; }
  DType dtype() const { return spec_.dtype; }
  StorageType stype() const { return spec_.stype; }
  Context context() const { return chunk_->context(); }
  int64_t size() const { return spec_.shape.size(); }
  int64_t bytes() const { return bytes_; }  // 0 if sparse.
  bool is_sparse() const { return spec_.is_sparse(); }
  // The memory that it keeps alive. For a sparse array, that is as of the last finished write.
  int64_t footprint() const { return is_sparse() ? SparseFootprint() : bytes_; }

  // Views. None of them is recorded on the tape.
  NDArray Detached() const;
  // The new shape may hold fewer elements, and then views the first ones.
  NDArray Reshaped(Shape shape) const;
  // What lies `byte_offset` bytes into this array, read as `spec`.
  NDArray Part(int64_t byte_offset, const ArraySpec& spec) const {
    return {chunk_, byte_offset_ + byte_offset, spec};
  }
  NDArray Rows(int64_t begin, int64_t end) const;

  bool Overlaps(const NDArray& other) const;
  bool IsSameMemory(const NDArray& other) const;

  // These wait for earlier operations on the array, and raise their errors. What they hand over is
  // in the host's memory: for an array on a GPU, it is a copy.
  void WaitToRead() const;
  void WaitToWrite() const;  // For earlier readers too.
  void Read(FunctionRef<void(const Tensor&)> reader) const;
  // `writer` must set every element.
  void Write(FunctionRef<void(const Tensor&)> writer) const;
  void ReadParts(FunctionRef<void(const SparseParts&)> reader) const;
  // The memory itself, on whichever device, for outside code to read and write from now on.
  void* Expose() const;
  // One part of a sparse array, as a dense array of its own in the same context.
  NDArray CopyOfPart(NDArray SparseParts::* part) const;

  // For operations: what to declare to the engine, and, once it runs them, the memory.
  engine::Dependency AsRead() const { return {chunk_.get(), engine::Access::kRead}; }
  engine::Dependency AsUpdated() const { return {chunk_.get(), engine::Access::kUpdate}; }
  engine::Dependency AsWritten() const {
    return {chunk_.get(),
            bytes_ == chunk_->bytes() ? engine::Access::kOverwrite : engine::Access::kUpdate};
  }
  Tensor tensor() const {
    RequireDense();
    return {chunk_->data() + byte_offset_, spec_.shape, spec_.dtype};
  }
  SparseParts parts() const;
  // Replaces the contents of a sparse array. Checks the parts' specs, and trusts their indices.
  void Store(SparseParts parts) const;
  const Chunk& chunk() const { return *chunk_; }
  int64_t byte_offset() const { return byte_offset_; }

  const TapeEntry& tape() const { return tape_; }
  void set_tape(TapeEntry entry) { tape_ = std::move(entry); }

 private:
  void RequireDense() const {
    if (is_sparse()) [[unlikely]] {
      RefuseSparse();
    }
  }
  [[noreturn]] void RefuseSparse() const;
  int64_t SparseFootprint() const;

  std::shared_ptr<Chunk> chunk_;
  int64_t byte_offset_ = 0;
  int64_t bytes_ = 0;
  ArraySpec spec_;
  TapeEntry tape_;
};

using NDArrays = SmallVector<NDArray, 3>;

// An array for use inside one engine operation, or for a part of a sparse array.
NDArray Temporary(const ArraySpec& spec, Context context);

NDArrays Detached(std::span<const NDArray> arrays);
Specs SpecsOf(std::span<const NDArray> arrays);

}  // namespace mxnet

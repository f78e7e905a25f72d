#include "ndarray/ndarray.h"

#include "engine/sharing.h"

#include "ndarray/sparse.h"

namespace mxnet {

NDArray::NDArray(ArraySpec spec, Context context) : bytes_(spec.bytes()), spec_(std::move(spec)) {
  RequireAvailable(context);
  chunk_ = is_sparse() ? MakeSparseChunk(context) : std::make_shared<Chunk>(bytes_, context);
}

NDArray::NDArray(std::shared_ptr<Chunk> chunk, int64_t byte_offset, ArraySpec spec)
    : chunk_(std::move(chunk)),
      byte_offset_(byte_offset),
      bytes_(spec.bytes()),
      spec_(std::move(spec)) {
  RequireDense();
  Require(byte_offset_ >= 0 && bytes_ <= chunk_->bytes() - byte_offset_, "a view of ", spec_,
          " at byte ", byte_offset_, " does not fit in ", chunk_->bytes(), " bytes");
}

void NDArray::RefuseSparse() const {
  Fail("got a ", stype(), " array; expected a dense one, which tostype('default') gives");
}

NDArray NDArray::Detached() const {
  NDArray detached;
  detached.chunk_ = chunk_;
  detached.byte_offset_ = byte_offset_;
  detached.bytes_ = bytes_;
  detached.spec_ = spec_;
  return detached;
}

NDArray NDArray::Reshaped(Shape shape) const {
  RequireDense();
  Require(shape.known() && shape.size() <= size(), "cannot view an array of shape ", spec_.shape,
          " as ", shape.dims());
  return {chunk_, byte_offset_, {std::move(shape), dtype()}};
}

NDArray NDArray::Rows(int64_t begin, int64_t end) const {
  Require(shape().rank() > 0 && 0 <= begin && begin <= end && end <= shape()[0], "rows ", begin,
          " to ", end, " are not within an array of shape ", shape());
  ArraySpec rows = spec_;
  rows.shape[0] = end - begin;
  const int64_t row_bytes = shape().Size(1, shape().rank()) * ElementSize(dtype());
  return {chunk_, byte_offset_ + (begin * row_bytes), std::move(rows)};
}

bool NDArray::Overlaps(const NDArray& other) const {
  if (chunk_ == other.chunk_) {
    return is_sparse() || (byte_offset_ < other.byte_offset_ + other.bytes_ &&
                           other.byte_offset_ < byte_offset_ + bytes_);
  }
  // Memory that another library has may come in twice, or come back.
  const auto is_shared = [](const NDArray& array) {
    return array && !array.chunk_->is_versioned() && array.bytes_ > 0 &&
           engine::IsShared(*array.chunk_);
  };
  if (!is_shared(*this) || !is_shared(other)) return false;
  const auto mine = reinterpret_cast<uintptr_t>(tensor().address);
  const auto theirs = reinterpret_cast<uintptr_t>(other.tensor().address);
  return mine < theirs + other.bytes_ && theirs < mine + bytes_;
}

bool NDArray::IsSameMemory(const NDArray& other) const {
  return chunk_ == other.chunk_ && byte_offset_ == other.byte_offset_ && bytes_ == other.bytes_;
}

NDArray Temporary(const ArraySpec& spec, Context context) {
  if (spec.is_sparse()) return {spec, context};
  return {std::make_shared<Chunk>(spec.bytes(), context, Chunk::Writers::kUntracked), 0, spec};
}

NDArrays Detached(std::span<const NDArray> arrays) {
  NDArrays detached;
  detached.reserve(arrays.size());
  for (const NDArray& array : arrays) detached.push_back(array.Detached());
  return detached;
}

Specs SpecsOf(std::span<const NDArray> arrays) {
  Specs specs;
  specs.reserve(arrays.size());
  for (const NDArray& array : arrays) specs.push_back(array.spec());
  return specs;
}

}  // namespace mxnet

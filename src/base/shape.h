#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "base/small_vector.h"

namespace mxnet {

// A list of sizes, axes or strides.
using Dims = SmallVector<int64_t, 6>;

std::string ToString(const Dims& dims);

constexpr int64_t kUnknownDim = -1;

// The sizes of an array's axes. During inference the rank, or single sizes, may be unknown.
// Zero is an ordinary size here; the legacy "0 means unknown" is translated at the API's edge.
class Shape {
 public:
  Shape() = default;  // Unknown rank.
  Shape(std::initializer_list<int64_t> dims) : dims_(dims), has_rank_(true) {}
  Shape(Dims dims) : dims_(std::move(dims)), has_rank_(true) {}

  static Shape Scalar() { return {Dims()}; }
  static Shape OfRank(int rank) { return {Dims(rank, kUnknownDim)}; }
  // Reads dims in which 0, or having none, means unknown.
  static Shape FromLegacy(const Dims& dims);
  Dims ToLegacy() const;

  bool has_rank() const { return has_rank_; }
  bool known() const;  // The rank and every size.
  int rank() const { return has_rank_ ? static_cast<int>(dims_.size()) : -1; }
  const Dims& dims() const { return dims_; }
  int64_t operator[](int axis) const { return dims_[axis]; }
  int64_t& operator[](int axis) { return dims_[axis]; }
  const int64_t* begin() const { return dims_.begin(); }
  const int64_t* end() const { return dims_.end(); }

  // The number of elements in axes [first, last), or kUnknownDim. Throws if it overflows.
  int64_t Size(int first, int last) const;
  int64_t size() const { return has_rank_ ? Size(0, rank()) : kUnknownDim; }

  // Adds what `other` knows. Returns false, and changes nothing, if the two disagree.
  bool Merge(const Shape& other);

  friend bool operator==(const Shape&, const Shape&) = default;

 private:
  Dims dims_;
  bool has_rank_ = false;
};

std::string ToString(const Shape& shape);

// Turns an axis in [-rank, rank) into one in [0, rank), or throws.
int NormalizeAxis(int64_t axis, int rank);

}  // namespace mxnet

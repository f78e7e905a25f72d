#include "ndarray/tensor.h"

#include "base/limits.h"

namespace mxnet {

std::string_view ToString(StorageType stype) {
  switch (stype) {
    case StorageType::kDense:
      return "default";
    case StorageType::kRowSparse:
      return "row_sparse";
    case StorageType::kCsr:
      return "csr";
    case StorageType::kUnknown:
      break;
  }
  return "undefined";
}

int64_t ArraySpec::bytes() const {
  // Well short of 2^63, so that sums of sizes cannot overflow either.
  constexpr int64_t kMaxBytes = int64_t{1} << 52;
  CheckRank(shape.rank());
  const int64_t count = shape.size();
  Require(count >= 0, "an array cannot have the shape ", shape.dims());
  if (is_sparse()) {
    const bool is_csr = stype == StorageType::kCsr;
    Require(is_csr ? shape.rank() == 2 : shape.rank() > 0, "a ", stype, " array needs ",
            is_csr ? "two axes" : "at least one axis", "; got the shape ", shape);
    return 0;
  }
  Require(count <= kMaxBytes / 8, "an array of shape ", shape, " is too large to address");
  return count * ElementSize(dtype);
}

std::string ToString(const ArraySpec& spec) {
  const std::string dense = Text(spec.dtype, " ", spec.shape);
  return spec.is_sparse() ? Text(spec.stype, " ", dense) : dense;
}

}  // namespace mxnet

#include "ndarray/files/foreign_values.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "base/limits.h"

namespace mxnet {
namespace {

template <class Stored, class Wide>
void WidenIntegers(const void* stored, const Tensor& target) {
  Wide* const wide = target.data<Wide>();
  for (int64_t i = 0, count = target.shape.size(); i < count; ++i) {
    const Stored value = static_cast<const Stored*>(stored)[i];
    if (!std::in_range<Wide>(value)) Fail("the value ", value, " is too large for ", target.dtype);
    wide[i] = static_cast<Wide>(value);
  }
}

// It is the upper byte of a float16.
void WidenE5M2(const void* stored, const Tensor& target) {
  const auto* const bytes = static_cast<const uint8_t*>(stored);
  std::transform(bytes, bytes + target.shape.size(), static_cast<uint16_t*>(target.address),
                 [](uint8_t byte) { return static_cast<uint16_t>(byte << 8); });
}

// Its exponent has a bias of 7. It has no infinity, and one NaN of each sign.
void WidenE4M3(const void* stored, const Tensor& target) {
  const auto* const bytes = static_cast<const uint8_t*>(stored);
  std::transform(bytes, bytes + target.shape.size(), target.data<Float16>(), [](uint8_t byte) {
    if ((byte & 0x7F) == 0x7F) return Float16(std::numeric_limits<float>::quiet_NaN());
    const int exponent = (byte >> 3) & 15;
    const auto eighths = static_cast<float>((byte & 7) + (exponent == 0 ? 0 : 8));
    const float magnitude = std::ldexp(eighths, std::max(exponent, 1) - 10);
    return Float16(byte < 0x80 ? magnitude : -magnitude);
  });
}

// A dtype's own type comes before those that widen to it.
constexpr auto kTypes = std::to_array<ForeignType>({
    {"F64", "f8", 8, DType::kFloat64},
    {"F32", "f4", 4, DType::kFloat32},
    {"F16", "f2", 2, DType::kFloat16},
    {"BF16", "b2", 2, DType::kBFloat16},  // That code is MXNet 2.0's own.
    {"I64", "i8", 8, DType::kInt64},
    {"I32", "i4", 4, DType::kInt32},
    {"I8", "i1", 1, DType::kInt8},
    {"U8", "u1", 1, DType::kUint8},
    {"BOOL", "b1", 1, DType::kBool},
    {"I16", "i2", 2, DType::kInt32, WidenIntegers<int16_t, int32_t>},
    {"U16", "u2", 2, DType::kInt32, WidenIntegers<uint16_t, int32_t>},
    {"U32", "u4", 4, DType::kInt64, WidenIntegers<uint32_t, int64_t>},
    {"U64", "u8", 8, DType::kInt64, WidenIntegers<uint64_t, int64_t>},
    {"F8_E4M3", "", 1, DType::kFloat16, WidenE4M3},
    {"F8_E5M2", "", 1, DType::kFloat16, WidenE5M2},
});

void ReadRowMajor(ByteReader& reader, const Shape& shape, int64_t size, ForeignLayout layout,
                  char* target) {
  const int64_t count = shape.size();
  if (layout.is_column_major && count > 0) {
    const std::string source = reader.ReadString(count * size, "the values");
    for (int64_t from = 0; from < count; ++from) {
      int64_t rest = from;
      int64_t to = 0;
      for (const int64_t length : shape) {
        to = (to * length) + (rest % length);
        rest /= length;
      }
      std::memcpy(target + (to * size), &source[from * size], size);
    }
  } else {
    reader.Read(target, count * size, "the values");
  }
  if (!layout.is_big_endian) return;
  for (int64_t i = 0; i < count; ++i) std::reverse(target + (i * size), target + ((i + 1) * size));
}

NDArray AsPart(const NDArray& member) {
  NDArray part = Temporary(member.spec(), Context());
  member.Read([&](const Tensor& values) {
    std::copy_n(static_cast<const char*>(values.address), values.bytes(),
                static_cast<char*>(part.tensor().address));
  });
  return part;
}

Shape ShapeIn(const NDArray& member) {
  const bool is_wide = member.dtype() == DType::kInt64;
  Require(member.shape().rank() == 1 && (is_wide || member.dtype() == DType::kInt32),
          "damaged: its shape is not a vector of integers");
  CheckRank(member.size());
  Dims dims(member.size());
  member.Read([&](const Tensor& sizes) {
    for (int64_t i = 0; i < member.size(); ++i) {
      dims[i] = is_wide ? sizes.data<int64_t>()[i] : sizes.data<int32_t>()[i];
      Require(dims[i] >= 0, "damaged: its shape has the size ", dims[i]);
    }
  });
  return dims;
}

}  // namespace

const ForeignType& SafetensorsType(std::string_view name) {
  const auto* const found = std::ranges::find(kTypes, name, &ForeignType::safetensors_name);
  Require(found != kTypes.end(), "the dtype '", name, "' is not supported");
  return *found;
}

const ForeignType& NumpyType(std::string_view description) {
  const bool has_order = description.size() > 1 && description.find_first_of("<>|") == 0;
  const auto* const found =
      has_order ? std::ranges::find(kTypes, description.substr(1), &ForeignType::numpy_code)
                : kTypes.end();
  Require(found != kTypes.end(), "the dtype '", description, "' is not supported");
  return *found;
}

std::string_view SafetensorsName(DType dtype) {
  return std::ranges::find(kTypes, dtype, &ForeignType::dtype)->safetensors_name;
}

NDArray ReadForeignValues(ByteReader& reader, const ForeignType& type, const Shape& shape,
                          ForeignLayout layout) {
  reader.Expect(shape.size(), type.size, "the values");
  NDArray array({shape, type.dtype}, Context());
  // Nothing else has the array yet, so it is filled outside the engine, where a transfer may wait.
  Tensor values;
  array.Write([&](const Tensor& target) { values = target; });
  auto* const bytes = static_cast<char*>(values.address);
  if (type.widen != nullptr) {
    std::vector<char> stored(shape.size() * type.size);
    ReadRowMajor(reader, shape, type.size, layout, stored.data());
    type.widen(stored.data(), values);
    return array;
  }
  ReadRowMajor(reader, shape, type.size, layout, bytes);
  if (type.dtype == DType::kBool) {  // Any other byte in a C++ bool is undefined behaviour.
    std::transform(bytes, bytes + values.bytes(), bytes, [](char byte) { return byte != 0; });
  }
  return array;
}

NDArray SparseFromMembers(StorageType stype, FunctionRef<NDArray(std::string_view)> member,
                          IndexOrder order) {
  const Shape shape = ShapeIn(member("shape"));
  SparseParts parts;
  parts.values = AsPart(member("data"));
  parts.indices = AsPart(member("indices"));
  if (stype == StorageType::kCsr) parts.indptr = AsPart(member("indptr"));
  NDArray array({shape, parts.values.dtype(), stype}, Context());
  StoreFromFile(array, std::move(parts), order);
  return array;
}

void DropNumberedNames(ArrayFile& contents) {
  std::map<std::string_view, size_t> places;
  for (size_t i = 0; i < contents.names.size(); ++i) places[contents.names[i]] = i;
  std::vector<NDArray> list;
  for (size_t i = 0; i < contents.names.size(); ++i) {
    const auto found = places.find(NumberedName(i));
    if (found == places.end()) return;
    list.push_back(contents.arrays[found->second]);
  }
  contents = {std::move(list)};
}

}  // namespace mxnet

#include "ndarray/exchange.h"

#include <array>
#include <cstring>
#include <thread>
#include <utility>

#include "base/threads.h"
#include "engine/engine.h"
#include "engine/gpu_order.h"

static_assert(DLPACK_MAJOR_VERSION == 1, "expected DLPack 1.x");

namespace mxnet {
namespace {

using engine::OutsideUse;

constexpr std::array<std::pair<DType, DLDataTypeCode>, 9> kTypeCodes = {{
    {DType::kFloat32, kDLFloat},
    {DType::kFloat64, kDLFloat},
    {DType::kFloat16, kDLFloat},
    {DType::kBFloat16, kDLBfloat},
    {DType::kUint8, kDLUInt},
    {DType::kInt8, kDLInt},
    {DType::kInt32, kDLInt},
    {DType::kInt64, kDLInt},
    {DType::kBool, kDLBool},
}};

DLDataType ToDLType(DType dtype) {
  const auto* const entry = std::ranges::find(kTypeCodes, dtype, [](auto e) { return e.first; });
  return {static_cast<uint8_t>(entry->second), static_cast<uint8_t>(8 * ElementSize(dtype)), 1};
}

DType FromDLType(DLDataType type) {
  Require(type.lanes == 1, "the tensor's elements are vectors of ", type.lanes, " lanes");
  for (const auto& [dtype, code] : kTypeCodes) {
    if (code == type.code && 8 * ElementSize(dtype) == type.bits) return dtype;
  }
  constexpr std::array kKinds = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  Fail("no array can have the tensor's dtype, ",
       type.code < kKinds.size() ? kKinds.at(type.code) : "a special float", int{type.bits},
       "; expected float16, bfloat16, float32, float64, uint8, int8, int32, int64 or bool");
}

Context ContextOf(DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return {};
  Require(device.device_type == kDLCUDA, "the tensor is on DLPack's device type ",
          static_cast<int>(device.device_type), "; expected the CPU or CUDA");
  Require(device.device_id >= 0 && device.device_id < NumGpus(), "the tensor is on GPU ",
          device.device_id, ", and this process can use ", NumGpus());
  return {DeviceType::kGpu, device.device_id};
}

Shape ShapeOf(const DLTensor& tensor) {
  Require(tensor.ndim == 0 || (tensor.ndim > 0 && tensor.shape != nullptr),
          "the tensor has no shape");
  const Dims dims(tensor.shape, tensor.shape + tensor.ndim);
  for (const int64_t size : dims) Require(size >= 0, "the shape ", dims, " has a negative size");
  return dims;
}

// Never captured into a graph, as the computing stream may be while a producer adds to it.
gpu::Stream& ArrivalStream(int device) {
  return gpu::Stream::Of(device, gpu::Stream::Role::kUpload);
}

class SharedChunk : public Chunk {
 public:
  SharedChunk(std::byte* memory, int64_t size, Context where) : Chunk(memory, size, where) {
    if (where.type != DeviceType::kGpu) return;
    TrackGpuUses();
    gpu::Stream& stream = ArrivalStream(where.id);
    stream.Submit([&] { gpu_uses()->Note(stream.Now(), /*writes=*/true); });
  }

  void FinishGpuWork() const noexcept {
    if (gpu_uses() == nullptr || gpu::IsForked()) return;
    try {
      gpu::BlockUntil(gpu_uses()->Conflicts(/*writes=*/true));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a failed device does no more work.
    }
  }

 private:
  engine::Sharing sharing_{*this, OutsideUse::kWrites};
};

template <class Managed>
struct Export {
  explicit Export(const NDArray& array)
      : loan(array, OutsideUse::kWrites),
        sizes(array.shape().begin(), array.shape().end()),
        strides(sizes) {
    int64_t stride = 1;
    for (size_t axis = sizes.size(); axis-- > 0;) {
      strides[axis] = std::exchange(stride, stride * std::max<int64_t>(sizes[axis], 1));
    }
    // The offset is part of the address, since not every consumer heeds `byte_offset`.
    void* const address = array.Expose();
    managed.dl_tensor = {.data = array.size() > 0 ? address : nullptr,
                         .device = DeviceOf(array.context()),
                         .ndim = array.shape().rank(),
                         .dtype = ToDLType(array.dtype()),
                         .shape = sizes.data(),
                         .strides = strides.data(),
                         .byte_offset = 0};
    managed.manager_ctx = this;
    managed.deleter = Delete;
  }

  static void Delete(Managed* ended) { delete static_cast<Export*>(ended->manager_ctx); }

  // A client may have changed the tensor to describe some other view of the memory.
  static NDArray ArrayIn(const Managed& given) {
    if (given.deleter != Delete) return {};
    const NDArray& array = static_cast<const Export*>(given.manager_ctx)->loan.array();
    const DLTensor& tensor = given.dl_tensor;
    const bool is_unchanged = tensor.data == array.tensor().address && tensor.byte_offset == 0 &&
                              ShapeOf(tensor) == array.shape() &&
                              FromDLType(tensor.dtype) == array.dtype() &&
                              ForeignTensor(tensor).WhyNotShareable().empty();
    return is_unchanged ? array : NDArray();
  }

  Loan loan;
  Dims sizes;
  Dims strides;
  Managed managed = {};  // NOLINT(bugprone-invalid-enum-default-initialization): set at once.
};

// Returns the end of what it wrote.
std::byte* Gather(const DLTensor& tensor, int axis, const std::byte* source, std::byte* target) {
  const int64_t item = tensor.dtype.bits / 8;
  const int64_t size = tensor.shape[axis];
  const int64_t step = tensor.strides[axis] * item;
  const bool is_last = axis == tensor.ndim - 1;
  if (is_last && step == item) return std::copy_n(source, size * item, target);
  for (int64_t i = 0; i < size; ++i) {
    const std::byte* const part = source + (i * step);
    target = is_last ? std::copy_n(part, item, target) : Gather(tensor, axis + 1, part, target);
  }
  return target;
}

}  // namespace

Loan::Loan(const NDArray& array, OutsideUse use)
    : array_(array.Detached()), sharing_(array_.chunk(), use) {
  Require(!array.is_sparse(), "a ", array.stype(), " array has no memory to share; make it dense");
  use == OutsideUse::kWrites ? array.WaitToWrite() : array.WaitToRead();
}

NDArray SharedArray(std::byte* memory, const ArraySpec& spec, Context context,
                    std::function<void()> release) {
  const auto end = [release = std::move(release)](const SharedChunk* chunk) {
    const auto finish = [release, chunk] {
      chunk->FinishGpuWork();
      delete chunk;
      release();
    };
    // A worker holds the engine's lock here, and the owner may take a lock of its own.
    if (!engine::IsEngineThread()) {
      finish();
      return;
    }
    try {
      StartThread("releasing shared memory", finish).detach();
    } catch (const Error& error) {
      Warn(error.what());  // A deleter cannot throw, so the memory stays with its owner.
    }
  };
  return {std::shared_ptr<SharedChunk>(new SharedChunk(memory, spec.bytes(), context), end), 0,
          spec};
}

DLDevice DeviceOf(Context context) {
  return context.type == DeviceType::kGpu ? DLDevice{kDLCUDA, context.id} : DLDevice{kDLCPU, 0};
}

DLManagedTensor* ToDLPack(const NDArray& array) {
  return &(new Export<DLManagedTensor>(array))->managed;
}

DLManagedTensorVersioned* ToVersionedDLPack(const NDArray& array, uint64_t flags) {
  DLManagedTensorVersioned& managed = (new Export<DLManagedTensorVersioned>(array))->managed;
  managed.version = {.major = DLPACK_MAJOR_VERSION, .minor = DLPACK_MINOR_VERSION};
  managed.flags = flags;
  return &managed;
}

NDArray OwnArrayIn(const DLManagedTensor& managed) {
  return Export<DLManagedTensor>::ArrayIn(managed);
}

NDArray OwnArrayIn(const DLManagedTensorVersioned& managed) {
  return Export<DLManagedTensorVersioned>::ArrayIn(managed);
}

ForeignTensor::ForeignTensor(const DLTensor& tensor)
    : tensor_(tensor),
      spec_{ShapeOf(tensor), FromDLType(tensor.dtype)},
      context_(ContextOf(tensor.device)),
      first_(spec_.bytes() == 0 || tensor.data == nullptr
                 ? nullptr
                 : static_cast<std::byte*>(tensor.data) + tensor.byte_offset) {
  Require(first_ != nullptr || spec_.bytes() == 0, "the tensor of ", spec_, " has no memory");
}

bool ForeignTensor::IsContiguous() const {
  if (tensor_.strides == nullptr || first_ == nullptr) return true;
  int64_t stride = 1;
  for (int axis = tensor_.ndim - 1; axis >= 0; --axis) {
    if (tensor_.shape[axis] != 1 && tensor_.strides[axis] != stride) return false;
    stride *= tensor_.shape[axis];
  }
  return true;
}

std::string ForeignTensor::WhyNotShareable() const {
  if (!IsContiguous()) return "is not contiguous in row-major order";
  if (reinterpret_cast<uintptr_t>(first_) % ElementSize(spec_.dtype) != 0) return "is not aligned";
  return "";
}

NDArray ForeignTensor::Share(std::function<void()> release) const {
  const std::string obstacle = WhyNotShareable();
  Require(obstacle.empty(), "the tensor cannot be shared, because it ", obstacle);
  return SharedArray(first_, spec_, context_, std::move(release));
}

NDArray ForeignTensor::Copy() const {
  NDArray copy(spec_, context_);
  if (first_ == nullptr) return copy;
  if (context_.type == DeviceType::kGpu) {
    Require(IsContiguous(), "a tensor on a GPU must be contiguous in row-major order");
    gpu::Stream& stream = ArrivalStream(context_.id);
    stream.Submit([&] {
      gpu::TheDriver().Copy(stream.queue(), first_, copy.tensor().address, copy.bytes());
      stream.Finish();
    });
    return copy;
  }
  copy.Write([&](const Tensor& target) {
    if (IsContiguous()) {
      std::memcpy(target.address, first_, copy.bytes());
    } else {
      Gather(tensor_, 0, first_, static_cast<std::byte*>(target.address));
    }
  });
  return copy;
}

uintptr_t ConsumerStream(int device) {
  gpu::Stream& stream = ArrivalStream(ContextOf({kDLCUDA, device}).id);
  stream.Submit([] {});  // Which opens it.
  return static_cast<uintptr_t>(stream.queue());
}

}  // namespace mxnet

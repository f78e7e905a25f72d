// DLPack's capsules. A consumer renames one as it takes over the tensor inside.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <optional>
#include <type_traits>

#include "bindings.h"
#include "borrowed_array.h"
#include "ndarray/exchange.h"

namespace mxnet::python {
namespace {

template <class Managed>
constexpr bool kIsVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <class Managed>
constexpr const char* kFresh = kIsVersioned<Managed> ? "dltensor_versioned" : "dltensor";
template <class Managed>
constexpr const char* kUsed = kIsVersioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

template <class Managed>
Managed* FreshTensorIn(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kFresh<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, kFresh<Managed>));
}

template <class Managed>
void DeleteIfFresh(PyObject* capsule) {
  const nb::error_scope pending;  // The deleter may run Python code.
  auto* const managed = FreshTensorIn<Managed>(capsule);
  if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
}

template <class Managed>
nb::object ToCapsule(Managed* managed) {
  nb::object capsule = nb::steal(PyCapsule_New(managed, kFresh<Managed>, DeleteIfFresh<Managed>));
  if (!capsule.is_valid()) throw nb::python_error();
  return capsule;
}

// Returns a capsule that nobody else has, which deletes the tensor with itself.
template <class Managed>
nb::object TakeOver(nb::handle capsule, Managed* managed) {
  nb::object owner = ToCapsule(managed);
  PyCapsule_SetName(capsule.ptr(), kUsed<Managed>);
  return owner;
}

template <class Managed>
NDArray Import(nb::handle capsule, Managed* managed, std::optional<bool> copies) {
  uint64_t flags = 0;
  if constexpr (kIsVersioned<Managed>) {
    Require(managed->version.major == DLPACK_MAJOR_VERSION, "the tensor is of DLPack ",
            managed->version.major, ".", managed->version.minor, "; expected version 1");
    flags = managed->flags;
  }
  const ForeignTensor tensor(managed->dl_tensor);
  // Any operator can write to any array, through `out`.
  const bool is_read_only = (flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  const std::string obstacle = is_read_only ? "is read-only" : tensor.WhyNotShareable();
  Require(obstacle.empty() || copies.value_or(true),
          "the tensor cannot be shared, as copy=False demands, because it ", obstacle);

  const nb::object owner = TakeOver(capsule, managed);
  if (!obstacle.empty() || copies.value_or(false)) return tensor.Copy();
  if (NDArray own = OwnArrayIn(*managed)) return own;
  NDArray shared = tensor.Share([kept = owner.ptr()] { Retire(kept); });
  owner.inc_ref();
  return shared;
}

nb::object FromCapsule(nb::handle capsule, std::optional<bool> copies) {
  ReleaseRetired();
  try {
    if (auto* const managed = FreshTensorIn<DLManagedTensorVersioned>(capsule.ptr())) {
      return ToPython(Import(capsule, managed, copies));
    }
    if (auto* const managed = FreshTensorIn<DLManagedTensor>(capsule.ptr())) {
      return ToPython(Import(capsule, managed, copies));
    }
  } catch (const Error& error) {
    throw nb::buffer_error(error.what());
  }
  return nb::none();
}

}  // namespace

void BindDLPack(nb::module_& module) {
  module.def("dlpack_device", [](nb::handle context) {
    const DLDevice device = DeviceOf(ToContext(context));
    return std::pair(static_cast<int>(device.device_type), device.device_id);
  });
  module.def("dlpack_stream", ConsumerStream);
  module.def("to_dlpack",
             [](nb::handle array) { return ToCapsule(ToDLPack(ToArray(array, "data"))); });
  module.def("to_versioned_dlpack", [](nb::handle array, bool is_read_only, bool is_copy) {
    const uint64_t flags = (is_read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0) |
                           (is_copy ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
    return ToCapsule(ToVersionedDLPack(ToArray(array, "data"), flags));
  });
  // None for anything but an unused capsule.
  module.def("from_dlpack", FromCapsule, nb::arg("capsule").none(), nb::arg("copy").none());
}

}  // namespace mxnet::python

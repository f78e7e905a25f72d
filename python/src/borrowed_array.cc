// Arrays whose memory belongs to a Python object.
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "bindings.h"

namespace mxnet::python {
namespace {

// The last user of a chunk may be a worker, which must never wait for the GIL. So owners are put
// aside here, for the interpreter to release when it next can.
struct Retired {
  std::mutex mutex;
  std::vector<PyObject*> owners;
};

Retired& TheRetired() {
  static auto* const retired = new Retired();
  return *retired;
}

int ReleaseRetired(void* /*unused*/) {
  std::vector<PyObject*> owners;
  {
    const std::scoped_lock lock(TheRetired().mutex);
    owners.swap(TheRetired().owners);
  }
  for (PyObject* owner : owners) Py_DECREF(owner);
  return 0;
}

void Retire(PyObject* owner) {
  {
    const std::scoped_lock lock(TheRetired().mutex);
    TheRetired().owners.push_back(owner);
  }
  // This fails only if the queue is full, and then a later call releases this owner too.
  if (Py_IsInitialized() != 0) Py_AddPendingCall(ReleaseRetired, nullptr);
}

nb::object Borrow(nb::handle source, nb::handle dtype, nb::handle context) {
  ReleaseRetired(nullptr);
  nb::object owner = nb::steal(PyMemoryView_FromObject(source.ptr()));
  if (!owner.is_valid()) throw nb::python_error();
  const Py_buffer& view = *PyMemoryView_GET_BUFFER(owner.ptr());
  const ArraySpec spec = {Dims(view.shape, view.shape + view.ndim), ToDType(dtype)};
  Require(view.readonly == 0 && PyBuffer_IsContiguous(&view, 'C') != 0 && view.len == spec.bytes(),
          "expected writable, row-major memory for ", spec);
  auto chunk =
      std::make_unique<Chunk>(static_cast<std::byte*>(view.buf), view.len, ToContext(context));
  const auto release = [kept = owner.release().ptr()](const Chunk* unused) {
    delete unused;
    Retire(kept);
  };
  return ToPython(NDArray(std::shared_ptr<Chunk>(chunk.release(), release), 0, spec));
}

}  // namespace

void BindBorrowedArrays(nb::module_& module) { module.def("borrow", Borrow); }

}  // namespace mxnet::python

// Arrays whose memory belongs to a Python object, and memory that is lent to Python.
#include "borrowed_array.h"

#include <linux/memfd.h>
#include <nanobind/ndarray.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "bindings.h"
#include "ndarray/exchange.h"

namespace mxnet::python {
namespace {

struct Retired {
  std::mutex mutex;
  std::vector<PyObject*> owners;
};

Retired& TheRetired() {
  static auto* const retired = new Retired();
  return *retired;
}

// A fork does not wait for the thread that ends a shared array. Registered before the engine's
// handlers, and so locks after the workers have finished.
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { TheRetired().mutex.lock(); }, [] { TheRetired().mutex.unlock(); },
                   [] { TheRetired().mutex.unlock(); });

// With `is_shared`, other code goes on using the memory too.
nb::object Borrow(nb::handle source, nb::handle dtype, nb::handle context, bool is_shared) {
  ReleaseRetired();
  nb::object owner = nb::steal(PyMemoryView_FromObject(source.ptr()));
  if (!owner.is_valid()) throw nb::python_error();
  const Py_buffer& view = *PyMemoryView_GET_BUFFER(owner.ptr());
  const ArraySpec spec = {Dims(view.shape, view.shape + view.ndim), ToDType(dtype)};
  Require(view.readonly == 0 && PyBuffer_IsContiguous(&view, 'C') != 0 && view.len == spec.bytes(),
          "expected writable, row-major memory for ", spec);
  Require(ToContext(context).type != DeviceType::kGpu, "a GPU cannot borrow the host's memory");
  auto* const memory = static_cast<std::byte*>(view.buf);
  PyObject* const kept = owner.release().ptr();
  if (is_shared) {
    return ToPython(SharedArray(memory, spec, ToContext(context), [kept] { Retire(kept); }));
  }
  auto chunk = std::make_unique<Chunk>(memory, view.len, ToContext(context));
  const auto release = [kept](const Chunk* unused) {
    delete unused;
    Retire(kept);
  };
  return ToPython(NDArray(std::shared_ptr<Chunk>(chunk.release(), release), 0, spec));
}

using Bytes = nb::ndarray<nb::numpy, uint8_t, nb::ndim<1>>;

// The array's own memory, once its values are ready. Later writes do not wait for this reader.
Bytes Lend(nb::handle object) {
  const NDArray& array = ToArray(object, "what is lent");
  Require(array.context().type != DeviceType::kGpu,
          "the host cannot share the memory of an array on ", array.context(),
          "; copy it to a CPU first");
  array.WaitToRead();
  return {array.tensor().address, {static_cast<size_t>(array.bytes())}, object};
}

// Read-only, so that what is cached of the array stays true. It shows later writes as they return.
nb::ndarray<nb::numpy, const uint8_t, nb::ndim<1>> ViewBytes(nb::handle object) {
  const NDArray& array = ToArray(object, "what is viewed");
  Require(array.context().type != DeviceType::kGpu, "the host cannot view a GPU's memory");
  const nb::capsule owner(new Loan(array, engine::OutsideUse::kReads),
                          [](void* loan) noexcept { delete static_cast<Loan*>(loan); });
  return {array.tensor().address, {static_cast<size_t>(array.bytes())}, owner};
}

[[noreturn]] void RaiseOsError() {
  PyErr_SetFromErrno(PyExc_OSError);
  throw nb::python_error();
}

// A Python that was built for old systems, as conda's is, lacks `os.memfd_create`.
int CreateMemoryFile(const char* name) {
  const auto descriptor = syscall(SYS_memfd_create, name, MFD_CLOEXEC);
  if (descriptor < 0) RaiseOsError();
  return static_cast<int>(descriptor);
}

// A file's pages, which are copied only if written. Unlike Python's `mmap`, it holds no descriptor.
Bytes MapFile(int descriptor, size_t size) {
  void* const address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) RaiseOsError();
  using Mapping = std::pair<void*, size_t>;
  const nb::capsule owner(new Mapping(address, size), [](void* pointer) noexcept {
    const std::unique_ptr<Mapping> mapping(static_cast<Mapping*>(pointer));
    munmap(mapping->first, mapping->second);
  });
  return {address, {size}, owner};
}

}  // namespace

void ReleaseRetired() {
  std::vector<PyObject*> owners;
  {
    const std::scoped_lock lock(TheRetired().mutex);
    owners.swap(TheRetired().owners);
  }
  for (PyObject* owner : owners) Py_DECREF(owner);
}

void Retire(PyObject* owner) {
  {
    const std::scoped_lock lock(TheRetired().mutex);
    TheRetired().owners.push_back(owner);
  }
  const auto release = [](void* /*unused*/) {
    ReleaseRetired();
    return 0;
  };
  // This fails only if the queue is full, and then a later call releases this owner too.
  if (Py_IsInitialized() != 0) Py_AddPendingCall(release, nullptr);
}

void BindBorrowedArrays(nb::module_& module) {
  BindDLPack(module);
  module.def("borrow", Borrow, nb::arg("source"), nb::arg("dtype"), nb::arg("ctx"),
             nb::arg("is_shared") = false);
  module.def("view_bytes", ViewBytes);
  module.def("lend", Lend);
  module.def("create_memory_file", CreateMemoryFile);
  module.def("map_file", MapFile);
}

}  // namespace mxnet::python

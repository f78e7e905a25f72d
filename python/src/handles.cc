// What Python needs in order to call the C API, and to take arrays from it.
#include "handles.h"

#include <dlfcn.h>
#include <nanobind/stl/string_view.h>

#include "bindings.h"

namespace mxnet::python {
namespace {

// The name under which the loader knows the library, whatever has become of the file since.
nb::bytes LibraryName() {
  Dl_info library{};
  Require(dladdr(reinterpret_cast<void*>(&NumGpus), &library) != 0, "cannot find libmxnet.so");
  return nb::bytes(library.dli_fname);
}

// An instance of `type`, a class of arrays, that lives at the address and frees it in the end. An
// array that Python owns already is shared instead.
nb::object ArrayAt(const nb::type_object& type, uintptr_t address) {
  NDArray* const array = FromAddress<NDArray>(address);
  if (!nb::find(*array).is_valid()) return nb::inst_take_ownership(type, array);
  nb::object object = nb::inst_alloc(type);
  std::construct_at(nb::inst_ptr<NDArray>(object), *array);
  nb::inst_mark_ready(object);
  return object;
}

}  // namespace

void BindHandles(nb::module_& module) {
  module.def("library_name", LibraryName);
  module.def("address_of_array", AddressOf<NDArray>);
  module.def("is_set_up", [](nb::handle array) { return nb::inst_ready(array); });
  module.def("array_at", ArrayAt);
  module.def("stype_at", [](uintptr_t address) {
    const NDArray& array = *FromAddress<NDArray>(address);
    return array ? nb::cast(ToString(array.stype())) : nb::none();
  });
  module.def(
      "share_array", [](NDArray& target, const NDArray& owner) { target = owner; },
      nb::keep_alive<1, 2>());
}

}  // namespace mxnet::python

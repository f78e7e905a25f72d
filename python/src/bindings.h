// What the parts of the Python module share.
#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <string>

#include "base/context.h"
#include "base/dtype.h"
#include "ndarray/ndarray.h"

namespace mxnet::python {

namespace nb = nanobind;

// Each part adds its names to `mxnet._core`.
void BindRuntime(nb::module_& module);
void BindGpu(nb::module_& module);
void BindArray(nb::module_& module);
void BindBorrowedArrays(nb::module_& module);
void BindRecords(nb::module_& module);
void BindOperators(nb::module_& module);
void BindArithmetic(nb::module_& module);
void BindMixedPrecision(nb::module_& parent);
void BindAutograd(nb::module_& module);
void BindRegions(nb::module_& parent);
void BindExecutor(nb::module_& module);
void ConnectCustomOperators();
void BindSymbol(nb::module_& module);
void BindStore(nb::module_& module);
void BindCollectives(nb::module_& parent);
void BindHandles(nb::module_& module);
void BindProfiler(nb::module_& module);
void BindIterators(nb::module_& module);
void BindImages(nb::module_& module);
void BindStreamsAndFolders(nb::module_& module);

// An `mxnet.nd.NDArray`, or None for a null array.
nb::object ToPython(NDArray array);
nb::list ToPython(std::span<const NDArray> arrays);

// The handle inside a Python array, or null if `object` is something else.
NDArray* FindArray(nb::handle object);
// As FindArray, but raises TypeError, with `role` saying what the array was to be.
NDArray& ToArray(nb::handle object, std::string_view role);
// Where `allows_none`, None gives a null array, or none at all in place of the list.
NDArrays ToArrays(nb::handle sequence, std::string_view role, bool allows_none = false);

Context ToContext(nb::handle context);
// From anything that NumPy reads as a dtype, or "bfloat16".
DType ToDType(nb::handle dtype);
StorageType ToStorageType(std::string_view name);
// A parameter's value as the text that operators parse and symbol files hold.
std::string AttrText(nb::handle value);

template <class... Parts>
[[noreturn]] void FailOnType(const Parts&... parts) {
  throw nb::type_error(Text(parts...).c_str());
}

// Such as "list" or "numpy.ndarray".
std::string TypeName(nb::handle object);

}  // namespace mxnet::python

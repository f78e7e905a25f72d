// `_core.Array`, the base class of `mxnet.nd.NDArray`: its properties, views and bytes.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <cstring>

#include "bindings.h"
#include "borrowed_bytes.h"
#include "imperative/invoke.h"
#include "ndarray/files/array_file.h"
#include "ndarray/sparse.h"

namespace mxnet::python {
namespace {

nb::handle base_class;
// What results are made as, by storage type. Never released.
std::array<nb::handle, 3> public_classes;

// Unpickling makes an array without values first.
const NDArray& Valued(const NDArray& array) {
  Require(static_cast<bool>(array), "the NDArray has no values");
  return array;  // NOLINT(bugprone-return-const-ref-from-parameter): Python owns it.
}

Shape ToShape(nb::handle sizes) {
  Dims dims;
  for (const nb::handle size : sizes) {
    dims.push_back(PyNumber_AsSsize_t(size.ptr(), PyExc_OverflowError));
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
  }
  for (const int64_t size : dims) Require(size >= 0, "the shape ", dims, " has a negative size");
  return dims;
}

nb::object ShapeTuple(const NDArray& array) {
  const Shape& shape = Valued(array).shape();
  nb::object sizes = nb::steal(PyTuple_New(shape.rank()));
  if (!sizes.is_valid()) throw nb::python_error();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    PyTuple_SET_ITEM(sizes.ptr(), axis, nb::int_(shape[axis]).release().ptr());
  }
  return sizes;
}

void ReadInto(const NDArray& array, nb::handle target) {
  const BorrowedBytes bytes(target, PyBUF_WRITABLE);
  bytes.RequireSizeOf(Valued(array));
  array.Read([&](const Tensor& tensor) {
    if (array.bytes() > 0) std::memcpy(bytes.data(), tensor.address, array.bytes());
  });
}

void WriteFrom(const NDArray& array, nb::handle source) {
  const BorrowedBytes bytes(source, PyBUF_SIMPLE);
  bytes.RequireSizeOf(Valued(array));
  array.Write([&](const Tensor& tensor) {
    if (array.bytes() > 0) std::memcpy(tensor.address, bytes.data(), array.bytes());
  });
}

// The elements from `first` on, as many as `shape` holds.
nb::object Part(const NDArray& array, int64_t first, nb::handle sizes) {
  const Shape shape = ToShape(sizes);
  const NDArray flat = Valued(array).Reshaped({array.size()});
  Require(first <= array.size() - shape.size(), "the view ends beyond the array");
  return ToPython(flat.Rows(first, first + shape.size()).Reshaped(shape));
}

// Waits, because only then is the size of a part known.
template <NDArray SparseParts::* kPart>
nb::object CopyOfPart(const NDArray& array) {
  return ToPython(Valued(array).CopyOfPart(kPart));
}

}  // namespace

nb::object ToPython(NDArray array) {
  if (!array) return nb::none();
  nb::object object = nb::inst_alloc(public_classes.at(static_cast<size_t>(array.stype())));
  std::construct_at(nb::inst_ptr<NDArray>(object), std::move(array));
  nb::inst_mark_ready(object);
  return object;
}

nb::list ToPython(std::span<const NDArray> arrays) {
  nb::list list;
  for (const NDArray& array : arrays) list.append(ToPython(array));
  return list;
}

NDArray* FindArray(nb::handle object) {
  if (!PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(base_class.ptr()))) {
    return nullptr;
  }
  NDArray* const array = nb::inst_ptr<NDArray>(object);
  Require(nb::inst_ready(object) && *array, "the NDArray has no values");
  return array;
}

NDArray& ToArray(nb::handle object, std::string_view role) {
  NDArray* const array = FindArray(object);
  if (array == nullptr) FailOnType(role, " must be an NDArray; got ", TypeName(object));
  return *array;
}

NDArrays ToArrays(nb::handle sequence, std::string_view role, bool allows_none) {
  NDArrays arrays;
  if (allows_none && sequence.is_none()) return arrays;
  arrays.reserve(nb::len_hint(sequence));
  for (const nb::handle item : sequence) {
    arrays.push_back(allows_none && item.is_none() ? NDArray() : ToArray(item, role));
  }
  return arrays;
}

void BindArray(nb::module_& module) {
  using Self = const NDArray&;
  base_class =
      nb::class_<NDArray>(module, "Array", nb::is_weak_referenceable())
          .def(nb::init<>())
          .def_prop_ro("shape", ShapeTuple, "The size of each axis.",
                       nb::sig("def shape(self) -> tuple[int, ...]"))
          .def_prop_ro(
              "ndim", [](Self self) { return Valued(self).shape().rank(); }, "The number of axes.")
          .def_prop_ro(
              "size", [](Self self) { return Valued(self).size(); }, "The number of elements.")
          .def_prop_ro(
              "stype", [](Self self) { return ToString(Valued(self).stype()); },
              "The storage type.")
          .def_prop_ro("_has_values", [](Self self) { return static_cast<bool>(self); })
          .def_prop_ro("_dtype_code",
                       [](Self self) { return static_cast<int>(Valued(self).dtype()); })
          .def_prop_ro("_context_codes",
                       [](Self self) {
                         const Context context = Valued(self).context();
                         return std::pair(static_cast<int>(context.type), context.id);
                       })
          .def(
              "wait_to_read", [](Self self) { Valued(self).WaitToRead(); },
              "Waits until the values are ready, and raises the error if computing them failed.")
          .def(
              "detach", [](Self self) { return ToPython(Valued(self).Detached()); },
              "The same memory, as a constant to autograd.",
              nb::sig("def detach(self) -> typing.Self"))
          .def("_alias", [](Self self) { return ToPython(Valued(self)); })
          .def("_read_into", ReadInto)
          .def("_write_from", WriteFrom)
          .def("_part", Part)
          .def("_copy_values", CopyOfPart<&SparseParts::values>)
          .def("_copy_indices", CopyOfPart<&SparseParts::indices>)
          .def("_copy_indptr", CopyOfPart<&SparseParts::indptr>)
          .def("_check_format",
               [](Self self) {
                 Valued(self).ReadParts(
                     [&](const SparseParts& parts) { CheckFormat(self.spec(), parts); });
               })
          .def("_view",
               [](Self self, nb::handle shape) {
                 return ToPython(ViewOf(Valued(self), ToShape(shape)));
               })
          .def("_encode",
               [](Self self) {
                 const std::string record = EncodeArray(Valued(self));
                 return nb::bytearray(record.data(), record.size());
               })
          .def("_decode", [](NDArray& self, nb::handle record, IndexOrder order) {
            self = DecodeArray(BorrowedBytes(record, PyBUF_SIMPLE).text(), order);
          });

  public_classes.fill(base_class);
  module.def("set_array_class", [](const nb::type_object& type, size_t stype) {
    public_classes.at(stype) = type.inc_ref();
  });
  module.def(
      "empty",
      [](nb::handle shape, nb::handle dtype, nb::handle context, std::string_view stype) {
        return ToPython(
            NDArray({ToShape(shape), ToDType(dtype), ToStorageType(stype)}, ToContext(context)));
      },
      nb::arg("shape"), nb::arg("dtype"), nb::arg("ctx"), nb::arg("stype") = "default");
  module.def("dtype_code", [](nb::handle dtype) { return static_cast<int>(ToDType(dtype)); });
}

}  // namespace mxnet::python

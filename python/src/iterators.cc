// Native iterators, and the readers of the files that go with them.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "io/iterator.h"
#include "io/tables/mnist_file.h"
#include "io/text/image_list.h"

namespace mxnet::python {
namespace {

// A str, bytes or os.PathLike as the file system spells it.
std::string PathText(nb::handle path) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&encoded)) == 0) {
    throw nb::python_error();
  }
  const auto bytes = nb::steal<nb::bytes>(encoded);
  return {bytes.c_str(), bytes.size()};
}

Attrs ToAttrs(const nb::dict& params) {
  Attrs attrs;
  for (const auto [key, value] : params) {
    const bool may_be_path = nb::isinstance<nb::str>(value) || nb::isinstance<nb::bytes>(value) ||
                             nb::hasattr(value, "__fspath__");
    attrs.emplace_back(nb::cast<std::string_view>(key),
                       may_be_path ? PathText(value) : AttrText(value));
  }
  return attrs;
}

nb::tuple Described(const ArraySpec& spec) {
  const std::vector<int64_t> shape(spec.shape.begin(), spec.shape.end());
  return nb::make_tuple(nb::tuple(nb::cast(shape)), ToString(spec.dtype));
}

nb::object NextBatch(io::Iterator& iterator) {
  std::optional<io::Batch> batch = iterator.Next();
  if (!batch) return nb::none();
  const nb::bytearray index(batch->index.data(), batch->index.size() * sizeof(uint64_t));
  return nb::make_tuple(ToPython(std::move(batch->data)), ToPython(std::move(batch->label)), index,
                        batch->pad);
}

nb::list ReadImageList(nb::handle path, bool allows_repeated_ids) {
  nb::list rows;
  for (const io::ListedImage& image : io::ReadImageList(PathText(path), allows_repeated_ids)) {
    rows.append(nb::make_tuple(image.id, image.labels, image.path, image.line));
  }
  return rows;
}

}  // namespace

void BindIterators(nb::module_& module) {
  // Before the static destructors of the libraries that sources call.
  Py_AtExit(io::StopPrefetching);

  nb::class_<io::Iterator>(module, "Iterator")
      .def("next", NextBatch, "Data, label, the bytes of the index and pad; or None at the end.")
      .def("reset", &io::Iterator::Reset)
      .def_prop_ro("skipped", &io::Iterator::skipped)
      .def_prop_ro("data_spec", [](const io::Iterator& it) { return Described(it.spec().data); })
      .def_prop_ro("label_spec", [](const io::Iterator& it) { return Described(it.spec().label); });

  nb::class_<io::IteratorKind>(module, "IteratorKind")
      .def_ro("name", &io::IteratorKind::name)
      .def_ro("doc", &io::IteratorKind::doc)
      .def_ro("fields", &io::IteratorKind::fields)
      .def("create", [](const io::IteratorKind& kind, const nb::dict& params) {
        return kind.create(ToAttrs(params));
      });
  module.def("list_iterators", io::AllIterators, nb::rv_policy::reference);

  module.def("read_idx", [](nb::handle path, int rank) {
    return ToPython(io::ReadIdxFile(PathText(path), rank));
  });
  module.def("read_image_list", ReadImageList, nb::arg("path"),
             nb::arg("allows_repeated_ids") = false,
             "The rows of a .lst file, each as (id, list of labels, path, line number).");
}

}  // namespace mxnet::python

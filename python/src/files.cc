// Streams and folders, for mxnet/_files.py, and files of arrays.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>

#include "base/secrets.h"
#include "base/stream.h"
#include "base/stream/drafts.h"
#include "bindings.h"
#include "borrowed_bytes.h"
#include "file_errors.h"
#include "ndarray/files/array_file.h"
#include "ndarray/files/safetensors_file.h"
#include "waiting.h"

namespace mxnet::python {
namespace {

template <class Stream>
struct OpenFile {
  void Use(FunctionRef<void()> body) const {
    OnFile(path, [&] {
      Require(stream != nullptr, "the file is closed");
      AwaitFile(path, body);
    });
  }

  std::string path;
  std::unique_ptr<Stream> stream;
};

using Reader = OpenFile<InputStream>;
using Writer = OpenFile<OutputStream>;

void BindStreams(nb::module_& module) {
  nb::class_<Reader>(module, "InputStream")
      .def("__init__",
           [](Reader* self, const nb::bytes& name) {
             const std::string path = NormalPath(FromBytes(name));
             new (self) Reader{path, OnFile(path, [&] { return OpenForReading(path); })};
           })
      .def_prop_ro("size", [](const Reader& file) { return file.stream->size(); })
      .def("read_into", [](const Reader& file, size_t position, nb::handle target) {
        const BorrowedBytes bytes(target, PyBUF_WRITABLE);
        size_t count = 0;
        file.Use([&] {
          file.stream->Seek(position);
          count = file.stream->Read(bytes.data(), bytes.text().size());
        });
        return count;
      });

  nb::class_<Writer>(module, "OutputStream")
      .def("__init__",
           [](Writer* self, const nb::bytes& name) {
             const std::string path = NormalPath(FromBytes(name));
             new (self) Writer{path, OnFile(path, [&] { return OpenForWriting(path); })};
           })
      .def("write",
           [](const Writer& file, nb::handle source) {
             const BorrowedBytes bytes(source, PyBUF_SIMPLE);
             file.Use([&] { file.stream->Write(bytes.data(), bytes.text().size()); });
             return bytes.text().size();
           })
      .def("commit", [](const Writer& file) { file.Use([&] { file.stream->Commit(); }); })
      .def("close", [](Writer& file) { file.stream.reset(); });

  nb::class_<SaveGroup>(module, "SaveGroup")
      .def(nb::init())
      .def("commit", &SaveGroup::Commit)
      .def("discard", &SaveGroup::Discard);
  module.def("is_in_save_group", IsInSaveGroup);
}

nb::tuple FileContents(const ArrayFile& file) {
  nb::list names;
  for (const std::string& name : file.names) names.append(ToBytes(name));
  return nb::make_tuple(ToPython(file.arrays), names);
}

ArrayFile ToArrayFile(nb::handle array_list, const std::vector<nb::bytes>& names) {
  const NDArrays arrays = ToArrays(array_list, "a value to save");
  ArrayFile file = {{arrays.begin(), arrays.end()}};
  for (const nb::bytes& name : names) file.names.push_back(FromBytes(name));
  return file;
}

void Save(const nb::bytes& name, nb::handle arrays, const std::vector<nb::bytes>& names,
          const Metadata& metadata) {
  const std::string path = FromBytes(name);
  const ArrayFile file = ToArrayFile(arrays, names);
  if (metadata.empty()) return SaveArrays(path, file);
  Blame(path, [&] {
    Require(HasSafetensorsExtension(path), "only a .safetensors file has room for metadata");
    SaveSafetensors(path, file, metadata);
  });
}

void BindArrayFiles(nb::module_& module) {
  nb::enum_<IndexOrder>(module, "IndexOrder")
      .value("REQUIRE", IndexOrder::kRequire)
      .value("SORT", IndexOrder::kSort);
  module.def("save_arrays", Save);
  module.def("load_metadata", [](const Reader& file) {
    return Blame(file.path, [&] { return LoadSafetensorsMetadata(*file.stream); });
  });
  module.def("load_arrays", [](const Reader& file, IndexOrder order) {
    return FileContents(Blame(file.path, [&] { return LoadArrays(*file.stream, order); }));
  });
  module.def("load_arrays_from_memory", [](nb::handle buffer, IndexOrder order) {
    return FileContents(LoadArraysFromMemory(BorrowedBytes(buffer, PyBUF_SIMPLE).text(), order));
  });
}

nb::tuple EntryTuple(const FileEntry& entry) {
  return nb::make_tuple(ToBytes(entry.path), entry.size, entry.is_folder);
}

}  // namespace

void BindStreamsAndFolders(nb::module_& module) {
  BindStreams(module);
  BindArrayFiles(module);
  module.def("is_remote", [](const nb::bytes& path) { return IsRemote(FromBytes(path)); });
  module.def("normal_path",
             [](const nb::bytes& path) { return ToBytes(NormalPath(FromBytes(path))); });
  module.def("hide_secrets",
             [](const nb::bytes& text) { return ToBytes(HideSecrets(FromBytes(text))); });
  module.def("find_file", [](const nb::bytes& name) -> nb::object {
    const std::string path = NormalPath(FromBytes(name));
    const std::optional<FileEntry> entry = OnFile(path, [&] { return FindFile(path); });
    if (!entry) return nb::none();
    return EntryTuple(*entry);
  });
  module.def("list_folder", [](const nb::bytes& name) {
    const std::string path = NormalPath(FromBytes(name));
    nb::list entries;
    for (const FileEntry& entry : OnFile(path, [&] { return ListFolder(path); })) {
      entries.append(EntryTuple(entry));
    }
    return entries;
  });
  module.def("remove_file", [](const nb::bytes& name) {
    const std::string path = NormalPath(FromBytes(name));
    OnFile(path, [&] { RemoveFile(path); });
  });
}

}  // namespace mxnet::python

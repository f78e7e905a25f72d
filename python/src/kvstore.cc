// `_core.Store`: what `mxnet.kvstore.KVStore` wraps.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>

#include "bindings.h"
#include "borrowed_bytes.h"
#include "handles.h"
#include "held_object.h"
#include "kvstore/async/async_store.h"
#include "kvstore/local_store.h"

namespace mxnet::python {
namespace {

using kvstore::AsyncStore;
using kvstore::Key;
using kvstore::Store;

// Lets any string through, such as a file's name that is not UTF-8.
constexpr const char* kAnyText = "surrogatepass";

nb::object Checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

Key ToKey(nb::handle key) {
  if (nb::isinstance<nb::str>(key)) {
    const auto text =
        nb::cast<nb::bytes>(Checked(PyUnicode_AsEncodedString(key.ptr(), "utf-8", kAnyText)));
    return FromBytes(text);
  }
  if (int64_t number = 0; nb::try_cast(key, number)) return number;
  return kvstore::LongInteger{nb::str(Checked(PyNumber_Index(key.ptr()))).c_str()};
}

nb::object FromKey(const Key& key) {
  if (const std::string* const name = key.name()) {
    return Checked(PyUnicode_DecodeUTF8(name->data(), std::ssize(*name), kAnyText));
  }
  if (key.number() != nullptr) return nb::cast(*key.number());
  return Checked(PyLong_FromString(ToString(key).c_str(), nullptr, 10));
}

// From lists of arrays by key.
std::vector<kvstore::Group> ToGroups(const nb::dict& lists) {
  std::vector<kvstore::Group> groups;
  groups.reserve(lists.size());
  for (const auto [key, arrays] : lists)
    groups.push_back({ToKey(key), ToArrays(arrays, "a value")});
  return groups;
}

void PullRows(Store& store, const nb::list& triples) {
  std::vector<kvstore::RowPull> pulls;
  for (const nb::handle triple : triples) {
    pulls.push_back({ToKey(triple[0]), ToArray(triple[1], "out"), ToArray(triple[2], "row_ids")});
  }
  store.PullRows(pulls);
}

// The keys, the sums and the values.
nb::tuple ToLists(std::span<const kvstore::Update> updates) {
  nb::list keys;
  nb::list sums;
  nb::list values;
  for (const kvstore::Update& update : updates) {
    keys.append(FromKey(update.key));
    sums.append(ToPython(update.sum));
    values.append(ToPython(update.value));
  }
  return nb::make_tuple(keys, sums, values);
}

// Calls the attribute `update` of the Python object that owns the store. The function stays in that
// object's dict, where the garbage collector sees it, and nothing here holds a reference.
struct PythonUpdater {
  nb::handle owner;

  void operator()(std::span<const kvstore::Update> updates) const {
    const nb::gil_scoped_acquire lock;
    owner.attr("update")(*ToLists(updates));
  }
};

void SetUpdate(nb::pointer_and_handle<Store> store, nb::handle update) {
  store.h.attr("update") = update;
  store.p->SetUpdater(update.is_none() ? kvstore::Updater() : PythonUpdater{store.h});
}

void SetCompression(Store& store, const nb::dict& texts) {
  Attrs settings;
  for (const auto [key, value] : texts) {
    settings.emplace_back(nb::str(key).c_str(), nb::str(value).c_str());
  }
  store.SetCompression(settings);
}

void Log(std::string_view message) {
  const nb::gil_scoped_acquire lock;
  const nb::object logging = nb::module_::import_("logging");
  logging.attr("getLogger")("mxnet.kvstore.kvstore").attr("warning")(message);
}

std::unique_ptr<Store> Create(std::string_view type) {
  try {
    return kvstore::Create(type);
  } catch (const kvstore::Unavailable& error) {
    PyErr_SetString(PyExc_NotImplementedError, error.what());
    throw nb::python_error();
  }
}

nb::list ToBytes(std::span<const std::string> texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(nb::bytes(text.data(), text.size()));
  return list;
}

// The server calls it for other ranks after the store has gone, and so holds a reference. In a job
// of one the store's dict alone does, where the garbage collector sees it.
void SetHandler(nb::pointer_and_handle<AsyncStore> store, nb::handle function) {
  const auto keeper = std::make_shared<HeldObject>(store.p->num_workers() > 1 ? nb::borrow(function)
                                                                              : nb::object());
  const auto handler = [keeper, function](std::span<const kvstore::Update> updates,
                                          std::string_view note) {
    const nb::gil_scoped_acquire lock;
    // The server keeps its thread's state, and so an updater's `threading.local`, between calls.
    if (kvstore::async::Server::IsThisThread()) {
      [[maybe_unused]] thread_local const PyGILState_STATE kKept = PyGILState_Ensure();
    }
    const nb::object reply =
        nb::borrow(function)(*ToLists(updates), nb::bytes(note.data(), note.size()));
    return FromBytes(nb::cast<nb::bytes>(reply));
  };
  store.p->SetHandler(function.is_none() ? kvstore::async::Handler() : handler);
  store.h.attr("handler") = function;
}

void BindAsyncStore(nb::module_& module) {
  using Lists = const nb::dict&;
  nb::class_<AsyncStore, Store>(module, "AsyncStore", nb::dynamic_attr())
      .def("set_handler", SetHandler, nb::arg("handler").none())
      .def("exchange",
           [](AsyncStore& self, Lists sources, Lists targets, const nb::bytes& note) {
             return ToBytes(self.Exchange(ToGroups(sources), ToGroups(targets), FromBytes(note)));
           })
      .def("ask", [](const AsyncStore& self,
                     const nb::bytes& note) { return ToBytes(self.Ask(FromBytes(note))); })
      .def("owner_of",
           [](const AsyncStore& self, nb::handle key) { return self.OwnerOf(ToKey(key)); });
  module.def("finish_serving", kvstore::async::FinishServing);
}

}  // namespace

void BindStore(nb::module_& module) {
  using Lists = const nb::dict&;
  nb::class_<Store>(module, "Store", nb::dynamic_attr())
      .def_static("create", Create)
      .def_static("local", kvstore::MakeLocalStore)
      .def_static("at", ObjectAt<Store>)
      .def_prop_ro("address", AddressOf<Store>)
      .def_prop_ro("type", &Store::type)
      .def_prop_ro("rank", &Store::rank)
      .def_prop_ro("num_workers", &Store::num_workers)
      .def("barrier", &Store::Barrier)
      .def("init", [](Store& self, Lists values) { self.Init(ToGroups(values)); })
      .def("push", [](Store& self, Lists sources) { self.Push(ToGroups(sources)); })
      .def("pull", [](Store& self, Lists targets,
                      bool ignore_sparse) { self.Pull(ToGroups(targets), ignore_sparse); })
      .def("pull_rows", PullRows)
      .def("pushpull", [](Store& self, Lists sources,
                          Lists targets) { self.PushPull(ToGroups(sources), ToGroups(targets)); })
      .def("broadcast", [](Store& self, Lists values,
                           Lists targets) { self.Broadcast(ToGroups(values), ToGroups(targets)); })
      .def("sum_in_place", [](Store& self, Lists groups) { self.SumInPlace(ToGroups(groups)); })
      .def("set_compression", SetCompression)
      .def("set_update", SetUpdate, nb::arg("update").none())
      .def_prop_ro("has_c_updater",
                   [](const Store& self) {
                     const kvstore::Updater updater = self.updater();
                     return updater && updater.target<PythonUpdater>() == nullptr;
                   })
      .def("log_warnings", [](Store& self) { self.SetWarner(Log); })
      .def("home_for",
           [](const Store& self, nb::handle arrays) {
             const Context home = self.HomeFor(ToArrays(arrays, "a value"));
             return std::pair(static_cast<int>(home.type), home.id);
           })
      .def("follow", [](Store& self, nb::handle key,
                        nb::handle weight) { self.Follow(ToKey(key), ToArray(weight, "a value")); })
      .def("value_of",
           [](const Store& self, nb::handle key) { return ToPython(self.ValueOf(ToKey(key))); })
      .def("keys", [](const Store& self) {
        nb::list keys;
        for (const Key& key : self.Keys()) keys.append(FromKey(key));
        return keys;
      });
  BindAsyncStore(module);
}

}  // namespace mxnet::python

// The engine's life beside the interpreter's, and the settings of the process.
#include <cxxabi.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "base/cpu_budget.h"
#include "base/features.h"
#include "base/settings.h"
#include "base/shape_mode.h"
#include "base/wait.h"
#include "bindings.h"
#include "distributed/job.h"
#include "engine/engine.h"
#include "storage/buffer.h"
#include "storage/random.h"
#include "storage/random_state.h"

namespace mxnet::python {
namespace {

void RetakeInterpreter(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (const abi::__forced_unwind&) {
    // Python ends a daemon thread that wakes during its shutdown. Unwinding through our frames
    // would touch Python objects without the lock, so the thread waits for the process to end.
    while (true) pause();
  }
}

void WaitWithoutInterpreter(FunctionRef<bool()> wait_briefly) {
  const bool holds_interpreter = Py_IsInitialized() != 0 && PyGILState_Check() != 0;
  while (true) {
    PyThreadState* const state = holds_interpreter ? PyEval_SaveThread() : nullptr;
    const bool is_done = wait_briefly();
    if (holds_interpreter) RetakeInterpreter(state);
    if (is_done) return;
    if (holds_interpreter && PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

nb::object SettingValue(Setting setting) {
  const SettingInfo& info = AllSettings()[static_cast<size_t>(setting)];
  const int64_t value = GetSetting(setting);
  if (info.type == SettingInfo::Type::kChoice) return nb::cast(info.choices[value]);
  return info.type == SettingInfo::Type::kFlag ? nb::cast(value != 0) : nb::cast(value);
}

void BindError(nb::module_& module) {
  // Never released, because the translator may run until the process ends.
  PyObject* const type = PyErr_NewException("mxnet.base.MXNetError", PyExc_RuntimeError, nullptr);
  module.attr("MXNetError") = nb::borrow(type);
  const auto translate = [](const std::exception_ptr& exception, void* python_type) {
    try {
      std::rethrow_exception(exception);
    } catch (const Error& error) {
      // A message may quote a path or a damaged file, and so need not be UTF-8.
      const std::string text = error.what();
      const nb::object message =
          nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
      if (message.is_valid()) PyErr_SetObject(static_cast<PyObject*>(python_type), message.ptr());
    }
  };
  nb::register_exception_translator(translate, type);
}

void BindSettings(nb::module_& module) {
  module.def("list_settings", [] {
    nb::list rows;
    for (const SettingInfo& info : AllSettings()) {
      rows.append(nb::make_tuple(info.name, info.default_value, info.fixed_at_start, info.meaning));
    }
    return rows;
  });
  module.def("get_setting", [](std::string_view name) { return SettingValue(FindSetting(name)); });
  module.def("set_setting", [](std::string_view name, std::string_view value) {
    SetSetting(FindSetting(name), value);
  });
}

}  // namespace

void BindRuntime(nb::module_& module) {
  BindError(module);
  module.def("has_numpy_shapes", HasNumpyShapes);
  module.def("set_numpy_shapes", [](bool active) {
    // A scope must not narrow to one thread what a C caller turned on for all.
    if (active == HasNumpyShapes()) return;
    SetShapeMode(active ? ShapeMode::kNumpyInThread : ShapeMode::kLegacy);
  });

  // Apart from the import, so that a bad setting is raised as an MXNetError that names it.
  module.def("start_engine", [] {
    engine::Engine::Get();
    InstallWaiter(WaitWithoutInterpreter);
    // After the interpreter's own clean-up, in which finalizers may still compute.
    Py_AtExit([] {
      distributed::FinishWork();
      engine::Engine::Get().Shutdown();
    });
  });
  module.def("drain", [] { engine::Engine::Get().Drain(); });
  module.def("wait_all", [] { engine::Engine::Get().WaitAll(); });

  module.def("cpu_budget", CpuBudget);
  module.def("features", BuildFeatures);
  module.def("pool_usage", [] {
    const storage::PoolUsage usage = storage::Usage();
    return std::pair(usage.in_use, usage.cached);
  });
  module.def("take_pool_peak", storage::TakePeak);
  module.def("release_cached_memory", storage::ReleaseCached);
  module.def(
      "seed_random",
      [](const nb::int_& seed, nb::handle context) {
        SeedRandom(PyLong_AsUnsignedLongLongMask(seed.ptr()),
                   context.is_none() ? std::nullopt : std::optional(ToContext(context)));
      },
      nb::arg("seed"), nb::arg("ctx").none());
  module.def("random_state", [] {
    const RandomState state = GetRandomState();
    return std::pair(state.common_seed, state.next_streams);
  });
  module.def("set_random_state", [](uint64_t seed, decltype(RandomState::next_streams) streams) {
    SetRandomState({seed, std::move(streams)});
  });
  BindSettings(module);
}

}  // namespace mxnet::python

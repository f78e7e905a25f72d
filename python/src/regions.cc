// `_core.regions`: what recomputation and split parameters need of the tape and of memory.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "bindings.h"
#include "held_object.h"
#include "imperative/grad_req.h"
#include "imperative/recomputation.h"
#include "imperative/residence.h"
#include "imperative/tape_region.h"
#include "imperative/variables.h"
#include "storage/random_log.h"

namespace mxnet::python {
namespace {

// Calls the methods `enter` and `leave` of an object.
class PythonRegion final : public TapeRegion {
 public:
  explicit PythonRegion(nb::object observer) : observer_(std::move(observer)) {}

  void Enter(std::span<const NDArray> /*grads*/) override { Tell("enter"); }
  void Leave() override { Tell("leave"); }

 private:
  void Tell(const char* method) const {
    const nb::gil_scoped_acquire lock;
    observer_->attr(method)();
  }

  HeldObject observer_;
};

// Calls the methods `expect` and `receive` of an object.
class PythonSink final : public GradientSink {
 public:
  explicit PythonSink(nb::object receiver) : receiver_(std::move(receiver)) {}

  void Expect() override {
    const nb::gil_scoped_acquire lock;
    receiver_->attr("expect")();
  }

  NDArray Receive(const NDArray& grad) override {
    const nb::gil_scoped_acquire lock;
    const nb::object awaited = receiver_->attr("receive")(ToPython(grad));
    return awaited.is_none() ? NDArray() : ToArray(awaited, "what receive returns");
  }

 private:
  HeldObject receiver_;
};

TapeNode& RequireVariable(nb::handle array) {
  TapeNode* const variable = VariableOf(ToArray(array, "the variable"));
  Require(variable != nullptr, "the array is not a variable");
  return *variable;
}

void Recompute(std::string name, const nb::callable& first, nb::object again) {
  RecordToRecompute(
      std::move(name), [&] { return nb::cast<bool>(first()); },
      [held = std::make_shared<HeldObject>(std::move(again))](std::span<const NDArray> grads) {
        const nb::gil_scoped_acquire lock;
        (**held)(ToPython(grads));
      });
}

}  // namespace

void BindRegions(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("regions");

  module.def("record_in_region", [](nb::object observer, const nb::callable& body) {
    const auto region = std::make_shared<PythonRegion>(std::move(observer));
    const TapeRegion::Scope in_region(region.get());
    return body();
  });
  module.def("record_to_recompute", Recompute);
  module.def("draw_once", [](const nb::callable& body) {
    const RandomLog::Scope unnoted(nullptr);
    return body();
  });
  module.def("is_tracked", [](nb::handle array) { return IsTracked(ToArray(array, "the array")); });

  // These two change a variable where it is, so they hold for what has been recorded already.
  module.def("set_grad_req", [](nb::handle array, std::string_view req) {
    RequireVariable(array).grad_req = ParseGradReq(req);
  });
  module.def("set_gradient_sink", [](nb::handle array, nb::object receiver) {
    TapeNode& variable = RequireVariable(array);
    variable.sink = std::make_unique<PythonSink>(std::move(receiver));
    variable.grad = {};
  });

  module.def("memory_id",
             [](nb::handle array) { return ToArray(array, "the array").chunk().id(); });
  // None if another library may write to it too.
  module.def("finished_writes", [](nb::handle array) -> nb::object {
    const Chunk& chunk = ToArray(array, "the array").chunk();
    return chunk.is_versioned() ? nb::cast(chunk.version()) : nb::none();
  });
  module.def("vacate", [](nb::handle arrays, std::string reason, nb::handle turn) {
    Vacate(ToArrays(arrays, "an array"), std::move(reason), ToArray(turn, "the turn"));
  });
  module.def("await_turn", [](nb::handle arrays, nb::handle turn) {
    AwaitTurn(ToArrays(arrays, "an array"), ToArray(turn, "the turn"));
  });
  module.def("hold_back", [](nb::handle arrays, nb::handle awaited) {
    HoldBack(ToArrays(arrays, "an array"), ToArrays(awaited, "an awaited array", true));
  });
}

}  // namespace mxnet::python

// The tape as `mxnet.autograd` uses it.
#include <nanobind/stl/string_view.h>

#include <optional>

#include "bindings.h"
#include "held_object.h"
#include "imperative/grad_req.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "imperative/tape.h"
#include "imperative/variables.h"

namespace mxnet::python {
namespace {

// Sets the two switches for a `with` statement, which may nest in itself. None leaves one as it is.
class PythonModeScope {
 public:
  PythonModeScope(nb::handle recording, nb::handle training)
      : recording_(ToSwitch(recording)), training_(ToSwitch(training)) {}

  void Enter() {
    Mode& mode = ThreadMode();
    before_.push_back(mode);
    mode.is_recording = recording_.value_or(mode.is_recording);
    mode.is_training = training_.value_or(mode.is_training);
  }

  void Exit() {
    Require(!before_.empty(), "the scope has not been entered");
    if (recording_) ThreadMode().is_recording = before_.back().is_recording;
    if (training_) ThreadMode().is_training = before_.back().is_training;
    before_.pop_back();
  }

 private:
  static std::optional<bool> ToSwitch(nb::handle value) {
    if (value.is_none()) return std::nullopt;
    const int truth = PyObject_IsTrue(value.ptr());
    if (truth < 0) throw nb::python_error();
    return truth != 0;
  }

  std::optional<bool> recording_;
  std::optional<bool> training_;
  SmallVector<Mode, 4> before_;
};

// A call whose gradient is written in Python.
class PythonFunction final : public TapeFunction {
 public:
  explicit PythonFunction(nb::object backward) : backward_(std::move(backward)) {}

  NDArrays Backward(const BackwardRequest& request) override {
    const nb::gil_scoped_acquire lock;
    const TapeNode& node = *request.node;
    NDArrays output_grads(request.output_grads.begin(), request.output_grads.end());
    for (size_t i = 0; i < output_grads.size(); ++i) {
      // Copies, because the tape shares gradients and Python code may change them in place.
      output_grads[i] = output_grads[i] ? CopyOf(output_grads[i], node.contexts[i])
                                        : Filled(node.outputs[i], node.contexts[i], 0);
    }
    const size_t num_inputs = node.inputs.size();
    NDArrays grads = ToArrays((*backward_)(ToPython(output_grads)), "a gradient", true);
    Require(grads.size() == num_inputs, "Function.backward returned ", grads.size(),
            " gradients; expected one for each of the ", num_inputs, " inputs");
    Require(node.kind == TapeNode::Kind::kCall, "Function.backward freed the tape that it is on");
    for (size_t i = 0; i < num_inputs; ++i) {
      if (!grads[i] || !node.inputs[i].node) continue;
      const ArraySpec& expected = node.inputs[i].node->outputs[node.inputs[i].index];
      Require(grads[i].spec().As(expected.stype) == expected, "Function.backward returned ",
              grads[i].spec(), " for input ", i, ", which is ", expected);
    }
    return grads;
  }

 private:
  HeldObject backward_;
};

nb::list RecordFunction(nb::object backward, nb::handle input_list, nb::handle output_list) {
  const NDArrays inputs = ToArrays(input_list, "an input of a Function");
  // New handles: the function may have saved its outputs, and would then own its own tape node.
  NDArrays outputs = Detached(ToArrays(output_list, "an output of a Function"));
  if (ShouldRecord(inputs)) {
    Record(std::make_unique<PythonFunction>(std::move(backward)), inputs, outputs);
  }
  return ToPython(outputs);
}

TapeNode* VariableOf(nb::handle array) { return mxnet::VariableOf(ToArray(array, "the variable")); }

nb::list GradientsOf(nb::handle heads, nb::handle head_grads, nb::handle variables,
                     bool retain_graph, bool create_graph, bool is_train) {
  return ToPython(
      OwnGradients(ToArrays(heads, "a head"), ToArrays(head_grads, "a head gradient", true),
                   ToArrays(variables, "a variable"), {retain_graph, create_graph, is_train}));
}

}  // namespace

void BindAutograd(nb::module_& module) {
  nb::class_<PythonModeScope>(module, "ModeScope")
      .def(nb::init<nb::handle, nb::handle>(), nb::arg().none(), nb::arg().none())
      .def("__enter__", &PythonModeScope::Enter)
      .def("__exit__", [](PythonModeScope& scope, const nb::args&) { scope.Exit(); });
  module.def("is_recording", [] { return ThreadMode().is_recording; });
  module.def("is_training", [] { return ThreadMode().is_training; });
  module.def("set_recording", [](bool on) { return std::exchange(ThreadMode().is_recording, on); });
  module.def("set_training", [](bool on) { return std::exchange(ThreadMode().is_training, on); });
  module.def("should_record",
             [](nb::handle array) { return ShouldRecord({&ToArray(array, "the operand"), 1}); });

  module.def("mark_variable", [](nb::handle array, nb::handle grad, std::string_view req) {
    MarkVariable(ToArray(array, "a variable"), ToArray(grad, "a gradient buffer"),
                 ParseGradReq(req));
  });
  module.def("grad_of", [](nb::handle array) {
    const TapeNode* const variable = VariableOf(array);
    return variable != nullptr ? ToPython(variable->grad) : nb::none();
  });
  module.def("has_fresh_grad", [](nb::handle array) {
    const TapeNode* const variable = VariableOf(array);
    return variable != nullptr && variable->has_fresh_grad;
  });
  module.def("set_fresh_grad", [](nb::handle array, bool is_fresh) {
    if (TapeNode* const variable = VariableOf(array)) variable->has_fresh_grad = is_fresh;
  });

  module.def(
      "backward",
      [](nb::handle heads, nb::handle head_grads, bool retain_graph, bool is_train) {
        Backward(ToArrays(heads, "a head"), ToArrays(head_grads, "a head gradient", true),
                 {.retain_graph = retain_graph, .is_train = is_train});
      },
      nb::arg("heads"), nb::arg("head_grads").none(), nb::arg("retain_graph"), nb::arg("is_train"));
  module.def("gradients", GradientsOf, nb::arg("heads"), nb::arg("head_grads").none(),
             nb::arg("variables"), nb::arg("retain_graph"), nb::arg("create_graph"),
             nb::arg("is_train"));
  module.def("record_function", RecordFunction);
}

}  // namespace mxnet::python

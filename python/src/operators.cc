// The registry as Python sees it, and calling an operator with Python's arguments.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.h"
#include "imperative/driven/custom.h"
#include "imperative/invoke.h"
#include "operator/registry.h"
#include "operator/route.h"

namespace mxnet::python {
namespace {

// A call's arguments, sorted by their part. The order by position is inputs, parameters, out, name.
class Arguments {
 public:
  Arguments(const Op& op, const nb::tuple& args, const nb::dict& kwargs) : op_(op) {
    const size_t num_inputs = is_variadic() ? args.size() : op.inputs.size();
    slots_.resize(num_inputs);
    for (size_t i = 0; i < args.size(); ++i) {
      if (i < num_inputs) {
        SetInput(i, args[i]);
      } else {
        SetByName(NameAt(i - num_inputs), args[i]);
      }
    }
    for (const auto [key, value] : kwargs) SetByName(nb::cast<std::string_view>(key), value);
  }

  nb::object Call(bool shares_views) {
    NDArrays inputs;
    for (const NDArray* input : slots_) {
      if (input != nullptr) inputs.push_back(*input);
    }
    if (!op_.count_field.empty() && !HasParam(op_.count_field)) {
      attrs_.emplace_back(op_.count_field, inputs.size());
    }
    const OpAttrsPtr attrs = ParseOp(op_, std::move(attrs_));
    for (int i = 0; i < std::min<int64_t>(attrs->num_inputs(), std::ssize(slots_)); ++i) {
      if (slots_[i] != nullptr) continue;
      // The call may leave out this input, and take a later one in its place.
      const std::string name = attrs->input_name(i);
      const auto wanted = std::ranges::find(op_.inputs, name, &InputInfo::name);
      Require(wanted != op_.inputs.end() && slots_[wanted - op_.inputs.begin()] != nullptr,
              op_.name, ": the input ", name, " is missing");
    }
    if (out_.is_valid()) return CallInto(attrs, inputs);
    NDArrays outputs = Invoke(attrs, inputs, {.shares_views = shares_views});
    if (attrs->num_visible_outputs() == 1) return ToPython(std::move(outputs[0]));
    return ToPython(std::span(outputs.data(), attrs->num_visible_outputs()));
  }

 private:
  bool is_variadic() const { return op_.is_variadic; }
  bool HasParam(std::string_view name) const {
    return std::ranges::find(attrs_, name, &Attr::key) != attrs_.end();
  }

  std::string_view NameAt(size_t position) const {
    if (position < op_.fields.size()) return op_.fields[position].name;
    if (position > op_.fields.size() + 1) FailOnType(op_.name, ": too many arguments");
    return position == op_.fields.size() ? "out" : "name";
  }

  void SetInput(size_t index, nb::handle value) {
    if (value.is_none() && !is_variadic()) return;
    const std::string_view name = op_.inputs[is_variadic() ? 0 : index].name;
    if (slots_[index] != nullptr) FailOnType(op_.name, ": ", name, " is given twice");
    slots_[index] = FindArray(value);
    if (slots_[index] == nullptr) {
      FailOnType(op_.name, ": the input ", name, " must be an NDArray; got ", TypeName(value));
    }
  }

  void SetByName(std::string_view name, nb::handle value) {
    // Code that serves symbols and arrays alike names its nodes. An array has no node to name.
    if (name == "name" || name == "attr") return;
    if (name == "out") {
      if (!value.is_none()) out_ = value;
      return;
    }
    const auto input = std::ranges::find(op_.inputs, name, &InputInfo::name);
    if (input != op_.inputs.end() && !is_variadic()) {
      SetInput(input - op_.inputs.begin(), value);
      return;
    }
    if (HasParam(name)) FailOnType(op_.name, ": ", name, " is given twice");
    if (name != "dtype") {
      attrs_.emplace_back(name, AttrText(value));
    } else if (!value.is_none()) {
      if (FindArray(value) != nullptr) FailOnType(op_.name, ": got an NDArray in place of dtype");
      const bool says_none = nb::isinstance<nb::str>(value) && AttrText(value) == "None";
      attrs_.emplace_back(name, says_none ? "None" : ToString(ToDType(value)));
    }
  }

  nb::object CallInto(const OpAttrsPtr& attrs, const NDArrays& inputs) const {
    const bool is_list = nb::isinstance<nb::list>(out_) || nb::isinstance<nb::tuple>(out_);
    const nb::tuple targets = is_list ? nb::tuple(out_) : nb::make_tuple(out_);
    const NDArrays out = ToArrays(targets, "out");
    Require(!out.empty(), op_.name, ": out is empty");
    const NDArrays outputs = Invoke(attrs, inputs, {.out = out});
    for (size_t i = 0; i < out.size(); ++i) FindArray(targets[i])->set_tape(outputs[i].tape());
    return nb::borrow(out_);
  }

  const Op& op_;
  SmallVector<const NDArray*, 6> slots_;
  Attrs attrs_;
  nb::handle out_;
};

template <class T>
T Parsed(const Field& field, std::string_view text) {
  T value{};
  Require(ParseValue(text, value), field.name, " is '", text, "'; expected ", field.Expectation());
  return value;
}

template <class List>
nb::object ParsedTuple(const Field& field, std::string_view text) {
  nb::list items;
  for (const auto& item : Parsed<List>(field, text)) items.append(item);
  return nb::tuple(items);
}

// A parameter as its operator reads it. A dtype or a choice stays a name.
nb::object ValueOfField(const Field& field, std::string_view text) {
  const std::string_view type = field.type_name;
  if ((field.allows_none || !field.choices.empty()) && Trim(text) == "None") return nb::none();
  if (type == kTypeName<bool>) return nb::cast(Parsed<bool>(field, text));
  if (type == kTypeName<int64_t>) return nb::cast(Parsed<int64_t>(field, text));
  if (type == kTypeName<Dims>) return ParsedTuple<Dims>(field, text);
  if (type == kTypeName<Reals>) return ParsedTuple<Reals>(field, text);
  if (type == kTypeName<OptionalDims>) return ParsedTuple<OptionalDims>(field, text);
  if (type != kTypeName<Scalar>) return nb::cast(Trim(text));
  const auto number = Parsed<Scalar>(field, text);
  return number.is_integer ? nb::cast(number.integer) : nb::cast(number.real);
}

std::optional<size_t> FixedResultCount(const Op& op) {
  if (op.num_outputs != nullptr || op.num_visible_outputs != nullptr) return std::nullopt;
  return op.output_names.size();
}

std::string_view GradientOf(const Op& op) {
  if (op.gradient != nullptr) return "rule";
  if (op.stops_gradient) return "stopped";
  return op.compose != nullptr || op.drive != nullptr ? "parts" : "none";
}

}  // namespace

void BindOperators(nb::module_& module) {
  nb::class_<InputInfo>(module, "Input")
      .def_ro("name", &InputInfo::name)
      .def_ro("doc", &InputInfo::doc);

  nb::class_<Field>(module, "Field")
      .def_ro("name", &Field::name)
      .def_ro("doc", &Field::doc)
      .def_prop_ro(
          "default",
          [](const Field& field) {
            return field.default_text != nullptr ? nb::cast(field.default_text) : nb::none();
          },
          "As text; None if the field is required.")
      .def_prop_ro("expectation", &Field::Expectation)
      .def("parse", &ValueOfField);

  nb::class_<Op>(module, "Operator")
      .def_ro("name", &Op::name)
      .def_ro("doc", &Op::doc)
      .def_ro("aliases", &Op::aliases)
      .def_ro("inputs", &Op::inputs)
      .def_ro("fields", &Op::fields)
      .def_ro("is_variadic", &Op::is_variadic)
      .def_ro("count_field", &Op::count_field)
      .def_prop_ro("is_driven",
                   [](const Op& op) { return op.drive != nullptr && op.drives_if == nullptr; })
      .def_prop_ro("has_sparse_form", [](const Op& op) { return op.infer_storage_type != nullptr; })
      .def_prop_ro("takes_other_keys", [](const Op& op) { return op.take_other_keys != nullptr; })
      .def_prop_ro("num_results", FixedResultCount, "None if it may depend on the parameters.")
      .def_prop_ro("gradient", GradientOf,
                   "Where it comes from: 'rule' or 'parts'; or else 'stopped' or 'none'.")
      .def_prop_ro("chooses_precision",
                   [](const Op& op) { return op.precision_by_params != nullptr; })
      .def("call",
           [](const Op& op, const nb::tuple& args, const nb::dict& kwargs) {
             return Arguments(op, args, kwargs).Call(/*shares_views=*/false);
           })
      .def("view", [](const Op& op, const nb::tuple& args, const nb::dict& kwargs) {
        return Arguments(op, args, kwargs).Call(/*shares_views=*/true);
      });

  module.def("list_operators", [] {
    nb::list operators;
    for (const Op* op : AllOps()) operators.append(nb::cast(op, nb::rv_policy::reference));
    return operators;
  });
  module.def("get_operator", GetOp, nb::rv_policy::reference);
  module.def("unregister_native_custom_operator", UnregisterCustomOperator);
  module.def("fallback_count", FallbackCount);
  module.def("attr_text", AttrText, nb::arg("value").none());
}

}  // namespace mxnet::python

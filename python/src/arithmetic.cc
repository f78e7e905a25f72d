// The methods behind `a + b` and its kin. A Python function in between would cost as much as a
// third of a small operation.
#include <array>

#include "bindings.h"
#include "imperative/invoke.h"

namespace mxnet::python {
namespace {

// Where an array goes among the operands of its method, and where the result does.
enum class Form : uint8_t { kPlain, kReflected, kInPlace };

nb::object Apply(const OpAttrsPtr& attrs, std::span<const NDArray> inputs) {
  return ToPython(std::move(Invoke(attrs, inputs)[0]));
}

// The result has the class of `self`.
nb::object ApplyLike(const OpAttrsPtr& attrs, std::span<const NDArray> inputs, nb::handle self) {
  NDArray result = std::move(Invoke(attrs, inputs)[0]);
  nb::object object = nb::inst_alloc(self.type());
  std::construct_at(nb::inst_ptr<NDArray>(object), std::move(result));
  nb::inst_mark_ready(object);
  return object;
}

nb::object ApplyInPlace(const OpAttrsPtr& attrs, std::span<const NDArray> inputs, nb::handle self) {
  FindArray(self)->set_tape(Invoke(attrs, inputs, {.out = inputs.first(1)})[0].tape());
  return nb::borrow(self);
}

OpAttrsPtr WithScalar(const Op& op, nb::handle scalar) {
  return ParseOp(op, {{"scalar", AttrText(scalar)}});
}

// `pair` takes two arrays, and `with_scalar` an array and a number. `otherwise` is called with any
// operand that is not an array, a float or an int.
//
// With `numpy_class` this is a method of mx.np's arrays. They compute as those of mx.nd do where
// nothing has to be promoted, so `otherwise` also gets all but floats of one dtype and that class.
nb::object MakeMethod(const Op& pair, const Op& with_scalar, Form form, nb::callable otherwise,
                      nb::handle numpy_class) {
  auto method = [attrs = ParseOp(pair), &with_scalar, form, otherwise = std::move(otherwise),
                 numpy_class](nb::handle self, nb::handle other) -> nb::object {
    const bool is_numpy = !numpy_class.is_none();
    const auto apply = [&](const OpAttrsPtr& chosen, std::span<const NDArray> inputs) {
      if (form == Form::kInPlace) return ApplyInPlace(chosen, inputs, self);
      return is_numpy ? ApplyLike(chosen, inputs, self) : Apply(chosen, inputs);
    };
    const NDArray& array = ToArray(self, "the operand");
    const NDArray* const second = FindArray(other);
    if (is_numpy) {
      const auto is_plain = [&](nb::handle object, const NDArray& operand) {
        return object.type().is(numpy_class) && operand.dtype() == array.dtype();
      };
      if (!IsFloat(array.dtype()) || !is_plain(self, array) ||
          (second != nullptr && !is_plain(other, *second))) {
        return otherwise(self, other);
      }
    }
    if (second != nullptr) {
      return apply(attrs, form == Form::kReflected ? std::array{*second, array}
                                                   : std::array{array, *second});
    }
    if (PyFloat_CheckExact(other.ptr()) || PyLong_CheckExact(other.ptr())) {
      return apply(WithScalar(with_scalar, other), std::array{array});
    }
    return otherwise(self, other);
  };
  return nb::cpp_function(std::move(method), nb::is_method(), nb::arg("other").none());
}

}  // namespace

void BindArithmetic(nb::module_& module) {
  nb::enum_<Form>(module, "Form")
      .value("PLAIN", Form::kPlain)
      .value("REFLECTED", Form::kReflected)
      .value("IN_PLACE", Form::kInPlace);
  module.def("arithmetic_method", MakeMethod, nb::arg("pair"), nb::arg("with_scalar"),
             nb::arg("form"), nb::arg("otherwise"), nb::arg("numpy_class") = nb::none());
  module.def("call_with_scalar", [](const Op& op, nb::handle array, nb::handle scalar) {
    return Apply(WithScalar(op, scalar), std::array{ToArray(array, "the operand")});
  });
  module.def("call_with_pair", [](const Op& op, nb::handle left, nb::handle right) {
    return Apply(ParseOp(op),
                 std::array{ToArray(left, "the operand"), ToArray(right, "the operand")});
  });
}

}  // namespace mxnet::python

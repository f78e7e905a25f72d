// Lets `mxnet.operator` implement the operator `Custom`.
#include "imperative/driven/custom.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "held_object.h"
#include "partial_shapes.h"

namespace mxnet::python {
namespace {

// -1 is an unknown dtype.
Sizes ToPlain(const Shape& shape) { return ToSizes(shape); }
int ToPlain(DType dtype) { return static_cast<int>(dtype); }

Shape FromPlain(const Sizes& sizes) { return FromSizes(sizes); }
DType FromPlain(int code) { return DTypeFromCode(code).value_or(DType::kUnknown); }

nb::list NamesOf(std::span<const StorageType> stypes) {
  nb::list names;
  for (const StorageType stype : stypes) names.append(ToString(stype));
  return names;
}

StorageTypes ToStorageTypes(nb::handle names) {
  StorageTypes stypes;
  for (const nb::handle name : names) stypes.push_back(ToStorageType(nb::str(name).c_str()));
  return stypes;
}

// Wraps a `mxnet.operator._custom.Adapter`.
class PythonOperator final : public CustomOperator {
 public:
  explicit PythonOperator(nb::object adapter) : adapter_(std::move(adapter)) {
    input_names = nb::cast<std::vector<std::string>>(adapter_->attr("input_names"));
    output_names = nb::cast<std::vector<std::string>>(adapter_->attr("output_names"));
    num_auxiliary_states = nb::list(adapter_->attr("aux_names")).size();
  }

  void InferShape(ShapeInference& shapes) const override { Infer("infer_shapes", shapes); }
  void InferType(TypeInference& types) const override { Infer("infer_types", types); }
  std::pair<StorageTypes, StorageTypes> InferStorage(const StorageTypes& inputs) const override {
    const nb::gil_scoped_acquire lock;
    const nb::object both = adapter_->attr("infer_storage")(NamesOf(inputs));
    return {ToStorageTypes(both[0]), ToStorageTypes(both[1])};
  }
  StorageTypes InferGradientStorage(const StorageTypes& inputs) const override {
    const nb::gil_scoped_acquire lock;
    return ToStorageTypes(adapter_->attr("infer_gradient_storage")(NamesOf(inputs)));
  }
  NDArrays Run(std::span<const NDArray> inputs) const override {
    const nb::gil_scoped_acquire lock;
    return ToArrays(adapter_->attr("run")(ToPython(inputs)), "an output");
  }

 private:
  template <class Value>
  void Infer(const char* method, Inference<Value>& values) const {
    const nb::gil_scoped_acquire lock;
    using Plain = std::vector<decltype(ToPlain(Value()))>;
    Plain given;
    for (int i = 0; i < values.num_inputs(); ++i) given.push_back(ToPlain(values.input(i)));
    const auto [inputs, outputs] = nb::cast<std::pair<Plain, Plain>>(adapter_->attr(method)(given));
    for (int i = 0; i < values.num_inputs(); ++i) values.SetInput(i, FromPlain(inputs.at(i)));
    for (int i = 0; i < values.num_outputs(); ++i) values.SetOutput(i, FromPlain(outputs.at(i)));
  }

  HeldObject adapter_;
};

std::shared_ptr<const CustomOperator> MakeOperator(const std::string& op_type,
                                                   const Attrs& params) {
  const nb::gil_scoped_acquire lock;
  const nb::dict keywords;
  for (const Attr& param : params) keywords[param.key.c_str()] = param.value;
  const nb::object adapter = nb::module_::import_("mxnet.operator._custom").attr("Adapter");
  return std::make_shared<const PythonOperator>(adapter(op_type, keywords));
}

}  // namespace

void ConnectCustomOperators() { SetFallbackCustomFactory(MakeOperator); }

}  // namespace mxnet::python

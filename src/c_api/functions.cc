// The MXFunc family: the few functions that came before operators, written with operators.
#include <cmath>
#include <cstring>

#include "c_api/arguments.h"
#include "c_api/results.h"
#include "imperative/invoke.h"
#include "imperative/mode.h"
#include "mxnet/c_api/operator.h"
#include "operator/registry.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

// The bits of a type mask.
constexpr int kArraysComeFirst = 1;
constexpr int kMakesItsTarget = 4;

struct Function;

struct Call {
  const Function& function;
  std::span<const NDArrayHandle> arrays;
  std::span<const float> scalars;
  const char* bytes;  // Null unless the function takes them.
  NDArray& target;
};

struct Argument {
  const char* name;
  const char* type;
  const char* doc;
};

// What a FunctionHandle points to. Each has one target.
struct Function {
  const char* name;
  const char* doc;
  std::vector<Argument> arguments;  // Its arrays, and then its scalars.
  uint32_t num_arrays = 0;
  int type_mask = kArraysComeFirst | kMakesItsTarget;
  bool takes_bytes = false;
  void (*run)(const Call&) = nullptr;

  uint32_t num_scalars() const { return arguments.size() - num_arrays; }
};

void Deliver(const NDArray& result, NDArray& target) {
  if (target) {
    CopyInto(result, target);
  } else {
    target = result;
  }
}

void SetValue(const Call& call) {
  const NDArray& target = ArrayOf(&call.target, "the target");
  Invoke(ParseOp(GetOp("_set_value"), {{"src", call.scalars[0]}}), {}, {.out = {&target, 1}});
}

void RunOperator(const Call& call) {
  const NDArrays inputs = ArraysOf(call.arrays.data(), std::ssize(call.arrays), "use_vars");
  Deliver(Invoke(call.function.name, inputs)[0], call.target);
}

int64_t CountAt(const Call& call, size_t index) {
  const float value = call.scalars[index];
  RequireArgument(value >= 0 && value < 0x1p31F && value == std::trunc(value),
                  call.function.arguments[call.arrays.size() + index].name, " is ", value,
                  "; expected a whole number, 0 or more");
  return static_cast<int64_t>(value);
}

void DecodeImage(const Call& call) {
  const int64_t index = CountAt(call, 0);
  Dims begin = {CountAt(call, 2), CountAt(call, 1), 0};
  Dims end = {CountAt(call, 4), CountAt(call, 3), CountAt(call, 5)};
  RequireArgument(end[2] >= 1 && end[2] <= 3, "c is ", end[2], "; expected 1, 2 or 3");
  const NDArray file({.shape = {CountAt(call, 6)}, .dtype = DType::kUint8}, Context());
  file.Write([&](const Tensor& bytes) {
    std::copy_n(call.bytes, bytes.size(), static_cast<char*>(bytes.address));
  });
  NDArray image =
      Invoke("_cvimdecode", {&file, 1}, {{"flag", end[2] == 1 ? 0 : 1}, {"to_rgb", false}})[0];

  const Shape whole = image.shape();
  if (begin[0] == end[0]) {
    begin = {0, 0, 0};
    end = {whole[0], whole[1], end[2]};
  }
  RequireArgument(
      begin[0] < end[0] && begin[1] < end[1] && end[0] <= whole[0] && end[1] <= whole[1], "(",
      begin[1], ", ", begin[0], ") to (", end[1], ", ", end[0], ") is no part of an image of ",
      whole[1], " x ", whole[0]);
  image = Invoke("slice", {&image, 1}, {{"begin", begin}, {"end", end}})[0];
  image = Invoke("transpose", {&image, 1}, {{"axes", Dims{2, 0, 1}}})[0];
  const NDArray& mean = ArrayOrNoneOf(call.arrays[0], "mean");
  image = mean ? CopyInto(image, NDArray({image.shape(), mean.dtype()}, mean.context()))
               : CopyInto(image, NDArray({image.shape(), DType::kFloat32}, Context()));
  if (mean) {
    RequireArgument(mean.shape() == image.shape(), "mean has shape ", mean.shape(), "; expected ",
                    image.shape());
    image = Invoke("elemwise_sub", NDArrays{image, mean})[0];
  }

  if (!call.target || call.target.shape().rank() != 4) return Deliver(image, call.target);
  const int64_t count = call.target.shape()[0];
  RequireArgument(index < count, "index is ", index, ", but the target holds ", count, " images");
  const Dims one = {1, image.shape()[0], image.shape()[1], image.shape()[2]};
  CopyInto(image.Reshaped(one), call.target.Rows(index, index + 1));
}

Function FromOperator(const char* name) {
  const Op& op = GetOp(name);
  // An operator's texts are literals, and so end in a null character.
  Function function = {.name = name, .doc = op.doc.begin(), .run = RunOperator};
  for (const InputInfo& input : op.inputs) {
    function.arguments.push_back({input.name.begin(), "NDArray", input.doc.begin()});
  }
  function.num_arrays = function.arguments.size();
  return function;
}

std::vector<Function> DefineFunctions() {
  return {{.name = "_set_value",
           .doc = "Fills the target.",
           .arguments = {{"src", "real_t", "The value of every element."}},
           .type_mask = 0,
           .run = SetValue},
          FromOperator("_onehot_encode"),
          FromOperator("fill_element_0index"),
          {.name = "_imdecode",
           .doc = "Decodes the image file whose bytes are the value of the one parameter. The "
                  "result has shape (c, y1 - y0, x1 - x0), and the order BGR.",
           .arguments = {{"mean", "NDArray-or-Symbol", "Is subtracted, if it has values."},
                         {"index", "int", "The image's place, if the target is a batch."},
                         {"x0", "int", "The left edge of the part that is kept."},
                         {"y0", "int", "Its top edge. If that is y1, the whole image is kept."},
                         {"x1", "int", "Its right edge."},
                         {"y1", "int", "Its bottom edge."},
                         {"c", "int", "The channels to keep; 1 gives grey."},
                         {"size", "int", "The count of the file's bytes."}},
           .num_arrays = 1,
           .takes_bytes = true,
           .run = DecodeImage}};
}

std::vector<FunctionHandle>& Handles() {
  static auto& handles = *[] {
    auto* list = new std::vector<FunctionHandle>;
    for (Function& function : DefineFunctions()) list->push_back(new Function(std::move(function)));
    return list;
  }();
  return handles;
}

const Function& FunctionOf(FunctionHandle fun) {
  MXNET_NOT_NULL(fun);
  RequireArgument(std::ranges::find(Handles(), fun) != Handles().end(),
                  "fun is not one that MXListFunctions lists");
  return *static_cast<const Function*>(fun);
}

// `values` are the parameters'.
void Run(FunctionHandle fun, NDArrayHandle* use_vars, float* scalar_args,
         NDArrayHandle* mutate_vars, std::span<char*> values) {
  const Function& function = FunctionOf(fun);
  MXNET_NOT_NULL(mutate_vars);
  const size_t expected = function.takes_bytes ? 1 : 0;
  RequireArgument(values.size() == expected, function.name, " got ", values.size(),
                  " parameters; expected ", expected);
  RequireArgument(values.empty() || values[0] != nullptr, "param_vals[0] is null");
  const ModeScope unrecorded({});
  function.run({.function = function,
                .arrays = ListOf(use_vars, function.num_arrays, "use_vars"),
                .scalars = ListOf(scalar_args, function.num_scalars(), "scalar_args"),
                .bytes = values.empty() ? nullptr : values[0],
                .target = ArrayOrNoneOf(mutate_vars[0], "mutate_vars[0]")});
}

// What MXFuncGetInfo gives of each function's arguments.
struct Columns {
  std::vector<const char*> names;
  std::vector<const char*> types;
  std::vector<const char*> docs;
};

Columns& ColumnsOf(FunctionHandle fun) {
  static auto& all = *[] {
    auto* by_function = new std::map<FunctionHandle, Columns>;
    for (const FunctionHandle handle : Handles()) {
      Columns& columns = (*by_function)[handle];
      for (const auto& [name, type, doc] : FunctionOf(handle).arguments) {
        columns.names.push_back(name);
        columns.types.push_back(type);
        columns.docs.push_back(doc);
      }
    }
    return by_function;
  }();
  return all.at(fun);
}

}  // namespace

int MXListFunctions(uint32_t* out_size, FunctionHandle** out_array) {
  return Guard([&] {
    MXNET_NOT_NULL(out_size, out_array);
    *out_size = Handles().size();
    *out_array = Handles().data();
  });
}

int MXGetFunction(const char* name, FunctionHandle* out) {
  return Guard([&] {
    MXNET_NOT_NULL(name, out);
    const auto found = std::ranges::find_if(Handles(), [&](FunctionHandle fun) {
      return std::strcmp(FunctionOf(fun).name, name) == 0;
    });
    *out = found != Handles().end() ? *found : nullptr;
  });
}

int MXFuncGetInfo(FunctionHandle fun, const char** name, const char** description,
                  uint32_t* num_args, const char*** arg_names, const char*** arg_type_infos,
                  const char*** arg_descriptions, const char** return_type) {
  return Guard([&] {
    const Function& function = FunctionOf(fun);
    MXNET_NOT_NULL(name, description, num_args, arg_names, arg_type_infos, arg_descriptions);
    Columns& columns = ColumnsOf(fun);
    *name = function.name;
    *description = function.doc;
    *num_args = function.arguments.size();
    *arg_names = columns.names.data();
    *arg_type_infos = columns.types.data();
    *arg_descriptions = columns.docs.data();
    if (return_type != nullptr) *return_type = "";
  });
}

int MXFuncDescribe(FunctionHandle fun, uint32_t* num_use_vars, uint32_t* num_scalars,
                   uint32_t* num_mutate_vars, int* type_mask) {
  return Guard([&] {
    const Function& function = FunctionOf(fun);
    MXNET_NOT_NULL(num_use_vars, num_scalars, num_mutate_vars, type_mask);
    *num_use_vars = function.num_arrays;
    *num_scalars = function.num_scalars();
    *num_mutate_vars = 1;
    *type_mask = function.type_mask;
  });
}

int MXFuncInvoke(FunctionHandle fun, NDArrayHandle* use_vars, float* scalar_args,
                 NDArrayHandle* mutate_vars) {
  return Guard([&] { Run(fun, use_vars, scalar_args, mutate_vars, {}); });
}

int MXFuncInvokeEx(FunctionHandle fun, NDArrayHandle* use_vars, float* scalar_args,
                   NDArrayHandle* mutate_vars, int num_params, char** param_keys,
                   char** param_vals) {
  return Guard([&] {
    ListOf(param_keys, num_params, "param_keys");  // No function has two, so any key will do.
    Run(fun, use_vars, scalar_args, mutate_vars, ListOf(param_vals, num_params, "param_vals"));
  });
}

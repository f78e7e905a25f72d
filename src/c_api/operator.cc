// The registry, and calls of its operators.
#include "mxnet/c_api/operator.h"

#include <unordered_map>

#include "c_api/arguments.h"
#include "c_api/description.h"
#include "c_api/results.h"
#include "imperative/invoke.h"
#include "operator/registry.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

struct Catalogue {
  struct Page {
    Description description;
    std::string count_field;
  };

  Catalogue() {
    std::vector<std::string> all_names;
    for (const Op* op : AllOps()) {
      creators.push_back(const_cast<Op*>(op));
      pages.emplace(op, Page{{op->name, op->doc, op->fields, op->inputs, op->is_variadic},
                             std::string(op->count_field)});
      all_names.emplace_back(op->name);
      all_names.insert(all_names.end(), op->aliases.begin(), op->aliases.end());
    }
    std::ranges::sort(all_names);
    names = StringList(std::move(all_names));
  }

  Page& PageOf(AtomicSymbolCreator creator) {
    const auto found = pages.find(&OpOf(creator));
    RequireArgument(found != pages.end(), "creator is no operator");
    return found->second;
  }

  std::vector<AtomicSymbolCreator> creators;
  std::unordered_map<const Op*, Page> pages;
  StringList names;
};

Catalogue& TheCatalogue() {
  static Catalogue& catalogue = *new Catalogue;  // What it gives lasts for good.
  return catalogue;
}

void Call(const Op& op, const NDArrays& inputs, Attrs params, int* num_outputs,
          NDArrayHandle** outputs, const int** out_stypes) {
  if (!op.count_field.empty() && std::ranges::count(params, op.count_field, &Attr::key) == 0) {
    params.emplace_back(op.count_field, inputs.size());
  }
  const OpAttrsPtr attrs = ParseOp(op, std::move(params));
  const auto run = [&](std::span<const NDArray> out) {
    return Invoke(attrs, inputs, {.out = out});
  };
  RunIntoOutputs(attrs->num_visible_outputs(), run, num_outputs, outputs, out_stypes);
}

}  // namespace

int MXListAllOpNames(uint32_t* out_size, const char*** out_array) {
  return Guard([&] {
    MXNET_NOT_NULL(out_size, out_array);
    TheCatalogue().names.Give(out_size, out_array);
  });
}

int NNListAllOpNames(unsigned* out_size, const char*** out_array) {
  return MXListAllOpNames(out_size, out_array);
}

int NNGetOpHandle(const char* op_name, OpHandle* op_out) {
  return Guard([&] {
    MXNET_NOT_NULL(op_name, op_out);
    *op_out = const_cast<Op*>(&GetOp(op_name));
  });
}

int MXSymbolListAtomicSymbolCreators(uint32_t* out_size, AtomicSymbolCreator** out_array) {
  return Guard([&] {
    MXNET_NOT_NULL(out_size, out_array);
    *out_size = TheCatalogue().creators.size();
    *out_array = TheCatalogue().creators.data();
  });
}

int MXSymbolGetAtomicSymbolName(AtomicSymbolCreator creator, const char** name) {
  return Guard([&] {
    MXNET_NOT_NULL(name);
    *name = TheCatalogue().PageOf(creator).description.name();
  });
}

int MXSymbolGetAtomicSymbolInfo(AtomicSymbolCreator creator, const char** name,
                                const char** description, uint32_t* num_args,
                                const char*** arg_names, const char*** arg_type_infos,
                                const char*** arg_descriptions, const char** key_var_num_args,
                                const char** return_type) {
  return Guard([&] {
    MXNET_NOT_NULL(key_var_num_args);
    Catalogue::Page& page = TheCatalogue().PageOf(creator);
    page.description.Give(name, description, num_args, arg_names, arg_type_infos, arg_descriptions);
    *key_var_num_args = page.count_field.c_str();
    if (return_type != nullptr) *return_type = nullptr;
  });
}

int MXImperativeInvoke(AtomicSymbolCreator creator, int num_inputs, NDArrayHandle* inputs,
                       int* num_outputs, NDArrayHandle** outputs, int num_params,
                       const char** param_keys, const char** param_vals) {
  return Guard([&] {
    Call(OpOf(creator), ArraysOf(inputs, num_inputs, "inputs"),
         AttrsOf(param_keys, param_vals, num_params), num_outputs, outputs, nullptr);
  });
}

int MXImperativeInvokeEx(AtomicSymbolCreator creator, int num_inputs, NDArrayHandle* inputs,
                         int* num_outputs, NDArrayHandle** outputs, int num_params,
                         const char** param_keys, const char** param_vals, const int** out_stypes) {
  return Guard([&] {
    MXNET_NOT_NULL(out_stypes);
    Call(OpOf(creator), ArraysOf(inputs, num_inputs, "inputs"),
         AttrsOf(param_keys, param_vals, num_params), num_outputs, outputs, out_stypes);
  });
}

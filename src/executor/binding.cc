#include "executor/binding.h"

#include <algorithm>

#include "executor/graph/graph_inference.h"
#include "executor/graph/storage_inference.h"
#include "executor/graph/strangers.h"
#include "imperative/invoke.h"

namespace mxnet {
namespace {

using Names = std::vector<std::string>;

std::string Listing(std::span<const std::string> names) {
  constexpr size_t kLimit = 10;
  if (names.size() <= kLimit) return Join(names);
  return Text(Join(names.first(kLimit)), " and ", names.size() - kLimit, " more");
}

std::string GradientKey(const std::string& name) { return "grad of " + name; }

template <class Value>
std::vector<Value> InOrder(const ByInput<Value>& given, const Names& names, const Value& unknown) {
  std::vector<Value> values;
  values.reserve(names.size());
  for (const std::string& name : names) {
    const auto found = given.find(name);
    values.push_back(found == given.end() ? unknown : found->second);
  }
  return values;
}

std::vector<Shape> InputShapes(const Symbol& symbol, const Names& names,
                               const ByInput<Shape>& given) {
  return InferShapes(symbol.outputs(), InOrder(given, names, Shape())).inputs;
}

void RequireKnown(std::span<const Shape> shapes, const Names& names, const ByInput<Shape>& given) {
  Names unknown;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!shapes[i].known()) unknown.push_back(names[i]);
  }
  if (unknown.empty()) return;
  const Names strangers = Strangers(given, names);
  Fail("simple_bind: cannot infer the shape of ", Listing(unknown),
       strangers.empty() ? "" : "; the symbol has no input named ", Listing(strangers));
}

StorageType DeclaredStorage(const Node& variable) {
  const auto declared = variable.attrs.find("__storage_type__");
  if (declared == variable.attrs.end()) return StorageType::kDense;
  const std::string& text = declared->second;
  for (const StorageType stype :
       {StorageType::kUnknown, StorageType::kDense, StorageType::kRowSparse, StorageType::kCsr}) {
    if (text == Text(static_cast<int>(stype)) || text == ToString(stype)) return stype;
  }
  Fail("the stype of ", variable.name, " is '", text,
       "'; expected 'default', 'row_sparse' or 'csr'");
}

Specs InputSpecs(const Symbol& symbol, const Names& names, const SimpleBindRequest& request) {
  const std::vector<Shape> shapes = InputShapes(symbol, names, request.shapes);
  RequireKnown(shapes, names, request.shapes);
  const std::vector<DType> dtypes =
      CompleteTypes(symbol.outputs(), InOrder(request.dtypes, names, DType::kUnknown)).inputs;
  const std::vector<StorageType> stypes = InputStorage(symbol, request.stypes);
  Specs specs;
  for (size_t i = 0; i < names.size(); ++i) specs.push_back({shapes[i], dtypes[i], stypes[i]});
  return specs;
}

// For each input, whether it gets a gradient.
std::vector<bool> GradientMask(const std::vector<bool>& is_aux, std::span<const GradReq> reqs) {
  const size_t num_args = std::ranges::count(is_aux, false);
  Require(reqs.size() == num_args, "got ", reqs.size(), " gradient requests; expected ", num_args);
  std::vector<bool> mask(is_aux.size());
  for (size_t i = 0, next_arg = 0; i < mask.size(); ++i) {
    mask[i] = !is_aux[i] && reqs[next_arg++] != GradReq::kNull;
  }
  return mask;
}

// Makes the arrays of SimpleBind, or finds those that it is to share.
class Allocator {
 public:
  explicit Allocator(const SimpleBindRequest& request) : request_(request) {
    if (request.shared_graph == nullptr) return;
    const BoundArrays& arrays = request.shared_graph->arrays();
    const Names states = request.shared_graph->symbol().ListAuxiliaryStates();
    for (size_t i = 0; i < states.size(); ++i) shared_[states[i]] = arrays.aux_states[i];
    const Names args = request.shared_graph->symbol().ListArguments();
    for (size_t i = 0; i < args.size(); ++i) {
      if (!request.shared_names.contains(args[i])) continue;
      shared_[args[i]] = arrays.args[i];
      if (arrays.grads[i]) shared_[GradientKey(args[i])] = arrays.grads[i];
    }
  }

  // The other graph's array, however that is stored, or else a new one.
  NDArray State(const std::string& key, const ArraySpec& spec, Context context) const {
    const auto found = shared_.find(key);
    if (found == shared_.end()) return Filled(spec, context, 0);
    const NDArray& array = found->second;
    Require(array.spec().As(spec.stype) == spec, "simple_bind: cannot share ", key, ", which is ",
            array.spec(), " in shared_exec and ", spec, " here");
    return array;
  }

  // The argument `name`, or its gradient.
  NDArray Argument(const std::string& name, const std::string& key, const ArraySpec& spec,
                   Context context) {
    if (request_.buffer == nullptr || spec.is_sparse() || request_.shared_names.contains(name)) {
      return State(key, spec, context);
    }
    if (const auto found = request_.buffer->find(key); found != request_.buffer->end()) {
      const NDArray& pooled = found->second;
      if (pooled.size() >= spec.shape.size() && pooled.dtype() == spec.dtype) {
        return pooled.Reshaped(spec.shape);
      }
    }
    return added_[key] = Filled(spec, context, 0);
  }

  const SharedBuffer& added() const { return added_; }

 private:
  const SimpleBindRequest& request_;
  std::map<std::string, NDArray> shared_;
  SharedBuffer added_;
};

NDArray WithShape(const NDArray& array, const Shape& shape, const std::string& name,
                  const ReshapeRequest& request) {
  if (!array || !shape.known() || shape == array.shape()) return array;
  const std::string change =
      Text("the shape of ", name, " would change from ", array.shape(), " to ", shape);
  Require(request.partial_shaping || request.shapes.contains(name), change,
          "; name it, or pass partial_shaping=True");
  const bool fits = shape.size() <= array.size();
  if (fits && !array.is_sparse()) return array.Reshaped(shape);
  Require(fits || request.allow_up_sizing, change,
          ", which needs a new array; pass allow_up_sizing=True");
  return Filled({shape, array.dtype(), array.stype()}, array.context(), 0);
}

}  // namespace

std::vector<StorageType> InputStorage(const Symbol& symbol, const ByInput<StorageType>& given) {
  std::vector<StorageType> stypes;
  for (const Node* node : TopologicalOrder(symbol.outputs())) {
    if (!node->is_variable()) continue;
    const auto found = given.find(node->name);
    const StorageType stype = found == given.end() ? DeclaredStorage(*node) : found->second;
    stypes.push_back(stype == StorageType::kUnknown ? StorageType::kDense : stype);
  }
  return stypes;
}

SimplyBound SimpleBind(const Symbol& symbol, const SimpleBindRequest& request) {
  const Names names = symbol.ListInputs();
  const std::vector<bool> is_aux = symbol.AuxiliaryMask();
  const std::vector<bool> needs_grad = GradientMask(is_aux, request.grad_reqs);
  const std::vector<Context> contexts = PlaceEdges(symbol, request.devices).inputs;
  const Specs specs = InputSpecs(symbol, names, request);
  const std::vector<StorageType> grad_stypes =
      std::ranges::any_of(needs_grad, std::identity())
          ? InferGradientStorage(symbol.outputs(), specs, needs_grad)
          : std::vector<StorageType>();

  Allocator allocator(request);
  BoundArrays arrays;
  arrays.grad_reqs = request.grad_reqs;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string& name = names[i];
    if (is_aux[i]) {
      arrays.aux_states.push_back(allocator.State(name, specs[i], contexts[i]));
      continue;
    }
    arrays.args.push_back(allocator.Argument(name, name, specs[i], contexts[i]));
    arrays.grads.push_back(
        needs_grad[i]
            ? allocator.Argument(name, GradientKey(name), specs[i].As(grad_stypes[i]), contexts[i])
            : NDArray());
  }
  return {BoundGraph(symbol, request.devices, std::move(arrays)), allocator.added()};
}

BoundGraph Reshape(const BoundGraph& graph, const ReshapeRequest& request) {
  const Symbol& symbol = graph.symbol();
  const Names names = symbol.ListInputs();
  if (const Names strangers = Strangers(request.shapes, names); !strangers.empty()) {
    Fail("there is no input '", strangers[0], "'; the symbol has ", Join(names));
  }
  const std::vector<Shape> shapes = InputShapes(symbol, names, request.shapes);
  const std::vector<bool> is_aux = symbol.AuxiliaryMask();
  BoundArrays arrays = graph.arrays();
  for (size_t i = 0, next_arg = 0; i < names.size(); ++i) {
    const auto change = [&](NDArray& array) {
      array = WithShape(array, shapes[i], names[i], request);
    };
    if (is_aux[i]) {
      change(arrays.aux_states[i - next_arg]);
    } else {
      change(arrays.args[next_arg]);
      change(arrays.grads[next_arg++]);
    }
  }
  return graph.Rebound(request.devices, std::move(arrays));
}

}  // namespace mxnet

// Binding a graph to arrays that are made, or found, for it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "executor/bound_graph.h"

namespace mxnet {

template <class Value>
using ByInput = std::map<std::string, Value>;

// Arrays that several bound graphs take views of, so that they need only as much memory as the
// largest. An argument is under its name, and its gradient under "grad of NAME".
using SharedBuffer = std::map<std::string, NDArray>;

struct SimpleBindRequest {
  Devices devices;
  std::vector<GradReq> grad_reqs;  // For each argument.
  // Names that the symbol lacks are allowed: callers give a label's shape to graphs without one.
  ByInput<Shape> shapes = {};
  ByInput<DType> dtypes = {};  // Any that inference leaves open is float32.
  ByInput<StorageType> stypes = {};

  // It gives its auxiliary states, and the arguments in `shared_names` with their gradients.
  const BoundGraph* shared_graph = nullptr;
  std::set<std::string> shared_names = {};
  // Serves the other dense arguments and gradients.
  const SharedBuffer* buffer = nullptr;
};

struct SimplyBound {
  BoundGraph graph;
  SharedBuffer added;  // What the buffer lacked, or held too small. The caller puts these in it.
};

// Arrays that are not shared are zeros. The graph decides how gradients are stored.
SimplyBound SimpleBind(const Symbol& symbol, const SimpleBindRequest& request);

// The storage type of each input: as given, or else as its variable declares, or else dense.
std::vector<StorageType> InputStorage(const Symbol& symbol, const ByInput<StorageType>& given);

struct ReshapeRequest {
  Devices devices;
  ByInput<Shape> shapes;
  bool partial_shaping = false;  // Whether an array that is not named may change its shape.
  bool allow_up_sizing = false;  // Whether a new array may take the place of one that is too small.
};

// The graph on arrays of other shapes, which share memory with the present ones where they fit.
// A sparse array that changes its shape is always a new one, and stores nothing.
BoundGraph Reshape(const BoundGraph& graph, const ReshapeRequest& request);

}  // namespace mxnet

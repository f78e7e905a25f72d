#include "bindings.h"

NB_MODULE(_core, module) {
  using namespace mxnet::python;  // NOLINT(google-build-using-namespace)
  // Arrays in module globals and daemon threads rightly outlive the interpreter.
  nb::set_leak_warnings(false);
  BindRuntime(module);
  BindGpu(module);
  BindProfiler(module);
  BindStreamsAndFolders(module);
  BindArray(module);
  BindBorrowedArrays(module);
  BindRecords(module);
  BindOperators(module);
  BindArithmetic(module);
  BindImages(module);
  BindAutograd(module);
  BindRegions(module);
  BindSymbol(module);
  BindMixedPrecision(module);
  BindStore(module);
  BindCollectives(module);
  BindHandles(module);
  BindExecutor(module);
  BindIterators(module);
  ConnectCustomOperators();
}

// `_core.collectives`: what `mxnet.distributed` wraps.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "base/plugin.h"
#include "bindings.h"
#include "distributed/collectives.h"
#include "distributed/job.h"

namespace mxnet::python {

void BindCollectives(nb::module_& parent) {
  namespace job = distributed;
  using Names = const std::vector<std::string>&;
  nb::module_ module = parent.def_submodule("collectives");

  nb::enum_<job::Reduction>(module, "Reduction")
      .value("sum", job::Reduction::kSum)
      .value("max", job::Reduction::kMax)
      .value("min", job::Reduction::kMin);

  module.def("has_peers", job::HasPeers);
  module.def("load_mpi", [] { Load(kMpiPlugin); });
  module.def("leave_soon", job::LeaveSoon);
  module.def("world", [] {
    const job::World world = job::ThisWorld();
    return std::tuple(world.rank, world.size, world.local_rank, world.local_size);
  });
  module.def("all_reduce",
             [](nb::handle sources, nb::handle targets, job::Reduction reduction, Names names) {
               const NDArrays arrays = ToArrays(sources, "an array");
               job::AllReduce(arrays, ToArrays(targets, "out"), reduction, names);
             });
  module.def("broadcast", [](nb::handle arrays, int root, Names names) {
    job::Broadcast(ToArrays(arrays, "an array"), root, names);
  });
  module.def("all_gather_each", [](nb::handle array) {
    return ToPython(job::AllGatherEach(ToArray(array, "the array")));
  });
  module.def("reduce_scatter", [](nb::handle sources, nb::handle shard, Names names) {
    job::ReduceScatter(ToArrays(sources, "an array"), ToArray(shard, "the shard"), names);
  });
  module.def("all_gather", [](nb::handle shard, nb::handle targets, Names names) {
    job::AllGather(ToArray(shard, "the shard"), ToArrays(targets, "out"), names);
  });
  module.def("all_gather_bytes", [](const nb::bytes& own, std::string action) {
    nb::list all;
    for (const auto& text : job::AllGatherTexts({own.c_str(), own.size()}, std::move(action))) {
      all.append(nb::bytes(text.data(), text.size()));
    }
    return all;
  });
  module.def("barrier", job::Barrier);
}

}  // namespace mxnet::python

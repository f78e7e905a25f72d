#include "mxnet/c_api/runtime.h"

#include "base/cpu_budget.h"
#include "base/features.h"
#include "base/gpu.h"
#include "c_api/arguments.h"
#include "c_api/results.h"
#include "engine/engine.h"
#include "storage/random.h"

using namespace mxnet;
using namespace mxnet::c_api;

namespace {

gpu::MemoryInfo MemoryOf(int device) {
  const Context context = ContextOf(static_cast<int>(DeviceType::kGpu), device);
  return gpu::TheDriver().Memory(context.id);
}

}  // namespace

int MXGetVersion(int* out) {
  return Guard([&] {
    MXNET_NOT_NULL(out);
    *out = 10901;
  });
}

int MXLibInfoFeatures(const LibFeature** libFeature, size_t* size) {
  return Guard([&] {
    MXNET_NOT_NULL(libFeature, size);
    static const auto& features = *[] {
      auto* list = new std::vector<LibFeature>;
      // The names are literals, and so end in a null character.
      for (const auto& [name, is_on] : BuildFeatures()) list->push_back({name.begin(), is_on});
      return list;
    }();
    *libFeature = features.data();
    *size = features.size();
  });
}

int MXRandomSeed(int seed) {
  return Guard([&] { SeedRandom(seed, std::nullopt); });
}

int MXRandomSeedContext(int seed, int dev_type, int dev_id) {
  return Guard([&] { SeedRandom(seed, Context::FromCodes(dev_type, dev_id)); });
}

int MXNotifyShutdown() {
  return Guard([] { engine::Engine::Get().Drain(); });
}

int MXSetNumOMPThreads(int thread_num) {
  return Guard([&] {
    RequireArgument(thread_num > 0, "thread_num is ", thread_num, "; expected 1 or more");
    SetThreadsPerOperation(thread_num);
  });
}

int MXEngineSetBulkSize(int bulk_size, int* prev_bulk_size) {
  return Guard([&] {
    MXNET_NOT_NULL(prev_bulk_size);
    thread_local int hint = 0;
    *prev_bulk_size = std::exchange(hint, bulk_size);
  });
}

int MXSetIsNumpyShape(int is_np_shape, int* prev) {
  return Guard([&] {
    MXNET_NOT_NULL(prev);
    RequireArgument(is_np_shape >= 0 && is_np_shape <= 2, "is_np_shape is ", is_np_shape,
                    "; expected 0, 1 or 2");
    *prev = static_cast<int>(CurrentShapeMode());
    SetShapeMode(static_cast<ShapeMode>(is_np_shape));
  });
}

int MXIsNumpyShape(int* curr) {
  return Guard([&] {
    MXNET_NOT_NULL(curr);
    *curr = static_cast<int>(CurrentShapeMode());
  });
}

int MXGetGPUCount(int* out) {
  return Guard([&] {
    MXNET_NOT_NULL(out);
    *out = NumGpus();
  });
}

int MXGetGPUMemoryInformation(int dev, int* free_mem, int* total_mem) {
  return Guard([&] {
    MXNET_NOT_NULL(free_mem, total_mem);
    const gpu::MemoryInfo memory = MemoryOf(dev);
    *total_mem = Narrowed<int>(memory.total);
    *free_mem = Narrowed<int>(memory.free);
  });
}

int MXGetGPUMemoryInformation64(int dev, uint64_t* free_mem, uint64_t* total_mem) {
  return Guard([&] {
    MXNET_NOT_NULL(free_mem, total_mem);
    const gpu::MemoryInfo memory = MemoryOf(dev);
    *free_mem = memory.free;
    *total_mem = memory.total;
  });
}

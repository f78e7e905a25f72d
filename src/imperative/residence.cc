#include "imperative/residence.h"

#include "engine/engine.h"
#include "engine/failures.h"
#include "kernel/packed_weights.h"
#include "ndarray/transfer.h"

namespace mxnet {
namespace {

// Overwriting carries no failure from one operation to the next.
engine::Dependencies Overwritten(std::span<const NDArray> arrays, const NDArray& turn) {
  engine::Dependencies dependencies = {{turn.AsRead().var, engine::Access::kOverwrite}};
  for (const NDArray& array : arrays) {
    Require(!array.is_sparse() && array.AsWritten().access == engine::Access::kOverwrite,
            "only a whole dense array can give up its memory; got a sparse one or a view");
    dependencies.push_back(array.AsWritten());
  }
  return dependencies;
}

}  // namespace

void Vacate(std::span<const NDArray> arrays, std::string reason, const NDArray& turn) {
  const auto body = [arrays = Detached(arrays), reason = std::move(reason)] {
    for (const NDArray& array : arrays) {
      DropPackedCopies(array.chunk());
      static_cast<Chunk*>(array.AsWritten().var)->Discard();
    }
    throw engine::Withdrawal(reason);
  };
  engine::Engine::Get().Push(body, Overwritten(arrays, turn), {});
}

void AwaitTurn(std::span<const NDArray> arrays, const NDArray& turn) {
  engine::Engine::Get().Push([] {}, Overwritten(arrays, turn), {});
}

void HoldBack(std::span<const NDArray> arrays, std::span<const NDArray> awaited) {
  engine::Dependencies dependencies;
  engine::Cost cost;
  for (const NDArray& array : arrays) {
    if (!array) continue;
    dependencies.push_back(array.AsUpdated());
    cost.stream = gpu::ComputeStreamOf(array.context());
  }
  for (const NDArray& array : awaited) {
    if (array) dependencies.push_back(array.AsRead());
  }
  engine::Engine::Get().Push([] {}, std::move(dependencies), cost);
}

}  // namespace mxnet

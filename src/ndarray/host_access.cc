// How the host's own code reads and writes arrays, in their turn among operations.
#include <cstring>

#include "engine/engine.h"
#include "engine/gpu_order.h"
#include "ndarray/transfer.h"

namespace mxnet {
namespace {

void RunNow(FunctionRef<void()> body, const engine::Dependency& access, gpu::Stream* stream) {
  const engine::Dependencies dependencies = {access};
  gpu::AwaitTurn(dependencies, stream);
  engine::Engine::Get().RunAndWait([&] { gpu::RunInOrder(body, dependencies, stream); },
                                   dependencies);
}

// Gives `reader` the array, or a copy of it, in the host's memory.
void ReadOnHost(const NDArray& array, FunctionRef<void(const NDArray&)> reader) {
  // The long wait comes first, outside the engine, where it holds up no other thread.
  if (array.chunk().gpu_uses() != nullptr) array.WaitToRead();
  if (array.context().type != DeviceType::kGpu) {
    RunNow([&] { reader(array); }, array.AsRead(), nullptr);
    return;
  }
  const NDArray copy = Temporary(array.spec(), Context());
  gpu::Stream& stream = gpu::StreamForTransfer(array, copy);
  gpu::Await({stream.Now()});  // The copy comes after all that the stream has yet to do.
  RunNow([&] { gpu::Transfer(array, copy); }, array.AsRead(), &stream);
  reader(copy);
}

void WaitForTurn(const NDArray& array, bool writes) {
  gpu::Points conflicts;
  const auto find_conflicts = [&] {
    if (const gpu::Uses* uses = array.chunk().gpu_uses()) conflicts = uses->Conflicts(writes);
  };
  engine::Engine::Get().RunAndWait(find_conflicts, {writes ? array.AsUpdated() : array.AsRead()});
  gpu::Await(conflicts);
}

}  // namespace

void NDArray::WaitToRead() const { WaitForTurn(*this, /*writes=*/false); }

void NDArray::WaitToWrite() const { WaitForTurn(*this, /*writes=*/true); }

void* NDArray::Expose() const {
  RequireDense();
  WaitToWrite();
  chunk_->StopTrackingWriters();
  return tensor().address;
}

void NDArray::Read(FunctionRef<void(const Tensor&)> reader) const {
  ReadOnHost(*this, [&](const NDArray& values) { reader(values.tensor()); });
}

void NDArray::ReadParts(FunctionRef<void(const SparseParts&)> reader) const {
  ReadOnHost(*this, [&](const NDArray& values) { reader(values.parts()); });
}

void NDArray::Write(FunctionRef<void(const Tensor&)> writer) const {
  if (context().type != DeviceType::kGpu) {
    RunNow([&] { writer(tensor()); }, AsWritten(), nullptr);
    return;
  }
  RequireDense();
  const NDArray values = Temporary(spec_, Context());
  writer(values.tensor());
  RunNow([&] { gpu::Transfer(values, *this); }, AsWritten(),
         &gpu::StreamForTransfer(values, *this));
}

NDArray NDArray::CopyOfPart(NDArray SparseParts::* part) const {
  gpu::Stream* const stream = gpu::ComputeStreamOf(context());
  NDArray copy;
  const auto make_copy = [&] {
    const NDArray source = parts().*part;
    Require(static_cast<bool>(source), "a ", stype(), " array has no such part");
    copy = NDArray(source.spec(), context());
    if (stream != nullptr) {
      gpu::Copy(source.tensor().address, copy.tensor().address, copy.bytes());
      copy.chunk().gpu_uses()->Note(stream->Now(), /*writes=*/true);
    } else {
      std::memcpy(copy.tensor().address, source.tensor().address, copy.bytes());
    }
  };
  RunNow(make_copy, AsRead(), stream);
  return copy;
}

}  // namespace mxnet

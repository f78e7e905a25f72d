#include "distributed/rounds.h"

#include <algorithm>
#include <map>

#include "distributed/job.h"
#include "distributed/link.h"
#include "kernel/cpu/convert.h"
#include "kernel/on_device.h"
#include "ndarray/sparse.h"

namespace mxnet::distributed::rounds {
namespace {

using Begin = CollectiveCall::Begin;

// From here on, a message of its own costs an array less than packing it with others would.
constexpr int64_t kAloneBytes = 1 << 17;

// Where the round's arrays are.
NDArray Vector(int64_t size, DType dtype) {
  const gpu::Stream* const stream = gpu::Stream::Current();
  return Temporary({{size}, dtype},
                   stream != nullptr ? Context{DeviceType::kGpu, stream->device()} : Context());
}

NDArray Slice(const NDArray& vector, int64_t begin, int64_t size) {
  return vector.Part(begin * ElementSize(vector.dtype()), {{size}, vector.dtype()});
}

int64_t TotalSize(Arrays arrays) {
  int64_t size = 0;
  for (const NDArray& array : arrays) size += array.size();
  return size;
}

// End to end, and then zeros up to `size`.
NDArray Packed(Arrays arrays, int64_t size, DType dtype) {
  NDArray packed = Vector(size, dtype);
  int64_t begin = 0;
  for (const NDArray& array : arrays) {
    OnDevice<cpu::Copy>(array.tensor(), Slice(packed, begin, array.size()).tensor());
    begin += array.size();
  }
  OnDevice<cpu::Fill>(Slice(packed, begin, size - begin).tensor(), Scalar());
  return packed;
}

void Unpack(const NDArray& packed, Arrays arrays) {
  int64_t begin = 0;
  for (const NDArray& array : arrays) {
    OnDevice<cpu::Copy>(Slice(packed, begin, array.size()).tensor(), array.tensor());
    begin += array.size();
  }
}

// What a dtype is reduced in.
DType WireType(DType dtype) { return dtype == DType::kBool ? DType::kInt32 : ComputeDType(dtype); }

// The round is given its own handles to the arrays.
template <class Body>
void PushRound(const CollectiveCall& call, Arrays read, Arrays written, Body body) {
  engine::Dependencies dependencies;
  engine::Cost cost;
  if (const Context context = read[0].context(); context.type == DeviceType::kGpu) {
    cost.stream = &gpu::Stream::Of(context.id, gpu::Stream::Role::kCollective);
  }
  for (const NDArray& array : read) {
    dependencies.push_back(array.AsRead());
    cost.bytes += array.footprint();
  }
  for (const NDArray& array : written) {
    if (array) dependencies.push_back(array.AsWritten());
  }
  NDArrays outputs;
  for (const NDArray& array : written) outputs.push_back(array ? array.Detached() : array);
  auto round = [inputs = Detached(read), outputs = std::move(outputs), body](Begin begin) {
    // Arrays take their memory on first use, and that may fail.
    for (const NDArray& array : outputs) {
      if (array && !array.is_sparse()) array.tensor();
    }
    body(begin, inputs, outputs);
  };
  call.Push(std::move(round), std::move(dependencies), cost);
}

// Arrays that travel in one message.
struct Parcel {
  NDArrays sources;
  NDArrays targets;
  NDArray packed = {};
};

// No target is written until `begin` has returned, so a call that fails changes nothing.
template <class Move>
void MoveInParcels(Begin begin, Arrays sources, Arrays targets, DType (*wire_type)(DType),
                   const Move& move) {
  std::map<DType, Parcel> parcels;
  std::vector<size_t> alone;
  for (size_t i = 0; i < targets.size(); ++i) {
    const DType wire = wire_type(targets[i].dtype());
    if (targets[i].bytes() >= kAloneBytes && wire == targets[i].dtype()) {
      alone.push_back(i);
      continue;
    }
    parcels[wire].sources.push_back(sources[i]);
    parcels[wire].targets.push_back(targets[i]);
  }
  for (auto& [wire, parcel] : parcels) {
    parcel.packed = Packed(parcel.sources, TotalSize(parcel.targets), wire);
  }
  const Link link(begin);
  link.Together([&] {
    for (const size_t i : alone) move(link, sources[i].tensor(), targets[i].tensor());
    for (const auto& [wire, parcel] : parcels)
      move(link, parcel.packed.tensor(), parcel.packed.tensor());
  });
  for (const auto& [wire, parcel] : parcels) Unpack(parcel.packed, parcel.targets);
}

void BroadcastArray(Transport& transport, const NDArray& array, int root) {
  if (array) transport.Broadcast(array.tensor().address, array.bytes(), root);
}

SparseParts CopyOf(const SparseParts& parts) {
  SparseParts copy = parts.WithNewValues(parts.values.dtype());
  OnDevice<cpu::Copy>(parts.values.tensor(), copy.values.tensor());
  return copy;
}

}  // namespace

void AllReduce(const CollectiveCall& call, Arrays sources, Arrays targets, Reduction reduction) {
  PushRound(call, sources, targets, [reduction](Begin begin, Arrays inputs, Arrays outputs) {
    MoveInParcels(begin, inputs, outputs, WireType,
                  [&](const Link& link, const Tensor& source, const Tensor& target) {
                    link.AllReduce(source, target, reduction);
                  });
  });
}

// Read on every rank, so that a failed call leaves them usable.
void Broadcast(const CollectiveCall& call, Arrays arrays, int root) {
  PushRound(call, arrays, arrays, [root](Begin begin, Arrays inputs, Arrays outputs) {
    const auto same = [](DType dtype) { return dtype; };
    MoveInParcels(begin, inputs, outputs, same,
                  [&](const Link& link, const Tensor& /*same*/, const Tensor& data) {
                    link.Broadcast(data, root);
                  });
  });
}

void ReduceScatter(const CollectiveCall& call, Arrays sources, const NDArray& shard) {
  PushRound(call, sources, {&shard, 1}, [](Begin begin, Arrays inputs, Arrays outputs) {
    const NDArray& own = outputs[0];
    const DType wire = WireType(own.dtype());
    const NDArray whole = Packed(inputs, own.size() * ThisWorld().size, wire);
    const Tensor padded = whole.tensor();
    const NDArray sum = wire == own.dtype() ? own : Vector(own.size(), wire);
    const Tensor part = sum.tensor();
    Link(begin).ReduceScatter(padded, part);
    OnDevice<cpu::Copy>(part, own.tensor());
  });
}

void AllGather(const CollectiveCall& call, const NDArray& shard, Arrays targets) {
  PushRound(call, {&shard, 1}, targets, [](Begin begin, Arrays inputs, Arrays outputs) {
    const NDArray& own = inputs[0];
    const World world = ThisWorld();
    const bool are_alike = !outputs.empty() && std::ranges::all_of(outputs, [&](auto& array) {
      return array.dtype() == outputs[0].dtype();
    });
    const NDArray whole = Vector(own.size() * world.size, (are_alike ? outputs[0] : own).dtype());
    const NDArray part = Slice(whole, own.size() * world.rank, own.size());
    OnDevice<cpu::Copy>(own.tensor(), part.tensor());
    Link(begin).AllGather(whole.tensor());
    Unpack(whole, outputs);
  });
}

void ShareSparse(const CollectiveCall& call, const NDArray& array, Arrays copies) {
  PushRound(call, {&array, 1}, copies, [](Begin begin, Arrays inputs, Arrays outputs) {
    const World world = ThisWorld();
    const SparseParts own = CopyOf(inputs[0].parts());
    std::vector<int64_t> counts(world.size);
    counts[world.rank] = own.count();
    Transport& transport = begin();
    transport.Meet(counts);
    for (int rank = 0; rank < world.size; ++rank) {
      if (!outputs[rank]) continue;
      const SparseParts parts = rank == world.rank ? own : MakeParts(outputs[rank], counts[rank]);
      for (const NDArray& part : {parts.values, parts.indices, parts.indptr}) {
        BroadcastArray(transport, part, rank);
      }
      outputs[rank].Store(parts);
    }
  });
}

}  // namespace mxnet::distributed::rounds

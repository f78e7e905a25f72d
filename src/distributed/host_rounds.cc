#include "distributed/host_rounds.h"

#include <algorithm>
#include <map>

#include "distributed/job.h"
#include "kernel/cpu/convert.h"
#include "ndarray/sparse.h"

namespace mxnet::distributed::host {
namespace {

using Begin = CollectiveCall::Begin;

// From here on, a message of its own costs an array less than packing it with others would.
constexpr int64_t kAloneBytes = 1 << 17;

NDArray Vector(int64_t size, DType dtype) { return Temporary({{size}, dtype}, {}); }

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
    cpu::Copy(array.tensor(), Slice(packed, begin, array.size()).tensor());
    begin += array.size();
  }
  cpu::Fill(Slice(packed, begin, size - begin).tensor(), Scalar());
  return packed;
}

void Unpack(const NDArray& packed, Arrays arrays) {
  int64_t begin = 0;
  for (const NDArray& array : arrays) {
    cpu::Copy(Slice(packed, begin, array.size()).tensor(), array.tensor());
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
    if (!sources.empty()) parcels[wire].sources.push_back(sources[i]);
    parcels[wire].targets.push_back(targets[i]);
  }
  for (auto& [wire, parcel] : parcels) {
    parcel.packed = Packed(parcel.sources, TotalSize(parcel.targets), wire);
  }
  Transport& transport = begin();
  for (const size_t i : alone) {
    if (!sources.empty()) cpu::Copy(sources[i].tensor(), targets[i].tensor());
    move(transport, targets[i]);
  }
  for (const auto& [wire, parcel] : parcels) {
    move(transport, parcel.packed);
    Unpack(parcel.packed, parcel.targets);
  }
}

void BroadcastArray(Transport& transport, const NDArray& array, int root) {
  if (array) transport.Broadcast(array.tensor().address, array.bytes(), root);
}

SparseParts CopyOf(const SparseParts& parts) {
  SparseParts copy = parts.WithNewValues(parts.values.dtype());
  cpu::Copy(parts.values.tensor(), copy.values.tensor());
  return copy;
}

}  // namespace

void AllReduce(const CollectiveCall& call, Arrays sources, Arrays targets, Reduction reduction) {
  PushRound(call, sources, targets, [reduction](Begin begin, Arrays inputs, Arrays outputs) {
    MoveInParcels(begin, inputs, outputs, WireType, [&](Transport& transport, const NDArray& data) {
      transport.AllReduce(data.tensor(), reduction);
    });
  });
}

// Read on every rank, so that a failed call leaves them usable.
void Broadcast(const CollectiveCall& call, Arrays arrays, int root) {
  PushRound(call, arrays, arrays, [root](Begin begin, Arrays inputs, Arrays outputs) {
    const auto same = [](DType dtype) { return dtype; };
    MoveInParcels(begin, inputs, outputs, same, [&](Transport& transport, const NDArray& data) {
      BroadcastArray(transport, data, root);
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
    begin().ReduceScatter(padded, part);
    cpu::Copy(part, own.tensor());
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
    cpu::Copy(own.tensor(), part.tensor());
    const std::vector<int64_t> sizes(world.size, part.bytes());
    begin().AllGather(static_cast<std::byte*>(whole.tensor().address), sizes);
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

}  // namespace mxnet::distributed::host

#include "kvstore/sync_store.h"

#include <algorithm>
#include <utility>

#include "distributed/job.h"
#include "distributed/rounds.h"
#include "imperative/invoke.h"
#include "kvstore/arrays.h"
#include "kvstore/local_store.h"

namespace mxnet::kvstore {
namespace {

using distributed::CollectiveCall;
using distributed::Intent;
using Names = std::vector<std::string>;

// Waits, and throws on every rank unless all have this intent.
void RequireAgreement(Intent intent) {
  CollectiveCall(std::move(intent)).PushAndWait([](CollectiveCall::Begin begin) { begin(); });
}

// The sums that travel in one collective.
struct Shipment {
  std::vector<Summation*> sums;
  NDArrays parts;  // This rank's, each summed over its devices.
  Names names;
};

void Exchange(const Shipment& shipment) {
  NDArrays totals;
  for (size_t i = 0; i < shipment.sums.size(); ++i) {
    Summation& sum = *shipment.sums[i];
    const NDArray& part = shipment.parts[i];
    if (sum.terms.size() > 1 && part.context() == sum.home) {
      sum.result = part;
    } else if (!sum.result || sum.result.spec() != part.spec()) {
      sum.result = NDArray(part.spec(), sum.home);
    }
    totals.push_back(sum.result);
  }
  distributed::AllReduce(shipment.parts, totals, distributed::Reduction::kSum, shipment.names);
}

// Codes cannot be added on the way, so each rank gets those of all.
void ExchangeCompressed(const Shipment& shipment, Compressor& compressor) {
  const Specs specs = SpecsOf(shipment.parts);
  int64_t length = 0;
  for (const ArraySpec& spec : specs) length += Compressor::WordsFor(spec);
  const Context home = shipment.sums[0]->home;
  const NDArray own({{length}, DType::kInt32}, home);
  int64_t end = 0;
  for (size_t i = 0; i < specs.size(); ++i) {
    const int64_t begin = std::exchange(end, end + Compressor::WordsFor(specs[i]));
    compressor.Compress(*shipment.sums[i]->key, 0, shipment.parts[i], own.Rows(begin, end));
  }
  const NDArray all({{distributed::ThisWorld().size, length}, DType::kInt32}, home);
  const CollectiveCall call(
      Intent(Text("a push in 2 bits, threshold ", compressor.threshold()), specs, shipment.names));
  distributed::rounds::AllGather(call, own, {&all, 1});
  const NDArrays totals = compressor.Expand(all, specs);
  for (size_t i = 0; i < totals.size(); ++i) {
    shipment.sums[i]->result = InContext(totals[i], shipment.sums[i]->home);
  }
}

class SyncStore final : public LocalStore {
 public:
  using LocalStore::LocalStore;

  int num_workers() const override { return distributed::ThisWorld().size; }
  int rank() const override { return distributed::ThisWorld().rank; }
  void Barrier() override { distributed::Barrier(); }

 private:
  bool CanCompress() const override { return true; }

  void ShareFirstValues(Groups values, std::span<const NDArray> copies) override {
    if (values.empty()) return;
    Names names;
    for (const Group& group : values) names.push_back(Text("key ", group.key));
    RequireAgreement(Intent("a store's init", SpecsOf(copies), names));
    distributed::Broadcast(copies, 0, names);
  }

  void Sum(std::span<Summation> sums, Compressor* compressor, bool is_for_updater) override {
    std::vector<Summation*> order;
    for (Summation& sum : sums) order.push_back(&sum);
    std::ranges::sort(order, std::greater(), &Summation::position);
    // Ranks of which only some have an updater would drift apart, unseen.
    const std::string_view purpose = is_for_updater ? "an update of key " : "key ";
    Shipment exact;
    Shipment compressed;
    for (Summation* sum : order) {
      NDArray part = SumOf(sum->terms);
      Shipment& shipment =
          compressor != nullptr && Compressor::Takes(part.spec()) ? compressed : exact;
      shipment.sums.push_back(sum);
      shipment.parts.push_back(std::move(part));
      shipment.names.push_back(Text(purpose, *sum->key));
    }
    if (!compressed.sums.empty()) ExchangeCompressed(compressed, *compressor);
    if (!exact.sums.empty()) Exchange(exact);
  }
};

}  // namespace

std::unique_ptr<Store> MakeSyncStore(std::string type) {
  return std::make_unique<SyncStore>(std::move(type));
}

}  // namespace mxnet::kvstore

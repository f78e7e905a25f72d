// Looking up and updating table-batched embeddings. Each launch serves all the tables.
#include <algorithm>
#include <vector>

#include "kernel/cpu/embedding/ensemble.h"
#include "kernel/cpu/embedding/lookup.h"
#include "kernel/cpu/embedding/update.h"
#include "kernel/cuda/device/table_lookup.cuh"
#include "kernel/cuda/device/table_update.cuh"
#include "kernel/cuda/embedding/table_teams.h"
#include "kernel/cuda/jit/for_each.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/segment_sums.h"
#include "kernel/cuda/sparse/indices.h"
#include "kernel/cuda/sparse/units.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

namespace tables = cpu::embedding;

// A batch whose features are described on the device.
struct UploadedBatch {
  UploadedBatch(const tables::Batch& batch, std::span<float* const> sums,
                std::span<const int64_t> is_wanted)
      : widest(std::ranges::max(batch.tables, {}, &tables::Table::dim).dim) {
    const int bits = BitsOf(batch.format);
    std::vector<int64_t> first_rows;
    for (const tables::Table& table : batch.tables) {
      first_rows.push_back(all_rows);
      all_rows += table.rows;
    }
    std::vector<TableFeature> list;
    for (const auto [number, column] : batch.features) {
      const tables::Table& table = batch.tables[number];
      list.push_back({.data = reinterpret_cast<uint8_t*>(table.data),
                      .rows = table.rows,
                      .dim = table.dim,
                      .row_bytes = table.row_bytes,
                      .column = column,
                      .table = number,
                      .first_row = first_rows[number],
                      .sums = sums.empty() ? nullptr : sums[number],
                      .is_aligned = table.dim % 4 == 0 &&
                                    reinterpret_cast<uintptr_t>(table.data) % (bits / 2) == 0,
                      .is_wanted = is_wanted.empty() || is_wanted[list.size()] != 0});
    }
    features = Uploaded(list);
    on_device = {.features = features.data<TableFeature>(),
                 .bits = bits,
                 .pools = batch.pooling != tables::PoolingMode::kNone,
                 .averages = batch.pooling == tables::PoolingMode::kMean,
                 .samples = batch.samples,
                 .num_bags = batch.num_bags(),
                 .width = batch.width,
                 .rows = batch.rows.data(),
                 .num_rows = std::ssize(batch.rows),
                 .starts = batch.starts.data(),
                 .sample_weights = batch.sample_weights,
                 .team_bits = TeamBitsFor(widest)};
  }

  int64_t widest;
  int64_t all_rows = 0;
  storage::Buffer features;
  TableBatch on_device = {};
};

void Lookup(const tables::Batch& on_host, float* output) {
  const UploadedBatch uploaded(on_host, {}, {});
  const TableBatch& batch = uploaded.on_device;
  const int64_t num_tiles = batch.pools ? batch.num_rows / kBagTile : 0;
  const storage::Buffer tiles = Workspace<float>(num_tiles * uploaded.widest);
  const auto pool = [&](int64_t teams, bool pools_tiles) {
    ForEach(teams << batch.team_bits,
            PoolRows{batch, pools_tiles, tiles.data<float>(), uploaded.widest, output},
            Instance("BitsOfValue", batch.bits));
  };
  pool(num_tiles, true);
  pool(batch.pools ? batch.num_bags : batch.num_rows, false);
}

void SampleWeightGradient(const tables::Batch& on_host, std::span<const int64_t> is_wanted,
                          const float* output_grad, float* weight_grad) {
  const UploadedBatch uploaded(on_host, {}, is_wanted);
  const TableBatch& batch = uploaded.on_device;
  ForEach(ThreadsOfTeams(batch.num_rows, batch.team_bits),
          ProjectRows{batch, output_grad, weight_grad});
}

void Update(const tables::Batch& on_host, const tables::UpdateRule& rule, const float* output_grad,
            Scratch /*scratch*/) {
  const UploadedBatch uploaded(on_host, rule.sums, {});
  const TableBatch& batch = uploaded.on_device;
  const int64_t count = batch.num_rows;
  const NDArray keys = NewIndices(count);
  const NDArray bags = NewIndices(count);
  ForEach(count, FindKeys{batch, uploaded.all_rows, DataOf(keys), DataOf(bags)});
  const SortedKeys sorted = SortKeys({DataOf(keys), on_host.rows.size()}, uploaded.all_rows + 1);

  const NDArray places = NewIndices(count);
  const NDArray widths = NewIndices(count);
  const storage::Buffer factors = Workspace<float>(count);
  ForEach(count, ListContributions{batch, DataOf(sorted.order), DataOf(bags), DataOf(places),
                                   factors.data<float>(), DataOf(widths)});
  const Runs runs = RunsOf(sorted.keys);
  Segments gradients = {
      .terms = {output_grad, DataOf(places), factors.data(), 1, 1, DataOf(widths)},
      .num_terms = count,
      .width = uploaded.widest,
      .starts = DataOf(runs.starts),
      .count = runs.keys.size()};
  const storage::Buffer tiles = SumAllTiles(gradients, DType::kFloat32);
  const RandomStream random = rule.rounding.value_or(RandomStream());
  ForEach(ThreadsOfTeams(gradients.count, batch.team_bits),
          UpdateTableRows{.batch = batch,
                          .gradients = gradients,
                          .order = DataOf(sorted.order),
                          .bags = DataOf(bags),
                          .learning_rate = rule.learning_rate,
                          .epsilon = rule.epsilon,
                          .weight_decay = rule.weight_decay,
                          .decays_as_l2 = rule.decay_mode == tables::DecayMode::kL2,
                          .decays_apart = rule.decay_mode == tables::DecayMode::kDecouple,
                          .adapts = !rule.sums.empty(),
                          .max_norm = rule.max_norm,
                          .rounds_at_random = rule.rounding.has_value(),
                          .random_key = random.key,
                          .random_number = random.number},
          batch.bits == 16 ? DType::kFloat16 : DType::kFloat32);
}

void RunEnsembleStep(const tables::EnsembleStep& step, const Tensor& weights,
                     const Tensor& average) {
  if (!step.averages && !step.swaps) return;
  ForEach(weights.size(),
          AverageTable{weights.address, average.data<float>(), step.averages, step.keep, step.swaps,
                       step.clears},
          weights.dtype);
}

const Counterpart kLookup(tables::Lookup, Lookup);
const Counterpart kSampleWeightGradient(tables::SampleWeightGradient, SampleWeightGradient);
const Counterpart kUpdate(tables::Update, Update);
const Counterpart kRunEnsembleStep(tables::RunEnsembleStep, RunEnsembleStep);

}  // namespace
}  // namespace mxnet::cuda

#include "io/image/examples.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/cpu_budget.h"

namespace mxnet::io {
namespace {

// What a thread keeps from one image to the next.
struct Workspace {
  Record record;
  ImageDraft image;
};

// What became of one record.
struct Outcome {
  RecordPlace place;
  std::exception_ptr error;
  bool was_read = true;
};

// Threads take records in order, and each writes its record to the next free row.
struct Round {
  Batch& batch;
  int64_t first_row;
  std::mutex mutex;
  std::vector<Outcome> outcomes;
  bool is_over = false;
};

std::byte* RowOf(const NDArray& array, int64_t row) {
  return static_cast<std::byte*>(array.tensor().address) +
         (row * (array.bytes() / array.shape()[0]));
}

void MoveRow(Batch& batch, int64_t from, int64_t to) {
  for (const NDArray* array : {&batch.data, &batch.label}) {
    std::memcpy(RowOf(*array, to), RowOf(*array, from), array->bytes() / array->shape()[0]);
  }
  batch.index[to] = batch.index[from];
}

class ImageExamples final : public ExampleSource {
 public:
  explicit ImageExamples(ImagePipeline pipeline)
      : pipeline_(std::move(pipeline)),
        records_(*pipeline_.records),
        normalization_(pipeline_.normalization, pipeline_.shape, pipeline_.dtype) {
    const ImageShape& shape = pipeline_.shape;
    const int64_t labels = pipeline_.task->label_width();
    spec_ = {
        BatchOf(pipeline_.batch_size, {shape.channels, shape.height, shape.width}, pipeline_.dtype),
        BatchOf(pipeline_.batch_size, labels == 1 ? Dims{} : Dims{labels}, DType::kFloat32)};
    if (normalization_.lacks_mean_image()) MakeMeanImage();
    Rewind(0);
  }

  BatchSpec spec() const override { return spec_; }
  int64_t skipped() const override { return std::max(most_skipped_, records_.shard().skipped()); }

  void Rewind(int64_t pass) override {
    most_skipped_ = skipped();
    records_.Rewind(pass);
    pass_key_ = Dice({pipeline_.seed, ~static_cast<uint64_t>(pass)}).Bits();
    records_taken_ = 0;
    has_pass_ended_ = false;
  }

  // There is more than one round only to replace damaged records.
  int64_t Fill(Batch& batch, int64_t row) override {
    while (row < pipeline_.batch_size && !has_pass_ended_) {
      Round round = {batch, row};
      Run(round);
      row = Settle(round);
    }
    if (has_pass_ended_ && records_.shard().skipped() == 0) rest_ = image::Rest::kUnread;
    return row;
  }

 private:
  // Threads last for one round: none is left to spin beside the training, or to be lost in a fork.
  void Run(Round& round) {
    const int64_t rows = pipeline_.batch_size - round.first_row;
    const auto threads =
        static_cast<size_t>(std::min({pipeline_.threads, int64_t{CpuBudget()}, rows}));
    workspaces_.resize(std::max(workspaces_.size(), threads));
    round.outcomes.reserve(rows);  // So that no outcome moves while a thread writes to it.
    std::vector<std::jthread> helpers;
    for (size_t i = 1; i < threads; ++i) {
      try {
        helpers.emplace_back([this, &round, i] { Work(round, workspaces_[i]); });
      } catch (const std::system_error&) {
        break;  // The system has no more threads to give, and those at work take every record.
      }
    }
    Work(round, workspaces_[0]);
  }

  void Work(Round& round, Workspace& workspace) {
    while (true) {
      std::unique_lock lock(round.mutex);
      const int64_t row = round.first_row + std::ssize(round.outcomes);
      if (round.is_over || row == pipeline_.batch_size) return;
      try {
        has_pass_ended_ = round.is_over = !records_.Next(workspace.record);
      } catch (...) {
        round.outcomes.push_back({.error = std::current_exception(), .was_read = false});
        round.is_over = true;
      }
      if (round.is_over) return;
      Outcome& outcome = round.outcomes.emplace_back(Outcome{workspace.record.place});
      Dice dice({pass_key_, records_taken_++});
      lock.unlock();
      try {
        WriteRow(workspace, dice, round.batch, row);
      } catch (...) {
        outcome.error = std::current_exception();
      }
    }
  }

  void WriteRow(Workspace& workspace, Dice& dice, Batch& batch, int64_t row) const {
    const ImageRecord record = ParseImageRecord(workspace.record.bytes);
    const std::span labels(reinterpret_cast<float*>(RowOf(batch.label, row)),
                           pipeline_.task->label_width());
    workspace.image.Open(record.image, pipeline_.shape.channels, rest_);
    pipeline_.task->Prepare(workspace.image, records_.LabelsOf(record), dice, labels);
    WritePlanes(workspace.image.Pixels(), normalization_.Draw(dice), batch.data.dtype(),
                RowOf(batch.data, row));
    batch.index[row] = record.id;
  }

  // Deals with failures in the records' order, and closes the gaps. Returns the next free row.
  int64_t Settle(Round& round) {
    int64_t row = round.first_row;
    for (int64_t i = 0; i < std::ssize(round.outcomes); ++i) {
      const Outcome& outcome = round.outcomes[i];
      if (outcome.error) {
        Report(outcome);
        continue;
      }
      if (row != round.first_row + i) MoveRow(round.batch, round.first_row + i, row);
      ++row;
    }
    return row;
  }

  // Only damage may be skipped: a label or a size that does not suit the parameters is an error.
  void Report(const Outcome& outcome) {
    if (!outcome.was_read) std::rethrow_exception(outcome.error);
    try {
      std::rethrow_exception(outcome.error);
    } catch (const DamagedRecord& damage) {
      records_.shard().Reject(outcome.place, damage.what());
    } catch (const Error& error) {
      Fail(records_.shard().Describe(outcome.place), ": ", error.what());
    }
  }

  // As in MXNet, it is the mean of what the iterator would give without it.
  void MakeMeanImage() {
    Batch batch = {NDArray({spec_.data.shape, DType::kFloat32}, Context{}),
                   NDArray(spec_.label, Context{}), std::vector<uint64_t>(pipeline_.batch_size)};
    std::vector<double> sums(pipeline_.shape.size());
    int64_t count = 0;
    Rewind(0);
    while (const int64_t rows = Fill(batch, 0)) {
      const float* value = batch.data.tensor().data<float>();
      for (int64_t row = 0; row < rows; ++row) {
        for (double& sum : sums) sum += *value++;
      }
      count += rows;
    }
    Require(count > 0, "there are no images from which to make mean_img");
    for (double& sum : sums) sum /= static_cast<double>(count);
    normalization_.SetMeanImage({sums.begin(), sums.end()});
    if (pipeline_.is_verbose) {
      const std::string& path = pipeline_.normalization.mean_img;
      std::fputs(Text("Saved the mean of ", count, " images in ", path, "\n").c_str(), stderr);
    }
  }

  ImagePipeline pipeline_;
  ImageRecords& records_;
  Normalization normalization_;
  BatchSpec spec_;
  std::vector<Workspace> workspaces_;
  // Files are parsed to their ends until one whole pass has found them all sound.
  image::Rest rest_ = image::Rest::kChecked;
  int64_t most_skipped_ = 0;

  uint64_t pass_key_ = 0;
  uint64_t records_taken_ = 0;
  bool has_pass_ended_ = false;
};

}  // namespace

std::unique_ptr<ExampleSource> OpenImageExamples(ImagePipeline pipeline) {
  return std::make_unique<ImageExamples>(std::move(pipeline));
}

}  // namespace mxnet::io

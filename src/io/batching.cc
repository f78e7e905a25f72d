#include "io/batching.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"

namespace mxnet::io {
namespace {

// Copies the rows from `row` on. With no `from`, zeroes them. Leaves a sparse array alone.
void CopyRows(const NDArray& from, const NDArray& to, int64_t row) {
  const int64_t offset = to.bytes() / to.shape()[0] * row;
  if (offset == to.bytes()) return;
  std::byte* const target = static_cast<std::byte*>(to.tensor().address) + offset;
  if (from) {
    std::memcpy(target, static_cast<std::byte*>(from.tensor().address) + offset,
                to.bytes() - offset);
  } else {
    std::memset(target, 0, to.bytes() - offset);
  }
}

void CopyRows(const Batch& from, Batch& to, int64_t row) {
  CopyRows(from.data, to.data, row);
  CopyRows(from.label, to.label, row);
  for (size_t i = row; i < to.index.size(); ++i) to.index[i] = from.data ? from.index[i] : 0;
}

class Batcher final : public BatchSource {
 public:
  Batcher(std::unique_ptr<ExampleSource> examples, LastBatch last)
      : examples_(std::move(examples)),
        last_(last),
        spec_(examples_->spec()),
        size_(spec_.data.shape[0]) {}

  BatchSpec spec() const override { return spec_; }
  int64_t skipped() const override { return examples_->skipped(); }

  std::optional<Batch> Next() override {
    if (is_over_) return std::nullopt;
    if (std::exchange(must_rewind_, false)) examples_->Rewind(pass_);
    Batch batch = NewBatch();
    int64_t rows = examples_->Fill(batch, 0);
    if (rows == 0 && made_ == 0 && goes_on_) {  // Rounding the last epoch used up this pass.
      examples_->Rewind(first_pass_ = ++pass_);
      rows = examples_->Fill(batch, 0);
    }
    is_over_ = rows < size_;
    if (rows == 0 || (is_over_ && last_ == LastBatch::kDrop)) return std::nullopt;
    batch.pad = size_ - rows;
    if (last_ == LastBatch::kPad) Pad(batch, rows);
    if (last_ == LastBatch::kZeros) CopyRows({}, batch, rows);
    if (last_ == LastBatch::kRound && is_over_) Round(batch, rows);
    examples_->Finish(batch);
    ++made_;
    return batch;
  }

  void Reset(int64_t taken) override {
    goes_on_ = has_rounded_ && taken == made_;
    must_rewind_ = !goes_on_;
    if (must_rewind_) pass_ = first_pass_ + 1;
    first_pass_ = pass_;
    made_ = 0;
    is_over_ = has_rounded_ = false;
    previous_ = {};
  }

 private:
  Batch NewBatch() const {
    return {.data = NDArray(spec_.data, Context()),
            .label = NDArray(spec_.label, Context()),
            .index = std::vector<uint64_t>(size_)};
  }

  void Round(Batch& batch, int64_t rows) {
    while (rows < size_) {
      examples_->Rewind(++pass_);
      const int64_t before = std::exchange(rows, examples_->Fill(batch, rows));
      Require(rows > before, "the data has become empty since it was last read");
    }
    has_rounded_ = true;
  }

  void Pad(Batch& batch, int64_t rows) {
    if (rows < size_) {
      CopyRows(previous_, batch, rows);
      return;
    }
    // A copy, because the user may be changing the batch itself by the time that it is needed.
    if (!previous_.data) previous_ = NewBatch();
    CopyRows(batch, previous_, 0);
  }

  const std::unique_ptr<ExampleSource> examples_;
  const LastBatch last_;
  const BatchSpec spec_;
  const int64_t size_;
  Batch previous_;
  int64_t pass_ = 0;
  bool must_rewind_ = false;

  // Of this epoch.
  int64_t first_pass_ = 0;
  int64_t made_ = 0;
  bool goes_on_ = false;  // It began within a pass.
  bool is_over_ = false;
  bool has_rounded_ = false;
};

}  // namespace

std::unique_ptr<BatchSource> Batched(std::unique_ptr<ExampleSource> examples, LastBatch last) {
  return std::make_unique<Batcher>(std::move(examples), last);
}

ArraySpec BatchOf(int64_t batch_size, const Dims& example, DType dtype) {
  Require(batch_size > 0, "batch_size is ", batch_size, "; expected at least 1");
  // Each example has an index, even in a sparse batch, whose values may take no memory.
  constexpr int64_t kMaxExamples = int64_t{1} << 31;
  Require(batch_size <= kMaxExamples, "batch_size is ", batch_size, "; the limit is ",
          kMaxExamples);
  Require(std::ranges::all_of(example, [](int64_t size) { return size > 0; }),
          "an example's shape is ", example, "; expected sizes of at least 1");
  Dims dims = {batch_size};
  for (const int64_t size : example) dims.push_back(size);
  return {.shape = dims, .dtype = dtype};
}

void CheckPart(int64_t part_index, int64_t num_parts) {
  Require(num_parts > 0, "num_parts is ", num_parts, "; expected at least 1");
  Require(part_index >= 0 && part_index < num_parts, "part_index is ", part_index,
          "; expected 0 to ", num_parts - 1);
}

}  // namespace mxnet::io

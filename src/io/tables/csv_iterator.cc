// CSVIter.
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "io/batching.h"
#include "io/tables/csv_table.h"

namespace mxnet::io {
namespace {

struct CsvParams : IteratorParams {
  std::string data_csv;
  Dims data_shape;
  std::string label_csv;
  Dims label_shape;
  int64_t batch_size;
  bool round_batch;
  std::optional<DType> dtype;
  int64_t num_parts;
  int64_t part_index;
  std::optional<std::string> delimiter;
  std::optional<std::string> decimal;
  std::optional<int64_t> skip_rows;
  std::optional<int64_t> label_skip_rows;
  std::optional<double> missing;

  static void Declare(Fields<CsvParams>& fields) {
    using P = CsvParams;
    fields.Required("data_csv", &P::data_csv, "A file with an example in each row, or a folder.");
    fields.Required("data_shape", &P::data_shape, "The shape of one example.");
    fields.Optional("label_csv", &P::label_csv, "NULL",
                    "A file with each example's label. Without it, each label is one zero.");
    fields.Optional("label_shape", &P::label_shape, "(1,)", "The shape of a label in that file.");
    fields.Required("batch_size", &P::batch_size, "The examples in a batch.");
    fields.Optional("round_batch", &P::round_batch, "True",
                    "Whether the first examples fill the last batch. The next epoch then starts "
                    "after them.");
    DeclareShared(fields);
    fields.Optional("dtype", &P::dtype, "None",
                    "Of data and labels; None is float32. A value that does not fit is an error.");
    fields.Optional("num_parts", &P::num_parts, "1", "The parts to which rows are dealt in turn.");
    fields.Optional("part_index", &P::part_index, "0", "The part to read.");
    fields.Optional("delimiter", &P::delimiter, "None",
                    "The character between values. None finds a comma, semicolon, tab, bar or "
                    "spaces.");
    fields.Optional("decimal", &P::decimal, "None", "The decimal mark, '.' or ','. None finds it.");
    fields.Optional("skip_rows", &P::skip_rows, "None",
                    "The lines before the data. None skips a title and a header of names.");
    fields.Optional("label_skip_rows", &P::label_skip_rows, "None",
                    "The same for the labels. None means as for the data.");
    fields.Optional("missing", &P::missing, "None",
                    "The value for a cell that is empty or says NA. None makes it an error.");
  }

  bool has_labels() const { return label_csv != "NULL" && !label_csv.empty(); }
};

CsvFormat DataFormat(const CsvParams& params) {
  const std::string delimiter = params.delimiter.value_or(",");
  const std::string decimal = params.decimal.value_or(".");
  Require(delimiter.size() == 1 && delimiter.find_first_of("0123456789.+-eE\"\r\n") != 0,
          "delimiter is '", delimiter, "'; expected one character that numbers do not have");
  Require(decimal == "." || decimal == ",", "decimal is '", decimal, "'; expected '.' or ','");
  Require(params.skip_rows.value_or(0) >= 0 && params.label_skip_rows.value_or(0) >= 0,
          "skip_rows and label_skip_rows cannot be negative");
  return {.shape_name = "data_shape",
          .shape = params.data_shape,
          .dtype = params.dtype.value_or(DType::kFloat32),
          .missing = params.missing,
          .options = {.delimiter = params.delimiter ? delimiter[0] : '\0',
                      .decimal = params.decimal ? decimal[0] : '\0',
                      .skip_rows = params.skip_rows}};
}

CsvFormat LabelFormat(const CsvParams& params, const TableReader& data) {
  CsvFormat format = DataFormat(params);
  format.shape_name = "label_shape";
  format.shape = params.label_shape;
  format.options.skip_rows_name = "label_skip_rows";
  if (params.label_skip_rows) format.options.skip_rows = params.label_skip_rows;
  // Beside data with semicolons, a lone label of 0,5 is a half.
  if (data.layout().delimiter == ';') format.options.likely_delimiter = ';';
  return format;
}

BatchSpec SpecOf(const CsvParams& params) {
  const DType dtype = params.dtype.value_or(DType::kFloat32);
  const bool is_one_number = !params.has_labels() || params.label_shape == Dims{1};
  return {.data = BatchOf(params.batch_size, params.data_shape, dtype),
          .label = BatchOf(params.batch_size, is_one_number ? Dims() : params.label_shape, dtype)};
}

class CsvExamples final : public ExampleSource {
 public:
  explicit CsvExamples(const CsvParams& params)
      : params_(params), spec_(SpecOf(params)), data_(params.data_csv, DataFormat(params)) {
    Require(data_.Next(), params.data_csv, ": it has no rows");
    if (params.has_labels()) labels_.emplace(params.label_csv, LabelFormat(params, data_.reader()));
    data_.Rewind();
  }

  BatchSpec spec() const override { return spec_; }

  int64_t Fill(Batch& batch, int64_t row) override {
    void* const data = batch.data.tensor().address;
    void* const labels = batch.label.tensor().address;
    if (!labels_) std::memset(labels, 0, batch.label.bytes());
    while (row < params_.batch_size && NextRow()) {
      const int64_t index = rows_read_++;
      if (index % params_.num_parts != params_.part_index) continue;
      data_.Read(data, row);
      if (labels_) labels_->Read(labels, row);
      batch.index[row++] = index;
    }
    return row;
  }

  void Rewind(int64_t /*pass*/) override {
    data_.Rewind();
    if (labels_) labels_->Rewind();
    rows_read_ = 0;
  }

 private:
  bool NextRow() {
    const bool has_data = data_.Next();
    if (!labels_ || labels_->Next() == has_data) return has_data;
    const TableReader& longer = has_data ? data_.reader() : labels_->reader();
    Fail(longer.path(), ", line ", longer.line(), ": this is row ", rows_read_ + 1, ", but ",
         has_data ? params_.label_csv : params_.data_csv, " has only ", rows_read_);
  }

  const CsvParams params_;
  const BatchSpec spec_;
  CsvTable data_;
  std::optional<CsvTable> labels_;
  int64_t rows_read_ = 0;
};

std::unique_ptr<BatchSource> OpenCsv(const CsvParams& params) {
  CheckPart(params.part_index, params.num_parts);
  return Batched(std::make_unique<CsvExamples>(params),
                 params.round_batch ? LastBatch::kRound : LastBatch::kPad);
}

[[maybe_unused]] const IteratorKind& kCsv = RegisterIterator<CsvParams>(
    "CSVIter",
    "Reads examples, and their labels, from the rows of text files, as a program or a spreadsheet "
    "saves them. A row that is ragged or ambiguous is an error that gives its file and line.",
    OpenCsv);

}  // namespace
}  // namespace mxnet::io

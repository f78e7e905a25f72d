#include "mxnet/predictor.h"

#include <array>
#include <optional>
#include <thread>

#include "arrays.h"
#include "mxnet-cpp/op.h"

namespace mxnet::predict {
namespace {

// softmax(relu(x W' + b)), for rows of two numbers.
class Predictor : public testing::Test {
 protected:
  Predictor() {
    using cpp::Symbol;
    const Symbol dense = FullyConnected("dense", Symbol("data"), Symbol(), Symbol(), 2);
    Save(SoftmaxOutput("softmax", relu("hidden", dense)),
         {{"arg:dense_weight", Array({1, 2, -1, 0}, cpp::Shape(2, 2))},
          {"arg:dense_bias", Vector({0, 1})}});
  }

  void Save(const cpp::Symbol& graph, const std::map<std::string, cpp::NDArray>& weights) const {
    graph.Save(folder_ / "graph");
    cpp::NDArray::Save(folder_ / "weights", weights);
  }

  Model Load(const ModelOptions& options = {}) const {
    return Model::Load(folder_ / "graph", folder_ / "weights", options);
  }

  Scratch folder_;
};

TEST_F(Predictor, GivesTheOutputsOfAModelFromFilesOrMemory) {
  const std::string weights = folder_.Read("weights");
  const Model from_memory =
      Model::FromMemory(folder_.Read("graph"), std::as_bytes(std::span(weights)));
  for (const Model& model : {Load(), from_memory}) {
    EXPECT_EQ(model.input_names(), Names{"data"});
    EXPECT_EQ(model.output_names(), Names{"softmax_output"});
    const std::vector<Tensor> outputs = model.Predict(Tensor(Floats{1, 0, 0, 0}, {2, 2}));
    ASSERT_EQ(outputs.size(), 1);
    EXPECT_EQ(outputs[0].shape(), (Shape{2, 2}));
    EXPECT_TRUE(Near(outputs[0].values<float>(), {0.7310586, 0.2689414, 0.2689414, 0.7310586}));
  }
}

TEST_F(Predictor, GivesChosenOutputs) {
  const Model model = Load({.outputs = {"hidden", "dense_output"}});
  const std::vector<Tensor> outputs = model.Predict(Tensor(Floats{3, 1}, {1, 2}));
  ASSERT_EQ(outputs.size(), 2);
  EXPECT_TRUE(Near(outputs[0].values<float>(), {5, 0}));
  EXPECT_TRUE(Near(outputs[1].values<float>(), {5, -2}));
}

TEST_F(Predictor, TakesInputsByNameOrInOrderWithTheirOwnTypes) {
  Save(cpp::Symbol("a") - cpp::Symbol("b"), {});
  const Model model = Load();
  const Tensor a(std::array<int32_t, 2>{7, 9}, {2});
  const Tensor b(std::array<int32_t, 2>{1, 2}, {2});
  for (const Tensor& output :
       {model.Predict({{"b", b}, {"a", a}})[0], model.Predict(std::array{a, b})[0]}) {
    std::array<int32_t, 2> values{};
    output.CopyTo(values);
    EXPECT_EQ(output.dtype(), DType::kInt32);
    EXPECT_EQ(values, (std::array{6, 7}));
  }
}

TEST_F(Predictor, SeesEachWriteToAnInputAndLeavesEarlierOutputsAlone) {
  std::optional<Model> model = Load({.outputs = {"dense"}});
  Tensor input(DType::kFloat32, {1, 2});
  const std::span<float> values = input.mutable_values<float>();
  std::vector<Tensor> outputs;
  for (const float value : {1.0F, 2.0F}) {
    values[0] = values[1] = value;
    outputs.push_back(model->Predict(input)[0]);
  }
  model.reset();
  EXPECT_TRUE(Near(outputs[0].values<float>(), {3, 0}));
  EXPECT_TRUE(Near(outputs[1].values<float>(), {6, -1}));
}

TEST_F(Predictor, ServesManyThreadsWithDifferentShapes) {
  // Each output is the sum of a 3x3 window of the input.
  const cpp::Symbol none;
  Save(Convolution("conv", cpp::Symbol("data"), none, none, cpp::Shape(3, 3), 1),
       {{"arg:conv_weight", Array(Floats(9, 1), cpp::Shape(1, 1, 3, 3))},
        {"arg:conv_bias", Vector({0})}});
  const Model model = Load();
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&model, thread] {
      for (int call = 0; call < 40; ++call) {
        const int64_t batch = 1 + thread % 3;
        const int64_t side = 3 + (thread + call) % 11;
        const float value = thread * 100 + call;
        const Tensor output =
            model.Predict(Tensor(Floats(batch * side * side, value), {batch, 1, side, side}))[0];
        ASSERT_EQ(output.shape(), (Shape{batch, 1, side - 2, side - 2}));
        ASSERT_TRUE(Near(output.values<float>(), Floats(output.size(), 9 * value), 0));
        // A thread gets its own error, whatever the others are doing.
        const std::string name = "input" + std::to_string(thread);
        const std::array wrong = {NamedTensor{name, output}};
        EXPECT_REFUSED(model.Predict(wrong), name);
      }
    });
  }
}

TEST_F(Predictor, RefusesWhatDoesNotFitAndStaysUsable) {
  EXPECT_REFUSED(Model::Load(folder_ / "absent", folder_ / "weights"), "absent");
  EXPECT_REFUSED(Model::Load(folder_ / "graph", folder_ / "graph"), "graph");
  EXPECT_REFUSED(Load({.outputs = {"nowhere"}}), "nowhere");
  EXPECT_REFUSED(Load({.device = Device::Gpu(99)}), "gpu");
  const Model model = Load();
  EXPECT_REFUSED(model.Predict(Tensor(Floats(3), {1, 3})), "dense");
  EXPECT_REFUSED(model.Predict(std::span<const Tensor>()), "input");
  EXPECT_EQ(model.Predict(Tensor(Floats(2), {1, 2}))[0].size(), 2);
}

TEST_F(Predictor, ThrowsTheFailureOfAKernel) {
  Save(take(cpp::Symbol("table"), cpp::Symbol("data"), 0, cpp::TakeMode::kRaise),
       {{"arg:table", Vector({1, 2})}});
  const Model model = Load();
  EXPECT_REFUSED(model.Predict(Tensor(Floats{5}, {1})), "take");
  const Tensor output = model.Predict(Tensor(Floats{1}, {1}))[0];
  EXPECT_TRUE(Near(output.values<float>(), {2}));
}

TEST_F(Predictor, GivesASparseOutputAsADenseOne) {
  Save(cast_storage(cpp::Symbol("data"), "csr"), {});
  const Tensor output = Load().Predict(Tensor(Floats{0, 1, 2, 0}, {2, 2}))[0];
  EXPECT_TRUE(Near(output.values<float>(), {0, 1, 2, 0}));
}

TEST_F(Predictor, TakesAnEmptyBatch) {
  const Tensor output = Load().Predict(Tensor(Floats(), {0, 2}))[0];
  EXPECT_EQ(output.shape(), (Shape{0, 2}));
  EXPECT_TRUE(output.values<float>().empty());
}

TEST(Tensor, RefusesTheWrongTypeOrSize) {
  const Tensor tensor(Floats{1, 2}, {2});
  EXPECT_REFUSED(tensor.values<double>(), "holds float32, not float64");
  EXPECT_REFUSED(tensor.CopyTo(std::vector<int32_t>(2)), "holds float32, not int32");
  EXPECT_REFUSED(tensor.CopyTo(Floats(3)), "holds 2 elements, not 3");
  EXPECT_REFUSED(Tensor(Floats(5), {2, 3}), "shape (2,3) holds 6 elements, not 5");
  EXPECT_REFUSED(Tensor(DType::kFloat32, {2, -3}), "-3");
}

TEST(Tensor, KeepsItsNameAndTypeInAFile) {
  const Scratch folder;
  const Tensor half(std::array{Float16{0x3E00}}, {1});
  const Tensor bytes(std::array<uint8_t, 2>{1, 255}, {2, 1});
  SaveTensors(folder / "named", std::array{NamedTensor{"z", half}, NamedTensor{"a", bytes}});
  const std::vector<NamedTensor> loaded = LoadTensors(folder / "named");
  ASSERT_EQ(loaded.size(), 2);
  EXPECT_EQ(loaded[0].name, "z");
  EXPECT_EQ(loaded[1].tensor.values<uint8_t>()[1], 255);
  EXPECT_EQ(cpp::NDArray::LoadToMap(folder / "named").at("z").At(0), 1.5);

  SaveTensors(folder / "plain", std::array{NamedTensor{"", half}});
  EXPECT_EQ(LoadTensors(folder / "plain").at(0).name, "");
}

}  // namespace
}  // namespace mxnet::predict

// Optimizers, initializers, metrics, iterators and the store.
#include <cmath>
#include <memory>

#include "arrays.h"
#include "mxnet-cpp/initializer.h"
#include "mxnet-cpp/io.h"
#include "mxnet-cpp/kvstore.h"
#include "mxnet-cpp/metric.h"
#include "mxnet-cpp/optimizer.h"

namespace mxnet::cpp {
namespace {

std::unique_ptr<Optimizer> Find(const std::string& name) {
  return std::unique_ptr<Optimizer>(OptimizerRegistry::Find(name));
}

TEST(Optimizer, TakesTheStepsOfMXNet) {
  struct Case {
    std::string name;
    std::map<std::string, double> params;
    Floats expected;  // From the Python classes of MXNet 1.9.1.
  };
  const std::vector<Case> cases = {
      {"sgd", {}, {0.87207794, -2.0940559}},
      {"ccsgd", {{"momentum", 0.9}}, {0.8065598, -2.0530195}},
      {"signum", {}, {0.89710289, -2.094106}},
      {"signum", {{"momentum", 0.9}, {"wd_lh", 0.2}}, {0.64715195, -1.9843441}},
      {"rmsprop", {}, {0.069844902, -1.6925646}},
      {"adam", {}, {0.80461311, -1.9580967}},
      {"adagrad", {}, {0.85459238, -2.0040538}},
      {"adadelta", {}, {0.95340902, -1.9478232}},
  };
  for (const auto& [name, params, expected] : cases) {
    const auto optimizer = Find(name);
    optimizer->SetParam("lr", 0.1)->SetParam("wd", 0.01);
    optimizer->SetParam("rescale_grad", 0.5)->SetParam("clip_gradient", 1.5);
    for (const auto& [key, value] : params) optimizer->SetParam(key, value);
    // Two weights take turns, and neither may see the other's state or count.
    const std::vector weights = {Vector({1, -2}), Vector({1, -2})};
    for (const Floats& values : {Floats{1, -2}, Floats{-0.5, 8}, Floats{2, 1}}) {
      const NDArray gradient = Vector(values);
      for (const int index : {0, 1}) optimizer->Update(index, weights[index], gradient);
      EXPECT_EQ(Values(gradient), values) << name;
    }
    for (const NDArray& weight : weights) EXPECT_TRUE(Near(Values(weight), expected)) << name;

    optimizer->SetParam("momentun", 0.9);
    EXPECT_REFUSED(optimizer->Update(0, weights[0], weights[1]), "momentun");
  }
}

TEST(Optimizer, FollowsItsScheduler) {
  const auto sgd = Find("sgd");
  sgd->SetLRScheduler(std::make_unique<FactorScheduler>(2, 0.5, 3))->SetParam("lr", 8);
  const NDArray weight = Vector({0});
  Floats path;
  for (int step = 0; step < 6; ++step) {
    sgd->Update(0, weight, Vector({-1}));
    path.push_back(weight.At(0));
  }
  EXPECT_EQ(path, (Floats{8, 16, 20, 24, 27, 30}));
  EXPECT_EQ(sgd->Serialize(), "opt_type=sgd\nlr=8\nwd=0");
  EXPECT_REFUSED(sgd->SetParam("lr", "fast"), "lr must be a number, got 'fast'");
  EXPECT_REFUSED(FactorScheduler(0), "step");
}

struct Halving : Optimizer {
  Halving() : Optimizer(0) {}
  std::string GetType() const override { return "halving"; }
  void Update(int /*index*/, NDArray weight, NDArray /*grad*/) override { weight /= 2; }
};

TEST(Optimizer, IsFoundOnceRegistered) {
  EXPECT_REFUSED(Find("newton"), "no optimizer 'newton' among (adadelta,");
  MXNETCPP_REGISTER_OPTIMIZER(halving, Halving);
  EXPECT_EQ(Find("halving")->GetType(), "halving");
}

Floats Initial(Initializer&& initializer, const std::string& name, const Shape& shape) {
  NDArray array = Empty(shape);
  array = 9;
  initializer(name, &array);
  return Values(array);
}

TEST(Initializer, GoesByTheName) {
  for (const auto& [name, value] : std::map<std::string, float>{{"fc_bias", 0},
                                                                {"b1", 0},
                                                                {"bn_gamma", 1},
                                                                {"bn_beta", 0},
                                                                {"bn_moving_mean", 0},
                                                                {"bn_moving_var", 1}}) {
    EXPECT_EQ(Initial(Xavier(), name, Shape(2)), Floats(2, value)) << name;
  }
  EXPECT_EQ(Initial(Initializer(), "data", Shape(1)), Floats{9});
  EXPECT_EQ(Initial(Constant(4), "fc_bias", Shape(1)), Floats{4});
  EXPECT_EQ(Initial(Zero(), "x", Shape(1)), Floats{0});
  EXPECT_EQ(Initial(One(), "x", Shape(1)), Floats{1});
  EXPECT_TRUE(Near(Initial(Bilinear(), "x", Shape(1, 1, 2, 4)),
                   {0.0625, 0.1875, 0.1875, 0.0625, 0.1875, 0.5625, 0.5625, 0.1875}));
  EXPECT_REFUSED(Initial(Xavier(), "fc_weight", Shape(3)), "two axes");
}

TEST(Initializer, DrawsAtTheRightScale) {
  // 40,000 values with a fan-in of 200 and a fan-out of 800: the moments are good to about 1%.
  const auto expect = [](Initializer&& initializer, double mean, double variance) {
    const Floats values = Initial(std::move(initializer), "w1", Shape(200, 50, 2, 2));
    double sum = 0;
    double squares = 0;
    for (const float value : values) {
      sum += value - mean;
      squares += (value - mean) * (value - mean);
    }
    EXPECT_NEAR(sum / values.size(), 0, 0.03 * std::sqrt(variance));
    EXPECT_NEAR(squares / values.size(), variance, 0.03 * variance);
  };
  MXRandomSeed(1);
  expect(Xavier(), 0, 3.0 / 500);
  expect(Xavier(Xavier::gaussian, Xavier::out, 2), 0, 2.0 / 800);
  expect(Xavier(Xavier::uniform, Xavier::in, 6), 0, 6.0 / 200 / 3);
  expect(MSRAPrelu(Xavier::in, 1), 0, 1.0 / 200);
  expect(Uniform(3), 0, 3);
  expect(Uniform(2, 8), 5, 3);
  expect(Normal(1, 2), 1, 4);
}

TEST(Metric, AveragesClassesOverExamples) {
  Accuracy accuracy;
  LogLoss loss;
  for (EvalMetric* metric : std::initializer_list<EvalMetric*>{&accuracy, &loss}) {
    EXPECT_TRUE(std::isnan(metric->Get()));
    metric->Update(Vector({0, 0}), Array({0.8, 0.2, 0.25, 0.75}, Shape(2, 2)));
    metric->Update(Vector({1}), Array({0.4, 0.6}, Shape(1, 2)));
    EXPECT_REFUSED(metric->Update(Vector({0, 0, 0}), Array({1, 0}, Shape(1, 2))), "do not suit");
  }
  EXPECT_FLOAT_EQ(accuracy.Get(), 2.0 / 3);
  EXPECT_FLOAT_EQ(loss.Get(), -std::log(0.8 * 0.25 * 0.6) / 3);
  EXPECT_REFUSED(loss.Update(Vector({2}), Array({1, 0}, Shape(1, 2))), "the label 2");
  accuracy.Reset();
  accuracy.Update(Vector({3, 4}), Vector({3, 1}));
  EXPECT_EQ(accuracy.GetNameValue(), (std::pair<std::string, float>{"accuracy", 0.5}));
}

TEST(Metric, AveragesErrorsOverBatches) {
  const auto measure = [](EvalMetric&& metric) {
    metric.Update(Vector({1, 7}), Array({0, 14}, Shape(2, 1)));
    metric.Update(Vector({3}), Vector({0}));
    return metric.Get();
  };
  EXPECT_FLOAT_EQ(measure(MAE()), (4 + 3) / 2.0);
  EXPECT_FLOAT_EQ(measure(MSE()), (25 + 9) / 2.0);
  EXPECT_FLOAT_EQ(measure(RMSE()), (5 + 3) / 2.0);
  EXPECT_FLOAT_EQ(measure(PSNR()), 10 * (std::log10(255 / 5.0) + std::log10(255 / 3.0)));
}

TEST(DataIter, ReadsATableInBatches) {
  const Scratch folder;
  MXDataIter table("CSVIter");
  table.SetParam("data_csv", folder.Write("data", "1,2\n3,4\n5,6\n"))
      .SetParam("label_csv", folder.Write("label", "7\n8\n9\n"))
      .SetParam("data_shape", Shape(2))
      .SetParam("round_batch", false)
      .SetParam("batch_size", 2);
  EXPECT_REFUSED(table.Next(), "CreateDataIter");
  table.CreateDataIter();
  for (int epoch = 0; epoch < 2; ++epoch, table.Reset()) {
    ASSERT_TRUE(table.Next());
    const DataBatch batch = table.GetDataBatch();
    EXPECT_EQ(Values(batch.data), (Floats{1, 2, 3, 4}));
    EXPECT_EQ(Values(batch.label), (Floats{7, 8}));
    EXPECT_EQ(batch.index, (std::vector{0, 1}));
    ASSERT_TRUE(table.Next());
    EXPECT_EQ(table.GetPadNum(), 1);
    EXPECT_FALSE(table.Next());
  }
  EXPECT_REFUSED(table.SetParam("batch_size", "many").CreateDataIter(), "many");
  EXPECT_REFUSED(MXDataIter("TapeIter"), "MNISTIter");
}

TEST(KVStore, SumsWhatIsPushed) {
  KVStore::SetType("local");
  KVStore::Init(3, Vector({1}));
  KVStore::Push({3, 3}, {Vector({2}), Vector({5})});
  std::vector values = {Empty(Shape(1))};
  KVStore::Pull(std::vector{3}, &values);
  EXPECT_EQ(values[0].At(0), 7);
  KVStore::Barrier();
  EXPECT_EQ(client::Text(KVStore::GetType(), " ", KVStore::GetRole(), " ", KVStore::GetRank(), "/",
                         KVStore::GetNumWorkers()),
            "local worker 0/1");
  EXPECT_REFUSED(KVStore::Push(4, Vector({1})), "4");
  EXPECT_REFUSED(KVStore::Init(std::vector{5, 6}, values), "2 keys for 1 arrays");
  EXPECT_REFUSED(KVStore::SetType("postal"), "postal");
  EXPECT_REFUSED(KVStore::RunServer(), "no servers");
}

TEST(KVStore, RunsAnOptimizerWithAStateForEachKey) {
  KVStore::SetType("device");
  KVStore::Init(Names{"a", "b"}, {Vector({0}), Vector({0})});
  auto sgd = Find("sgd");
  Optimizer* const settings = sgd->SetParam("lr", 1)->SetParam("momentum", 0.5);
  KVStore::SetOptimizer(std::move(sgd));
  for (const char* key : {"a", "b", "a"}) KVStore::Push(key, Vector({-2}));
  NDArray value = Empty(Shape(1));
  KVStore::Pull("a", &value);
  EXPECT_EQ(value.At(0), 5);
  KVStore::Pull("b", &value);
  EXPECT_EQ(value.At(0), 2);
  settings->SetParam("typo", 1);
  EXPECT_REFUSED(KVStore::Push("a", value), "typo");
}

}  // namespace
}  // namespace mxnet::cpp

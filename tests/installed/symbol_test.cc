// Symbols, the generated operators, executors and monitors.
#include <memory>

#include "arrays.h"
#include "mxnet-cpp/MxNetCpp.h"

namespace mxnet::cpp {
namespace {

using Arrays = std::map<std::string, NDArray>;
using Attributes = std::map<std::string, std::string>;

std::unique_ptr<Executor> Bind(const Symbol& symbol, const Arrays& arrays) {
  return std::unique_ptr<Executor>(symbol.SimpleBind(Context::cpu(), arrays));
}

Floats Evaluate(const Symbol& symbol, const Floats& x) {
  const auto executor = Bind(symbol, {{"x", Vector(x)}});
  executor->Forward(false);
  return Values(executor->outputs[0]);
}

TEST(Symbol, DoesArithmetic) {
  const Symbol x("x");
  EXPECT_EQ(Evaluate((x * x + x - x / x) % (x + 1), {3}), Floats{3});
  EXPECT_EQ(Evaluate((x * 4 - 2) / 5 % 3, {7}), Floats{5.2F - 3});
  EXPECT_EQ(Evaluate(7 % (1 + 2 * (5 - 12 / x)), {4}), Floats{2});
}

TEST(Symbol, DescribesItself) {
  Symbol norm = BatchNorm("norm", FullyConnected("fc", Symbol("x"), Symbol("w"), Symbol(), 3));
  EXPECT_EQ(norm.GetName(), "norm");
  EXPECT_EQ(norm.ListArguments(), (Names{"x", "w", "fc_bias", "norm_gamma", "norm_beta"}));
  EXPECT_EQ(norm.ListAuxiliaryStates(), (Names{"norm_moving_mean", "norm_moving_var"}));
  EXPECT_EQ(norm.ListInputs().size(), 7);
  const Symbol group = Symbol::Group({norm, norm.GetInternals()["fc_output"]});
  EXPECT_EQ(group.GetNumOutputs(), 2);
  EXPECT_EQ(group[1].ListOutputs(), Names{"fc_output"});

  const Symbol copy = norm.Copy();
  norm.SetAttributes({{"__mood__", "calm"}});
  EXPECT_EQ(norm.ListAttributes().at("__mood__"), "calm");
  EXPECT_FALSE(copy.ListAttributes().contains("__mood__"));
  EXPECT_EQ(Symbol::LoadJSON(norm.ToJSON()).ToJSON(), norm.ToJSON());
  EXPECT_EQ(norm.GetBackendSymbol("MKLDNN").ListOutputs(), norm.ListOutputs());

  std::vector<Sizes> arguments;
  std::vector<Sizes> states;
  std::vector<Sizes> outputs;
  norm.InferShape({{"x", {5, 4}}}, &arguments, &states, &outputs);
  EXPECT_EQ(arguments, (std::vector<Sizes>{{5, 4}, {3, 4}, {3}, {3}, {3}}));
  EXPECT_EQ(states, (std::vector<Sizes>{{3}, {3}}));
  EXPECT_EQ(outputs, (std::vector<Sizes>{{5, 3}}));

  EXPECT_REFUSED(norm["nothing"], "no output 'nothing' among (norm_output)");
  EXPECT_REFUSED(Symbol().ListArguments(), "empty");
  EXPECT_REFUSED(Symbol::Load("/absent.json"), "absent.json");
}

TEST(GeneratedOperators, TakeRequiredParametersFirstAndWriteOnlyWhatDiffersFromTheDefault) {
  const Symbol x("x");
  const Symbol conv =
      Convolution("conv", x, Symbol("w"), Symbol(), Shape(3, 3), 8, Shape(2, 2), Shape(), Shape(),
                  1, 1024, true, ConvolutionCudnnTune::kOff, false, ConvolutionLayout::kNCHW);
  EXPECT_EQ(conv.ListArguments(), (Names{"x", "w"}));
  EXPECT_EQ(conv.ListAttributes(), (Attributes{{"kernel", "(3,3)"},
                                               {"num_filter", "8"},
                                               {"stride", "(2,2)"},
                                               {"no_bias", "True"},
                                               {"cudnn_tune", "off"},
                                               {"layout", "NCHW"}}));
  EXPECT_EQ(Pooling(x, Shape(2, 2), PoolingPoolType::kAvg).ListAttributes().at("pool_type"), "avg");
  EXPECT_EQ(LeakyReLU(x, Symbol(), LeakyReLUActType::kElu).ListArguments(), Names{"x"});
  EXPECT_NE(relu(x).GetName(), relu(x).GetName());
}

TEST(GeneratedOperators, ComputeWithEveryKindOfParameter) {
  const Symbol x("x");
  EXPECT_EQ(Evaluate(Activation(x, ActivationActType::kRelu), {-1, 2}), (Floats{0, 2}));
  EXPECT_EQ(Evaluate(Activation("named", x, "softsign"), {1}), Floats{0.5});
  EXPECT_EQ(Evaluate(Concat({x, x * 2}, 2, 0), {1}), (Floats{1, 2}));
  EXPECT_EQ(Evaluate(add_n({x, x, x}), {2}), Floats{6});
  EXPECT_EQ(Evaluate(sum(Reshape(x, Shape(-1, 2)), Shape(1)), {1, 2, 3, 4}), (Floats{3, 7}));
  EXPECT_EQ(Evaluate(slice_axis(x, 0, 1, std::nullopt), {1, 2, 3}), (Floats{2, 3}));
  EXPECT_EQ(Evaluate(slice(x, Shape(0), Shape(-1)), {1, 2, 3}), (Floats{1, 2}));
  EXPECT_EQ(Evaluate(Cast(x, CastDtype::kInt32), {1.5}), Floats{1});
  EXPECT_EQ(Evaluate(SliceChannel(x, 2, 0)[1], {1, 2}), Floats{2});
  EXPECT_EQ(Evaluate(_MaximumScalar(_Power(x, x), 5), {2, 3}), (Floats{5, 27}));
  EXPECT_REFUSED(Activation(x, "rectify"), "rectify");
}

TEST(Executor, ComputesGradientsAsRequested) {
  const Symbol product = Symbol("data") * Symbol("a") * Symbol("b");
  const Arrays arrays = {{"data", Vector({2})}, {"a", Vector({3})}, {"b", Vector({5})}};
  const NDArray total = Vector({100});
  const std::unique_ptr<Executor> executor(
      product.SimpleBind(Context::cpu(), arrays, {{"b", total}}, {{"b", kAddTo}}));
  const NDArray& output = executor->outputs[0];
  executor->Forward(true);
  executor->Backward();
  executor->Forward(true);
  executor->Backward({Vector({2})});
  EXPECT_EQ(output.At(0), 30);
  EXPECT_EQ(executor->grad_dict()["data"].At(0), 0);
  EXPECT_EQ(executor->grad_dict()["a"].At(0), 20);
  EXPECT_EQ(total.At(0), 118);
  EXPECT_FALSE(executor->DebugStr().empty());
}

TEST(Executor, BindsListsWithEmptyGradients) {
  const NDArray gradient = Empty(Shape(1));
  Executor executor(Symbol("a") * Symbol("b"), Context::cpu(), {Vector({2}), Vector({3})},
                    {NDArray(), gradient}, {kNullOp, kWriteTo}, {});
  executor.Forward(true);
  executor.Backward();
  EXPECT_EQ(gradient.At(0), 2);
}

TEST(Executor, GetsNewArraysOfTheRightShapeAndType) {
  const Symbol net = BatchNorm("norm", FullyConnected("fc", Symbol("x"), Symbol(), Symbol(), 3));
  Arrays arrays = {{"x", Empty(Shape(2, 4), 1)}};
  NDArrayHandle x = arrays["x"].GetHandle();
  net.InferArgsMap(Context::cpu(), &arrays, arrays);
  EXPECT_EQ(arrays["x"].GetHandle(), x);
  EXPECT_EQ(arrays["fc_weight"].GetShape(), (Sizes{3, 4}));
  EXPECT_EQ(arrays["fc_weight"].GetDType(), 1);
  EXPECT_NE(arrays["fc_weight"].At(0), arrays["fc_weight"].At(1));
  Arrays states = Bind(net, arrays)->aux_dict();
  EXPECT_EQ(Values(states["norm_moving_mean"]), Floats(3, 0));
  EXPECT_EQ(Values(states["norm_moving_var"]), Floats(3, 1));

  EXPECT_REFUSED(Bind(net, {}), "the shape of 'x'");
  EXPECT_REFUSED(net.SimpleBind(Context::cpu(), arrays, {}, {{"typo", kNullOp}}), "'typo'");
  EXPECT_REFUSED(net.Bind(Context::cpu(), {NDArray()}, {}, {}, {}), "as many gradients");
  arrays["fc_bias"] = Empty(Shape(7), 1);
  EXPECT_REFUSED(Bind(net, arrays), "fc");
}

TEST(Monitor, ReportsMatchingArraysInEveryOtherBatch) {
  const auto executor = Bind(square("last", relu("first", Symbol("x"))), {{"x", Vector({-3, 3})}});
  {
    Monitor monitor(2, std::regex("first_output|x"));
    monitor.install(executor.get());
    std::string report;
    for (int batch = 0; batch < 3; ++batch) {
      monitor.tic();
      executor->Forward(false);
      for (const auto& [step, name, value] : monitor.toc()) {
        report += client::Text(step, name, value);
      }
    }
    EXPECT_EQ(report, "1first_output[2.12132]1x[3]3first_output[2.12132]3x[3]");
  }
  executor->Forward(false);
  EXPECT_EQ(Values(executor->outputs[0]), (Floats{0, 9}));
}

TEST(Monitor, LetsTheExceptionOfItsFunctionThrough) {
  const auto executor = Bind(relu("only", Symbol("x")), {{"x", Vector({1})}});
  Monitor failing(1, std::regex(".*"), [](const NDArray&) -> NDArray { throw std::bad_cast(); });
  failing.install(executor.get());
  failing.tic();
  EXPECT_THROW(executor->Forward(false), std::bad_cast);

  Monitor plain(1);
  plain.install(executor.get());
  plain.tic();
  executor->Forward(false);
  testing::internal::CaptureStderr();
  plain.toc_print();
  EXPECT_TRUE(Contains(testing::internal::GetCapturedStderr(), "Batch: 1 only_output [1]\n"));
}

}  // namespace
}  // namespace mxnet::cpp

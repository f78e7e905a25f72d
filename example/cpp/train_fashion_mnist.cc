// Trains a multilayer perceptron or LeNet on Fashion-MNIST, with the mxnet-cpp API.

#include <filesystem>
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "command_line.h"
#include "mxnet-cpp/MxNetCpp.h"

using namespace mxnet::cpp;

namespace {

using Arrays = std::map<std::string, NDArray>;

constexpr index_t kClasses = 10;
constexpr int kTestBatchSize = 100;  // The iterator drops a last part, so this divides 10,000.

Usage Describe() {
  return {"Trains a classifier on Fashion-MNIST, and prints its accuracy on the test set.",
          {},
          {{"--data", "/usr/share/datasets/fashion-mnist", "the folder of gzipped idx files"},
           {"--network", "mlp", "mlp or lenet"},
           {"--epochs", "4", "passes over the training set"},
           {"--batch-size", "100", "images in a step"},
           {"--lr", "0.002", "Adam's rate in the first epoch; each next one has 0.6 times as much"},
           {"--seed", "0", "decides the first weights and the order of the images"},
           {"--max-batches", "", "stop each epoch after this many steps"},
           {"--output", "", "write VALUE-symbol.json and VALUE-0000.params"}}};
}

// Symbol() leaves an input out, so the layer makes a variable for it: fc1_weight, fc1_bias.
Symbol Mlp(const Symbol& data) {
  Symbol net = FullyConnected("fc1", data, Symbol(), Symbol(), 256);
  net = Activation("relu1", net, ActivationActType::kRelu);
  net = FullyConnected("fc2", net, Symbol(), Symbol(), 64);
  net = Activation("relu2", net, ActivationActType::kRelu);
  return FullyConnected("fc3", net, Symbol(), Symbol(), kClasses);
}

Symbol LeNet(Symbol net) {
  for (const auto& [stage, filters] : {std::pair{"1", 6}, std::pair{"2", 16}}) {
    const std::string suffix = stage;
    net = Convolution("conv" + suffix, net, Symbol(), Symbol(), Shape(5, 5), filters);
    net = Activation("relu" + suffix, net, ActivationActType::kRelu);
    net = Pooling("pool" + suffix, net, Shape(2, 2), PoolingPoolType::kMax, false, false,
                  PoolingPoolingConvention::kValid, Shape(2, 2));
  }
  net = FullyConnected("fc1", Flatten("flatten", net), Symbol(), Symbol(), 120);
  net = Activation("relu3", net, ActivationActType::kRelu);
  return FullyConnected("fc2", net, Symbol(), Symbol(), kClasses);
}

Symbol Network(const std::string& name) {
  if (name != "mlp" && name != "lenet") {
    CommandLine::Refuse("--network must be mlp or lenet, got '" + name + "'");
  }
  const Symbol data = Symbol::Variable("data");
  return SoftmaxOutput("softmax", name == "mlp" ? Mlp(data) : LeNet(data));
}

MXDataIter Images(const std::string& stem, int batch_size, int seed) {
  return MXDataIter("MNISTIter")
      .SetParam("image", stem + "-images-idx3-ubyte.gz")
      .SetParam("label", stem + "-labels-idx1-ubyte.gz")
      .SetParam("batch_size", batch_size)
      .SetParam("seed", seed)
      .SetParam("silent", true)
      .CreateDataIter();
}

bool IsInput(const std::string& name) { return name == "data" || name == "softmax_label"; }

// For batches of that size, on the arrays of `weights` themselves.
std::unique_ptr<Executor> Bind(const Symbol& net, Arrays weights, int batch_size) {
  weights["data"] = NDArray(Shape(batch_size, 1, 28, 28), Context::cpu());
  weights["softmax_label"] = NDArray(Shape(batch_size), Context::cpu());
  return std::unique_ptr<Executor>(net.SimpleBind(Context::cpu(), weights));
}

Arrays FirstWeights(const Symbol& net) {
  Arrays weights;
  net.InferArgsMap(Context::cpu(), &weights,
                   {{"data", NDArray(Shape(1, 1, 28, 28), Context::cpu())}});
  weights.erase("data");
  weights.erase("softmax_label");
  Xavier xavier(Xavier::gaussian, Xavier::in, 2);
  for (auto& [name, array] : weights) xavier(name, &array);
  return weights;
}

// Returns the accuracy on the batches that it saw. Without an optimizer it only predicts.
float RunEpoch(const Symbol& net, Executor& executor, MXDataIter& batches, int max_batches,
               Optimizer* optimizer) {
  const std::vector<std::string> names = net.ListArguments();
  Arrays arguments = executor.arg_dict();
  Accuracy accuracy;
  batches.Reset();
  for (int step = 0; step < max_batches && batches.Next(); ++step) {
    const DataBatch batch = batches.GetDataBatch();
    batch.data.CopyTo(&arguments["data"]);
    batch.label.CopyTo(&arguments["softmax_label"]);
    executor.Forward(optimizer != nullptr);
    if (optimizer != nullptr) {
      executor.Backward();
      for (size_t i = 0; i < names.size(); ++i) {
        if (IsInput(names[i])) continue;
        optimizer->Update(i, executor.arg_arrays[i], executor.grad_arrays[i]);
      }
    }
    accuracy.Update(batch.label, executor.outputs[0]);
  }
  return accuracy.Get();
}

void Save(const std::string& prefix, const Symbol& net, const Arrays& weights) {
  Arrays named;
  for (const auto& [name, array] : weights) named.emplace("arg:" + name, array);
  NDArray::Save(prefix + "-0000.params", named);
  net.Save(prefix + "-symbol.json");
}

void Train(const CommandLine& line) {
  constexpr int kAll = std::numeric_limits<int>::max();
  const int epochs = line.Number("--epochs", 1);
  const int batch_size = line.Number("--batch-size", 1);
  const int seed = line.Number("--seed", 0);
  const int max_batches =
      line.Text("--max-batches").empty() ? kAll : line.Number("--max-batches", 1);
  double rate = line.Number("--lr", 0.0);
  const std::string& output = line.Text("--output");
  const std::filesystem::path folder = std::filesystem::path(output).parent_path();
  if (!folder.empty() && !std::filesystem::is_directory(folder)) {
    CommandLine::Refuse("--output is in '" + folder.string() + "', which is not a folder");
  }

  const Symbol net = Network(line.Text("--network"));
  MXDataIter train_set = Images(line.Text("--data") + "/train", batch_size, seed);
  MXDataIter test_set = Images(line.Text("--data") + "/t10k", kTestBatchSize, seed);
  MXRandomSeed(seed);
  const Arrays weights = FirstWeights(net);

  const std::unique_ptr<Optimizer> adam(OptimizerRegistry::Find("adam"));
  adam->SetParam("rescale_grad", 1.0 / batch_size);
  const std::unique_ptr<Executor> trainer = Bind(net, weights, batch_size);
  std::cout << std::fixed << std::setprecision(4);
  for (int epoch = 1; epoch <= epochs; ++epoch, rate *= 0.6) {
    adam->SetParam("lr", rate);
    const float accuracy = RunEpoch(net, *trainer, train_set, max_batches, adam.get());
    std::cout << "epoch " << epoch << ": training accuracy " << accuracy << '\n' << std::flush;
  }

  if (!output.empty()) Save(output, net, weights);
  const float accuracy =
      RunEpoch(net, *Bind(net, weights, kTestBatchSize), test_set, kAll, nullptr);
  std::cout << "test accuracy: " << accuracy << '\n';
}

}  // namespace

int main(int argc, char** argv) { return Main(argc, argv, Describe, Train); }

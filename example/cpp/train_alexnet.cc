// Trains AlexNet (Krizhevsky et al., 2012) for a few steps. Its layers are put together with
// Operator, which serves every operator by name.

#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "command_line.h"
#include "mxnet-cpp/MxNetCpp.h"

using namespace mxnet::cpp;

namespace {

Usage Describe() {
  return {"Trains AlexNet for a few steps, and prints the loss of each.",
          {},
          {{"--records", "", "a RecordIO file of images; without it, one batch of noise"},
           {"--steps", "5", "batches to learn from"},
           {"--batch-size", "8", "images in a step"},
           {"--size", "224", "the side of an image"},
           {"--classes", "1000", "the count of classes"},
           {"--lr", "0.001", "the learning rate"},
           {"--seed", "0", "decides the first weights, the noise and the dropout"}}};
}

Symbol Convolve(const std::string& name, const Symbol& input, int filters, int kernel, int stride) {
  return relu(Operator("Convolution")
                  .SetParam("num_filter", filters)
                  .SetParam("kernel", Shape(kernel, kernel))
                  .SetParam("stride", Shape(stride, stride))
                  .SetParam("pad", Shape(kernel / 2, kernel / 2))
                  .SetInput("data", input)
                  .CreateSymbol(name));
}

Symbol Pool(const Symbol& input) {
  return Operator("Pooling")
      .SetParam("pool_type", "max")
      .SetParam("kernel", Shape(3, 3))
      .SetParam("stride", Shape(2, 2))
      .SetInput("data", input)
      .CreateSymbol();
}

Symbol Dense(const std::string& name, const Symbol& input, int units) {
  return Operator("FullyConnected").SetParam("num_hidden", units)(input).CreateSymbol(name);
}

Symbol AlexNet(int classes) {
  Symbol net = Pool(LRN(Convolve("conv1", Symbol::Variable("data"), 96, 11, 4), 5));
  net = Pool(LRN(Convolve("conv2", net, 256, 5, 1), 5));
  net = Convolve("conv3", net, 384, 3, 1);
  net = Convolve("conv4", net, 384, 3, 1);
  net = Pool(Convolve("conv5", net, 256, 3, 1));
  net = Dropout(relu(Dense("fc6", net, 4096)), 0.5);
  net = Dropout(relu(Dense("fc7", net, 4096)), 0.5);
  return SoftmaxOutput("softmax", Dense("fc8", net, classes), Symbol::Variable("label"));
}

MXDataIter Records(const std::string& file, int batch_size, int size) {
  MXDataIter records("ImageRecordIter");
  for (const std::string channel : {"r", "g", "b"}) {
    records.SetParam("mean_" + channel, 128).SetParam("std_" + channel, 64);
  }
  return records.SetParam("path_imgrec", file)
      .SetParam("data_shape", Shape(3, size, size))
      .SetParam("resize", size)
      .SetParam("batch_size", batch_size)
      .CreateDataIter();
}

void Train(const CommandLine& line) {
  const int steps = line.Number("--steps", 1);
  const int batch_size = line.Number("--batch-size", 1);
  const int size = line.Number("--size", 57);  // The least that the three poolings leave room for.
  const int classes = line.Number("--classes", 2);
  const std::unique_ptr<Optimizer> sgd(OptimizerRegistry::Find("sgd"));
  sgd->SetParam("lr", line.Number("--lr", 0.0))
      ->SetParam("momentum", 0.9)
      ->SetParam("wd", 5e-4)
      ->SetParam("rescale_grad", 1.0 / batch_size);
  MXRandomSeed(line.Number("--seed", 0));

  const Context cpu = Context::cpu();
  NDArray data(Shape(batch_size, 3, size, size), cpu);
  NDArray label(Shape(batch_size), cpu);
  std::optional<MXDataIter> records;
  if (line.Text("--records").empty()) {
    NDArray::SampleGaussian(0, 1, &data);
    NDArray::SampleUniform(0, classes, &label);
    Operator("floor")(label).Invoke(label);
  } else {
    records = Records(line.Text("--records"), batch_size, size);
  }

  const Symbol net = AlexNet(classes);
  const std::unique_ptr<Executor> executor(net.SimpleBind(cpu, {{"data", data}, {"label", label}}));
  const std::vector<std::string> names = net.ListArguments();
  std::vector<int> weights;
  Xavier xavier(Xavier::gaussian, Xavier::in, 1);
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == "data" || names[i] == "label") continue;
    xavier(names[i], &executor->arg_arrays[i]);
    weights.push_back(i);
  }

  for (int step = 1; step <= steps; ++step) {
    if (records) {
      if (!records->Next()) {
        records->Reset();
        CHECK(records->Next()) << "the file has no images";
      }
      records->GetData().CopyTo(&data);
      records->GetLabel().CopyTo(&label);
    }
    executor->Forward(true);
    executor->Backward();
    for (const int i : weights) sgd->Update(i, executor->arg_arrays[i], executor->grad_arrays[i]);
    LogLoss loss;
    loss.Update(label, executor->outputs[0]);
    std::cout << "step " << step << ": loss " << loss.Get() << '\n' << std::flush;
  }
  NDArray::WaitAll();
}

}  // namespace

int main(int argc, char** argv) { return Main(argc, argv, Describe, Train); }

// Runs any saved model on the arrays of a file.

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "command_line.h"
#include "mxnet/predictor.h"

using namespace mxnet::predict;

namespace {

constexpr int kWarmUp = 1000;  // Predictions after which every pool should have its final size.

Usage Describe() {
  return {
      "Runs a model on INPUT, a .params file of arrays named after its inputs, and writes its\n"
      "outputs to the .params file OUTPUT.",
      {"SYMBOL_FILE", "PARAMS_FILE", "INPUT", "OUTPUT"},
      {{"--repeat", "1", "predict this often; beyond 1000 times, print the resident memory"},
       {"--time", nullptr, "print the median milliseconds of a prediction, after one to warm up"}}};
}

long ResidentKib() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (long size = 0; word == "VmRSS:" && status >> size) return size;
  }
  throw std::runtime_error("/proc/self/status does not give the resident memory");
}

void Run(const CommandLine& line) {
  const int repeat = line.Number("--repeat", 1);
  const bool is_timed = line.Flag("--time");
  const Model model = Model::Load(line.Text("SYMBOL_FILE"), line.Text("PARAMS_FILE"));
  const std::vector<NamedTensor> inputs = LoadTensors(line.Text("INPUT"));
  if (!inputs.empty() && inputs[0].name.empty()) {
    throw std::invalid_argument("the arrays in " + line.Text("INPUT") + " have no names");
  }
  if (is_timed) model.Predict(inputs);

  std::vector<Tensor> outputs;
  std::vector<double> milliseconds(is_timed ? repeat : 0);
  long early_memory = 0;
  for (int i = 0; i < repeat; ++i) {
    const auto start = std::chrono::steady_clock::now();
    outputs = model.Predict(inputs);  // It returns once the values are in memory.
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (is_timed) milliseconds[i] = time.count();
    if (i + 1 == kWarmUp) early_memory = ResidentKib();
  }
  if (repeat > kWarmUp) {
    std::cout << "resident memory: " << early_memory << " KiB after " << kWarmUp << " predictions, "
              << ResidentKib() << " KiB after " << repeat << '\n';
  }
  if (is_timed) {
    std::ranges::sort(milliseconds);
    const double median = (milliseconds[(repeat - 1) / 2] + milliseconds[repeat / 2]) / 2;
    std::cout << "median time: " << median << " ms\n";
  }

  std::vector<NamedTensor> named;
  for (const std::string& name : model.output_names()) {
    named.push_back({name, outputs[named.size()]});
  }
  SaveTensors(line.Text("OUTPUT"), named);
}

}  // namespace

int main(int argc, char** argv) { return Main(argc, argv, Describe, Run); }

// Classifies an image that OpenCV reads.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "command_line.h"
#include "mxnet/predictor.h"

using namespace mxnet::predict;

namespace {

Usage Describe() {
  return {
      "Prints the likeliest classes of an image, each with its score. The image is scaled so that\n"
      "its middle square has the given size, and its RGB values run from 0 to 1 before --mean and\n"
      "--std apply. Either takes one number, or one for each channel.",
      {"SYMBOL_FILE", "PARAMS_FILE", "IMAGE"},
      {{"--labels", "", "a file with the name of a class on each line"},
       {"--top", "5", "how many classes to print"},
       {"--size", "224", "the side of the model's input"},
       {"--gray", nullptr, "give the model one channel"},
       {"--mean", "0", "to subtract; ImageNet models want 0.485,0.456,0.406"},
       {"--std", "1", "to divide by; ImageNet models want 0.229,0.224,0.225"},
       {"--softmax", nullptr, "make probabilities of the scores, if the model does not"}}};
}

cv::Mat ReadSquare(const std::string& file, int size, bool is_gray) {
  if (!std::ifstream(file)) throw std::runtime_error("cannot open " + file);
  const cv::Mat image = cv::imread(file, is_gray ? cv::IMREAD_GRAYSCALE : cv::IMREAD_COLOR);
  if (image.empty()) throw std::runtime_error(file + " is not an image that OpenCV can read");
  const int side = std::min(image.rows, image.cols);
  const cv::Rect middle((image.cols - side) / 2, (image.rows - side) / 2, side, side);
  cv::Mat square;
  cv::resize(image(middle), square, {size, size}, 0, 0,
             side > size ? cv::INTER_AREA : cv::INTER_LINEAR);
  if (!is_gray) cv::cvtColor(square, square, cv::COLOR_BGR2RGB);
  return square;
}

std::vector<float> PerChannel(const CommandLine& line, const std::string& name, size_t channels) {
  std::vector<float> values = line.Numbers(name);
  if (values.size() != 1 && values.size() != channels) {
    CommandLine::Refuse(name + " needs one number, or one for each channel");
  }
  values.resize(channels, values[0]);
  return values;
}

// OpenCV writes each plane straight into the tensor.
Tensor ToInput(const cv::Mat& image, const CommandLine& line) {
  std::vector<cv::Mat> planes;
  cv::split(image, planes);
  const std::vector<float> means = PerChannel(line, "--mean", planes.size());
  const std::vector<float> deviations = PerChannel(line, "--std", planes.size());
  Tensor input(DType::kFloat32, {1, image.channels(), image.rows, image.cols});
  const std::span<float> values = input.mutable_values<float>();
  for (size_t i = 0; i < planes.size(); ++i) {
    if (deviations[i] <= 0) CommandLine::Refuse("--std must be positive");
    const cv::Mat target(image.size(), CV_32F, &values[i * image.total()]);
    planes[i].convertTo(target, CV_32F, 1 / (255.0 * deviations[i]), -means[i] / deviations[i]);
  }
  return input;
}

std::vector<std::string> ClassNames(const std::string& file, size_t count) {
  std::vector<std::string> names;
  if (file.empty()) {
    while (names.size() < count) names.push_back("class " + std::to_string(names.size()));
    return names;
  }
  std::ifstream lines(file);
  if (!lines) throw std::runtime_error("cannot open " + file);
  for (std::string name; std::getline(lines, name);) {
    if (names.empty() && name.starts_with("\xEF\xBB\xBF")) name.erase(0, 3);
    name.erase(name.find_last_not_of(" \t\r") + 1);
    names.push_back(name);
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  if (names.size() != count) {
    throw std::runtime_error(file + " names " + std::to_string(names.size()) +
                             " classes, but the model has " + std::to_string(count));
  }
  return names;
}

void Softmax(std::span<float> scores) {
  const float largest = std::ranges::max(scores);
  for (float& score : scores) score = std::exp(score - largest);
  const float sum = std::accumulate(scores.begin(), scores.end(), 0.0F);
  for (float& score : scores) score /= sum;
}

void Classify(const CommandLine& line) {
  const size_t top = line.Number("--top", 1);
  const cv::Mat image =
      ReadSquare(line.Text("IMAGE"), line.Number("--size", 1), line.Flag("--gray"));
  const Model model = Model::Load(line.Text("SYMBOL_FILE"), line.Text("PARAMS_FILE"));
  Tensor output = model.Predict(ToInput(image, line))[0];

  const std::span<float> scores = output.mutable_values<float>();
  if (line.Flag("--softmax")) Softmax(scores);
  const std::vector<std::string> names = ClassNames(line.Text("--labels"), scores.size());
  std::vector<size_t> classes(scores.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::stable_sort(classes, std::ranges::greater(), [&](size_t i) { return scores[i]; });
  classes.resize(std::min(top, classes.size()));
  std::cout << std::fixed << std::setprecision(4);
  for (const size_t i : classes) std::cout << scores[i] << ' ' << names[i] << '\n';
}

}  // namespace

int main(int argc, char** argv) { return Main(argc, argv, Describe, Classify); }

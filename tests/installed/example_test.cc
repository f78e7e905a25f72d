// The programs of example/cpp and of the manual, run as a user would run them.
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "arrays.h"
#include "mxnet-cpp/executor.h"
#include "mxnet-cpp/io.h"

namespace mxnet::cpp {
namespace {

using client::Text;

const std::string kData = "/usr/share/datasets/fashion-mnist";

struct Outcome {
  int status;
  std::string text;  // Both streams.

  // The number that follows the last `words`.
  double After(const std::string& words) const {
    const size_t place = text.rfind(words);
    client::Require(place != std::string::npos, "'", words, "' is not in: ", text);
    return std::stod(text.substr(place + words.size()));
  }
};

class Example : public testing::Test {
 protected:
  static std::string Path(const std::string& program) {
    return Text(std::getenv("MXWEAVE_EXAMPLES"), "/", program);
  }

  // In the scratch folder, and with nothing but its run path to find the library by.
  Outcome Launch(const std::string& path, const std::string& arguments) const {
    const std::string command = Text("cd '", folder_ / "", "' && env -u LD_LIBRARY_PATH '", path,
                                     "' ", arguments, " >log 2>&1");
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, folder_.Read("log")};
  }

  Outcome Run(const std::string& program, const std::string& arguments) const {
    Outcome outcome = Launch(Path(program), arguments);
    EXPECT_EQ(outcome.status, 0) << program << " " << arguments << ": " << outcome.text;
    return outcome;
  }

  void ExpectFailure(const std::string& program, const std::string& arguments,
                     const std::string& cause) const {
    const Outcome outcome = Launch(Path(program), arguments);
    EXPECT_EQ(outcome.status, 1) << program << " " << arguments;
    EXPECT_TRUE(Contains(outcome.text, cause));
  }

  // Writes the first test images to the file "input", and returns what an executor makes of them.
  Floats SaveInputAndPredict(int count) const {
    MXDataIter images("MNISTIter");
    images.SetParam("image", kData + "/t10k-images-idx3-ubyte.gz")
        .SetParam("label", kData + "/t10k-labels-idx1-ubyte.gz")
        .SetParam("shuffle", false)
        .SetParam("silent", true)
        .SetParam("batch_size", count)
        .CreateDataIter()
        .Next();
    std::map<std::string, NDArray> arrays = {{"data", images.GetData()}};
    NDArray::Save(folder_ / "input", arrays);
    for (const auto& [name, array] : NDArray::LoadToMap(folder_ / "net-0000.params")) {
      arrays[name.substr(4)] = array;
    }
    const std::unique_ptr<Executor> executor(
        Symbol::Load(folder_ / "net-symbol.json").SimpleBind(Context::cpu(), arrays));
    executor->Forward(false);
    return Values(executor->outputs[0]);
  }

  const std::string model_ = "net-symbol.json net-0000.params ";
  Scratch folder_;
};

// Tests that need Debian's dataset-fashion-mnist.
class Fashion : public Example {
 protected:
  void SetUp() override {
    ASSERT_TRUE(std::filesystem::exists(kData)) << "install the package dataset-fashion-mnist";
  }

  Outcome TrainLeNet(int seed) const {
    return Run("train_fashion_mnist",
               Text("--network lenet --epochs 1 --max-batches 100 --output net --seed ", seed));
  }
};

TEST_F(Fashion, IsLearntTo85PercentAndBothPredictorsAgreeWithTheExecutor) {
  EXPECT_GE(Run("train_fashion_mnist", "--output net").After("\ntest accuracy: "), 0.85);
  const Floats expected = SaveInputAndPredict(3);

  const Outcome outcome = Run("predict", model_ + "input output --repeat 10000 --time");
  EXPECT_TRUE(Near(Values(NDArray::LoadToList(folder_ / "output").at(0)), expected));
  // Leaking even the smallest allocation in each call would add 280 KiB.
  EXPECT_LT(outcome.After("predictions, ") - outcome.After("resident memory: "), 256);
  EXPECT_GT(outcome.After("median time: "), 0);

  std::istringstream lines(Run("predict_in_c", model_ + "input").text);
  EXPECT_TRUE(Near(Floats(std::istream_iterator<float>(lines), {}), expected));

  ExpectFailure("predict", model_ + "net-0000.params output", "arg:fc1_bias");
  ExpectFailure("predict_in_c", "input input input", "JSON");
}

TEST_F(Fashion, LeNetLearnsAndClassifiesAnImage) {
  EXPECT_GE(TrainLeNet(1).After("test accuracy: "), 0.7);
  if (!std::filesystem::exists(Path("classify_image"))) GTEST_SKIP() << "OpenCV was not found";
  const Floats scores = SaveInputAndPredict(1);
  ASSERT_EQ(std::ranges::max_element(scores) - scores.begin(), 9);  // It is an ankle boot.

  // Twice as large, and between white margins that the crop must remove.
  const Floats pixels = Values(NDArray::LoadToMap(folder_ / "input").at("data"));
  std::string image = "P5 64 56 255\n";
  for (int y = 0; y < 56; ++y) {
    image.append(4, '\xFF');
    for (int x = 0; x < 56; ++x) image += static_cast<uint8_t>(pixels[y / 2 * 28 + x / 2] * 256);
    image.append(4, '\xFF');
  }
  folder_.Write("boot.pgm", image);
  folder_.Write("labels",
                "\xEF\xBB\xBF"
                "0\r\n1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n8\r\nboot \r\n \t\r\n\r\n");
  const std::string call = model_ + "boot.pgm --size 28 ";
  // The iterator divides by 256, and the example by 255.
  const std::string text =
      Run("classify_image", call + "--gray --std 1.0039216 --labels labels --top 1").text;
  EXPECT_NEAR(std::stod(text), scores[9], 1e-4);
  EXPECT_EQ(text.substr(6), " boot\n");

  ExpectFailure("classify_image", call, "conv1");
  ExpectFailure("classify_image", call + "--gray --labels boot.pgm", "but the model has 10");
  ExpectFailure("classify_image", call + "--mean 1,2", "one for each channel");
  ExpectFailure("classify_image", model_ + "labels", "not an image");
}

TEST_F(Example, ClassifiesByTheChannelsInTheOrderRedGreenBlue) {
  if (!std::filesystem::exists(Path("classify_image"))) GTEST_SKIP() << "OpenCV was not found";
  (Symbol("data") * 1).Save(folder_ / "net-symbol.json");
  NDArray::Save(folder_ / "net-0000.params", std::vector<NDArray>());
  folder_.Write("pixel.ppm", "P6 1 1 255\n\xFF\x33\x66");
  const std::string call = model_ + "pixel.ppm --size 1 --mean 0,0.1,0.2 --std 1,0.2,2";
  EXPECT_EQ(Run("classify_image", call).text, "1.0000 class 0\n0.5000 class 1\n0.1000 class 2\n");
  EXPECT_EQ(Run("classify_image", call + " --softmax --top 1").text, "0.4967 class 0\n");
}

TEST_F(Example, AlexNetLowersItsLoss) {
  const Outcome outcome =
      Run("train_alexnet", "--size 67 --classes 10 --batch-size 4 --steps 8 --lr 0.003");
  EXPECT_LT(outcome.After("step 8: loss "), 0.75 * outcome.After("step 1: loss "));
}

// The installed library must find its OpenCV plugin for this.
TEST_F(Example, AlexNetReadsRecords) {
  const LibFeature* features = nullptr;
  const auto count = client::Get<size_t>(MXLibInfoFeatures, &features);
  if (std::none_of(features, features + count, [](const LibFeature& feature) {
        return feature.name == std::string("OPENCV") && feature.enabled;
      })) {
    ASSERT_FALSE(
        std::filesystem::exists(Text(std::getenv("MXWEAVE_BUILD"), "/libmxnet_opencv.so")));
    GTEST_SKIP() << "the library was built without OpenCV";
  }
  // A header of zeros gives the label 0.
  const std::string record = std::string(24, '\0') + "P6 2 2 255\n" + std::string(12, 'x');
  auto* const writer =
      client::Get<RecordIOHandle>(MXRecordIOWriterCreate, (folder_ / "images.rec").c_str());
  for (int i = 0; i < 2; ++i) {
    client::Check(MXRecordIOWriterWriteRecord(writer, record.data(), record.size()));
  }
  client::Check(MXRecordIOWriterFree(writer));
  const std::string call = "--records images.rec --size 57 --classes 2 --batch-size 2 --steps 2";
  EXPECT_GT(Run("train_alexnet", call).After("step 2: loss "), 0);
}

TEST_F(Example, ExplainsItsOptionsAndRefusesBadOnes) {
  for (const char* program : {"train_fashion_mnist", "train_alexnet", "predict", "predict_in_c"}) {
    EXPECT_TRUE(Run(program, "--help").text.starts_with("usage: "));
  }
  for (const auto& [arguments, cause] : std::map<std::string, std::string>{
           {"--epoch 1", "unknown option --epoch"},
           {"--epochs", "--epochs needs a value"},
           {"--epochs=1.5", "--epochs needs an integer, got '1.5'"},
           {"--batch-size 0", "--batch-size must be at least 1, got 0"},
           {"--lr nan", "--lr needs a number"},
           {"--network vgg", "mlp or lenet"},
           {"--data nowhere", "nowhere/train-images"},
           {"--output nowhere/net", "not a folder"},
           {"extra", "unexpected argument 'extra'"}}) {
    ExpectFailure("train_fashion_mnist", arguments, cause);
  }
  ExpectFailure("predict", "a b c", "OUTPUT is missing");
  ExpectFailure("predict", "a b c d --time=1", "takes no value");
  ExpectFailure("predict", "absent absent c d", "absent");
}

TEST_F(Example, TheManualsProgramsTrainAndPredict) {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const Outcome trained = Launch(folder / "manual_train", "");
  ASSERT_EQ(trained.status, 0) << trained.text;
  EXPECT_EQ(trained.After("accuracy "), 1);
  const Outcome predicted = Launch(folder / "manual_predict", "");
  ASSERT_EQ(predicted.status, 0) << predicted.text;
  EXPECT_GT(predicted.After("0 xor 1 is 1 with probability "), 0.9);
}

}  // namespace
}  // namespace mxnet::cpp

// Shapes, arrays, operators on them, and logging.
#include <sstream>

#include "arrays.h"
#include "mxnet-cpp/logging.h"
#include "mxnet-cpp/operator.h"

namespace mxnet::cpp {
namespace {

using client::Text;

TEST(Shape, IsWrittenAndReadAsATuple) {
  for (const auto& [shape, text] : {std::pair{Shape(), "()"},
                                    {Shape(3), "(3,)"},
                                    {Shape(2, -1, 4), "(2,-1,4)"},
                                    {Shape(1, 2, 3, 4, 5, 6), "(1,2,3,4,5,6)"}}) {
    EXPECT_EQ(Text(shape), text);
    Shape read(9);
    EXPECT_TRUE(std::istringstream(text) >> read);
    EXPECT_EQ(read, shape);
  }
  Shape shape;
  EXPECT_TRUE(std::istringstream(" ( 2 , 3 ) ") >> shape);
  for (const char* bad : {"(1 2)", "(1,", "(a)", ""})
    EXPECT_FALSE(std::istringstream(bad) >> shape);
  EXPECT_EQ(shape.Size(), 6);
  EXPECT_REFUSED(shape[2], "the shape (2,3) has no axis 2");
}

TEST(NDArray, DoesArithmetic) {
  const NDArray a = Vector({6, 9});
  const NDArray b = Vector({4, 2});
  EXPECT_EQ(Text(a + b, a - b, a * b, a / b, a % b), "[10, 11][2, 7][24, 18][1.5, 4.5][2, 1]");
  EXPECT_EQ(Text(a + 4, a - 4, a * 4, a / 4, a % 4), "[10, 13][2, 5][24, 36][1.5, 2.25][2, 1]");
  NDArray c = a.Copy(Context::cpu());
  const NDArray same = c;
  ((((c += b) *= b) -= a) /= b) %= Vector({5, 4});
  EXPECT_EQ(Values(same), (Floats{3.5, 2.5}));
  ((((c += 1) *= 4) -= 2) /= 2) %= 5;
  EXPECT_EQ(Values(same), (Floats{3, 1}));
  EXPECT_EQ(Values(a), (Floats{6, 9}));
  EXPECT_REFUSED(a + Vector({1, 2, 3}), "broadcast_add");
}

TEST(NDArray, PassesEveryDigitOfAScalar) {
  EXPECT_EQ((Vector({1}) * 1.2345678e-20F).At(0), 1.2345678e-20F);
}

TEST(NDArray, HasViewsAndCheckedElements) {
  const NDArray matrix = Array({0, 1, 2, 3, 4, 5}, Shape(3, 2));
  matrix.Slice(1, 2) = 7;
  EXPECT_EQ(Values(matrix), (Floats{0, 1, 7, 7, 4, 5}));
  EXPECT_EQ(matrix.At(2, 1), 5);
  EXPECT_EQ(matrix.Reshape(Shape(-1, 1, 3)).At(1, 0, 1), 4);
  EXPECT_EQ(matrix.Reshape(Shape(6)).At(4, 0), 4);
  EXPECT_EQ(Values(matrix.ArgmaxChannel()), (Floats{1, 0, 1}));
  EXPECT_EQ(matrix.GetData()[5], 5);
  EXPECT_REFUSED(matrix.At(6), "index 6 is outside");
  EXPECT_REFUSED(matrix.At(0, 2), "(0,2) is outside the shape (3,2)");
  EXPECT_REFUSED(matrix.At(0, 0, 0), "three indices");
}

TEST(NDArray, ConvertsOtherTypesToAndFromFloats) {
  for (const int dtype : {1, 2, 3, 4, 5, 6, 12}) {
    NDArray array = Empty(Shape(2), dtype);
    array = 3;
    EXPECT_EQ(Values(array), (Floats{3, 3}));
    array.SyncCopyFromCPU({1, 100});
    EXPECT_EQ(array.Copy(Context::cpu()).GetDType(), dtype);
    EXPECT_EQ(array.At(1), 100);
  }
}

TEST(NDArray, RefusesBuffersOfTheWrongSize) {
  Floats three(3);
  EXPECT_REFUSED(Array(three, Shape(2, 2)), "3");
  EXPECT_REFUSED(Vector({1, 2}).SyncCopyToCPU(three.data(), 3), "3");
  EXPECT_REFUSED(NDArray() = 1, "without a shape");
  EXPECT_EQ(Text(NDArray()), "[]");
}

TEST(NDArray, IsSavedAndLoaded) {
  const Scratch folder;
  NDArray::Save(folder / "map", {{"a", Vector({1})}, {"b", Vector({2, 3})}});
  NDArray::Save(folder / "list", std::vector{Vector({4})});
  const std::string bytes = folder.Read("map");
  EXPECT_EQ(Values(NDArray::LoadToMap(folder / "map").at("b")), (Floats{2, 3}));
  EXPECT_EQ(NDArray::LoadToList(folder / "list").at(0).At(0), 4);
  EXPECT_EQ(NDArray::LoadFromBufferToMap(bytes.data(), bytes.size()).at("a").At(0), 1);
  EXPECT_EQ(NDArray::LoadFromBufferToList(bytes.data(), bytes.size()).size(), 2);
  EXPECT_REFUSED(NDArray::LoadToMap(folder / "list"), "no names");
  EXPECT_REFUSED(NDArray::LoadToList(folder / "absent"), "absent");
}

TEST(Operator, TakesArraysByNameOrByPosition) {
  const NDArray a = Vector({5, 7});
  const NDArray b = Vector({1, 2});
  NDArray out;
  Operator("elemwise_sub").SetInput("rhs", b).SetInput("lhs", a).Invoke(out);
  EXPECT_EQ(Values(out), (Floats{4, 5}));
  Operator("clip")(a, 0, 6).Invoke(out);
  EXPECT_EQ(Values(out), (Floats{5, 6}));
  Operator("clip").SetParam(0, b).SetParam(1, 1.5).SetParam(2, 9).Invoke(out);
  EXPECT_EQ(Values(out), (Floats{1.5, 2}));

  const NDArray joined = Operator("concat")(std::vector{a, b})(a).SetParam("dim", 0).Invoke()[0];
  EXPECT_EQ(Values(joined), (Floats{5, 7, 1, 2, 5, 7}));
  std::vector<NDArray> parts;
  Operator("split")(joined).SetParam("num_outputs", 3).SetParam("axis", 0).Invoke(parts);
  ASSERT_EQ(parts.size(), 3);
  EXPECT_EQ(Values(parts[1]), Values(b));
}

TEST(Operator, RefusesWhatTheOperatorDoesNotTake) {
  const NDArray a = Vector({1});
  EXPECT_REFUSED(Operator("no_such_operator"), "no_such_operator");
  EXPECT_REFUSED(Operator("sum")(a).SetParam("slope", 1).Invoke(), "slope");
  EXPECT_REFUSED(Operator("relu").SetInput("x", a).Invoke(), "relu has no input 'x'");
  EXPECT_REFUSED(Operator("relu")(a).SetInput("data", a).Invoke(), "'data' twice");
  EXPECT_REFUSED(Operator("relu")(a, a), "at most 1");
  EXPECT_REFUSED(Operator("relu")(a, 1), "position 1");
  EXPECT_REFUSED(Operator("relu")(a).CreateSymbol(), "needs symbols");
  EXPECT_REFUSED(Operator("relu")(Symbol("x")).Invoke(), "needs arrays");
}

TEST(Operator, ReportsAKernelsFailureWhenItsResultIsRead) {
  const Operator take = Operator("take")(Vector({1}), Vector({4})).SetParam("mode", "raise");
  EXPECT_REFUSED(Values(take.Invoke()[0]), "take");
}

TEST(Logging, WritesALineAndThrowsOnAFailedCheck) {
  testing::internal::CaptureStderr();
  LG << "epoch " << 3;
  EXPECT_TRUE(testing::internal::GetCapturedStderr().ends_with(": epoch 3\n"));
  int calls = 0;
  CHECK_EQ(++calls, 1) << ++calls;
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(Refuses([] { CHECK_LT(2, 1) << "why"; }, "(2 vs. 1) why"));
  EXPECT_TRUE(Refuses([&] { CHECK(calls == 0); }, "calls == 0"));
  EXPECT_THROW(LOG(FATAL) << "stop", dmlc::Error);
}

}  // namespace
}  // namespace mxnet::cpp

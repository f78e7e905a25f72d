#include "operator/params.h"

#include <gtest/gtest.h>

namespace mxnet {
namespace {

TEST(Params, ReadsEverySpellingOfATuple) {
  for (const char* text : {"(3, 4)", "(3,4)", "[3,4]", " ( 3 , 4 , ) ", "(3L, 4L)"}) {
    Dims dims;
    EXPECT_TRUE(ParseValue(text, dims)) << text;
    EXPECT_EQ(dims, (Dims{3, 4})) << text;
  }
  for (const char* text : {"(3,)", "(3)", "3"}) {
    Dims dims;
    EXPECT_TRUE(ParseValue(text, dims)) << text;
    EXPECT_EQ(dims, Dims{3}) << text;
  }
}

TEST(Params, RefusesWhatIsNotATuple) {
  for (const char* text : {"", "(", "(,)", "(3 4)", "(3,,4)", "(3]", "(1.5,)", "(None,)", "x"}) {
    Dims dims;
    EXPECT_FALSE(ParseValue(text, dims)) << text;
  }
}

TEST(Params, KeepsIntegerScalarsExact) {
  Scalar scalar;
  ASSERT_TRUE(ParseValue("9007199254740993", scalar));
  EXPECT_EQ(scalar.As<int64_t>(), 9007199254740993);
  ASSERT_TRUE(ParseValue("-2.75", scalar));
  EXPECT_EQ(scalar.As<int32_t>(), -2);
  EXPECT_FALSE(ParseValue("1.5x", scalar));
}

}  // namespace
}  // namespace mxnet

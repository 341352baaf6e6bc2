#include "class_test.h"
#include "ops/ceil.h"
#include "ops/cos.h"
#include "ops/exp.h"
#include "ops/floor.h"
#include "ops/log.h"
#include "ops/logical_not.h"
#include "ops/neg.h"
#include "ops/round.h"
#include "ops/sin.h"
#include "ops/sqrt.h"
#include "ops/square.h"

namespace mindspore::ops {
namespace {

class UnaryClassTest : public UT::Common {};

TEST_F(UnaryClassTest, Ceil) {
  const Typed x = {kF32, {3}};
  EXPECT_EQ(ResultFor(std::make_shared<Ceil>(), {x}), x);
}

TEST_F(UnaryClassTest, Cos) {
  const Typed x = {kF32, {2, 3, 4, 5}};
  EXPECT_EQ(ResultFor(std::make_shared<Cos>(), {x}), x);
}

TEST_F(UnaryClassTest, Exp) {
  const Typed x = {kF16, {2, 3, 4, 5}};
  EXPECT_EQ(ResultFor(std::make_shared<Exp>(), {x}), x);
}

TEST_F(UnaryClassTest, Floor) {
  const Typed x = {kF32, {2, 2}};
  EXPECT_EQ(ResultFor(WithDefaults<Floor>(), {x}), x);
}

TEST_F(UnaryClassTest, Log) {
  const Typed x = {kF32, {1, 3}};
  EXPECT_EQ(ResultFor(std::make_shared<Log>(), {x}), x);
}

TEST_F(UnaryClassTest, LogicalNot) {
  const Typed x = {kNumberTypeBool, {3}};
  EXPECT_EQ(ResultFor(WithDefaults<LogicalNot>(), {x}), x);
}

TEST_F(UnaryClassTest, Neg) {
  const Typed x = {kF32, {2, 3, 4, 5}};
  EXPECT_EQ(ResultFor(std::make_shared<Neg>(), {x}), x);
}

TEST_F(UnaryClassTest, Round) {
  const Typed x = {kF32, {5}};
  EXPECT_EQ(ResultFor(std::make_shared<Round>(), {x}), x);
}

TEST_F(UnaryClassTest, Sin) {
  const Typed x = {kF32, {1, 4}};
  EXPECT_EQ(ResultFor(WithDefaults<Sin>(), {x}), x);
}

TEST_F(UnaryClassTest, Sqrt) {
  const Typed x = {kF32, {1, 4}};
  EXPECT_EQ(ResultFor(WithDefaults<Sqrt>(), {x}), x);
}

TEST_F(UnaryClassTest, Square) {
  const Typed x = {kF32, {3}};
  EXPECT_EQ(ResultFor(WithDefaults<Square>(), {x}), x);
}

}  // namespace
}  // namespace mindspore::ops

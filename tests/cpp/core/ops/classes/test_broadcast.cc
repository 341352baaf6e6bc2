#include "class_test.h"
#include "ops/add.h"
#include "ops/addn.h"
#include "ops/div.h"
#include "ops/equal.h"
#include "ops/less.h"
#include "ops/maximum.h"
#include "ops/minimum.h"
#include "ops/mul.h"
#include "ops/pow.h"
#include "ops/real_div.h"
#include "ops/squared_difference.h"
#include "ops/sub.h"
#include "ops/where.h"

namespace mindspore::ops {
namespace {

class BroadcastClassTest : public UT::Common {};

TEST_F(BroadcastClassTest, Add) {
  const Typed x = {kF32, {1, 3}};
  EXPECT_EQ(ResultFor(WithDefaults<Add>(), {x, x}), x);
}

TEST_F(BroadcastClassTest, AddN) {
  const auto op = std::make_shared<AddN>();
  EXPECT_EQ(TypeOf(op->Infer({TupleOfOnes({{kF32, {3, 2, 7, 7}}, {kF32, {3, 2, 7, 7}}})})), Typed(kF32, {3, 2, 7, 7}));
  const Typed flags = {kNumberTypeBool, {3, 4, 5}};
  EXPECT_EQ(TypeOf(op->Infer({TupleOfOnes({flags, flags, flags})})), flags);
}

TEST_F(BroadcastClassTest, Div) {
  const Typed x = {kF32, {1, 3, 4, 5}};
  EXPECT_EQ(ResultFor(WithDefaults<Div>(), {x, x}), x);
}

TEST_F(BroadcastClassTest, Equal) {
  const auto op = std::make_shared<Equal>();
  EXPECT_EQ(ResultFor(op, {{kF32, {3, 2, 7, 7}}, {kF32, {3, 2, 7, 7}}}), Typed(kNumberTypeBool, {3, 2, 7, 7}));
}

TEST_F(BroadcastClassTest, Less) {
  const auto op = std::make_shared<Less>();
  EXPECT_EQ(ResultFor(op, {{kI32, {3}}, {kI32, {3}}}), Typed(kNumberTypeBool, {3}));
}

TEST_F(BroadcastClassTest, Maximum) {
  const Typed x = {kF32, {1, 3}};
  EXPECT_EQ(ResultFor(WithDefaults<Maximum>(), {x, x}), x);
}

TEST_F(BroadcastClassTest, Minimum) {
  const auto op = std::make_shared<Minimum>();
  EXPECT_EQ(ResultFor(op, {{kF16, {2, 3, 4, 5}}, {kF16, {4, 5}}}), Typed(kF16, {2, 3, 4, 5}));
}

TEST_F(BroadcastClassTest, Mul) {
  const Typed x = {kF32, {1, 3}};
  EXPECT_EQ(ResultFor(WithDefaults<Mul>(), {x, x}), x);
}

TEST_F(BroadcastClassTest, Pow) {
  const Typed x = {kF32, {1, 3, 4, 5}};
  EXPECT_EQ(ResultFor(std::make_shared<Pow>(), {x, x}), x);
}

TEST_F(BroadcastClassTest, RealDiv) {
  const Typed x = {kF32, {2, 3, 4, 5}};
  EXPECT_EQ(ResultFor(std::make_shared<RealDiv>(), {x, x}), x);
}

TEST_F(BroadcastClassTest, SquaredDifference) {
  const Typed x = {kF32, {1, 3}};
  EXPECT_EQ(ResultFor(WithDefaults<SquaredDifference>(), {x, x}), x);
}

TEST_F(BroadcastClassTest, Sub) {
  const Typed x = {kF32, {1, 3}};
  EXPECT_EQ(ResultFor(WithDefaults<Sub>(), {x, x}), x);
}

TEST_F(BroadcastClassTest, Where) {
  const auto op = std::make_shared<Where>();
  op->Init();
  EXPECT_EQ(ResultFor(op, {{kNumberTypeBool, {1}}, {kI64, {4}}, {kI64, {1}}}), Typed(kI64, {4}));
  EXPECT_THROW(ResultFor(op, {{kI64, {1}}, {kI64, {4}}, {kI64, {1}}}), std::runtime_error);
}

}  // namespace
}  // namespace mindspore::ops

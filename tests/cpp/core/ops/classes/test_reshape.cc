#include "class_test.h"
#include "ops/constant.h"
#include "ops/flatten.h"
#include "ops/rank.h"
#include "ops/reshape.h"
#include "ops/unsqueeze.h"

namespace mindspore::ops {
namespace {

class ReshapeClassTest : public UT::Common {};

TEST_F(ReshapeClassTest, Constant) {
  const Typed x = {kF32, {2, 3, 4, 5}};
  EXPECT_EQ(ResultFor(std::make_shared<Constant>(), {x}), x);
}

TEST_F(ReshapeClassTest, Flatten) {
  const auto op = std::make_shared<Flatten>();
  op->Init();
  EXPECT_EQ(ResultFor(op, {{kF32, {1, 2, 3, 4}}}), Typed(kF32, {1, 24}));
}

TEST_F(ReshapeClassTest, Rank) {
  const auto op = std::make_shared<Rank>();
  op->Init();
  EXPECT_EQ(ResultFor(op, {{kF32, {2, 2}}}), Typed(kI64, {}));
}

TEST_F(ReshapeClassTest, Reshape) {
  const auto op = std::make_shared<Reshape>();
  EXPECT_EQ(TypeOf(op->Infer({Ones({kF32, {2, 3, 4, 5}}), IntTuple({6, 2, 10})})), Typed(kF32, {6, 2, 10}));
  EXPECT_EQ(TypeOf(op->Infer({Ones({kF16, {2, 3, 4, 5}}), IntTuple({6, 2, -1})})), Typed(kF16, {6, 2, 10}));
}

TEST_F(ReshapeClassTest, Unsqueeze) {
  const auto op = std::make_shared<Unsqueeze>();
  op->Init({1, 2});
  EXPECT_EQ(ResultFor(op, {{kF32, {1, 3}}}), Typed(kF32, {1, 1, 1, 3}));
}

}  // namespace
}  // namespace mindspore::ops

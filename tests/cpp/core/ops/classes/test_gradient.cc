#include "class_test.h"
#include "ops/grad/binary_cross_entropy_grad.h"
#include "ops/grad/dropout_grad.h"
#include "ops/grad/flatten_grad.h"

namespace mindspore::ops {
namespace {

class GradientClassTest : public UT::Common {};

TEST_F(GradientClassTest, BinaryCrossEntropyGrad) {
  const auto op = std::make_shared<BinaryCrossEntropyGrad>();
  op->Init(NONE);
  EXPECT_EQ(op->get_reduction(), NONE);
  op->set_reduction(MEAN);
  EXPECT_EQ(op->get_reduction(), MEAN);
  for (const TypeId dtype : {kF16, kF32}) {
    const Typed x = {dtype, {1, 2, 3, 4, 5}};
    EXPECT_EQ(ResultFor(op, {x, x, x, x}), x);
  }
}

TEST_F(GradientClassTest, DropoutGrad) {
  const auto op = std::make_shared<DropoutGrad>();
  op->Init(0.25);
  EXPECT_EQ(op->get_keep_prob(), 0.25);
  EXPECT_EQ(op->get_ratio(), 0.25);
  op->Init();
  EXPECT_EQ(op->get_keep_prob(), 0.5);
  EXPECT_EQ(ResultFor(op, {{kF32, {4}}, {kF32, {4}}}), Typed(kF32, {4}));
}

TEST_F(GradientClassTest, FlattenGrad) {
  const auto op = std::make_shared<FlattenGrad>();
  EXPECT_EQ(TypeOf(op->Infer({Ones({kF16, {120}}), IntTuple({2, 3, 4, 5})})), Typed(kF16, {2, 3, 4, 5}));
}

}  // namespace
}  // namespace mindspore::ops

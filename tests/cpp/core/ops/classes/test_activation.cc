#include "class_test.h"
#include "ops/elu.h"
#include "ops/gelu.h"
#include "ops/leaky_relu.h"
#include "ops/prelu.h"

namespace mindspore::ops {
namespace {

class ActivationClassTest : public UT::Common {};

TEST_F(ActivationClassTest, Elu) {
  const auto op = std::make_shared<Elu>();
  op->Init(1);
  EXPECT_EQ(op->get_alpha(), 1);
  EXPECT_EQ(ResultFor(op, {{kF32, {2, 2}}}), Typed(kF32, {2, 2}));
}

TEST_F(ActivationClassTest, Gelu) {
  const auto op = std::make_shared<Gelu>();
  EXPECT_TRUE(op->isa<GeLU>());
  EXPECT_EQ(op->name(), "GeLU");
  EXPECT_EQ(ResultFor(op, {{kF16, {1, 2}}}), Typed(kF16, {1, 2}));
  EXPECT_EQ(ResultFor(op, {{kF32, {1, 2}}}), Typed(kF32, {1, 2}));
}

TEST_F(ActivationClassTest, LeakyRelu) {
  const Typed x = {kF32, {3, 4, 5}};
  EXPECT_EQ(ResultFor(std::make_shared<LeakyRelu>(), {x}), x);
}

TEST_F(ActivationClassTest, PReLU) {
  const auto op = std::make_shared<PReLU>();
  EXPECT_EQ(ResultFor(op, {{kF32, {2, 3, 4}}, {kF32, {3}}}), Typed(kF32, {2, 3, 4}));
  EXPECT_EQ(ResultFor(op, {{kF16, {5, 6, 7, 8}}, {kF16, {1}}}), Typed(kF16, {5, 6, 7, 8}));
}

}  // namespace
}  // namespace mindspore::ops

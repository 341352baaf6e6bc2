#include "class_test.h"
#include "ops/batch_norm.h"
#include "ops/l2_normalize.h"
#include "ops/local_response_normalization.h"
#include "ops/softmax.h"

namespace mindspore::ops {
namespace {

class NormalizeClassTest : public UT::Common {};

TEST_F(NormalizeClassTest, BatchNorm) {
  const auto op = std::make_shared<BatchNorm>();
  op->Init();
  const Typed x = {kF16, {2, 2}};
  const Typed c = {kF32, {2}};
  EXPECT_EQ(TypesOf(op->Infer({Ones(x), Ones(c), Ones(c), Ones(c), Ones(c)})), (std::vector{x, c, c, c, c}));
}

TEST_F(NormalizeClassTest, L2Normalize) {
  const auto op = std::make_shared<L2Normalize>();
  op->Init({0, 1, 2});
  EXPECT_EQ(ResultFor(op, {{kF32, {2, 3, 4, 5}}}), Typed(kF32, {2, 3, 4, 5}));
}

TEST_F(NormalizeClassTest, LocalResponseNormalization) {
  const auto op = std::make_shared<LocalResponseNormalization>();
  EXPECT_EQ(ResultFor(op, {{kF16, {2, 3, 4, 5}}}), Typed(kF16, {2, 3, 4, 5}));
  op->Init(2, 3, 4, 5);
  EXPECT_EQ(op->get_depth_radius(), 2);
  EXPECT_EQ(op->get_bias(), 3);
  EXPECT_EQ(op->get_alpha(), 4);
  EXPECT_EQ(op->get_beta(), 5);
}

TEST_F(NormalizeClassTest, Softmax) {
  const auto op = std::make_shared<Softmax>();
  op->Init(-1);
  EXPECT_EQ(op->get_axis(), (std::vector<int64_t>{-1}));
  op->set_axis(std::vector<int64_t>{1});
  EXPECT_EQ(op->get_axis(), (std::vector<int64_t>{1}));
  for (const TypeId dtype : {kF16, kF32, kNumberTypeFloat64}) {
    const Typed x = {dtype, {1, 2, 3, 4, 5}};
    EXPECT_EQ(ResultFor(op, {x}), x);
  }
}

}  // namespace
}  // namespace mindspore::ops

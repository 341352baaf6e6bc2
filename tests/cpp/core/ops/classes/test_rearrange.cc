#include "class_test.h"
#include "ops/batch_to_space.h"
#include "ops/concat.h"
#include "ops/depth_to_space.h"
#include "ops/pack.h"
#include "ops/reverse_v2.h"
#include "ops/strided_slice.h"
#include "ops/unpack.h"
#include "ops/unstack.h"

namespace mindspore::ops {
namespace {

class RearrangeClassTest : public UT::Common {};

TEST_F(RearrangeClassTest, BatchToSpace) {
  const auto op = std::make_shared<BatchToSpace>();
  op->Init({2, 2}, {{2, 3}, {2, 3}});
  EXPECT_EQ(ResultFor(op, {{kF32, {12, 3, 4, 5}}}), Typed(kF32, {3, 3, 3, 5}));
}

TEST_F(RearrangeClassTest, Concat) {
  const auto op = std::make_shared<Concat>();
  op->Init(1);
  EXPECT_EQ(TypeOf(op->Infer({TupleOfOnes({{kF32, {3, 2, 7, 7}}, {kF32, {3, 3, 7, 7}}, {kF32, {3, 4, 7, 7}}})})),
            Typed(kF32, {3, 9, 7, 7}));
  op->Init(2);
  EXPECT_EQ(TypeOf(op->Infer({TupleOfOnes({{kF16, {3, 4, 5}}, {kF16, {3, 4, 2}}, {kF16, {3, 4, 3}}})})),
            Typed(kF16, {3, 4, 10}));
}

TEST_F(RearrangeClassTest, DepthToSpace) {
  const auto op = std::make_shared<DepthToSpace>();
  op->Init(2, NCHW);
  EXPECT_EQ(ResultFor(op, {{kF32, {3, 12, 4, 5}}}), Typed(kF32, {3, 3, 8, 10}));
}

TEST_F(RearrangeClassTest, Pack) {
  const auto op = std::make_shared<Pack>();
  op->Init();
  EXPECT_EQ(op->get_axis(), 0);
  EXPECT_EQ(TypeOf(op->Infer({TupleOfOnes({{kF32, {2}}, {kF32, {2}}})})), Typed(kF32, {2, 2}));
}

TEST_F(RearrangeClassTest, ReverseV2) {
  const auto op = std::make_shared<ReverseV2>();
  op->Init({2});
  EXPECT_EQ(op->get_axis(), (std::vector<int64_t>{2}));
  EXPECT_EQ(ResultFor(op, {{kI32, {2, 4, 3}}}), Typed(kI32, {2, 4, 3}));
  EXPECT_THROW(ResultFor(op, {{kI32, {2, 4}}}), std::runtime_error);
}

TEST_F(RearrangeClassTest, StridedSlice) {
  const auto op = std::make_shared<StridedSlice>();
  op->Init(0, 0, 0, 0, 0);
  EXPECT_EQ(op->get_begin_mask(), 0);
  EXPECT_EQ(op->get_end_mask(), 0);
  EXPECT_EQ(op->get_ellipsis_mask(), 0);
  EXPECT_EQ(op->get_new_axis_mask(), 0);
  EXPECT_EQ(op->get_shrink_axis_mask(), 0);
  EXPECT_EQ(TypeOf(op->Infer({Ones({kF32, {3, 3, 3}}), IntTuple({1, 0, 0}), IntTuple({2, 1, 3}), IntTuple({1, 1, 1})})),
            Typed(kF32, {1, 1, 3}));
}

TEST_F(RearrangeClassTest, Unpack) {
  const auto op = std::make_shared<Unpack>();
  op->Init();
  EXPECT_EQ(op->get_axis(), 0);
  EXPECT_EQ(op->name(), "Unpack");
  EXPECT_EQ(TypesOf(op->Infer({Ones({kI32, {2, 4}})})), (std::vector<Typed>{{kI32, {4}}, {kI32, {4}}}));
}

TEST_F(RearrangeClassTest, Unstack) {
  const auto op = std::make_shared<Unstack>();
  op->Init();
  EXPECT_EQ(op->get_axis(), 0);
  EXPECT_EQ(op->name(), "Unstack");
  EXPECT_EQ(TypesOf(op->Infer({Ones({kI32, {2, 4}})})), (std::vector<Typed>{{kI32, {4}}, {kI32, {4}}}));
}

}  // namespace
}  // namespace mindspore::ops

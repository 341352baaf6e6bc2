#include "class_test.h"
#include "ops/arg_max.h"
#include "ops/embedding_lookup.h"
#include "ops/gather.h"
#include "ops/non_max_suppression.h"
#include "ops/topk.h"
#include "ops/unsorted_segment_sum.h"

namespace mindspore::ops {
namespace {

class IndexClassTest : public UT::Common {};

TEST_F(IndexClassTest, ArgMax) {
  const auto op = std::make_shared<ArgMax>();
  op->Init(2, kI32);
  EXPECT_EQ(op->name(), "Argmax");
  EXPECT_EQ(ResultFor(op, {{kF32, {2, 3, 4, 5}}}), Typed(kI32, {2, 3, 5}));
  op->Init(1, kI32);
  EXPECT_EQ(ResultFor(op, {{kF16, {2, 3, 4}}}), Typed(kI32, {2, 4}));
  op->Init();
  EXPECT_EQ(ResultFor(op, {{kF16, {2, 3, 4}}}), Typed(kI32, {2, 3}));
}

TEST_F(IndexClassTest, EmbeddingLookup) {
  const auto op = std::make_shared<EmbeddingLookup>();
  op->Init(true);
  EXPECT_EQ(TypeOf(op->Infer({Ones({kF32, {5, 3}}), Ones({kI32, {2, 3}}), MakeValue(4)->ToAbstract()})),
            Typed(kF32, {2, 3, 3}));
}

TEST_F(IndexClassTest, Gather) {
  const auto op = std::make_shared<Gather>();
  op->Init();
  EXPECT_EQ(TypeOf(op->Infer({Ones({kI32, {2, 5}}), Ones({kI32, {3, 4}}), MakeValue(1)->ToAbstract()})),
            Typed(kI32, {2, 3, 4}));
}

TEST_F(IndexClassTest, NonMaxSuppression) {
  const auto op = std::make_shared<NonMaxSuppression>();
  op->Init();
  EXPECT_EQ(op->get_center_point_box(), 0);
  EXPECT_EQ(ResultFor(op, {{kF32, {1, 6, 4}}, {kF32, {1, 2, 6}}, {kI64, {1}}}), Typed(kI64, {-1, 3}));
}

TEST_F(IndexClassTest, TopK) {
  const auto op = std::make_shared<TopK>();
  op->Init(true);
  EXPECT_TRUE(op->get_sorted());
  EXPECT_EQ(TypesOf(op->Infer({Ones({kF16, {5}}), MakeValue(3)->ToAbstract()})),
            (std::vector<Typed>{{kF16, {3}}, {kI32, {3}}}));
}

TEST_F(IndexClassTest, UnsortedSegmentSum) {
  const auto op = std::make_shared<UnsortedSegmentSum>();
  EXPECT_EQ(TypeOf(op->Infer({Ones({kF32, {1, 4}}), Ones({kI32, {1, 4}}), MakeValue(4)->ToAbstract()})),
            Typed(kF32, {4}));
}

}  // namespace
}  // namespace mindspore::ops

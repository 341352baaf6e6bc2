#include "class_test.h"
#include "ops/bias_add.h"
#include "ops/conv2d.h"
#include "ops/fake_quant_with_min_max_vars_per_channel.h"
#include "ops/mat_mul.h"
#include "ops/mfcc.h"

namespace mindspore::ops {
namespace {

class LayerClassTest : public UT::Common {};

TEST_F(LayerClassTest, BiasAdd) {
  const auto op = std::make_shared<BiasAdd>();
  op->Init(NCHW);
  EXPECT_EQ(ResultFor(op, {{kF32, {1, 3}}, {kF32, {3}}}), Typed(kF32, {1, 3}));
  EXPECT_EQ(ResultFor(op, {{kF32, {1, 3, 4}}, {kF32, {3}}}), Typed(kF32, {1, 3, 4}));
  EXPECT_EQ(ResultFor(op, {{kF32, {1, 3, 4, 5}}, {kF32, {3}}}), Typed(kF32, {1, 3, 4, 5}));
}

TEST_F(LayerClassTest, Conv2D) {
  const auto op = std::make_shared<Conv2D>();
  op->Init(64, {7, 7});
  EXPECT_EQ(op->get_kernel_size(), (std::vector<int64_t>{7, 7}));
  EXPECT_EQ(op->get_stride(), (std::vector<int64_t>{1, 1, 1, 1}));
  EXPECT_EQ(op->get_dilation(), (std::vector<int64_t>{1, 1, 1, 1}));
  EXPECT_EQ(op->get_pad_mode(), VALID);
  EXPECT_EQ(op->get_pad(), (std::vector<int64_t>{0, 0, 0, 0}));
  EXPECT_EQ(op->get_mode(), 1);
  EXPECT_EQ(op->get_group(), 1);
  EXPECT_EQ(op->get_out_channel(), 64);
  EXPECT_EQ(op->get_format(), NCHW);
  EXPECT_EQ(ResultFor(op, {{kF32, {32, 3, 224, 224}}, {kF32, {64, 3, 7, 7}}}), Typed(kF32, {32, 64, 218, 218}));
}

TEST_F(LayerClassTest, FakeQuantWithMinMaxVarsPerChannel) {
  const auto op = std::make_shared<FakeQuantWithMinMaxVarsPerChannel>();
  op->Init();
  EXPECT_EQ(op->get_num_bits(), 8);
  EXPECT_FALSE(op->get_narrow_range());
  EXPECT_EQ(ResultFor(op, {{kF32, {3, 16, 3, 4}}, {kF32, {4}}, {kF32, {4}}}), Typed(kF32, {3, 16, 3, 4}));
}

TEST_F(LayerClassTest, MatMul) {
  const auto op = std::make_shared<MatMul>();
  op->Init();
  EXPECT_EQ(ResultFor(op, {{kF32, {1, 3}}, {kF32, {3, 4}}}), Typed(kF32, {1, 4}));
  op->Init(true, false);
  EXPECT_TRUE(op->get_transpose_a());
  EXPECT_FALSE(op->get_transpose_b());
  EXPECT_EQ(ResultFor(op, {{kF32, {3, 1}}, {kF32, {3, 4}}}), Typed(kF32, {1, 4}));
  op->set_transpose_a(false);
  op->set_transpose_b(true);
  EXPECT_EQ(ResultFor(op, {{kF32, {1, 3}}, {kF32, {4, 3}}}), Typed(kF32, {1, 4}));
}

TEST_F(LayerClassTest, Mfcc) {
  const auto op = std::make_shared<Mfcc>();
  op->Init(0, 0, 0, 0);
  op->set_dct_coeff_num(4);
  EXPECT_EQ(op->get_dct_coeff_num(), 4);
  EXPECT_EQ(ResultFor(op, {{kF32, {1, 2, 3}}, {kF32, {3}}}), Typed(kF32, {1, 2, 4}));
}

}  // namespace
}  // namespace mindspore::ops

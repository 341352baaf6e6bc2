#include "class_test.h"
#include "ops/fill.h"
#include "ops/one_hot.h"
#include "ops/range.h"

namespace mindspore::ops {
namespace {

class CreateClassTest : public UT::Common {};

TEST_F(CreateClassTest, Fill) {
  const auto op = std::make_shared<Fill>();
  EXPECT_EQ(TypeOf(op->Infer({kFloat32->ToAbstract(), IntTuple({2, 3, 4, 5}), MakeValue(4)->ToAbstract()})),
            Typed(kF32, {2, 3, 4, 5}));
}

TEST_F(CreateClassTest, OneHot) {
  const auto op = std::make_shared<OneHot>();
  op->Init(-1);
  EXPECT_EQ(op->get_axis(), -1);
  EXPECT_EQ(
    TypeOf(op->Infer({Ones({kI32, {3}}), MakeValue<int64_t>(3)->ToAbstract(), Ones({kF32, {1}}), Ones({kF32, {1}})})),
    Typed(kF32, {3, 3}));
}

TEST_F(CreateClassTest, RangeOfAttributes) {
  const auto op = std::make_shared<Range>();
  op->Init(kI32, 3, 34, 4);
  EXPECT_EQ(op->get_d_type(), kI32);
  EXPECT_EQ(op->get_start(), 3);
  EXPECT_EQ(op->get_limit(), 34);
  EXPECT_EQ(op->get_delta(), 4);
  EXPECT_EQ(TypeOf(op->Infer({})), Typed(kI32, {8}));
  op->set_d_type(kI64);
  op->set_start(5);
  op->set_limit(-2);
  op->set_delta(-3);
  EXPECT_EQ(TypeOf(op->Infer({})), Typed(kI64, {3}));
}

TEST_F(CreateClassTest, RangeOfTensors) {
  const auto holding = [](float value) {
    const auto tensor = std::make_shared<tensor::Tensor>(kF32, std::vector<int64_t>{1});
    std::fill_n(static_cast<float *>(tensor->data_c()), IntToSize(tensor->ElementsNum()), value);
    return tensor->ToAbstract();
  };
  const auto op = std::make_shared<Range>();
  op->Init(1, 1, 1, 1);
  EXPECT_EQ(TypeOf(op->Infer({holding(1), holding(42), holding(3)})), Typed(kF32, {14}));
}

}  // namespace
}  // namespace mindspore::ops

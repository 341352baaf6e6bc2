// Ops on their own, called the way MindSpore's op tests call them.

#include "common/helpers.h"
#include "ops/bias_add.h"
#include "ops/concat.h"
#include "ops/conv2d.h"
#include "ops/mat_mul.h"
#include "ops/reshape.h"
#include "ops/softmax.h"
#include "ops/strided_slice.h"
#include "ops/topk.h"
#include "utils/tensor_construct_utils.h"

namespace mindspore::ops {
namespace {

using testing::ElementsAre;

constexpr TypeId kF16 = kNumberTypeFloat16;
constexpr TypeId kF32 = kNumberTypeFloat32;

AbstractBasePtr Ones(TypeId dtype, const ShapeVector &shape) {
  return TensorConstructUtils::CreateOnesTensor(dtype, shape)->ToAbstract();
}

AbstractBasePtr IntsType(const ShapeVector &values) { return MakeValue(values)->ToAbstract(); }

std::pair<TypeId, ShapeVector> TypeOf(const AbstractBasePtr &tensor) {
  const auto type = tensor->BuildType()->cast<TensorTypePtr>();
  MS_EXCEPTION_IF_NULL(type);
  return {type->element()->type_id(), tensor->BuildShape()->cast<abstract::ShapePtr>()->shape()};
}

std::pair<TypeId, ShapeVector> Typed(TypeId dtype, const ShapeVector &shape) { return {dtype, shape}; }

template <typename Op>
class OpTest : public SymbolicTest {
 protected:
  template <typename... Specs>
  std::string InferSpecs(Specs... specs) const {
    return op->Infer({Spec(specs)...})->ToString();
  }

  std::shared_ptr<Op> op = std::make_shared<Op>();
};

using TestBiasAdd = OpTest<BiasAdd>;

TEST_F(TestBiasAdd, KeepsTheShapeOfX) {
  op->Init(NCHW);
  for (const ShapeVector &shape : {ShapeVector{1, 3}, {1, 3, 4}, {1, 3, 4, 5}}) {
    EXPECT_EQ(TypeOf(op->Infer({Ones(kF32, shape), Ones(kF32, {3})})), Typed(kF32, shape));
  }
}

TEST_F(TestBiasAdd, TheFormatSaysWhichAxisTheBiasFixes) {
  EXPECT_EQ(InferSpecs("f32[n,c,h,w]", "f32[3]"), "float32[n, 3, h, w]");
  op->Init(NHWC);
  EXPECT_EQ(op->get_format(), NHWC);
  EXPECT_EQ(InferSpecs("f32[n,h,w,c]", "f32[3]"), "float32[n, h, w, 3]");
}

TEST_F(TestBiasAdd, AnErrorGivesTheOpTheOperandsAndTheSizes) {
  EXPECT_FAILS(InferSpecs("f32[n,3]", "f32[4]"), ValueError,
               "BiasAdd(x: float32[n, 3], bias: float32[4]): bias has 4 entries, but x has 3 channels");
  EXPECT_FAILS(InferSpecs("f32[3]", "f32[3]"), ValueError, "x must have rank 2 or more");
  EXPECT_FAILS(InferSpecs("f32[1,3]", "f32[1,3]"), ValueError, "bias must have rank 1");
  EXPECT_FAILS(InferSpecs("f32[1,3]", "f16[3]"), TypeError, "same dtype, but are float32 and float16");
  EXPECT_FAILS(InferSpecs("f32[1,3]"), ValueError, "bias is missing");
  EXPECT_FAILS(InferSpecs("f32[1,3]", "f32[3]", "f32[3]"), ValueError, "at most 2 operands");
  EXPECT_THROW(op->Infer({}), std::runtime_error);
  EXPECT_THROW(op->Infer({nullptr, nullptr}), std::runtime_error);
}

using TestConv2D = OpTest<Conv2D>;

TEST_F(TestConv2D, DefaultsToAValidWindow) {
  op->Init(64, {7, 7});
  EXPECT_EQ(op->get_out_channel(), 64);
  EXPECT_THAT(op->get_kernel_size(), ElementsAre(7, 7));
  EXPECT_THAT(op->get_stride(), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(op->get_dilation(), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(op->get_pad(), ElementsAre(0, 0, 0, 0));
  EXPECT_EQ(op->get_pad_mode(), VALID);
  EXPECT_EQ(op->get_mode(), 1);
  EXPECT_EQ(op->get_group(), 1);
  EXPECT_EQ(op->get_format(), NCHW);
  EXPECT_EQ(TypeOf(op->Infer({Ones(kF32, {32, 3, 224, 224}), Ones(kF32, {64, 3, 7, 7})})),
            Typed(kF32, {32, 64, 218, 218}));
}

TEST_F(TestConv2D, GivesFormulas) {
  op->Init(64, {7, 7}, 1, PAD, {3, 3, 0, 0}, {1, 1, 2, 1}, {1, 1, 1, 2});
  EXPECT_EQ(InferSpecs("f32[n,3,H,W]", "f32[64,3,7,7]"), "float32[n, 64, (H + 1)//2, W - 12]");
  op->Init(8, {3, 3}, 1, SAME, {0, 0, 0, 0}, {1, 1, 4, 1}, {1, 1, 1, 1}, 2);
  EXPECT_EQ(InferSpecs("f32[n,6,H,W]", "f32[8,3,3,3]"), "float32[n, 8, (H + 3)//4, W]");
}

TEST_F(TestConv2D, ChecksItsAttributesChannelsAndWindow) {
  EXPECT_FAILS(InferSpecs("f32[1,3,9,9]", "f32[64,3,7,7]"), ValueError, "out_channel");
  op->Init(64, {7, 7});
  EXPECT_FAILS(InferSpecs("f32[1,4,9,9]", "f32[64,3,7,7]"), ValueError, "x has 4 channels, but weight expects 3");
  EXPECT_FAILS(InferSpecs("f32[1,3,9,6]", "f32[64,3,7,7]"), ValueError, "on axis 3 the window spans 7");
  EXPECT_FAILS(InferSpecs("f32[1,3,9,9]", "f32[64,3,5,5]"), ValueError, "weight must have the shape [64, 3, 7, 7]");
  op->set_group(3);
  EXPECT_FAILS(InferSpecs("f32[1,9,9,9]", "f32[64,3,7,7]"), ValueError, "cannot form 3 equal groups");
}

using TestMatMul = OpTest<MatMul>;

TEST_F(TestMatMul, TransposesEitherOperand) {
  op->Init();
  EXPECT_EQ(TypeOf(op->Infer({Ones(kF32, {1, 3}), Ones(kF32, {3, 4})})), Typed(kF32, {1, 4}));
  op->Init(true, false);
  EXPECT_TRUE(op->get_transpose_a());
  EXPECT_FALSE(op->get_transpose_b());
  EXPECT_EQ(TypeOf(op->Infer({Ones(kF32, {3, 1}), Ones(kF32, {3, 4})})), Typed(kF32, {1, 4}));
  op->set_transpose_a(false);
  op->set_transpose_b(true);
  EXPECT_EQ(TypeOf(op->Infer({Ones(kF32, {1, 3}), Ones(kF32, {4, 3})})), Typed(kF32, {1, 4}));
}

TEST_F(TestMatMul, RefusesOnlyInnerSizesThatCanNeverMatch) {
  EXPECT_EQ(InferSpecs("f32[n,k]", "f32[8,2*n]"), "float32[n, 2*n]");
  EXPECT_FAILS(InferSpecs("f32[1,3]", "f32[4,5]"), ValueError, "a gives 3 and b gives 4");
  EXPECT_FAILS(InferSpecs("f32[1,k]", "f32[k+1,5]"), ValueError, "a gives k and b gives k + 1");
}

TEST_F(TestMatMul, AnUnknownRankLosesOneAxis) {
  EXPECT_EQ(TypeOf(op->Infer({Spec("f32[...]"), Spec("f32[3,4]")})), Typed(kF32, {-1, 4}));
}

using TestConcat = OpTest<Concat>;

TEST_F(TestConcat, TakesATuple) {
  op->Init(1);
  const auto ones = [](int64_t size) { return TensorConstructUtils::CreateOnesTensor(kF32, {3, size, 7, 7}); };
  const auto inputs = std::make_shared<ValueTuple>(ValuePtrList{ones(2), ones(3), ones(4)});
  EXPECT_EQ(TypeOf(op->Infer({inputs->ToAbstract()})), Typed(kF32, {3, 9, 7, 7}));
  op->Init(2);
  EXPECT_EQ(op->get_axis(), 2);
  EXPECT_EQ(TypeOf(op->Infer({TupleOf({Ones(kF16, {3, 4, 5}), Ones(kF16, {3, 4, 2}), Ones(kF16, {3, 4, 3})})})),
            Typed(kF16, {3, 4, 10}));
}

TEST_F(TestConcat, AddsSizesFromSeveralContextsAndOutlivesThem) {
  op->Init(-1);
  const AbstractBasePtr result =
    op->Infer({Spec("f32[n,past]"), abstract::ParseTypeSpec("f32[n,seq]", *symbolic::Context::Create())});
  context.reset();
  EXPECT_EQ(result->ToString(), "float32[n, past + seq]");
}

TEST_F(TestConcat, ChecksTheOtherAxes) {
  EXPECT_FAILS(InferSpecs("f32[1,2]", "f32[1,3]"), ValueError, "on axis 1 they have 2 and 3");
  EXPECT_FAILS(InferSpecs("f32[1,2]", "f32[2]"), ValueError, "inputs[1] must have rank 2");
  EXPECT_THROW(InferSpecs("f32[1]", "i32[1]"), TypeError);
  EXPECT_THROW(op->Infer({TupleOf({})}), ValueError);
}

using TestReshape = OpTest<Reshape>;

TEST_F(TestReshape, DerivesOneSize) {
  EXPECT_EQ(TypeOf(op->Infer({Ones(kF32, {2, 3, 4, 5}), IntsType({6, 2, 10})})), Typed(kF32, {6, 2, 10}));
  EXPECT_EQ(TypeOf(op->Infer({Ones(kF16, {2, 3, 4, 5}), IntsType({6, 2, -1})})), Typed(kF16, {6, 2, 10}));
}

TEST_F(TestReshape, CancelsSymbolicFactors) {
  EXPECT_EQ(op->Infer({Spec("f32[n,seq,768]"), IntsType({-1, 64})})->ToString(), "float32[12*n*seq, 64]");
  const auto size = [](Dim dim) { return std::make_shared<abstract::AbstractScalar>(dim); };
  EXPECT_EQ(op->Infer({Spec("f32[n*seq,768]"), TupleOf({size(Size("n")), size(-1), size(768)})})->ToString(),
            "float32[n, seq, 768]");
}

TEST_F(TestReshape, ChecksTheElementCount) {
  EXPECT_FAILS(op->Infer({Spec("f32[2,3]"), IntsType({4, 2})}), ValueError,
               "x has 6 elements, but the shape [4, 2] has 8");
  EXPECT_FAILS(op->Infer({Spec("f32[2,3]"), IntsType({4, -1})}), ValueError, "do not divide");
  EXPECT_FAILS(op->Infer({Spec("f32[2,3]"), IntsType({-1, -1})}), ValueError, "more than one -1");
  EXPECT_FAILS(op->Infer({Spec("f32[0,3]"), IntsType({0, -1})}), ValueError, "ambiguous");
}

using TestSoftmax = OpTest<Softmax>;

TEST_F(TestSoftmax, KeepsTheTypeOfAFloat) {
  op->Init(-1);
  EXPECT_THAT(op->get_axis(), ElementsAre(-1));
  for (const TypeId dtype : {kF16, kF32, kNumberTypeFloat64}) {
    EXPECT_EQ(TypeOf(op->Infer({Ones(dtype, {1, 2, 3, 4, 5})})), Typed(dtype, {1, 2, 3, 4, 5}));
  }
  EXPECT_EQ(InferSpecs("f32[n,seq]"), "float32[n, seq]");
  EXPECT_FAILS(InferSpecs("i32[2]"), TypeError, "but is int32");
  op->set_axis({2});
  EXPECT_FAILS(InferSpecs("f32[n,seq]"), ValueError, "axis 2 is out of range for rank 2");
}

using TestStridedSlice = OpTest<StridedSlice>;

TEST_F(TestStridedSlice, SlicesEachAxis) {
  op->Init(0, 0, 0, 0, 0);
  const AbstractBasePtr x = Ones(kF32, {3, 3, 3});
  EXPECT_EQ(TypeOf(op->Infer({x, IntsType({1, 0, 0}), IntsType({2, 1, 3}), IntsType({1, 1, 1})})),
            Typed(kF32, {1, 1, 3}));
  EXPECT_FAILS(op->Infer({x, IntsType({0}), IntsType({1}), IntsType({0})}), ValueError, "a step is 0");
  EXPECT_FAILS(op->Infer({x, IntsType({0}), IntsType({1, 1}), IntsType({1})}), ValueError,
               "one entry for each of begin");
}

TEST_F(TestStridedSlice, MasksSpellPythonsIndexing) {
  op->Init(1, 8, 2, 4, 16);  // x[:2, ..., None, 1:, 3]
  EXPECT_THAT((ShapeVector{op->get_begin_mask(), op->get_end_mask(), op->get_ellipsis_mask(), op->get_new_axis_mask(),
                           op->get_shrink_axis_mask()}),
              ElementsAre(1, 8, 2, 4, 16));
  const auto slice = [&](const char *x) {
    return op->Infer({Spec(x), IntsType({9, 0, 0, 1, 3}), IntsType({2, 0, 0, 0, 4}), IntsType({1, 1, 1, 1, 1})})
      ->ToString();
  };
  EXPECT_EQ(slice("f32[n,h,w,6,4]"), "float32[min(n, 2), h, w, 1, 5]");
  EXPECT_FAILS(slice("f32[n,6,3]"), ValueError, "the index 3 is out of range");
}

/// `len(range(size)[begin:end:step])`
int64_t PythonLength(int64_t size, int64_t begin, int64_t end, int64_t step) {
  const int64_t shift = step < 0 ? -1 : 0;
  const auto place = [&](int64_t bound) { return std::clamp(bound < 0 ? bound + size : bound, shift, size + shift); };
  int64_t length = 0;
  for (int64_t i = place(begin); step > 0 ? i < place(end) : i > place(end); i += step) ++length;
  return length;
}

TEST_F(TestStridedSlice, TheFormulaIsPythonsLengthForEverySize) {
  for (const int64_t step : {1, 2, -1, -3}) {
    for (const int64_t begin : {-4, -1, 0, 2}) {
      for (const int64_t end : {-5, -1, 0, 3}) {
        const AbstractBasePtr result =
          op->Infer({Spec("f32[n]"), IntsType({begin}), IntsType({end}), IntsType({step})});
        for (int64_t n = 0; n < 9; ++n) {
          ASSERT_EQ(DimsOf(result)[0].Evaluate({{"n", n}}), PythonLength(n, begin, end, step))
            << "range(" << n << ")[" << begin << ":" << end << ":" << step << "]";
        }
      }
    }
  }
}

using TestTopK = OpTest<TopK>;

TEST_F(TestTopK, GivesValuesAndIndices) {
  op->Init(true);
  EXPECT_TRUE(op->get_sorted());
  const AbstractBasePtr three = MakeValue(3)->ToAbstract();
  const auto results = op->Infer({Ones(kF16, {5}), three})->cast<abstract::AbstractTuplePtr>();
  ASSERT_NE(results, nullptr);
  ASSERT_EQ(results->size(), 2);
  EXPECT_EQ(TypeOf((*results)[0]), Typed(kF16, {3}));
  EXPECT_EQ(TypeOf((*results)[1]), Typed(kNumberTypeInt32, {3}));
  EXPECT_EQ(op->Infer({Spec("f32[n,m]"), three})->ToString(), "(float32[n, 3], int32[n, 3])");
  EXPECT_FAILS(op->Infer({Spec("f32[2]"), three}), ValueError, "k is 3, but axis 0 has only the size 2");
  EXPECT_THROW(op->Infer({Spec("f32[2]"), MakeValue(1.5)->ToAbstract()}), TypeError);
}

TEST_F(TestTopK, AnUnknownKIsOneSizeForBothResults) {
  const auto results = op->Infer({Spec("f32[n,9]"), Spec("i64[]")})->cast<abstract::AbstractTuplePtr>();
  EXPECT_TRUE(DimsOf((*results)[0])[1].depends_on_data());
  EXPECT_THAT(DimsOf((*results)[1]), ElementsAre(Size("n"), DimsOf((*results)[0])[1]));
}

}  // namespace
}  // namespace mindspore::ops

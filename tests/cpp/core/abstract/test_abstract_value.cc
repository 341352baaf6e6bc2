#include <cmath>

#include "abstract/join.h"
#include "common/helpers.h"
#include "utils/tensor_construct_utils.h"

namespace mindspore::abstract {
namespace {

using testing::ElementsAre;
using AbstractTest = SymbolicTest;
using JoinTest = SymbolicTest;
using TypeSpecTest = SymbolicTest;

AbstractBasePtr Sizes(const Contents &sizes) {
  return std::make_shared<AbstractTensor>(kNumberTypeInt64, Shape{std::ssize(sizes)}, sizes);
}

TEST_F(AbstractTest, ShapesGiveMindSporesMarkers) {
  EXPECT_THAT((Shape{Size("n"), 3}).shape(), ElementsAre(-1, 3));
  EXPECT_THAT(Shape::UnknownRank().shape(), ElementsAre(-2));
  EXPECT_FALSE(Shape(ShapeVector{-2}).has_rank());
  EXPECT_NE(Shape(), Shape::UnknownRank());
  EXPECT_FALSE((Shape{2, 0}).IsDynamic());
  EXPECT_THROW(Shape(ShapeVector{2, -2}), ValueError);
  EXPECT_THROW(Shape(ShapeVector(kMaxRank + 1, 1)), ValueError);
}

TEST_F(AbstractTest, TwoUnknownSizesAreNotTheSame) {
  const Shape shape(ShapeVector{-1, -1});
  EXPECT_NE(shape.dims()[0], shape.dims()[1]);
  EXPECT_FALSE(AbstractTensor(kNumberTypeFloat32, shape).is_exact());
  EXPECT_TRUE(AbstractTensor(kNumberTypeFloat32, Shape{Size("n")}).is_exact());
}

TEST_F(AbstractTest, ATensorStaysTheValueAndASmallOneHasContents) {
  const tensor::TensorPtr tensor = TensorConstructUtils::CreateOnesTensor(kNumberTypeInt32, {2});
  EXPECT_EQ(tensor->ToAbstract()->BuildValue(), tensor);
  EXPECT_EQ(tensor->ToAbstract()->ToString(), "int32[2]{1, 1}");
  EXPECT_EQ(Spec("i32[2]")->BuildValue(), kValueAny);
  EXPECT_THROW(AbstractTensor(kNumberTypeInt64, Shape{3}, Contents{{1}}), ValueError);
}

TEST_F(AbstractTest, AWeightIsNotRead) {
  const auto weight = std::make_shared<tensor::Tensor>(kNumberTypeFloat32, ShapeVector{768, 768},
                                                       [](std::span<std::byte>) { ADD_FAILURE(); });
  EXPECT_EQ(weight->ToAbstract()->ToString(), "float32[768, 768]");
}

TEST_F(AbstractTest, FloatsAreExactFractions) {
  EXPECT_EQ(Element::FromDouble(0.75), (Element{3, 4}));
  EXPECT_EQ(Element::FromDouble(-2.5), (Element{-5, 2}));
  EXPECT_EQ(Element::FromDouble(0.1F), (Element{13421773, 134217728}));
  for (const double value : {std::nan(""), HUGE_VAL, 1e30, 1e-30}) EXPECT_FALSE(Element::FromDouble(value)) << value;
}

TEST_F(AbstractTest, EachKindOfValueHasItsAbstract) {
  EXPECT_TRUE(MakeValue(3)->ToAbstract()->isa<AbstractScalar>());
  EXPECT_TRUE(MakeValue(3)->ToAbstract()->BuildShape()->isa<NoShape>());
  EXPECT_TRUE(kNone->ToAbstract()->isa<AbstractNone>());
  EXPECT_TRUE(kFloat32->ToAbstract()->isa<AbstractType>());
  EXPECT_EQ(kFloat32->ToAbstract()->BuildValue(), kFloat32);
  EXPECT_TRUE(std::make_shared<ValueList>(ValuePtrList{kNone})->ToAbstract()->isa<AbstractList>());
  EXPECT_THAT(GetValue<ShapeVector>(MakeValue(ShapeVector{2, 3})->ToAbstract()->BuildValue()), ElementsAre(2, 3));
}

TEST_F(AbstractTest, EveryIntegerIsAConstant) {
  for (uint64_t top = 0; top < 256; ++top) {
    const auto number = static_cast<int64_t>(top << 56);
    EXPECT_EQ(GetValue<int64_t>(MakeValue(number)->ToAbstract()->BuildValue()), number);
  }
}

TEST_F(AbstractTest, ATupleHasTheShapesAndTypesOfItsItems) {
  const AbstractBasePtr tuple = TupleOf({Spec("f16[n]"), MakeValue(true)->ToAbstract()});
  const auto shapes = tuple->BuildShape()->cast<TupleShapePtr>();
  EXPECT_THAT(shapes->shape()[0]->cast<ShapePtr>()->shape(), ElementsAre(-1));
  EXPECT_TRUE(shapes->IsDynamic());
  const auto types = tuple->BuildType()->cast<TuplePtr>();
  EXPECT_EQ(types->elements()[0]->cast<TensorTypePtr>()->element(), kFloat16);
  EXPECT_EQ(types->elements()[1], kBool);
  EXPECT_EQ(tuple->BuildValue(), kValueAny);
}

TEST_F(AbstractTest, ValuesOwnTheirFormulas) {
  const AbstractBasePtr values = TupleOf({Sizes({{Size("n")}, {3}}), std::make_shared<AbstractScalar>(Size("n") * 2)});
  const symbolic::ContextPtr other = symbolic::Context::Create();
  EXPECT_EQ(Import(values, *other)->context(), other.get());
  context.reset();
  EXPECT_EQ(values->ToString(), "(int64[2]{n, 3}, 2*n)");
}

TEST_F(JoinTest, LosesOneAxisAndKeepsItsBounds) {
  const AbstractBasePtr joined = Join(Spec("f32[n,2,4]"), Spec("f32[n,5,4]"));
  EXPECT_THAT(DimsOf(joined), ElementsAre(Size("n"), testing::Property(&Dim::depends_on_data, true), 4));
  EXPECT_EQ(DimsOf(joined)[1].range(), (symbolic::Interval{2, 5}));
}

TEST_F(JoinTest, DifferentRanksKeepOnlyTheDType) {
  EXPECT_EQ(Join(Spec("f32[n]"), Spec("f32[n,1]"))->ToString(), "float32[...]");
}

TEST_F(JoinTest, MatchesSymbolsOfAnotherContext) {
  const AbstractBasePtr foreign = ParseTypeSpec("f32[n+1]", *symbolic::Context::Create());
  EXPECT_EQ(Join(Spec("f32[n+1]"), foreign)->ToString(), "float32[n + 1]");
}

TEST_F(JoinTest, KeepsOnlyTheValuesThatAgree) {
  const AbstractBasePtr joined = Join(Sizes({{7}, {1}}), Sizes({{7}, {2}}));
  const Contents &contents = *joined->as<AbstractTensor>()->contents();
  EXPECT_EQ(contents[0].numerator, 7);
  EXPECT_TRUE(contents[1].numerator.depends_on_data());
  EXPECT_EQ(Join(Sizes({{7}}), Spec("i64[1]"))->ToString(), "int64[1]");
  EXPECT_EQ(Join(MakeValue(0.5)->ToAbstract(), MakeValue(1.5)->ToAbstract())->BuildValue(), kValueAny);
}

TEST_F(JoinTest, GoesThroughTuples) {
  EXPECT_EQ(Join(TupleOf({Spec("f32[n]"), Spec("i8[]")}), TupleOf({Spec("f32[n]"), Spec("i8[1]")}))->ToString(),
            "(float32[n], int8[...])");
  EXPECT_EQ(Join(TupleOf({}), AbstractTensor::Unknown()), AbstractTensor::Unknown());
}

TEST_F(JoinTest, RefusesDifferentDTypesAndKinds) {
  EXPECT_FAILS(Join(Spec("f32[2]"), Spec("i64[2]")), TypeError, "float32[2] and int64[2] have no common type");
  EXPECT_THROW(Join(Spec("f32[2]"), TupleOf({Spec("f32[2]")})), TypeError);
  EXPECT_THROW(Join(TupleOf({}), TupleOf({Spec("f32[2]")})), TypeError);
  EXPECT_THROW(Join(kFloat32->ToAbstract(), kInt8->ToAbstract()), TypeError);
}

TEST_F(TypeSpecTest, ReadsNumbersNamesAndFormulas) {
  EXPECT_EQ(Spec("f32[batch,3,H,W]")->ToString(), "float32[batch, 3, H, W]");
  EXPECT_EQ(Spec(" int64 [ min(n, 4), 2*n, ] ")->ToString(), "int64[min(n, 4), 2*n]");
  EXPECT_EQ(Spec("bool[]")->ToString(), "bool[]");
  EXPECT_EQ(Spec("f16[...]")->ToString(), "float16[...]");
  const AbstractBasePtr unnamed = Spec("f32[?,-1]");
  EXPECT_NE(DimsOf(unnamed)[0], DimsOf(unnamed)[1]);
}

TEST_F(TypeSpecTest, SaysWhatIsMalformed) {
  EXPECT_FAILS(Spec("f32"), UsageError, "write it like");
  EXPECT_FAILS(Spec("f33[2]"), UsageError, "'f33' is not a dtype");
  EXPECT_FAILS(Spec("f32[2,n/2]"), UsageError, "'n/2' is not a size");
  EXPECT_FAILS(Spec("f32[2,,3]"), UsageError, "is not a size");
  EXPECT_FAILS(Spec("f32[-2]"), UsageError, "the size -2 is negative");
  EXPECT_FAILS(Spec("f32[-1-n]"), UsageError, "is negative");
}

}  // namespace
}  // namespace mindspore::abstract

#include "common/helpers.h"
#include "ir/primitive.h"
#include "utils/check_convert_utils.h"
#include "utils/tensor_construct_utils.h"
#include "utils/text.h"

namespace mindspore {
namespace {

using testing::ElementsAre;

template <typename T>
std::vector<T> DataOf(const tensor::TensorPtr &tensor) {
  const auto *data = static_cast<const T *>(tensor->data_c());
  return {data, data + tensor->ElementsNum()};
}

TEST(Value, TakesItsClassFromTheArgument) {
  EXPECT_TRUE(MakeValue(3)->isa<Int32Imm>());
  EXPECT_TRUE(MakeValue<int64_t>(3)->isa<Int64Imm>());
  EXPECT_TRUE(MakeValue(NHWC)->isa<Int64Imm>());
  EXPECT_TRUE(MakeValue(true)->isa<BoolImm>());
  EXPECT_TRUE(MakeValue(0.5F)->isa<FP32Imm>());
  EXPECT_TRUE(MakeValue(0.5)->isa<FP64Imm>());
  EXPECT_TRUE(MakeValue("same")->isa<StringImm>());
  EXPECT_TRUE(MakeValue(std::vector<bool>{true})->isa<ValueTuple>());
}

TEST(Value, GetValueInvertsMakeValue) {
  const std::vector<std::vector<int64_t>> nested = {{1, 2}, {}};
  EXPECT_EQ(GetValue<std::vector<std::vector<int64_t>>>(MakeValue(nested)), nested);
  EXPECT_EQ(GetValue<int64_t>(MakeValue(3)), 3);
  EXPECT_EQ(GetValue<PadMode>(MakeValue(SAME)), SAME);
  EXPECT_EQ(GetValue<std::string>(MakeValue("same")), "same");
  EXPECT_EQ(GetValue<TypePtr>(kFloat32), kFloat32);
}

TEST(Value, GetValueRefusesAnotherKind) {
  EXPECT_FAILS(GetValue<int64_t>(MakeValue(0.5)), TypeError, "expected an integer, got 0.5");
  EXPECT_THROW(GetValue<bool>(MakeValue(1)), TypeError);
  EXPECT_THROW(GetValue<std::vector<int64_t>>(MakeValue(1)), TypeError);
  EXPECT_THROW(GetValue<int32_t>(MakeValue(INT64_MAX)), TypeError);
  EXPECT_THROW(GetValue<int64_t>(nullptr), std::runtime_error);
  EXPECT_THROW(ValueTuple({nullptr}), std::runtime_error);
}

TEST(Value, IsaKnowsBaseClassesAndCastGivesNullOnAMismatch) {
  const ValuePtr value = MakeValue(3);
  EXPECT_TRUE(value->isa<Scalar>());
  EXPECT_TRUE(value->isa<Value>());
  EXPECT_FALSE(value->isa<Int64Imm>());
  EXPECT_EQ(value->cast<Int32ImmPtr>(), value);
  EXPECT_EQ(value->cast<tensor::TensorPtr>(), nullptr);
}

TEST(DType, IdsAreMindSpores) {
  EXPECT_THAT((std::vector<int>{kMetaTypeNone, kObjectTypeTuple, kObjectTypeTensorType, kNumberTypeBool,
                                kNumberTypeInt64, kNumberTypeUInt8, kNumberTypeFloat32, kNumberTypeBFloat16}),
              ElementsAre(7, 14, 17, 30, 35, 37, 43, 45));
  EXPECT_EQ(TypeIdToType(kNumberTypeFloat32), kFloat32);
  EXPECT_EQ(TensorType(kInt8), TensorType(kInt8));
  EXPECT_NE(TensorType(kInt8), TensorType(kUInt8));
}

TEST(DType, EveryElementTypeIsFoundByItsNameAndInASet) {
  for (int id = 0; id <= kObjectTypeUMonad; ++id) {
    const auto dtype = static_cast<TypeId>(id);
    const bool is_element = TypeSet::All().contains(dtype);
    EXPECT_EQ(DTypeFromName(DTypeName(dtype)), is_element ? std::optional(dtype) : std::nullopt);
    EXPECT_TRUE(!is_element || TypeSet{dtype}.only() == dtype) << id;
  }
  EXPECT_EQ(DTypeFromName("bf16"), kNumberTypeBFloat16);
  EXPECT_EQ(DTypeBits(kNumberTypeInt4), 4);
  EXPECT_EQ((kSignedTypes - TypeSet{kNumberTypeInt8}).ToString(), "int16, int32 or int64");
}

TEST(Tensor, IsWritableAtOnce) {
  const auto tensor = std::make_shared<tensor::Tensor>(kNumberTypeInt32, ShapeVector{1, 3});
  static_cast<int32_t *>(tensor->data_c())[2] = 7;
  EXPECT_THAT(DataOf<int32_t>(tensor), ElementsAre(0, 0, 7));
  EXPECT_EQ(tensor->Size(), 12);
}

TEST(Tensor, CountsItsElements) {
  EXPECT_EQ(tensor::Tensor(kNumberTypeFloat32, {}).ElementsNum(), 1);
  EXPECT_EQ(tensor::Tensor(kNumberTypeFloat32, {INT64_MAX, INT64_MAX, 0}).ElementsNum(), 0);
  EXPECT_EQ(tensor::Tensor(kNumberTypeInt4, {3}).Size(), 2);
  EXPECT_THROW(tensor::Tensor(kNumberTypeFloat32, {INT64_MAX, 2}), ValueError);
  EXPECT_THROW(tensor::Tensor(kNumberTypeFloat32, {-1}), ValueError);
  EXPECT_THROW(tensor::Tensor(kObjectTypeTuple, {1}), TypeError);
}

TEST(Tensor, OnesAreOnesInEachDType) {
  const auto ones = [](TypeId dtype) { return TensorConstructUtils::CreateOnesTensor(dtype, {2}); };
  EXPECT_THAT(DataOf<double>(ones(kNumberTypeFloat64)), ElementsAre(1, 1));
  EXPECT_THAT(DataOf<int64_t>(ones(kNumberTypeInt64)), ElementsAre(1, 1));
  EXPECT_THAT(DataOf<uint16_t>(ones(kNumberTypeFloat16)), ElementsAre(0x3C00, 0x3C00));
  EXPECT_THAT(DataOf<uint16_t>(ones(kNumberTypeBFloat16)), ElementsAre(0x3F80, 0x3F80));
  EXPECT_THAT(DataOf<float>(TensorConstructUtils::CreateZerosTensor(kFloat32, {2})), ElementsAre(0, 0));
}

TEST(Primitive, AttributesChainAndACloneHasItsOwn) {
  Primitive primitive("Custom");
  primitive.AddAttr("axis", MakeValue(1)).AddAttr("mode", MakeValue("fast"));
  const PrimitivePtr clone = primitive.Clone();
  primitive.DelAttr("axis");
  EXPECT_EQ(primitive.GetAttr("axis"), nullptr);
  EXPECT_TRUE(primitive.HasAttr("mode"));
  EXPECT_EQ(clone->name(), "Custom");
  EXPECT_EQ(GetValue<int>(clone->GetAttr("axis")), 1);
}

TEST(Value, ADictionaryKeepsItsOrderAndHasEachKeyOnce) {
  const ValueDictionary dictionary({{"b", MakeValue(1)}, {"a", MakeValue("x")}});
  EXPECT_EQ(dictionary.size(), 2);
  EXPECT_EQ(GetValue<int>(dictionary["b"]), 1);
  EXPECT_EQ(dictionary.ToString(), "{'b': 1, 'a': 'x'}");
  EXPECT_FAILS(dictionary["c"], ValueError, "there is no key 'c'");
  EXPECT_FAILS(ValueDictionary({{"a", kNone}, {"b", kNone}, {"a", kNone}}), ValueError, "the key 'a' comes twice");
}

TEST(Value, TheTwoMonadsHaveTypesOfTheirOwn) {
  const AbstractBasePtr state = kIOMonad->ToAbstract();
  EXPECT_TRUE(state->isa<abstract::AbstractIOMonad>());
  EXPECT_FALSE(state->isa<abstract::AbstractUMonad>());
  EXPECT_EQ(state->BuildType()->ToString(), "IOMonad");
  EXPECT_EQ(abstract::AbstractIOMonad().BuildValue(), kIOMonad);
}

TEST(Text, ANameCannotStartALineOrSteerATerminal) {
  EXPECT_EQ(Escaped("a\nb\x1b[0m"), "a\\nb\\x1b[0m");
  EXPECT_EQ(Escaped("größe/层"), "größe/层");
  EXPECT_EQ(Escaped("a\xff"), "a\\xff");
}

}  // namespace
}  // namespace mindspore

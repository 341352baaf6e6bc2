// The package test builds this file too, so it uses only installed headers.

#include "common/helpers.h"
#include "ops/inference.h"
#include "ops/mul.h"
#include "ops/registry.h"

namespace mindspore::ops {
namespace {

using RegistryTest = SymbolicTest;
using StructureTest = SymbolicTest;

TEST_F(RegistryTest, ASynonymIsTheSameOp) {
  EXPECT_EQ(FindOp("Multiply"), &Mul().def());
  EXPECT_EQ(PrimitiveC("Multiply").Infer({Spec("f32[n,1]"), Spec("f32[3]")})->ToString(), "float32[n, 3]");
  EXPECT_EQ(FindOp("Multiplied"), nullptr);
  EXPECT_FAILS(PrimitiveC("Multiplied"), ValueError, "no op called Multiplied");
}

TEST_F(RegistryTest, EveryOpIsFoundUnderEachOfItsNames) {
  ASSERT_THAT(AllOps(), testing::Contains(&Mul().def()));
  for (const OpDef *def : AllOps()) {
    EXPECT_EQ(FindOp(def->name), def);
    for (const std::string &synonym : def->synonyms) EXPECT_EQ(FindOp(synonym), def) << synonym;
  }
}

TEST_F(RegistryTest, ACloneKeepsItsClass) { EXPECT_TRUE(Mul().Clone()->isa<Mul>()); }

TEST_F(RegistryTest, InSameDTypeModeEachResultFollowsItsOperand) {
  static const OpDef &def = RegisterOp({.name = "TwoInTwoOut",
                                        .synonyms = {"Pair"},
                                        .operands = {{"x", kFloatTypes}, {"y", kFloatTypes | kSignedTypes}},
                                        .results = {{"p"}, {"q"}},
                                        .same_dtype = true});
  const PrimitiveC op("Pair");
  EXPECT_EQ(&op.def(), &def);
  EXPECT_EQ(op.Infer({Spec("f16[n,2]"), Spec("i32[3]")})->ToString(), "(float16[n, 2], int32[3])");
  EXPECT_FAILS(op.Infer({Spec("i32[2]"), Spec("i32[3]")}), TypeError, "x must be float32, float64, float16 or");
  EXPECT_FAILS(op.Infer({Spec("f32[2]")}), ValueError, "y is missing");
}

void InferHalve(Inference &op) {
  const Dim size = op.DimsOfRank(0, 1)[0];
  op.Require(Eq(Mod(size, 2), 0), "{} is odd", size);
  op.SetShape({FloorDiv(size, 2)});
}

TEST_F(RegistryTest, AUsersRuleGetsSymbolsAndErrorsInContext) {
  static const OpDef &def =
    RegisterOp({.name = "Halve", .operands = {{"x"}}, .results = {{"y"}}, .same_dtype = true, .rule = InferHalve});
  EXPECT_EQ(PrimitiveC(def).Infer({Spec("u8[4*n]")})->ToString(), "uint8[2*n]");
  EXPECT_FAILS(PrimitiveC(def).Infer({Spec("u8[2*n+1]")}), ValueError, "Halve(x: uint8[2*n + 1]): 2*n + 1 is odd");
}

TEST_F(RegistryTest, ARefusedOpIsNotRegistered) {
  EXPECT_FAILS(RegisterOp({.name = "Mine", .synonyms = {"Multiply"}, .operands = {{"x"}}, .results = {{"y"}}}),
               UsageError, "already an op called Multiply");
  EXPECT_FAILS(RegisterOp({.name = "Mine", .operands = {{"x"}}}), UsageError, "needs a result");
  EXPECT_THROW(RegisterOp({.name = "Mine", .results = {{"y"}}}), UsageError);
  EXPECT_EQ(FindOp("Mine"), nullptr);
}

TEST_F(StructureTest, TuplesAndListsAreIndexedAsInPython) {
  const AbstractBasePtrList items = {Spec("f32[n]"), Spec("i8[]")};
  EXPECT_EQ(PrimitiveC("MakeTuple").Infer({})->ToString(), "()");
  EXPECT_TRUE(PrimitiveC("MakeTuple").Infer(items)->isa<abstract::AbstractTuple>());
  EXPECT_TRUE(PrimitiveC("MakeList").Infer(items)->isa<abstract::AbstractList>());
  for (const char *maker : {"MakeTuple", "MakeList"}) {
    const auto item = [&](int index) {
      return PrimitiveC("TupleGetItem").Infer({PrimitiveC(maker).Infer(items), MakeValue(index)->ToAbstract()});
    };
    EXPECT_EQ(item(0), items[0]);
    EXPECT_EQ(item(-1), items[1]);
    EXPECT_FAILS(item(2), ValueError, "the index 2 is out of range for 2 items");
  }
  EXPECT_THROW(PrimitiveC("TupleGetItem").Infer({items[0], MakeValue(0)->ToAbstract()}), TypeError);
  EXPECT_FAILS(PrimitiveC("TupleGetItem").Infer({TupleOf(items), Spec("i64[]")}), ValueError, "must be a constant");
}

TEST_F(StructureTest, LoadForgetsTheElementsOfAWeight) {
  const auto weight = std::make_shared<tensor::Tensor>(kNumberTypeInt64, ShapeVector{2});
  const AbstractBasePtr loaded = PrimitiveC("Load").Infer({weight->ToAbstract(), kUMonad->ToAbstract()});
  EXPECT_EQ(loaded->ToString(), "int64[2]");
  EXPECT_EQ(loaded->BuildValue(), kValueAny);
}

TEST_F(StructureTest, AssignNeedsTheTypeOfTheWeight) {
  const PrimitiveC assign("Assign");
  EXPECT_EQ(assign.Infer({Spec("f32[2,3]"), Spec("f32[n,3]")})->ToString(), "float32[2, 3]");
  EXPECT_FAILS(assign.Infer({Spec("f32[2,3]"), Spec("f32[3]")}), ValueError, "value must have the shape [2, 3]");
  EXPECT_THROW(assign.Infer({Spec("f32[2]"), Spec("f16[2]")}), TypeError);
}

TEST_F(StructureTest, OrderingOpsPassTheirFirstOperandOn) {
  const AbstractBasePtr state = PrimitiveC("UpdateState").Infer({kUMonad->ToAbstract(), Spec("f32[2]")});
  EXPECT_TRUE(state->isa<abstract::AbstractUMonad>());
  EXPECT_EQ(PrimitiveC("Depend").Infer({TupleOf({Spec("f32[n]")}), state})->ToString(), "(float32[n])");
}

TEST_F(StructureTest, IfNeedsAGraphAroundIt) {
  const AbstractBasePtr branch = std::make_shared<FuncGraph>()->ToAbstract();
  EXPECT_FAILS(PrimitiveC("If").Infer({Spec("bool[]"), branch, branch}), ValueError, "only as part of a graph");
}

}  // namespace
}  // namespace mindspore::ops

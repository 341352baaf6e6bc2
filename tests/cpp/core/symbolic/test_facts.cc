#include "common/helpers.h"
#include "symbolic/facts.h"

namespace mindspore::symbolic {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class FactsTest : public SymbolicTest {
 protected:
  void Require(std::initializer_list<Condition> conditions) {
    for (const Condition &condition : conditions) EXPECT_TRUE(facts.Require(condition)) << condition.ToString();
  }

  std::vector<std::string> Solved() const {
    std::vector<std::string> texts;
    for (const Requirement &requirement : facts.Solved()) texts.push_back(requirement.condition.ToString());
    return texts;
  }

  bool Admits(const Bindings &sizes) const {
    return std::ranges::all_of(facts.Solved(),
                               [&](const Requirement &solved) { return solved.condition.Evaluate(sizes) == true; });
  }

  Dim a = Size("a");
  Dim b = Size("b");
  Dim c = Size("c");
  Facts facts;
};

TEST_F(FactsTest, ASizeMayBeZeroOrOne) {
  EXPECT_EQ(facts.Prove(Ge(a, 0)), Truth::kTrue);
  EXPECT_EQ(facts.Prove(Lt(a, 0)), Truth::kFalse);
  for (const Condition &open : {Ge(a, 1), Ne(a, 1), Eq(a, b), Ge(a * b, a), Gt(2 * a, a), Ge(Broadcast(a, b), a)}) {
    EXPECT_EQ(facts.Prove(open), Truth::kUnknown) << open.ToString();
  }
}

TEST_F(FactsTest, RelatedTermsCancelInProofs) {
  for (const Condition &truth : {Le(FloorDiv(a, 2), a), Ge(7 * CeilDiv(a, 7), a), Lt(Mod(a, 5), 5), Le(Min(a, b), a),
                                 Le(Max(a, b), a + b), Ne(2 * a, 2 * b + 1)}) {
    EXPECT_EQ(facts.Prove(truth), Truth::kTrue) << truth.ToString();
  }
  EXPECT_EQ(facts.Range(Mod(a, 5)), (Interval{0, 4}));
}

TEST_F(FactsTest, LaterReasoningUsesWhatWasRequired) {
  Require({Le(a, b), Le(b, 10), Eq(c, 2 * a)});
  EXPECT_TRUE(facts.Proves(Le(c, 20)));
  EXPECT_EQ(facts.Simplify(Min(a, b)), a);
  EXPECT_EQ(facts.Simplify(Mod(c, 2)), 0);
}

TEST_F(FactsTest, DivisibilityCarriesIntoProducts) {
  const Condition same_area = Eq(a * b, 16 * FloorDiv(a, 4) * FloorDiv(b, 4));
  Require({Eq(Mod(a, 4), 0)});
  EXPECT_EQ(facts.Prove(same_area), Truth::kUnknown);
  Require({Eq(Mod(b, 4), 0)});
  EXPECT_EQ(facts.Prove(same_area), Truth::kTrue);
  EXPECT_EQ(facts.Prove(Eq(a * a, 16 * FloorDiv(a, 4) * FloorDiv(a, 4) + 1)), Truth::kFalse);
}

TEST_F(FactsTest, ARefusedConditionChangesNothing) {
  Require({Le(b, 3)});
  const size_t version = facts.version();
  EXPECT_FALSE(facts.Require(Ge(Min(a, b), 5)));
  EXPECT_FALSE(facts.Require(Condition()));
  EXPECT_EQ(facts.version(), version);
  EXPECT_EQ(facts.Range(a), Interval::AtLeast(0));
  EXPECT_THAT(Solved(), ElementsAre("b <= 3"));
}

TEST_F(FactsTest, OnlyWhatNeedsACheckIsRecorded) {
  facts.set_origin(7);
  Require({Ge(a, 0), Ge(2 * a, 3), Ge(a, 1)});
  EXPECT_TRUE(facts.Assume(Ge(b, 1)));
  ASSERT_EQ(facts.recorded().size(), 1);
  EXPECT_EQ(facts.recorded()[0].condition.ToString(), "2*a >= 3");
  EXPECT_EQ(facts.recorded()[0].origin, 7);
}

TEST_F(FactsTest, ABranchLeaksNothing) {
  Require({Ge(a, 2)});
  Facts branch = facts.Branch();
  ASSERT_TRUE(branch.Require(Le(a, 2)));
  EXPECT_EQ(branch.Simplify(Min(a, 5) + b), b + 2);
  EXPECT_EQ(facts.Simplify(Min(a, 5) + b), Min(a, 5) + b);
  EXPECT_THAT(Solved(), ElementsAre("a >= 2"));
}

TEST_F(FactsTest, BroadcastAgainstASliceSolvesToABound) {
  Require({Eq(a, Min(a, 512)) || Eq(a, 1) || Eq(Min(a, 512), 1)});
  EXPECT_THAT(Solved(), ElementsAre("a <= 512"));
  EXPECT_EQ(facts.Simplify(Broadcast(a, Min(a, 512))), a);
}

TEST_F(FactsTest, OnlyTheTightestBoundIsLeftWithItsOrigin) {
  // Three windows of 3 with stride 2 need 3, 7 and 15.
  Dim size = a;
  for (size_t layer = 1; layer <= 3; ++layer) {
    facts.set_origin(layer);
    Require({Ge(size, 3)});
    size = FloorDiv(size - 3, 2) + 1;
  }
  ASSERT_THAT(Solved(), ElementsAre("a >= 15"));
  EXPECT_EQ(facts.Solved()[0].origin, 3);
}

TEST_F(FactsTest, BoundsThatMeetAreAnEquation) {
  Require({Ge(a, 4), Le(a, 4)});
  EXPECT_THAT(Solved(), ElementsAre("a == 4"));
}

TEST_F(FactsTest, SkipConnectionsSolveToOneDivisibility) {
  for (const int64_t stride : {8, 4, 2, 1}) Require({Eq(2 * FloorDiv(a, 2 * stride), FloorDiv(a, stride))});
  EXPECT_THAT(Solved(), ElementsAre("a % 16 == 0"));
}

TEST_F(FactsTest, ConditionsOnDataAreRecordedButAreNoRequirements) {
  Require({Le(context->Fresh(), a)});
  EXPECT_THAT(Solved(), IsEmpty());
  EXPECT_EQ(facts.recorded().size(), 1);
}

TEST_F(FactsTest, SettlingFindsAlternativesThatWereRuledOutLater) {
  facts.set_origin(1);
  Require({Eq(a, b) || Eq(a, 1) || Eq(b, 1)});
  EXPECT_FALSE(facts.Settle());
  facts.set_origin(2);
  Require({Eq(a, 2), Eq(b, 3)});
  const std::optional<Requirement> impossible = facts.Settle();
  ASSERT_TRUE(impossible);
  EXPECT_EQ(impossible->origin, 1);
}

TEST_F(FactsTest, RewritesThatFeedEachOtherEnd) {
  const Dim wide = Broadcast(Max(a, c), Min(b, 6));
  Require({Ge(b, c), Eq(Mod(wide, Mod(a, 2)), Broadcast(a, b)), Eq(2 * b, c)});
  const Condition last = Eq(Mod(c, 5), Broadcast(a, b) + FloorDiv(b, 6) - 2) || Gt(2 * b, c) || Ge(CeilDiv(b, 4), a);
  Require({last || Eq(a, 1)});
  EXPECT_EQ(facts.Simplify(Broadcast(a, b)).Evaluate({{"a", 1}, {"b", 0}, {"c", 0}}), 0);
}

TEST_F(FactsTest, SimplifyingNeverTradesAFormulaForAFreshSymbol) {
  const Dim d = Size("d");
  Require({Eq(d, a + b + c)});
  const Dim power = Product(DimVector(8, d));
  EXPECT_EQ(facts.Simplify(power).Evaluate({{"a", 1}, {"b", 1}, {"c", 0}, {"d", 2}}), 256);
}

TEST_F(FactsTest, ABoundPastTheSolversBudgetIsNotLost) {
  Dim least = a;
  Bindings sizes = {{"a", 5}};
  for (int i = 0; i < 80; ++i) {
    const std::string name = "s" + std::to_string(i);
    least = Min(least, Size(name));
    sizes[name] = 5;
  }
  Require({Ge(least, 5), Ge(Size("s79"), 2)});
  EXPECT_TRUE(Admits(sizes));
  sizes["s79"] = 4;
  EXPECT_FALSE(Admits(sizes));
}

TEST_F(FactsTest, AConditionThatOverflowsInTheSolverIsKept) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  Require({Ge(FloorDiv(a, kHuge), kHuge * b) || Eq(0, 1)});
  EXPECT_THAT(Solved(), ElementsAre("a//1099511627776 >= 1099511627776*b"));
  EXPECT_TRUE(Admits({{"a", 3}, {"b", 0}}));
  EXPECT_FALSE(Admits({{"a", 3}, {"b", 1}}));
}

}  // namespace
}  // namespace mindspore::symbolic

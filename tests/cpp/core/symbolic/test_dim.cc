#include <thread>

#include "common/helpers.h"
#include "symbolic/condition.h"

namespace mindspore::symbolic {
namespace {

class DimTest : public SymbolicTest {
 protected:
  std::optional<Dim> Parse(std::string_view text) const {
    return ParseDim(text, [this](std::string_view name) { return context->FindSymbol(name); });
  }

  Dim h = Size("H");
  Dim n = Size("n");
  Dim m = Size("m");
};

TEST_F(DimTest, IsOneWordThatHoldsTheExtremeIntegers) {
  EXPECT_EQ(sizeof(Dim), sizeof(int64_t));
  for (const int64_t value : {INT64_MIN, int64_t{-1}, int64_t{0}, INT64_MAX}) {
    EXPECT_TRUE(Dim(value).is_static());
    EXPECT_EQ(Dim(value).value(), value);
    EXPECT_EQ(Dim(value).context(), nullptr);
  }
}

TEST_F(DimTest, NumbersDivideAsInPython) {
  EXPECT_EQ(FloorDiv(-7, 2), -4);
  EXPECT_EQ(FloorDiv(7, -2), -4);
  EXPECT_EQ(Mod(-7, 2), 1);
  EXPECT_EQ(Mod(7, -2), -1);
  EXPECT_EQ(CeilDiv(7, 2), 4);
  EXPECT_EQ(TruncDiv(-7, 2), -3);
  EXPECT_FAILS(FloorDiv(n, 0), ValueError, "division by zero");
}

TEST_F(DimTest, OverflowThrows) {
  EXPECT_THROW(Dim(INT64_MAX) + 1, OverflowError);
  EXPECT_THROW(-Dim(INT64_MIN), OverflowError);
  EXPECT_THROW(FloorDiv(INT64_MIN, -1), OverflowError);
  EXPECT_THROW(TruncDiv(INT64_MIN, -1), OverflowError);
  EXPECT_THROW(n * INT64_MAX * 2, OverflowError);
  EXPECT_EQ((n * n).Evaluate({{"n", int64_t{1} << 32}}), std::nullopt);
}

TEST_F(DimTest, EqualPolynomialsAreTheSameWord) {
  EXPECT_EQ((n + m) * (n - m), n * n - m * m);
  EXPECT_EQ(n + 3 - n, 3);
  EXPECT_EQ(Min(n, m), Min(m, n));
  EXPECT_EQ(Mod(n, 4), n - 4 * FloorDiv(n, 4));
  EXPECT_NE(n, m);
}

TEST_F(DimTest, DivisionsHaveANormalForm) {
  EXPECT_EQ(FloorDiv(8 * n + m + 9, 4), 2 * n + FloorDiv(m + 1, 4) + 2);
  EXPECT_EQ(FloorDiv(2 * n + 1, 4), FloorDiv(n, 2));
  EXPECT_EQ(FloorDiv(FloorDiv(n, 2) + m, 3), FloorDiv(n + 2 * m, 6));
  EXPECT_EQ(FloorDiv(-n, 4), -FloorDiv(n + 3, 4));
  EXPECT_EQ(FloorDiv(context->Symbol("small", {8, 11}), 4), 2);
  EXPECT_EQ(FloorDiv(n, 4) - FloorDiv(n, 8), FloorDiv(n + 4, 8));
}

TEST_F(DimTest, StridesAndPaddingPrintAsAPersonWould) {
  Dim convolved = h;
  Dim halved = h;
  for (int i = 0; i < 5; ++i) {
    convolved = FloorDiv(convolved + 2 - 3, 2) + 1;
    halved = halved - FloorDiv(halved, 2);
  }
  EXPECT_EQ(convolved.ToString(), "(H + 31)//32");
  EXPECT_EQ(halved, convolved);
  EXPECT_EQ((h + Mod(7 - Mod(h, 7), 7)).ToString(), "7*((H + 6)//7)");
  EXPECT_EQ(Broadcast(n, Min(n, 512)).ToString(), "broadcast(min(n, 512), n)");
  EXPECT_EQ(Mod(n, 4).ToString(), "n % 4");
}

TEST_F(DimTest, TextHasTheBracketsThatPythonNeeds) {
  EXPECT_EQ((-FloorDiv(n, 2)).ToString(), "-(n//2)");
  EXPECT_EQ((m * FloorDiv(n, 2)).ToString(), "m*(n//2)");
  EXPECT_EQ(FloorDiv(n, 2 * m).ToString(), "n//(2*m)");
  EXPECT_EQ((3 * Mod(n + 1, 4)).ToString(), "3*((n + 1) % 4)");
}

TEST_F(DimTest, ConditionsPrintWithoutMinusSigns) {
  EXPECT_EQ(Le(n, 512).ToString(), "n <= 512");
  EXPECT_EQ(Gt(n, m).ToString(), "n >= m + 1");
  EXPECT_EQ((Eq(n, m) || Ne(n, 1)).ToString(), "n == m or n != 1");
}

TEST_F(DimTest, ConditionWithTheLeastIntegerPrints) {
  EXPECT_EQ(Ge(n + INT64_MIN, 0).ToString(), "n - 9223372036854775808 >= 0");
}

TEST_F(DimTest, ProductsDivideExactly) {
  EXPECT_EQ(ExactDiv(6 * n * m + 3 * n, 3 * n), 2 * m + 1);
  EXPECT_EQ(ExactDiv(n * n - 1, n + 1), n - 1);
  EXPECT_EQ(ExactDiv(n * m + 1, n), std::nullopt);
  EXPECT_EQ(ExactDiv(n, 0), std::nullopt);
  EXPECT_EQ(FloorDiv(n * m, 2 * n), FloorDiv(m, 2));
}

TEST_F(DimTest, DivisionThatDoesNotComeOutIsNoOverflow) {
  const Dim divisor = n + (int64_t{1} << 40);
  EXPECT_EQ(FloorDiv(n * n * n, divisor).Evaluate({{"n", 1 << 20}}), (1 << 20) - 1);
}

TEST_F(DimTest, BroadcastGuessesNothing) {
  EXPECT_THAT(Broadcast(n, m), testing::AllOf(testing::Ne(n), testing::Ne(m), testing::Ne(Max(n, m))));
  EXPECT_EQ(Broadcast(n, m).Evaluate({{"n", 1}, {"m", 0}}), 0);
  EXPECT_EQ(Broadcast(n, 1), n);
  EXPECT_EQ(Broadcast(n, 3), 3);
  EXPECT_EQ(Broadcast(n, m + 2), m + 2);
}

TEST_F(DimTest, EvaluationNeedsEverySymbolAndANonzeroDivisor) {
  EXPECT_EQ((n + m).Evaluate({{"n", 1}}), std::nullopt);
  EXPECT_EQ(FloorDiv(n, m).Evaluate({{"n", 1}, {"m", 0}}), std::nullopt);
  EXPECT_EQ((Eq(m, 1) || Eq(n, 1)).Evaluate({{"n", 1}}), true);
  EXPECT_EQ((Eq(m, 1) || Eq(n, 1)).Evaluate({{"n", 2}}), std::nullopt);
}

TEST_F(DimTest, EndlessGrowthEndsInAFreshSymbol) {
  Dim size = n;
  for (int i = 0; i < 100 && !size.depends_on_data(); ++i) size = FloorDiv(size * m, size + h);
  EXPECT_TRUE(size.depends_on_data());
  EXPECT_GE(size.range().lo, 0);
}

TEST_F(DimTest, ParsingFollowsPythonsPrecedence) {
  EXPECT_EQ(Parse("2 + 3*4 - 10//3 % 2"), 13);
  EXPECT_EQ(Parse("-7//2"), -4);
  EXPECT_EQ(Parse("10 - 3 - 2"), 5);
  EXPECT_EQ(Parse(" min(n,m, 4)*(n+1) "), Min(Min(n, m), 4) * (n + 1));
}

TEST_F(DimTest, ParsingRefusesWhatIsNoFormula) {
  for (const char *text :
       {"", "n +", "(n", "n)", "n m", "n/2", "n**2", "1.5", "2n", "other", "min", "n//0", "99999999999999999999"}) {
    EXPECT_EQ(Parse(text), std::nullopt) << text;
  }
  EXPECT_EQ(Parse(std::string(100000, '(')), std::nullopt);
}

TEST_F(DimTest, DeeplyNestedTextReadsBack) {
  Dim size = n;
  for (int i = 0; i < 80; ++i) size = FloorDiv(m, size + 1);
  ASSERT_FALSE(size.depends_on_data());
  EXPECT_EQ(Parse(size.ToString()), size);
}

using ContextTest = DimTest;

TEST_F(ContextTest, SymbolsAreDeclaredOnce) {
  EXPECT_EQ(context->Symbol("n"), n);
  EXPECT_EQ(n.range(), Interval::AtLeast(0));
  EXPECT_EQ(context->FindSymbol("other"), std::nullopt);
  EXPECT_FAILS(context->Symbol("n", {1, 4}), UsageError, "already declared");
  EXPECT_FAILS(context->Symbol("none", {4, 1}), UsageError, "is empty");
  for (const char *name : {"", "2d", "a.b", "min", "lambda"}) EXPECT_THROW(context->Symbol(name), UsageError) << name;
  EXPECT_THAT((n * Min(n, m)).Symbols(), testing::UnorderedElementsAre(n, m));
}

TEST_F(ContextTest, MadeUpNamesAreFree) {
  context->Reserve("unk0");
  Size("unk1");
  const Dim fresh = context->Fresh({0, 5});
  EXPECT_THAT(fresh.ToString(), testing::Not(testing::AnyOf("unk0", "unk1")));
  EXPECT_TRUE((fresh + n).depends_on_data());
  EXPECT_NE(context->Fresh({0, 5}), fresh);
  EXPECT_EQ(context->Fresh({3, 3}), 3);
  for (const char *wish : {"n", "unk0", "", "2 d", "max"}) {
    const std::string name = context->UnusedName(wish);
    EXPECT_TRUE(IsSymbolName(name) && !context->FindSymbol(name) && name != "unk0") << name;
  }
}

TEST_F(ContextTest, ImportMatchesInputSymbolsByNameAndFreshOnesByIdentity) {
  const ContextPtr other = Context::Create();
  EXPECT_EQ(context->Import(FloorDiv(other->Symbol("n") + 1, 2)), FloorDiv(n + 1, 2));
  EXPECT_EQ(n - other->Symbol("n"), 0);

  const Dim mine = context->Fresh();
  const Dim theirs = other->Fresh();
  EXPECT_NE(context->Import(theirs), mine);
  EXPECT_EQ(context->Import(theirs), context->Import(theirs));
  EXPECT_EQ(context->Import(other->Import(mine)), mine);
}

TEST_F(ContextTest, AResultBelongsToItsFirstSymbolicOperand) {
  using Operation = Dim (*)(Dim, Dim);
  for (const Operation operation : std::initializer_list<Operation>{operator+, operator-, operator*, FloorDiv, CeilDiv,
                                                                    TruncDiv, Mod, Min, Max, Broadcast}) {
    ContextPtr other = Context::Create();
    const Dim result = operation(n, other->Symbol("k") - 2);
    ASSERT_EQ(result.context(), context.get());
    other.reset();
    EXPECT_EQ(result.Evaluate({{"n", 5}, {"k", 7}}), operation(5, 5).value());
  }
}

TEST_F(ContextTest, AShapeKeepsItsFormulasAliveAndNoLonger) {
  const std::weak_ptr<Context> watched = context;
  auto shape = std::make_shared<abstract::Shape>(DimVector{n + 1, 3});
  context.reset();
  EXPECT_EQ(shape->ToString(), "[n + 1, 3]");
  shape.reset();
  EXPECT_TRUE(watched.expired());
}

TEST_F(ContextTest, ThreadsWithTheirOwnContextsAreIndependent) {
  std::vector<std::string> texts(4);
  std::vector<std::jthread> threads;
  threads.reserve(texts.size());
  for (std::string &text : texts) {
    threads.emplace_back([&text] {
      const ContextPtr own = Context::Create();
      Dim sum = 0;
      for (int i = 1; i <= 1000; ++i) sum += own->Symbol("n") * i;
      text = sum.ToString();
    });
  }
  threads.clear();
  EXPECT_THAT(texts, testing::Each("500500*n"));
}

}  // namespace
}  // namespace mindspore::symbolic

#include "common/arrays.h"
#include "kernels/eager.h"

namespace mindspore::kernels {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr TypeId kF32 = kNumberTypeFloat32;

TEST(MatcherTest, ShapeAndDTypeMustBeEqual) {
  const Array array = Counting({2, 3});
  EXPECT_THAT(array, AllOf(HasShape({2, 3}), HasDType(kF32), MatchesArray(Counting({2, 3}))));
  EXPECT_THAT(array, AllOf(Not(HasShape({3, 2})), Not(HasShape({2, 3, 1})), Not(HasDType(kNumberTypeInt32))));
  EXPECT_THAT(array, Not(MatchesArray(Counting({6}))));
  EXPECT_THAT(array, Not(MatchesArray(Converted(array, kNumberTypeFloat64))));
}

TEST(MatcherTest, ElementsMustBeAsManyAndWithinTheTolerance) {
  const Array array = Floats({2}, {1, 2});
  EXPECT_THAT(array, AllOf(ElementsNear({1, 2.000009}), Not(ElementsNear({1, 2.00002})), ElementsNear({1, 2.5}, 0.5)));
  EXPECT_THAT(array, AllOf(Not(ElementsNear({1})), Not(ElementsNear({1, 2, 3})), Not(ElementsNear({2, 1}))));
  EXPECT_THAT(Array(kF32, Extents{1}), Not(ElementsNear({0})));
  testing::StringMatchResultListener why;
  EXPECT_FALSE(ElementsNear({1, 3}).MatchAndExplain(array, &why));
  EXPECT_THAT(why.str(), HasSubstr("element 1 is 2 and not 3"));
}

TEST(MatcherTest, InfinitiesAndNanMatchOnlyThemselves) {
  const std::vector<float> values = {kInf, -kInf, kNan, 3e38F};
  for (size_t i = 0; i < values.size(); ++i) {
    for (size_t j = 0; j < values.size(); ++j) {
      EXPECT_EQ(ElementsNear({values[j]}, kInf).Matches(Floats({}, {values[i]})), i == j) << i << ", " << j;
    }
  }
}

TEST(ArrayTest, ShapeInfoDescribesARowAndAColumnOfAWiderMatrix) {
  const Array first = Floats({2}, {1, 7});
  const Array second = Floats({12}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  const Array row = Array::FromShapeInfo(kF32, first.bytes(), Extents{2, 1, 2, 1, 1, 0, 1, 'f'});
  const Array column = Array::FromShapeInfo(kF32, second.bytes(), Extents{2, 2, 1, 6, 1, 0, 6, 'c'});
  EXPECT_THAT(row, ArrayNear({1, 2}, {1, 7}));
  EXPECT_THAT(column, ArrayNear({2, 1}, {1, 7}));
  const AttrMap eps = {{"eps", MakeValue(1e-6F)}};
  EXPECT_THAT(Evaluate("EqualsWithEps", {row, column}, eps)[0], ArrayNear({}, {0}));
  EXPECT_THAT(Evaluate("EqualsWithEps", {row, second.Sliced(0, 0, 2)}, eps)[0], ArrayNear({}, {1}));
}

TEST(ArrayTest, ShapeInfoGivesOrdersScalarsAndEmptyArrays) {
  const Array data = Counting({6});
  const auto view = [&](const Extents &info) { return Array::FromShapeInfo(kF32, data.bytes(), info); };
  EXPECT_THAT(view({2, 2, 3, 3, 1, 0, 1, 'c'}), ArrayNear({2, 3}, {0, 1, 2, 3, 4, 5}));
  EXPECT_THAT(view({2, 2, 3, 1, 2, 0, 1, 'f'}), ArrayNear({2, 3}, {0, 2, 4, 1, 3, 5}));
  EXPECT_THAT(view({0, 0, 1, 'c'}), ArrayNear({}, {0}));
  EXPECT_EQ(view({0, 8, 1, 'c'}).size(), 0);
  EXPECT_FAILS(view({}), ValueError, "too short");
  EXPECT_FAILS(view({2, 2, 3, 3, 1, 0, 1}), ValueError, "too short");
  EXPECT_FAILS(view({-1, 0, 1, 'c'}), ValueError, "too short");
  EXPECT_FAILS(view({1, 2, 1, 0, 1, 'x'}), ValueError, "order");
  EXPECT_THROW(view({1, -2, 1, 0, 1, 'c'}), ValueError);
}

TEST(ArrayTest, FortranOrderMakesTheFirstAxisFastest) {
  const Array array = Converted(Counting({2, 3}), kF32, Order::kFortran);
  EXPECT_THAT(array.strides(), ElementsAre(1, 2));
  EXPECT_FALSE(array.is_contiguous());
  EXPECT_THAT(std::vector(array.data<float>(), array.data<float>() + 6), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(Array::FromTensor(array.ToTensor()), MatchesArray(Counting({2, 3})));
}

TEST(ArrayTest, StridesMayBeNegativeOrZero) {
  const Array data = Counting({6});
  const Array view = Array::View(kF32, data.data<float>() + 5, Extents{2, 3}, Extents{0, -2});
  EXPECT_THAT(view, ArrayNear({2, 3}, {5, 3, 1, 5, 3, 1}));
  EXPECT_THAT(Evaluate("Sub", {view, Counting({2, 3})})[0], ArrayNear({2, 3}, {5, 2, -1, 2, -1, -4}));
}

TEST(ArrayTest, ViewsShareStorageAndKeepItAlive) {
  Array base = Counting({2, 3});
  const Array transposed = base.Transposed(Extents{1, 0});
  const Array backwards = base.Sliced(1, 2, 2, -2);
  const Array spread = base.Sliced(1, 0, 1).BroadcastTo(Extents{2, 2, 2});
  const Array reshaped = base.Reshaped(Extents{3, 2});
  base.data<float>()[0] = 9;
  base = Array();
  EXPECT_THAT(transposed, ArrayNear({3, 2}, {9, 3, 1, 4, 2, 5}));
  EXPECT_THAT(backwards, ArrayNear({2, 2}, {2, 9, 5, 3}));
  EXPECT_THAT(spread, ArrayNear({2, 2, 2}, {9, 9, 3, 3, 9, 9, 3, 3}));
  EXPECT_THAT(reshaped, ArrayNear({3, 2}, {9, 1, 2, 3, 4, 5}));
}

TEST(ArrayTest, ConvertsToAVectorOfAnyType) {
  const Array array = Floats({3}, {0, -2.5, 1});
  EXPECT_THAT(array.ToVector<bool>(), ElementsAre(false, true, true));
  EXPECT_THAT(array.ToVector<int8_t>(), ElementsAre(0, -2, 1));
}

TEST(ArrayTest, RefusesWhatDoesNotFit) {
  const Array array = Counting({2, 3});
  EXPECT_FAILS(array.Transposed(Extents{0, 0}), ValueError, "no permutation");
  EXPECT_FAILS(array.Sliced(1, 1, 2, 2), ValueError, "do not fit");
  EXPECT_FAILS(array.Sliced(2, 0, 1), ValueError, "do not fit");
  EXPECT_FAILS(array.BroadcastTo(Extents{3}), ValueError, "does not broadcast");
  EXPECT_FAILS(array.Reshaped(Extents{5}), ValueError, "cannot be viewed");
  EXPECT_FAILS(array.Transposed(Extents{1, 0}).Reshaped(Extents{6}), ValueError, "strided");
  EXPECT_FAILS(Floats({3}, {1}), ValueError, "do not fill");
  EXPECT_THROW(Array::Empty(kF32, {int64_t{1} << 62}), OverflowError);
  EXPECT_EQ(Array::Empty(kNumberTypeInt4, {2}).byte_size(), 2);
  EXPECT_FAILS(Copy(array, Array(kF32, array.shape())), UsageError, "storage");
}

struct PairwiseCase {
  std::string op;
  /// Of {1, 2, 3} and {4, 2, 1}.
  double first;
  /// Of {0, 3, 4} and {4, 2, 1}.
  double second;
  /// Of {1, 2, 3} and itself.
  double same;
  /// Of {0, 3, 4} and {1, 2, 3}.
  double last;
};

void PrintTo(const PairwiseCase &reduction, std::ostream *out) { *out << reduction.op; }

class PairwiseTest : public testing::TestWithParam<PairwiseCase> {
 protected:
  static Array Reduce(const Array &a, const Array &b, const AttrMap &attrs = {}) {
    return Evaluate(GetParam().op, {a, b}, attrs)[0];
  }
  static AttrMap Along(int64_t axis, bool all_pairs = false) {
    return {{"axes", Ints({axis})}, {"all_pairs", MakeValue(all_pairs)}};
  }

  const PairwiseCase &expected = GetParam();
  const Array x = Floats({2, 3}, {1, 2, 3, 0, 3, 4});
  const Array y = Floats({2, 3}, {4, 2, 1, 1, 2, 3});
  const Extents swap = {1, 0};
};

TEST_P(PairwiseTest, WholeArraysPairInRowMajorOrder) {
  const Array row = x.Sliced(0, 0, 1);
  const Array column = y.Sliced(0, 0, 1).Transposed(swap);
  EXPECT_THAT(Reduce(row, column), AllOf(HasDType(kF32), ArrayNear({}, {expected.first})));
  for (const TypeId dtype : {kNumberTypeUInt8, kNumberTypeInt64, kNumberTypeUInt64, kNumberTypeFloat64}) {
    EXPECT_THAT(Reduce(Converted(row, dtype), Converted(column, dtype)),
                AllOf(HasDType(kNumberTypeFloat64), ArrayNear({}, {expected.first}, 1e-12)));
  }
  EXPECT_FAILS(Reduce(x, row), ValueError, "6 elements cannot be paired with 3");
}

TEST_P(PairwiseTest, SubArraysPairByPosition) {
  const auto by_position = ArrayNear({2}, {expected.first, expected.last});
  EXPECT_THAT(Reduce(x, Converted(y, kF32, Order::kFortran), Along(-1)), by_position);
  EXPECT_THAT(Reduce(x.Transposed(swap), y.Transposed(swap), Along(0)), by_position);
  EXPECT_THROW(Reduce(x, Counting({3, 3}), Along(1)), ValueError);
}

TEST_P(PairwiseTest, OneOperandIsPairedWhole) {
  const auto with_each = ArrayNear({2}, {expected.first, expected.second});
  for (const Array &whole : {Floats({3}, {4, 2, 1}), y.Sliced(0, 0, 1)}) {
    EXPECT_THAT(Reduce(x, whole, Along(1)), with_each);
    EXPECT_THAT(Reduce(whole, x, Along(1)), with_each);
  }
}

TEST_P(PairwiseTest, AllPairsGiveAMatrix) {
  EXPECT_THAT(Reduce(x, y, Along(1, true)),
              ArrayNear({2, 2}, {expected.first, expected.same, expected.second, expected.last}));
  EXPECT_THAT(Reduce(x, y.Sliced(0, 1, 1), Along(1, true)), ArrayNear({2, 1}, {expected.same, expected.last}));
  EXPECT_THAT(Reduce(x, Counting({0, 3}), Along(1, true)), HasShape({2, 0}));
}

std::vector<PairwiseCase> Reductions() {
  const double first = 11 / std::sqrt(14.0 * 21);
  const double second = 10 / std::sqrt(25.0 * 21);
  const double last = 18 / std::sqrt(25.0 * 14);
  return {{"Dot", 11, 10, 14, 18},
          {"ManhattanDistance", 5, 8, 0, 3},
          {"EuclideanDistance", std::sqrt(13.0), std::sqrt(26.0), 0, std::sqrt(3.0)},
          {"CosineSimilarity", first, second, 1, last},
          {"CosineDistance", 1 - first, 1 - second, 0, 1 - last},
          {"JaccardDistance", 1 - 4.0 / 9, 1 - 3.0 / 11, 0, 1 - 5.0 / 8},
          {"SimpleHammingDistance", 2.0 / 3, 1, 0, 1},
          {"EqualsWithEps", 2, 3, 0, 3}};
}

INSTANTIATE_TEST_SUITE_P(All, PairwiseTest, testing::ValuesIn(Reductions()), testing::PrintToStringParamName());

TEST(PairwiseEdgeTest, AnInfinityEqualsOnlyItselfAndNanNothing) {
  const Array x = Floats({9, 1}, {kInf, -kInf, kInf, kInf, kNan, kNan, 0, 1000, 1000});
  const Array y = Floats({9, 1}, {kInf, -kInf, -kInf, 1, kNan, 0, 0.005F, 1005, 1020});
  for (const float eps : {0.01F, -0.01F}) {
    EXPECT_THAT(Evaluate("EqualsWithEps", {x, y}, {{"axes", Ints({1})}, {"eps", MakeValue(eps)}})[0],
                ElementsNear({0, 0, 1, 1, 1, 1, 0, 0, 1}));
  }
}

TEST(PairwiseEdgeTest, LargeIntegersAreComparedExactly) {
  constexpr int64_t kLarge = int64_t{1} << 60;
  for (const char *op : {"SimpleHammingDistance", "EqualsWithEps", "ManhattanDistance"}) {
    EXPECT_THAT(Evaluate(op, {MakeValue(kLarge), MakeValue(kLarge + 1)})[0], ElementsNear({1})) << op;
  }
}

TEST(PairwiseEdgeTest, NothingSumsToZeroAndAZeroVectorHasNoDirection) {
  EXPECT_THAT(Evaluate("Dot", {Counting({2, 0}), Counting({2, 0})}, {{"axes", Ints({1})}})[0], ArrayNear({2}, {0, 0}));
  EXPECT_THAT(Evaluate("CosineSimilarity", {Floats({2}, {0, 0}), Counting({2})})[0], ElementsNear({kNan}));
}

}  // namespace
}  // namespace mindspore::kernels

// Values of the ops that no ONNX operator maps to, each computed eagerly and in a compiled graph. The expected numbers
// follow from the ops' definitions, or are what MindSpore 2.10 gives.

#include <fmt/format.h>

#include "common/graphs.h"
#include "kernels/eager.h"
#include "runtime/executable.h"

namespace mindspore::kernels {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::IsEmpty;

Array Int32s(const Extents &shape, const std::vector<int32_t> &values) { return Array::Of(shape, values); }

AttrMap Axis(int axis) { return {{"axis", MakeValue(axis)}}; }

AttrMap Axes(const ShapeVector &axes) { return {{"axis", Ints(axes)}}; }

enum class Way : uint8_t { kEager, kGraph, kDebugGraph };

class BothWaysTest : public testing::TestWithParam<Way> {
 protected:
  /// An array, which a graph gets as an input with symbolic sizes, or a value, which it gets as a constant.
  struct Given {
    Given(Array given) : array(std::move(given)) {}     // NOLINT(google-explicit-constructor)
    Given(ValuePtr given) : value(std::move(given)) {}  // NOLINT(google-explicit-constructor)

    Array array;
    ValuePtr value;
  };

  static std::vector<Array> All(std::string_view op, const std::vector<Given> &given, const AttrMap &attrs = {}) {
    if (GetParam() != Way::kEager) return InAGraph(op, given, attrs);
    std::vector<Operand> operands;
    operands.reserve(given.size());
    for (const Given &item : given)
      operands.push_back(item.value != nullptr ? Operand(item.value) : Operand(item.array));
    return Evaluate(op, operands, attrs);
  }
  static Array One(std::string_view op, const std::vector<Given> &given, const AttrMap &attrs = {}) {
    return All(op, given, attrs).at(0);
  }

 private:
  static std::vector<Array> InAGraph(std::string_view op, const std::vector<Given> &given, const AttrMap &attrs) {
    const auto sizes = symbolic::Context::Create();
    const Net net;
    AnfNodePtrList operands;
    std::map<std::string, Array> inputs;
    for (const Given &item : given) {
      if (item.value != nullptr) {
        operands.push_back(NewValueNode(item.value));
        continue;
      }
      const std::string name = fmt::format("x{}", operands.size());
      DimVector dims;
      while (dims.size() < item.array.rank()) dims.push_back(sizes->Symbol(fmt::format("{}_{}", name, dims.size())));
      operands.push_back(
        net.Input(name, std::make_shared<abstract::AbstractTensor>(item.array.dtype(), abstract::Shape(dims))));
      inputs[name] = item.array;
    }
    return runtime::Executable(net.Return(net.Op(op, operands, attrs)), {.debug = GetParam() == Way::kDebugGraph})
      .Run(inputs);
  }
};

INSTANTIATE_TEST_SUITE_P(Ways, BothWaysTest, testing::Values(Way::kEager, Way::kGraph, Way::kDebugGraph));

TEST_P(BothWaysTest, AddNAddsNumbersAndJoinsBools) {
  const Array x = Counting({2});
  EXPECT_THAT(One("AddN", {x, x, Floats({2}, {10, 20})}), ArrayNear({2}, {10, 22}));
  EXPECT_THAT(One("AddN", {x}), ArrayNear({2}, {0, 1}));
  const auto flags = [](const std::vector<bool> &values) { return Array::Of({3}, values).ToTensor(); };
  const ValuePtr pair =
    std::make_shared<ValueTuple>(ValuePtrList{flags({true, false, true}), flags({true, false, false})});
  EXPECT_THAT(One("AddN", {pair}), AllOf(HasDType(kNumberTypeBool), ArrayNear({3}, {1, 0, 1})));
}

TEST_P(BothWaysTest, DivisionDoesNotRound) {
  for (const char *name : {"Div", "RealDiv"}) {
    EXPECT_THAT(One(name, {Floats({3}, {7, 1, 0}), Floats({3}, {2, 0, 0})}), ElementsNear({3.5, kInf, kNan}));
    EXPECT_THAT(One(name, {Int32s({2}, {7, -7}), Int32s({}, {2})}), MatchesArray(Floats({2}, {3.5, -3.5})));
  }
}

TEST_P(BothWaysTest, Squares) {
  EXPECT_THAT(One("Square", {Floats({2}, {-3, 0.5})}), ArrayNear({2}, {9, 0.25}));
  EXPECT_THAT(One("SquaredDifference", {Int32s({2}, {1, 6}), Int32s({1}, {3})}), MatchesArray(Int32s({2}, {4, 9})));
}

TEST_P(BothWaysTest, GeLUApproximatesByTanh) {
  EXPECT_THAT(One("GeLU", {Floats({4}, {-1, 0, 1, 2})}), ElementsNear({-0.158808, 0, 0.841192, 1.954598}));
}

TEST_P(BothWaysTest, PReLUScalesEachChannel) {
  const Array x = Floats({1, 2, 2}, {-1, 2, -3, -4});
  EXPECT_THAT(One("PReLU", {x, Floats({2}, {0.5, 2})}), ArrayNear({1, 2, 2}, {-0.5, 2, -6, -8}));
  EXPECT_THAT(One("PReLU", {x, Floats({1}, {2})}), ArrayNear({1, 2, 2}, {-2, 2, -6, -8}));
  EXPECT_THAT(One("PReLU", {Floats({}, {-1}), Floats({1}, {0.5})}), ArrayNear({}, {-0.5}));
  EXPECT_THROW(One("PReLU", {Counting({1, 1}), Counting({2})}), ValueError);
}

TEST_P(BothWaysTest, ArgmaxFindsTheFirstLargest) {
  const Array x = Floats({2, 3}, {1, 5, 5, 7, 2, 3});
  EXPECT_THAT(One("Argmax", {Converted(x, kNumberTypeFloat16)}), MatchesArray(Int32s({2}, {1, 0})));
  EXPECT_THAT(One("Argmax", {x}, {{"axis", MakeValue(0)}, {"output_type", MakeValue(kNumberTypeInt64)}}),
              MatchesArray(Array::Of<int64_t>({3}, {1, 0, 0})));
}

TEST_P(BothWaysTest, FillConvertsAnyScalar) {
  const auto fill = [](const ValuePtr &dtype, const Given &value) { return One("Fill", {dtype, Ints({2}), value}); };
  EXPECT_THAT(fill(kFloat32, MakeValue(4)), MatchesArray(Floats({2}, {4, 4})));
  EXPECT_THAT(fill(kFloat16, MakeValue(0.5F)), AllOf(HasDType(kNumberTypeFloat16), ElementsNear({0.5, 0.5})));
  EXPECT_THAT(fill(kFloat64, MakeValue(0.1)), ElementsNear({0.1, 0.1}, 0));
  EXPECT_THAT(fill(kInt32, MakeValue(true)), MatchesArray(Int32s({2}, {1, 1})));
  EXPECT_THAT(fill(kInt32, Floats({1}, {3})), MatchesArray(Int32s({2}, {3, 3})));
}

TEST_P(BothWaysTest, RangeCountsFromOperandsOrAttributes) {
  EXPECT_THAT(One("Range", {}, {{"start", MakeValue(9)}, {"limit", MakeValue(0)}, {"delta", MakeValue(-4)}}),
              MatchesArray(Int32s({3}, {9, 5, 1})));
  EXPECT_THAT(One("Range", {MakeValue(3), MakeValue(12), MakeValue(4)}),
              MatchesArray(Array::Of<int64_t>({3}, {3, 7, 11})));
  EXPECT_THAT(One("Range", {MakeValue(1.0F), MakeValue(4.0F), MakeValue(1.5F)}), MatchesArray(Floats({2}, {1, 2.5})));
  EXPECT_THAT(One("Range", {MakeValue(1.0F), Floats({1}, {5}), MakeValue(1.5F)}),
              MatchesArray(Floats({3}, {1, 2.5, 4})));
}

TEST_P(BothWaysTest, OneHotIgnoresIndicesOutOfRange) {
  const auto encode = [](const Array &indices, const Given &depth, int axis) {
    return One("OneHot", {indices, depth, Floats({}, {5}), Floats({1}, {1})}, Axis(axis));
  };
  EXPECT_THAT(encode(Int32s({4}, {0, -1, 2, 3}), MakeValue(3), -1),
              ArrayNear({4, 3}, {5, 1, 1, 1, 1, 1, 1, 1, 5, 1, 1, 1}));
  EXPECT_THAT(encode(Int32s({2}, {0, 2}), Int32s({}, {3}), 0), ArrayNear({3, 2}, {5, 1, 1, 1, 1, 5}));
  EXPECT_THAT(encode(Int32s({2}, {0, 2}), Int32s({}, {0}), 0), HasShape({0, 2}));
}

TEST_P(BothWaysTest, ReshapingOpsKeepRowMajorOrder) {
  const Array x = Counting({2, 1, 2}).Transposed(Extents{2, 1, 0});
  EXPECT_THAT(One("Constant", {x}), ArrayNear({2, 1, 2}, {0, 2, 1, 3}));
  EXPECT_THAT(One("Flatten", {x}), ArrayNear({2, 2}, {0, 2, 1, 3}));
  EXPECT_THAT(One("Flatten", {Counting({2})}), ArrayNear({2, 1}, {0, 1}));
  EXPECT_THAT(One("Flatten", {Counting({0, 2, 3})}), HasShape({0, 6}));
  EXPECT_THAT(One("FlattenGrad", {Counting({1, 4}), Ints({1, 2, 2})}), ArrayNear({1, 2, 2}, {0, 1, 2, 3}));
  EXPECT_THAT(One("Unsqueeze", {x}, Axes({-1, 0})), ArrayNear({1, 2, 1, 2, 1}, {0, 2, 1, 3}));
  EXPECT_THAT(One("Rank", {Counting({0, 2})}), MatchesArray(Array::Of<int64_t>({}, {2})));
}

TEST_P(BothWaysTest, ReverseV2FlipsItsAxes) {
  EXPECT_THAT(One("ReverseV2", {Counting({2, 3})}, Axes({0, -1})), ArrayNear({2, 3}, {5, 4, 3, 2, 1, 0}));
  EXPECT_THAT(One("ReverseV2", {Counting({2, 3})}, Axes({1})), ArrayNear({2, 3}, {2, 1, 0, 5, 4, 3}));
  EXPECT_THAT(One("ReverseV2", {Counting({2})}, Axes({})), ArrayNear({2}, {0, 1}));
  EXPECT_THAT(One("ReverseV2", {Counting({0, 1})}, Axes({0, 1})), HasShape({0, 1}));
}

TEST_P(BothWaysTest, PackJoinsAlongANewAxis) {
  const std::vector<Given> parts = {Counting({2}), Floats({2}, {8, 9})};
  EXPECT_THAT(One("Pack", parts), ArrayNear({2, 2}, {0, 1, 8, 9}));
  EXPECT_THAT(One("Pack", parts, Axis(-1)), ArrayNear({2, 2}, {0, 8, 1, 9}));
  EXPECT_THAT(One("Pack", {Floats({}, {3})}), ArrayNear({1}, {3}));
}

TEST_P(BothWaysTest, UnstackGivesOneResultForEachSlice) {
  for (const char *name : {"Unstack", "Unpack"}) {
    EXPECT_THAT(All(name, {Counting({2, 3})}, {{"axis", MakeValue(-1)}, {"num", MakeValue(3)}}),
                ElementsAre(ArrayNear({2}, {0, 3}), ArrayNear({2}, {1, 4}), ArrayNear({2}, {2, 5})));
  }
  const auto constant = [](const Extents &shape) -> ValuePtr { return Counting(shape).ToTensor(); };
  EXPECT_THAT(All("Unstack", {constant({2})}), ElementsAre(ArrayNear({}, {0}), ArrayNear({}, {1})));
  EXPECT_THAT(All("Unstack", {constant({0, 2})}), IsEmpty());
  EXPECT_THROW(All("Unstack", {Counting({3})}, {{"num", MakeValue(2)}}), ValueError);
}

TEST(UnstackTest, AKernelNeedsAnOutputForEachSlice) {
  const Array x = Counting({2});
  Array slice;
  EXPECT_FAILS(MakeKernel(ops::PrimitiveC("Unstack"), {&x}, {&slice})->configure(), UsageError, "needs 2 outputs");
}

TEST_P(BothWaysTest, BatchToSpaceInterleavesAndCrops) {
  const auto spread = [](const Array &x, const ShapeVector &block, const std::vector<ShapeVector> &crops) {
    return One("BatchToSpace", {x}, {{"block_size", Ints(block)}, {"crops", MakeValue(crops)}});
  };
  EXPECT_THAT(spread(Counting({4, 1, 2, 2}), {2, 2}, {{0, 1}, {1, 0}}),
              ArrayNear({1, 1, 3, 3}, {4, 1, 5, 12, 9, 13, 6, 3, 7}));
  EXPECT_THAT(spread(Counting({4, 2, 1, 1}), {1, 2}, {{0, 0}, {0, 0}}),
              ArrayNear({2, 2, 1, 2}, {0, 4, 1, 5, 2, 6, 3, 7}));
  EXPECT_THAT(spread(Counting({4, 1, 1, 1}), {2, 2}, {{1, 1}, {0, 0}}), HasShape({1, 1, 0, 2}));
  EXPECT_THROW(spread(Counting({3, 1, 1, 1}), {2, 2}, {{0, 0}, {0, 0}}), ValueError);
}

TEST_P(BothWaysTest, DepthToSpaceSpreadsChannelsInEachFormat) {
  EXPECT_THAT(One("DepthToSpace", {Counting({1, 8, 1, 1})}, {{"block_size", MakeValue(2)}}),
              ArrayNear({1, 2, 2, 2}, {0, 2, 4, 6, 1, 3, 5, 7}));
  EXPECT_THAT(
    One("DepthToSpace", {Counting({1, 1, 2, 4})}, {{"block_size", MakeValue(2)}, {"format", MakeValue(NHWC)}}),
    ArrayNear({1, 2, 4, 1}, {0, 1, 4, 5, 2, 3, 6, 7}));
}

TEST_P(BothWaysTest, L2NormalizeBoundsTheSumOfSquares) {
  EXPECT_THAT(One("L2Normalize", {Floats({2, 2}, {3, 4, 0.003, 0.004})}, Axes({1})),
              ArrayNear({2, 2}, {0.6, 0.8, 0.3, 0.4}));
}

TEST_P(BothWaysTest, LocalResponseNormalizationSumsOverNeighbours) {
  const AttrMap attrs = {
    {"depth_radius", MakeValue(1)}, {"bias", MakeValue(2.0F)}, {"alpha", MakeValue(0.5F)}, {"beta", MakeValue(1.0F)}};
  EXPECT_THAT(One("LocalResponseNormalization", {Counting({1, 4, 1, 1})}, attrs),
              ElementsNear({0, 1 / 4.5, 2 / 9., 3 / 8.5}));
}

TEST_P(BothWaysTest, BatchNormUsesGivenStatisticsOrTheBatchs) {
  const auto normalize = [](const Array &x, bool training, Format format) {
    return All("BatchNorm", {x, Floats({2}, {1, 2}), Floats({2}, {0, 1}), Floats({2}, {1, 2}), Floats({2}, {4, 16})},
               {{"is_training", MakeValue(training)}, {"format", MakeValue(format)}});
  };
  const auto results = [](const Array &y, const std::vector<float> &mean, const std::vector<float> &variance) {
    const auto means = MatchesArray(Floats({2}, mean));
    const auto variances = MatchesArray(Floats({2}, variance));
    return ElementsAre(MatchesArray(y, 1e-4), means, variances, means, variances);
  };
  const Array first = Floats({1, 2, 2}, {1, 3, 2, 6});
  const Array last = Floats({1, 2, 2}, {1, 2, 3, 6});
  EXPECT_THAT(normalize(first, false, NCHW), results(Floats({1, 2, 2}, {0, 1, 1, 3}), {1, 2}, {4, 16}));
  EXPECT_THAT(normalize(first, true, NCHW), results(Floats({1, 2, 2}, {-1, 1, -1, 3}), {2, 4}, {1, 4}));
  const Array trained = Floats({1, 2, 2}, {-1, -1, 1, 3});
  EXPECT_THAT(normalize(last, true, NHWC), results(trained, {2, 4}, {1, 4}));
  EXPECT_THAT(normalize(Converted(last, kNumberTypeFloat16), true, NHWC),
              results(Converted(trained, kNumberTypeFloat16), {2, 4}, {1, 4}));
}

TEST_P(BothWaysTest, EmbeddingLookupGivesZerosForOtherShards) {
  const Array indices = Int32s({2, 2}, {5, 2, 7, 4});
  EXPECT_THAT(One("EmbeddingLookup", {Counting({3, 2}), indices, MakeValue(4)}),
              ArrayNear({2, 2, 2}, {2, 3, 0, 0, 0, 0, 0, 1}));
  EXPECT_THAT(One("EmbeddingLookup", {Counting({2, 3}).Transposed(Extents{1, 0}), Int32s({2}, {2, -1}), MakeValue(0)}),
              ArrayNear({2, 2}, {2, 5, 0, 0}));
  EXPECT_THAT(One("EmbeddingLookup", {Counting({0}), indices, MakeValue(0)}), ArrayNear({2, 2}, {0, 0, 0, 0}));
}

TEST_P(BothWaysTest, UnsortedSegmentSumSkipsNegativeIds) {
  EXPECT_THAT(One("UnsortedSegmentSum", {Counting({4, 2}), Int32s({4}, {2, 0, -1, 2}), MakeValue(4)}),
              ArrayNear({4, 2}, {2, 3, 0, 0, 6, 8, 0, 0}));
  EXPECT_THAT(One("UnsortedSegmentSum", {Int32s({2, 2}, {1, 2, 3, 4}), Int32s({2, 2}, {0, 1, 1, 1}), Int32s({}, {2})}),
              MatchesArray(Int32s({2}, {1, 9})));
  EXPECT_THAT(One("UnsortedSegmentSum", {Counting({0}), Int32s({0}, {}), MakeValue(2)}), ArrayNear({2}, {0, 0}));
  EXPECT_FAILS(One("UnsortedSegmentSum", {Counting({1}), Int32s({1}, {2}), MakeValue(2)}), ValueError,
               "the id 2 is out of range for 2 segments");
}

TEST_P(BothWaysTest, BinaryCrossEntropyGradInEachReduction) {
  const auto gradient = [](const Array &dy, Reduction reduction) {
    return One("BinaryCrossEntropyGrad",
               {Floats({4}, {0.2, 0.7, 0, 1}), Floats({4}, {0, 1, 1, 1}), dy, Floats({4}, {1, 2, 1e-12, 1})},
               {{"reduction", MakeValue(reduction)}});
  };
  EXPECT_THAT(gradient(Floats({}, {2}), MEAN), ElementsNear({0.625, -1.428571, -0.5, 0}));
  EXPECT_THAT(gradient(Floats({}, {2}), REDUCTION_SUM), ElementsNear({2.5, -5.714286, -2, 0}));
  EXPECT_THAT(gradient(Floats({4}, {1, 2, 3, 4}), NONE), ElementsNear({1.25, -5.714286, -3, 0}));
  EXPECT_THAT(One("BinaryCrossEntropyGrad", {Floats({2}, {0.2, 0.7}), Counting({2}), Floats({}, {2})}),
              ElementsNear({1.25, -1.428571}));
}

TEST_P(BothWaysTest, DropoutGradScalesWhatWasKept) {
  EXPECT_THAT(One("DropoutGrad", {Floats({3}, {1, 2, 3}), Floats({3}, {1, 0, 1})}, {{"keep_prob", MakeValue(0.8F)}}),
              ArrayNear({3}, {1.25, 0, 3.75}));
}

TEST_P(BothWaysTest, FakeQuantRoundsToLevelsThatIncludeZero) {
  constexpr std::string_view kName = "FakeQuantWithMinMaxVarsPerChannel";
  // The levels are 0, 1, 2, 3 in the first channel and -2, 0, 2, 4 in the second. The third has only 0.
  EXPECT_THAT(
    One(kName,
        {Floats({3, 3}, {-1, -5, 1, 1.5, 0.9, 0, 9, 3.2, -1}), Floats({3}, {0, -1.5, 0}), Floats({3}, {3, 4.5, 0})},
        {{"num_bits", MakeValue(2)}}),
    ArrayNear({3, 3}, {0, -2, 0, 2, 0, 0, 3, 4, 0}));
  // The levels are -1, 0, 1.
  EXPECT_THAT(One(kName, {Floats({3, 1}, {-0.6, 0.4, 5}), Floats({1}, {-1}), Floats({1}, {1})},
                  {{"num_bits", MakeValue(2)}, {"narrow_range", MakeValue(true)}}),
              ElementsNear({-1, 0, 1}));
}

TEST_P(BothWaysTest, MfccMatchesTensorFlowsDefinition) {
  // A ramp of 513 powers, whose coefficients TensorFlow publishes. Then silence, with all 40 filters at their floor.
  std::vector<float> powers(size_t{2} * 513);
  std::iota(powers.begin(), powers.begin() + 513, 1.0F);
  const Array spectrogram = Floats({1, 2, 513}, powers);
  const double floor = std::log(1e-12) * 40 * std::sqrt(2. / 40);
  EXPECT_THAT(One("Mfcc", {spectrogram, Int32s({}, {22050})}, {{"dct_coeff_num", MakeValue(4)}}),
              ArrayNear({1, 2, 4}, {29.139701, -6.415686, -0.619030, -0.967787, floor, 0, 0, 0}, 1e-4));
}

TEST_P(BothWaysTest, MfccChecksItsFilterBankWhenItRuns) {
  const Array x = Counting({1, 1, 9});
  const Array rate = Int32s({}, {8000});
  EXPECT_FAILS(One("Mfcc", {x, Counting({3})}), ValueError, "sample_rate must have one element, but has 3");
  EXPECT_FAILS(One("Mfcc", {x, Int32s({}, {0})}), ValueError, "sample_rate must be positive, but is 0");
  EXPECT_FAILS(One("Mfcc", {Counting({1, 1, 1}), rate}), ValueError, "must have 2 bins or more, but has 1");
  EXPECT_FAILS(One("Mfcc", {x, rate}, {{"freq_upper_limit", MakeValue(0.0F)}}), ValueError, "but are 20 and 0");
  EXPECT_FAILS(One("Mfcc", {x, rate}, {{"filter_bank_channel_num", MakeValue(0)}}), ValueError,
               "13, or more, but is 0");
}

}  // namespace
}  // namespace mindspore::kernels

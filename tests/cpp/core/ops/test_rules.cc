// Symbolic sizes and faults, for the rules of the ops that no ONNX operator maps to.

#include "common/helpers.h"
#include "ops/primitive_c.h"

namespace mindspore::ops {
namespace {

#define EXPECT_REFUSED(statement, text) EXPECT_FAILS(statement, ValueError, text)

ValuePtr Ints(const ShapeVector &values) { return MakeValue(values); }

class RuleTest : public SymbolicTest {
 protected:
  /// A type spec, a value or an abstract value.
  struct Given {
    Given(const char *text) : spec(text) {}                            // NOLINT(google-explicit-constructor)
    Given(const ValuePtr &value) : operand(value->ToAbstract()) {}     // NOLINT(google-explicit-constructor)
    Given(AbstractBasePtr abstract) : operand(std::move(abstract)) {}  // NOLINT(google-explicit-constructor)

    std::string_view spec;
    AbstractBasePtr operand;
  };

  std::string Infer(std::string_view name, std::initializer_list<Given> given, const AttrMap &attrs = {}) const {
    AbstractBasePtrList operands;
    for (const Given &item : given) operands.push_back(item.operand != nullptr ? item.operand : Spec(item.spec));
    PrimitiveC op(name);
    op.SetAttrs(attrs);
    return op.Infer(operands)->ToString();
  }
  static AbstractBasePtr Integer(Dim value) { return std::make_shared<abstract::AbstractScalar>(value); }
  static AbstractBasePtr Holding(TypeId dtype, Dim value) {
    return std::make_shared<abstract::AbstractTensor>(dtype, abstract::Shape(), abstract::Contents{{value}});
  }
  static AttrMap Axis(int axis) { return {{"axis", MakeValue(axis)}}; }
};

TEST_F(RuleTest, AddNNeedsOneShape) {
  EXPECT_EQ(Infer("AddN", {"f32[...]", "f32[n,3]", "f32[2,m]"}), "float32[2, 3]");
  EXPECT_EQ(Infer("AddN", {"f32[...]"}), "float32[...]");
  EXPECT_REFUSED(Infer("AddN", {"f32[n,3]", "f32[n,1]"}),
                 "inputs[1] must have the shape [n, 3], like inputs[0], but has [n, 1]");
  EXPECT_REFUSED(Infer("AddN", {"f32[n,3]", "f32[3]"}), "inputs[1] must have rank 2, but has rank 1");
}

TEST_F(RuleTest, DivisionDoesNotRound) {
  for (const char *name : {"Div", "RealDiv"}) {
    EXPECT_EQ(Infer(name, {"f16[n,1]", "f16[m]"}), "float16[n, m]");
    EXPECT_EQ(Infer(name, {"i32[...]", "i32[m]"}), "float32[...]");
    EXPECT_EQ(Infer(name, {Holding(kNumberTypeFloat32, 7), Holding(kNumberTypeFloat32, 2)}), "float32[]{3.5}");
    EXPECT_EQ(Infer(name, {Holding(kNumberTypeInt64, 7), Holding(kNumberTypeInt64, 0)}), "float32[]");
    EXPECT_REFUSED(Infer(name, {"f32[2]", "f32[3]"}), "do not broadcast");
  }
}

TEST_F(RuleTest, PReLUHasAWeightForEachChannelOrOneForAll) {
  EXPECT_EQ(Infer("PReLU", {"f32[n,c,h]", "f32[1]"}), "float32[n, c, h]");
  EXPECT_REFUSED(Infer("PReLU", {"f32[n,3,2]", "f32[2]"}),
                 "weight must have 1 entry or 3, one for each channel of x, but has 2");
  EXPECT_REFUSED(Infer("PReLU", {"f32[2]", "f32[2]"}), "weight must have 1 entry");
  EXPECT_REFUSED(Infer("PReLU", {"f32[...]", "f32[]"}), "weight must have rank 1");
}

TEST_F(RuleTest, ArgmaxDropsItsAxis) {
  const AttrMap wide = {{"output_type", MakeValue(kNumberTypeInt64)}};
  EXPECT_EQ(Infer("Argmax", {"f32[n,c,h]"}, Axis(-2)), "int32[n, h]");
  EXPECT_EQ(Infer("Argmax", {"f32[...]"}, wide), "int64[...]");
  EXPECT_REFUSED(Infer("Argmax", {"f32[2,0]"}), "axis 1 is empty");
  EXPECT_REFUSED(Infer("Argmax", {"f32[]"}), "axis -1 is out of range for rank 0");
  EXPECT_FAILS(Infer("Argmax", {"f32[2]"}, {{"output_type", MakeValue(kNumberTypeFloat32)}}), TypeError,
               "must be int32 or int64");
}

TEST_F(RuleTest, FillTakesFormulasAsSizes) {
  const ValuePtr dtype = kInt8;
  EXPECT_EQ(Infer("Fill", {dtype, TupleOf({Integer(Size("n") + 1), Integer(0)}), MakeValue(0.5F)}), "int8[n + 1, 0]");
  EXPECT_EQ(Infer("Fill", {dtype, "i64[k]", "f32[]"}), "int8[...]");
  EXPECT_REFUSED(Infer("Fill", {dtype, Ints({2, -1}), MakeValue(true)}), "the shape [2, -1] has a negative size");
  EXPECT_REFUSED(Infer("Fill", {dtype, Ints({2}), "f32[2]"}), "value must have one element");
  EXPECT_FAILS(Infer("Fill", {dtype, Ints({2}), MakeValue("a")}), TypeError, "value must be a number or a tensor");
  EXPECT_FAILS(Infer("Fill", {"f32[]", Ints({2}), MakeValue(1)}), TypeError, "dtype must be a type");
}

TEST_F(RuleTest, RangeTakesScalarsOrElseItsAttributes) {
  EXPECT_EQ(Infer("Range", {MakeValue(0), Integer(Size("n")), MakeValue(2)}), "int64[(n + 1)//2]");
  EXPECT_EQ(Infer("Range", {MakeValue(1.0F), MakeValue(4.0F), MakeValue(1.5F)}), "float32[2]{1, 2.5}");
  EXPECT_EQ(Infer("Range", {}, {{"start", MakeValue(5)}, {"limit", MakeValue(1)}}), "int32[0]");
  EXPECT_REFUSED(Infer("Range", {MakeValue(0), MakeValue(3)}), "takes start, limit and delta or no operand, but has 2");
  EXPECT_REFUSED(Infer("Range", {MakeValue(0), MakeValue(3), MakeValue(0)}), "delta is 0");
  EXPECT_REFUSED(Infer("Range", {}, {{"delta", MakeValue(0)}}), "delta is 0");
  EXPECT_REFUSED(Infer("Range", {}, {{"d_type", MakeValue(1)}}), "d_type must be the id of a dtype, but is 1");
  EXPECT_FAILS(Infer("Range", {MakeValue(0), MakeValue(3.0F), MakeValue(1)}), TypeError, "must have the same dtype");
}

TEST_F(RuleTest, OneHotInsertsItsDepth) {
  EXPECT_EQ(Infer("OneHot", {"i32[n,m]", Integer(Size("c")), "f16[]", "f16[]"}, Axis(1)), "float16[n, c, m]");
  EXPECT_REFUSED(Infer("OneHot", {"i32[n]", MakeValue(-1), "f32[]", "f32[]"}), "the depth -1 is negative");
  EXPECT_REFUSED(Infer("OneHot", {"i32[n]", MakeValue(3), "f32[2]", "f32[]"}), "on_value must have one element");
  EXPECT_REFUSED(Infer("OneHot", {"i32[n]", MakeValue(3), "f32[]", "f32[2]"}), "off_value must have one element");
  EXPECT_REFUSED(Infer("OneHot", {"i32[n]", MakeValue(3), "f32[]", "f32[]"}, Axis(2)), "axis 2 is out of range");
}

TEST_F(RuleTest, AxesAreMergedAddedReversedAndCounted) {
  EXPECT_EQ(Infer("Flatten", {"f32[n,c,3]"}), "float32[n, 3*c]");
  EXPECT_EQ(Infer("Flatten", {"f32[n]"}), "float32[n, 1]");
  EXPECT_REFUSED(Infer("Flatten", {"f32[]"}), "x must have rank 1 or more");
  EXPECT_EQ(Infer("Unsqueeze", {"f32[n,m]"}, {{"axis", Ints({-1, 1})}}), "float32[n, 1, m, 1]");
  EXPECT_REFUSED(Infer("Unsqueeze", {"f32[n]"}, {{"axis", Ints({0, -3})}}), "names axis 0 twice");
  EXPECT_EQ(Infer("ReverseV2", {"f32[n,m]"}, {{"axis", Ints({-1})}}), "float32[n, m]");
  EXPECT_REFUSED(Infer("ReverseV2", {"f32[n,m]"}, {{"axis", Ints({1, -1})}}), "names axis 1 twice");
  EXPECT_EQ(Infer("Rank", {"f32[n,m]"}), "int64[]{2}");
}

TEST_F(RuleTest, PackAddsAnAxisAndKeepsKnownElements) {
  EXPECT_EQ(Infer("Pack", {"f32[n,3]", "f32[n,m]"}, Axis(-1)), "float32[n, 3, 2]");
  EXPECT_EQ(Infer("Stack", {Holding(kNumberTypeInt64, Size("n")), Holding(kNumberTypeInt64, 4)}), "int64[2]{n, 4}");
  EXPECT_REFUSED(Infer("Pack", {"f32[2]", "f32[3]"}), "inputs[1] must have the shape [2]");
  EXPECT_REFUSED(Infer("Pack", {"f32[2]"}, Axis(2)), "axis 2 is out of range for rank 2");
}

TEST_F(RuleTest, UnstackMustKnowHowManyResultsItHas) {
  const AttrMap two = {{"num", MakeValue(2)}};
  EXPECT_EQ(Infer("Unstack", {"f32[n,2]"}, Axis(-1)), "(float32[n], float32[n])");
  EXPECT_EQ(Infer("Unstack", {"f32[0,n]"}), "()");
  EXPECT_EQ(Infer("Unstack", {"f32[n,m]"}, two), "(float32[m], float32[m])");
  EXPECT_EQ(Infer("Unstack", {"f32[...]"}, two), "(float32[...], float32[...])");
  EXPECT_EQ(PrimitiveC("Unstack").Infer({Spec("f32[...]")}), abstract::AbstractTensor::Unknown());
  EXPECT_REFUSED(Infer("Unstack", {"f32[n]"}), "the size of axis 0 must be a number, but is n");
  EXPECT_REFUSED(Infer("Unstack", {"f32[3]"}, two), "axis 0 must have the size 2, one for each result, but has 3");
  EXPECT_REFUSED(Infer("Unstack", {"f32[2]"}, {{"num", MakeValue(2)}, {"result_count", MakeValue(3)}}),
                 "num is 2, but there are 3 results");
  EXPECT_REFUSED(Infer("Unstack", {"f32[2000000]"}), "the number of slices must be from 0 to");
}

TEST_F(RuleTest, BatchToSpaceNeedsWholeBlocksAndRoomToCrop) {
  const auto spread = [&](const char *x, const ShapeVector &block, const std::vector<ShapeVector> &crops) {
    return Infer("BatchToSpace", {x}, {{"block_size", Ints(block)}, {"crops", MakeValue(crops)}});
  };
  EXPECT_EQ(spread("f32[6*n,c,h,w]", {2, 3}, {{1, 0}, {2, 2}}), "float32[n, c, 2*h - 1, 3*w - 4]");
  EXPECT_REFUSED(spread("f32[5,1,2,2]", {2, 2}, {{0, 0}, {0, 0}}), "a batch of 5 does not fill blocks of 2 by 2");
  EXPECT_REFUSED(spread("f32[4,1,2,2]", {2, 2}, {{0, 0}, {2, 3}}),
                 "the crops [2, 3] remove more than the size 4 of axis 3");
  EXPECT_REFUSED(spread("f32[4,1,2,2]", {2, 0}, {{0, 0}, {0, 0}}),
                 "block_size must be two sizes of 1 or more, but is [2, 0]");
  EXPECT_REFUSED(spread("f32[4,1,2,2]", {2, 2}, {{0, 0}}), "crops must have 2 rows, but has 1");
  EXPECT_REFUSED(spread("f32[4,1,2,2]", {2, 2}, {{0, 0}, {0, -1}}), "but one is [0, -1]");
  EXPECT_REFUSED(Infer("BatchToSpace", {"f32[4,1,2,2]"}, {{"block_size", Ints({2, 2})}, {"crops", Ints({0, 0})}}),
                 "the attribute crops is wrong");
}

TEST_F(RuleTest, DepthToSpaceFindsTheChannels) {
  const auto spread = [&](const char *x, Format format) {
    return Infer("DepthToSpace", {x}, {{"block_size", MakeValue(2)}, {"format", MakeValue(format)}});
  };
  EXPECT_EQ(spread("f32[n,4*c,h,w]", NCHW), "float32[n, c, 2*h, 2*w]");
  EXPECT_EQ(spread("f32[n,h,w,4*c]", NHWC), "float32[n, 2*h, 2*w, c]");
  EXPECT_REFUSED(spread("f32[n,4,h,6]", NHWC), "6 channels do not fill blocks of 2 by 2");
  EXPECT_REFUSED(spread("f32[n,4,h,w]", HW), "format must be NCHW or NHWC, but is number 9");
}

TEST_F(RuleTest, BatchNormHasStatisticsForEachChannel) {
  const auto normalize = [&](const char *x, const char *variance, const AttrMap &attrs = {}) {
    return Infer("BatchNorm", {x, "f32[c]", "f32[c]", "f32[c]", variance}, attrs);
  };
  EXPECT_EQ(normalize("f16[n,h,c]", "f32[c]", {{"format", MakeValue(NHWC)}}),
            "(float16[n, h, c], float32[c], float32[c], float32[c], float32[c])");
  EXPECT_EQ(normalize("f16[...]", "f32[c]"), "(float16[...], float32[c], float32[c], float32[c], float32[c])");
  EXPECT_REFUSED(normalize("f32[n,3]", "f32[4]"), "variance must have the shape [3]");
  EXPECT_REFUSED(normalize("f32[c]", "f32[c]"), "x must have rank 2 or more");
  EXPECT_REFUSED(normalize("f32[n,c]", "f32[c]", {{"epsilon", MakeValue(0.0F)}}), "epsilon must be above 0");
  EXPECT_REFUSED(normalize("f32[n,c]", "f32[c]", {{"momentum", MakeValue(2.0F)}}),
                 "momentum must be from 0 to 1, but is 2");
}

TEST_F(RuleTest, OtherNormalisationsKeepTheShape) {
  EXPECT_EQ(Infer("L2Normalize", {"f32[n,m]"}), "float32[n, m]");
  EXPECT_REFUSED(Infer("L2Normalize", {"f32[n,m]"}, {{"axis", Ints({2})}}), "axis 2 is out of range");
  EXPECT_EQ(Infer("LRN", {"f32[n,c,h,w]"}), "float32[n, c, h, w]");
  EXPECT_REFUSED(Infer("LRN", {"f32[n,c]"}), "x must have rank 4");
  EXPECT_REFUSED(Infer("LRN", {"f32[n,c,h,w]"}, {{"depth_radius", MakeValue(-1)}}), "depth_radius must be from 0");
}

TEST_F(RuleTest, SegmentOpsKeepTheShapeOfARow) {
  EXPECT_EQ(Infer("EmbeddingLookup", {"f32[v,d]", "i64[n,s]", MakeValue(0)}), "float32[n, s, d]");
  EXPECT_REFUSED(Infer("EmbeddingLookup", {"f32[]", "i64[n]", MakeValue(0)}), "params must have rank 1 or more");
  EXPECT_REFUSED(Infer("EmbeddingLookup", {"f32[v]", "i64[n]", Ints({0, 1})}), "offset must have one element");

  const auto sum = [&](const Given &x, const Given &ids, Dim count) {
    return Infer("UnsortedSegmentSum", {x, ids, Integer(count)});
  };
  const AbstractBasePtr three =
    std::make_shared<abstract::AbstractTensor>(kNumberTypeInt32, abstract::Shape{1}, abstract::Contents{{3}});
  EXPECT_EQ(sum("f32[n,s,d]", "i32[n,s]", Size("k")), "float32[k, d]");
  EXPECT_REFUSED(sum("f32[2,d]", "i32[3]", 4), "segment_ids must have the shape [2]");
  EXPECT_REFUSED(sum("f32[2]", "i32[2,2]", 4), "x must have rank 2 or more");
  EXPECT_REFUSED(sum("f32[2]", "i32[]", 4), "segment_ids must have rank 1 or more");
  EXPECT_REFUSED(sum("f32[2]", "i32[2]", -1), "num_segments is -1");
  EXPECT_REFUSED(sum("f32[1]", three, 3), "the id 3 is out of range for 3 segments");
}

TEST_F(RuleTest, GradientsHaveTheShapeOfTheirOperand) {
  constexpr std::string_view kEntropy = "BinaryCrossEntropyGrad";
  EXPECT_EQ(Infer(kEntropy, {"f32[n,c]", "f32[n,3]", "f32[]"}), "float32[n, 3]");
  EXPECT_REFUSED(Infer(kEntropy, {"f32[2]", "f32[3]", "f32[]"}), "y must have the shape [2], like x, but has [3]");
  EXPECT_REFUSED(Infer(kEntropy, {"f32[2]", "f32[2]", "f32[3]"}), "dy must broadcast to [2]");
  EXPECT_REFUSED(Infer(kEntropy, {"f32[2]", "f32[2]", "f32[]", "f32[3]"}), "weight must broadcast to [2]");
  EXPECT_REFUSED(Infer(kEntropy, {"f32[2]", "f32[2]", "f32[]"}, {{"reduction", MakeValue(3)}}), "but is number 3");

  EXPECT_EQ(Infer("DropoutGrad", {"f16[n,c]", "bool[n,c]"}), "float16[n, c]");
  EXPECT_REFUSED(Infer("DropoutGrad", {"f32[2]", "f32[1]"}), "mask must have the shape [2]");
  EXPECT_REFUSED(Infer("DropoutGrad", {"f32[2]", "f32[2]"}, {{"keep_prob", MakeValue(0.0F)}}),
                 "keep_prob must be above 0");

  EXPECT_EQ(Infer("FlattenGrad", {"f32[n,6]", TupleOf({Integer(Size("n")), Integer(2), Integer(3)})}),
            "float32[n, 2, 3]");
  EXPECT_THROW(Infer("FlattenGrad", {"f32[2,6]", Ints({2, 5})}), ValueError);
}

TEST_F(RuleTest, FakeQuantHasARangeForEachChannel) {
  constexpr std::string_view kName = "FakeQuantWithMinMaxVarsPerChannel";
  EXPECT_EQ(Infer(kName, {"f32[n,c]", "f32[c]", "f32[c]"}), "float32[n, c]");
  EXPECT_REFUSED(Infer(kName, {"f32[2,3]", "f32[3]", "f32[2]"}), "max must have the shape [3]");
  EXPECT_REFUSED(Infer(kName, {"f32[]", "f32[1]", "f32[1]"}), "x must have rank 1 or more");
  EXPECT_REFUSED(Infer(kName, {"f32[3]", "f32[3]", "f32[3]"}, {{"num_bits", MakeValue(1)}}), "from 2 to 16, but is 1");
}

TEST_F(RuleTest, MfccReplacesTheBinsByCoefficients) {
  EXPECT_EQ(Infer("Mfcc", {"f32[c,t,b]", "i32[]"}), "float32[c, t, 13]");
  EXPECT_REFUSED(Infer("Mfcc", {"f32[t,b]", "i32[]"}), "spectrogram must have rank 3");
  EXPECT_REFUSED(Infer("Mfcc", {"f32[c,t,b]", "i32[]"}, {{"dct_coeff_num", MakeValue(0)}}),
                 "dct_coeff_num must be 1 or more");
}

}  // namespace
}  // namespace mindspore::ops

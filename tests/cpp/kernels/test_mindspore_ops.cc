// The ops that no ONNX operator maps to, and that the comparisons with ONNX Runtime therefore miss.

#include "common/arrays.h"
#include "kernels/eager.h"
#include "runtime/cpu/device.h"
#include "utils/check_convert_utils.h"

namespace mindspore::kernels {
namespace {

using testing::AllOf;
using testing::ElementsAre;

class OpTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { runtime::RegisterCpuKernels(); }

  static std::vector<Array> All(std::string_view op, const std::vector<Operand> &operands, const AttrMap &attrs = {}) {
    const auto environment = std::make_shared<Environment>(std::make_shared<TrackingMemoryManager>());
    return Evaluate(op, operands, attrs, {.device = GetParam(), .environment = environment});
  }
  static Array One(std::string_view op, const std::vector<Operand> &operands, const AttrMap &attrs = {}) {
    return All(op, operands, attrs).at(0);
  }
};

INSTANTIATE_TEST_SUITE_P(Devices, OpTest, testing::Values(std::string(kPortable), std::string(runtime::kCpu)));

TEST_P(OpTest, BiasAddFindsTheChannels) {
  const Array x = Counting({1, 2, 1, 2});
  const Array bias = Floats({2}, {10, 20});
  EXPECT_THAT(One("BiasAdd", {x, bias}), ArrayNear(x.shape(), {10, 11, 22, 23}));
  EXPECT_THAT(One("BiasAdd", {x, bias}, {{"format", MakeValue(NHWC)}}), ArrayNear(x.shape(), {10, 21, 12, 23}));
  for (const TypeId dtype : {kNumberTypeInt8, kNumberTypeFloat16, kNumberTypeFloat64}) {
    EXPECT_THAT(One("BiasAdd", {Converted(Counting({2, 2}), dtype), Converted(bias, dtype)}),
                AllOf(HasDType(dtype), ArrayNear({2, 2}, {10, 21, 12, 23})));
  }
}

TEST_P(OpTest, Conv2DPadsInEachModeAndFormat) {
  for (const Format format : {NCHW, NHWC}) {
    const auto image = [&](int64_t rows, int64_t columns) {
      return format == NCHW ? Extents{1, 1, rows, columns} : Extents{1, rows, columns, 1};
    };
    // Each result is the top left of its window, plus ten times the bottom right.
    const auto convolve = [&](AttrMap attrs) {
      attrs.insert({{"out_channel", MakeValue(1)}, {"kernel_size", Ints({2, 2})}, {"format", MakeValue(format)}});
      return One("Conv2D", {Counting(image(3, 3)), Floats(image(2, 2), {1, 0, 0, 10})}, attrs);
    };
    EXPECT_THAT(convolve({}), ArrayNear(image(2, 2), {40, 51, 73, 84}));
    EXPECT_THAT(convolve({{"pad_mode", MakeValue(SAME)}}), ArrayNear(image(3, 3), {40, 51, 2, 73, 84, 5, 6, 7, 8}));
    EXPECT_THAT(convolve({{"pad_mode", MakeValue(PAD)}, {"pad", Ints({1, 0, 0, 1})}}),
                ArrayNear(image(3, 3), {10, 20, 0, 40, 51, 2, 73, 84, 5}));
    EXPECT_THAT(convolve({{"pad_mode", MakeValue(PAD)}, {"pad", Ints({0, 1, 0, 0})}}),
                ArrayNear(image(3, 2), {40, 51, 73, 84, 6, 7}));
    EXPECT_THAT(convolve({{"pad_mode", MakeValue(SAME)}, {"stride", Ints({1, 1, 2, 1})}}),
                ArrayNear(image(2, 3), {40, 51, 2, 6, 7, 8}));
    EXPECT_THAT(convolve({{"dilation", Ints({1, 1, 1, 2})}}), ArrayNear(image(2, 1), {50, 83}));
  }
}

TEST_P(OpTest, Conv2DMixesTheChannelsOfAGroup) {
  AttrMap attrs = {{"out_channel", MakeValue(2)}, {"kernel_size", Ints({1, 1})}};
  const Array x = Counting({1, 2, 1, 2});
  const Array weight = Floats({2, 2, 1, 1}, {1, 10, 2, 0});
  EXPECT_THAT(One("Conv2D", {x, weight}, attrs), ArrayNear({1, 2, 1, 2}, {20, 31, 0, 2}));
  attrs["format"] = MakeValue(NHWC);
  const Array pixels = Counting({1, 1, 2, 2});
  EXPECT_THAT(One("Conv2D", {pixels, weight.Reshaped(Extents{2, 1, 1, 2})}, attrs),
              ArrayNear({1, 1, 2, 2}, {10, 0, 32, 4}));
  attrs["group"] = MakeValue(2);
  EXPECT_THAT(One("Conv2D", {pixels, Floats({2, 1, 1, 1}, {2, 10})}, attrs), ArrayNear({1, 1, 2, 2}, {0, 10, 4, 30}));
}

TEST_P(OpTest, MatMulTransposesEitherOperand) {
  for (const TypeId dtype : {kNumberTypeFloat32, kNumberTypeInt32, kNumberTypeBFloat16}) {
    for (const int flags : {0, 1, 2, 3}) {
      const auto stored = [&](const Array &matrix, bool transposed) {
        return Converted(transposed ? matrix.Transposed(Extents{1, 0}) : matrix, dtype);
      };
      const bool a = (flags & 1) != 0;
      const bool b = (flags & 2) != 0;
      EXPECT_THAT(One("MatMul", {stored(Counting({2, 3}), a), stored(Counting({3, 2}), b)},
                      {{"transpose_a", MakeValue(a)}, {"transpose_b", MakeValue(b)}}),
                  AllOf(HasDType(dtype), ArrayNear({2, 2}, {10, 13, 28, 40})));
    }
  }
  EXPECT_THAT(One("MatMul", {Counting({1, 0}), Counting({0, 2})}), ArrayNear({1, 2}, {0, 0}));
}

TEST_P(OpTest, ReshapeKeepsRowMajorOrder) {
  const Array x = Counting({2, 3}).Transposed(Extents{1, 0});
  EXPECT_THAT(One("Reshape", {x, Ints({2, -1})}), ArrayNear({2, 3}, {0, 3, 1, 4, 2, 5}));
  EXPECT_THAT(One("Reshape", {Floats({1, 1}, {5}), Ints({})}), ArrayNear({}, {5}));
  EXPECT_THAT(One("Reshape", {Counting({2, 0}), Ints({0, 3})}), HasShape({0, 3}));
  EXPECT_THROW(One("Reshape", {x, Ints({4, -1})}), ValueError);
}

TEST_P(OpTest, SoftmaxSumsToOneOverAllItsAxes) {
  std::vector<float> logarithms;
  for (const float value : {1, 2, 3, 4, 5, 6, 7, 8}) logarithms.push_back(std::log(value));
  const auto over = [&](const std::vector<int64_t> &axes) {
    return One("Softmax", {Floats({2, 2, 2}, logarithms)}, {{"axis", Ints(axes)}});
  };
  EXPECT_THAT(over({-1}), ElementsNear({1. / 3, 2. / 3, 3. / 7, 4. / 7, 5. / 11, 6. / 11, 7. / 15, 8. / 15}));
  EXPECT_THAT(over({1, 2}), ElementsNear({.1, .2, .3, .4, 5. / 26, 6. / 26, 7. / 26, 8. / 26}));
  EXPECT_THAT(over({-1, 0}), ElementsNear({1. / 14, 2. / 14, 3. / 22, 4. / 22, 5. / 14, 6. / 14, 7. / 22, 8. / 22}));
  EXPECT_THAT(One("Softmax", {Floats({3}, {1000, 1000, -kInf})}), ElementsNear({.5, .5, 0}));
}

TEST_P(OpTest, StridedSliceIndexesAsPythonDoes) {
  using List = std::vector<int64_t>;
  const auto slice = [](const List &begin, const List &end, const List &strides,
                        const std::map<std::string, int> &masks = {}) {
    AttrMap attrs;
    for (const auto &[name, bits] : masks) attrs[name + "_mask"] = MakeValue(bits);
    return One("StridedSlice", {Counting({3, 4}), Ints(begin), Ints(end), Ints(strides)}, attrs);
  };
  // [1:3, 0:9:2], [-1:0:-1, 3:-9:-2], [2:1], [-9::-1]
  EXPECT_THAT(slice({1, 0}, {3, 9}, {1, 2}), ArrayNear({2, 2}, {4, 6, 8, 10}));
  EXPECT_THAT(slice({-1, 3}, {0, -9}, {-1, -2}), ArrayNear({2, 2}, {11, 9, 7, 5}));
  EXPECT_THAT(slice({2}, {1}, {1}), HasShape({0, 4}));
  EXPECT_THAT(slice({-9}, {0}, {-1}, {{"end", 1}}), HasShape({0, 4}));
  // [:1, 2:], [:1:-1, 1::-1]
  EXPECT_THAT(slice({2, 2}, {1, 0}, {1, 1}, {{"begin", 1}, {"end", 2}}), ArrayNear({1, 2}, {2, 3}));
  EXPECT_THAT(slice({0, 1}, {1, 3}, {-1, -1}, {{"begin", 1}, {"end", 2}}), ArrayNear({1, 2}, {9, 8}));
  // [-1], [..., 1], [None, 1:2], [1, None, ..., ::-1]
  EXPECT_THAT(slice({-1}, {0}, {1}, {{"shrink_axis", 1}}), ArrayNear({4}, {8, 9, 10, 11}));
  EXPECT_THAT(slice({0, 1}, {0, 2}, {1, 1}, {{"ellipsis", 1}, {"shrink_axis", 2}}), ArrayNear({3}, {1, 5, 9}));
  EXPECT_THAT(slice({0, 1}, {0, 2}, {1, 1}, {{"new_axis", 1}}), ArrayNear({1, 1, 4}, {4, 5, 6, 7}));
  EXPECT_THAT(slice({1, 0, 0, 0}, {2, 0, 0, 0}, {1, 1, 1, -1},
                    {{"shrink_axis", 1}, {"new_axis", 2}, {"ellipsis", 4}, {"begin", 8}, {"end", 8}}),
              ArrayNear({1, 4}, {7, 6, 5, 4}));
  EXPECT_FAILS(slice({3}, {4}, {1}, {{"shrink_axis", 1}}), ValueError, "out of range");
  EXPECT_FAILS(slice({0}, {1}, {0}), ValueError, "a step is 0");
}

TEST_P(OpTest, TopKGivesValuesAndIndicesWithTiesInOrder) {
  const Array x = Floats({2, 4}, {1, 5, 3, 5, -1, -4, -2, -3});
  EXPECT_THAT(All("TopK", {x, MakeValue(3)}, {{"sorted", MakeValue(true)}}),
              ElementsAre(ArrayNear({2, 3}, {5, 5, 3, -1, -2, -3}),
                          AllOf(HasDType(kNumberTypeInt32), ArrayNear({2, 3}, {1, 3, 2, 0, 2, 3}))));
  EXPECT_THROW(All("TopK", {x, MakeValue(5)}), ValueError);
}

TEST_P(OpTest, ConcatTakesATupleOrSeveralOperands) {
  const Array a = Counting({2, 2});
  const Array b = Floats({2, 1}, {8, 9});
  const auto tuple = std::make_shared<ValueTuple>(ValuePtrList{a.ToTensor(), b.ToTensor()});
  const auto joined = ArrayNear({2, 3}, {0, 1, 8, 2, 3, 9});
  EXPECT_THAT(One("Concat", {tuple}, {{"axis", MakeValue(-1)}}), joined);
  EXPECT_THAT(One("Concat", {a, Counting({2, 0}), b}, {{"axis", MakeValue(1)}}), joined);
  EXPECT_THROW(One("Concat", {tuple}), ValueError);
}

}  // namespace
}  // namespace mindspore::kernels

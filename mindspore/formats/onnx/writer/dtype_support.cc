#include "formats/onnx/writer/dtype_support.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <vector>

namespace mindspore::onnx::writer {
namespace {

constexpr TypeSet kSingle = {kNumberTypeFloat32};
constexpr TypeSet kReal = {kNumberTypeFloat32, kNumberTypeFloat64};
constexpr TypeSet kCommon = kReal | TypeSet{kNumberTypeInt32, kNumberTypeInt64};
constexpr TypeSet kBytes = {kNumberTypeInt8, kNumberTypeUInt8};
constexpr TypeSet kWideUnsigned = {kNumberTypeUInt32, kNumberTypeUInt64};
constexpr TypeSet kBool = {kNumberTypeBool};
constexpr TypeSet kPlain = kFloatTypes | kIntegerTypes | kBool;

/// As in ONNX Runtime 1.32, but for some narrow integers that releases still in use lack.
const std::vector<std::pair<TypeSet, std::vector<std::string_view>>> &Kernels() {
  static const std::vector<std::pair<TypeSet, std::vector<std::string_view>>> kKernels = {
    // clang-format off
    {kSingle, {"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "AveragePool", "Celu", "Conv", "ConvTranspose", "Cosh",
               "Elu", "Erf", "GRU", "Gelu", "GlobalAveragePool", "GlobalMaxPool", "HardSigmoid",
               "HardSwish", "Hardmax", "InstanceNormalization", "LRN", "LSTM", "LeakyRelu", "LpPool", "Mean",
               "Mish", "PRelu", "RNN", "Selu", "Sinh", "Softplus", "Softsign", "Tan",
               "ThresholdedRelu"}},
    {kReal, {"BatchNormalization", "Ceil", "Cos", "DepthToSpace", "Dropout", "Exp", "Floor", "Gemm",
             "IsInf", "IsNaN", "LayerNormalization", "Log", "LogSoftmax", "LpNormalization", "RMSNormalization",
             "Reciprocal", "RoiAlign", "Round", "Sigmoid", "Sin", "Softmax", "SpaceToDepth", "Sqrt", "Sum",
             "Tanh"}},
    {kCommon, {"CumSum", "Pow", "Range", "ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMean",
               "ReduceProd", "ReduceSum", "ReduceSumSquare", "TopK"}},
    // clang-format on
    {kReal | kIntegerTypes,
     {"Abs", "Add", "Div", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Mod", "Mul", "Neg", "Sub"}},
    {kReal | kIntegerTypes | kBool, {"Equal", "Expand", "ScatterElements", "ScatterND", "Size", "Tile"}},
    {kCommon | kBytes, {"ArgMax", "ArgMin", "ReduceMax", "ReduceMin"}},
    {kCommon | kBytes | kWideUnsigned, {"Clip", "Max", "Min"}},
    {kCommon | kBytes | kWideUnsigned | kBool, {"Pad"}},
    {kCommon | kWideUnsigned, {"CumProd", "MatMul"}},
    {kCommon, {"Einsum"}},
    {kSingle, {"AffineGrid", "Col2Im", "Det", "GridSample", "MaxRoiPool", "MaxUnpool", "Multinomial"}},
    {kReal, {"DFT", "DeformConv", "NegativeLogLikelihoodLoss", "STFT", "SoftmaxCrossEntropyLoss"}},
    {kReal | TypeSet{kNumberTypeInt8, kNumberTypeInt64}, {"Unique"}},
    {kCommon | kBool, {"CenterCropPad", "Trilu"}},
    {kCommon | TypeSet{kNumberTypeUInt8}, {"Where"}},
    {kReal | kBytes, {"MaxPool"}},
    {kReal | TypeSet{kNumberTypeInt8, kNumberTypeInt32}, {"Relu"}},
    {kSingle | kBytes | TypeSet{kNumberTypeInt32}, {"Resize"}},
    {kSingle | TypeSet{kNumberTypeInt64}, {"OneHot"}},
    {kWideUnsigned | TypeSet{kNumberTypeUInt8}, {"BitShift"}},
  };
  return kKernels;
}

/// The number of binary digits that a dtype holds exactly.
size_t Digits(TypeId dtype) {
  if (dtype == kNumberTypeBool) return 1;
  if (kFloatTypes.contains(dtype)) return dtype == kNumberTypeFloat64 ? 53 : dtype == kNumberTypeFloat32 ? 24 : 11;
  return DTypeBits(dtype) - (kSignedTypes.contains(dtype) ? 1 : 0);
}

}  // namespace

std::optional<TypeSet> RunningDTypes(std::string_view op_type) {
  static const auto kByName = [] {
    absl::flat_hash_map<std::string_view, TypeSet> by_name;
    for (const auto &[dtypes, names] : Kernels()) {
      for (const std::string_view name : names) by_name[name] = dtypes;
    }
    return by_name;
  }();
  const auto found = kByName.find(op_type);
  return found != kByName.end() ? std::optional(found->second) : std::nullopt;
}

bool Runs(TypeSet running, TypeId dtype) {
  return !kPlain.contains(dtype) || running.contains(dtype == kNumberTypeFloat16 ? kNumberTypeFloat32 : dtype);
}

std::optional<TypeId> ExactCarrier(TypeId dtype, TypeSet usable) {
  constexpr std::array kCarriers = {kNumberTypeUInt8,  kNumberTypeInt32,   kNumberTypeInt64,
                                    kNumberTypeUInt32, kNumberTypeFloat32, kNumberTypeFloat64};
  if (!kPlain.contains(dtype)) return std::nullopt;
  for (const TypeId carrier : kCarriers) {
    const bool keeps_fractions = kFloatTypes.contains(carrier) || !kFloatTypes.contains(dtype);
    const bool keeps_sign = !kUnsignedTypes.contains(carrier) || !kSignedTypes.contains(dtype);
    if (usable.contains(carrier) && keeps_fractions && keeps_sign && Digits(carrier) >= Digits(dtype)) return carrier;
  }
  return std::nullopt;
}

std::optional<TypeId> BitCarrier(std::string_view op_type, TypeId dtype) {
  constexpr auto kBlindToSign = std::to_array<std::string_view>({"CumSum", "OneHot", "Trilu", "Where"});
  const bool only_bits = std::ranges::find(kBlindToSign, op_type) != kBlindToSign.end();
  return dtype == kNumberTypeUInt64 && only_bits ? std::optional(kNumberTypeInt64) : std::nullopt;
}

}  // namespace mindspore::onnx::writer

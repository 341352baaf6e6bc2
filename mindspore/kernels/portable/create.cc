#include "kernels/copy.h"
#include "kernels/portable/families.h"
#include "kernels/scalar_types.h"

namespace mindspore::kernels {
namespace {

/// Operand `i` if it is a scalar and no array, or null.
ValuePtr ScalarValue(const Call &call, size_t i) {
  const bool is_scalar =
    i < call.values.size() && call.values[i] != nullptr && call.values[i]->isa<abstract::AbstractScalar>();
  return is_scalar ? call.values[i]->BuildValue() : nullptr;
}

/// An operand that is a scalar or has one element, as an array of rank 0.
Array ScalarArray(const Call &call, size_t i) {
  if (call.Has(i)) return call.In(i).Reshaped({});
  const ValuePtr value = ScalarValue(call, i);
  MS_EXCEPTION_IF_NULL(value);
  if (value->isa<BoolImm>()) return Array::Of<bool>({}, {GetValue<bool>(value)});
  if (value->isa<FP32Imm>()) return Array::Of<float>({}, {GetValue<float>(value)});
  if (value->isa<FP64Imm>()) return Array::Of<double>({}, {GetValue<double>(value)});
  return Array::Of<int64_t>({}, {GetValue<int64_t>(value)});
}

void FillWithOperand(const Call &call) { Copy(ScalarArray(call, 2), call.Out(), call.splitter()); }

void ConstantOfShape(const Call &call) {
  if (!call.op().HasAttr("value")) return Fill(call.Out(), 0, call.splitter());
  Copy(Array::FromTensor(call.Attr<tensor::TensorPtr>("value")).Reshaped({}), call.Out(), call.splitter());
}

int64_t Count(double value, std::string_view what) {
  if (!(value < 0x1p62)) throw ValueError(fmt::format("{} is {}, which is no size", what, value));
  return static_cast<int64_t>(std::max(value, 0.0));
}

template <typename T>
T ScalarOperand(const Call &call, size_t i) {
  T scalar{};
  Copy(ScalarArray(call, i), Array::View(kDTypeOf<T>, &scalar, {}, {}));
  return scalar;
}

void RangeSizes(const Call &call, Extents &shape) {
  const double distance = ScalarOperand<double>(call, 1) - ScalarOperand<double>(call, 0);
  const bool narrow = ScalarArray(call, 0).dtype() == kNumberTypeFloat32;
  shape[0] =
    Count(std::ceil((narrow ? static_cast<float>(distance) : distance) / ScalarOperand<double>(call, 2)), "the length");
}

void Range(const Call &call) {
  const bool by_operands = call.Has(0) || ScalarValue(call, 0) != nullptr;
  VisitNumber(call.Out().dtype(), [&]<typename T> {
    const T start = by_operands ? ScalarOperand<T>(call, 0) : static_cast<T>(call.Attr<int64_t>("start"));
    const T delta = by_operands ? ScalarOperand<T>(call, 2) : static_cast<T>(call.Attr<int64_t>("delta"));
    for (int64_t i = 0; i < call.Out().size(); ++i)
      call.Out().data<T>()[i] = Plus(start, Times(static_cast<T>(i), delta));
  });
}

void EyeLike(const Call &call) {
  const Array &output = call.Out();
  const int64_t rows = output.shape()[0];
  const int64_t columns = output.shape()[1];
  const int64_t k = std::clamp(call.Attr<int64_t>("k"), -rows, columns);
  const int64_t row = std::max<int64_t>(-k, 0);
  const int64_t column = std::max<int64_t>(k, 0);
  const int64_t count = std::min(rows - row, columns - column);
  Fill(output, 0);
  Fill(output.Reshaped(Extents{output.size()}).Sliced(0, row * columns + column, count, columns + 1), 1);
}

void OneHotSizes(const Call &call, Extents &shape) {
  *std::ranges::find(shape, -1) = Count(call.Number(1), "the depth");
}

void OneHot(const Call &call) {
  const Array &output = call.Out();
  const Lanes lanes(output.shape(), AxisIndex(call.Attr<int64_t>("axis"), output.rank()));
  const Array indices = call.environment->Scratch(kNumberTypeInt64, call.In(0).shape());
  Copy(call.In(0), indices);
  Copy(call.In(2).Sliced(0, 0, 1), output);
  const int64_t item = output.item_size();
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    const int64_t index = indices.data<int64_t>()[lane];
    if (index < -lanes.length || index >= lanes.length) continue;
    std::copy_n(call.In(2).bytes() + item, item,
                output.bytes() + lanes.At(lane, index < 0 ? index + lanes.length : index) * item);
  }
}

/// The rule has checked the condition by now, on the formulas or on the actual operands.
void Require(const Call &call) { Fill(call.Out(), 1); }

}  // namespace

KernelDefs CreateKernels() {
  const TypeSet all = TypeSet::All();
  return {
    IF_KEPT(Portable, "onnx.ConstantOfShape", all, StridedKernel(ConstantOfShape)),
    IF_KEPT(Portable, "Fill", all, StridedKernel(FillWithOperand)),
    IF_KEPT(Portable, "Range", all, DenseKernel(Range, RangeSizes)),
    IF_KEPT(Portable, "onnx.Range", all, DenseKernel(Range, RangeSizes)),
    IF_KEPT(Portable, "onnx.EyeLike", all, DenseKernel(EyeLike)),
    IF_KEPT(Portable, "onnx.OneHot", all, DenseKernel(OneHot, OneHotSizes)),
    IF_KEPT(Portable, "Require", all, StridedKernel(Require)),
  };
}

}  // namespace mindspore::kernels

#include "ops/expansion.h"

#include <numeric>

#include "ops/primitive_c.h"
#include "utils/tensor_construct_utils.h"

namespace mindspore::ops {

Ref Expansion::Op(std::string_view name, const std::vector<Ref> &operands, const AttrMap &attrs) {
  const auto primitive = std::make_shared<PrimitiveC>(name);
  primitive->SetAttrs(attrs);
  return builder_.Apply(primitive, operands);
}

Ref Expansion::Number(double value, TypeId dtype) {
  return Cast(builder_.Constant(TensorConstructUtils::CreateTensor(kNumberTypeFloat64, {}, &value)), dtype);
}

Ref Expansion::Ints(const std::vector<int64_t> &values) {
  return builder_.Constant(TensorConstructUtils::CreateTensor(kNumberTypeInt64, {std::ssize(values)}, values.data()));
}

Ref Expansion::Axes(int64_t first, int64_t end) {
  std::vector<int64_t> axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return Ints(axes);
}

Ref Expansion::Cast(Ref value, TypeId dtype) { return Op("Cast", {value, builder_.Constant(TypeIdToType(dtype))}); }

Ref Expansion::Sizes(Ref value, int64_t first, int64_t end) {
  return Op("onnx.Shape", {value}, {{"start", MakeValue(first)}, {"end", MakeValue(end)}});
}

Ref Expansion::Reshape(Ref value, const std::vector<Ref> &sizes) { return Op("Reshape", {value, Op("Concat", sizes)}); }

Ref Expansion::Reduce(std::string_view name, Ref value, Ref axes) {
  return Op(name, {value, axes}, {{"keep_dims", MakeValue(true)}, {"skip_mode", MakeValue(true)}});
}

}  // namespace mindspore::ops

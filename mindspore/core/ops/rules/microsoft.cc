#include "ops/rules/microsoft.h"

#include <algorithm>

#include "ops/fused.h"
#include "ops/infer.h"
#include "ops/primitive_c.h"

namespace mindspore::ops {

size_t OperandNamed(const Inference &op, std::string_view name) {
  const std::vector<Port> &ports = op.op().def().operands;
  return std::ranges::find(ports, name, &Port::name) - ports.begin();
}

DimVector ShapeByRuleOf(Inference &op, std::string_view inner, const std::vector<DimVector> &shapes,
                        const std::string &left_out) {
  PrimitiveC primitive(inner);
  primitive.SetAttrs(SharedAttrs(op.op(), inner));
  primitive.EraseAttr(left_out);
  Scope scope{.facts = &op.facts()};
  AbstractBasePtrList operands;
  operands.reserve(shapes.size());
  for (const DimVector &shape : shapes) {
    if (scope.context == nullptr) scope.context = symbolic::ContextOf(shape);
    operands.push_back(std::make_shared<abstract::AbstractTensor>(kNumberTypeFloat32, abstract::Shape(shape)));
  }
  const AbstractBasePtr result = InferOp(BoundOp(primitive, primitive.def()), operands, scope);
  const DimSpan dims = result->as<abstract::AbstractTensor>()->dims();
  return {dims.begin(), dims.end()};
}

void RequireScalars(Inference &op, size_t first, size_t end) {
  for (size_t i = first; i < end; ++i) op.RequireOneElement(i);
}

Dim EqualPart(Inference &op, Dim size, Dim parts, std::string_view what) {
  op.Require(Eq(Mod(size, parts), 0), "{} is {}, which cannot form {} equal parts", what, size, parts);
  return op.Simplify(FloorDiv(size, parts));
}

}  // namespace mindspore::ops

#pragma once

// The tests in this folder use only the headers and names that MindSpore's op tests use. The package test builds them
// against the installed headers.

#include <memory>
#include <utility>
#include <vector>

#include "abstract/abstract_value.h"
#include "abstract/dshape.h"
#include "common/common_test.h"
#include "ir/dtype/type.h"
#include "ir/value.h"
#include "utils/tensor_construct_utils.h"

namespace mindspore::ops {

constexpr TypeId kF16 = kNumberTypeFloat16;
constexpr TypeId kF32 = kNumberTypeFloat32;
constexpr TypeId kI32 = kNumberTypeInt32;
constexpr TypeId kI64 = kNumberTypeInt64;

/// A tensor's dtype and shape.
using Typed = std::pair<TypeId, std::vector<int64_t>>;

inline tensor::TensorPtr OnesTensor(const Typed &type) {
  return TensorConstructUtils::CreateOnesTensor(type.first, type.second);
}

inline AbstractBasePtr Ones(const Typed &type) { return OnesTensor(type)->ToAbstract(); }

inline AbstractBasePtr TupleOfOnes(const std::vector<Typed> &types) {
  std::vector<ValuePtr> tensors;
  tensors.reserve(types.size());
  for (const Typed &type : types) tensors.push_back(OnesTensor(type));
  return std::make_shared<ValueTuple>(tensors)->ToAbstract();
}

inline AbstractBasePtr IntTuple(const std::vector<int64_t> &values) { return MakeValue(values)->ToAbstract(); }

inline Typed TypeOf(const TypePtr &type, const abstract::BaseShapePtr &shape) {
  const auto tensor_type = type->cast<TensorTypePtr>();
  const auto tensor_shape = shape->cast<abstract::ShapePtr>();
  MS_EXCEPTION_IF_NULL(tensor_type);
  MS_EXCEPTION_IF_NULL(tensor_shape);
  return {tensor_type->element()->type_id(), tensor_shape->shape()};
}

inline Typed TypeOf(const AbstractBasePtr &result) {
  EXPECT_TRUE(result->isa<abstract::AbstractTensor>());
  return TypeOf(result->BuildType(), result->BuildShape());
}

inline std::vector<Typed> TypesOf(const AbstractBasePtr &results) {
  EXPECT_TRUE(results->isa<abstract::AbstractTuple>());
  const auto tuple = results->BuildType()->cast<TuplePtr>();
  const auto shapes = results->BuildShape()->cast<abstract::TupleShapePtr>();
  MS_EXCEPTION_IF_NULL(tuple);
  MS_EXCEPTION_IF_NULL(shapes);
  std::vector<Typed> types(tuple->elements().size());
  for (size_t i = 0; i < types.size(); ++i) types[i] = TypeOf(tuple->elements()[i], shapes->shape().at(i));
  return types;
}

/// The type of an op's one result for tensors of these types.
template <typename Op>
Typed ResultFor(const std::shared_ptr<Op> &op, const std::vector<Typed> &types) {
  AbstractBasePtrList operands;
  for (const Typed &type : types) operands.push_back(Ones(type));
  return TypeOf(op->Infer(operands));
}

template <typename Op>
std::shared_ptr<Op> WithDefaults() {
  auto op = std::make_shared<Op>();
  op->Init();
  return op;
}

}  // namespace mindspore::ops

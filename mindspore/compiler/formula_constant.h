#pragma once

#include <absl/functional/function_ref.h>

#include "abstract/abstract_value.h"
#include "kernels/array.h"

namespace mindspore::compiler {

/// A small tensor whose elements are formulas of the input sizes. It takes the place of the nodes that computed it.
class FormulaConstant final : public Value {
 public:
  explicit FormulaConstant(abstract::AbstractTensorPtr type) : type_(std::move(type)) {}

  const abstract::AbstractTensorPtr &type() const { return type_; }
  std::string ToString() const override { return type_->ToString(); }

 private:
  abstract::AbstractTensorPtr type_;
};

/// Whether the elements of `type` are known, and none depends on data.
bool FollowsFromSizes(const abstract::AbstractTensor &type);

/// The same, and they tell every bit. A fraction has no sign of zero, and does not say how it was rounded.
bool HasFormulaContents(const abstract::AbstractTensor &type);

/// An array without storage for a type of static shape.
kernels::Array ArrayFor(const abstract::AbstractTensor &type);

/// Writes `contents` to a contiguous array, with `evaluate` giving each formula's value.
void Materialize(const abstract::Contents &contents, absl::FunctionRef<int64_t(Dim)> evaluate,
                 const kernels::Array &array);

}  // namespace mindspore::compiler

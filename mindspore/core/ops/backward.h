#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ops/expansion.h"
#include "symbolic/facts.h"

namespace mindspore::ops {

/// A builder that also knows the forward application.
class BackwardBuilder : public Builder {
 public:
  /// Result `i` of the forward op. It may be an optional one that nobody has asked for so far.
  virtual Ref ForwardResult(size_t i) = 0;
};

/// One application of an op, as its gradient rule sees it. All ranks are known, but any size may be a formula.
///
/// A rule calls `Give` for each operand that `Needs` a gradient, with a value of that operand's type. An operand that
/// is given nothing does not bear on the results. What no gradient depends on is dropped afterwards.
class Backward : public Expansion {
 public:
  struct OperandFacts {
    DimVector dims;
    /// The elements of an integer operand, if they are known numbers.
    std::optional<IntVector> ints;
    bool needs_gradient = false;
    const abstract::Contents *elements = nullptr;
  };
  struct ResultFacts {
    TypeId dtype = kTypeUnknown;
    DimVector dims;
    /// Nothing stands for zeros.
    std::optional<Ref> gradient;
  };

  Backward(const BoundOp &op, std::vector<Input> inputs, std::vector<OperandFacts> operands,
           std::vector<ResultFacts> results, const symbolic::Facts &facts, BackwardBuilder &builder);

  // The forward application. `op[i]` is operand `i`.

  bool Needs(size_t i) const { return Has(i) && operands_[i].needs_gradient; }
  DimSpan Dims(size_t i) const { return operands_[i].dims; }
  const std::optional<IntVector> &KnownInts(size_t i) const { return operands_[i].ints; }
  /// Null unless the operand is small and its elements are known.
  const abstract::Contents *KnownElements(size_t i) const { return operands_[i].elements; }
  /// The attributes that are set or have defaults.
  AttrMap Attrs() const;
  bool Proves(const symbolic::Condition &condition) const { return facts_.Proves(condition); }

  size_t result_count() const { return results_.size(); }
  Ref Result(size_t i = 0) { return builder_.ForwardResult(i); }
  TypeId ResultDType(size_t i = 0) const { return results_[i].dtype; }
  DimSpan ResultDims(size_t i = 0) const { return results_[i].dims; }

  // Gradients.

  bool HasGrad(size_t i) const { return i < results_.size() && results_[i].gradient.has_value(); }
  /// The gradient of result `i`, which has that result's type.
  Ref Grad(size_t i = 0);
  /// Adds to the gradient of operand `i`. Ignored if it needs none.
  void Give(size_t i, Ref gradient);
  /// The same for a gradient with the shape of result 0, to which operand `i` was broadcast.
  void GiveUnbroadcast(size_t i, Ref gradient);
  /// Sums `value`, whose sizes are `from`, down to `like`, whose sizes are `to`. An axis for which it is not proved
  /// whether it was broadcast is resolved at run time.
  Ref Unbroadcast(Ref value, DimSpan from, Ref like, DimSpan to);
  /// Throws ValueError. The op and its place are added to the message.
  [[noreturn]] static void Refuse(std::string_view reason);
  const std::vector<std::optional<Ref>> &given() const { return given_; }

  // Shorthands.

  Ref Add(Ref a, Ref b) { return Op("Add", {a, b}); }
  Ref Sub(Ref a, Ref b) { return Op("Sub", {a, b}); }
  Ref Mul(Ref a, Ref b) { return Op("Mul", {a, b}); }
  Ref Div(Ref a, Ref b) { return Op("onnx.Div", {a, b}); }
  Ref Neg(Ref a) { return Op("Neg", {a}); }
  Ref Where(Ref condition, Ref a, Ref b) { return Op("Where", {condition, a, b}); }
  Ref ShapeOf(Ref value) { return Op("onnx.Shape", {value}); }
  Ref ReshapeLike(Ref value, Ref like) { return Op("Reshape", {value, ShapeOf(like)}); }
  Ref ExpandLike(Ref value, Ref like) { return Op("onnx.Expand", {value, ShapeOf(like)}); }
  Ref ZerosLike(Ref like, TypeId dtype) { return ExpandLike(Number(0, dtype), like); }
  /// Stands for an optional operand that is left out.
  Ref Omitted() { return builder_.Constant(kNone); }

 private:
  std::vector<OperandFacts> operands_;
  std::vector<ResultFacts> results_;
  std::vector<std::optional<Ref>> given_;
  const symbolic::Facts &facts_;
  BackwardBuilder &builder_;
};

/// The attributes of `op` that are set or have defaults.
AttrMap AttrsOf(const BoundOp &op);

/// What an op's declaration says about its gradient: a rule, or why there is none.
struct GradientDef {
  std::string_view op;
  void (*rule)(Backward &) = nullptr;
  std::string_view refusal;
};

/// Null if the declaration says nothing. A composite then gets its gradient through its expansion.
const GradientDef *FindGradient(const OpDef &op);

}  // namespace mindspore::ops

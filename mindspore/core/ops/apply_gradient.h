#pragma once

// What the two users of gradient rules share: the transform of graphs, and the backward ops. Private to the project.

#include "abstract/abstract_value.h"
#include "ops/backward.h"

namespace mindspore::ops {

struct ForwardOperand {
  Ref value;
  AbstractBasePtr type;
  bool needs_gradient = false;
};

struct ResultGradient {
  AbstractBasePtr type;
  std::optional<Ref> gradient;
};

/// Whether a value of this type can vary smoothly, or holds one that can. An unknown one might.
bool IsContinuous(const abstract::AbstractBase &type);

/// Whether the op's results stay as they are when operand `i` changes a little, or are declared to.
bool IgnoresOperand(const OpDef &op, size_t i);

/// The gradient of each operand that needs one and bears on the results. Throws ValueError with the reason if the op
/// has no rule, or a type is not known well enough.
std::vector<std::optional<Ref>> ApplyGradientRule(const BoundOp &op, std::span<const ForwardOperand> operands,
                                                  std::span<const ResultGradient> results, const symbolic::Facts &facts,
                                                  BackwardBuilder &builder);

/// The numbers in an integer, a tuple of integers or an integer tensor.
std::optional<IntVector> KnownInts(const AbstractBasePtr &type);

/// An operand that is no tensor, as expansions and rules see it. Known integers become a constant tensor.
Expansion::Input IndexInput(Ref value, const AbstractBasePtr &type, Builder &builder);

/// A primitive like `primitive` that gives all its optional results.
PrimitivePtr WithAllResults(const Primitive &primitive, const OpDef &op);

}  // namespace mindspore::ops

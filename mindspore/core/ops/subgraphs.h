#pragma once

// What the rules of branches and loops share. Private to the project.

#include <vector>

#include "ops/inference.h"

namespace mindspore::ops {

/// Lets a rule look at a sub-graph more than once, and decide afterwards what the faults in it mean.
class SubgraphInferrer : public GraphInferrer {
 public:
  /// A place in the list of diagnostics.
  using Mark = size_t;
  /// The work that a nest of loops has caused so far.
  struct Effort {
    size_t depth = 0;
    size_t passes = 0;
  };

  static SubgraphInferrer &Of(const Inference &op);

  virtual Mark Now() const = 0;
  virtual void Forget(Mark since) = 0;
  /// Adds a line to each error.
  virtual void Explain(Mark since, std::string_view note) = 0;
  /// Turns the errors into warnings with this line. Declines if one is about dtypes, which no runtime would load.
  virtual bool Excuse(Mark since, std::string_view note) = 0;

  Effort effort;
};

AbstractBasePtrList OperandsFrom(const Inference &op, size_t first);
FuncGraphPtr GraphOperand(const Inference &op, size_t i);

/// The value of a bool operand with one element, as 0 or 1.
Dim TruthOperand(Inference &op, size_t i);

/// The two cases of a condition, each with what is known in it. The op's own facts must not change while it is in use.
class Fork {
 public:
  /// `truth` is 1 or 0.
  Fork(Inference &op, Dim truth);

  Dim truth() const { return truth_; }
  bool by_sizes() const { return !truth_.depends_on_data(); }
  bool can_be(bool side) const { return sides_[side].possible; }
  symbolic::Facts &facts(bool side) { return sides_[side].facts; }

  /// A size that is `yes` where the condition holds, and `no` elsewhere.
  Dim Choose(Dim yes, Dim no) const;
  /// Whether `size` has a value on this side. A branch often guards a division, whose formula has none outside it.
  bool IsDefined(Dim size, bool side) const;
  /// What the model needs, given that it needs `needed` on one side. Nothing if that depends on data.
  std::vector<symbolic::Requirement> Guarded(const symbolic::Requirement &needed, bool side) const;

 private:
  struct Side {
    symbolic::Facts facts;
    bool possible = false;
  };

  const std::vector<Condition> &ConditionsOf(bool side) const;

  Inference &op_;
  Dim truth_;
  DimVector in_operands_;
  std::array<Side, 2> sides_;
  mutable std::array<std::vector<Condition>, 2> conditions_;
};

/// Requires each condition on behalf of the node inside a sub-graph that it comes from.
void RequireForInnerNodes(Inference &op, std::span<const symbolic::Requirement> conditions);

}  // namespace mindspore::ops

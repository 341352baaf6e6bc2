#pragma once

// The gradient of one application of an op, outside any graph. Private to the project.

#include <deque>
#include <map>

#include "ops/apply_gradient.h"
#include "ops/infer.h"

namespace mindspore::ops {

/// The items of a tuple, or else the one type.
AbstractBasePtrList ResultsIn(const AbstractBasePtr &result);

/// Notes applications instead of building them, so that it can go over them in reverse and then build only what the
/// gradients depend on.
class OpTape final : public BackwardBuilder {
 public:
  OpTape(Builder &target, symbolic::ContextPtr context)
      : target_(target), scope_{.facts = &facts_, .context = std::move(context)} {}

  /// Stands for a value of the target builder.
  Ref Given(Ref built, AbstractBasePtr type, bool needs_gradient);
  /// Applies an op, or its expansion if the gradient must go through that.
  std::vector<Ref> Forward(const PrimitivePtr &primitive, std::span<const Ref> operands);
  /// Says that the target builder has this value already.
  void Reuse(Ref value, Ref built);
  void Accumulate(Ref value, Ref gradient);
  void Reverse();
  /// Has the target builder compute a value.
  Ref Built(Ref value);
  /// Nothing stands for zeros.
  std::optional<Ref> BuiltGradient(Ref value);

  Ref Constant(const ValuePtr &value) override { return Note({.constant = value, .type = value->ToAbstract()}); }
  AbstractBasePtr TypeOf(Ref operand) const override { return entries_[operand.id].type; }
  Ref Apply(const PrimitivePtr &primitive, std::span<const Ref> operands) override;
  Ref ForwardResult(size_t i) override;

 private:
  struct Entry {
    PrimitivePtr primitive;
    std::vector<Ref> operands;
    ValuePtr constant;
    AbstractBasePtr type;
    bool active = false;
    std::optional<Ref> gradient;
    /// The value in the target builder.
    std::optional<Ref> built;
  };
  struct Step {
    Ref call;
    std::vector<Ref> results;
  };

  Ref Note(Entry entry);
  Ref Item(Ref tuple, size_t i);
  std::vector<Ref> Expanded(const BoundOp &op, std::span<const Ref> operands, Expand expand);

  Builder &target_;
  symbolic::Facts facts_;
  Scope scope_;
  std::deque<Entry> entries_;
  std::vector<Step> steps_;
  std::map<size_t, std::vector<Ref>> results_of_;
  bool reversing_ = false;
};

}  // namespace mindspore::ops

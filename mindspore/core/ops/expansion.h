#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "ops/bound_op.h"

namespace mindspore::ops {

/// Takes the ops of an expansion. The compiler adds them to a graph, and eager evaluation computes them.
class Builder {
 public:
  virtual ~Builder() = default;

  virtual Ref Constant(const ValuePtr &value) = 0;
  /// For a primitive with one result.
  virtual Ref Apply(const PrimitivePtr &primitive, std::span<const Ref> operands) = 0;
  /// What inference knows about an operand of the composite. Null if the builder cannot tell.
  virtual AbstractBasePtr TypeOf(Ref /*operand*/) const { return nullptr; }
};

/// One application of a composite op, as its expansion sees it. The operands have passed the op's rule.
class Expansion {
 public:
  struct Input {
    Ref value;
    /// `kTypeUnknown` if the operand is left out.
    TypeId dtype = kTypeUnknown;
    size_t rank = 0;
  };

  Expansion(const BoundOp &op, std::vector<Input> inputs, Builder &builder)
      : op_(op), inputs_(std::move(inputs)), builder_(builder) {}

  const BoundOp &op() const { return op_; }
  Builder &builder() const { return builder_; }
  template <typename T>
  T Attr(std::string_view name) const {
    return op_.Attr<T>(name);
  }
  bool Flag(std::string_view name) const { return op_.HasAttr(name) && Attr<bool>(name); }

  size_t size() const { return inputs_.size(); }
  bool Has(size_t i) const { return i < size() && inputs_[i].dtype != kTypeUnknown; }
  Ref operator[](size_t i) const { return inputs_[i].value; }
  TypeId DType(size_t i) const { return inputs_[i].dtype; }
  int64_t Rank(size_t i) const { return static_cast<int64_t>(inputs_[i].rank); }

  Ref Op(std::string_view name, const std::vector<Ref> &operands, const AttrMap &attrs = {});
  /// One result of an op that gives a tuple.
  Ref Item(Ref tuple, int64_t i) { return Op("TupleGetItem", {tuple, builder_.Constant(MakeValue(i))}); }
  Ref Number(double value, TypeId dtype);
  /// A scalar with the dtype of operand 0.
  Ref Number(double value) { return Number(value, DType(0)); }
  Ref Ints(const std::vector<int64_t> &values);
  /// The integers from `first` to before `end`.
  Ref Axes(int64_t first, int64_t end);
  Ref Cast(Ref value, TypeId dtype);

  /// The sizes of the axes of `value` from `first` to before `end`.
  Ref Sizes(Ref value, int64_t first, int64_t end);
  /// `value` with the shape that the lists of sizes make together.
  Ref Reshape(Ref value, const std::vector<Ref> &sizes);
  /// A reduction that keeps its axes.
  Ref Reduce(std::string_view name, Ref value, Ref axes);

 private:
  const BoundOp &op_;
  std::vector<Input> inputs_;
  Builder &builder_;
};

}  // namespace mindspore::ops

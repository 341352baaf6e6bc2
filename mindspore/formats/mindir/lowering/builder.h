#pragma once

// What the rules are written against. A rule gives an op in terms of MindSpore's primitives, or of other ops of ours.

#include <absl/container/flat_hash_map.h>
#include <limits>

#include <optional>
#include <string_view>
#include <vector>

#include "abstract/abstract_value.h"
#include "ir/func_graph.h"
#include "ops/bound_op.h"
#include "symbolic/facts.h"

namespace mindspore::mindir::lowering {

using Ints = std::vector<int64_t>;

/// Says why MindSpore cannot run an op.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// A node of the new graph, or none.
class Val {
 public:
  Val() = default;
  Val(AnfNodePtr node) : node_(std::move(node)) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return node_ != nullptr; }
  const AnfNodePtr &node() const { return node_; }
  const AbstractBasePtr &type() const { return node_->abstract(); }
  /// Throws Unsupported unless it is a tensor of known rank.
  const abstract::AbstractTensor &tensor() const;
  TypeId dtype() const { return tensor().dtype(); }
  DimSpan dims() const { return tensor().dims(); }
  int64_t rank() const { return std::ssize(dims()); }
  /// The size of an axis. Throws Unsupported unless it is a number.
  int64_t size(int64_t axis) const;
  bool is_float() const { return kFloatTypes.contains(dtype()); }
  /// Whether its elements are formulas of sizes, or constants of a size's magnitude.
  bool holds_sizes() const;
  /// The elements, if it is a constant.
  std::optional<std::vector<double>> reals() const;
  std::optional<Ints> ints() const;
  /// The same. Throws Unsupported, which names `what`, if it is not.
  Ints ConstantInts(std::string_view what) const;

 private:
  AnfNodePtr node_;
};
using Vals = std::vector<Val>;

struct Setting {
  Setting(const char *key, bool flag);
  Setting(const char *key, int64_t number);
  Setting(const char *key, int number) : Setting(key, int64_t{number}) {}
  Setting(const char *key, float number);
  Setting(const char *key, const char *text);
  Setting(const char *key, const Ints &numbers);

  const char *name;
  ValuePtr value;
};
using Settings = std::initializer_list<Setting>;

// Constants.
Val Constant(const ValuePtr &value);
/// An int64 tensor of rank 1.
Val List(const Ints &values);
/// A tensor of rank 0.
Val Number(double value, TypeId dtype);
/// An int64 tensor of rank 0.
Val Integer(int64_t value);
/// A plain integer, as MindSpore's primitives take an axis.
Val Plain(int64_t value);

/// The integers from `first` to before `end`.
Ints Iota(int64_t first, int64_t end);
AbstractBasePtr TensorOf(TypeId dtype, DimSpan dims);
AbstractBasePtr TupleOf(AbstractBasePtrList items);

struct Call;

/// Adds nodes to one graph. What depends only on constants is computed instead.
class Builder {
 public:
  /// What the graphs of a program share.
  struct Shared {
    symbolic::Facts facts;
    symbolic::ContextPtr context;
    std::vector<FuncGraphPtr> functions;
  };
  /// Builds a function from its inputs, and gives its result.
  using Body = absl::FunctionRef<Val(Builder &, const Vals &inputs)>;

  Builder(FuncGraphPtr graph, Shared &shared) : graph_(std::move(graph)), shared_(shared) {}

  const FuncGraphPtr &graph() const { return graph_; }
  /// The node whose name the new ones get.
  void set_origin(const AnfNode &origin) { origin_ = &origin; }

  /// Lowers an op of ours. Without `type` it is inferred. Throws Unsupported.
  Val Lower(const Primitive &primitive, Vals operands, AbstractBasePtr type = nullptr);
  Val Op(std::string_view name, const Vals &operands, Settings settings = {});
  /// The type that an op of ours would give.
  AbstractBasePtr TypeOf(std::string_view name, const Vals &operands, Settings settings = {});
  /// Applies a primitive of MindSpore's.
  Val Emit(std::string_view name, const Vals &operands, AbstractBasePtr type, Settings settings = {});
  /// Applies a function.
  Val Invoke(const Val &callee, const Vals &operands, AbstractBasePtr type);

  Vals AddInputs(const AbstractBasePtrList &types);
  /// A new function of the program, as a value.
  Val Function(std::string_view role, const AbstractBasePtrList &types, Body body);
  /// Calls one of two functions.
  Val Choose(const Val &condition, const Val &yes, const Val &no, const Vals &arguments, const AbstractBasePtr &type);
  /// Like our While. `types` are those of the arguments on any trip, and `type` is that of the last state.
  Val Loop(const Val &condition, const Vals &arguments, const AbstractBasePtrList &types, const AbstractBasePtr &type,
           Body body);

  Val MakeTuple(const Vals &items);
  Val Item(const Val &tuple, int64_t index);
  Vals Items(const Val &tuple);
  /// A list of integers as the tuple that MindSpore's primitives take.
  Val AsTuple(const Val &list);
  /// A tensor of one element as a plain number.
  Val AsPlain(const Val &number);

  // Shorthands for ops of ours. Sizes are int64 tensors of rank 1.
  Val Cast(const Val &x, TypeId dtype);
  Val Sizes(const Val &x, int64_t first, int64_t end);
  Val Sizes(const Val &x) { return Sizes(x, 0, x.rank()); }
  Val Size(const Val &x, int64_t axis) { return Sizes(x, axis, axis + 1); }
  Val Join(const Vals &parts, int64_t axis = 0);
  Val Reshape(const Val &x, const Vals &sizes);
  Val AsScalar(const Val &x) { return Reshape(x, {List({})}); }
  Val Unsqueeze(const Val &x, const Ints &axes);
  Val Squeeze(const Val &x, const Ints &axes);
  Val Transpose(const Val &x, const Ints &perm);
  Val Take(const Val &x, const Val &indices, int64_t axis = 0);
  Val Slice(const Val &x, int64_t axis, const Val &start, const Val &end, int64_t step = 1);
  /// The integers from 0 to before `count`, on axis `axis` of `rank` axes.
  Val Positions(const Val &count, int64_t axis = 0, int64_t rank = 1);
  Val Add(const Val &x, const Val &y) { return Op("Add", {x, y}); }
  Val Sub(const Val &x, const Val &y) { return Op("Sub", {x, y}); }
  Val Mul(const Val &x, const Val &y) { return Op("Mul", {x, y}); }
  Val Div(const Val &x, const Val &y) { return Op("onnx.Div", {x, y}); }
  Val Max(const Val &x, const Val &y) { return Op("Maximum", {x, y}); }
  Val Min(const Val &x, const Val &y) { return Op("Minimum", {x, y}); }
  Val Where(const Val &condition, const Val &x, const Val &y) { return Op("Where", {condition, x, y}); }

  /// MindSpore leaves a result unwritten if it sums or multiplies along an axis of `x` that is empty.
  Val IfEmpty(const Val &x, int64_t axis, double neutral, const Val &result);
  /// MindSpore's list of all the sizes of `x`.
  Val ShapeOf(const Val &x);

 private:
  AbstractBasePtr Infer(const ops::BoundOp &op, const Vals &operands);
  Vals Normalized(const ops::OpDef &def, Vals operands);
  Val InFloat32(const Primitive &primitive, const Call &call);
  Val Expanded(const ops::BoundOp &op, const Vals &operands, const AbstractBasePtr &type);

  FuncGraphPtr graph_;
  Shared &shared_;
  const AnfNode *origin_ = nullptr;
  absl::flat_hash_map<const AnfNode *, Val> shapes_;
};

/// The constant that a type stands for, if inference knows all of it.
Val KnownValue(const AbstractBasePtr &type);

/// One application of an op, as its rule sees it. An index or a number among the operands has become a tensor.
struct Call {
  const ops::BoundOp &op;
  Vals operands;
  AbstractBasePtr type;

  const Val &operator[](size_t i) const { return operands.at(i); }
  bool Has(size_t i) const { return i < operands.size() && !IsValueNode<None>(operands[i].node()); }
  /// The type of a result. Throws Unsupported unless it is a tensor of known rank.
  const abstract::AbstractTensor &Result(size_t i = 0) const;
  bool Flag(std::string_view name) const { return op.HasAttr(name) && op.Attr<bool>(name); }
  int64_t Int(std::string_view name) const { return op.Attr<int64_t>(name); }
  std::string_view Text(std::string_view name) const { return op.StringAttr(name); }
  /// A float attribute, or a number, as a tensor with the dtype of operand 0.
  Val Real(std::string_view name) const { return Like(op.Attr<float>(name)); }
  Val Like(double value) const { return Number(value, operands[0].dtype()); }
  /// An axis of operand 0, counted from the front.
  int64_t Axis(int64_t axis) const { return axis < 0 ? axis + operands[0].rank() : axis; }
  int64_t Axis() const { return Axis(Int("axis")); }
};

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Gives none to leave the op to its expansion.
using Rule = Val (*)(Builder &, const Call &);
using Rules = absl::flat_hash_map<std::string_view, Rule>;

void AddArithmeticRules(Rules &rules);
void AddElementwiseRules(Rules &rules);
void AddIndexRules(Rules &rules);
void AddLayerRules(Rules &rules);
void AddMovementRules(Rules &rules);
void AddRecurrentRules(Rules &rules);
void AddReductionRules(Rules &rules);
void AddResizeRules(Rules &rules);
void AddWindowRules(Rules &rules);

}  // namespace mindspore::mindir::lowering

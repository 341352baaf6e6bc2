#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "abstract/abstract_value.h"
#include "ir/func_graph.h"
#include "ops/bound_op.h"
#include "symbolic/facts.h"
#include "utils/text.h"

namespace mindspore::ops {

using abstract::Contents;
using abstract::Element;
using symbolic::Condition;
using symbolic::Eq;
using symbolic::Ge;
using symbolic::Gt;
using symbolic::Le;
using symbolic::Lt;
using symbolic::Ne;
using symbolic::Truth;

/// Checks sub-graphs for the rules of control-flow ops. The compiler implements it.
class GraphInferrer {
 public:
  virtual ~GraphInferrer() = default;

  /// The type that `graph` returns for `arguments` under `facts`, to which it adds. Faults inside it are reported at
  /// their own nodes, and then give nothing. If the caller can avoid the graph they are warnings.
  virtual std::optional<AbstractBasePtr> InferCall(const FuncGraphPtr &graph,
                                                   std::span<const AbstractBasePtr> arguments, symbolic::Facts &facts,
                                                   bool avoidable) = 0;
};

/// A condition on sizes that cannot hold.
class SizeConflict : public ValueError {
 public:
  SizeConflict(const std::string &message, DimVector sizes)
      : ValueError(message), sizes_(std::move(sizes)), context_(symbolic::ContextOf(sizes_)) {}

  /// The sizes that the message names, so that a front end can say where they come from.
  DimSpan sizes() const { return sizes_; }

 private:
  DimVector sizes_;
  symbolic::ContextPtr context_;
};

class Assumptions;

/// The surroundings of an op.
struct Scope {
  symbolic::Facts *facts = nullptr;
  /// Created when the first fresh symbol is needed, if no operand brings one.
  symbolic::ContextPtr context;
  /// Null for an op on its own.
  GraphInferrer *graphs = nullptr;
  /// Null unless a whole graph is being checked.
  Assumptions *assumptions = nullptr;
};

/// One application of an op, as its rule sees it. Operand counts, dtypes and attributes are checked by then.
class Inference {
 public:
  Inference(const BoundOp &op, std::span<const AbstractBasePtr> operands, Scope &scope);

  const BoundOp &op() const { return op_; }
  template <typename T>
  T Attr(std::string_view name) const {
    return op_.Attr<T>(name);
  }
  /// A bool attribute, which is false for an op that shares the rule but does not declare it.
  bool Flag(std::string_view name) const { return op_.HasAttr(name) && Attr<bool>(name); }

  // Operands.

  size_t size() const { return operands_.size(); }
  /// Whether operand `i` is given.
  bool Has(size_t i) const { return i < size() && operands_[i].value != nullptr; }
  const AbstractBasePtr &Operand(size_t i) const { return *operands_[i].value; }
  /// The declared name of operand `i`, for messages.
  std::string Name(size_t i) const;
  const abstract::AbstractTensor &Tensor(size_t i) const { return *operands_[i].tensor; }
  TypeId DType(size_t i) const { return Tensor(i).dtype(); }
  bool HasRank(size_t i) const { return Tensor(i).has_rank(); }
  size_t Rank(size_t i) const { return Dims(i).size(); }
  DimSpan Dims(size_t i) const { return Tensor(i).dims(); }
  DimVector CopyDims(size_t i) const { return {Dims(i).begin(), Dims(i).end()}; }

  /// The dims of an operand that must have this rank. Fresh symbols if its rank is unknown.
  DimVector DimsOfRank(size_t i, size_t rank);
  void RequireRankAtLeast(size_t i, size_t rank) const;
  /// Requires a scalar, or a tensor with one element.
  void RequireOneElement(size_t i);

  /// The elements of operand `i`, if they are known; a constant's are however many there are.
  std::optional<Contents> Elements(size_t i) const;
  /// The number of elements of an operand that must have rank 1, if it is a number.
  std::optional<size_t> Length(size_t i) const;
  /// The values of an integer operand of rank 1, with fresh symbols for unknown ones. Nothing if its length is unknown.
  std::optional<DimVector> Sizes(size_t i);
  /// The value of an integer operand with one element, or a fresh symbol.
  Dim Size(size_t i);
  /// The values of an integer operand of rank 0 or 1, if they are all numbers.
  std::optional<IntVector> Ints(size_t i) const;

  /// `axis`, which may count from the end, as an index below `rank`.
  size_t Axis(int64_t axis, size_t rank) const;
  /// The same for several axes, which must differ.
  IntVector Axes(std::span<const int64_t> axes, size_t rank) const;

  // Reasoning. A message is formatted only on failure.

  symbolic::Facts &facts() { return *scope_.facts; }
  GraphInferrer &graphs() const;
  bool Proves(const Condition &condition) const { return scope_.facts->Proves(condition); }
  Dim Simplify(Dim dim) const { return dim.is_static() ? dim : scope_.facts->Simplify(dim); }
  /// Whether a tensor of `dtype` can be taken to hold `element` exactly. What that rests on is recorded.
  bool Holds(TypeId dtype, const Element &element);
  /// A size that the input sizes do not determine.
  Dim Fresh(symbolic::Interval range = symbolic::Context::kAnySize);
  Dim FreshUpTo(Dim limit);
  DimVector FreshDims(size_t rank);

  template <typename... Args>
  [[noreturn]] void Fail(fmt::format_string<Args...> message, Args &&...args) const {
    Throw(FormatText(message), fmt::make_format_args(args...));
  }
  /// For what is known now, such as a rank or an attribute.
  template <typename... Args>
  void Check(bool holds, fmt::format_string<Args...> message, Args &&...args) const {
    if (!holds) Throw(FormatText(message), fmt::make_format_args(args...));
  }
  /// Fails if `condition` cannot hold. Otherwise it becomes a requirement of the model.
  template <typename... Args>
  void Require(const Condition &condition, fmt::format_string<Args...> message, Args &&...args) {
    if (facts().Require(condition)) return;
    ThrowConflict(FormatText(message), fmt::make_format_args(args...), {AsSize(args)...});
  }
  /// Requires equality, and gives the better known of the two.
  template <typename... Args>
  Dim Unify(Dim a, Dim b, fmt::format_string<Args...> message, Args &&...args) {
    if (a != b && !facts().Require(Eq(a, b))) {
      ThrowConflict(FormatText(message), fmt::make_format_args(args...), {&a, &b});
    }
    return b.is_static() || (a.depends_on_data() && !b.depends_on_data()) ? b : a;
  }

  // Results. One that the rule does not set has an unknown rank.

  size_t result_count() const { return results_.size(); }
  /// Ignored for an optional result that nobody asked for.
  void SetShape(size_t result, DimVector dims);
  void SetShape(DimVector dims) { SetShape(0, std::move(dims)); }
  /// Gives a result the shape of an operand, known or not.
  void CopyShape(size_t result, size_t operand);
  void SetDType(size_t result, TypeId dtype);
  /// Gives the first result, whose shape is set, its elements.
  void SetContents(Contents contents);
  /// Replaces all results by one abstract value of any kind.
  void SetResult(AbstractBasePtr result) { whole_result_ = std::move(result); }

  // For folds, which run once the rule has given the first result a static shape.
  DimSpan ResultDims() const { return results_[0].dims; }
  TypeId ResultDType() const { return results_[0].dtype; }

 private:
  friend AbstractBasePtr InferOp(const BoundOp &op, std::span<const AbstractBasePtr> operands, Scope &scope);

  struct OperandView {
    /// Null if the operand is left out.
    const AbstractBasePtr *value = nullptr;
    const abstract::AbstractTensor *tensor = nullptr;
  };
  struct Result {
    TypeId dtype = kTypeUnknown;
    bool has_rank = false;
    DimVector dims;
  };
  using Variables = std::array<TypeId, 4>;

  /// fmt 9 has only the conversion, which fmt 12 deprecates.
  template <typename Format>
  static fmt::string_view FormatText(const Format &message) {
    if constexpr (requires { message.get(); }) {
      return message.get();
    } else {
      return message;
    }
  }
  [[noreturn]] static void Throw(fmt::string_view message, fmt::format_args args);
  [[noreturn]] static void ThrowConflict(fmt::string_view message, fmt::format_args args,
                                         std::initializer_list<const Dim *> sizes);
  template <typename T>
  static const Dim *AsSize(const T &argument) {
    if constexpr (std::same_as<T, Dim>) return &argument;
    return nullptr;
  }

  // The steps of InferOp, in signature.cc and infer.cc.
  void BindOperands(std::span<const AbstractBasePtr> operands);
  OperandView BindOperand(size_t i, const AbstractBasePtr &operand);
  Variables CheckDTypes() const;
  void DeclareResults(const Variables &variables);
  void RunRule();
  void RunFold();
  AbstractBasePtr BuildResult(size_t i);

  const BoundOp &op_;
  Scope &scope_;
  absl::InlinedVector<OperandView, 8> operands_;
  /// Tensor views of the integers and tuples among the operands.
  std::vector<AbstractBasePtr> converted_;
  absl::InlinedVector<Result, 1> results_;
  std::optional<Contents> contents_;
  AbstractBasePtr whole_result_;
};

/// Prints a list in a message.
template <typename T>
struct Listed {
  const T &items;

  std::string ToString() const { return ListText(items); }
};
template <typename T>
Listed(const T &) -> Listed<T>;

}  // namespace mindspore::ops

// Einstein summation, as transposes and matrix products.

#include <algorithm>
#include <map>
#include <numeric>

#include "abstract/abstract_value.h"
#include "ops/einsum_equation.h"
#include "ops/expansions/notation.h"
#include "ops/rule_list.h"

namespace mindspore::ops {
namespace {

using Labels = EinsumEquation::Labels;

bool Has(const Labels &labels, int label) { return std::ranges::find(labels, label) != labels.end(); }

Labels JoinedLabels(Labels a, const Labels &b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Labels Without(Labels labels, const Labels &others) {
  std::erase_if(labels, [&](int label) { return Has(others, label); });
  return labels;
}

Labels Among(const Labels &labels, const Labels &others) { return Without(labels, Without(labels, others)); }

struct Term {
  Ref value;
  Labels labels;
  /// Those that are known, which only serves to leave out broadcasts.
  std::map<int, Dim> sizes;

  int64_t rank() const { return std::ssize(labels); }
  bool SharesSize(const Term &other, int label) const {
    return sizes.contains(label) && other.sizes.contains(label) && sizes.at(label) == other.sizes.at(label);
  }
};

class Summation : Notation {
 public:
  explicit Summation(Expansion &op) : Notation(op), op_(op) {}

  Term Operand(size_t i, Labels labels, TypeId dtype) const {
    Term term{dtype == op_.DType(i) ? op_[i] : op_.Cast(op_[i], dtype), std::move(labels)};
    const AbstractBasePtr type = op_.builder().TypeOf(op_[i]);
    if (const auto *tensor = type != nullptr ? type->as<abstract::AbstractTensor>() : nullptr) {
      for (size_t axis = 0; axis < tensor->dims().size(); ++axis) term.sizes[term.labels[axis]] = tensor->dims()[axis];
    }
    for (const int label : Labels(term.labels)) {
      if (std::ranges::count(term.labels, label) > 1) TakeDiagonal(term, label);
    }
    return term;
  }

  /// Sums over the axes that are not `needed`.
  void Keep(Term &term, const Labels &needed) const {
    const std::vector<int64_t> axes = AxesOf(term, Without(term.labels, needed));
    if (!axes.empty()) term.value = op_.Op("ReduceSum", {term.value, op_.Ints(axes)});
    term.labels = Among(term.labels, needed);
  }

  void Arrange(Term &term, const Labels &order) const {
    const std::vector<int64_t> perm = AxesOf(term, order);
    if (!std::ranges::is_sorted(perm)) term.value = Transpose(term.value, perm);
    term.labels = order;
  }

  Term Contract(Term a, Term b, const Labels &needed) const {
    Keep(a, JoinedLabels(needed, b.labels));
    Keep(b, JoinedLabels(needed, a.labels));
    const Labels shared = Among(a.labels, b.labels);
    const Labels batch = Among(shared, needed);
    const Labels inner = Without(shared, needed);
    const Labels rows = Without(a.labels, shared);
    const Labels columns = Without(b.labels, shared);
    Arrange(a, JoinedLabels(JoinedLabels(batch, rows), inner));
    Arrange(b, JoinedLabels(JoinedLabels(batch, inner), columns));
    const int64_t first = std::ssize(batch);
    const int64_t a_split = first + std::ssize(rows);
    const int64_t b_split = first + std::ssize(inner);
    if (!std::ranges::all_of(inner, [&](int label) { return a.SharesSize(b, label); })) {
      // A matrix product does not broadcast the axes that it sums over.
      a.value = op_.Op("onnx.Expand", {a.value, op_.Sizes(b.value, first, b_split)});
      const Ref ones = op_.Ints(std::vector<int64_t>(columns.size(), 1));
      b.value = op_.Op("onnx.Expand", {b.value, op_.Op("Concat", {op_.Sizes(a.value, a_split, a.rank()), ones})});
    }

    Term product{op_.Op("onnx.MatMul", {Matrices(a, first, a_split), Matrices(b, first, b_split)}),
                 JoinedLabels(JoinedLabels(batch, rows), columns), a.sizes};
    if (rows.size() != 1 || columns.size() != 1) {
      product.value =
        op_.Reshape(product.value, {op_.Sizes(product.value, 0, first), op_.Sizes(a.value, first, a_split),
                                    op_.Sizes(b.value, b_split, b.rank())});
    }
    product.sizes.insert(b.sizes.begin(), b.sizes.end());
    for (const int label : batch) {
      if (!a.SharesSize(b, label)) product.sizes.erase(label);
    }
    return product;
  }

 private:
  /// All the axes of each label in turn.
  static std::vector<int64_t> AxesOf(const Term &term, const Labels &labels) {
    std::vector<int64_t> axes;
    for (const int label : labels) {
      for (int64_t axis = 0; axis < term.rank(); ++axis) {
        if (term.labels[axis] == label && std::ranges::count(axes, axis) == 0) axes.push_back(axis);
      }
    }
    return axes;
  }

  Ref Merged(Ref value, int64_t first, int64_t end) const {
    return first == end ? op_.Ints({1}) : Product(op_.Sizes(value, first, end));
  }

  /// Merges the axes from `first` to before `split` into one, and the rest into another.
  Ref Matrices(const Term &term, int64_t first, int64_t split) const {
    if (split == first + 1 && term.rank() == first + 2) return term.value;
    return op_.Reshape(term.value, {op_.Sizes(term.value, 0, first), Merged(term.value, first, split),
                                    Merged(term.value, split, term.rank())});
  }

  void TakeDiagonal(Term &term, int label) const {
    Labels others = Without(term.labels, {label});
    std::vector<int64_t> perm(term.rank());
    std::iota(perm.begin(), perm.end(), 0);
    std::ranges::stable_partition(perm, [&](int64_t axis) { return term.labels[axis] != label; });
    const Ref moved = Transpose(term.value, perm);
    const int64_t first = std::ssize(others);
    const Ref size = Size(moved, first);
    Ref step = op_.Ints({1});
    for (int64_t axis = first + 1; axis < term.rank(); ++axis) step = Add(Mul(step, size), op_.Ints({1}));
    const Ref flat = op_.Reshape(moved, {op_.Sizes(moved, 0, first), Merged(moved, first, term.rank())});
    term.value = Gather(flat, Mul(Count(size), step), first);
    term.labels = JoinedLabels(std::move(others), {label});
  }

  Expansion &op_;
};

}  // namespace

std::vector<Ref> ExpandEinsum(Expansion &op) {
  const EinsumEquation equation(op.op().StringAttr("equation"));
  size_t ellipsis_rank = 0;
  for (size_t i = 0; i < op.size(); ++i) {
    ellipsis_rank = std::max(ellipsis_rank, op.Rank(i) - EinsumEquation::Letters(equation.operands[i]));
  }
  const auto labels_of = [&](std::string_view term) { return EinsumEquation::LabelsOf(term, ellipsis_rank); };
  const Labels result = labels_of(equation.result);
  // What is still needed once each operand has been taken in.
  std::vector<Labels> needed(op.size(), result);
  for (size_t i = op.size() - 1; i > 0; --i) {
    needed[i - 1] = JoinedLabels(needed[i], Without(labels_of(equation.operands[i]), needed[i]));
  }
  // Narrow integers have no sums or products of their own, and wrap around alike in a wider dtype.
  const TypeId dtype =
    kIntegerTypes.contains(op.DType(0)) && DTypeBits(op.DType(0)) < 32 ? kNumberTypeInt32 : op.DType(0);
  const Summation summation(op);
  Term term = summation.Operand(0, labels_of(equation.operands[0]), dtype);
  for (size_t i = 1; i < op.size(); ++i) {
    term = summation.Contract(std::move(term), summation.Operand(i, labels_of(equation.operands[i]), dtype), needed[i]);
  }
  summation.Keep(term, result);
  summation.Arrange(term, result);
  return {op.Cast(term.value, op.DType(0))};
}

}  // namespace mindspore::ops

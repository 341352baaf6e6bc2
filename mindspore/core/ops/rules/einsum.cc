#include <map>

#include "ops/einsum_equation.h"
#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

using Equation = EinsumEquation;

/// How many axes the ellipsis stands for. Nothing if only operands of unknown rank have one.
std::optional<size_t> EllipsisRank(const Inference &op, const Equation &equation) {
  std::optional<size_t> rank;
  for (size_t i = 0; i < op.size(); ++i) {
    if (!op.HasRank(i)) continue;
    const std::string &term = equation.operands[i];
    const size_t letters = Equation::Letters(term);
    if (Equation::HasEllipsis(term) ? op.Rank(i) < letters : op.Rank(i) != letters) {
      op.Fail("the term '{}' must label each axis of {}", Equation::Spelt(term), *op.Operand(i));
    }
    if (!Equation::HasEllipsis(term)) continue;
    const size_t own = op.Rank(i) - letters;
    op.Check(rank.value_or(own) == own, "'...' must stand for equally many axes in each term, but does for {} and {}",
             rank.value_or(own), own);
    rank = own;
  }
  return rank || std::ranges::any_of(equation.operands, Equation::HasEllipsis) ? rank : 0;
}

std::string LabelText(int label) {
  return label < Equation::kFirstEllipsisLabel ? std::string(1, static_cast<char>(label)) : "...";
}

using SizesByLabel = std::map<int, Dim>;

/// Within one operand a repeated label takes a diagonal, so its axes do not broadcast.
SizesByLabel SizesIn(Inference &op, size_t i, const Equation::Labels &labels) {
  const DimVector dims = op.DimsOfRank(i, labels.size());
  SizesByLabel sizes;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    Dim &size = sizes.try_emplace(labels[axis], dims[axis]).first->second;
    size = op.Unify(size, dims[axis], "the axes '{}' of {} must have one size, but have {} and {}",
                    LabelText(labels[axis]), op.Name(i), size, dims[axis]);
  }
  return sizes;
}

}  // namespace

void InferEinsum(Inference &op) {
  const Equation equation(op.op().StringAttr("equation"));
  op.Check(equation.operands.size() == op.size(), "the equation needs {}, but has {}",
           Counted(equation.operands.size(), "operand"), op.size());
  const std::optional<size_t> ellipsis_rank = EllipsisRank(op, equation);
  SizesByLabel sizes;
  for (size_t i = 0; i < op.size(); ++i) {
    for (const auto &[label, own] :
         SizesIn(op, i, Equation::LabelsOf(equation.operands[i], ellipsis_rank.value_or(0)))) {
      Dim &size = sizes.try_emplace(label, own).first->second;
      if (size == own) continue;
      op.Require(Eq(size, own) || Eq(size, 1) || Eq(own, 1), "the axes '{}' must have one size, but have {} and {}",
                 LabelText(label), size, own);
      size = Broadcast(size, own);
    }
  }
  if (!ellipsis_rank && Equation::HasEllipsis(equation.result)) return;
  DimVector dims;
  for (const int label : Equation::LabelsOf(equation.result, ellipsis_rank.value_or(0)))
    dims.push_back(sizes.at(label));
  op.SetShape(std::move(dims));
}

}  // namespace mindspore::ops

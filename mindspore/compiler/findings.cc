#include "compiler/findings.h"

#include "compiler/formula_constant.h"

namespace mindspore::compiler {
namespace {

bool IsOpen(const AbstractBasePtr &value) {
  if (value == nullptr) return false;
  if (const auto *items = value->as<abstract::AbstractSequence>())
    return std::ranges::any_of(items->elements(), IsOpen);
  const auto *type = value->as<abstract::AbstractTensor>();
  return type != nullptr && (!type->is_exact() || (type->contents() != nullptr && !HasFormulaContents(*type)));
}

}  // namespace

bool SizesNeedData(const CNode &node) {
  return node.attrs().contains(kMadeFreshSymbol) || IsOpen(node.abstract()) ||
         std::ranges::any_of(node.inputs(), IsOpen, &AnfNode::abstract);
}

}  // namespace mindspore::compiler

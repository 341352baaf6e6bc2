#include "runtime/fusion/graph_view.h"

#include <numeric>

#include "compiler/findings.h"
#include "compiler/flops.h"
#include "compiler/late_sizes.h"
#include "runtime/layout.h"

namespace mindspore::runtime {

using kernels::Extents;

const std::shared_ptr<const ops::BoundOp> &FusedOp::Bound() {
  static const ops::OpDef kDef{.name = "Fused", .results = {{.arity = ops::Arity::kVariadic}}};
  static const auto kBound = std::make_shared<const ops::BoundOp>(Primitive(kDef.name), kDef);
  return kBound;
}

GraphView::GraphView(FuncGraph &graph, const Setting &setting)
    : graph_(graph), setting_(setting), nodes_(graph.order_list()) {
  for (const CNodePtr &node : nodes_) {
    if (compiler::LateSizes::Of(*node) != nullptr) revealing_.push_back(positions_.size());
    positions_.emplace(node.get(), positions_.size());
    for (const AnfNodePtr &operand : std::span(node->inputs()).subspan(1)) users_[operand.get()].push_back(node);
  }
  users_[graph.output().get()].push_back(graph.get_return());
}

CNodePtr GraphView::Free(const AnfNodePtr &node) const {
  if (!node->is_cnode() || taken_.contains(node.get()) || !positions_.contains(node.get())) return nullptr;
  auto application = std::static_pointer_cast<CNode>(node);
  if (TensorTypeOf(*node) == nullptr || compiler::SizesNeedData(*application)) return nullptr;
  return device().MayReplace(OpName(*node)) ? application : nullptr;
}

CNodePtr GraphView::Free(const AnfNodePtr &node, std::string_view op) const {
  return OpName(*node) == op && IsFloat(*node) ? Free(node) : nullptr;
}

std::span<const CNodePtr> GraphView::UsersOf(const AnfNode &node) const {
  const auto found = users_.find(&node);
  return found != users_.end() ? found->second : std::span<const CNodePtr>();
}

CNodePtr GraphView::OnlyUser(const AnfNode &node) const {
  return UsersOf(node).size() == 1 ? Free(UsersOf(node)[0]) : nullptr;
}

bool GraphView::IsUsedOnlyBy(const AnfNode &node, const CNodes &users) const {
  return std::ranges::all_of(UsersOf(node),
                             [&](const CNodePtr &user) { return std::ranges::find(users, user) != users.end(); });
}

void GraphView::Replace(const CNodePtr &root, const CNodes &members, const PrimitivePtr &op,
                        const AnfNodePtrList &operands) {
  const auto fused = op->cast<FusedOpPtr>();
  for (const CNodePtr &member : members) {
    if (!taken_.insert(member.get()).second || fused == nullptr) continue;
    try {
      fused->flops += compiler::FlopsOf(*member);
    } catch (const OverflowError &) {
      fused->flops = 0;  // Such a node cannot run, and says so itself.
    }
  }
  taken_.insert(root.get());
  AnfNodePtrList inputs = {NewValueNode(op)};
  inputs.insert(inputs.end(), operands.begin(), operands.end());
  root->set_inputs(std::move(inputs));
}

void GraphView::Bypass(const CNodePtr &node, const AnfNodePtr &value) {
  taken_.insert(node.get());
  for (const CNodePtr &user : UsersOf(*node)) {
    for (size_t i = 1; i < user->size(); ++i) {
      if (user->input(i) == node) user->set_input(i, value);
    }
  }
}

FusedOpPtr GraphView::Fuse(const CNodePtr &root, const CNodes &members, std::string name, Fused description,
                           const AnfNodePtrList &operands) {
  if (!device().Supports(description)) return nullptr;
  auto op = std::make_shared<FusedOp>(std::move(name), std::move(description));
  Replace(root, members, op, operands);
  return op;
}

std::string_view OpName(const AnfNode &node) {
  const Primitive *primitive = node.is_cnode() ? static_cast<const CNode &>(node).primitive() : nullptr;
  return primitive != nullptr ? std::string_view(primitive->name()) : std::string_view();
}

DimSpan DimsOf(const AnfNode &node) { return TensorTypeOf(node) != nullptr ? TensorTypeOf(node)->dims() : DimSpan(); }

bool SameDims(const AnfNode &a, const AnfNode &b) { return std::ranges::equal(DimsOf(a), DimsOf(b)); }

TypeId DTypeOf(const AnfNode &node) {
  return TensorTypeOf(node) != nullptr ? TensorTypeOf(node)->dtype() : kTypeUnknown;
}

bool IsFloat(const AnfNode &node) {
  constexpr TypeSet kFloats = {kNumberTypeFloat32, kNumberTypeFloat16, kNumberTypeBFloat16};
  return kFloats.contains(DTypeOf(node));
}

tensor::TensorPtr WeightOf(const AnfNodePtr &node) { return IsFloat(*node) ? StoredTensor(node) : nullptr; }

tensor::TensorPtr StoredTensor(const AnfNodePtr &node) {
  auto tensor = compiler::IsStored(*node) ? compiler::StoredValue(node)->cast<tensor::TensorPtr>() : nullptr;
  return tensor != nullptr && tensor->ElementsNum() != 0 ? tensor : nullptr;
}

bool HasOneElement(const AnfNode &node) {
  return TensorTypeOf(node) != nullptr && TensorTypeOf(node)->has_rank() &&
         std::ranges::all_of(DimsOf(node), [](Dim size) { return size == 1; });
}

bool QuantisesPerTensor(const CNode &node) {
  const bool quantises = OpName(node) == "onnx.QuantizeLinear";
  if (!quantises && OpName(node) != "onnx.DequantizeLinear") return false;
  const AnfNode &codes = quantises ? static_cast<const AnfNode &>(node) : *node.input(1);
  const AnfNode &floats = quantises ? *node.input(1) : static_cast<const AnfNode &>(node);
  const auto is_scalar = [&](const AnfNodePtr &operand) {
    return IsValueNode<None>(operand) || (HasOneElement(*operand) && DimsOf(*operand).size() <= DimsOf(node).size());
  };
  return (DTypeOf(codes) == kNumberTypeUInt8 || DTypeOf(codes) == kNumberTypeInt8) &&
         DTypeOf(floats) == kNumberTypeFloat32 && DTypeOf(*node.input(2)) == kNumberTypeFloat32 &&
         node.primitive()->GetAttr("precision") == nullptr &&
         std::ranges::all_of(std::span(node.inputs()).subspan(2), is_scalar);
}

std::optional<float> NumberOf(const AnfNode &node) {
  if (!IsFloat(node) || !compiler::IsStored(node)) return std::nullopt;
  const tensor::TensorPtr &value = TensorTypeOf(node)->value();
  if (value == nullptr || value->ElementsNum() != 1) return std::nullopt;
  if (DTypeOf(node) == kNumberTypeFloat32) return *static_cast<const float *>(std::as_const(*value).data_c());
  return kernels::Array::FromTensor(value).ToVector<float>()[0];
}

std::optional<Extents> IntsOf(const AnfNode &node) {
  const abstract::AbstractTensor *type = TensorTypeOf(node);
  if (type == nullptr || type->contents() == nullptr || type->context() != nullptr) return std::nullopt;
  Extents ints;
  for (const abstract::Element &element : *type->contents()) ints.push_back(element.numerator.value());
  return ints;
}

std::optional<Extents> PermOf(const CNode &transpose) {
  Extents perm(DimsOf(transpose).size());
  std::iota(perm.rbegin(), perm.rend(), 0);
  if (transpose.size() < 3 || IsValueNode<None>(transpose.input(2))) return perm;
  std::optional<Extents> given = IntsOf(*transpose.input(2));
  if (!given) return std::nullopt;
  for (int64_t &axis : *given) axis = static_cast<int64_t>(kernels::AxisIndex(axis, perm.size()));
  return given;
}

bool SwapsLastAxes(const AnfNode &node) {
  std::optional<Extents> perm = OpName(node) == "Transpose" ? PermOf(*node.as<CNode>()) : std::nullopt;
  if (!perm || perm->size() < 2) return false;
  std::swap(perm->back(), (*perm)[perm->size() - 2]);
  return std::ranges::is_sorted(*perm);
}

bool IsReshape(const AnfNode &node) { return KeepsOrder(OpName(node)); }

const AnfNodePtr &OtherOperand(const CNode &node, const AnfNode &operand) {
  return node.input(node.input(1).get() == &operand ? 2 : 1);
}

bool LiesAlong(const AnfNode &vector, const AnfNode &tensor, size_t from_end) {
  const DimSpan dims = DimsOf(vector);
  const DimSpan whole = DimsOf(tensor);
  if (DTypeOf(vector) != DTypeOf(tensor) || dims.size() < from_end || dims.size() > whole.size()) return false;
  for (size_t back = 1; back <= dims.size(); ++back) {
    if (dims[dims.size() - back] != (back == from_end ? whole[whole.size() - back] : 1)) return false;
  }
  return true;
}

}  // namespace mindspore::runtime

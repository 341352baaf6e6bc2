#include "compiler/gradients/emitter.h"

#include "compiler/passes/rewriter.h"
#include "ops/primitive_c.h"
#include "utils/tensor_construct_utils.h"

namespace mindspore::compiler {
namespace {

using abstract::AbstractSequence;

AnfNodePtr Scalar64(double number) {
  return NewValueNode(TensorConstructUtils::CreateTensor(kNumberTypeFloat64, {}, &number));
}

AnfNodePtrList Taking(const AnfNodePtr &tuple, size_t i) {
  return {NewValueNode(prim::kPrimTupleGetItem), tuple, NewValueNode(static_cast<int64_t>(i))};
}

}  // namespace

AbstractBasePtrList LeafTypes(const AbstractBasePtr &type) {
  const auto *items = type->as<AbstractSequence>();
  if (items == nullptr) return {type};
  AbstractBasePtrList leaves;
  for (const AbstractBasePtr &item : items->elements()) std::ranges::copy(LeafTypes(item), std::back_inserter(leaves));
  return leaves;
}

AnfNodePtrList Applying(std::string_view name, AnfNodePtrList operands, const AttrMap &attrs) {
  const auto primitive = std::make_shared<ops::PrimitiveC>(name);
  primitive->SetAttrs(attrs);
  operands.insert(operands.begin(), NewValueNode(primitive));
  return operands;
}

AnfNodePtrList AskedResults(const ops::BoundOp &op, const AnfNodePtr &all, const NodeBuilder::AddNode &add) {
  if (!op.gives_tuple()) return Taking(all, 0);
  AnfNodePtrList items;
  for (size_t i = 0; i < op.result_count(); ++i) items.push_back(add(Taking(all, i)));
  return Applying("MakeTuple", std::move(items));
}

CNodePtr Emitter::Keep(AnfNodePtrList inputs) {
  CNodePtr node = graph_->NewCNode(std::move(inputs));
  if (origin_ != nullptr) {
    node->set_fullname_with_scope(origin_->fullname_with_scope());
    node->set_debug_info(origin_->debug_info());
  }
  return node;
}

CNodePtr Emitter::Add(AnfNodePtrList inputs) {
  CNodePtr node = Keep(std::move(inputs));
  dispensable_.insert(node.get());
  return node;
}

CNodePtr Emitter::Op(std::string_view name, AnfNodePtrList operands, const AttrMap &attrs) {
  return Add(Applying(name, std::move(operands), attrs));
}

AnfNodePtr Emitter::Ints(const std::vector<int64_t> &values) {
  return NewValueNode(TensorConstructUtils::CreateTensor(kNumberTypeInt64, {std::ssize(values)}, values.data()));
}

AnfNodePtr Emitter::Item(const AnfNodePtr &tuple, size_t i) {
  if (IsPrimitiveCNode(tuple, prim::kPrimMakeTuple)) return tuple->as<CNode>()->input(i + 1);
  return Add(Taking(tuple, i));
}

AnfNodePtr Emitter::Slice(const AnfNodePtr &list, const AnfNodePtr &start, const AnfNodePtr &end) {
  return Op("onnx.Slice", {list, start, end});
}

AnfNodePtr Emitter::Filled(double number, const AnfNodePtr &like, const AbstractBasePtr &type) {
  const auto *tensor = type->as<abstract::AbstractTensor>();
  const AnfNodePtr element = tensor != nullptr && tensor->dtype() != kTypeUnknown
                               ? Op("Cast", {Scalar64(number), NewValueNode(TypeIdToType(tensor->dtype()))})
                               : Op("onnx.CastLike", {Scalar64(number), like});
  return Op("onnx.Expand", {element, Op("onnx.Shape", {like})});
}

AnfNodePtr Emitter::Empty(TypeId dtype, size_t rank) {
  return Op("onnx.Expand",
            {Op("Cast", {Scalar64(0), NewValueNode(TypeIdToType(dtype))}), Ints(std::vector<int64_t>(rank))});
}

AnfNodePtrList Emitter::Leaves(const AnfNodePtr &value, const AbstractBasePtr &type) {
  const auto *items = type->as<AbstractSequence>();
  if (items == nullptr) return {value};
  AnfNodePtrList leaves;
  for (size_t i = 0; i < items->size(); ++i) {
    std::ranges::copy(Leaves(Item(value, i), (*items)[i]), std::back_inserter(leaves));
  }
  return leaves;
}

AnfNodePtr Emitter::Assemble(std::span<const AnfNodePtr> &leaves, const AbstractBasePtr &type) {
  const auto *items = type->as<AbstractSequence>();
  if (items == nullptr) return std::exchange(leaves, leaves.subspan(1)).front();
  AnfNodePtrList parts;
  for (const AbstractBasePtr &item : items->elements()) parts.push_back(Assemble(leaves, item));
  return Op(items->isa<abstract::AbstractList>() ? "MakeList" : "MakeTuple", std::move(parts));
}

FuncGraphPtr Emitter::Finish(AnfNodePtrList outputs) {
  origin_ = nullptr;
  graph_->set_output(Op("MakeTuple", std::move(outputs)));
  AnfNodePtrList roots = {graph_->output()};
  std::ranges::copy_if(graph_->order_list(), std::back_inserter(roots),
                       [&](const CNodePtr &node) { return !dispensable_.contains(node.get()); });
  absl::flat_hash_set<const AnfNode *> unused = dispensable_;
  for (const AnfNodePtr &node : TopoSort(roots)) unused.erase(node.get());
  return Rewriter::Run(graph_, [&](Rewriter & /*rewriter*/, const CNode &node, AnfNodePtrList &inputs) {
    // Anything can stand for a node that nothing uses.
    return unused.contains(&node) ? inputs[0] : nullptr;
  });
}

ops::Ref NodeBuilder::RefTo(AnfNodePtr node, AbstractBasePtr type) {
  values_.emplace_back(std::move(node), std::move(type));
  return {values_.size() - 1};
}

ops::Ref NodeBuilder::Apply(const PrimitivePtr &primitive, std::span<const ops::Ref> operands) {
  primitive->set_written_name(origin_.written_name());
  AnfNodePtrList inputs = {NewValueNode(primitive)};
  for (const ops::Ref operand : operands) inputs.push_back(NodeOf(operand));
  return RefTo(add_(std::move(inputs)));
}

}  // namespace mindspore::compiler

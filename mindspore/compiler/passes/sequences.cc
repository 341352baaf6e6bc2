#include "compiler/passes/sequences.h"

#include <numeric>

#include "abstract/containers.h"
#include "compiler/check.h"
#include "compiler/gradients/emitter.h"
#include "compiler/passes/rewriter.h"
#include "ops/apply_gradient.h"
#include "utils/tensor_construct_utils.h"

namespace mindspore::compiler {
namespace {

using abstract::AbstractTensorSequence;

bool HoldsContainer(const AbstractBasePtr &type) {
  if (type == nullptr) return false;
  const auto *items = type->as<abstract::AbstractSequence>();
  return items != nullptr ? std::ranges::any_of(items->elements(), HoldsContainer)
                          : type->isa<abstract::AbstractContainer>();
}

bool IsGiven(const CNode &node, size_t input) { return input < node.size() && !IsValueNode<None>(node.input(input)); }

/// The position at `input` as it is written, if it is a constant.
std::optional<int64_t> KnownPosition(const CNode &node, size_t input) {
  const std::optional<ops::IntVector> known = ops::KnownInts(node.input(input)->abstract());
  return known && known->size() == 1 ? std::optional(known->front()) : std::nullopt;
}

/// Adds nodes in the place of one.
class Nodes {
 public:
  Nodes(Rewriter &rewriter, const CNode &like) : rewriter_(rewriter), like_(like) {}

  AnfNodePtr Op(std::string_view name, AnfNodePtrList operands, const AttrMap &attrs = {}) const {
    return rewriter_.Add(like_, Applying(name, std::move(operands), attrs));
  }
  static AnfNodePtr Ints(const std::vector<int64_t> &values) {
    return NewValueNode(TensorConstructUtils::CreateTensor(kNumberTypeInt64, {std::ssize(values)}, values.data()));
  }

 private:
  Rewriter &rewriter_;
  const CNode &like_;
};

/// A SplitToSequence, with its operands in the new graph.
struct Cut {
  AnfNodePtr whole;
  /// Null if there is none.
  AnfNodePtr split;
  bool lists_sizes;
  int64_t axis;
  bool drops_axis;

  AnfNodePtr Split(const Nodes &add) const {
    if (split == nullptr) return Nodes::Ints({1});
    return add.Op("Cast", {split, NewValueNode(TypeIdToType(kNumberTypeInt64))});
  }
  AnfNodePtr Total(const Nodes &add) const {
    return add.Op("onnx.Shape", {whole}, {{"start", MakeValue(axis)}, {"end", MakeValue(axis + 1)}});
  }
  AnfNodePtr Finished(const Nodes &add, const AnfNodePtr &part) const {
    return drops_axis ? add.Op("onnx.Squeeze", {part, Nodes::Ints({axis})}) : part;
  }

  AnfNodePtrList Parts(const Nodes &add, int64_t count) const {
    AnfNodePtr sizes = Split(add);
    if (!lists_sizes) {
      std::vector<int64_t> positions(count);
      std::iota(positions.begin(), positions.end(), 0);
      const AnfNodePtr rests = add.Op("Sub", {Total(add), add.Op("Mul", {Nodes::Ints(positions), sizes})});
      sizes = add.Op("Minimum", {rests, sizes});
    }
    const AnfNodePtr tuple = add.Op("onnx.Split", {whole, sizes},
                                    {{"axis", MakeValue(axis)}, {std::string(ops::kResultCount), MakeValue(count)}});
    AnfNodePtrList parts;
    parts.reserve(count);
    for (int64_t i = 0; i < count; ++i)
      parts.push_back(Finished(add, add.Op("TupleGetItem", {tuple, NewValueNode(i)})));
    return parts;
  }

  /// One of any number of parts that all have one size but for the last.
  AnfNodePtr Part(const Nodes &add, int64_t position) const {
    const AnfNodePtr chunk = Split(add);
    AnfNodePtr index = Nodes::Ints({position});
    if (position < 0) {
      const AnfNodePtr last = add.Op("onnx.Div", {add.Op("Sub", {Total(add), Nodes::Ints({1})}), chunk});
      index = add.Op("Add", {last, Nodes::Ints({position + 1})});
    }
    const AnfNodePtr start = add.Op("Mul", {index, chunk});
    return Finished(add, add.Op("onnx.Slice", {whole, start, add.Op("Add", {start, chunk}), Nodes::Ints({axis})}));
  }
};

class Bypass {
 public:
  AnfNodePtr Rewrite(Rewriter &rewriter, const CNode &node, const AnfNodePtrList &inputs) {
    const ops::OpDef *def = OpOf(node);
    if (def == nullptr || node.abstract() == nullptr) return nullptr;
    const Nodes add(rewriter, node);
    const std::string &op = def->name;
    if (const auto *sequence = node.abstract()->as<AbstractTensorSequence>()) {
      if (op == "onnx.SplitToSequence") {
        NoteCut(add, node, inputs, ops::BoundOp(*node.primitive(), *def), *sequence);
      } else if (sequence->items() != nullptr) {
        NoteItems(op, node, inputs);
      }
      return nullptr;
    }
    AnfNodePtr direct;
    if (op == "onnx.SequenceAt") direct = At(add, node);
    if (op == "onnx.SequenceLength") direct = Length(add, node);
    if (op == "onnx.ConcatFromSequence") direct = Joined(add, node, ops::BoundOp(*node.primitive(), *def));
    if (direct != nullptr) rewriter.Copy(node, inputs);
    return direct;
  }

 private:
  void NoteCut(const Nodes &add, const CNode &node, const AnfNodePtrList &inputs, const ops::BoundOp &op,
               const AbstractTensorSequence &type) {
    const abstract::AbstractTensor &whole = *TensorTypeOf(*node.input(1));
    const abstract::AbstractTensor *split = IsGiven(node, 2) ? TensorTypeOf(*node.input(2)) : nullptr;
    if (!whole.has_rank() || (split != nullptr && !split->has_rank())) return;
    const auto axis = op.Attr<int64_t>("axis");
    const Cut cut{.whole = inputs[1],
                  .split = split != nullptr ? inputs[2] : nullptr,
                  .lists_sizes = split != nullptr && !split->dims().empty(),
                  .axis = axis < 0 ? axis + std::ssize(whole.dims()) : axis,
                  .drops_axis = split == nullptr && !op.Attr<bool>("keepdims")};
    cuts_.emplace(&node, cut);
    if (type.items() != nullptr && type.length() != 0) items_[&node] = cut.Parts(add, type.length().value());
  }

  void NoteItems(std::string_view op, const CNode &node, const AnfNodePtrList &inputs) {
    if (op == "onnx.SequenceEmpty" || op == "onnx.SequenceConstruct") {
      return items_[&node].assign(inputs.begin() + 1, inputs.end());
    }
    const bool inserts = op == "onnx.SequenceInsert";
    const bool erases = op == "onnx.SequenceErase";
    if ((!inserts && !erases && op != "Identity") || ItemsOf(node) == nullptr) return;
    AnfNodePtrList items = *ItemsOf(node);
    const size_t given = inserts ? 3 : 2;
    const std::optional<int64_t> position =
      IsGiven(node, given) ? KnownPosition(node, given) : std::ssize(items) - static_cast<int64_t>(erases);
    if (!position) return;
    const auto at = (*position < 0 ? items.end() : items.begin()) + *position;
    if (inserts) items.insert(at, inputs[2]);
    if (erases) items.erase(at);
    items_[&node] = std::move(items);
  }

  /// Those of the node's first operand, or null.
  const AnfNodePtrList *ItemsOf(const CNode &user) const {
    const auto found = items_.find(user.input(1).get());
    return found != items_.end() ? &found->second : nullptr;
  }
  const Cut *CutOf(const CNode &user) const {
    const auto found = cuts_.find(user.input(1).get());
    return found != cuts_.end() ? &found->second : nullptr;
  }

  AnfNodePtr At(const Nodes &add, const CNode &node) const {
    const std::optional<int64_t> position = KnownPosition(node, 2);
    if (!position) return nullptr;
    if (const AnfNodePtrList *items = ItemsOf(node))
      return *((*position < 0 ? items->end() : items->begin()) + *position);
    const Cut *cut = CutOf(node);
    return cut != nullptr && !cut->lists_sizes ? cut->Part(add, *position) : nullptr;
  }

  AnfNodePtr Length(const Nodes &add, const CNode &node) const {
    AnfNodePtr length;
    if (const AnfNodePtrList *items = ItemsOf(node)) {
      length = Nodes::Ints({std::ssize(*items)});
    } else if (const Cut *cut = CutOf(node); cut != nullptr && !cut->lists_sizes) {
      const AnfNodePtr chunk = cut->Split(add);
      length = add.Op("onnx.Div", {add.Op("Add", {cut->Total(add), add.Op("Sub", {chunk, Nodes::Ints({1})})}), chunk});
    }
    return length != nullptr ? add.Op("onnx.Squeeze", {length, Nodes::Ints({0})}) : nullptr;
  }

  AnfNodePtr Joined(const Nodes &add, const CNode &node, const ops::BoundOp &op) const {
    const auto axis = op.Attr<int64_t>("axis");
    const bool stacks = op.Attr<bool>("new_axis");
    if (const AnfNodePtrList *items = ItemsOf(node)) {
      return add.Op(stacks ? "Pack" : "Concat", *items, {{"axis", MakeValue(axis)}});
    }
    const Cut *cut = CutOf(node);
    if (cut == nullptr || cut->drops_axis != stacks) return nullptr;
    const bool undoes = cut->axis == (axis < 0 ? axis + std::ssize(TensorTypeOf(node)->dims()) : axis);
    return undoes ? cut->whole : nullptr;
  }

  /// By the nodes of the old graph.
  absl::flat_hash_map<const AnfNode *, AnfNodePtrList> items_;
  absl::flat_hash_map<const AnfNode *, Cut> cuts_;
};

}  // namespace

AnfNodePtr FindLiveContainer(const FuncGraph &graph) {
  for (const AnfNodePtr &node : TopoSort(AnfNodePtrList{graph.output()})) {
    if (HoldsContainer(node->abstract())) return node;
    const auto inner = node->is_value_node() ? GetValueNode<FuncGraphPtr>(node) : nullptr;
    if (AnfNodePtr found = inner != nullptr ? FindLiveContainer(*inner) : nullptr) return found;
  }
  return nullptr;
}

void BypassSequences(FuncGraphPtr &graph, Report &report) {
  if (FindLiveContainer(*graph) == nullptr) return;
  Bypass bypass;
  graph = Rewriter::Run(graph, [&](Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) {
    return bypass.Rewrite(rewriter, node, inputs);
  });
  report = CheckGraph(graph, report.context);
  report.ThrowIfFaulty();
}

}  // namespace mindspore::compiler

// Each value of a half keeps a node of its dtype, which rounds a float32 node. Users that can take the latter do so,
// and a rounding that is left without users is dead code.

#include "compiler/gradients/emitter.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "compiler/size_sources.h"
#include "kernels/registry.h"
#include "kernels/scalar_types.h"

namespace mindspore::compiler {
namespace {

/// Unknown unless `type` is a tensor of a half.
TypeId HalfOf(const AbstractBasePtr &type) {
  const auto *tensor = type != nullptr ? type->as<abstract::AbstractTensor>() : nullptr;
  return tensor != nullptr && kernels::kHalfTypes.contains(tensor->dtype()) ? tensor->dtype() : kTypeUnknown;
}

bool IsHalf(const AnfNodePtr &node) { return HalfOf(node->abstract()) != kTypeUnknown; }

class Widener {
 public:
  explicit Widener(std::string_view device) : device_(device) {}

  AnfNodePtr Rewrite(Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) {
    const ops::OpDef *def = OpOf(node);
    if (def == nullptr) return nullptr;
    if (node.IsApply(prim::kPrimTupleGetItem)) return ItemOfWrittenTuple(node, inputs);
    if (def->name == "Cast" || def->name == "onnx.CastLike") {
      if (!wide_.contains(inputs[1].get())) return nullptr;
      if (HalfOf(node.abstract()) == HalfOf(node.input(1)->abstract())) return inputs[1];
      if (kFloatTypes.contains(TensorTypeOf(node)->dtype())) inputs[1] = wide_.at(inputs[1].get());
      return nullptr;
    }
    if (!Widens(*def, node, inputs)) return nullptr;

    const auto cast = [&](const AnfNodePtr &value, TypeId dtype) {
      return rewriter.Add(node, Applying("Cast", {value, NewValueNode(TypeIdToType(dtype))}));
    };
    for (size_t i = 1; i < inputs.size(); ++i) {
      if (!IsHalf(node.input(i))) continue;
      const auto found = wide_.find(inputs[i].get());
      inputs[i] = found != wide_.end() ? found->second : cast(inputs[i], kNumberTypeFloat32);
    }
    const auto rounded = [&](const AnfNodePtr &value, const AbstractBasePtr &type) -> AnfNodePtr {
      if (HalfOf(type) == kTypeUnknown) return value;
      // An attribute may have kept the result a half.
      const AnfNodePtr wide = cast(value, kNumberTypeFloat32);
      CNodePtr half = cast(wide, HalfOf(type));
      wide_[half.get()] = wide;
      return half;
    };
    const AnfNodePtr result = rewriter.Add(node, inputs);
    const auto *types = node.abstract()->as<abstract::AbstractTuple>();
    if (types == nullptr) return rounded(result, node.abstract());
    AnfNodePtrList items = {NewValueNode(prim::kPrimMakeTuple)};
    for (int64_t i = 0; i < std::ssize(types->elements()); ++i) {
      items.push_back(
        rounded(rewriter.Add(node, {NewValueNode(prim::kPrimTupleGetItem), result, NewValueNode(i)}), (*types)[i]));
    }
    return rewriter.Add(node, std::move(items));
  }

 private:
  bool Widens(const ops::OpDef &def, const CNode &node, const AnfNodePtrList &inputs) const {
    const auto half = std::ranges::find_if(node.inputs(), IsHalf);
    // These two mean something else for another dtype.
    if (half == node.inputs().end() || def.impure || def.name == "onnx.BitCast" || def.name == "onnx.QuantizeLinear")
      return false;
    // A test, such as for an overflow, is of the value as a half.
    if (def.results[0].kind == ops::Port::Kind::kAny || def.results[0].dtypes == TypeSet{kNumberTypeBool}) return false;
    for (size_t i = 1; i < node.size(); ++i) {
      const ops::Port &port = def.operands[std::min(i, def.operands.size()) - 1];
      if (IsHalf(node.input(i)) && !port.dtypes.contains(kNumberTypeFloat32)) return false;
      // A cache would be converted whole, there and back, for each token.
      if (def.name == "Concat" && node.input(i)->isa<Parameter>() && !IsStored(*node.input(i))) return false;
    }
    if (kernels::FindKernel(def.name, device_, HalfOf((*half)->abstract())) == nullptr) return true;
    // What can work on halves does so, unless that would round an operand. A user's own op is of no kind.
    return (def.kind != ops::OpKind::kOther || def.name == "onnx.Resize") &&
           std::ranges::any_of(inputs, [this](const AnfNodePtr &input) { return wide_.contains(input.get()); });
  }

  std::string_view device_;
  /// The float32 value that each rounding rounds.
  absl::flat_hash_map<const AnfNode *, AnfNodePtr> wide_;
};

}  // namespace

FuncGraphPtr WidenHalves(const FuncGraphPtr &graph, std::string_view device) {
  Widener widener(device);
  return Rewriter::Run(graph, std::bind_front(&Widener::Rewrite, &widener));
}

}  // namespace mindspore::compiler

#include "compiler/check.h"
#include "compiler/findings.h"
#include "compiler/gradients/emitter.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "kernels/registry.h"
#include "kernels/scalar_types.h"
#include "ops/expansion.h"
#include "ops/registry.h"

namespace mindspore::compiler {
namespace {

using Inputs = std::vector<ops::Expansion::Input>;

/// Finds out whether an expansion is better written in halves than in float32: if only one of its ops computes, or if
/// it is a product or attention, which would be several times slower. Not with a norm inside, nor for a product that is
/// scaled, whose sums may be too large before that.
class HalvesProbe final : public ops::Builder {
 public:
  HalvesProbe(const CNode &node, const ops::BoundOp &op, Inputs operands) : node_(node) {
    for (size_t i = 0; i < operands.size(); ++i) operands[i].value = {i + 1};
    ops::Expansion expansion(op, std::move(operands), *this);
    op.def().expand(expansion);
  }

  bool KeepsHalves() const {
    using enum ops::Flops::Formula;
    const ops::Flops::Formula work = OpOf(node_)->flops.formula;
    const bool is_heavy = (work == kMatrixProduct && !scales_) || work == kAttention || work == kProjectedAttention;
    return computations_ <= 1 || (is_heavy && !has_norm_);
  }

  AbstractBasePtr TypeOf(ops::Ref operand) const override { return node_.input(operand.id)->abstract(); }
  ops::Ref Constant(const ValuePtr & /*value*/) override { return {}; }
  ops::Ref Apply(const PrimitivePtr &primitive, std::span<const ops::Ref> /*operands*/) override {
    has_norm_ |= primitive->name() == "ReduceMean";
    scales_ |= primitive->name() == "Mul";
    computations_ += ops::FindOp(primitive->name())->flops.is_free() ? 0 : 1;
    return {};
  }

 private:
  const CNode &node_;
  bool has_norm_ = false;
  bool scales_ = false;
  size_t computations_ = 0;
};

bool IsHalfInput(const ops::Expansion::Input &input) { return kernels::kHalfTypes.contains(input.dtype); }

/// Gives the results the dtypes that those of `node` have.
void RoundResults(const CNode &node, ops::Expansion &expansion, std::vector<ops::Ref> &results) {
  const AbstractBasePtrList types = LeafTypes(node.abstract());
  for (size_t i = 0; i < types.size(); ++i) {
    const TypeId dtype = types[i]->as<abstract::AbstractTensor>()->dtype();
    if (kernels::kHalfTypes.contains(dtype)) results[i] = expansion.Cast(results[i], dtype);
  }
}

/// Null where the op is better expanded when it runs: for operands of unknown rank, for sizes that come from data,
/// which only the op's own rule checks, and on the host for halves, which are converted around the whole expansion.
AnfNodePtr Expanded(Rewriter &rewriter, const CNode &node, const AnfNodePtrList &inputs, std::string_view device,
                    bool with_halves, bool &has_more) {
  const ops::OpDef *def = OpOf(node);
  if (def == nullptr || def->expand == nullptr || node.attrs().contains(kMadeFreshSymbol)) return nullptr;
  NodeBuilder builder(*node.primitive(), [&](AnfNodePtrList added) {
    CNodePtr part = rewriter.Add(node, std::move(added));
    const ops::OpDef *op = OpOf(*part);
    has_more = has_more || (op != nullptr && op->expand != nullptr &&
                            kernels::FindKernel(op->name, device, kNumberTypeFloat32) == nullptr);
    return part;
  });
  Inputs operands(node.size() - 1);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (IsValueNode<None>(inputs[i + 1])) continue;
    const abstract::AbstractTensor *type = TensorTypeOf(*node.input(i + 1));
    if (type == nullptr || !type->has_rank() || type->dtype() == kTypeUnknown) return nullptr;
    operands[i] = {builder.RefTo(inputs[i + 1], node.input(i + 1)->abstract()), type->dtype(), type->dims().size()};
  }
  const bool has_halves = std::ranges::any_of(operands, IsHalfInput);
  if (has_halves && !with_halves) return nullptr;
  if (kernels::FindKernel(def->name, device, operands[0].dtype) != nullptr) return nullptr;
  if (IsHalfInput(operands[0]) && kernels::FindKernel(def->name, device, kNumberTypeFloat32) != nullptr) return nullptr;

  const ops::BoundOp op(*node.primitive(), *def);
  // The dtype of the scale decides how the quotient is rounded.
  const bool widens =
    has_halves && def->name != "onnx.QuantizeLinear" && !HalvesProbe(node, op, operands).KeepsHalves();
  for (size_t i = 0; widens && i < operands.size(); ++i) {
    if (!IsHalfInput(operands[i])) continue;
    const AnfNodePtr wide =
      rewriter.Add(node, Applying("Cast", {inputs[i + 1], NewValueNode(TypeIdToType(kNumberTypeFloat32))}));
    const auto type =
      std::make_shared<abstract::AbstractTensor>(kNumberTypeFloat32, *TensorTypeOf(*node.input(i + 1))->shape());
    operands[i] = {builder.RefTo(wide, type), kNumberTypeFloat32, operands[i].rank};
  }
  ops::Expansion expansion(op, std::move(operands), builder);
  std::vector<ops::Ref> results = def->expand(expansion);
  if (widens) RoundResults(node, expansion, results);
  if (!op.gives_tuple()) return builder.NodeOf(results[0]);
  return builder.NodeOf(builder.Apply(prim::kPrimMakeTuple->Clone(), std::span(results).first(op.result_count())));
}

}  // namespace

FuncGraphPtr ExpandComposites(const FuncGraphPtr &graph, std::string_view device, const NodeTest &keeps, bool *has_more,
                              bool with_halves) {
  bool more = false;
  FuncGraphPtr expanded = Rewriter::Run(graph, [&](Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) {
    try {
      return keeps != nullptr && keeps(node) ? nullptr : Expanded(rewriter, node, inputs, device, with_halves, more);
    } catch (const Error &) {
      RethrowWithin(NodeTitle(node.primitive()->written_name(), node.Where()));
    }
  });
  if (has_more != nullptr) *has_more = more;
  return expanded;
}

}  // namespace mindspore::compiler

#include "compiler/needed_ops.h"

#include "compiler/lower.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "kernels/registry.h"
#include "ops/expansion.h"

namespace mindspore::compiler {
namespace {

class Collector final : public ops::Builder {
 public:
  std::set<std::string> Take() && { return std::move(names_); }

  void AddNodes(const FuncGraph &graph, bool with_expansions) {
    for (const CNodePtr &node : graph.order_list()) {
      for (const AnfNodePtr &input : node->inputs()) {
        if (const auto inner = GetValueNode<FuncGraphPtr>(input)) AddNodes(*inner, with_expansions);
      }
      const ops::OpDef *def = OpOf(*node);
      if (def == nullptr || def->results[0].kind == ops::Port::Kind::kAny) continue;
      names_.insert(def->name);
      if (with_expansions && def->expand != nullptr) AddExpansion(*node, *def);
    }
  }

  AbstractBasePtr TypeOf(ops::Ref operand) const override { return expanding_->input(operand.id)->abstract(); }
  ops::Ref Constant(const ValuePtr & /*value*/) override { return {}; }
  ops::Ref Apply(const PrimitivePtr &primitive, std::span<const ops::Ref> /*operands*/) override {
    names_.insert(primitive->name());
    return {};
  }

 private:
  /// For a composite that is expanded only when it runs, which is in float32 for halves.
  void AddExpansion(const CNode &node, const ops::OpDef &def) {
    expanding_ = &node;
    std::vector<ops::Expansion::Input> inputs;
    for (const AnfNodePtr &operand : std::span(node.inputs()).subspan(1)) {
      const abstract::AbstractTensor *type = TensorTypeOf(*operand);
      if (type != nullptr && !type->has_rank()) {
        throw ValueError("the kernels that " + def.name + " needs depend on a rank that is not known");
      }
      ops::Expansion::Input &input = inputs.emplace_back();
      if (type == nullptr) continue;
      const bool is_half = type->dtype() == kNumberTypeFloat16 || type->dtype() == kNumberTypeBFloat16;
      input = {
        .value = {inputs.size()}, .dtype = is_half ? kNumberTypeFloat32 : type->dtype(), .rank = type->dims().size()};
    }
    const ops::BoundOp op(*node.primitive(), def);
    ops::Expansion expansion(op, std::move(inputs), *this);
    def.expand(expansion);
  }

  const CNode *expanding_ = nullptr;
  // Results that have no storage of their own are copied with Identity.
  std::set<std::string> names_ = {"Identity", "Load"};
};

}  // namespace

std::set<std::string> NeededOps(const FuncGraphPtr &graph) {
  Collector collector;
  // A device may have a kernel for a composite, and falls back on the expansion where that does not serve.
  collector.AddNodes(*InlineCalls(graph), false);
  collector.AddNodes(*Lower(graph, kernels::kPortable, false).graph, true);
  return std::move(collector).Take();
}

}  // namespace mindspore::compiler

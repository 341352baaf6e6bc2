#include "kernels/scalar_types.h"
#include "runtime/fusion/passes.h"
#include "runtime/fusion/pattern.h"

namespace mindspore::runtime {
namespace {

enum : uint8_t { kInput, kEpsilon };

bool AveragesLastAxis(const CNode &node) {
  const size_t rank = DimsOf(*node.input(1)).size();
  const std::optional<kernels::Extents> axes = node.size() > 2 ? IntsOf(*node.input(2)) : std::nullopt;
  return axes && axes->size() == 1 && kernels::AxisIndex(axes->front(), rank) + 1 == rank &&
         DimsOf(node).size() == rank;
}

Pattern Mean(Pattern of) { return Apply("ReduceMean", {std::move(of)}, AveragesLastAxis); }

Pattern OverRootMeanSquare(const Pattern &x) {
  const Pattern square = Sum(Mean(Times(1, {x, x})), Capture(kEpsilon));
  return Either({Times(1, {x, Over(Apply("Sqrt", {square}))}), Times(1, {x, Apply("Pow", {square, Number(-0.5)})})});
}

/// Takes in the only user of the last member if that is `op` with a vector over the last axis, and gives the vector.
AnfNodePtr TakeVector(const GraphView &graph, std::string_view op, CNodePtr &last, CNodes &members) {
  const CNodePtr user = graph.OnlyUser(*last);
  if (user == nullptr || OpName(*user) != op || !LiesAlong(*OtherOperand(*user, *last), *last, 1)) {
    return NewValueNode(kNone);
  }
  AnfNodePtr vector = OtherOperand(*user, *last);
  last = members.emplace_back(user);
  return vector;
}

/// The half that `value` widens and that `last` is rounded to next, as models do around a norm; or null.
AnfNodePtr HalfAround(const GraphView &graph, const AnfNode &value, const CNode &last) {
  const CNodePtr user = graph.OnlyUser(last);
  if (OpName(value) != "Cast" || user == nullptr || OpName(*user) != "Cast") return nullptr;
  const AnfNodePtr &source = value.as<CNode>()->input(1);
  return kernels::kHalfTypes.contains(DTypeOf(*source)) && DTypeOf(*source) == DTypeOf(*user) ? source : nullptr;
}

}  // namespace

void RecogniseNorms(GraphView &graph) {
  const Pattern x = Capture(kInput);
  const std::array forms = {std::pair(OverRootMeanSquare(Apply("Sub", {x, Mean(x)})), true),
                            std::pair(OverRootMeanSquare(x), false)};
  for (const CNodePtr &node : graph.nodes()) {
    if (OpName(*node) != "Mul" && OpName(*node) != "onnx.Div") continue;
    for (const auto &[form, centres] : forms) {
      std::optional<Match> match = Find(graph, form, node);
      const std::optional<float> epsilon = match ? NumberOf(*match->captures[kEpsilon]) : std::nullopt;
      if (!match || !epsilon) continue;
      const fused::Norm norm{*epsilon, centres};
      CNodePtr last = node;
      AnfNodePtr input = match->captures[kInput];
      if (AnfNodePtr half = HalfAround(graph, *input, *last); half && graph.device().Supports({DTypeOf(*half), norm})) {
        input = std::move(half);
        last = match->members.emplace_back(graph.OnlyUser(*last));
      }
      const AnfNodePtr scale = TakeVector(graph, "Mul", last, match->members);
      const AnfNodePtr bias = TakeVector(graph, "Add", last, match->members);
      graph.Fuse(last, match->members, centres ? "LayerNorm" : "RMSNorm", {DTypeOf(*last), norm}, {input, scale, bias});
    }
  }
}

}  // namespace mindspore::runtime

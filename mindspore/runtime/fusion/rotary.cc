#include "runtime/fusion/passes.h"
#include "runtime/fusion/pattern.h"

namespace mindspore::runtime {
namespace {

enum : uint8_t { kRotated, kCosine, kSine, kFirst, kSecond };

bool IsLastAxis(int64_t axis, const AnfNode &of) {
  return kernels::AxisIndex(axis, DimsOf(of).size()) + 1 == DimsOf(of).size();
}

bool JoinsTwoAlongLastAxis(const CNode &node) {
  return node.size() == 3 && IsLastAxis(kernels::Bind(*node.primitive())->Attr<int64_t>("axis"), node);
}

/// The tensor of which `part` is half number `half` along the last axis, or null.
AnfNodePtr WholeOf(const AnfNode &part, int64_t half) {
  const CNode *cut = compiler::ProducerOf(part);
  if (cut == nullptr || (OpName(*cut) != "onnx.Slice" && OpName(*cut) != "onnx.Split")) return nullptr;
  const AnfNodePtr &whole = cut->input(1);
  DimVector doubled(DimsOf(part).begin(), DimsOf(part).end());
  if (doubled.empty() || !doubled.back().is_static() || !TensorTypeOf(*whole)->is_exact()) return nullptr;
  const int64_t length = doubled.back().value();
  doubled.back() = 2 * doubled.back();
  if (!std::ranges::equal(doubled, DimsOf(*whole))) return nullptr;

  const auto holds = [](const CNode &node, size_t input, int64_t value) {
    return IntsOf(*node.input(input)) == kernels::Extents{value};
  };
  if (OpName(*cut) == "onnx.Split") {
    return cut->abstract()->as<abstract::AbstractSequence>()->size() == 2 && holds(*part.as<CNode>(), 2, half)
             ? whole
             : nullptr;
  }
  const bool forwards = cut->size() < 6 || IsValueNode<None>(cut->input(5)) || holds(*cut, 5, 1);
  return forwards && (holds(*cut, 2, half * length) || holds(*cut, 2, (half - 2) * length)) ? whole : nullptr;
}

/// Whether `table` has the last axis of `x`, and broadcasts to it.
bool IsTableFor(const AnfNode &table, const AnfNode &x) {
  return DTypeOf(table) == DTypeOf(x) && !DimsOf(table).empty() && DimsOf(table).back() == DimsOf(x).back();
}

}  // namespace

void RecogniseRotary(GraphView &graph) {
  const Pattern turned = Apply("Concat", {Apply("Neg", {Capture(kSecond)}), Capture(kFirst)}, JoinsTwoAlongLastAxis);
  const Pattern as_written =
    Sum(Apply("Mul", {Capture(kRotated), Capture(kCosine)}), Apply("Mul", {turned, Capture(kSine)}));
  const Pattern commuted =
    Sum(Apply("Mul", {Capture(kCosine), Capture(kRotated)}), Apply("Mul", {turned, Capture(kSine)}));
  for (const CNodePtr &node : graph.nodes()) {
    if (OpName(*node) != "Add") continue;
    // If the table has the input's shape, only the halves tell which is which.
    for (const Pattern *form : {&as_written, &commuted}) {
      const std::optional<Match> match = Find(graph, *form, node);
      if (!match) continue;
      const auto &[x, cosine, sine, first, second, unused] = match->captures;
      if (WholeOf(*first, 0) != x || WholeOf(*second, 1) != x || !IsTableFor(*cosine, *x) || !IsTableFor(*sine, *x))
        continue;
      graph.Fuse(node, match->members, "Rotary", {DTypeOf(*node), fused::Rotary()}, {x, cosine, sine});
    }
  }
}

}  // namespace mindspore::runtime

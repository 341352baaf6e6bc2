// Says with numbers what the operands of Reshape, Expand and Slice say with formulas.

#include "formats/onnx/simplify/passes.h"

namespace mindspore::onnx::simplify {
namespace {

using symbolic::Ge;

bool IsPositiveNumber(Dim size) { return size.is_static() && size.value() > 0; }

DimVector PlainestBounds(const Editor &editor, const Node &slice, const DimVector &dims, DimVector bounds) {
  const std::optional<Ints> axes = slice.Has(3) ? editor.Integers(slice.inputs[3]) : std::nullopt;
  const std::optional<Ints> steps = slice.Has(4) ? editor.Integers(slice.inputs[4]) : Ints(bounds.size(), 1);
  if (!axes || !steps || axes->size() != bounds.size() || steps->size() != bounds.size()) return bounds;
  for (size_t i = 0; i < bounds.size(); ++i) {
    const int64_t axis = (*axes)[i] + ((*axes)[i] < 0 ? std::ssize(dims) : 0);
    if (bounds[i].is_static() || (*steps)[i] <= 0 || axis < 0 || axis >= std::ssize(dims)) continue;
    const Dim from_end = bounds[i] - dims[axis];
    if (editor.Proves(Ge(from_end, 0))) {
      bounds[i] = std::numeric_limits<int64_t>::max();
    } else if (from_end.is_static() && editor.Proves(Ge(bounds[i], 0))) {
      bounds[i] = from_end;
    }
  }
  return bounds;
}

void FixTarget(Editor &editor, Node &node) {
  const DimVector *from = editor.Dims(node.inputs[0]);
  const DimVector *to = editor.Dims(node.outputs[0]);
  if (from == nullptr || to == nullptr) return;
  std::optional<size_t> derived;
  // Only with `allowzero` does ONNX Runtime take a -1 beside a 0.
  if (const DimVector *given = node.Int("allowzero", 0) == 0 ? editor.Elements(node.inputs[1]) : nullptr) {
    const auto *found = std::ranges::find(*given, Dim(-1));
    if (found != given->end()) derived = found - given->begin();
  }
  if (const std::optional<Ints> target = ConstantTarget(editor, *from, *to, derived)) {
    editor.Rewrite(node, "Reshape", {node.inputs[0], editor.AddInts(*target)});
  }
}

}  // namespace

std::optional<Ints> ConstantTarget(const Editor &editor, const DimVector &from, const DimVector &to,
                                   std::optional<size_t> derived) {
  Ints target(to.size());
  std::optional<size_t> open;
  for (size_t i = 0; i < to.size(); ++i) {
    if (IsPositiveNumber(to[i])) {
      target[i] = to[i].value();
    } else if (i >= from.size() || !editor.Same(to[i], from[i])) {
      if (open) return std::nullopt;
      open = i;
    }
  }
  // A -1 that was written stays if it can, with what it requires of the other sizes.
  if (!open) open = derived;
  if (!open) return target;
  for (size_t i = 0; i < to.size() && open != derived; ++i) {
    if (i != open && !editor.Proves(Ge(to[i], 1))) return std::nullopt;
  }
  target[*open] = -1;
  return target;
}

DimVector PlainestOperand(const Editor &editor, const Node &node, size_t input, DimVector elements) {
  if (input == 0 || !node.IsAny({"Reshape", "Expand", "Slice"})) return elements;
  const DimVector *from = editor.Dims(node.inputs[0]);
  const DimVector *to = editor.Dims(node.outputs[0]);
  if (from == nullptr || to == nullptr) return elements;
  if (node.Is("Slice")) return input <= 2 ? PlainestBounds(editor, node, *from, std::move(elements)) : elements;
  if (elements.size() > to->size()) return elements;
  for (size_t i = 0; i < elements.size(); ++i) {
    if (elements[i].is_static()) continue;
    const size_t from_last = elements.size() - i;
    const Dim size = (*to)[to->size() - from_last];
    if (IsPositiveNumber(size)) {
      elements[i] = size;
    } else if (node.Is("Expand")) {
      if (from_last <= from->size() && editor.Same(size, (*from)[from->size() - from_last])) elements[i] = 1;
    } else if (node.Int("allowzero", 0) == 0 && i < from->size() && editor.Same(size, (*from)[i])) {
      elements[i] = 0;
    }
  }
  return elements;
}

void FixOperands(Editor &editor) {
  for (Node &node : editor.graph().nodes) {
    if (node.Is("Reshape") && node.Has(1) && editor.Constant(node.inputs[1]) == nullptr) FixTarget(editor, node);
    for (size_t i = 1; i < node.inputs.size() && node.IsAny({"Expand", "Slice"}); ++i) {
      const DimVector *elements = editor.Elements(node.inputs[i]);
      if (elements == nullptr || AsIntegers(*elements) || editor.DType(node.inputs[i]) != kNumberTypeInt64) continue;
      if (const std::optional<Ints> numbers = AsIntegers(PlainestOperand(editor, node, i, *elements))) {
        Names inputs = node.inputs;
        inputs[i] = editor.AddInts(*numbers);
        editor.Rewrite(node, node.op, std::move(inputs));
      }
    }
  }
}

}  // namespace mindspore::onnx::simplify

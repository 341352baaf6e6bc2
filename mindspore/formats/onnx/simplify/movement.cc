// Nodes that change nothing, and chains of nodes that only move elements.

#include <cmath>
#include <numeric>

#include "formats/onnx/simplify/passes.h"

namespace mindspore::onnx::simplify {
namespace {

constexpr int64_t kFirstOpsetWithTargetInput = 5;
constexpr int64_t kFirstOpsetWithoutTestMode = 7;
constexpr int64_t kFirstOpsetWithAxesInput = 13;

const std::initializer_list<std::string_view> kReshapes = {"Reshape", "Flatten", "Squeeze", "Unsqueeze"};

bool AllAre(const std::optional<Ints> &values, int64_t wanted) {
  return values && std::ranges::count(*values, wanted) == std::ssize(*values);
}

std::optional<Ints> Permutation(const Editor &editor, const Node &transpose) {
  const DimVector *dims = editor.Dims(transpose.inputs[0]);
  if (dims == nullptr) return std::nullopt;
  Ints order(dims->size());
  std::iota(order.rbegin(), order.rend(), 0);
  const std::optional<AttributeView> given = transpose.Find("perm");
  if (!given) return order;
  return std::ranges::is_permutation(given->integers, order) ? std::optional(given->integers) : std::nullopt;
}

bool KeepsType(const Editor &editor, const std::string &input, const std::string &output) {
  const DimVector *from = editor.Dims(input);
  const DimVector *to = editor.Dims(output);
  return from != nullptr && to != nullptr && editor.DType(input) == editor.DType(output) && editor.Same(*from, *to);
}

/// Whether the node's result is this input, provided that the two have the same type.
bool PassesOn(const Editor &editor, const Node &node, size_t input) {
  if (node.IsAny({"Mul", "Div", "Add", "Sub"}) && node.inputs.size() == 2) {
    const std::optional<double> other = editor.Scalar(node.inputs[1 - input]);
    if (!other || (input == 1 && node.IsAny({"Div", "Sub"}))) return false;
    if (node.IsAny({"Mul", "Div"})) return *other == 1;
    // The sum of -0.0 and 0.0 is 0.0.
    return *other == 0 &&
           (kIntegerTypes.contains(editor.DType(node.inputs[0])) || std::signbit(*other) == node.Is("Add"));
  }
  if (input != 0) return false;
  if (node.IsAny(kReshapes) || node.Is("Expand")) return true;
  if (node.IsAny({"Concat", "Split", "Sum", "Min", "Max"})) return node.Is("Split") || node.inputs.size() == 1;
  if (node.Is("Tile")) return node.inputs.size() == 2;
  if (node.Is("Slice")) return !node.Has(4) || AllAre(editor.Integers(node.inputs[4]), 1);
  if (node.Is("Pad")) return AllAre(editor.ListOf(node, "pads", 1), 0);
  const std::optional<Ints> order = node.Is("Transpose") ? Permutation(editor, node) : std::nullopt;
  return order && std::ranges::is_sorted(*order);
}

/// Narrow floats are left out, since runtimes may keep more of their digits than the type has.
bool HoldsEvery(TypeId wide, TypeId narrow) {
  const bool is_float = wide == kNumberTypeFloat32 || wide == kNumberTypeFloat64;
  if (!is_float && !kIntegerTypes.contains(wide)) return false;
  if (narrow == kNumberTypeBool) return DTypeBits(wide) >= 8;
  if (narrow == kNumberTypeFloat32) return wide == kNumberTypeFloat64;
  if (!kIntegerTypes.contains(narrow) || DTypeBits(narrow) < 8) return false;
  return DTypeBits(wide) > DTypeBits(narrow) &&
         (is_float || kSignedTypes.contains(wide) || !kSignedTypes.contains(narrow));
}

/// A cast may start from before one that loses nothing.
void SkipWidening(Editor &editor, Node &cast) {
  const Node *first = editor.Producer(cast.inputs[0], {"Cast"});
  if (first == nullptr) return;
  const TypeId from = editor.DType(first->inputs[0]);
  const TypeId through = editor.DType(cast.inputs[0]);
  const TypeId to = editor.DType(cast.outputs[0]);
  // Integers wrap around where floats do not.
  const bool is_alike =
    to == from || to == kNumberTypeBool || to == kNumberTypeFloat32 || to == kNumberTypeFloat64 ||
    (kIntegerTypes.contains(to) && DTypeBits(to) >= 8 && (from == kNumberTypeBool || kIntegerTypes.contains(through)));
  if (is_alike && HoldsEvery(through, from) && (to == from || editor.Uses(cast.inputs[0]) == 1)) {
    editor.Rewrite(cast, "Cast", {first->inputs[0]}, cast.attributes);
  }
}

void DropIfNoOp(Editor &editor, Node &node) {
  if (!node.is_standard || !node.Has(0) || node.outputs.empty()) return;
  if (node.Is("Dropout") && editor.opset() >= kFirstOpsetWithoutTestMode) {
    const bool trains = node.Has(2) && editor.Scalar(node.inputs[2]) != 0.0;
    if (!trains && (node.outputs.size() == 1 || editor.Uses(node.outputs[1]) == 0))
      editor.Forward(node, node.inputs[0]);
    return;
  }
  if (node.outputs.size() != 1) return;
  if (node.Is("Cast")) SkipWidening(editor, node);
  if (node.IsAny({"Cast", "CastLike"})) {
    // To a narrow float, a cast also rounds what a runtime has kept in float32, or saturates.
    const TypeId dtype = editor.DType(node.inputs[0]);
    const bool is_plain = dtype != kTypeUnknown && (!kFloatTypes.contains(dtype) || DTypeBits(dtype) >= 32) &&
                          (DTypeBits(dtype) > 8 || kIntegerTypes.contains(dtype) || dtype == kNumberTypeBool);
    if (is_plain && dtype == editor.DType(node.outputs[0])) editor.Forward(node, node.inputs[0]);
    return;
  }
  for (size_t i = 0; i < std::min<size_t>(node.inputs.size(), 2); ++i) {
    if (PassesOn(editor, node, i) && KeepsType(editor, node.inputs[i], node.outputs[0])) {
      return editor.Forward(node, node.inputs[i]);
    }
  }
}

/// The axes of size 1 that `longer` has beyond `shorter`, if they differ in nothing else.
std::optional<Ints> ExtraAxes(const DimVector &shorter, const DimVector &longer) {
  Ints axes;
  size_t matched = 0;
  for (int64_t i = 0; i < std::ssize(longer); ++i) {
    if (matched < shorter.size() && longer[i] == shorter[matched]) {
      ++matched;
    } else if (longer[i] == 1) {
      axes.push_back(i);
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

void RewriteWithList(Editor &editor, Node &node, const std::string &op, const std::string &source,
                     const std::string &attribute, const Ints &list) {
  if (editor.opset() >= kFirstOpsetWithAxesInput) return editor.Rewrite(node, op, {source, editor.AddInts(list)});
  editor.Rewrite(node, op, {source}, {IntsAttribute(attribute, list)});
}

/// A Transpose that moves only axes of size 1 is a reshape too.
bool OnlyReshapes(const Editor &editor, const Node &node) {
  if (!node.Is("Transpose")) return node.IsAny(kReshapes);
  std::optional<Ints> order = Permutation(editor, node);
  if (order) std::erase_if(*order, [&](int64_t axis) { return (*editor.Dims(node.inputs[0]))[axis] == 1; });
  return order && std::ranges::is_sorted(*order);
}

void MergeReshapes(Editor &editor, Node &node) {
  const Node *first = editor.Producer(node.inputs[0], {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"});
  if (first == nullptr || !OnlyReshapes(editor, *first) || editor.opset() < kFirstOpsetWithTargetInput) return;
  const std::string source = first->inputs[0];
  const DimVector *from = editor.Dims(source);
  const DimVector *to = editor.Dims(node.outputs[0]);
  if (from == nullptr || to == nullptr) return;
  if (editor.Same(*from, *to)) return editor.Forward(node, source);
  if (editor.Uses(node.inputs[0]) != 1) return;
  if (const auto axes = ExtraAxes(*from, *to)) return RewriteWithList(editor, node, "Unsqueeze", source, "axes", *axes);
  if (const auto axes = ExtraAxes(*to, *from)) return RewriteWithList(editor, node, "Squeeze", source, "axes", *axes);
  if (const std::optional<Ints> target = ConstantTarget(editor, *from, *to)) {
    return editor.Rewrite(node, "Reshape", {source, editor.AddInts(*target)});
  }
  const DimVector *target = node.Is("Reshape") ? editor.Elements(node.inputs[1]) : nullptr;
  const auto never_copies = [&](Dim entry) { return editor.Proves(symbolic::Ne(entry, 0)); };
  if (target != nullptr && (node.Int("allowzero", 0) != 0 || std::ranges::all_of(*target, never_copies))) {
    editor.Rewrite(node, "Reshape", {source, node.inputs[1]}, node.attributes);
  }
}

void MergeTransposes(Editor &editor, Node &node) {
  const Node *first = editor.Producer(node.inputs[0], {"Transpose"});
  const std::optional<Ints> inner = first != nullptr ? Permutation(editor, *first) : std::nullopt;
  std::optional<Ints> order = Permutation(editor, node);
  if (!inner || !order || inner->size() != order->size() || order->empty()) return;
  for (int64_t &axis : *order) axis = (*inner)[axis];
  editor.Rewrite(node, "Transpose", {first->inputs[0]}, {IntsAttribute("perm", *order)});
}

/// The starts, ends, axes and steps of a Slice whose operands are constants. The axes count from the front.
using SliceLists = std::array<Ints, 4>;

std::optional<SliceLists> ListsOf(const Editor &editor, const Node &slice) {
  const DimVector *dims = editor.Dims(slice.inputs[0]);
  if (dims == nullptr || !slice.Has(2)) return std::nullopt;
  SliceLists lists;
  for (size_t i = 0; i < lists.size(); ++i) {
    std::optional<Ints> list = slice.Has(i + 1) ? editor.Integers(slice.inputs[i + 1]) : Ints(lists[0].size(), 1);
    if (!list || (i > 0 && list->size() != lists[0].size())) return std::nullopt;
    if (i == 2 && !slice.Has(3)) std::iota(list->begin(), list->end(), 0);
    lists[i] = std::move(*list);
  }
  for (int64_t &axis : lists[2]) {
    if (axis < 0) axis += std::ssize(*dims);
    if (axis < 0 || axis >= std::ssize(*dims)) return std::nullopt;
  }
  return lists;
}

void MergeSlices(Editor &editor, Node &node) {
  const Node *first = editor.SoleProducer(node.inputs[0], {"Slice"});
  const std::optional<SliceLists> inner = first != nullptr ? ListsOf(editor, *first) : std::nullopt;
  std::optional<SliceLists> lists = inner ? ListsOf(editor, node) : std::nullopt;
  if (!lists || std::ranges::find_first_of((*lists)[2], (*inner)[2]) != (*lists)[2].end()) return;
  // What "to the end" means on the way back depends on the dtype of the bounds in some runtimes.
  const auto goes_back = [](const SliceLists &all) {
    return std::ranges::any_of(all[3], [](int64_t s) { return s < 0; });
  };
  if (goes_back(*lists) || goes_back(*inner)) return;
  Names inputs{first->inputs[0]};
  for (size_t i = 0; i < lists->size(); ++i) {
    Ints &list = (*lists)[i];
    list.insert(list.begin(), (*inner)[i].begin(), (*inner)[i].end());
    inputs.push_back(editor.AddInts(list));
  }
  editor.Rewrite(node, "Slice", std::move(inputs));
}

void MergeConcats(Editor &editor, Node &node) {
  const DimVector *dims = editor.Dims(node.outputs[0]);
  // Lists of sizes are built anew from their formulas.
  if (dims == nullptr || dims->empty() || editor.Elements(node.outputs[0]) != nullptr) return;
  const auto axis_of = [rank = std::ssize(*dims)](const Node &concat) { return (concat.Int("axis", 1) + rank) % rank; };
  Names inputs;
  for (const std::string &name : node.inputs) {
    const Node *inner = editor.SoleProducer(name, {"Concat"});
    if (inner != nullptr && axis_of(*inner) == axis_of(node)) {
      inputs.insert(inputs.end(), inner->inputs.begin(), inner->inputs.end());
    } else {
      inputs.push_back(name);
    }
  }
  if (inputs != node.inputs) editor.Rewrite(node, "Concat", std::move(inputs), node.attributes);
}

/// Slices that divide an axis of fixed size among them become one Split.
void JoinSlices(Editor &editor) {
  struct Part {
    int64_t start;
    int64_t end;
    Node *node;
  };
  std::map<std::pair<std::string, int64_t>, std::vector<Part>> groups;
  for (Node &node : editor.graph().nodes) {
    const std::optional<SliceLists> lists = node.Is("Slice") ? ListsOf(editor, node) : std::nullopt;
    if (!lists || (*lists)[3] != Ints{1}) continue;
    const Dim size = (*editor.Dims(node.inputs[0]))[(*lists)[2][0]];
    if (!size.is_static() || size.value() <= 0) continue;
    const auto place = [n = size.value()](int64_t bound) {
      return std::clamp<int64_t>(bound < 0 ? bound + n : bound, 0, n);
    };
    groups[{node.inputs[0], (*lists)[2][0]}].push_back({place((*lists)[0][0]), place((*lists)[1][0]), &node});
  }
  for (auto &[key, parts] : groups) {
    Node &earliest = *parts[0].node;
    std::ranges::sort(parts, {}, &Part::start);
    Ints lengths;
    Names outputs;
    int64_t reached = 0;
    for (const Part &part : parts) {
      if (part.start != reached || part.end <= part.start) break;
      lengths.push_back(part.end - std::exchange(reached, part.end));
      outputs.push_back(part.node->outputs[0]);
    }
    if (parts.size() < 2 || lengths.size() != parts.size() || (*editor.Dims(key.first))[key.second] != reached)
      continue;
    for (const Part &part : parts) {
      if (part.node != &earliest) part.node->Erase();
    }
    RewriteWithList(editor, earliest, "Split", key.first, "split", lengths);
    earliest.Set(IntAttribute("axis", key.second));
    earliest.outputs = std::move(outputs);
  }
}

}  // namespace

void DropNoOps(Editor &editor) {
  for (Node &node : editor.graph().nodes) DropIfNoOp(editor, node);
}

void MergeMovements(Editor &editor) {
  for (Node &node : editor.graph().nodes) {
    if (node.Is("Transpose")) MergeTransposes(editor, node);
    if (OnlyReshapes(editor, node)) MergeReshapes(editor, node);
    if (node.Is("Slice")) MergeSlices(editor, node);
    if (node.Is("Concat")) MergeConcats(editor, node);
  }
  JoinSlices(editor);
}

}  // namespace mindspore::onnx::simplify

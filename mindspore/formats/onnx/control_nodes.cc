#include "formats/onnx/control_nodes.h"

#include <algorithm>

#include "ops/primitive_c.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

using Attribute = proto::Attribute;

/// Before this opset Scan works on a batch of sequences.
constexpr int64_t kFirstPlainScan = 9;

AttributeView AttributeOf(const NodeView &node, std::string_view name) {
  for (const std::string_view bytes : node.attributes) {
    if (AttributeView attribute = ReadAttribute(bytes); attribute.name == name) return attribute;
  }
  return {};
}

void CheckAttributeNames(const NodeView &node, int64_t opset, std::initializer_list<std::string_view> known) {
  for (const std::string_view bytes : node.attributes) {
    const std::string_view name = ReadAttribute(bytes).name;
    if (name.starts_with("__") || opset > kNewestOpset || std::ranges::find(known, name) != known.end()) continue;
    throw ValueError(fmt::format("it has no attribute called '{}' at opset {}", Escaped(name), opset));
  }
}

FuncGraphPtr Subgraph(const NodeView &node, const SubgraphForm &form, const SubgraphReader &read) {
  const AttributeView attribute = AttributeOf(node, form.attribute);
  if (attribute.kind != Attribute::GRAPH || attribute.bytes.empty()) {
    throw ValueError(fmt::format("the attribute {} is missing, empty or no graph", form.attribute));
  }
  return read(form, attribute.bytes);
}

PrimitivePtr LoopPrimitive(const NodeView &node, size_t count, const std::string &counted = "state_count") {
  PrimitivePtr primitive = std::make_shared<ops::PrimitiveC>(fmt::format("onnx.{}", node.op_type));
  primitive->set_written_name(std::string(node.op_type));
  primitive->set_attr(counted, MakeValue(static_cast<int64_t>(count)));
  return primitive;
}

/// Appends the node's inputs from `first` on, none of which may be left out.
void PassInputs(const NodeView &node, size_t first, ControlNode &control) {
  for (size_t i = first; i < node.inputs.size(); ++i) {
    if (node.inputs[i].empty()) throw ValueError(fmt::format("its input number {} is left out", i));
    control.leading.push_back({i});
  }
}

ControlNode::Operand OptionalInput(const NodeView &node, size_t i) {
  return {i < node.inputs.size() ? std::optional(i) : std::nullopt};
}

ControlNode ReadIf(const NodeView &node, const SubgraphReader &read) {
  if (node.inputs.size() != 1) throw ValueError(fmt::format("it must have 1 input, but has {}", node.inputs.size()));
  const FuncGraphPtr yes = Subgraph(node, {"then_branch", 0, node.outputs.size()}, read);
  const FuncGraphPtr no = Subgraph(node, {"else_branch", 0, node.outputs.size()}, read);
  // Both branches take everything that either uses.
  for (size_t i = yes->get_inputs().size(), all = no->get_inputs().size(); i < all; ++i) yes->add_parameter();
  return {NewValueNode(prim::kPrimIf),
          node.outputs.size() != 1,
          {{0}, {.constant = NewValueNode(yes)}, {.constant = NewValueNode(no)}}};
}

ControlNode ReadLoop(const NodeView &node, int64_t opset, const SubgraphReader &read) {
  CheckAttributeNames(node, opset, {"body"});
  const size_t states = std::max<size_t>(node.inputs.size(), 2) - 2;
  const FuncGraphPtr body = Subgraph(node,
                                     {.attribute = "body",
                                      .inputs = 2 + states,
                                      .outputs = 1 + std::max(states, node.outputs.size()),
                                      .gives_tuple = true,
                                      .scalars = 2},
                                     read);
  ControlNode loop{.callee = NewValueNode(LoopPrimitive(node, states)),
                   .leading = {OptionalInput(node, 0), {.constant = NewValueNode(body)}, OptionalInput(node, 1)}};
  PassInputs(node, 2, loop);
  return loop;
}

/// A scan over the batch axis of all `count` inputs, whose body is `scan` of one sequence.
ControlNode OverBatch(const NodeView &node, std::string_view where, const PrimitivePtr &scan, const FuncGraphPtr &body,
                      size_t count) {
  const bool has_lengths = !node.inputs[0].empty();
  const auto one = std::make_shared<FuncGraph>("batch");
  AnfNodePtrList operands = {has_lengths ? AnfNodePtr(one->add_parameter()) : OperatorMapper::Constant(kNone),
                             NewValueNode(body)};
  operands.reserve(2 + body->parameters().size());
  for (const AnfNodePtr &input : body->get_inputs()) {
    const ParameterPtr parameter = one->add_parameter();
    parameter->set_name(input->fullname_with_scope());
    operands.push_back(parameter);
  }
  const CNodePtr inner = one->NewCNode(scan, operands);
  inner->set_fullname_with_scope(std::string(where));
  one->set_output(inner);

  const PrimitivePtr outer = LoopPrimitive(node, 0);
  outer->set_attr("num_scan_inputs", MakeValue(static_cast<int64_t>(count + (has_lengths ? 1 : 0))));
  ControlNode batched{.callee = NewValueNode(outer), .leading = {{}, {.constant = NewValueNode(one)}}};
  PassInputs(node, has_lengths ? 0 : 1, batched);
  return batched;
}

ControlNode ReadScan(const NodeView &node, std::string_view where, int64_t opset, const SubgraphReader &read) {
  const bool batched = opset < kFirstPlainScan;
  if (batched) {
    CheckAttributeNames(node, opset, {"body", "num_scan_inputs", "directions"});
  } else {
    CheckAttributeNames(node, opset,
                        {"body", "num_scan_inputs", "scan_input_axes", "scan_input_directions", "scan_output_axes",
                         "scan_output_directions"});
  }
  const int64_t count = std::ssize(node.inputs) - (batched ? 1 : 0);
  const AttributeView scanned = AttributeOf(node, "num_scan_inputs");
  if (scanned.kind != Attribute::INT) throw ValueError("the attribute num_scan_inputs is missing or no integer");
  if (scanned.integer < 1 || scanned.integer > count) {
    throw ValueError(fmt::format("the attribute num_scan_inputs is {}, but must be from 1 to the number of inputs, {}",
                                 scanned.integer, std::max<int64_t>(count, 0)));
  }
  const auto states = static_cast<size_t>(count - scanned.integer);
  const PrimitivePtr scan = LoopPrimitive(node, states);
  scan->set_attr("num_scan_inputs", MakeValue(scanned.integer));
  for (const std::string_view bytes : node.attributes) {
    const AttributeView list = ReadAttribute(bytes);
    if (!list.name.starts_with("scan_") && list.name != "directions") continue;
    if (list.kind != Attribute::INTS) throw ValueError(fmt::format("the attribute {} must be of type INTS", list.name));
    scan->set_attr(std::string(batched ? "scan_input_directions" : list.name), MakeValue(list.integers));
  }
  const FuncGraphPtr body = Subgraph(node,
                                     {.attribute = "body",
                                      .inputs = static_cast<size_t>(count),
                                      .outputs = std::max(states, node.outputs.size()),
                                      .gives_tuple = true},
                                     read);
  if (batched) return OverBatch(node, where, scan, body, count);
  ControlNode control{.callee = NewValueNode(scan), .leading = {{}, {.constant = NewValueNode(body)}}};
  PassInputs(node, 0, control);
  return control;
}

ControlNode ReadSequenceMap(const NodeView &node, int64_t opset, const SubgraphReader &read) {
  CheckAttributeNames(node, opset, {"body"});
  if (node.inputs.empty() || node.inputs[0].empty()) throw ValueError("an input is missing: it needs a sequence");
  const FuncGraphPtr body = Subgraph(node, {"body", node.inputs.size(), node.outputs.size(), true}, read);
  ControlNode map{.callee = NewValueNode(LoopPrimitive(node, node.inputs.size() - 1, "input_count")),
                  .leading = {{0}, {.constant = NewValueNode(body)}}};
  PassInputs(node, 1, map);
  return map;
}

}  // namespace

ControlNode ReadControlNode(const NodeView &node, std::string_view where, int64_t opset, const SubgraphReader &read) {
  if (node.op_type == "If") return ReadIf(node, read);
  if (node.op_type == "SequenceMap") return ReadSequenceMap(node, opset, read);
  return node.op_type == "Loop" ? ReadLoop(node, opset, read) : ReadScan(node, where, opset, read);
}

}  // namespace mindspore::onnx

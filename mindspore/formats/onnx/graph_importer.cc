#include "formats/onnx/graph_importer.h"

#include <algorithm>

#include "compiler/check.h"
#include "utils/text.h"

namespace mindspore::onnx {

void ImportState::Fault(std::string_view what, std::string_view where, std::string_view problem) {
  model.diagnostics.push_back(
    {.message = fmt::format("{}: {}", compiler::NodeTitle(what, where), problem), .where = std::string(where)});
}

const AnfNodePtr &ImportState::Index(size_t i) {
  while (indices.size() <= i) indices.push_back(OperatorMapper::Index(std::ssize(indices)));
  return indices[i];
}

GraphImporter::GraphImporter(ImportState &shared, ImportedGraph &out, GraphView view, const Surroundings &around)
    : shared_(shared), out_(out), view_(std::move(view)), around_(around) {
  out_.graph = std::make_shared<FuncGraph>(view_.name.empty() ? "graph" : std::string(view_.name));
  out_.node_count = view_.nodes.size();
  const size_t expected = view_.nodes.size() + view_.initializers.size() + view_.inputs.size();
  out_.values.reserve(expected + expected / 8);
  out_.by_name.reserve(expected);
  for (const std::string_view output : view_.outputs) out_.outputs.push_back(Parsed<proto::ValueInfo>(output));
  for (const std::string_view info : view_.value_infos) out_.value_infos.push_back(Parsed<proto::ValueInfo>(info));
}

void GraphImporter::ImportBody(bool gives_tuple) {
  nodes_.reserve(view_.nodes.size());
  uses_.reserve(2 * view_.nodes.size());
  results_.reserve(view_.nodes.size());
  for (const std::string_view bytes : view_.nodes) {
    ReadPending(around_.call != nullptr ? shared_.functions.Specialized(bytes, *around_.call) : ReadNode(bytes));
    shared_.source->bytes.Passed(bytes);
  }
  if (around_.captures != nullptr) std::ranges::for_each(*around_.captures, [this](ValueId outer) { Capture(outer); });
  for (uint32_t i = 0; i < nodes_.size(); ++i) {
    BuildAfterOperands(i);
    shared_.source->bytes.Passed(view_.nodes[i]);
  }

  AnfNodePtrList results;
  for (const proto::ValueInfo &output : out_.outputs) {
    const std::optional<ValueId> value = Resolve(output.name());
    if (!value) shared_.Fault("output", Qualified(output.name()), "nothing defines it");
    results.push_back(value ? out_.values[*value].node : shared_.unknown);
  }
  out_.graph->set_output(results.size() == 1 && !gives_tuple ? results[0]
                                                             : out_.graph->NewCNode(prim::kPrimMakeTuple, results));
}

GraphImporter::ValueId GraphImporter::Define(ImportedGraph::Value value, std::string_view what,
                                             std::string_view where) {
  const auto id = static_cast<ValueId>(out_.values.size());
  if (!out_.by_name.try_emplace(value.name, id).second) {
    shared_.Fault(what, where, fmt::format("the name '{}' is defined twice", Escaped(value.name)));
    return kLeftOut;
  }
  out_.values.push_back(std::move(value));
  return id;
}

std::optional<GraphImporter::ValueId> GraphImporter::Resolve(std::string_view name) {
  if (const auto found = out_.by_name.find(name); found != out_.by_name.end()) return found->second;
  const std::optional<ValueId> outer = around_.parent != nullptr ? around_.parent->Resolve(name) : std::nullopt;
  if (!outer) return std::nullopt;
  around_.captures->push_back(*outer);
  return Capture(*outer);
}

GraphImporter::ValueId GraphImporter::Capture(ValueId outer) {
  const std::string_view name = around_.parent->out_.values[outer].name;
  out_.values.push_back({name, NewInput(name)});
  // A name of the sub-graph's own hides the outer one.
  out_.by_name.try_emplace(name, out_.values.size() - 1);
  return out_.values.size() - 1;
}

std::string_view GraphImporter::Qualified(std::string_view name) {
  return around_.call != nullptr ? out_.weight_names.emplace_back(around_.call->prefix + std::string(name)) : name;
}

void GraphImporter::ReadPending(const NodeView &node) {
  const auto position = static_cast<uint32_t>(nodes_.size());
  Pending &pending = nodes_.emplace_back(Pending{.op_type = node.op_type,
                                                 .where = Qualified(node.Where()),
                                                 .first_use = static_cast<uint32_t>(uses_.size()),
                                                 .use_count = static_cast<uint32_t>(node.inputs.size()),
                                                 .first_result = static_cast<uint32_t>(results_.size()),
                                                 .result_count = static_cast<uint32_t>(node.outputs.size())});
  for (const std::string_view name : node.inputs) uses_.push_back({name});
  for (std::string_view name : node.outputs) {
    if (node.op_type == "Constant") name = out_.weight_names.emplace_back(name);
    results_.push_back(name.empty() ? kLeftOut : Define({name, nullptr, position}, node.op_type, pending.where));
  }
  if (HoldsGraphs(node) || shared_.functions.Find(node) != nullptr) {
    nests_.try_emplace(position, Nest{node});
    return;
  }
  try {
    pending.op = &Mapper().Map(node);
  } catch (const ValueError &error) {
    Reject(pending, error.what());
  }
}

void GraphImporter::Reject(Pending &node, std::string_view problem) {
  shared_.Fault(node.op_type, node.where, problem);
  node.op = nullptr;
}

void GraphImporter::ResolveUses(uint32_t position) {
  Pending &node = nodes_[position];
  for (Use &use : UsesOf(node)) {
    if (use.name.empty()) continue;
    use.value = Resolve(use.name).value_or(kLeftOut);
    if (use.value != kLeftOut) continue;
    node.op = nullptr;
    if (shared_.undefined_names.insert(use.name).second) {
      Reject(node, fmt::format("its input '{}' is not defined", Escaped(use.name)));
    }
  }
  if (nests_.empty() || !nests_.contains(position)) return;
  try {
    ImportNest(node, nests_.at(position));
  } catch (const ValueError &error) {
    Reject(node, error.what());
  }
}

void GraphImporter::BuildAfterOperands(uint32_t root) {
  const auto enter = [this](uint32_t position) {
    nodes_[position].state = Pending::State::kOnPath;
    ResolveUses(position);
    path_.emplace_back(position, 0);
  };
  if (nodes_[root].state == Pending::State::kWaiting) enter(root);
  while (!path_.empty()) {
    Pending &node = nodes_[path_.back().first];
    const uint32_t next = path_.back().second++;
    if (next == node.use_count) {
      Build(node);
      path_.pop_back();
      continue;
    }
    const Use use = UsesOf(node)[next];
    if (use.value == kLeftOut || out_.values[use.value].node != nullptr) continue;
    const uint32_t producer = out_.values[use.value].producer.value_or(0);
    if (nodes_[producer].state == Pending::State::kWaiting) {
      enter(producer);
    } else if (node.op != nullptr) {
      Reject(node, fmt::format("the graph has a cycle: its input '{}' depends on its own result", Escaped(use.name)));
    }
  }
}

void GraphImporter::Build(Pending &node) {
  node.state = Pending::State::kBuilt;
  const MappedOperator *op = node.op;
  const AnfNodePtr result = op == nullptr ? shared_.unknown : op->is_constant ? op->callee : Apply(node, *op);
  for (uint32_t i = 0; i < node.result_count; ++i) {
    const ValueId id = results_[node.first_result + i];
    if (id == kLeftOut) continue;
    const bool is_item = op != nullptr && op->gives_tuple;
    out_.values[id].node = is_item ? Named(node, {shared_.get_item, result, shared_.Index(i)}) : result;
  }
}

AnfNodePtr GraphImporter::Apply(const Pending &node, const MappedOperator &op) {
  AnfNodePtrList inputs;
  inputs.reserve(1 + node.use_count + op.operands.size());
  inputs.push_back(op.callee);
  const auto place = [&](size_t operand, const AnfNodePtr &value) {
    while (inputs.size() <= operand) inputs.push_back(shared_.none);
    inputs.size() == operand + 1 ? inputs.push_back(value) : void(inputs[operand + 1] = value);
  };
  const bool reordered = op.form != nullptr && !op.form->input_places.empty();
  for (size_t i = 0; const Use &use : UsesOf(node)) {
    if (use.value != kLeftOut) place(reordered ? op.form->input_places[i] : i, out_.values[use.value].node);
    ++i;
  }
  for (const auto &[operand, value] : op.operands) place(operand, value);
  return Named(node, std::move(inputs));
}

AnfNodePtr GraphImporter::Named(const Pending &node, AnfNodePtrList inputs) {
  CNodePtr application = out_.graph->NewCNode(std::move(inputs));
  application->set_fullname_with_scope(std::string(node.where));
  return application;
}

}  // namespace mindspore::onnx

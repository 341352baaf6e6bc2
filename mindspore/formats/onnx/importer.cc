#include "formats/onnx/importer.h"

#include <algorithm>

#include "compiler/check.h"
#include "formats/onnx/operator_mapper.h"
#include "formats/onnx/stated_requirements.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

using compiler::Diagnostic;
using compiler::NodeTitle;

constexpr size_t kMaxNesting = 32;
/// From this version of the format on, an initializer that is also an input is only a default.
constexpr int64_t kFirstIrWithDefaults = 4;

using ValueId = uint32_t;
constexpr ValueId kLeftOut = ~ValueId{0};

/// What all the graphs of a model share.
struct Shared {
  SourcePtr source;
  ModelView view;
  OperatorMapper mapper;
  ImportedModel &model;
  AnfNodePtr none = OperatorMapper::Constant(kNone);
  AnfNodePtr unknown = OperatorMapper::Constant(kValueAny);
  AnfNodePtr get_item = NewValueNode(prim::kPrimTupleGetItem);
  std::vector<AnfNodePtr> indices;
  /// Each is reported once, however many nodes use it.
  absl::flat_hash_set<std::string_view> undefined_names;

  void Fault(std::string_view what, std::string_view where, std::string_view problem) {
    model.diagnostics.push_back(
      {.message = fmt::format("{}: {}", NodeTitle(what, where), problem), .where = std::string(where)});
  }

  const AnfNodePtr &Index(size_t i) {
    while (indices.size() <= i) indices.push_back(OperatorMapper::Index(std::ssize(indices)));
    return indices[i];
  }
};

class GraphImporter {
 public:
  /// `captures` lists the values of `parent` that become the inputs of a sub-graph. It grows as more are used.
  GraphImporter(Shared &shared, ImportedGraph &out, std::string_view bytes, GraphImporter *parent = nullptr,
                std::vector<ValueId> *captures = nullptr)
      : shared_(shared),
        out_(out),
        view_(ReadGraph(bytes, shared.source->bytes)),
        parent_(parent),
        captures_(captures),
        depth_(parent != nullptr ? parent->depth_ + 1 : 0) {
    out_.bytes = bytes;
    out_.graph = std::make_shared<FuncGraph>(view_.name.empty() ? "graph" : std::string(view_.name));
    out_.node_count = view_.nodes.size();
    const size_t expected = view_.nodes.size() + view_.initializers.size() + view_.inputs.size();
    out_.values.reserve(expected + expected / 8);
    out_.by_name.reserve(expected);
    for (const std::string_view output : view_.outputs) out_.outputs.push_back(Parsed<proto::ValueInfo>(output));
    for (const std::string_view info : view_.value_infos) out_.value_infos.push_back(Parsed<proto::ValueInfo>(info));
  }

  void ImportMain(const LoadOptions &options, const std::vector<std::string> &reserved) {
    DefineInitializers();
    RestoreRequirements(shared_.view, DefineInputs(options, reserved), shared_.model);
    ImportBody();
  }

 private:
  /// A node between being read and being built.
  struct Pending {
    enum class State : uint8_t { kWaiting, kOnPath, kBuilt };

    std::string_view op_type;
    std::string_view where;
    /// Null if the node is faulty.
    const MappedOperator *op = nullptr;
    /// Stretches of `uses_` and `results_`.
    uint32_t first_use = 0;
    uint32_t use_count = 0;
    uint32_t first_result = 0;
    uint32_t result_count = 0;
    State state = State::kWaiting;
  };
  /// An operand, by name until all names are defined.
  struct Use {
    std::string_view name;
    ValueId value = kLeftOut;
  };

  void DefineInitializers() {
    for (const bool sparse : {false, true}) {
      for (const std::string_view bytes : sparse ? view_.sparse_initializers : view_.initializers) {
        std::string_view name;
        AnfNodePtr node = shared_.unknown;
        try {
          const NamedTensor read = (sparse ? ReadSparseTensor : ReadTensor)(bytes, shared_.source);
          const AbstractBasePtr type = std::make_shared<abstract::AbstractTensor>(read.tensor);
          const ParameterPtr weight = std::make_shared<Parameter>(out_.graph);
          weight->set_name(std::string(read.name));
          weight->set_default_param(read.tensor);
          weight->set_abstract(type);
          shared_.model.has_external_data |= read.is_external;
          name = read.name;
          node = out_.weights.emplace_back(weight);
        } catch (const ValueError &error) {
          name = TensorName(bytes, sparse);
          shared_.Fault("initializer", name, error.what());
        }
        Define({out_.weight_names.emplace_back(name), std::move(node)}, "initializer", name);
        shared_.source->bytes.Passed(bytes);
      }
    }
  }

  /// Gives the inputs as the file declares them.
  std::vector<proto::ValueInfo> DefineInputs(const LoadOptions &options, const std::vector<std::string> &reserved) {
    std::vector<proto::ValueInfo> declared;
    absl::flat_hash_set<std::string_view> with_default;
    for (const std::string_view bytes : view_.inputs) {
      const proto::ValueInfo &input = declared.emplace_back(Parsed<proto::ValueInfo>(bytes));
      if (const auto found = out_.by_name.find(input.name()); found != out_.by_name.end())
        with_default.insert(found->first);
    }
    shared_.model.input_types =
      std::make_unique<InputTypes>(declared, with_default, reserved, options, StatedSymbols(shared_.view));

    for (const InputTypes::Input &input : shared_.model.input_types->inputs()) {
      if (!input.fault.empty()) shared_.Fault("input", input.name, input.fault);
      if (with_default.erase(input.name) != 0) {
        const AnfNodePtr &weight = out_.values[out_.by_name.at(input.name)].node;
        if (std::ranges::find(options.inputs, input.name, &InputSpec::name) == options.inputs.end()) {
          MakeOverridable(*weight, input.type);
          continue;
        }
        // A caller who gives its type means to give its values too.
        std::erase(out_.weights, weight);
        out_.by_name.erase(input.name);
      }
      const ParameterPtr parameter = out_.graph->add_parameter();
      parameter->set_name(input.name);
      parameter->set_abstract(input.type);
      shared_.model.inputs.push_back({input.name, input.type});
      Define({input.name, parameter}, "input", input.name);
    }
    return declared;
  }

  /// A caller may give other values for such a weight, so only its declared type counts.
  void MakeOverridable(AnfNode &weight, const AbstractBasePtr &declared) const {
    if (shared_.view.ir_version >= kFirstIrWithDefaults && !weight.is_value_node()) weight.set_abstract(declared);
  }

  void ImportBody() {
    nodes_.reserve(view_.nodes.size());
    uses_.reserve(2 * view_.nodes.size());
    results_.reserve(view_.nodes.size());
    for (const std::string_view bytes : view_.nodes) {
      ReadPending(ReadNode(bytes));
      shared_.source->bytes.Passed(bytes);
    }
    if (captures_ != nullptr) std::ranges::for_each(*captures_, [this](ValueId outer) { Capture(outer); });
    for (uint32_t i = 0; i < nodes_.size(); ++i) {
      BuildAfterOperands(i);
      shared_.source->bytes.Passed(view_.nodes[i]);
    }

    AnfNodePtrList results;
    for (const proto::ValueInfo &output : out_.outputs) {
      const std::optional<ValueId> value = Resolve(output.name());
      if (!value) shared_.Fault("output", output.name(), "nothing defines it");
      results.push_back(value ? out_.values[*value].node : shared_.unknown);
    }
    out_.graph->set_output(results.size() == 1 ? results[0] : out_.graph->NewCNode(prim::kPrimMakeTuple, results));
  }

  ValueId Define(ImportedGraph::Value value, std::string_view what, std::string_view where) {
    const auto id = static_cast<ValueId>(out_.values.size());
    if (!out_.by_name.try_emplace(value.name, id).second) {
      shared_.Fault(what, where, fmt::format("the name '{}' is defined twice", Escaped(value.name)));
      return kLeftOut;
    }
    out_.values.push_back(std::move(value));
    return id;
  }

  /// The value with this name here or in a graph around this one, from which it is then captured.
  std::optional<ValueId> Resolve(std::string_view name) {
    if (const auto found = out_.by_name.find(name); found != out_.by_name.end()) return found->second;
    const std::optional<ValueId> outer = parent_ != nullptr ? parent_->Resolve(name) : std::nullopt;
    if (!outer) return std::nullopt;
    captures_->push_back(*outer);
    return Capture(*outer);
  }

  ValueId Capture(ValueId outer) {
    const std::string_view name = parent_->out_.values[outer].name;
    const ParameterPtr parameter = out_.graph->add_parameter();
    parameter->set_name(std::string(name));
    out_.values.push_back({name, parameter});
    // A name of the sub-graph's own hides the outer one.
    out_.by_name.try_emplace(name, out_.values.size() - 1);
    return out_.values.size() - 1;
  }

  void ReadPending(const NodeView &node) {
    const auto position = static_cast<uint32_t>(nodes_.size());
    Pending &pending = nodes_.emplace_back(Pending{.op_type = node.op_type,
                                                   .where = node.Where(),
                                                   .first_use = static_cast<uint32_t>(uses_.size()),
                                                   .use_count = static_cast<uint32_t>(node.inputs.size()),
                                                   .first_result = static_cast<uint32_t>(results_.size()),
                                                   .result_count = static_cast<uint32_t>(node.outputs.size())});
    for (const std::string_view name : node.inputs) uses_.push_back({name});
    for (std::string_view name : node.outputs) {
      if (node.op_type == "Constant") name = out_.weight_names.emplace_back(name);
      results_.push_back(name.empty() ? kLeftOut : Define({name, nullptr, position}, node.op_type, pending.where));
    }
    if (node.op_type == "If" && node.in_default_domain()) {
      conditionals_.try_emplace(position);
      return;
    }
    try {
      pending.op = &shared_.mapper.Map(node);
    } catch (const ValueError &error) {
      Reject(pending, error.what());
    }
  }

  void Reject(Pending &node, std::string_view problem) {
    shared_.Fault(node.op_type, node.where, problem);
    node.op = nullptr;
  }

  std::span<Use> UsesOf(const Pending &node) { return std::span(uses_).subspan(node.first_use, node.use_count); }

  /// Finds the values that a node uses, which for an If includes those that its branches use.
  void ResolveUses(uint32_t position) {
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
    if (conditionals_.empty() || !conditionals_.contains(position)) return;
    try {
      ImportBranches(node, ReadNode(view_.nodes[position]), conditionals_.at(position));
    } catch (const ValueError &error) {
      Reject(node, error.what());
    }
  }

  void ImportBranches(Pending &node, const NodeView &view, MappedOperator &mapped) {
    if (depth_ == kMaxNesting) throw ValueError(fmt::format("graphs are nested more than {} deep", kMaxNesting));
    if (view.inputs.size() != 1) throw ValueError(fmt::format("it must have 1 input, but has {}", view.inputs.size()));
    std::vector<ValueId> captures;
    std::vector<FuncGraphPtr> branches;
    for (const std::string_view name : {"then_branch", "else_branch"}) {
      const auto is_branch = [name](std::string_view bytes) { return ReadAttribute(bytes).name == name; };
      const auto *found = std::ranges::find_if(view.attributes, is_branch);
      const AttributeView attribute = found != view.attributes.end() ? ReadAttribute(*found) : AttributeView();
      if (attribute.kind != proto::Attribute::GRAPH || attribute.bytes.empty()) {
        throw ValueError(fmt::format("the attribute {} is missing, empty or no graph", name));
      }

      ImportedGraph &branch = *(out_.subgraphs[attribute.bytes.data()] = std::make_unique<ImportedGraph>());
      GraphImporter(shared_, branch, attribute.bytes, this, &captures).ImportBranch(name, view.outputs.size());
      branches.push_back(branch.graph);
    }
    // Both branches take everything that either uses.
    for (size_t i = branches[0]->get_inputs().size(); i < captures.size(); ++i) branches[0]->add_parameter();

    const Use condition = UsesOf(node)[0];
    if (condition.value == kLeftOut && !condition.name.empty()) return;
    mapped = {.callee = NewValueNode(prim::kPrimIf),
              .gives_tuple = view.outputs.size() != 1,
              .operands = {{1, NewValueNode(branches[0])}, {2, NewValueNode(branches[1])}}};
    node.op = &mapped;
    node.first_use = uses_.size();
    node.use_count = 3 + captures.size();
    uses_.insert(uses_.end(), {condition, Use(), Use()});
    for (const ValueId captured : captures) uses_.push_back({out_.values[captured].name, captured});
  }

  void ImportBranch(std::string_view name, size_t results) {
    if (!view_.inputs.empty() || view_.outputs.size() != results) {
      throw ValueError(fmt::format("{} must have no inputs and {}, but has {} and {}", name, Counted(results, "output"),
                                   view_.inputs.size(), view_.outputs.size()));
    }
    DefineInitializers();
    ImportBody();
  }

  /// Files need not be sorted, so this is a depth-first walk, with its own stack since paths can be very long.
  void BuildAfterOperands(uint32_t root) {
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

  void Build(Pending &node) {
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

  AnfNodePtr Apply(const Pending &node, const MappedOperator &op) {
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

  AnfNodePtr Named(const Pending &node, AnfNodePtrList inputs) {
    CNodePtr application = out_.graph->NewCNode(std::move(inputs));
    application->set_fullname_with_scope(std::string(node.where));
    return application;
  }

  Shared &shared_;
  ImportedGraph &out_;
  const GraphView view_;
  GraphImporter *parent_;
  std::vector<ValueId> *captures_;
  const size_t depth_;
  std::vector<Pending> nodes_;
  std::vector<Use> uses_;
  std::vector<ValueId> results_;
  /// The If nodes, by position.
  std::map<uint32_t, MappedOperator> conditionals_;
  /// Each node being built, and how many of its uses have been looked at.
  std::vector<std::pair<uint32_t, uint32_t>> path_;
};

/// Weights follow the inputs, so adding them earlier would move them all for each new input.
void AttachWeights(const ImportedGraph &imported) {
  AnfNodePtrList parameters = imported.graph->parameters();
  parameters.insert(parameters.end(), imported.weights.begin(), imported.weights.end());
  imported.graph->set_parameters(std::move(parameters));
  for (const auto &[start, subgraph] : imported.subgraphs) AttachWeights(*subgraph);
}

}  // namespace

const abstract::AbstractTensor *ImportedGraph::TypeOf(std::string_view name) const {
  const auto found = by_name.find(name);
  const AnfNode *node = found != by_name.end() ? values[found->second].node.get() : nullptr;
  return node != nullptr && node->abstract() != nullptr ? node->abstract()->as<abstract::AbstractTensor>() : nullptr;
}

ImportedModel Import(const SourcePtr &source, const LoadOptions &options, const std::vector<std::string> &reserved) {
  ImportedModel model;
  const ModelView view = ReadModel(source->bytes.view);
  Shared shared{source, view, OperatorMapper(view.opsets, source), model};
  for (std::string &warning : NewerOpsetWarnings(view.opsets)) {
    model.diagnostics.push_back({Diagnostic::Kind::kWarning, std::move(warning)});
  }
  GraphImporter(shared, model.main, view.graph).ImportMain(options, reserved);
  AttachWeights(model.main);
  model.has_external_data |= shared.mapper.saw_external_data();
  return model;
}

}  // namespace mindspore::onnx

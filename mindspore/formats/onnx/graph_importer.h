#pragma once

#include <absl/container/flat_hash_set.h>

#include "formats/onnx/control_nodes.h"
#include "formats/onnx/functions.h"
#include "formats/onnx/importer.h"

namespace mindspore::onnx {

/// What all the graphs of a model share.
struct ImportState {
  SourcePtr source;
  ModelView view;
  OperatorMapper mapper;
  FunctionLibrary functions;
  ImportedModel &model;
  AnfNodePtr none = OperatorMapper::Constant(kNone);
  AnfNodePtr unknown = OperatorMapper::Constant(kValueAny);
  AnfNodePtr get_item = NewValueNode(prim::kPrimTupleGetItem);
  std::vector<AnfNodePtr> indices;
  /// Each is reported once, however many nodes use it.
  absl::flat_hash_set<std::string_view> undefined_names;

  void Fault(std::string_view what, std::string_view where, std::string_view problem);
  const AnfNodePtr &Index(size_t i);
};

/// Builds one graph: the main one, a sub-graph, or a function for one of its calls.
class GraphImporter {
 public:
  using ValueId = uint32_t;

  /// Where a graph lies.
  struct Surroundings {
    /// The graph whose names this one sees.
    GraphImporter *parent = nullptr;
    /// The values of `parent` that become inputs of this graph. The list grows as more are used.
    std::vector<ValueId> *captures = nullptr;
    /// Null outside a function.
    const Call *call = nullptr;
    size_t depth = 0;
  };

  GraphImporter(ImportState &shared, ImportedGraph &out, GraphView view, const Surroundings &around);

  void ImportMain(const LoadOptions &options, const std::vector<std::string> &reserved);

 private:
  static constexpr ValueId kLeftOut = ~ValueId{0};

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
  /// A node that holds graphs or calls a function. Those are imported once all names are defined.
  struct Nest {
    NodeView view;
    MappedOperator op;
  };

  // Weights and inputs, in importer.cc.
  void DefineInitializers();
  /// Gives the inputs as the file declares them.
  std::vector<proto::ValueInfo> DefineInputs(const LoadOptions &options, const std::vector<std::string> &reserved);
  /// A caller may give other values for such a weight, so only its declared type counts.
  void MakeOverridable(AnfNode &weight, const AbstractBasePtr &declared) const;

  // Names and nodes, in graph_importer.cc.
  void ImportBody(bool gives_tuple = false);
  ValueId Define(ImportedGraph::Value value, std::string_view what, std::string_view where);
  /// The value with this name here or in a graph around this one, from which it is then captured.
  std::optional<ValueId> Resolve(std::string_view name);
  ValueId Capture(ValueId outer);
  /// How messages name something of this graph, which inside a function is after the call.
  std::string_view Qualified(std::string_view name);
  void ReadPending(const NodeView &node);
  void Reject(Pending &node, std::string_view problem);
  std::span<Use> UsesOf(const Pending &node) { return std::span(uses_).subspan(node.first_use, node.use_count); }
  /// Finds the values that a node uses, which include those that its sub-graphs use.
  void ResolveUses(uint32_t position);
  /// Files need not be sorted, so this is a depth-first walk, with its own stack since paths can be very long.
  void BuildAfterOperands(uint32_t root);
  void Build(Pending &node);
  AnfNodePtr Apply(const Pending &node, const MappedOperator &op);
  AnfNodePtr Named(const Pending &node, AnfNodePtrList inputs);
  OperatorMapper &Mapper() const { return around_.call != nullptr ? *around_.call->function->mapper : shared_.mapper; }

  // Sub-graphs and calls, in nested_graphs.cc. Each throws ValueError for a fault of the node that holds them.
  void ImportNest(Pending &node, Nest &nest);
  /// These two give the operands of `nest.op`.
  std::vector<Use> ImportControlNode(const Pending &node, Nest &nest);
  std::vector<Use> ImportCall(const Pending &node, Function &function, Nest &nest);
  void ImportSubgraph(const SubgraphForm &form);
  void ImportFunction(size_t outputs);
  AnfNodePtr NewInput(std::string_view name);

  ImportState &shared_;
  ImportedGraph &out_;
  const GraphView view_;
  const Surroundings around_;
  std::vector<Pending> nodes_;
  std::vector<Use> uses_;
  std::vector<ValueId> results_;
  /// By position.
  std::map<uint32_t, Nest> nests_;
  /// Each node being built, and how many of its uses have been looked at.
  std::vector<std::pair<uint32_t, uint32_t>> path_;
};

}  // namespace mindspore::onnx

#include "compiler/check.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <glog/logging.h>

#include <algorithm>
#include <functional>

#include "abstract/join.h"
#include "compiler/check_node.h"
#include "compiler/departures.h"
#include "compiler/findings.h"
#include "compiler/late_sizes.h"
#include "compiler/repeats.h"
#include "compiler/requirement_notes.h"
#include "compiler/why.h"
#include "ops/extremes/tracker.h"
#include "ops/infer.h"
#include "ops/registry.h"
#include "ops/subgraphs.h"
#include "utils/work.h"

namespace mindspore::compiler {
namespace {

using abstract::AbstractTensor;

/// Only the first few errors say where their sizes come from and what bears on them, since each takes a pass.
constexpr size_t kErrorsWithNotes = 20;

std::string OpName(const CNode &node) {
  return node.primitive() != nullptr ? node.primitive()->written_name() : "call";
}

std::vector<Dim> SymbolsIn(std::span<const AbstractBasePtr> values) {
  std::vector<Dim> symbols;
  for (const AbstractBasePtr &value : values) {
    value->MapDims([&](Dim dim) {
      std::ranges::copy(dim.Symbols(), std::back_inserter(symbols));
      return dim;
    });
  }
  return symbols;
}

class Checker final : public ops::SubgraphInferrer {
 public:
  explicit Checker(symbolic::ContextPtr context, ops::Assumptions::Trust trust = ops::Assumptions::Trust::kAll,
                   absl::flat_hash_set<Dim> *late_symbols = nullptr)
      : scope_{.facts = &facts_, .context = std::move(context), .graphs = this, .assumptions = &assumptions_} {
    assumptions_.trust = trust;
    assumptions_.late_symbols = late_symbols;
  }

  Report Run(const FuncGraphPtr &graph) && {
    for (const AnfNodePtr &input : graph->get_inputs()) DeclareInput(*input);
    if (scope_.context == nullptr) scope_.context = symbolic::Context::Create();
    visited_.reserve(graph->order_list().size() + 1);
    // Naming late sizes changes the types of earlier nodes, and a departure is a matter of the node.
    if (assumptions_.late_symbols == nullptr && !allows_departures_) repeats_.Reserve(graph->order_list().size());
    const AbstractBasePtr result = InferBody(*graph);
    SettleAndSimplify(stage_start_);

    for (const CNodePtr &node : graph->order_list()) report_.coverage.Count(node->abstract());
    report_.coverage.nodes = graph->order_list().size();
    ListOutputs(Simplified(result));
    ListRequirements();
    for (const symbolic::Requirement &recorded : facts_.recorded()) report_.recorded.push_back(Located(recorded));
    for (const auto &[value, dtype, origin] : assumptions_.entries()) {
      const CNode &node = *visited_[origin - 1].node;
      report_.assumptions.push_back({value, dtype, OpName(node), node.Where()});
    }
    for (const auto &[name, unknown] : unknown_ops_) {
      report_.diagnostics[unknown.diagnostic].message +=
        unknown.nodes.size() == 1 ? "its results are unknown"
                                  : fmt::format("the results of {} nodes are unknown", unknown.nodes.size());
    }
    report_.context = scope_.context;
    return std::move(report_);
  }

  Report RunForAnyRuntime(const FuncGraphPtr &graph) && {
    allows_departures_ = true;
    return std::move(*this).Run(graph);
  }

  std::vector<Diagnostic> RunOne(CNode &node, symbolic::Facts &facts) && {
    scope_.facts = &facts;
    sets_origins_ = false;
    TryInfer(node);
    return std::move(report_.diagnostics);
  }

  std::optional<AbstractBasePtr> InferCall(const FuncGraphPtr &graph, std::span<const AbstractBasePtr> arguments,
                                           symbolic::Facts &facts, bool avoidable) override {
    const AnfNodePtrList inputs = graph->get_inputs();
    CheckArgumentCount(*graph, arguments.size());
    if (std::ranges::find(calls_, graph.get()) != calls_.end() || calls_.size() == kMaxCallDepth) ThrowTooDeep(*graph);
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i]->set_abstract(arguments[i]);

    const size_t first_diagnostic = report_.diagnostics.size();
    const size_t caller = origin_;
    const size_t first_node = visited_.size();
    symbolic::Facts *outer = std::exchange(scope_.facts, &facts);
    AbstractBasePtr result = InferBody(*graph);
    if (&facts != outer) LeaveSubgraph(*visited_[caller - 1].node, *graph, first_node, first_diagnostic);
    scope_.facts = outer;
    SetOrigin(caller);

    const bool sound = std::ranges::none_of(Since(first_diagnostic), &Diagnostic::is_error);
    if (avoidable) Downgrade(first_diagnostic, "so the model runs only for sizes that avoid this branch");
    if (sound) sound_calls_.push_back(graph.get());
    return sound ? std::optional(std::move(result)) : std::nullopt;
  }

  Mark Now() const override { return report_.diagnostics.size(); }

  void Forget(Mark since) override {
    report_.diagnostics.resize(since);
    absl::erase_if(unknown_ops_, [since](const auto &entry) { return entry.second.diagnostic >= since; });
  }

  void Explain(Mark since, std::string_view note) override {
    for (Diagnostic &diagnostic : Since(since)) {
      if (diagnostic.is_error()) diagnostic.message += fmt::format("\n{}", note);
    }
  }

  bool Excuse(Mark since, std::string_view note) override {
    if (std::ranges::count(Since(since), Diagnostic::Kind::kTypeError, &Diagnostic::kind) != 0) return false;
    Downgrade(since, note);
    return true;
  }

 private:
  struct Visit {
    CNode *node;
    /// What was known when the node's type was last simplified.
    const symbolic::Facts *facts;
    size_t version;
  };
  struct UnknownOp {
    size_t diagnostic;
    absl::flat_hash_set<const CNode *> nodes;
  };

  std::span<Diagnostic> Since(Mark mark) { return std::span(report_.diagnostics).subspan(mark); }

  void Downgrade(Mark since, std::string_view note) {
    Explain(since, note);
    for (Diagnostic &diagnostic : Since(since)) diagnostic.kind = Diagnostic::Kind::kWarning;
  }

  void DeclareInput(AnfNode &input) {
    if (input.abstract() == nullptr) {
      throw UsageError(fmt::format("the input '{}' has no type", Escaped(input.fullname_with_scope())));
    }
    // A type that an earlier check gave to a result says nothing of the values that this input gets.
    if (const auto *typed = input.abstract()->as<AbstractTensor>(); typed != nullptr && typed->extremes() != nullptr) {
      input.set_abstract(std::make_shared<AbstractTensor>(typed->dtype(), *typed->shape()));
    }
    input.set_abstract(Adopted(input.abstract()));
    report_.inputs.push_back({input.fullname_with_scope(), input.abstract()});
    const auto *tensor = input.abstract()->as<AbstractTensor>();
    for (const Dim size : tensor != nullptr ? tensor->dims() : DimSpan()) {
      if (facts_.Require(ops::Ge(size, 0))) continue;
      report_.diagnostics.push_back(
        {.message = fmt::format("{}: the size {} is negative", NodeTitle("input", input.Where()), size),
         .where = input.Where()});
    }
  }

  /// `value` with its formulas in this check's context.
  AbstractBasePtr Adopted(const AbstractBasePtr &value) {
    if (value->context() == nullptr) return value;
    if (scope_.context == nullptr) scope_.context = value->context()->shared_from_this();
    return abstract::Import(value, *scope_.context);
  }

  AbstractBasePtr InferBody(const FuncGraph &graph) {
    if (graph.get_return() == nullptr) {
      report_.diagnostics.push_back({.message = graph.ToString() + " has no output", .where = graph.name()});
      return AbstractTensor::Unknown();
    }
    calls_.push_back(&graph);
    for (const AnfNodePtr &parameter : graph.parameters()) SetLeafType(*parameter);
    for (const CNodePtr &node : graph.order_list()) node->set_abstract(nullptr);
    graph.get_return()->set_abstract(nullptr);
    // Nodes are nearly always made after their operands, and then need no sorting.
    if (!std::ranges::all_of(graph.order_list(), [this](const CNodePtr &node) { return TryInfer(*node); }) ||
        !TryInfer(*graph.get_return())) {
      InferSorted(graph);
    }
    calls_.pop_back();
    return graph.get_return()->abstract();
  }

  void InferSorted(const FuncGraph &graph) {
    AnfNodePtrList roots(graph.order_list().begin(), graph.order_list().end());
    roots.push_back(graph.get_return());
    try {
      for (const AnfNodePtr &node : TopoSort(roots)) {
        if (node->is_cnode() && node->abstract() == nullptr && !TryInfer(static_cast<CNode &>(*node))) {
          throw ValueError(fmt::format("'{}' uses a parameter of another graph", Escaped(node->ToString())));
        }
      }
    } catch (const ValueError &error) {
      report_.diagnostics.push_back({.message = error.what(), .where = graph.name()});
      graph.get_return()->set_abstract(AbstractTensor::Unknown());
    }
  }

  /// Gives a parameter or a constant its type, in this check's context.
  void SetLeafType(AnfNode &leaf) {
    if (leaf.abstract() != nullptr) {
      if (leaf.abstract()->context() != nullptr) leaf.set_abstract(Adopted(leaf.abstract()));
      return;
    }
    try {
      leaf.set_abstract(leaf.is_value_node() ? static_cast<ValueNode &>(leaf).value()->ToAbstract() : WeightType(leaf));
    } catch (const ValueError &error) {
      report_.diagnostics.push_back(
        {.message =
           fmt::format("{}: {}", NodeTitle(leaf.is_value_node() ? "constant" : "weight", leaf.Where()), error.what()),
         .where = leaf.Where()});
      leaf.set_abstract(AbstractTensor::Unknown());
    }
  }

  static AbstractBasePtr WeightType(const AnfNode &weight) {
    const ValuePtr &initial = weight.as<Parameter>()->default_param();
    const auto *tensor = initial != nullptr ? initial->as<tensor::Tensor>() : nullptr;
    if (tensor == nullptr) return AbstractTensor::Unknown();
    return std::make_shared<AbstractTensor>(tensor->data_type(), abstract::Shape(tensor->shape()));
  }

  /// False if an operand has no type yet.
  bool TryInfer(CNode &node) {
    for (const AnfNodePtr &operand : std::span(node.inputs()).subspan(1)) {
      if (operand->is_value_node()) SetLeafType(*operand);
      if (operand->abstract() == nullptr) return false;
    }
    const size_t version = scope_.facts->version();
    visited_.push_back({&node, scope_.facts, version});
    const auto bound = bound_ops_.find(node.primitive());
    const ops::BoundOp *op = bound != bound_ops_.end() ? &bound->second : nullptr;
    // A sub-graph may be checked several times, and its nodes then change their types.
    Repeats::Place *place = op != nullptr && calls_.size() == 1 ? repeats_.PlaceOf(node, op->def()) : nullptr;
    if (place != nullptr && Repeats::IsRepeat(node, op->def(), *place, version)) {
      node.set_abstract(place->node->abstract());
    } else if (InferAnew(node, op) && place != nullptr && scope_.facts->version() == version) {
      *place = {&node, version};
    }
    // For MindSpore a higher level means less output, and its users often have one set.
    VLOG_IF(1, FLAGS_v == 1) << NodeTitle(OpName(node), node.Where()) << ": " << node.abstract()->ToString();
    return true;
  }

  /// Whether the type is all that came of it. `op` is null if no earlier node had that primitive.
  bool InferAnew(CNode &node, const ops::BoundOp *op) {
    absl::InlinedVector<AbstractBasePtr, 8> operands;
    for (const AnfNodePtr &operand : std::span(node.inputs()).subspan(1)) operands.push_back(operand->abstract());
    SetOrigin(visited_.size());
    const size_t fresh_symbols = scope_.context->fresh_count();
    const size_t earlier_calls = sound_calls_.size();
    const size_t earlier_findings = report_.diagnostics.size() + scope_.facts->recorded().size();
    const size_t position = visited_.size() - 1;
    const bool names_sizes = assumptions_.late_symbols != nullptr && calls_.size() == 1;
    if (names_sizes) node.EraseAttr(kMadeFreshSymbol);
    node.set_abstract(Infer(node, op, operands));
    if (names_sizes && MentionsData(*node.abstract())) NameLateSizes(node, position);
    const bool made_symbol = scope_.context->fresh_count() != fresh_symbols;
    if (made_symbol) node.AddAttr(kMadeFreshSymbol, MakeValue(true));
    if (sound_calls_.size() != earlier_calls) NoteOnlyBranch(node, earlier_calls);
    return !made_symbol && report_.diagnostics.size() + scope_.facts->recorded().size() == earlier_findings;
  }

  /// A type may rely only on conditions that can be tested before its node runs. So the nodes up to this one, which is
  /// at `position`, are simplified now and never again.
  void NameLateSizes(CNode &node, size_t position) {
    const auto sizes = std::make_shared<LateSizes>();
    Simplify(std::exchange(stage_start_, visited_.size()));
    node.set_abstract(WithLateSizes(node.abstract(), *scope_.context, facts_, *sizes, *assumptions_.late_symbols));
    node.AddAttr(kMadeFreshSymbol, MakeValue(true));
    if (sizes->each.empty()) return;
    node.AddAttr(LateSizes::kOfResults, sizes);
    // Its results belong to the next stage.
    visited_.push_back(Visit(visited_[position]));
  }

  void NoteOnlyBranch(CNode &node, size_t earlier_calls) {
    node.EraseAttr(kOnlyBranch);
    if (node.IsApply(prim::kPrimIf) && sound_calls_.size() == earlier_calls + 1) {
      node.AddAttr(kOnlyBranch, MakeValue<int64_t>(GetValueNode(node.input(2)).get() == sound_calls_.back() ? 2 : 3));
    }
    sound_calls_.resize(earlier_calls);
  }

  AbstractBasePtr Infer(const CNode &node, const ops::BoundOp *bound, std::span<const AbstractBasePtr> operands) {
    const Primitive *primitive = node.primitive();
    const ops::OpDef *def = nullptr;
    try {
      if (primitive == nullptr) return Call(node, operands);
      if (bound == nullptr) {
        def = ops::FindOp(primitive->name());
        if (def == nullptr) return SkipUnknownOp(node);
        // Abseil's maps do not survive a constructor that throws.
        bound = &bound_ops_.try_emplace(primitive, ops::BoundOp(*primitive, *def)).first->second;
      }
      const ops::BoundOp &op = *bound;
      def = &op.def();
      if (const auto departure = allows_departures_ ? DepartureOf(node, op, *scope_.facts) : std::nullopt) {
        return departure->Applied(InferWithoutLearning(op, operands), *scope_.context);
      }
      AbstractBasePtr result = ops::InferOp(op, operands, scope_);
      // A graph that is being traced decides its tests on sizes by the rules alone.
      return sets_origins_ ? indices_.Follow(op, operands, std::move(result), scope_) : result;
    } catch (const TypeError &error) {
      AddError(Diagnostic::Kind::kTypeError, node, error.what(), def, operands);
    } catch (const ops::SizeConflict &error) {
      AddError(Diagnostic::Kind::kValueError, node, error.what(), def, operands, error.sizes());
    } catch (const ValueError &error) {
      AddError(Diagnostic::Kind::kValueError, node, error.what(), def, operands);
    }
    // Nothing follows from an unknown value, so the fault is reported once.
    return AbstractTensor::Unknown();
  }

  AbstractBasePtr InferWithoutLearning(const ops::BoundOp &op, std::span<const AbstractBasePtr> operands) {
    symbolic::Facts forgotten = scope_.facts->Branch();
    ops::Scope scope = scope_;
    scope.facts = &forgotten;
    return ops::InferOp(op, operands, scope);
  }

  AbstractBasePtr Call(const CNode &node, std::span<const AbstractBasePtr> arguments) {
    const auto graph = GetValueNode<FuncGraphPtr>(node.input(0));
    if (graph == nullptr) throw ValueError("the callee must be a primitive or a graph");
    return InferCall(graph, arguments, *scope_.facts, false).value_or(AbstractTensor::Unknown());
  }

  AbstractBasePtr SkipUnknownOp(const CNode &node) {
    const auto [entry, is_new] = unknown_ops_.try_emplace(OpName(node), UnknownOp{report_.diagnostics.size()});
    entry->second.nodes.insert(&node);
    if (is_new) {
      report_.diagnostics.push_back({Diagnostic::Kind::kWarning,
                                     NodeTitle(OpName(node), node.Where()) + ": there is no rule for this op, so ",
                                     node.Where()});
    }
    return AbstractTensor::Unknown();
  }

  void AddError(Diagnostic::Kind kind, const CNode &node, std::string_view broken_rule, const ops::OpDef *def,
                std::span<const AbstractBasePtr> operands, DimSpan sizes = {}) {
    std::string message = fmt::format("{}: {}", NodeTitle(OpName(node), node.Where()), broken_rule);
    if (def != nullptr && !operands.empty()) message += "\noperands " + ops::OperandsText(*def, operands);
    if (report_.diagnostics.size() < kErrorsWithNotes) {
      for (const std::string &note : SourceNotes(node, sizes)) message += "\n" + note;
      if (kind == Diagnostic::Kind::kValueError) message += RelatedRequirements(SymbolsIn(operands), facts_, Locator());
    }
    report_.diagnostics.push_back({kind, std::move(message), node.Where()});
  }

  void ListRequirements() {
    const std::vector<symbolic::Requirement> solved = facts_.Solved();
    for (const symbolic::Requirement &needed : solved) report_.requirements.push_back(Located(needed));
    // After another error the requirements are not whole, and a conflict is likely to be that error again.
    if (!report_.ok()) return;
    if (auto conflict = Unsatisfiable(solved, facts_, Locator())) report_.diagnostics.push_back(std::move(*conflict));
  }

  void LeaveSubgraph(CNode &caller, const FuncGraph &graph, size_t first_node, Mark entered) {
    // What a loop's body demands of a size that varies is checked by its nodes alone, so their operands must not rely
    // on it.
    if (!IsLoop(caller)) SettleAndSimplify(first_node);
    std::vector<Requirement> conditions;
    for (const symbolic::Requirement &recorded : scope_.facts->recorded()) {
      if (!recorded.condition.depends_on_data()) conditions.push_back(Located(recorded));
    }
    const bool can_run = std::ranges::none_of(Since(entered), &Diagnostic::is_error);
    const auto noted = std::make_shared<SubgraphConditions>(std::move(conditions), can_run);
    for (size_t i = 1; i < caller.size(); ++i) {
      if (GetValueNode(caller.input(i)).get() == &graph) caller.AddAttr(SubgraphConditions::Key(i), noted);
    }
  }

  /// A fact such as `height >= 1` often arrives after the formula that needs it.
  void SettleAndSimplify(size_t first_node) {
    if (const std::optional<symbolic::Requirement> impossible = scope_.facts->Settle()) {
      report_.diagnostics.push_back(RuledOut(*impossible, *scope_.facts, Locator()));
    }
    Simplify(first_node);
  }

  void Simplify(size_t first_node) {
    const size_t version = scope_.facts->version();
    for (const Visit &visit : std::span(visited_).subspan(first_node)) {
      const bool current = visit.facts == scope_.facts && visit.version == version;
      if (!current && visit.node->abstract() != nullptr) visit.node->set_abstract(Simplified(visit.node->abstract()));
    }
  }

  AbstractBasePtr Simplified(const AbstractBasePtr &value) const {
    AbstractBasePtr simpler = value->MapDims([this](Dim dim) {
      // A negative size means that the node cannot run under these facts, as in a branch that they rule out.
      const Dim simple = scope_.facts->Simplify(dim);
      return simple.is_static() && simple.value() < 0 ? dim : simple;
    });
    return simpler != nullptr ? simpler : value;
  }

  void ListOutputs(const AbstractBasePtr &result) {
    const auto *tuple = result->as<abstract::AbstractTuple>();
    if (tuple == nullptr) return report_.outputs.push_back({"output", result});
    for (size_t i = 0; i < tuple->size(); ++i) report_.outputs.push_back({fmt::format("output{}", i), (*tuple)[i]});
  }

  void SetOrigin(size_t origin) {
    origin_ = assumptions_.origin = origin;
    if (sets_origins_) scope_.facts->set_origin(origin);
  }

  Requirement Located(const symbolic::Requirement &requirement) const {
    if (requirement.origin == 0 || !sets_origins_) return {.condition = requirement.condition};
    const CNode &node = *visited_[requirement.origin - 1].node;
    return {requirement.condition, OpName(node), node.Where()};
  }

  std::function<Requirement(const symbolic::Requirement &)> Locator() const {
    return std::bind_front(&Checker::Located, this);
  }

  symbolic::Facts facts_;
  ops::Assumptions assumptions_;
  ops::IndexTracker indices_;
  Repeats repeats_;
  ops::Scope scope_;
  Report report_;
  /// An origin is a position in this list, counted from 1; 0 stands for the inputs.
  std::vector<Visit> visited_;
  size_t origin_ = 0;
  /// The first of the nodes since the latest late size.
  size_t stage_start_ = 0;
  /// False under the facts of a caller, who has a numbering of its own.
  bool sets_origins_ = true;
  bool allows_departures_ = false;
  std::vector<const FuncGraph *> calls_;
  /// The graphs that the nodes now being inferred have called without a fault.
  std::vector<const FuncGraph *> sound_calls_;
  absl::node_hash_map<const Primitive *, ops::BoundOp> bound_ops_;
  absl::flat_hash_map<std::string, UnknownOp> unknown_ops_;
};

}  // namespace

Report CheckGraph(const FuncGraphPtr &graph, symbolic::ContextPtr context) {
  return CheckGraphTrusting(ops::Assumptions::Trust::kAll, graph, std::move(context));
}

Report CheckGraphTrusting(ops::Assumptions::Trust trust, const FuncGraphPtr &graph, symbolic::ContextPtr context,
                          absl::flat_hash_set<Dim> *late_symbols) {
  MS_EXCEPTION_IF_NULL(graph);
  const AtWork working;
  return Checker(std::move(context), trust, late_symbols).Run(graph);
}

Report CheckGraphForAnyRuntime(const FuncGraphPtr &graph, symbolic::ContextPtr context) {
  const AtWork working;
  return Checker(std::move(context), ops::Assumptions::Trust::kNone).RunForAnyRuntime(graph);
}

std::vector<Diagnostic> CheckNode(CNode &node, symbolic::Facts &facts, symbolic::ContextPtr context) {
  return Checker(std::move(context)).RunOne(node, facts);
}

std::string NodeTitle(std::string_view op, std::string_view where) {
  return where.empty() ? Escaped(op) : fmt::format("{} '{}'", Escaped(op), Escaped(where));
}

}  // namespace mindspore::compiler

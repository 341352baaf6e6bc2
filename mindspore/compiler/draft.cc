#include "compiler/draft.h"

#include <numeric>

#include "compiler/check_node.h"
#include "compiler/findings.h"
#include "compiler/formula_constant.h"
#include "compiler/gradient.h"
#include "compiler/lower.h"
#include "compiler/passes/passes.h"
#include "kernels/eager.h"
#include "ops/infer.h"
#include "ops/registry.h"
#include "utils/text.h"

namespace mindspore::compiler {
namespace {

using kernels::Array;

const abstract::AbstractTensor *WithKnownElements(const AnfNode &node) {
  const auto *type = node.abstract()->as<abstract::AbstractTensor>();
  const bool known = type != nullptr && type->contents() != nullptr &&
                     std::ranges::all_of(*type->contents(), &abstract::Element::is_static);
  return known ? type : nullptr;
}

Array KnownElements(const abstract::AbstractTensor &type) {
  Array array = ArrayFor(type);
  kernels::HeapMemoryManager().allocate_memory(array);
  Materialize(*type.contents(), &Dim::value, array);
  return array;
}

}  // namespace

Draft::Draft(std::string name)
    : shared_(std::make_shared<Shared>()), graph_(std::make_shared<FuncGraph>(std::move(name))) {}

Draft::Draft(std::string name, symbolic::ContextPtr context) : Draft(std::move(name)) {
  shared_->context = std::move(context);
  shared_->keeps_faults = true;
}

Draft::Draft(std::shared_ptr<Draft> outer, std::string name)
    : outer_(std::move(outer)),
      shared_(outer_->shared_),
      graph_(std::make_shared<FuncGraph>(std::move(name))),
      facts_(outer_->facts_.Branch()) {
  size_t depth = 0;
  for (const Draft *draft = outer_.get(); draft != nullptr; draft = draft->outer_.get()) ++depth;
  if (depth == kMaxCallDepth) ThrowTooDeep(*graph_);
}

std::vector<Requirement> Draft::Requirements() const {
  std::vector<Requirement> requirements;
  for (const auto &[condition, origin] : facts_.Solved()) {
    const CNode *node = origin != 0 ? shared_->nodes[origin - 1].get() : nullptr;
    const std::string op = node != nullptr && node->primitive() != nullptr ? node->primitive()->written_name() : "call";
    requirements.push_back(node != nullptr ? Requirement{condition, op, node->Where()} : Requirement{condition});
  }
  return requirements;
}

AnfNodePtr Draft::AddInput(const std::string &name, AbstractBasePtr type) {
  for (const Dim size : type->as<abstract::AbstractTensor>()->dims()) facts_.Assume(symbolic::Ge(size, 0));
  const ParameterPtr input = graph_->add_parameter();
  input->set_name(name);
  input->set_abstract(std::move(type));
  return input;
}

AnfNodePtr Draft::AddWeight(const std::string &name, const tensor::TensorPtr &value, const Place &declared) {
  if (outer_ != nullptr) return outer_->AddWeight(name, value, declared);
  const ParameterPtr weight = graph_->AddWeightParameter(name);
  weight->set_default_param(value);
  weight->set_debug_info(declared.location);
  weight->set_abstract(std::make_shared<abstract::AbstractTensor>(value->data_type(), abstract::Shape(value->shape())));
  return weight;
}

AnfNodePtr Draft::Local(const AnfNodePtr &node) {
  if (node->is_value_node()) {
    if (node->abstract() == nullptr) node->set_abstract(GetValueNode(node)->ToAbstract());
    return node;
  }
  if (node->func_graph() == graph_) return node;
  if (outer_ == nullptr) throw UsageError("a value is used outside the graph that computes it");
  const AnfNodePtr outside = outer_->Local(node);
  AnfNodePtr &stand_in = stand_ins_[outside.get()];
  if (stand_in == nullptr) {
    stand_in = graph_->add_parameter();
    stand_in->set_fullname_with_scope(outside->fullname_with_scope());
    stand_in->set_debug_info(outside->debug_info());
    stand_in->set_abstract(outside->abstract());
    captured_.push_back(outside);
  }
  return stand_in;
}

CNodePtr Draft::NewNode(const ValuePtr &callee, AnfNodePtrList operands, const Place &place) {
  for (AnfNodePtr &operand : operands) operand = Local(operand);
  operands.insert(operands.begin(), NewValueNode(callee));
  return AsOrigin(graph_->NewCNode(std::move(operands)), place);
}

CNodePtr Draft::AsOrigin(const CNodePtr &node, const Place &place) {
  if (const auto primitive = GetValueNode<PrimitivePtr>(node->input(0))) primitive->set_written_name(place.op);
  node->set_fullname_with_scope(place.scope);
  node->set_debug_info(place.location);
  shared_->nodes.push_back(node);
  facts_.set_origin(shared_->nodes.size());
  return node;
}

AnfNodePtrList Draft::Apply(const PrimitivePtr &primitive, const AnfNodePtrList &operands, const Place &place) {
  const auto keep_faulty = [&] {
    const CNodePtr node = NewNode(primitive, operands, place);
    node->set_abstract(abstract::AbstractTensor::Unknown());
    return AnfNodePtrList{node};
  };
  const ops::OpDef *def = ops::FindOp(primitive->name());
  if (def == nullptr && shared_->keeps_faults) return keep_faulty();
  if (def == nullptr) throw UsageError(fmt::format("there is no op called '{}'", Escaped(primitive->name())));
  AbstractBasePtrList types;
  for (const AnfNodePtr &operand : operands) types.push_back(Local(operand)->abstract());

  // The node comes after its rule, so that a program that catches the error goes on with a sound graph.
  facts_.set_origin(shared_->nodes.size() + 1);
  ops::Scope scope{.facts = &facts_, .context = context()};
  AbstractBasePtr type;
  try {
    type = ops::InferOp(ops::BoundOp(*primitive, *def), types, scope);
  } catch (...) {
    if (shared_->keeps_faults) return keep_faulty();
    // What the rule required before it failed belongs to this op, which stays out of the graph.
    AsOrigin(std::make_shared<CNode>(AnfNodePtrList{NewValueNode(primitive)}, graph_), place);
    throw;
  }
  const CNodePtr node = NewNode(primitive, operands, place);
  node->set_abstract(std::move(type));
  const auto is_constant = [this](const AnfNodePtr &input) { return IsConstant(input); };
  const bool makes_tuple = primitive->name() == prim::kPrimMakeTuple->name();
  if (!def->impure && !makes_tuple && std::ranges::all_of(node->inputs(), is_constant))
    shared_->constants.insert(node.get());
  return makes_tuple ? AnfNodePtrList{node} : Unpacked(node, place);
}

AnfNodePtrList Draft::Unpacked(const CNodePtr &node, const Place &place) {
  const auto *items = node->abstract()->as<abstract::AbstractTuple>();
  if (items == nullptr) return {node};
  AnfNodePtrList results;
  for (int64_t i = 0; i < std::ssize(items->elements()); ++i) {
    std::ranges::move(Apply(prim::kPrimTupleGetItem->Clone(), {node, NewValueNode(i)}, place),
                      std::back_inserter(results));
  }
  return results;
}

AnfNodePtrList Draft::CallSubgraphs(const CNodePtr &node, const Place &place) {
  for (const Diagnostic &diagnostic : CheckNode(*node, facts_, context())) {
    if (shared_->keeps_faults) break;
    if (diagnostic.kind == Diagnostic::Kind::kTypeError) throw TypeError(diagnostic.message);
    if (diagnostic.is_error()) throw ValueError(diagnostic.message);
  }
  return Unpacked(node, place);
}

AnfNodePtrList Draft::If(const AnfNodePtr &condition, Draft &yes, Draft &no, const Place &place) {
  // Both branches take the same arguments.
  for (const AnfNodePtr &outside : no.captured_) yes.Local(outside);
  AnfNodePtrList parameters;
  for (const AnfNodePtr &outside : yes.captured_) parameters.push_back(no.Local(outside));
  no.graph_->set_parameters(std::move(parameters));

  AnfNodePtrList operands = {condition, NewValueNode(yes.graph_), NewValueNode(no.graph_)};
  operands.insert(operands.end(), yes.captured_.begin(), yes.captured_.end());
  return CallSubgraphs(NewNode(prim::kPrimIf->Clone(), std::move(operands), place), place);
}

AnfNodePtrList Draft::While(const AnfNodePtr &condition, Draft &body, const AnfNodePtrList &state, const Place &place) {
  AnfNodePtrList operands = {condition, NewValueNode(body.graph_)};
  operands.insert(operands.end(), state.begin(), state.end());
  operands.insert(operands.end(), body.captured_.begin(), body.captured_.end());
  const PrimitivePtr loop = prim::kPrimWhile->Clone();
  loop->set_attr("state_count", MakeValue(std::ssize(state)));
  return CallSubgraphs(NewNode(loop, std::move(operands), place), place);
}

AnfNodePtrList Draft::Call(const FuncGraphPtr &model, AnfNodePtrList inputs,
                           const absl::flat_hash_map<const Value *, AnfNodePtr> &weights, const Place &place) {
  RefuseIfOnlyChecked(*model);
  // Each call gets a copy, whose nodes then have the types of that call.
  const FuncGraphPtr copy = InlineCalls(model);
  AnfNodePtrList parameters = copy->get_inputs();
  AnfNodePtrList kept;
  for (const AnfNodePtr &parameter : std::span(copy->parameters()).subspan(parameters.size())) {
    auto &weight = static_cast<Parameter &>(*parameter);
    const auto replacement = weights.find(weight.default_param().get());
    (replacement != weights.end() ? parameters : kept).push_back(parameter);
    if (replacement == weights.end()) continue;
    weight.set_default_param(nullptr);
    inputs.push_back(replacement->second);
  }
  parameters.insert(parameters.end(), kept.begin(), kept.end());
  copy->set_parameters(std::move(parameters));
  return CallSubgraphs(NewNode(copy, std::move(inputs), place), place);
}

AnfNodePtrList Draft::CallWithGradients(Draft &function, AnfNodePtrList arguments, std::vector<size_t> seeded,
                                        const AnfNodePtrList &seeds, const Place &place) {
  using Seeds = GradientOptions::Seeds;
  GradientOptions options{std::vector<size_t>(arguments.size()), std::move(seeded),
                          seeds.empty() ? Seeds::kOnes : Seeds::kInputs};
  std::iota(options.parameters.begin(), options.parameters.end(), 0);
  const FuncGraphPtr graph = Differentiate(function.graph_, options, context());
  arguments.insert(arguments.end(), function.captured_.begin(), function.captured_.end());
  arguments.insert(arguments.end(), seeds.begin(), seeds.end());
  return CallSubgraphs(NewNode(graph, std::move(arguments), place), place);
}

AnfNodePtrList Draft::WithGradient(const AnfNodePtrList &results, const AnfNodePtrList &sources, Draft &backward,
                                   const Place &place) {
  const PrimitivePtr tuple = shared_->own_gradients.emplace_back(prim::kPrimMakeTuple->Clone());
  AnfNodePtrList items = results;
  items.insert(items.end(), sources.begin(), sources.end());
  items.insert(items.end(), backward.captured_.begin(), backward.captured_.end());
  const AnfNodePtr all = Apply(tuple, items, place)[0];
  tuple->set_attr(kOwnGradient, backward.graph_);
  tuple->set_attr(kOwnResults, MakeValue(std::ssize(results)));
  tuple->set_attr(kOwnSources, MakeValue(std::ssize(sources)));
  AnfNodePtrList given;
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    given.push_back(Apply(prim::kPrimTupleGetItem->Clone(), {all, NewValueNode(i)}, place)[0]);
  }
  return given;
}

void Draft::Return(const AnfNodePtrList &results) {
  graph_->set_output(Apply(prim::kPrimMakeTuple->Clone(), results, {})[0]);
}

FuncGraphPtr Draft::Finish(AnfNodePtrList results, std::vector<std::pair<AnfNodePtr, AnfNodePtr>> updates) {
  // Nothing is differentiated any more, and files have no form for these.
  for (const PrimitivePtr &tuple : shared_->own_gradients) {
    for (const std::string &name : {kOwnGradient, kOwnResults, kOwnSources}) tuple->EraseAttr(name);
  }
  // Whatever reads an updated weight means its old value, and gets a copy that the update cannot reach.
  const std::vector<CNodePtr> readers = graph_->order_list();
  absl::flat_hash_map<const AnfNode *, AnfNodePtr> loads;
  absl::flat_hash_set<const AnfNode *> updated;
  for (const auto &[weight, value] : updates) updated.insert(weight.get());
  const auto old_value = [&](const AnfNodePtr &node) {
    if (!updated.contains(node.get())) return Local(node);
    AnfNodePtr &load = loads[node.get()];
    if (load == nullptr) load = graph_->NewEffect(prim::kPrimLoad, {node});
    return load;
  };
  for (const CNodePtr &reader : updates.empty() ? std::span<const CNodePtr>() : readers) {
    for (size_t i = 1; i < reader->size(); ++i) reader->set_input(i, old_value(reader->input(i)));
  }
  for (AnfNodePtr &result : results) result = old_value(result);
  for (auto &[weight, value] : updates) value = old_value(value);
  for (const auto &[weight, value] : updates) graph_->NewEffect(prim::kPrimAssign, {weight, value});
  graph_->set_output(results.size() == 1 ? results[0] : graph_->NewCNode(prim::kPrimMakeTuple, results));
  return graph_;
}

bool Draft::IsConstant(const AnfNodePtr &node) const {
  return node->is_value_node() || shared_->constants.contains(node.get()) || WithKnownElements(*node) != nullptr;
}

std::optional<Array> Draft::ConstantValue(const AnfNodePtr &node) const {
  if (!IsConstant(node)) return std::nullopt;
  if (node->is_value_node()) return kernels::Operand(GetValueNode(node)).array;
  // Computing a value keeps the sign of a zero.
  const auto told_by_type = [this](const AnfNode &value) {
    const abstract::AbstractTensor *type = WithKnownElements(value);
    return type != nullptr && (HasFormulaContents(*type) || !shared_->constants.contains(&value)) ? type : nullptr;
  };
  if (const abstract::AbstractTensor *type = told_by_type(*node)) return KnownElements(*type);

  absl::flat_hash_map<const AnfNode *, std::vector<Array>> values;
  for (const AnfNodePtr &step : TopoSort(node)) {
    if (step->is_value_node() || !IsConstant(step)) continue;
    if (const abstract::AbstractTensor *type = told_by_type(*step)) {
      values[step.get()] = {KnownElements(*type)};
      continue;
    }
    const CNode &application = *step->as<CNode>();
    std::vector<Array> results;
    if (application.IsApply(prim::kPrimTupleGetItem)) {
      results = {values.at(application.input(1).get())[GetValue<size_t>(GetValueNode(application.input(2)))]};
    } else {
      std::vector<kernels::Operand> operands;
      for (const AnfNodePtr &input : std::span(application.inputs()).subspan(1)) {
        input->is_value_node() ? operands.emplace_back(GetValueNode(input))
                               : operands.emplace_back(values.at(input.get())[0]);
      }
      results = kernels::Evaluate(*application.primitive(), operands);
    }
    values[step.get()] = std::move(results);
  }
  return values.at(node.get())[0];
}

}  // namespace mindspore::compiler

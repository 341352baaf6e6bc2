#include "formats/mindir/reader/interpreter.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "compiler/check.h"
#include "compiler/gradients/prepare.h"
#include "utils/text.h"

namespace mindspore::mindir::reader {
namespace {

using Kind = Term::Kind;

constexpr size_t kMaxDepth = 1000;
/// Inlining can make a small file stand for a huge graph, so the nodes that are read are limited.
constexpr size_t kFreeSteps = 200'000;
constexpr size_t kStepsPerNode = 64;

std::string_view Where(const proto::Node &node) { return node.domain().empty() ? node.output(0) : node.domain(); }

TermPtr WithArguments(const TermPtr &callee, std::span<const TermPtr> arguments) {
  if (IsUnknown(*callee)) return callee;
  if (callee->kind != Kind::kFunction && callee->kind != Kind::kChoice) throw TypeError("it needs a function");
  Term bound = *callee;
  if (bound.kind == Kind::kFunction) {
    bound.items.insert(bound.items.end(), arguments.begin(), arguments.end());
  } else {
    for (TermPtr &side : bound.items) side = WithArguments(side, arguments);
  }
  return std::make_shared<Term>(std::move(bound));
}

TermPtr AsViewOf(const TermPtr &result, const TermPtr &base, const AnfNodePtr &base_value) {
  Term view = *result;
  for (TermPtr &item : view.items) item = AsViewOf(item, base, base_value);
  view.base = base;
  view.base_value = base_value;
  return std::make_shared<Term>(std::move(view));
}

}  // namespace

Interpreter::Interpreter(const ModelFile &file, std::shared_ptr<compiler::Draft> draft)
    : file_(file), program_(file), draft_(std::move(draft)) {}

FuncGraphPtr Interpreter::Run(const Terms &arguments) {
  const proto::Graph &main = *program_.main().graph;
  Frame &weights = frames_.emplace_back();
  for (const proto::Tensor &weight : main.parameter()) {
    const AnfNodePtr node = draft_->AddWeight(std::string(UserName(weight.name())), file_.ReadTensor(weight), {});
    weights.values[weight.name()] = std::make_shared<Term>(Term{.node = node, .is_weight = true});
  }
  const auto callee =
    std::make_shared<Term>(Term{.kind = Kind::kFunction, .function = &program_.main(), .frame = &weights});
  AnfNodePtrList results;
  try {
    proto::Node site;
    site.add_output(main.name());
    Terms leaves;
    Flatten(Call(callee, arguments, site, false), leaves);
    for (const TermPtr &leaf : leaves) {
      if (!leaf->is_none() && !leaf->is_monad()) results.push_back(Current(*leaf, memory_));
    }
  } catch (const ValueError &error) {
    Fault("graph", main.name(), error.what());
  } catch (const TypeError &error) {
    Fault("graph", main.name(), error.what());
  }
  std::vector<std::pair<AnfNodePtr, AnfNodePtr>> updates;
  for (const auto &[serial, change] : memory_) {
    if (change.tensor->is_weight) updates.emplace_back(change.tensor->node, change.value);
  }
  return draft_->Finish(std::move(results), std::move(updates));
}

TermPtr Interpreter::Inline(const Term &callee, const Terms &arguments) {
  const Function &function = *callee.function;
  const proto::Graph &graph = *function.graph;
  if (std::ssize(arguments) != graph.input_size()) {
    throw ValueError(fmt::format("the graph '{}' takes {}, but is given {}", Escaped(graph.name()),
                                 Counted(graph.input_size(), "argument"), arguments.size()));
  }
  Frame &frame = frames_.emplace_back(Frame{&function, callee.frame});
  for (int i = 0; i < graph.input_size(); ++i) frame.values[graph.input(i).name()] = arguments[i];
  calls_.push_back(&function);
  const absl::Cleanup leave = [this] { calls_.pop_back(); };

  // Inside a construct a tail call gives that construct's business, of which the file's types do not speak.
  const bool is_diverted = InnermostTarget() != nullptr;
  for (const proto::Node &node : graph.node()) {
    if (node.op_type() == "Constant") continue;
    const bool is_tail = &node == function.tail_call;
    TermPtr result = Evaluate(node, frame, is_tail);
    if (is_tail && is_diverted) return result;
    claims_.push_back(
      {program_.OpName(node).empty() ? "call" : program_.OpName(node), Where(node), TypeOfResult(node), result});
    frame.values[node.output(0)] = std::move(result);
    // What follows would only be there to give the graph a type.
    if (&node == function.raises) return Unknown();
  }
  Terms results;
  for (const proto::ValueInfo &output : graph.output()) results.push_back(Lookup(output.name(), frame));
  return results.size() == 1 ? results[0] : TupleOf(std::move(results));
}

TermPtr Interpreter::Lookup(std::string_view name, Frame &frame) {
  const Program::Definition *definition = program_.FindNode(name);
  if (definition != nullptr && definition->node->op_type() == "Constant") {
    if (const auto found = frame.constants.find(name); found != frame.constants.end()) return found->second;
    const auto &attributes = definition->node->attribute();
    const auto value = std::find_if_not(attributes.begin(), attributes.end(), IsResultType);
    if (value == attributes.end()) throw ValueError(fmt::format("the constant '{}' has no value", Escaped(name)));
    return frame.constants[name] = Constant(ReadValue(*value, file_));
  }
  if (const Function *function = program_.FindFunction(name)) {
    return std::make_shared<Term>(Term{.kind = Kind::kFunction, .function = function, .frame = &frame});
  }
  for (const Frame *scope = &frame; scope != nullptr; scope = scope->outer) {
    if (const auto found = scope->values.find(name); found != scope->values.end()) return found->second;
    if (definition == nullptr || definition->owner != scope->function) continue;
    // A free variable may come later in its own graph than the call that needs it.
    if (scope == &frame) throw ValueError(fmt::format("'{}' is used before it is computed", Escaped(name)));
    const TermPtr value = Evaluate(*definition->node, frame, false);
    return frame.values[name] = value;
  }
  throw ValueError(fmt::format("it refers to '{}', which is not defined", Escaped(name)));
}

TermPtr Interpreter::Evaluate(const proto::Node &node, Frame &frame, bool in_tail) {
  if (++steps_ > kFreeSteps + kStepsPerNode * program_.node_count()) {
    file_.Refuse(fmt::format("its calls expand to more than {} nodes", steps_ - 1));
  }
  if (depth_ == kMaxDepth) file_.Refuse(fmt::format("its calls are nested more than {} deep", kMaxDepth));
  ++depth_;
  const absl::Cleanup leave = [this] { --depth_; };
  try {
    return Apply(node, frame, in_tail);
  } catch (const ValueError &error) {
    Fault(PlaceOf(node).op, Where(node), error.what());
  } catch (const TypeError &error) {
    Fault(PlaceOf(node).op, Where(node), error.what());
  }
  return Unknown();
}

TermPtr Interpreter::Apply(const proto::Node &node, Frame &frame, bool in_tail) {
  Terms operands;
  for (const std::string &input : node.input()) operands.push_back(Lookup(input, frame));
  const std::string_view op = program_.OpName(node);
  const auto needs = [&](size_t count) {
    if (operands.size() >= count) return;
    throw ValueError(fmt::format("it needs {}, but has {}", Counted(count, "operand"), operands.size()));
  };
  if (op.empty()) return Call(Lookup(Program::Callee(node), frame), operands, node, in_tail);
  if (op == "MakeTuple" || op == "RealMakeTuple" || op == "MakeList" || op == "make_list" || op == "make_tuple") {
    return TupleOf(std::move(operands));
  }
  // The file's order of nodes respects the order of side effects, so these have nothing more to say.
  if (op == "Depend" || op == "UpdateState" || op == "Return") {
    needs(1);
    return operands[0];
  }
  if (op == "Partial") {
    needs(1);
    return WithArguments(operands[0], std::span(operands).subspan(1));
  }
  if (op == "Switch") {
    needs(3);
    AnfNodePtr condition = Builder(*draft_, PlaceOf(node)).Cast(Current(*operands[0], memory_), kNumberTypeBool);
    const auto choice = std::make_shared<Term>(
      Term{.kind = Kind::kChoice, .node = std::move(condition), .items = {operands[1], operands[2]}});
    const bool of_functions = operands[1]->kind == Kind::kFunction || operands[1]->kind == Kind::kChoice;
    return of_functions ? choice : Branch(*choice, {}, node);
  }
  if (op == "raise") {
    const Builder builder(*draft_, PlaceOf(node));
    builder.Require(builder.Number(0, kNumberTypeBool), true, RaisedMessage(node));
    return Unknown();
  }
  return ApplyOp(node, std::move(operands));
}

TermPtr Interpreter::ApplyOp(const proto::Node &node, Terms operands) {
  const std::string_view op = program_.OpName(node);
  bool touches_memory = false;
  for (; !operands.empty() && operands.back()->is_monad(); operands.pop_back()) {
    touches_memory |= operands.back()->value->isa<UMonad>();
  }
  // An item of a tuple is that very tensor, and not its value at the time.
  const bool takes_item = op == "TupleGetItem" || op == "ListGetItem" || op == "list_getitem";
  Terms values;
  for (const TermPtr &operand : operands) values.push_back(takes_item && values.empty() ? operand : Snapshot(operand));

  OpCall call(Builder(*draft_, PlaceOf(node)), std::move(values), SettingsOf(node), TypeOfResult(node),
              program_.FindNode(node.output(0))->is_used_whole);
  const size_t first_new = draft_->node_count();
  TermPtr result = call.Run(touches_memory);
  const auto is_random = [](const CNodePtr &added) { return compiler::IsDraw(*added); };
  if (std::ranges::any_of(std::span(draft_->graph().order_list()).subspan(first_new), is_random))
    draws_.push_back(&node);
  for (const auto &[i, value] : call.writes()) Write(operands[i], value);
  if (call.works_in_place()) return operands[0];
  if (!op.ends_with("View") || operands.empty() || !operands[0]->is_computed()) return result;
  const TermPtr &base = operands[0]->base != nullptr ? operands[0]->base : operands[0];
  return AsViewOf(result, base, Current(*base, memory_));
}

Settings Interpreter::SettingsOf(const proto::Node &node) const {
  const proto::Primitive *primitive = program_.PrimitiveOf(node);
  const auto &attributes = primitive != nullptr ? primitive->attribute() : node.attribute();
  return [this, &attributes, on_node = primitive == nullptr](std::string_view name) -> ValuePtr {
    for (const proto::Attribute &attribute : attributes) {
      if (attribute.name() == name && !(on_node && IsResultType(attribute))) return ReadValue(attribute, file_);
    }
    return nullptr;
  };
}

/// The exception's class and text, with `...` for what is computed.
std::string Interpreter::RaisedMessage(const proto::Node &raise) const {
  const auto text_of = [this](const std::string &name) -> std::string {
    const Program::Definition *part = program_.FindNode(name);
    const bool is_text = part != nullptr && part->node->attribute_size() == 1 && part->node->attribute(0).has_s();
    return is_text ? Escaped(part->node->attribute(0).s()) : "...";
  };
  if (raise.input_size() < 2) return "the model raises an exception";
  const Program::Definition *joined = program_.FindNode(raise.input(1));
  const bool has_parts = joined != nullptr && program_.OpName(*joined->node) == "JoinedStr";
  return fmt::format("the model raises {}: {}", text_of(raise.input(0)),
                     has_parts ? JoinText(joined->node->input(), "", text_of) : text_of(raise.input(1)));
}

AnfNodePtr Interpreter::Current(const Term &term, const Memory &memory) const {
  if (term.base != nullptr && term.base_value != nullptr && Current(*term.base, memory) != term.base_value) {
    throw ValueError("it reads a view of a tensor that has since been changed in place, which is not supported");
  }
  const auto changed = memory.find(term.serial);
  return changed != memory.end() ? changed->second.value : NodeOf(term);
}

TermPtr Interpreter::Snapshot(const TermPtr &term) const {
  if (memory_.empty()) return term;
  if (term->kind == Kind::kTensor) return Computed(Current(*term, memory_));
  if (term->kind != Kind::kTuple || term->node != nullptr) return term;
  Terms items;
  for (const TermPtr &item : term->items) items.push_back(Snapshot(item));
  return TupleOf(std::move(items));
}

void Interpreter::Write(const TermPtr &tensor, AnfNodePtr value) {
  if (tensor->kind != Kind::kTensor) throw TypeError("only a tensor can be changed in place");
  if (tensor->base != nullptr) {
    throw ValueError("it changes a tensor that may share its memory with another, which is not supported");
  }
  memory_[tensor->serial] = {tensor, std::move(value)};
}

void Interpreter::Fault(std::string_view what, std::string_view where, std::string_view problem) {
  constexpr size_t kMaxFaults = 100;
  std::string message = fmt::format("{}: {}", compiler::NodeTitle(what, where), problem);
  if (faults_.size() < kMaxFaults && std::ranges::count(faults_, message, &compiler::Diagnostic::message) == 0) {
    faults_.push_back({.message = std::move(message), .where = std::string(where)});
  }
}

compiler::Place Interpreter::PlaceOf(const proto::Node &node) const {
  const std::string_view op = program_.OpName(node);
  return {std::string(op.empty() ? "call" : op), std::string(Where(node))};
}

}  // namespace mindspore::mindir::reader

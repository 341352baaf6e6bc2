// Calls, choices and loops. MindSpore has no loop node: a loop is a graph that ends in a call of itself, by way of any
// number of others, and whatever follows the loop is one more such call.

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "formats/mindir/reader/interpreter.h"
#include "ops/loop_types.h"
#include "utils/text.h"

namespace mindspore::mindir::reader {
namespace {

using Kind = Term::Kind;
using compiler::Draft;

/// Whether one can stand for the other, whichever way the model goes.
bool Same(const TermPtr &a, const TermPtr &b) {
  if (a == b) return true;
  if (a->kind != b->kind) return false;
  if (a->kind == Kind::kConstant) {
    return (a->is_monad() && b->is_monad()) ||
           (a->is_number() && b->is_number()
              ? KnownReals(*a) == KnownReals(*b) && KnownIntegers(*a) == KnownIntegers(*b)
              : a->value->ToString() == b->value->ToString());
  }
  return a->kind == Kind::kFunction && a->function == b->function && a->frame == b->frame &&
         std::ranges::equal(a->items, b->items, Same);
}

/// Calls `visit` for the parts that stand at the same place, and gives what it returns in that structure.
TermPtr Zip(const TermPtr &a, const TermPtr &b, absl::FunctionRef<TermPtr(const TermPtr &, const TermPtr &)> visit) {
  if (a->kind != Kind::kTuple && b->kind != Kind::kTuple) return visit(a, b);
  if (IsUnknown(*a) || IsUnknown(*b))
    return Zip(IsUnknown(*a) ? b : a, IsUnknown(*a) ? b : a,
               [&](auto &, auto &) { return visit(IsUnknown(*a) ? a : b, IsUnknown(*a) ? a : b); });
  if (a->kind != b->kind || a->items.size() != b->items.size()) {
    throw ValueError("a tuple whose length depends on a branch or a loop is not supported");
  }
  Terms items;
  for (size_t i = 0; i < a->items.size(); ++i) items.push_back(Zip(a->items[i], b->items[i], visit));
  return TupleOf(std::move(items));
}

/// A term for `node`, which has the value of `a` or of `b`. A write to it could not be passed on to a weight.
TermPtr EitherOf(const TermPtr &a, const TermPtr &b, AnfNodePtr node) {
  const auto shared = [](const TermPtr &term) { return term->is_weight ? term : term->base; };
  const Kind kind = a->is_computed() ? a->kind : b->is_computed() ? b->kind : Kind::kNumber;
  return std::make_shared<Term>(
    Term{.kind = kind, .node = std::move(node), .base = shared(a) != nullptr ? shared(a) : shared(b)});
}

/// A node with a fault gives one unknown result.
AnfNodePtrList Padded(AnfNodePtrList results, size_t count) {
  if (results.size() < count) results.resize(count, results.empty() ? Unknown()->node : results[0]);
  return results;
}

}  // namespace

struct Interpreter::LoopState {
  /// By their positions among the flattened arguments, each with a value that it takes.
  std::map<size_t, TermPtr> arguments;
  /// Tensors from outside that are changed in place.
  std::map<uint64_t, TermPtr> tensors;

  size_t size() const { return arguments.size() + tensors.size(); }
};

TermPtr Interpreter::Call(const TermPtr &callee, const Terms &arguments, const proto::Node &site, bool in_tail) {
  // The constructs around a call that returns here have no say in it.
  std::vector<Target> outer = in_tail ? std::vector<Target>() : std::exchange(targets_, {});
  const absl::Cleanup restore = [&] {
    if (!in_tail) targets_ = std::move(outer);
  };
  if (IsUnknown(*callee)) return callee;
  if (callee->kind == Kind::kChoice) return Choose(*callee, arguments, site);
  if (callee->kind != Kind::kFunction) throw TypeError("what it calls is no function");

  const Function &function = *callee->function;
  Terms all = callee->items;
  all.insert(all.end(), arguments.begin(), arguments.end());
  const Target *innermost = InnermostTarget();
  if (innermost != nullptr && innermost->function == &function) {
    const TermPtr packed = TupleOf(std::move(all));
    return innermost->kind == Target::Kind::kJoin ? packed : TupleOf({Constant(MakeValue(true)), packed});
  }
  const FunctionSet barred = TargetFunctions();
  if (innermost != nullptr && innermost->kind == Target::Kind::kNextTrip &&
      (barred.contains(&function) || !MayCall(function, *innermost->function, barred))) {
    memory_ = innermost->memory;
    return innermost->unchanged;
  }
  if (barred.contains(&function)) throw ValueError("the loop never ends");
  if (std::ranges::count(calls_, &function) != 0) {
    throw ValueError(
      fmt::format("the graph '{}' calls itself and then goes on, and recursion that is no loop is not supported",
                  Escaped(function.graph->name())));
  }
  // A call that returns here cannot be part of a loop through the functions that wait for it.
  FunctionSet waiting = barred;
  waiting.insert(calls_.begin(), calls_.end());
  const bool loops = function.leads_to_cycle && MayCall(function, function, waiting);
  return loops ? Loop(*callee, all, site) : Inline(*callee, all);
}

TermPtr Interpreter::Choose(const Term &choice, const Terms &arguments, const proto::Node &site) {
  const auto only = [&](bool first) { return Call(choice.items[first ? 0 : 1], arguments, site, true); };
  if (const auto known = KnownIntegers(*Computed(choice.node)); known && known->size() == 1)
    return only((*known)[0] != 0);
  for (const bool first : {true, false}) {
    const Term &other = *choice.items[first ? 1 : 0];
    if (IsRuledOut(other)) return only(first);
    if (other.function == nullptr || other.function->raises == nullptr) continue;
    Builder(*draft_, PlaceOf(*other.function->raises))
      .Require(choice.node, first, RaisedMessage(*other.function->raises));
    return only(first);
  }
  const Function *join = FindJoin(choice);
  if (join == nullptr) return Branch(choice, arguments, site);

  // Inlining what follows into both sides would double the graph with each choice.
  TermPtr joined;
  {
    targets_.push_back({Target::Kind::kJoin, join});
    const absl::Cleanup leave = [this] { targets_.pop_back(); };
    joined = Branch(choice, arguments, site);
  }
  if (IsUnknown(*joined)) return joined;
  const Term rest{.kind = Kind::kFunction, .function = join, .frame = choice.items[0]->frame};
  return Call(std::make_shared<Term>(rest), joined->items, site, true);
}

TermPtr Interpreter::Branch(const Term &choice, const Terms &arguments, const proto::Node &site) {
  const uint64_t first_inside = Term::NextSerial();
  const auto read = [&](const TermPtr &side) {
    const absl::Cleanup leave = [this, draft = draft_, memory = memory_]() mutable {
      draft_ = std::move(draft);
      memory_ = std::move(memory);
    };
    draft_ = std::make_shared<Draft>(draft_, side->function != nullptr ? side->function->graph->name() : "branch");
    const bool is_value = side->kind != Kind::kFunction && side->kind != Kind::kChoice;
    TermPtr result = is_value ? side : Call(side, arguments, site, true);
    return Side{draft_, std::move(result), memory_};
  };
  Side yes = read(choice.items[0]);
  Side no = read(choice.items[1]);
  const auto output = [&](const Term &a, const Term &b) {
    yes.outputs.push_back(Current(a, yes.memory));
    no.outputs.push_back(Current(b, no.memory));
  };
  const auto passes = [&](const TermPtr &a, const TermPtr &b) { return Same(a, b) && !IsUnknown(*a); };
  Zip(yes.result, no.result, [&](const TermPtr &a, const TermPtr &b) {
    if (!passes(a, b)) output(*a, *b);
    return a;
  });
  Memory changed = yes.memory;
  changed.insert(no.memory.begin(), no.memory.end());
  std::erase_if(changed, [&](const auto &entry) {
    const Term &tensor = *entry.second.tensor;
    const AnfNodePtr before = entry.first < first_inside ? Current(tensor, memory_) : nullptr;
    return before == nullptr || (Current(tensor, yes.memory) == before && Current(tensor, no.memory) == before);
  });
  for (const auto &[serial, change] : changed) output(*change.tensor, *change.tensor);

  yes.draft->Return(yes.outputs);
  no.draft->Return(no.outputs);
  const AnfNodePtrList results =
    Padded(draft_->If(choice.node, *yes.draft, *no.draft, {"Switch", PlaceOf(site).scope}), yes.outputs.size());
  auto next = results.begin();
  TermPtr result = Zip(yes.result, no.result,
                       [&](const TermPtr &a, const TermPtr &b) { return passes(a, b) ? a : EitherOf(a, b, *next++); });
  for (const auto &[serial, change] : changed) memory_[serial] = {change.tensor, *next++};
  return result;
}

/// The While runs the trips that end in another. The one that leaves is read again after it, without the ways back, so
/// the loop's state needs no room for results that do not exist yet.
TermPtr Interpreter::Loop(const Term &callee, const Terms &arguments, const proto::Node &site) {
  const uint64_t first_inside = Term::NextSerial();
  const TermPtr initial = TupleOf(arguments);
  const auto values_of = [this](const LoopState &state, const TermPtr &given, const Memory &memory) {
    Terms leaves;
    Flatten(given, leaves);
    AnfNodePtrList values;
    for (const auto &[position, example] : state.arguments) values.push_back(Current(*leaves.at(position), memory));
    for (const auto &[serial, tensor] : state.tensors) values.push_back(Current(*tensor, memory));
    return values;
  };
  const auto types_of = [](const AnfNodePtrList &nodes) {
    AbstractBasePtrList types;
    for (const AnfNodePtr &node : nodes) types.push_back(node->abstract());
    return types;
  };

  const size_t earlier_draws = draws_.size();
  // Nothing changes until a reading of the body shows that it does.
  LoopState state;
  ops::LoopTypes types({});
  Side body;
  for (const size_t claims = claims_.size(), faults = faults_.size();; claims_.resize(claims), faults_.resize(faults)) {
    TermPtr start;
    Memory at_start;
    {
      const absl::Cleanup leave = [this, draft = draft_, memory = memory_, depth = targets_.size()]() mutable {
        draft_ = std::move(draft);
        memory_ = std::move(memory);
        targets_.resize(depth, {});
      };
      draft_ = std::make_shared<Draft>(draft_, callee.function->graph->name());
      AnfNodePtrList inputs;
      for (const AbstractBasePtr &type : types.types()) inputs.push_back(draft_->AddInput("", type));
      start = Enter(state, initial, inputs);
      at_start = memory_;
      targets_.push_back(
        {Target::Kind::kNextTrip, callee.function, TupleOf({Constant(MakeValue(false)), start}), memory_});
      TermPtr outcome = Inline(callee, start->items);
      body = {draft_, std::move(outcome), memory_};
    }
    if (faults_.size() > faults || IsUnknown(*body.result)) return Unknown();
    if (callee.function->tail_call == nullptr || body.result->items.size() != 2) {
      throw ValueError("it is recursion that is no loop, which is not supported");
    }

    const size_t known = state.size();
    size_t position = 0;
    Zip(start, body.result->items[1], [&](const TermPtr &before, const TermPtr &after) {
      if (!Same(before, after)) state.arguments.emplace(position, after);
      ++position;
      return before;
    });
    for (const auto &[serial, change] : body.memory) {
      if (serial < first_inside && change.value != Current(*change.tensor, at_start))
        state.tensors[serial] = change.tensor;
    }
    if (state.size() > known) {
      types = ops::LoopTypes(types_of(values_of(state, initial, memory_)));
      continue;
    }
    body.outputs = values_of(state, body.result->items[1], body.memory);
    if (!types.Widen(types_of(body.outputs), body.draft->facts(), [this] { return draft_->context()->Fresh(); })) break;
  }

  TermPtr last = initial;
  if (KnownIntegers(*body.result->items[0]) != std::vector<int64_t>{0}) {
    body.outputs.insert(body.outputs.begin(), NodeOf(*body.result->items[0]));
    body.draft->Return(body.outputs);
    const AnfNodePtrList results = draft_->While(NodeOf(*Constant(MakeValue(true))), *body.draft,
                                                 values_of(state, initial, memory_), {"loop", PlaceOf(site).scope});
    last = Enter(state, initial, Padded(results, state.size()));
  }
  targets_.push_back({Target::Kind::kEnded, callee.function});
  const absl::Cleanup leave = [this] { targets_.pop_back(); };
  const std::vector in_body(draws_.begin() + static_cast<ptrdiff_t>(earlier_draws), draws_.end());
  TermPtr result = Inline(callee, last->items);
  const std::span afterwards = std::span(draws_).subspan(earlier_draws + in_body.size());
  // Other numbers than those that ended the loop would give results that the model cannot have.
  if (std::ranges::find_first_of(afterwards, in_body) != afterwards.end()) {
    throw ValueError("the loop draws random numbers before it decides to end, which is not supported");
  }
  return result;
}

/// Gives `arguments` and the memory these `values` for what the loop changes.
TermPtr Interpreter::Enter(const LoopState &state, const TermPtr &arguments, std::span<const AnfNodePtr> values) {
  auto next = values.begin();
  size_t position = 0;
  TermPtr entered = Zip(arguments, arguments, [&](const TermPtr &leaf, const TermPtr & /*same*/) {
    const auto varying = state.arguments.find(position++);
    return varying != state.arguments.end() ? EitherOf(leaf, varying->second, *next++) : leaf;
  });
  for (const auto &[serial, tensor] : state.tensors) memory_[serial] = {tensor, *next++};
  return entered;
}

/// The first function that every way from either side passes through by tail calls, if there is one.
const Function *Interpreter::FindJoin(const Term &choice) const {
  const Function *first = choice.items[0]->function;
  const Function *second = choice.items[1]->function;
  if (first == nullptr || second == nullptr) return nullptr;
  const FunctionSet targets = TargetFunctions();
  FunctionSet seen = targets;
  for (std::deque<const Function *> open = {first}; !open.empty(); open.pop_front()) {
    const Function *candidate = open.front();
    if (!seen.insert(candidate).second) continue;
    if (!MayLeave(*first, {candidate}, targets) && !MayLeave(*second, {candidate}, targets)) return candidate;
    open.insert(open.end(), candidate->tail_callees.begin(), candidate->tail_callees.end());
  }
  return nullptr;
}

/// Whether a call could only lead back into a loop that has ended.
bool Interpreter::IsRuledOut(const Term &callee) const {
  FunctionSet ended;
  for (auto target = targets_.rbegin(); target != targets_.rend() && target->kind != Target::Kind::kNextTrip;
       ++target) {
    if (target->kind == Target::Kind::kEnded) ended.insert(target->function);
  }
  return !ended.empty() && callee.function != nullptr && !MayLeave(*callee.function, ended, TargetFunctions());
}

const Interpreter::Target *Interpreter::InnermostTarget() const {
  const auto found = std::find_if(targets_.rbegin(), targets_.rend(),
                                  [](const Target &target) { return target.kind != Target::Kind::kEnded; });
  return found != targets_.rend() ? &*found : nullptr;
}

FunctionSet Interpreter::TargetFunctions() const {
  FunctionSet functions;
  for (const Target &target : targets_) functions.insert(target.function);
  return functions;
}

}  // namespace mindspore::mindir::reader

#include "ops/loop_analysis.h"

#include <absl/cleanup/cleanup.h>

#include "abstract/containers.h"
#include "ops/element_math.h"
#include "ops/loop_invariant.h"
#include "symbolic/induction.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractTensor;
using symbolic::Facts;
using Stop = CountedLoop::Stop;

constexpr int64_t kMaxUnrolledTrips = 32;
// Each level of a nest multiplies the passes over the bodies inside it. Past the first number no more trips are
// unrolled, and past the second each loop gets one pass that knows only the dtypes of its state.
constexpr size_t kPassesWithUnrolling = 512;
constexpr size_t kPassesWithSearch = 4096;

/// What one pass over the body gives.
struct Trip {
  /// 1 or 0.
  Dim again = 1;
  AbstractBasePtrList state;
  AbstractBasePtrList items;
};

/// A pass whose types hold on every trip from some one on.
struct Proof {
  LoopInvariant invariant;
  Facts facts;
  Trip trip;
};

class Analysis {
 public:
  Analysis(Inference &op, const CountedLoop &loop)
      : op_(op), loop_(loop), graphs_(SubgraphInferrer::Of(op)), start_(graphs_.Now()), counter_(op.Fresh()) {}

  std::optional<LoopOutcome> Run() {
    if (graphs_.effort.depth++ == 0) graphs_.effort.passes = 0;
    const absl::Cleanup leave = [this] { --graphs_.effort.depth; };
    entered_ = op_.Simplify(loop_.may_start * (loop_.limit ? IsLess(0, *loop_.limit) : 1));
    Fork entry(op_, entered_);
    if (!entry.can_be(true)) return WithoutTrips();
    if (IsStarved()) return Generalized(nullptr);

    const bool certain = !entry.can_be(false);
    Facts &facts = certain ? op_.facts() : entry.facts(true);
    const std::optional<Trip> first = Pass(0, loop_.state, facts);
    if (!first) return certain ? std::nullopt : Avoided(entry);
    LoopInvariant guess(op_, counter_, 0, loop_.state);
    guess.Extrapolate(first->state, facts);
    if (!certain) {
      for (const symbolic::Requirement &needed : facts.recorded()) Lift(entry, needed);
    }

    std::optional<LoopOutcome> unrolled;
    if (certain && !Unroll(*first, unrolled)) return std::nullopt;
    if (!unrolled) return Generalized(&*first, std::move(guess));
    return Prove(std::move(guess), loop_.state, 0) ? std::move(unrolled) : std::nullopt;
  }

 private:
  bool IsStarved() const { return graphs_.effort.passes >= kPassesWithSearch; }

  /// Only the latest pass leaves diagnostics.
  std::optional<Trip> Pass(Dim count, const AbstractBasePtrList &state, Facts &facts) {
    graphs_.Forget(start_);
    ++graphs_.effort.passes;
    const std::optional<AbstractBasePtr> result =
      graphs_.InferCall(loop_.body, loop_.arguments(count, state), facts, false);
    if (!result) return std::nullopt;
    Trip trip = Unpacked(**result);
    for (size_t i = 0; loop_.keeps_shapes && i < state.size(); ++i) {
      RequireSameShape(*state[i], *trip.state[i], facts, "the state must keep its shape, but one trip turns");
    }
    return trip;
  }

  Trip Unpacked(const abstract::AbstractBase &result) {
    const auto *tuple = result.as<abstract::AbstractTuple>();
    const size_t conditions = loop_.stop != Stop::kNever ? 1 : 0;
    if (tuple == nullptr || tuple->size() < conditions + loop_.state.size()) {
      op_.Fail("body must give a tuple of at least {}, but gives {}", conditions + loop_.state.size(), result);
    }
    const auto state = tuple->elements().begin() + static_cast<std::ptrdiff_t>(conditions);
    const auto items = state + std::ssize(loop_.state);
    Trip trip{.state = {state, items}, .items = {items, tuple->elements().end()}};
    if (conditions == 0) return trip;

    const auto *again = (*tuple)[0]->as<AbstractTensor>();
    if (again == nullptr || (again->dtype() != kNumberTypeBool && again->dtype() != kTypeUnknown)) {
      throw TypeError(fmt::format("the body's condition must be a bool, but is {}", *(*tuple)[0]));
    }
    const auto is_no_one = [](Dim dim) { return dim.is_static() && dim != 1; };
    op_.Check(std::ranges::none_of(again->dims(), is_no_one), "the body's condition must have one element, but is {}",
              *again);
    trip.again = again->contents() != nullptr ? again->contents()->front().numerator : op_.Fresh({0, 1});
    return trip;
  }

  void RequireSameShape(const abstract::AbstractBase &before, const abstract::AbstractBase &after, Facts &facts,
                        std::string_view rule) const {
    const auto *a = before.as<AbstractTensor>();
    const auto *b = after.as<AbstractTensor>();
    if (a == nullptr || b == nullptr || !a->has_rank() || !b->has_rank()) return;
    const auto can_agree = [&](Dim x, Dim y) { return x == y || facts.Require(Eq(x, y)); };
    op_.Check(std::ranges::equal(a->dims(), b->dims(), can_agree), "{} {} into {}", rule, *a->shape(), *b->shape());
  }

  void RequireSameItems(const Trip &first, const Trip &later, Facts &facts) const {
    for (size_t i = 0; loop_.stacks_items && i < first.items.size(); ++i) {
      RequireSameShape(*first.items[i], *later.items[i], facts,
                       "a scan output must have one shape on all trips, but changes from");
    }
  }

  /// The body may well be wrong for these sizes, and serves only to give the items their types.
  LoopOutcome WithoutTrips() {
    Facts facts = op_.facts().Branch();
    ++graphs_.effort.passes;
    graphs_.InferCall(loop_.body, loop_.arguments(std::nullopt, loop_.state), facts, false);
    graphs_.Forget(start_);
    return Skipped();
  }

  LoopOutcome Skipped() {
    op_.Check(loop_.body->get_return() != nullptr, "body has no output");
    return {0, loop_.state, Unpacked(*loop_.body->get_return()->abstract()).items};
  }

  /// A faulty body only limits the sizes, unless avoiding it would take an empty input.
  std::optional<LoopOutcome> Avoided(Fork &entry) {
    if (!entry.by_sizes()) return std::nullopt;
    const auto is_filled = [&](Dim symbol) { return entry.facts(false).Assume(Ge(symbol, 1)); };
    if (!std::ranges::all_of(entered_.Symbols(), is_filled) ||
        !graphs_.Excuse(start_, "so the model runs only for sizes at which this loop makes no trip")) {
      return std::nullopt;
    }
    op_.Require(Le(entered_, 0), "its body cannot run");
    return Skipped();
  }

  /// Follows the trips that are certain, and sets `outcome` if they are all. False if one is faulty.
  bool Unroll(const Trip &first, std::optional<LoopOutcome> &outcome) {
    Trip trip = first;
    std::vector<AbstractBasePtrList> items = {first.items};
    for (int64_t count = 1;; ++count) {
      const Truth within = loop_.limit ? op_.facts().Prove(Lt(count, *loop_.limit)) : Truth::kTrue;
      const Truth again = op_.facts().Prove(Ge(trip.again, 1));
      if (within == Truth::kFalse || (again == Truth::kFalse && loop_.stop == Stop::kOnCondition)) {
        outcome = {count, std::move(trip.state), first.items, std::move(items)};
        return true;
      }
      if (within != Truth::kTrue || again != Truth::kTrue || count == kMaxUnrolledTrips ||
          graphs_.effort.passes >= kPassesWithUnrolling) {
        return true;
      }
      std::optional<Trip> next = Pass(count, trip.state, op_.facts());
      if (!next) {
        graphs_.Explain(start_, fmt::format("on trip {} of its loop", count + 1));
        return false;
      }
      trip = std::move(*next);
      RequireSameItems(first, trip, op_.facts());
      items.push_back(trip.items);
    }
  }

  /// Widens `guess`, which is `state` after `start` trips, until it holds from then on.
  std::optional<Proof> Prove(LoopInvariant guess, const AbstractBasePtrList &state, int64_t start) {
    while (true) {
      const bool last = IsStarved();
      if (last) guess.GiveUp();
      Facts facts = op_.facts().Branch();
      facts.Assume(Ge(entered_, 1));
      facts.Assume(Ge(counter_, start));
      if (loop_.limit) facts.Assume(Lt(counter_, *loop_.limit));
      std::optional<Trip> trip;
      try {
        trip = Pass(counter_, guess.types(), facts);
      } catch (const ValueError &) {
        if (!guess.extrapolates()) throw;
      }
      if (!trip) {
        return guess.extrapolates() ? Prove(LoopInvariant(op_, counter_, start, state), state, start) : std::nullopt;
      }
      if (!guess.Widen(trip->state, facts) || last) return Proof{std::move(guess), std::move(facts), std::move(*trip)};
    }
  }

  /// The first trip often differs from the rest, as where a sum starts from a scalar zero.
  std::optional<Proof> ProveAfterFirst(const Trip &first) {
    Facts facts = op_.facts().Branch();
    if (!facts.Assume(Ge(entered_, 1)) || (loop_.limit && !facts.Assume(Ge(*loop_.limit, 2)))) return std::nullopt;
    try {
      const std::optional<Trip> second = Pass(1, first.state, facts);
      if (!second) return std::nullopt;
      LoopInvariant guess(op_, counter_, 1, first.state);
      guess.Extrapolate(second->state, facts);
      return Prove(std::move(guess), first.state, 1);
    } catch (const ValueError &) {
      return std::nullopt;  // There may be no second trip.
    }
  }

  std::optional<LoopOutcome> Generalized(const Trip *first, const std::optional<LoopInvariant> &guess = std::nullopt) {
    std::optional<Proof> proof = Prove(guess.value_or(LoopInvariant(op_, counter_, 0, loop_.state)), loop_.state, 0);
    if (!proof) return std::nullopt;
    const bool peels = first != nullptr && proof->invariant.is_vague() && !IsStarved();
    const std::optional<Proof> later = peels ? ProveAfterFirst(*first) : std::nullopt;
    if (peels) proof = Prove(proof->invariant, loop_.state, 0);
    if (!proof) return std::nullopt;

    const Fork entry(op_, entered_);
    const std::optional<Dim> exact = ExactTrips(*proof, entry);
    const int64_t most = loop_.limit ? op_.facts().Range(*loop_.limit).hi : symbolic::Interval::kNoUpper;
    LoopOutcome outcome{exact ? *exact : op_.Fresh({entry.can_be(false) ? 0 : 1, most})};
    const auto is_defined = [&](Dim size) { return entry.IsDefined(size, false); };
    outcome.state = proof->invariant.After(outcome.trips, is_defined);
    if (later) KeepBetter(outcome.state, later->invariant.After(outcome.trips, [](Dim) { return true; }), entry);
    for (size_t i = 0; i < outcome.state.size(); ++i) {
      // A result has the type that the body gives, which may turn an optional into what it holds.
      const auto *optional = outcome.state[i]->as<abstract::AbstractOptional>();
      if (optional != nullptr && !proof->trip.state[i]->isa<abstract::AbstractOptional>()) {
        outcome.state[i] = AbstractBasePtr(optional->element());
      }
    }

    for (const AbstractBasePtr &item : (first != nullptr && loop_.stacks_items ? *first : proof->trip).items) {
      const AbstractBasePtr safe = item->MapDims([&](Dim size) { return is_defined(size) ? size : op_.Fresh(); });
      outcome.items.push_back(safe != nullptr ? safe : item);
    }
    if (first != nullptr) RequireSameItems(*first, proof->trip, proof->facts);
    if (exact) LiftLastTrip(proof->facts, entry, *exact);
    if (!exact && loop_.limit) op_.facts().Assume(Le(outcome.trips, *loop_.limit));
    // What the last trip needs often implies what the first does.
    std::ranges::reverse(lifted_);
    RequireForInnerNodes(op_, lifted_);
    return outcome;
  }

  /// `if_entered` is the last state of a loop that made a trip.
  void KeepBetter(AbstractBasePtrList &state, const AbstractBasePtrList &if_entered, const Fork &entry) const {
    for (size_t i = 0; i < state.size(); ++i) {
      const auto *known = state[i]->as<AbstractTensor>();
      if (known != nullptr && known->is_exact()) continue;
      const auto choose = [&](Dim no, Dim yes) { return entry.Choose(yes, no); };
      AbstractBasePtr other = entry.can_be(false) ? JoinState(loop_.state[i], if_entered[i], choose) : if_entered[i];
      if (!entry.can_be(false) || (other->isa<AbstractTensor>() && other->as<AbstractTensor>()->is_exact())) {
        state[i] = std::move(other);
      }
    }
  }

  std::optional<Dim> ExactTrips(const Proof &proof, const Fork &entry) const {
    std::optional<Dim> trips = loop_.limit;
    if (proof.facts.Proves(Ge(proof.trip.again, 1))) {
      op_.Check(trips || entry.can_be(false), "it never ends: it has no trip count, and its condition stays true");
      if (!trips) return std::nullopt;
      if (!entry.can_be(false) || op_.Proves(Ge(loop_.may_start, 1))) return trips;
    } else {
      if (loop_.stop != Stop::kOnCondition) return std::nullopt;
      const std::optional<Dim> repeats =
        proof.facts.Proves(Le(proof.trip.again, 0)) ? Dim(0) : LeadingTruths(proof.trip.again, counter_, proof.facts);
      // A fresh symbol in the bound may stand for another number on each trip.
      if (!repeats || repeats->depends_on_data()) return std::nullopt;
      const Dim by_condition = Max(*repeats + 1, 1);
      trips = trips ? Min(*trips, by_condition) : by_condition;
    }
    const Dim chosen = op_.Simplify(entry.Choose(*trips, 0));
    return chosen.depends_on_data() && entry.can_be(false) ? std::nullopt : std::optional(chosen);
  }

  void Lift(const Fork &entry, const symbolic::Requirement &needed) {
    std::ranges::move(entry.Guarded(needed, true), std::back_inserter(lifted_));
  }

  /// What grows or shrinks is most likely out of bounds on the last trip.
  void LiftLastTrip(const Facts &inside, const Fork &entry, Dim trips) {
    for (const auto &[condition, origin] : inside.recorded()) {
      try {
        Lift(entry, {Substitute(condition, counter_, trips - 1), origin});
      } catch (const ValueError &) {
        continue;  // The formula has no value on that trip, and the node that computes it has its own requirement.
      }
    }
  }

  Inference &op_;
  const CountedLoop &loop_;
  SubgraphInferrer &graphs_;
  const SubgraphInferrer::Mark start_;
  /// The number of earlier trips, in a pass that stands for any trip.
  const Dim counter_;
  /// 1 if there is a trip, and else 0.
  Dim entered_;
  /// Held back while facts that rely on the op's own are in use.
  std::vector<symbolic::Requirement> lifted_;
};

}  // namespace

std::optional<LoopOutcome> AnalyzeLoop(Inference &op, const CountedLoop &loop) {
  std::optional<LoopOutcome> outcome = Analysis(op, loop).Run();
  // A counter's last value comes from induction, which knows nothing of its dtype.
  for (AbstractBasePtr &value : outcome ? outcome->state : std::span<AbstractBasePtr>()) {
    const auto *tensor = value->as<AbstractTensor>();
    if (tensor == nullptr || tensor->contents() == nullptr) continue;
    const auto fits = [&](const Element &element) { return op.Holds(tensor->dtype(), element); };
    if (!std::ranges::all_of(*tensor->contents(), fits)) {
      value = std::make_shared<AbstractTensor>(tensor->dtype(), *tensor->shape());
    }
  }
  return outcome;
}

}  // namespace mindspore::ops

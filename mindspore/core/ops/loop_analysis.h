#pragma once

// What a loop with a trip counter makes of its state. Private to ops/.

#include <functional>

#include "ops/subgraphs.h"

namespace mindspore::ops {

/// The body takes what `arguments` gives. It gives a condition unless it never stops, the next state, and then items.
struct CountedLoop {
  enum class Stop : uint8_t {
    /// The body gives no condition.
    kNever,
    kOnCondition,
    /// The specification ignores the body's condition, and runtimes obey it, so the results allow for both.
    kPerhapsOnCondition,
  };

  FuncGraphPtr body;
  /// The most trips, which is not negative.
  std::optional<Dim> limit;
  /// 1 or 0.
  Dim may_start = 1;
  Stop stop = Stop::kNever;
  bool keeps_shapes = false;
  /// Whether an item has the same shape on all trips.
  bool stacks_items = true;
  AbstractBasePtrList state;
  /// Gets the number of earlier trips, unless there is no trip at all, and the state.
  std::function<AbstractBasePtrList(std::optional<Dim>, const AbstractBasePtrList &)> arguments;
};

struct LoopOutcome {
  Dim trips;
  AbstractBasePtrList state;
  /// What the body gives after the state: on every trip if the loop `stacks_items`, and else on any one.
  AbstractBasePtrList items;
  /// The items trip by trip, if the loop was unrolled.
  std::vector<AbstractBasePtrList> unrolled;
};

/// Leaves the body with types that hold on every trip. Nothing if there is a fault in it, which is then reported.
std::optional<LoopOutcome> AnalyzeLoop(Inference &op, const CountedLoop &loop);

}  // namespace mindspore::ops

#pragma once

// Array 0 is the operand, and array 1 the result, which stands still along a lane.

#include "team.cuh"

/// A rule says how to `Start`, what an element counts for, how to `Join` two such states and how to `Finish`.
template <typename Rule, typename Arguments>
void Reduce(const Arguments &arguments) {
  using State = decltype(Rule::Start());
  constexpr Index kRoom = 16;
  static_assert(sizeof(State) <= kRoom);
  const Team<Arguments> team(arguments);
  State state = Rule::Start();
  if (const Index count = arguments.totals_in_lane; count != 0) {
    for (Index i = team.member; team.has_lane && i < count; i += team.size)
      state = Rule::Join(state, *Pointer<State>(arguments.totals + (team.lane * count + i) * kRoom));
  } else {
    team.ForEach([&](const auto &element) { state = Rule::Join(state, Rule::Of(element, team)); });
  }
  state = team.Combine(state, [](State a, State b) { return Rule::Join(a, b); });
  if (!team.Leads()) return;
  if (arguments.parts == 1) return Rule::Finish(state, team);
  *Pointer<State>(arguments.totals + (team.lane * arguments.parts + team.part) * kRoom) = state;
}

/// For a rule whose state is like the elements, or for floats a double.
template <typename T, typename State>
struct Plain {
  template <typename Place, typename Team>
  static State Of(const Place &element, const Team &) {
    return element.template Get<T>(0);
  }
  template <typename Team>
  static void Finish(State state, const Team &team) {
    team.start.template Set<T>(1, state);
  }
};

template <typename T>
auto ZeroTotal() {
  if constexpr (kIsReal<Wide<T>>) {
    return 0.0;
  } else {
    return T(0);
  }
}
template <typename T>
using Total = decltype(ZeroTotal<T>());

template <typename T>
struct Sum : Plain<T, Total<T>> {
  static Total<T> Start() { return 0; }
  static Total<T> Join(Total<T> a, Total<T> b) { return Plus(a, b); }
};

template <typename T>
struct Mean : Sum<T> {
  template <typename Team>
  static void Finish(double sum, const Team &team) {
    team.start.template Set<T>(1, sum / team.arguments.length);
  }
};

template <typename T>
struct Product : Plain<T, Total<T>> {
  static Total<T> Start() { return 1; }
  static Total<T> Join(Total<T> a, Total<T> b) { return Times(a, b); }
};

template <typename T>
struct Maximum : Plain<T, Wide<T>> {
  static Wide<T> Start() { return Lowest<Wide<T>>(); }
  static Wide<T> Join(Wide<T> a, Wide<T> b) { return Larger(a, b); }
};

template <typename T>
struct Minimum : Plain<T, Wide<T>> {
  static Wide<T> Start() { return Highest<Wide<T>>(); }
  static Wide<T> Join(Wide<T> a, Wide<T> b) { return Smaller(a, b); }
};

/// A NaN beats every number.
template <typename T, bool kLargest, bool kLast>
struct Position {
  struct Best {
    Wide<T> value;
    Index position;
  };

  static Best Start() { return {0, -1}; }
  template <typename Place, typename Team>
  static Best Of(const Place &element, const Team &) {
    return {element.template Get<T>(0), element.position};
  }
  static bool Beats(Wide<T> a, Wide<T> b) { return a != a ? b == b : kLargest ? a > b : a < b; }
  static Best Join(Best a, Best b) {
    if (b.position < 0 || (a.position >= 0 && Beats(a.value, b.value))) return a;
    return a.position < 0 || Beats(b.value, a.value) || (b.position > a.position) == kLast ? b : a;
  }
  template <typename Team>
  static void Finish(Best best, const Team &team) {
    team.start.template Set<Index>(1, best.position);
  }
};

/// Here the result moves along the lane. Each member takes one stretch of it.
template <typename T, bool kExclusive, typename Arguments>
void RunningSums(const Arguments &arguments) {
  __shared__ Total<T> totals[kThreads];
  const Team<Arguments> team(arguments);
  const Index stretch = (arguments.length + team.size - 1) / team.size;
  const Index first = team.member * stretch;
  const Index end = team.has_lane ? Smaller(first + stretch, arguments.length) : 0;
  Total<T> sum = 0;
  for (Index i = first; i < end; ++i) sum = Plus<Total<T>>(sum, team.At(i).template Get<T>(0));
  totals[threadIdx.x] = sum;
  __syncthreads();
  sum = 0;
  for (int back = team.member; back > 0; --back) sum = Plus(sum, totals[threadIdx.x - back * team.spacing]);
  for (Index i = first; i < end; ++i) {
    const auto element = team.At(i);
    const Total<T> next = Plus<Total<T>>(sum, element.template Get<T>(0));
    element.template Set<T>(1, kExclusive ? sum : next);
    sum = next;
  }
}

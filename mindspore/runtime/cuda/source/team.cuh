#pragma once

// The frame of a kernel in which a team of threads works on each lane of its arrays. See lanes.h.

#include "walk.cuh"

constexpr int kThreads = 256;

template <int kArrays, int kNumbers>
struct LaneArguments {
  static constexpr int kArrayCount = kArrays;

  Index bases[kArrays];
  Walk<kArrays> outer;
  Walk<kArrays> inner;
  Index lanes;
  Index length;
  /// A power of two.
  Index team_size;
  /// Whether neighbouring threads take neighbouring lanes.
  Index across;
  /// If it is more than 1, each lane has so many teams, which leave their totals at `totals`.
  Index parts;
  Index totals;
  /// If it is not 0, each lane has so many of those totals in place of elements.
  Index totals_in_lane;
  Index numbers[kNumbers];
};

/// One position in all the arrays.
template <int kArrays>
struct Element {
  Index at[kArrays];
  /// Along the lane.
  Index position;

  template <typename T>
  Wide<T> Get(int array) const {
    return Load<T>(at[array]);
  }
  template <typename T, typename From>
  void Set(int array, From value) const {
    Store<T>(at[array], value);
  }
};

template <typename Arguments>
struct Team {
  using Place = Element<Arguments::kArrayCount>;

  const Arguments &arguments;
  int size;
  int member;
  /// Between the threads of neighbouring members.
  int spacing;
  Index lane;
  Index part;
  /// False in the last block for teams without a lane, which must still come to each barrier.
  bool has_lane;
  Place start;

  explicit Team(const Arguments &given) : arguments(given), size(given.team_size) {
    const int teams = kThreads / size;
    spacing = given.across ? teams : 1;
    member = threadIdx.x / spacing % size;
    const Index unit = Index(blockIdx.x) * teams + (given.across ? threadIdx.x % teams : threadIdx.x / size);
    part = Quotient(unit, given.lanes);
    lane = unit - part * given.lanes;
    has_lane = part < given.parts;
#pragma unroll
    for (int i = 0; i < Arguments::kArrayCount; ++i) start.at[i] = given.bases[i];
    start.position = 0;
    given.outer.Advance(start.at, lane);
  }

  bool Leads() const { return has_lane && member == 0; }

  Place At(Index position) const {
    Place place = start;
    place.position = position;
    arguments.inner.Advance(place.at, position);
    return place;
  }

  /// For this member's share of the elements.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (Index i = part * size + member; has_lane && i < arguments.length; i += arguments.parts * size) visit(At(i));
  }

  /// Joins the values of all members in a fixed order, and gives each the result.
  template <typename State, typename Join>
  State Combine(State own, Join join) const {
    __shared__ State states[kThreads];
    states[threadIdx.x] = own;
    for (int half = size / 2; half > 0; half /= 2) {
      __syncthreads();
      if (member < half) states[threadIdx.x] = join(states[threadIdx.x], states[threadIdx.x + half * spacing]);
    }
    __syncthreads();
    const State all = states[threadIdx.x - member * spacing];
    __syncthreads();
    return all;
  }

  /// The sum of `term` over the lane. A double holds that of floats with digits and range to spare.
  template <typename Term>
  double Sum(Term term) const {
    double sum = 0;
    ForEach([&](const Place &place) { sum += term(place); });
    return Combine(sum, [](double a, double b) { return a + b; });
  }
};

#pragma once

// Attention without the scores in memory. They are computed twice: for the sums of the softmax, and then for the
// weights, which `Stages::After` needs in their final form.

#include "operators.cuh"
#include "walk.cuh"

constexpr int kThreads = 128;

/// One matrix for each head. The steps are in bytes.
struct Matrices {
  Index address, down, across, repeat;
  Walk<1> heads;

  Index Of(Index head) const {
    Index at[1] = {address};
    heads.Advance(at, Quotient(head, repeat));
    return at[0];
  }
};

template <int kLeaves>
struct AttentionArguments {
  static constexpr int kLeafCount = kLeaves;

  Index rows, length, depth, width, score_scale, value_scale;
  Matrices result, queries, keys, values;
  /// What the stages read, broadcast to the scores.
  Matrices leaves[kLeaves];
};

/// The leaves of one head.
template <typename Arguments>
struct Leaves {
  const Arguments &arguments;
  Index starts[Arguments::kLeafCount];

  Leaves(const Arguments &given, Index head) : arguments(given) {
#pragma unroll
    for (int i = 0; i < Arguments::kLeafCount; ++i) starts[i] = given.leaves[i].Of(head);
  }

  template <typename T>
  Wide<T> Get(int i, Index row, Index column) const {
    return Load<T>(starts[i] + row * arguments.leaves[i].down + column * arguments.leaves[i].across);
  }
};

/// Some scores, as the largest and the sum of the powers of their distances from it.
struct Powers {
  float most;
  float sum;

  static Powers None() { return {-Infinity(), 0}; }
  /// An infinity has no distance from itself.
  float SumBelow(float larger) const { return most == larger ? sum : sum * exp(most - larger); }
  Powers With(Powers other) const {
    const float larger = Larger(most, other.most);
    return {larger, SumBelow(larger) + other.SumBelow(larger)};
  }
  /// With those of the threads whose numbers differ in the bits below `threads`.
  Powers Among(int threads) const {
    Powers all = *this;
    for (int mask = 1; mask < threads; mask *= 2) all = all.With({Exchange(all.most, mask), Exchange(all.sum, mask)});
    return all;
  }
  float WeightOf(float score) const { return exp(score - most) / sum; }
};

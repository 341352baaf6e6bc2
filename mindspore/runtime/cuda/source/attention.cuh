#pragma once

// Attention without the scores in memory. The values are summed with powers that are scaled down whenever a larger
// score turns up. Only if `Stages::After` needs the final weights are the scores computed twice.

#include "among.cuh"
#include "operators.cuh"
#include "packs.cuh"
#include "walk.cuh"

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

/// Places among the matrices. A row of the first four is one result, query, key or value. It consists of aligned packs,
/// of which the last is filled up with zeros. The leaves are what the stages read, broadcast to the scores.
enum { kResult, kQueries, kKeys, kValues, kFirstLeaf };

template <int kLeaves>
struct AttentionArguments {
  Index rows, length, depth, width, score_scale, value_scale;
  Matrices matrices[kFirstLeaf + kLeaves];
};

/// The matrices of the head that a block works on.
template <int kLeaves>
struct Head {
  const Matrices *matrices;
  const Index *starts;

  Head(const AttentionArguments<kLeaves> &arguments, Index number) : matrices(arguments.matrices) {
    // Each takes several divisions.
    __shared__ Index found[kFirstLeaf + kLeaves];
    if (threadIdx.x < kFirstLeaf + kLeaves) found[threadIdx.x] = matrices[threadIdx.x].Of(number);
    __syncthreads();
    starts = found;
  }

  Index Down(int matrix) const { return matrices[matrix].down; }
  Index Row(int matrix, Index row) const { return starts[matrix] + row * Down(matrix); }
  template <typename T>
  Wide<T> Leaf(int i, Index row, Index column) const {
    return Load<T>(Row(kFirstLeaf + i, row) + column * matrices[kFirstLeaf + i].across);
  }
};

struct Largest {
  /// A NaN is passed over here, and shows in the sum.
  float operator()(float a, float b) const { return fmax(a, b); }
};

/// The largest score of a query so far, and this thread's share of the sum of the powers of the distances from it.
template <typename T>
struct Powers {
  float most = -Infinity();
  float sum = 0;
  /// A power of two that keeps the sum below 1, so that values which are near the largest do not overflow.
  float unit;

  explicit Powers(Index length)
      : unit(kSame<T, Half> ? 1 : FloatOfBits((253 - (SameBits<unsigned>(float(length)) >> 23)) << 23)) {}

  static float Exp(float x) { return kSame<T, float> ? exp(x) : RoughExp(x); }

  /// Gives the factor by which all that has been summed must shrink.
  float Raise(float score) {
    const float factor = score > most ? Exp(most - score) : 1;
    most = fmax(most, score);
    sum *= factor;
    return factor;
  }
  /// An infinity has no distance from itself.
  float Of(float score) const { return Exp(score - (most == -Infinity() ? 0 : most)) * unit; }
};

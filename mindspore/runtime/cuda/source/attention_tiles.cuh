#pragma once

#include "attention.cuh"

constexpr int kThreads = 128;
/// Of queries for a block, and of keys at a time.
constexpr int kTile = 64;

/// Keys or values in shared memory.
template <int kPlaces>
struct alignas(16) Tile {
  /// The spare places put neighbouring lines in other banks.
  unsigned short lines[kTile][kPlaces + 8];

  /// Starts to copy them, with zeros past the given counts.
  void Fetch(Index address, Index down, Index line_count, Index places) {
#pragma unroll
    for (int turn = 0; turn < kTile * kPlaces / 8 / kThreads; ++turn) {
      const int i = turn * kThreads + threadIdx.x, line = i / (kPlaces / 8), first = i % (kPlaces / 8) * 8;
      const bool exist = line < line_count && first < places;
      CopyLater(&lines[line][first], exist ? address + line * down + first * 2 : address, exist);
    }
  }
};

template <typename T>
unsigned Joined(float low, float high) {
  Pack<T, 2> pair;
  pair.Set(0, low);
  pair.Set(1, high);
  return pair.words[0];
}

/// For halves, on the tensor cores. A warp takes 16 queries, of which a thread holds parts of two. `kDepth` and
/// `kWidth` are the sizes of a key and of a value, rounded up to multiples of 16.
template <typename T, int kDepth, int kWidth, typename Stages, int kLeaves>
void AttendByTiles(const AttentionArguments<kLeaves> &arguments) {
  constexpr bool kIsBFloat = kSame<T, BFloat>;
  __shared__ Tile<kDepth> keys;
  __shared__ Tile<kWidth> values;
  const Index tiles = (arguments.rows + kTile - 1) / kTile, length = arguments.length;
  const Index number = Quotient(blockIdx.x, tiles);
  const int lane = threadIdx.x % 32, t = lane % 4 * 2;
  const Index top = (blockIdx.x - number * tiles) * kTile + threadIdx.x / 32 * 16 + lane / 4;
  // Rows and columns past the end repeat the last, which spares the branches.
  const Index rows[2] = {Smaller(top, arguments.rows - 1), Smaller(top + 8, arguments.rows - 1)};
  const Head<kLeaves> head(arguments, number);
  const float scale = DoubleOfBits(arguments.score_scale);
  const auto fetch_keys = [&](Index left) {
    keys.Fetch(head.Row(kKeys, left), head.Down(kKeys), length - left, arguments.depth);
  };
  AwaitEarlierKernels();

  fetch_keys(0);
  unsigned queries[kDepth / 16][4] = {};
#pragma unroll
  for (int i = 0; i < kDepth / 4; ++i) {
    const int place = i / 2 * 8 + t;
    if (place < arguments.depth)
      queries[i / 4][i % 4] = *Pointer<const unsigned>(head.Row(kQueries, rows[i % 2]) + place * 2);
  }

  Powers<T> powers[2] = {Powers<T>(length), Powers<T>(length)};
  float inverses[2] = {};
  float sums[kWidth / 8][4] = {};
#pragma unroll 1
  for (int weighs = !Stages::kNeedsWeights; weighs < 2; ++weighs) {
#pragma unroll 1
    for (Index left = 0; left < length; left += kTile) {
      const int count = Smaller<Index>(length - left, kTile);
      AwaitCopies();
      __syncthreads();
      if (weighs) values.Fetch(head.Row(kValues, left), head.Down(kValues), count, arguments.width);

      float scores[kTile / 8][4] = {};
#pragma unroll
      for (int place = 0; place < kDepth; place += 16) {
#pragma unroll
        for (int key = 0; key < kTile; key += 16) {
          unsigned four[4];
          LoadTiles<false>(&keys.lines[key + lane / 16 * 8 + lane % 8][place + lane / 8 % 2 * 8], four);
          MultiplyTiles<kIsBFloat>(queries[place / 16], {four[0], four[1]}, scores[key / 8]);
          MultiplyTiles<kIsBFloat>(queries[place / 16], {four[2], four[3]}, scores[key / 8 + 1]);
        }
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const auto for_each_score = [&](auto change) {
#pragma unroll
          for (int i = 0; i < kTile / 4; ++i) {
            const int key = i / 2 * 8 + t + i % 2;
            change(scores[i / 2][2 * half + i % 2], left + Smaller(key, count - 1), key < count);
          }
        };
        float most = -Infinity();
        for_each_score([&](float &score, Index column, bool exists) {
          score = Stages::Before(score * scale, head, rows[half], column);
          if (!exists) score = -Infinity();
          most = fmax(most, score);
        });
        const float factor = powers[half].Raise(Among<4>(most, Largest()));
#pragma unroll
        for (int i = 0; i < kWidth / 4; ++i) sums[i / 2][2 * half + i % 2] *= factor;
        for_each_score([&](float &score, Index column, bool exists) {
          powers[half].sum += score = powers[half].Of(score);
          if (Stages::kNeedsWeights && weighs)
            score = exists ? Stages::After(score * inverses[half], head, rows[half], column) : 0;
        });
      }

      AwaitCopies();
      __syncthreads();
      if (left + kTile < length || !weighs) fetch_keys(left + kTile < length ? left + kTile : 0);
      if (!weighs) continue;
#pragma unroll
      for (int key = 0; key < kTile; key += 16) {
        const float(&low)[4] = scores[key / 8], (&high)[4] = scores[key / 8 + 1];
        const unsigned weights[4] = {Joined<T>(low[0], low[1]), Joined<T>(low[2], low[3]), Joined<T>(high[0], high[1]),
                                     Joined<T>(high[2], high[3])};
#pragma unroll
        for (int place = 0; place < kWidth; place += 16) {
          unsigned four[4];
          LoadTiles<true>(&values.lines[key + lane % 16][place + lane / 16 * 8], four);
          MultiplyTiles<kIsBFloat>(weights, {four[0], four[1]}, sums[place / 8]);
          MultiplyTiles<kIsBFloat>(weights, {four[2], four[3]}, sums[place / 8 + 1]);
        }
      }
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) inverses[half] = 1 / Among<4>(powers[half].sum, Adding());
  }

#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const float factor = (Stages::kNeedsWeights ? 1 : inverses[half]) * float(DoubleOfBits(arguments.value_scale));
    const Index result = head.Row(kResult, rows[half]);
    unsigned pairs[kWidth / 8];
#pragma unroll
    for (int i = 0; i < kWidth / 8; ++i) {
      const auto finished = [&](int k) { return Stages::Last(sums[i][2 * half + k] * factor, head, rows[half], 0); };
      pairs[i] = Joined<T>(finished(0), finished(1));
    }
#pragma unroll
    for (int i = 0; i < kWidth / 8; ++i) {
      if (top + 8 * half < arguments.rows && i * 8 < arguments.width)
        *Pointer<unsigned>(result + (i * 8 + t) * 2) = pairs[i];
    }
  }
}

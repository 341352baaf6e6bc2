#pragma once

#include "attention.cuh"

/// Of queries for a block, and of keys at a time.
constexpr int kTile = 64;

template <typename T>
unsigned Joined(T low, T high) {
  return low.bits | unsigned(high.bits) << 16;
}

/// Calls `put(line, place, bits)` for a tile of `kTile` lines of `kPlaces` elements, with zeros past the given counts.
template <typename T, int kPlaces, typename Put>
void FetchTile(Index address, Index line_step, Index step, Index lines, Index places, Put put) {
  for (int i = threadIdx.x * 8; i < kTile * kPlaces; i += kThreads * 8) {
    const int line = i / kPlaces, first = i % kPlaces;
    const Index count = line < lines ? places - first : 0;
    Pack<T, 8> pack = {};
    if (count > 0) pack = Pack<T, 8>::At(address + line * line_step + first * step, step, count);
#pragma unroll
    for (int k = 0; k < 8; ++k) put(line, first + k, k < count ? pack.items[k].bits : 0);
  }
}

/// For halves, on the tensor cores. A warp takes 16 queries, of which a thread holds parts of two. `kDepth` and
/// `kWidth` are the sizes of a key and of a value, rounded up to multiples of 16.
template <typename T, int kDepth, int kWidth, typename Stages, typename Arguments>
void AttendByTiles(const Arguments &arguments) {
  constexpr bool kIsBFloat = kSame<T, BFloat>;
  // The spare places put neighbouring lines in other banks.
  __shared__ unsigned short keys[kTile][kDepth + 8];
  __shared__ unsigned short values[kWidth][kTile + 8];
  const auto pair_at = [](const unsigned short *place) { return place[0] | unsigned(place[1]) << 16; };
  const auto fetch_keys = [&](Index address, Index line_step, Index step, Index lines) {
    FetchTile<T, kDepth>(address, line_step, step, lines, arguments.depth,
                         [](int line, int place, unsigned short bits) { keys[line][place] = bits; });
  };
  const Index tiles = (arguments.rows + kTile - 1) / kTile;
  const Index head = Quotient(blockIdx.x, tiles);
  const Index top = (blockIdx.x - head * tiles) * kTile;
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4 * 2;
  const int line = threadIdx.x / 32 * 16 + g;
  const Leaves<Arguments> leaves(arguments, head);
  const float scale = DoubleOfBits(arguments.score_scale);

  fetch_keys(arguments.queries.Of(head) + top * arguments.queries.down, arguments.queries.down,
             arguments.queries.across, arguments.rows - top);
  __syncthreads();
  unsigned queries[kDepth / 16][4];
#pragma unroll
  for (int i = 0; i < kDepth / 4; ++i) queries[i / 4][i % 4] = pair_at(&keys[line + i % 2 * 8][i / 2 * 8 + t]);

  Powers powers[2] = {Powers::None(), Powers::None()};
  float sums[kWidth / 8][4] = {};
#pragma unroll 1
  for (int weighs = 0; weighs < 2; ++weighs) {
#pragma unroll 1
    for (Index left = 0; left < arguments.length; left += kTile) {
      const Index count = arguments.length - left;
      __syncthreads();
      fetch_keys(arguments.keys.Of(head) + left * arguments.keys.across, arguments.keys.across, arguments.keys.down,
                 count);
      if (weighs) {
        FetchTile<T, kWidth>(arguments.values.Of(head) + left * arguments.values.down, arguments.values.down,
                             arguments.values.across, count, arguments.width,
                             [](int key, int place, unsigned short bits) { values[place][key] = bits; });
      }
      __syncthreads();
#pragma unroll 1
      for (int first = 0; first < kTile && first < count; first += 16) {
        float scores[2][4] = {};
#pragma unroll
        for (int i = 0; i < kDepth / 8; ++i) {
          const unsigned short *key = &keys[first + i % 2 * 8 + g][i / 2 * 16 + t];
          MultiplyTiles<kIsBFloat>(queries[i / 2], {pair_at(key), pair_at(key + 8)}, scores[i % 2]);
        }
        T weights[8] = {};
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          const Index row = top + line + i / 2 % 2 * 8, column = left + first + i / 4 * 8 + t + i % 2;
          if (row >= arguments.rows || column >= arguments.length) continue;
          const float score = Stages::Before(scores[i / 4][i % 4] * scale, leaves, row, column);
          Powers &own = powers[i / 2 % 2];
          if (weighs) {
            weights[i] = Narrow<T>(Stages::After(own.WeightOf(score), leaves, row, column));
          } else {
            own = own.With({score, 1});
          }
        }
        if (!weighs) continue;
        const unsigned joined[4] = {Joined(weights[0], weights[1]), Joined(weights[2], weights[3]),
                                    Joined(weights[4], weights[5]), Joined(weights[6], weights[7])};
#pragma unroll
        for (int i = 0; i < kWidth / 8; ++i) {
          const unsigned short *value = &values[i * 8 + g][first + t];
          MultiplyTiles<kIsBFloat>(joined, {pair_at(value), pair_at(value + 8)}, sums[i]);
        }
      }
    }
    if (!weighs) powers[0] = powers[0].Among(4), powers[1] = powers[1].Among(4);
  }

  const Index result = arguments.result.Of(head);
#pragma unroll
  for (int i = 0; i < kWidth / 2; ++i) {
    const Index row = top + line + i / 2 % 2 * 8, feature = i / 4 * 8 + t + i % 2;
    if (row >= arguments.rows || feature >= arguments.width) continue;
    Store<T>(result + row * arguments.result.down + feature * arguments.result.across,
             sums[i / 4][i % 4] * float(DoubleOfBits(arguments.value_scale)));
  }
}

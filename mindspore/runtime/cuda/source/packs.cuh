#pragma once

// Neighbouring elements that are loaded and stored together.

#include "numbers.cuh"

/// Of the widest load.
template <typename T>
constexpr int kInLoad = 16 / sizeof(T);

/// Elements of fewer than 4 bytes stay in their words until they are used. Else a thread would wait for each load in
/// order to take it apart, before it starts the next.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Pack {
  static constexpr int kInWord = sizeof(T) < 4 && kCount > 1 ? 4 / sizeof(T) : 1;
  static constexpr int kBits = 8 * sizeof(T);
  using Bits = Either<sizeof(T) == 1, UInt8, Either<sizeof(T) == 2, UInt16, T>>;

  Either<kInWord == 1, Bits, unsigned> words[kCount / kInWord];

  static Pack At(Index address) { return *Pointer<const Pack>(address); }
  /// With a step of 0, it repeats one element.
  static Pack At(Index address, Index step) {
    if (kCount == 1 || step != 0) return At(address);
    const Bits one = *Pointer<const Bits>(address);
    Pack pack;
#pragma unroll
    for (auto &word : pack.words) word = kInWord == 1 ? one : one * (kInWord == 2 ? 0x00010001U : 0x01010101U);
    return pack;
  }
  void Put(Index address) const { *Pointer<Pack>(address) = *this; }

  Wide<T> operator[](int i) const {
    if constexpr (kInWord == 1) {
      return Widen(SameBits<T>(words[i]));
    } else {
      return Widen(SameBits<T>(Bits(words[i / kInWord] >> i % kInWord * kBits)));
    }
  }

  /// The elements must be set in their order.
  template <typename From>
  void Set(int i, From value) {
    const Bits bits = SameBits<Bits>(Narrow<T>(value));
    if constexpr (kInWord == 1) {
      words[i] = bits;
    } else {
      words[i / kInWord] = (i % kInWord == 0 ? 0 : words[i / kInWord]) | unsigned(bits) << i % kInWord * kBits;
    }
  }
};

#pragma once

// CUDA's built-in names and runtime/cuda/source/hardware.cuh, for the host's compiler.

#include "block.h"

static Block *current_block;
#define threadIdx (current_block->thread)
#define blockDim (current_block->threads)
#define blockIdx (current_block->block)
#define gridDim (current_block->blocks)
// One block runs at a time.
#define __shared__ static

#define INLINED static
#define ENTRY(...)                                                                                    \
  extern "C" __attribute__((visibility("default"))) void RunThread(Block *block, const void *bytes) { \
    current_block = block;                                                                            \
    has_awaited[threadIdx.x] = false;                                                                 \
    Run(*static_cast<const __VA_ARGS__ *>(bytes));                                                    \
  }

static bool has_awaited[256];
inline void AwaitEarlierKernels() { has_awaited[threadIdx.x] = true; }
inline void Prefetch(long long /*address*/) {}
#define memcpy __builtin_memcpy

#define OF_ONE(name)                                            \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
#define OF_TWO(name)                                                        \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); } \
  inline double name(double x, double y) { return __builtin_##name(x, y); }
// clang-format off
OF_ONE(exp) OF_ONE(expm1) OF_ONE(log) OF_ONE(log1p) OF_ONE(sqrt) OF_ONE(erf) OF_ONE(erfc) OF_ONE(fabs)
OF_ONE(sin) OF_ONE(cos) OF_ONE(tan) OF_ONE(asin) OF_ONE(acos) OF_ONE(atan) OF_ONE(floor) OF_ONE(ceil) OF_ONE(rint)
OF_ONE(sinh) OF_ONE(cosh) OF_ONE(tanh) OF_ONE(asinh) OF_ONE(acosh) OF_ONE(atanh)
OF_TWO(pow) OF_TWO(fmod) OF_TWO(atan2) OF_TWO(copysign) OF_TWO(fmax)
inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
// clang-format on
inline double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }

inline void __syncthreads() { current_block->meet(); }

inline unsigned long long atomicMin(unsigned long long *place, unsigned long long value) {
  const unsigned long long old = *place;
  if (value < old) *place = value;
  return old;
}

/// A GPU refuses an address that is not aligned for its type. One that is used too early would be a race.
template <typename T>
T *Pointer(long long address) {
  if (address % alignof(T) != 0 || !has_awaited[threadIdx.x]) __builtin_trap();
  return reinterpret_cast<T *>(address ^ kDeviceBit);
}

struct alignas(16) Sixteen {
  long long halves[2];
};
static struct {
  int count;
  Sixteen *places[16];
  Sixteen contents[16];
} copies[256];

/// Until the thread waits for it, the place reads as NaN.
inline void CopyLater(void *to, long long from, bool exist) {
  auto &[count, places, contents] = copies[threadIdx.x];
  contents[count] = exist ? *Pointer<Sixteen>(from) : Sixteen();
  *(places[count++] = static_cast<Sixteen *>(to)) = {{-1, -1}};
}

inline void AwaitCopies() {
  auto &[count, places, contents] = copies[threadIdx.x];
  for (; count > 0; --count) *places[count - 1] = contents[count - 1];
}

/// Numbers below the normal ones become 0.
inline float RoughExp(float x) { return exp(x) < 0x1p-126F ? 0 : exp(x); }
inline float RoughReciprocal(float x) { return fabs(1 / x) < 0x1p-126F ? 0 : 1 / x; }

inline float FloatOfBits(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline double DoubleOfBits(long long bits) { return __builtin_bit_cast(double, bits); }
inline float FloatOfHalf(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short HalfOf(float value) { return __builtin_bit_cast(unsigned short, _Float16(value)); }
inline unsigned short HalfOf(double value) { return __builtin_bit_cast(unsigned short, _Float16(value)); }

inline unsigned short BFloatOf(float value) {
  const auto bits = __builtin_bit_cast(unsigned, value);
  return value != value ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

template <typename T>
T Exchange(T value, int mask) {
  unsigned words[kSharedWords] = {};
  memcpy(words, &value, sizeof(value));
  memcpy(&value, current_block->share(words) + (threadIdx.x % 32 ^ mask) * kSharedWords, sizeof(value));
  return value;
}

/// ldmatrix.m8n8.x4, as NVIDIA's "Parallel Thread Execution ISA" describes it.
template <bool kTransposes>
__attribute__((noinline)) void LoadTiles(const void *row, unsigned (&words)[4]) {
  if (reinterpret_cast<long long>(row) % 16 != 0) __builtin_trap();
  unsigned own[kSharedWords] = {};
  memcpy(own, row, 16);
  const unsigned *rows = current_block->share(own);
  const int lane = threadIdx.x % 32;
  for (int matrix = 0; matrix < 4; ++matrix) {
    const auto element = [&](int line, int column) {
      return rows[(8 * matrix + line) * kSharedWords + column / 2] >> (column % 2 * 16) & 0xFFFF;
    };
    const auto held = [&](int i) {
      return kTransposes ? element(lane % 4 * 2 + i, lane / 4) : element(lane / 4, lane % 4 * 2 + i);
    };
    words[matrix] = held(0) | held(1) << 16;
  }
}

/// mma.m16n8k16, by the formulas for its fragments in NVIDIA's "Parallel Thread Execution ISA".
template <bool kIsBFloat>
__attribute__((noinline)) void MultiplyTiles(const unsigned (&a)[4], const unsigned (&b)[2], float (&sums)[4]) {
  const unsigned words[kSharedWords] = {a[0], a[1], a[2], a[3], b[0], b[1]};
  const unsigned *all = current_block->share(words);
  const auto element = [all](int lane, int first_word, int i) {
    const unsigned short bits = all[lane * kSharedWords + first_word + i / 2] >> (i % 2 * 16);
    return kIsBFloat ? FloatOfBits(unsigned(bits) << 16) : FloatOfHalf(bits);
  };
  // Each warp unpacks its matrices once, and not in each of its threads.
  static struct {
    float left[16][16], right[16][8];
    int arrivals;
  } warps[8];
  auto &[left, right, arrivals] = warps[threadIdx.x / 32];
  for (int lane = 0; arrivals == 0 && lane < 32; ++lane) {
    const int group = lane >> 2, in_group = lane % 4;
    for (int i = 0; i < 8; ++i)
      left[i < 2 || (i >= 4 && i < 6) ? group : group + 8][in_group * 2 + (i & 1) + (i >= 4 ? 8 : 0)] =
        element(lane, 0, i);
    for (int i = 0; i < 4; ++i) right[in_group * 2 + (i & 1) + (i >= 2 ? 8 : 0)][group] = element(lane, 4, i);
  }
  arrivals = (arrivals + 1) % 32;
  const int lane = threadIdx.x % 32;
  for (int i = 0; i < 4; ++i) {
    for (int k = 0; k < 16; ++k) sums[i] += left[(lane >> 2) + (i < 2 ? 0 : 8)][k] * right[k][lane % 4 * 2 + (i & 1)];
  }
}

#pragma once

// All that is particular to the GPU, so that the other headers are plain C++. The tests have their own version.

#ifdef __CUDACC_RTC__

/// From compute capability 9.0 on, a kernel starts while those before it still run, which hides the time that starting
/// takes. A thread must come here before it reads or writes the GPU's memory.
inline void AwaitEarlierKernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

inline void LetNextKernelStart() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Defines the entry of a program, which calls `Run` with a struct of 64-bit words.
#define ENTRY(...)                                                                                        \
  extern "C" __global__ void __launch_bounds__(256) Main(const __grid_constant__ __VA_ARGS__ arguments) { \
    LetNextKernelStart();                                                                                 \
    Run(arguments);                                                                                       \
  }
#define INLINED __forceinline__

template <typename T>
T *Pointer(long long address) {
  // With __cvta_global_to_generic, NVRTC 13.0 never ends on some kernels.
  return reinterpret_cast<T *>(address);
}

/// Brings 128 bytes into the cache that all blocks share. Earlier kernels may still be writing them.
inline void Prefetch(long long address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

/// Starts to copy 16 bytes to shared memory, or zeros unless they `exist`.
inline void CopyLater(void *to, long long from, bool exist) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(unsigned(__cvta_generic_to_shared(to))), "l"(from),
               "r"(exist ? 16 : 0)
               : "memory");
}

/// Those of this thread.
inline void AwaitCopies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// These two are good to about 22 bits, which is plenty for a result of 16.
inline float RoughExp(float x) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.44269504F));
  return x;
}
inline float RoughReciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
}

inline float FloatOfBits(unsigned bits) { return __uint_as_float(bits); }
inline double DoubleOfBits(long long bits) { return __longlong_as_double(bits); }

inline float FloatOfHalf(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

inline unsigned short HalfOf(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

inline unsigned short HalfOf(double value) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
  return bits;
}

inline unsigned short BFloatOf(float value) {
  unsigned short bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

/// The value of the thread of this warp whose number differs from the caller's by the bits of `mask`.
template <typename T>
T Exchange(T value, int mask) {
  return __shfl_xor_sync(0xFFFFFFFF, value, mask);
}

/// A warp reads four 8x8 matrices of halves from shared memory, for each of which 8 threads in turn name the rows. A
/// thread gets (g, t) and (g, t + 1) of each, or of its transpose. See below for g and t.
template <bool kTransposes>
void LoadTiles(const void *row, unsigned (&words)[4]) {
  const unsigned address = __cvta_generic_to_shared(row);
  if constexpr (kTransposes) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address));
  }
}

/// A warp adds the product of a 16x16 and a 16x8 matrix to `sums`. A word holds two elements, the first in its low
/// half. With g = thread / 4 and t = thread % 4 * 2, a thread holds these rows and columns:
///   a: (g, t), (g + 8, t), (g, t + 8) and (g + 8, t + 8), each with the next column
///   b: (t, g) and (t + 8, g), each with the next row
///   sums: (g, t), (g, t + 1), (g + 8, t) and (g + 8, t + 1)
template <bool kIsBFloat>
void MultiplyTiles(const unsigned (&a)[4], const unsigned (&b)[2], float (&sums)[4]) {
  if constexpr (kIsBFloat) {
    asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  } else {
    asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  }
}

#endif

/// Starts the one kernel of a program, whose threads call `AwaitEarlierKernels` themselves.
#define EARLY_KERNEL(...)                         \
  INLINED void Run(const __VA_ARGS__ &arguments); \
  ENTRY(__VA_ARGS__)                              \
  INLINED void Run(const __VA_ARGS__ &arguments)

/// Starts one that has nothing to do before that.
#define KERNEL(...)                                         \
  INLINED void RunAfterwards(const __VA_ARGS__ &arguments); \
  EARLY_KERNEL(__VA_ARGS__) {                               \
    AwaitEarlierKernels();                                  \
    RunAfterwards(arguments);                               \
  }                                                         \
  INLINED void RunAfterwards(const __VA_ARGS__ &arguments)

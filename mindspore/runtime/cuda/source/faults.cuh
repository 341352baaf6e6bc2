#pragma once

// A kernel notes a fault and goes on, since an assertion would spoil the context for the whole process. See queue.h.

#include "numbers.cuh"

/// `watch` holds the record's address and the launch's number. The earliest launch wins, and in it the first position.
inline void Report(const Index *watch, Index position, Index value) {
  UInt64 *record = Pointer<UInt64>(watch[0]);
  if (atomicMin(record, UInt64(watch[1])) < UInt64(watch[1])) return;
  const UInt64 order = UInt64(Smaller<Index>(position, 0xFFFFFFFE)) << 32;
  atomicMin(record + 1, order | (UInt64(value) & 0xFFFFFFFF));
  atomicMin(record + 2, order | UInt64(value) >> 32);
}

/// `index`, which may count from the end, as a position below `size`. Negative if it is none.
inline Index InRange(const Index *watch, Index position, Index index, Index size) {
  if (index >= -size && index < size) return index < 0 ? index + size : index;
  Report(watch, position, index);
  return -1;
}

template <typename T>
T Divisor(const Index *watch, T value) {
  if (value == 0) Report(watch, 0, 0);
  return value == 0 ? T(1) : value;
}

#pragma once

// A scatter sorts its updates by their targets, so that one thread applies those of a target in their order. Atomic
// sums would differ from run to run.

#include "faults.cuh"

struct alignas(16) Update {
  /// In bytes from the start of the result. Negative for an update that is dropped.
  Index target;
  Index number;
};

struct ScatterArguments {
  Index updates, count, length, result, values;
};

/// Each update is `length` contiguous elements. `combine` takes an element of the result and one of an update.
template <typename T, typename Combine>
void Scatter(const ScatterArguments &arguments, Combine combine) {
  const Update *updates = Pointer<const Update>(arguments.updates);
  const Index element = Index(blockIdx.x) * blockDim.x + threadIdx.x;
  const Index first = element / arguments.length;
  if (first >= arguments.count) return;
  const Index target = updates[first].target;
  if (target < 0 || (first > 0 && updates[first - 1].target == target)) return;
  const Index offset = (element - first * arguments.length) * sizeof(T);
  Wide<T> value = Load<T>(arguments.result + target + offset);
  for (Index i = first; i < arguments.count && updates[i].target == target; ++i)
    value = combine(value, Load<T>(arguments.values + updates[i].number * arguments.length * sizeof(T) + offset));
  Store<T>(arguments.result + target + offset, value);
}

#pragma once

#include "scatter.cuh"

/// Some steps of a bitonic sort: for each size of run from `first_run` to `last_run`, the distances from
/// `first_distance` or half the run, whichever is less, down to `last_distance`.
struct SortArguments {
  Index updates, count, first_run, last_run, first_distance, last_distance;
};

/// A block takes this many pairs. Unless a launch has one step, its distances must not exceed that.
constexpr Index kPairsInBlock = 1024;

inline void SortSteps(const SortArguments &arguments) {
  Update *updates = Pointer<Update>(arguments.updates);
  for (Index run = arguments.first_run; run <= arguments.last_run; run *= 2) {
    for (Index distance = Smaller(arguments.first_distance, run / 2); distance >= arguments.last_distance;
         distance /= 2) {
      for (Index pair = blockIdx.x * kPairsInBlock + threadIdx.x; pair < (blockIdx.x + 1) * kPairsInBlock;
           pair += blockDim.x) {
        const Index low = (pair & -distance) * 2 + (pair & (distance - 1));
        // The first step of a run mirrors it. Then all runs ascend, and the count need not be a power of two.
        const Index high = distance == run / 2 ? low ^ (run - 1) : low + distance;
        if (high >= arguments.count) continue;
        const Update a = updates[low], b = updates[high];
        if (a.target > b.target || (a.target == b.target && a.number > b.number)) updates[low] = b, updates[high] = a;
      }
      __syncthreads();
    }
  }
}

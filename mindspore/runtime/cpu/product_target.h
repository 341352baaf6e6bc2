#pragma once

// What the kernels with packed weights share.

#include "runtime/cpu/finisher.h"
#include "runtime/cpu/packed_weights.h"
#include "runtime/cpu/panels.h"
#include "runtime/cpu/staging.h"

namespace mindspore::runtime {

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// Cuts `rows` into blocks of about `most`, as many for each thread.
inline int64_t EvenBlocks(int64_t rows, int64_t most) {
  int64_t blocks = CeilDiv(rows, most);
  if (blocks > 1) blocks = std::min(CeilDiv(blocks, ThreadLimit()) * ThreadLimit(), 2 * blocks);
  return CeilDiv(rows, blocks);
}

/// Some rows times some panels.
struct Share {
  int64_t first;
  int64_t count;
  int64_t panel;
  int64_t panels;
  /// Whether this thread's last share had other rows.
  bool has_new_rows;
};

/// How a product is divided among the threads.
struct Sharing {
  /// `depth` counts the vectors in a column of a panel. If the panels `are_costly` to get, each serves many rows.
  Sharing(int64_t all_rows, int64_t all_panels, int64_t panel_depth, bool are_costly, int64_t most_rows = INT64_MAX)
      : rows(all_rows), panels(all_panels), depth(panel_depth) {
    // What may stay in the second-level cache while other data streams through it, in floats.
    constexpr int64_t kCached = 1 << 17;
    const PanelFunctions &functions = BestPanelFunctions();
    // Weights that come from further away need more rows to hide that, and a short sum needs more to pay for a task.
    const int64_t weights = depth * panels * functions.panel_width;
    const int64_t most = are_costly || weights > kCached || weights < kCached / 16 ? 264 : 48;
    block = CeilDiv(EvenBlocks(rows, std::min(most, most_rows)), functions.tile_rows) * functions.tile_rows;
  }

  /// `begin` is called once on each thread, and gives the function that takes that thread's shares.
  template <typename Begin>
  void Run(const kernels::Call &call, Begin begin) const {
    const int64_t cost = std::max<int64_t>(std::min(block, rows) / 8, 1) * depth * BestPanelFunctions().panel_width / 2;
    // A task is a whole block if there are enough of them, and otherwise one panel for a block.
    const int64_t blocks = CeilDiv(rows, block);
    const int64_t taken = blocks >= 4 * ThreadLimit() ? panels : 1;
    TaskRuns runs(blocks * panels / taken, std::min(ThreadLimit(), blocks * panels));
    kernels::ParallelFor(call.splitter(), runs.threads(), cost * blocks * panels / runs.threads(),
                         [&](int64_t thread, int64_t) {
                           auto take = begin();
                           int64_t last = -1;
                           runs.Work(thread, [&](int64_t task) {
                             const int64_t first = task * taken / panels * block;
                             take(Share{first, std::min(block, rows - first), task * taken % panels, taken,
                                        std::exchange(last, first) != first});
                           });
                         });
  }

  int64_t rows;
  int64_t panels;
  int64_t depth;
  /// How many rows are multiplied by one panel before the next is taken.
  int64_t block;
};

/// Where a product goes in one run.
struct Target {
  const Finisher *finisher;
  int64_t columns;
  Finish finish;
  float *result;

  /// For the epilogue with this `number` among the call's operands.
  Target(const kernels::Call &call, const Finisher &given, int64_t width, size_t number, const kernels::Array &output,
         kernels::IntSpan order)
      : finisher(&given), columns(width), result(output.data<float>()) {
    using fused::Epilogue;
    const size_t first = 1 + number * Epilogue::kOperands;
    const auto vector = [&](size_t operand) -> const float * {
      const float *values = FloatsOf(call, first + operand);
      if (values == nullptr || call.In(first + operand).size() == columns) return values;
      const std::span<float> repeated = call.Scratch<float>(columns);
      std::ranges::fill(repeated, *values);
      return repeated.data();
    };
    finish = {vector(Epilogue::kBias),
              vector(Epilogue::kMean),
              vector(Epilogue::kScale),
              vector(Epilogue::kShift),
              FloatsOf(call, first + Epilogue::kResidual, order),
              given.least,
              given.most};
  }

  void Activate(int64_t offset, int64_t rows, int64_t length) const {
    finisher->Activate(result + offset, rows, length, columns);
  }

  /// Calls `multiply` with the first column and the width of each of the share's panels that it has, and activates
  /// them.
  template <typename Multiply>
  void ForEachPanel(const Share &share, Multiply multiply) const {
    const int64_t width = BestPanelFunctions().panel_width;
    const int64_t from = std::max<int64_t>(share.panel, 0) * width;
    const int64_t to = std::min((share.panel + share.panels) * width, columns);
    for (int64_t column = from; column < to; column += width) multiply(column, std::min(width, columns - column));
    if (from < to) Activate(share.first * columns + from, share.count, to - from);
  }
};

/// A convolution by Winograd's method with these `points`, and directly for the windows that do not suit it.
void ConvolveByWinograd(const kernels::Call &call, const float *images, const Windows &windows,
                        const PackedWeights &points, const PackedWeights &weights, const Target &target);

}  // namespace mindspore::runtime

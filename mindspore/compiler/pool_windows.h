#pragma once

// Pools whose result has another size in ONNX Runtime than by the specification. Private to the project.

#include <span>
#include <string>
#include <vector>

#include "compiler/report.h"
#include "ir/func_graph.h"

namespace mindspore::compiler {

/// One axis of a pool that takes only whole windows, with a stride above 1.
struct PoolWindow {
  /// How far the window can move. Negative if it does not fit.
  Dim room;
  int64_t stride;
  size_t axis;
  /// Set for VALID padding with `ceil_mode`, which the specification ignores and ONNX Runtime obeys.
  bool asks_to_round_up;
  std::string op;
  std::string where;
};

/// Those of a node whose operands have their types. None unless it is a pool.
std::vector<PoolWindow> PoolWindowsOf(const CNode &node);
/// Those of a checked graph, without its sub-graphs.
std::vector<PoolWindow> PoolWindowsOf(const FuncGraph &graph);

/// Warns of each that departs whatever the sizes are, or because of its attributes.
void WarnOfDepartures(std::span<const PoolWindow> windows, std::vector<Diagnostic> &diagnostics);

/// Throws ValueError if a pool would be empty at `sizes` only by the specification. Models are tried in ONNX Runtime,
/// so what follows does not expect that, and a mean would quietly be NaN.
void RefuseOverhangingWindows(std::span<const PoolWindow> windows, const symbolic::Bindings &sizes);

}  // namespace mindspore::compiler

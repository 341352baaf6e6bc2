#pragma once

#include "compiler/report.h"
#include "ir/func_graph.h"

namespace mindspore::compiler {

struct PreparedGraph {
  FuncGraphPtr graph;
  Report report;
};

/// A checked copy of `graph` in which a sweep finds a rule for every op that can have one. It has no calls and no If
/// with only one branch that can run, composites without a rule are expanded, and random ops give all their results.
PreparedGraph PrepareForGradients(const FuncGraphPtr &graph, symbolic::ContextPtr context);

/// Whether the op is random, or impure in some other way that running it again would not repeat.
bool IsDraw(const CNode &node);

}  // namespace mindspore::compiler

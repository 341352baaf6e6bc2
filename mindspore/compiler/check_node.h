#pragma once

#include "compiler/report.h"
#include "ir/anf.h"
#include "ir/func_graph.h"
#include "ops/assumptions.h"
#include "symbolic/facts.h"

namespace mindspore::compiler {

/// Checks one node whose operands have their types, with its sub-graphs, and adds what it requires to `facts`.
std::vector<Diagnostic> CheckNode(CNode &node, symbolic::Facts &facts, symbolic::ContextPtr context);

/// `CheckGraph`, with fewer assumptions. With `late_symbols`, the graph's own nodes get late sizes in place of fresh
/// symbols, and those are added to the set.
Report CheckGraphTrusting(ops::Assumptions::Trust trust, const FuncGraphPtr &graph, symbolic::ContextPtr context,
                          absl::flat_hash_set<Dim> *late_symbols = nullptr);

/// `CheckGraph` without assumptions, and without what holds only by the specification where ONNX Runtime departs from
/// it.
Report CheckGraphForAnyRuntime(const FuncGraphPtr &graph, symbolic::ContextPtr context);

}  // namespace mindspore::compiler

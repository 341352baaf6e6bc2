#pragma once

#include "compiler/report.h"
#include "ir/anf.h"
#include "ir/func_graph.h"
#include "ops/assumptions.h"
#include "symbolic/facts.h"

namespace mindspore::compiler {

/// Checks one node whose operands have their types, with its sub-graphs, and adds what it requires to `facts`.
std::vector<Diagnostic> CheckNode(CNode &node, symbolic::Facts &facts, symbolic::ContextPtr context);

/// `CheckGraph`, with fewer assumptions.
Report CheckGraphTrusting(ops::Assumptions::Trust trust, const FuncGraphPtr &graph, symbolic::ContextPtr context);

/// `CheckGraph` without assumptions, and without what holds only by the specification where ONNX Runtime departs from
/// it.
Report CheckGraphForAnyRuntime(const FuncGraphPtr &graph, symbolic::ContextPtr context);

}  // namespace mindspore::compiler
